// Package fetch reads stored tensors from wherever their blocks are: this machine's disk, another worker, or the
// cluster's durable copy.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"outcore/chunk"
	"outcore/internal/base/meter"
	"outcore/internal/base/paged"
	"outcore/internal/cluster/durable"
	"outcore/internal/cluster/peer"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/store"
)

// Tensors is a process's ways to blocks. A client of a cluster has only Peers and Bus, and a command that runs on its
// own only Local.
type Tensors struct {
	Self    string // this worker's ID
	Local   *store.Blocks
	Peers   *peer.Client
	Bus     *wire.Bus
	Durable *durable.Copy
	// Catalog, in a cluster, is asked where blocks have gone that are not where a manifest says.
	Catalog *store.Catalog
	// Damaged, if not nil, is told of a block of this worker's that had to be read from the durable copy.
	Damaged func(version string, tile int64)

	moved atomic.Pointer[map[string]*store.Manifest] // the latest manifests of some versions whose blocks have moved
}

// rememberedMoves is how many of those are kept.
const rememberedMoves = 64

// wherever calls do with a manifest, and again with a later one if it fails and the blocks have moved meanwhile.
func (t *Tensors) wherever(ctx context.Context, m *store.Manifest, do func(*store.Manifest) error) error {
	var known map[string]*store.Manifest
	if moved := t.moved.Load(); moved != nil {
		known = *moved
	}
	for m = cmp.Or(known[m.Version], m); ; {
		err := do(m)
		if err == nil || t.Catalog == nil || ctx.Err() != nil {
			return err
		}
		latest, failed := t.Catalog.Manifest(ctx, m.Version)
		if failed != nil || slices.Equal(latest.Holders, m.Holders) {
			return err
		}
		remembered := map[string]*store.Manifest{}
		if len(known) < rememberedMoves {
			maps.Copy(remembered, known)
		}
		m, remembered[m.Version] = latest, latest
		t.moved.Store(&remembered)
	}
}

// batch is how many blocks are looked up before they are read.
const batch = 1024

// Read copies a region to dst, and returns the bytes that came from other workers.
func (t *Tensors) Read(ctx context.Context, m *store.Manifest, r chunk.Region, dst strided.Array, bounce []byte) (moved int64, err error) {
	err = t.wherever(ctx, m, func(m *store.Manifest) (err error) {
		moved, err = t.read(ctx, m, r, dst, bounce)
		return err
	})
	return moved, err
}

func (t *Tensors) read(ctx context.Context, m *store.Manifest, r chunk.Region, dst strided.Array, bounce []byte) (moved int64, err error) {
	remote, count := map[string][]exec.Part{}, 0
	flush := func() error {
		defer clear(remote)
		return cmp.Or(peer.FromEach(remote, bounce, func(holder string, parts []exec.Part, bounce []byte) error {
			return t.readRemote(ctx, m, holder, parts, bounce)
		}), ctx.Err())
	}
	for o := range m.Blocks().Overlaps(r) {
		part := exec.Part{Piece: o.Cell, From: strided.Dense(nil, dst.Size, o.Shape).Box(o.InCell), To: dst.Box(o.InRegion)}
		if holder := t.holder(m, o.Cell); holder == t.Self {
			err = t.ReadHere(ctx, m, part, bounce)
		} else {
			remote[holder], moved = append(remote[holder], part), moved+part.To.Len()*dst.Size
		}
		if count++; err == nil && count%batch == 0 {
			err = flush()
		}
		if err != nil {
			return moved, err
		}
	}
	return moved, flush()
}

func (t *Tensors) holder(m *store.Manifest, block int64) string {
	if len(m.Holders) == 0 {
		return t.Self
	}
	return m.Holders.Of(m.TileOf(block))
}

// ReadHere reads part of a block without asking another worker.
func (t *Tensors) ReadHere(ctx context.Context, m *store.Manifest, part exec.Part, bounce []byte) error {
	_, err := t.open(ctx, m, part.Piece, part.To.Len()*part.To.Size, func(r *paged.Reader) error {
		return strided.Read(r, part.To, part.From, bounce)
	})
	return err
}

// open calls do with a block on this disk or, if that fails, with its durable copy. The first error is that of the disk.
func (t *Tensors) open(ctx context.Context, m *store.Manifest, n, wanted int64, do func(*paged.Reader) error) (local, err error) {
	// The block may have come here since the manifest was read.
	local = t.Local.Read(m, n, func(r *paged.Reader) error { return do(r.Metered(meter.Of(ctx))) })
	holder := t.holder(m, n)
	if local != nil && holder != t.Self {
		local = fmt.Errorf("block %d is on worker %s", n, holder)
	}
	if local == nil || !m.Durable || t.Durable == nil {
		return local, local
	}
	if err := t.Durable.Read(ctx, m.Version, n, wanted, do); err != nil {
		return local, fmt.Errorf("%w; and its durable copy: %w", local, err)
	} else if holder == t.Self && t.Damaged != nil {
		t.Damaged(m.Version, m.TileOf(n))
	}
	return local, nil
}

func (t *Tensors) readRemote(ctx context.Context, m *store.Manifest, holder string, parts []exec.Part, bounce []byte) error {
	return t.ask(ctx, m, holder, func(worker string) error {
		if worker != t.Self {
			return t.Peers.Read(ctx, worker, peer.Set{Version: m.Version}, parts, bounce)
		}
		for _, part := range parts {
			if err := t.ReadHere(ctx, m, part, bounce); err != nil {
				return err
			}
		}
		return nil
	})
}

// ask calls do with a block's holder and, if that cannot be reached, with a worker that has the durable copy.
func (t *Tensors) ask(ctx context.Context, m *store.Manifest, holder string, do func(worker string) error) error {
	err := do(holder)
	switch {
	case err == nil || !wire.FailureOf(err).Unreachable:
		return err
	case !m.Durable:
		return fmt.Errorf("its only copy is on a worker that is lost or down: %w", err)
	case t.Durable != nil:
		return do(t.Self)
	}
	workers, failed := t.Bus.Alive(ctx)
	if i := slices.IndexFunc(workers, func(w wire.Worker) bool { return w.Durable && w.ID != holder }); i >= 0 {
		return do(workers[i].ID)
	}
	return errors.Join(err, failed)
}

// Verify checks all of a block where it is kept. It returns a remark if only the durable copy is whole.
func (t *Tensors) Verify(ctx context.Context, m *store.Manifest, n int64) (remark string, err error) {
	if t.Local == nil {
		err = t.wherever(ctx, m, func(m *store.Manifest) error {
			return t.ask(ctx, m, t.holder(m, n), func(worker string) (err error) {
				remark, err = t.Peers.Verify(ctx, worker, m.Version, n)
				return err
			})
		})
		return remark, err
	}
	buf := make([]byte, 256<<10)
	check := func(r *paged.Reader) error { return r.Verify(buf) }
	local, err := t.open(ctx, m, n, m.Bytes(), check)
	switch {
	case err != nil:
		return "", err
	case local != nil:
		return fmt.Sprintf("%v; its durable copy is whole", local), nil
	case m.Durable && t.Durable != nil:
		if err := t.Durable.Read(ctx, m.Version, n, m.Bytes(), check); err != nil {
			return fmt.Sprintf("block %d is whole, but its durable copy is not: %v", n, err), nil
		}
	}
	return "", nil
}
