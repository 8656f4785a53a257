package worker

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"outcore/internal/base/host"
	"outcore/internal/cluster/execute"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/store"
)

// A tile moves in three steps: its new holder copies and syncs it, the new holder changes the manifest, and the old one
// frees it. Only a worker itself makes a manifest name it, and never while it is freeing tiles. So wherever a kill
// comes, the manifest names a worker that has the tile.

// holding is a worker's state for tiles that come and go.
type holding struct {
	mu      *sync.Mutex       // held while tiles are adopted or freed
	trimmed map[string]uint32 // by version, the checksum of the manifest that it was last trimmed to
	damaged chan storedTile
}

type storedTile struct {
	version string
	tile    int64
}

func newHolding() holding {
	return holding{new(sync.Mutex), map[string]uint32{}, make(chan storedTile, 64)}
}

// report asks for a tile to be mended. If many are waiting, it will be reported again when it is next read.
func (h holding) report(version string, tile int64) {
	select {
	case h.damaged <- storedTile{version, tile}:
	default:
	}
}

func (w *Worker) holdsAny(m *store.Manifest) bool {
	return slices.ContainsFunc(m.Holders, func(run store.Holding) bool { return run.Worker == w.Tensors.Self })
}

var errMoveOutdated = &wire.Failure{Message: "the tiles have moved or gone meanwhile", Unreachable: true}

// adopt makes this worker the holder of some tiles.
func (w *Worker) adopt(version string, move wire.Move) error {
	w.adopting.Add(1)
	defer w.adopting.Add(-1)
	w.holding.mu.Lock()
	defer w.holding.mu.Unlock()
	moved := func(m *store.Manifest) (store.Holders, error) {
		stillThere := slices.Equal(m.Holders.With(move.Holder, move.From, move.To), m.Holders)
		if !stillThere || move.From < 0 || move.From >= move.To || move.To > m.Tiles().Len() || w.retirement.begun.Load() {
			return nil, errMoveOutdated
		}
		return m.Holders.With(w.Tensors.Self, move.From, move.To), nil
	}
	m, err := w.Records.Catalog.Manifest(w.ctx, version)
	if err == nil {
		_, err = moved(m)
	}
	if err == nil {
		err = w.copyTiles(m, move.From, move.To)
	}
	if err == nil {
		_, err = w.Records.Catalog.Reassign(w.ctx, version, moved)
	}
	if _, failed := w.Records.Catalog.Manifest(w.ctx, version); errors.Is(failed, kv.ErrMissing) { // it was deleted meanwhile
		return errors.Join(errMoveOutdated, w.Tensors.Local.Drop(version))
	} else if err != nil && failed != nil {
		return errMoveOutdated
	}
	return err
}

// copyTiles writes some tiles to this disk, from wherever they can be read. Each block takes a slot, as a task would.
func (w *Worker) copyTiles(m *store.Manifest, from, to int64) error {
	size := strided.CeilDiv(m.Chunk.Size()*m.DType.Size(), exec.Align) * exec.Align
	delete(w.holding.trimmed, m.Version)
	if size+store.BlockRoom(size) > int64(w.Budget.Task) {
		return fmt.Errorf("a block of %d bytes is too large for the memory of worker %s", size, w.Tensors.Self)
	}
	return w.Tensors.Local.Adopt(m, from, to, func(n int64, put func(block []byte) error) error {
		return w.slots.Use(w.ctx, func(slot *execute.Slot) error {
			box := m.Blocks().Box(n)
			elements := strided.Dense(slot.Memory[:box.Shape().Size()*m.DType.Size()], m.DType.Size(), box.Shape())
			if _, err := w.Tensors.Read(w.ctx, m, box, elements, slot.Bounce); err != nil {
				return err
			}
			block, err := store.EncodeBlock(slot.Memory[size:], m.DType, n, elements)
			if err != nil {
				return err
			}
			return put(block)
		})
	})
}

// trim frees the tiles of a version that its manifest gives to other workers.
func (w *Worker) trim(version string) error {
	if _, err := os.Stat(w.Tensors.Local.Folder(version)); err != nil { // then there is no need to wait for an adoption
		return host.IgnoreMissing(err)
	}
	w.holding.mu.Lock()
	defer w.holding.mu.Unlock()
	m, err := w.Records.Catalog.Manifest(w.ctx, version)
	if errors.Is(err, kv.ErrMissing) {
		delete(w.holding.trimmed, version)
		return nil // the sweep that deleted it deletes its blocks
	} else if err != nil || w.holding.trimmed[version] == m.Checksum {
		return err
	}
	if strays, err := w.Tensors.Local.HasStrays(m, w.Tensors.Self); err != nil {
		return err
	} else if strays {
		// An adoption whose change of the manifest timed out could still take effect, until that is written again.
		unchanged := func(m *store.Manifest) (store.Holders, error) { return m.Holders, nil }
		if m, err = w.Records.Catalog.Reassign(w.ctx, version, unchanged); err != nil {
			return err
		} else if err := w.Tensors.Local.Trim(m, w.Tensors.Self); err != nil {
			return err
		}
	}
	if w.holdsAny(m) {
		w.holding.trimmed[version] = m.Checksum
	}
	return nil
}

// mendAlways copies the tiles that are found damaged here from the durable copy.
func (w *Worker) mendAlways() {
	for {
		select {
		case <-w.ctx.Done():
			return
		case damaged := <-w.holding.damaged:
			if err := w.mend(damaged); err != nil && !errors.Is(err, kv.ErrMissing) && w.ctx.Err() == nil {
				w.Log.Warn("mending a tile failed", "version", damaged.version, "tile", damaged.tile, "error", err)
			}
		}
	}
}

func (w *Worker) mend(t storedTile) error {
	w.holding.mu.Lock()
	defer w.holding.mu.Unlock()
	m, err := w.Records.Catalog.Manifest(w.ctx, t.version)
	if err != nil || m.Holders.Of(t.tile) != w.Tensors.Self || w.Tensors.Local.Whole(m, t.tile) {
		return err
	}
	w.Log.Info("mending a tile from the durable copy", "version", t.version, "tile", t.tile)
	return w.copyTiles(m, t.tile, t.tile+1)
}
