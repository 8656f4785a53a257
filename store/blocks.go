package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"outcore/chunk"
	"outcore/internal/base/direct"
	"outcore/internal/base/host"
	"outcore/internal/base/paged"
	"outcore/internal/exec/strided"
)

// BlockRoom returns the size of a buffer that EncodeBlock can use for a block of some bytes of elements.
func BlockRoom(elementBytes int64) int64 {
	return elementBytes + chunk.BlockOverhead + paged.TrailerBytes(elementBytes+chunk.BlockOverhead)
}

// EncodeBlock returns block n as it is stored, at the start of buf: an Arrow stream, and checksums after its end.
func EncodeBlock(buf []byte, d chunk.DType, n int64, elements strided.Array) ([]byte, error) {
	body, length, err := chunk.FrameBlock(buf, d, elements.Shape())
	if err != nil {
		return nil, err
	}
	strided.Copy(strided.Dense(buf[body:], d.Size(), elements.Shape()), elements)
	return paged.AppendTrailer(buf[:length], buf[:length], body, n), nil
}

// idleShards is how many badger folders stay open for reading while nothing reads them.
const idleShards = 16

// Blocks is the blocks on this machine's disk, with a folder for each version. It is safe for concurrent use. Any
// number of processes may read a sealed version.
type Blocks struct {
	folder string
	mu     sync.Mutex
	open   map[shardKey]*shard
	clock  int64
	// adopted has, for the versions that have been read, the folders of tiles that came from other workers.
	adopted map[string][]adoption
	// removing counts the deletions under way in each version. Badger cannot close a folder that one of them has met.
	removing map[string]int
}

type shardKey struct {
	version string
	name    string // of its folder
	writes  bool
}

// OpenBlocks returns the blocks under a folder.
func OpenBlocks(folder string) *Blocks {
	return &Blocks{folder: folder, open: map[shardKey]*shard{}, adopted: map[string][]adoption{}, removing: map[string]int{}}
}

// Folder returns the folder of a version.
func (b *Blocks) Folder(version string) string { return filepath.Join(b.folder, version) }

// Versions lists the versions that have a folder.
func (b *Blocks) Versions() ([]string, error) { return host.List(b.folder) }

// shardOf returns the name of the folder that a tile is first written to.
func shardOf(m *Manifest, tile int64) string { return strconv.FormatInt(tile%m.Shards, 10) }

// use calls do with an open shard, which stays open meanwhile.
func (b *Blocks) use(m *Manifest, name string, writes bool, do func(*shard) error) error {
	key := shardKey{m.Version, name, writes}
	for {
		b.mu.Lock()
		if writes && b.removing[m.Version] > 0 {
			b.mu.Unlock()
			return fmt.Errorf("version %s is being deleted", m.Version)
		}
		s := b.open[key]
		if s == nil {
			b.closeIdle()
			s = &shard{folder: filepath.Join(b.Folder(m.Version), name)}
			b.open[key] = s
		}
		b.clock++
		s.used = b.clock
		b.mu.Unlock()
		if ran, err := s.use(m, writes, do); ran {
			return err
		}
	}
}

// closeIdle closes the shard read longest ago, if too many are open.
func (b *Blocks) closeIdle() {
	var oldest *shardKey
	for key, s := range b.open {
		if !key.writes && (oldest == nil || s.used < b.open[*oldest].used) {
			oldest = &key
		}
	}
	if oldest != nil && len(b.open) >= idleShards {
		go b.open[*oldest].close() // nothing was written, so no error matters
		delete(b.open, *oldest)
	}
}

// Put writes an encoded block. It can be read once its version is sealed.
func (b *Blocks) Put(m *Manifest, n int64, block []byte) error {
	return b.use(m, shardOf(m, m.TileOf(n)), true, func(s *shard) error { return s.writer.put(n, block) })
}

// Pending returns the writes of a tile's blocks, which in a worker may end after Put has returned.
func (b *Blocks) Pending(m *Manifest, tile int64) direct.Background {
	b.mu.Lock()
	defer b.mu.Unlock()
	return pending{b.open[shardKey{m.Version, shardOf(m, tile), true}]}
}

// pending is the writes to a shard, which is nil if it is not open.
type pending struct{ shard *shard }

func (p pending) After(do func() error) error {
	return p.withLog(func(log *appender) error { return log.after(do) }, do)
}

func (p pending) Flush() error { return p.withLog((*appender).flush, func() error { return nil }) }

func (p pending) withLog(do func(*appender) error, otherwise func() error) error {
	if p.shard == nil {
		return otherwise()
	}
	p.shard.mu.RLock()
	defer p.shard.mu.RUnlock()
	if p.shard.writer == nil {
		return otherwise()
	}
	return p.shard.writer.withLog(do, otherwise)
}

// Recover opens what an earlier process wrote of a tile and did not seal, so that Seal covers it. It fails if a block
// is missing.
func (b *Blocks) Recover(m *Manifest, tile int64) error {
	if _, err := os.Stat(filepath.Join(b.Folder(m.Version), shardOf(m, tile))); err != nil {
		return err
	}
	return b.use(m, shardOf(m, tile), true, func(s *shard) error {
		for o := range m.Blocks().Overlaps(m.Tiles().Box(tile)) {
			if err := s.writer.has(o.Cell); err != nil {
				return err
			}
		}
		return nil
	})
}

// Read calls do with a reader of a block's elements, which checks what it reads.
func (b *Blocks) Read(m *Manifest, n int64, do func(*paged.Reader) error) error {
	name, err := b.locate(m, m.TileOf(n))
	if err == nil {
		err = b.use(m, name, false, func(s *shard) error { return s.read(n, do) })
	}
	if err != nil {
		return fmt.Errorf("block %d: %w", n, err)
	}
	return nil
}

// closeWhere closes shards together, and reports whether any was being written.
func (b *Blocks) closeWhere(end func(*shard) error, match func(shardKey) bool) (wrote bool, err error) {
	b.mu.Lock()
	closed := make(chan error)
	count := 0
	for key, s := range b.open {
		if match(key) {
			go func() { closed <- end(s) }()
			wrote, count = wrote || key.writes, count+1
			delete(b.open, key)
		}
	}
	b.mu.Unlock()
	for range count {
		err = errors.Join(err, <-closed)
	}
	return wrote, err
}

// Seal makes what has been put of a version durable and readable.
func (b *Blocks) Seal(version string) error {
	wrote, err := b.closeWhere((*shard).close, func(key shardKey) bool { return key.version == version && key.writes })
	if err != nil || !wrote {
		return err
	}
	return host.SyncTree(b.Folder(version))
}

// Drop deletes a version, which gives its disk space back at once.
func (b *Blocks) Drop(version string) error { return b.remove(version, "") }

// remove deletes a shard of a version, or with no name all of it.
func (b *Blocks) remove(version, name string) error {
	count := func(more int) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.removing[version] += more; b.removing[version] == 0 {
			delete(b.removing, version)
		}
		delete(b.adopted, version)
	}
	count(1)
	defer count(-1)
	_, _ = b.closeWhere((*shard).abandon, func(key shardKey) bool { return key.version == version && (name == "" || key.name == name) })
	return os.RemoveAll(filepath.Join(b.Folder(version), name))
}

// CloseDropped closes the versions that another process has deleted, whose disk space is not free until then.
func (b *Blocks) CloseDropped() {
	_, _ = b.closeWhere((*shard).close, func(key shardKey) bool {
		_, err := os.Stat(b.Folder(key.version))
		return !key.writes && errors.Is(err, os.ErrNotExist)
	})
}

// Close closes all that is open.
func (b *Blocks) Close() error {
	_, err := b.closeWhere((*shard).close, func(shardKey) bool { return true })
	return err
}
