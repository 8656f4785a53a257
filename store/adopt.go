package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"outcore/internal/base/host"
	"outcore/internal/base/paged"
)

// Tiles that come to a worker after their version is sealed get a shard of their own, which appears whole or not at all.
// Tiles that leave it are cut out of their value logs. So no sealed shard is ever opened for writing.

// adoption is a shard with the tiles from one number up to another. Of two that have a tile, the later one counts.
type adoption struct{ serial, from, to int64 }

const (
	adoptionName = "moved-%d-%d-%d"
	// incomingName is beside the versions, as badger cannot close a folder that has been deleted with one of them.
	incomingName = ".incoming"
)

func (a adoption) name() string { return fmt.Sprintf(adoptionName, a.serial, a.from, a.to) }

// adoptions returns those of a version, the latest first.
func (b *Blocks) adoptions(version string) ([]adoption, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if all, known := b.adopted[version]; known {
		return all, nil
	}
	names, err := host.List(b.Folder(version))
	var all []adoption
	for _, name := range names {
		var a adoption
		if _, other := fmt.Sscanf(name, adoptionName, &a.serial, &a.from, &a.to); other == nil {
			all = append(all, a)
		}
	}
	slices.SortFunc(all, func(a, b adoption) int { return int(b.serial - a.serial) })
	if err == nil && names != nil {
		b.adopted[version] = all
	}
	return all, err
}

func (b *Blocks) forgetAdopted(version string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.adopted, version)
}

// locate returns the name of the shard that has a tile, if any here does.
func (b *Blocks) locate(m *Manifest, tile int64) (string, error) {
	if len(m.Holders) == 0 {
		return shardOf(m, tile), nil
	}
	all, err := b.adoptions(m.Version)
	if i := slices.IndexFunc(all, func(a adoption) bool { return a.from <= tile && tile < a.to }); i >= 0 {
		return all[i].name(), err
	}
	return shardOf(m, tile), err
}

// Adopt adds the tiles from one number up to another to a sealed version, durably. It calls fetch for each of their
// blocks, which hands that to put in its encoded form. Calls of Adopt and Trim must take turns.
func (b *Blocks) Adopt(m *Manifest, from, to int64, fetch func(n int64, put func(block []byte) error) error) error {
	earlier, err := b.adoptions(m.Version)
	folder := b.Folder(incomingName)
	if err = errors.Join(err, b.DropIncoming()); err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	w, err := openWriter(folder, m)
	if err != nil {
		return err
	}
	for tile := from; tile < to && err == nil; tile++ {
		for o := range m.Blocks().Overlaps(m.Tiles().Box(tile)) {
			if err = fetch(o.Cell, func(block []byte) error { return w.put(o.Cell, block) }); err != nil {
				break
			}
		}
	}
	if err = errors.Join(err, w.close()); err == nil {
		err = errors.Join(host.SyncTree(folder), host.MakeFolder(b.Folder(m.Version)))
	}
	if err != nil {
		return err
	}
	a := adoption{1, from, to}
	if len(earlier) > 0 {
		a.serial += earlier[0].serial
	}
	defer b.forgetAdopted(m.Version)
	if err := os.Rename(folder, filepath.Join(b.Folder(m.Version), a.name())); err != nil {
		return err
	}
	return errors.Join(host.Sync(b.Folder(m.Version)), host.Sync(b.folder), host.Sync(filepath.Dir(b.folder)))
}

// DropIncoming deletes what a process that was killed in Adopt has left.
func (b *Blocks) DropIncoming() error { return os.RemoveAll(b.Folder(incomingName)) }

// Whole reports whether all of a tile is here, with the right checksums.
func (b *Blocks) Whole(m *Manifest, tile int64) bool {
	buf := make([]byte, 256<<10)
	for o := range m.Blocks().Overlaps(m.Tiles().Box(tile)) {
		if b.Read(m, o.Cell, func(r *paged.Reader) error { return r.Verify(buf) }) != nil {
			return false
		}
	}
	return true
}

// survey calls do with each shard of a version that has blocks which are of no use: the manifest gives them to another
// worker, or a later shard has them. It gives those blocks, or none if the whole shard is of no use.
func (b *Blocks) survey(m *Manifest, worker string, do func(name string, strays []int64) error) error {
	used := map[string]bool{}
	var start int64
	for _, run := range m.Holders {
		for tile := start; tile < run.End && run.Worker == worker; tile++ {
			name, err := b.locate(m, tile)
			if err != nil {
				return err
			}
			used[name] = true
		}
		start = run.End
	}
	names, err := host.List(b.Folder(m.Version))
	for _, name := range names {
		if !used[name] {
			err = errors.Join(err, do(name, nil))
			continue
		}
		var strays []int64
		_ = b.use(m, name, false, func(s *shard) error { // a shard that cannot be read is left as it is
			return eachBlock(s.db, func(n int64) {
				if in, failed := b.locate(m, m.TileOf(n)); failed == nil && (in != name || m.Holders.Of(m.TileOf(n)) != worker) {
					strays = append(strays, n)
				}
			})
		})
		if strays != nil {
			err = errors.Join(err, do(name, strays))
		}
	}
	return err
}

// HasStrays reports whether Trim has anything to free, or has had.
func (b *Blocks) HasStrays(m *Manifest, worker string) (found bool, err error) {
	if _, err := os.Stat(b.Folder(m.Version)); !slices.Contains(m.Holders.Workers(), worker) {
		return err == nil, host.IgnoreMissing(err)
	}
	err = b.survey(m, worker, func(string, []int64) error {
		found = true
		return nil
	})
	return found, err
}

// Trim frees the blocks of a version that its manifest does not give to a worker.
func (b *Blocks) Trim(m *Manifest, worker string) error {
	if !slices.Contains(m.Holders.Workers(), worker) {
		return b.Drop(m.Version)
	}
	return b.survey(m, worker, func(name string, strays []int64) error {
		if strays != nil {
			return b.use(m, name, false, func(s *shard) error { return s.free(strays) })
		}
		return b.remove(m.Version, name)
	})
}

// free gives the disk of some blocks back. Reading one then fails its checksums.
func (s *shard) free(blocks []int64) (err error) {
	defer containDamage(&err, debug.SetPanicOnFault(true))
	for _, n := range blocks {
		err = errors.Join(err, s.value(n, func(value []byte) error {
			s.access.Lock()
			defer s.access.Unlock()
			return s.logs.free(value)
		}))
	}
	return err
}
