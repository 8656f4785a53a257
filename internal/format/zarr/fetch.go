package zarr

import (
	"context"
	"iter"
	"path"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// first returns the bytes that are fetched with the request that opens the object: a chunk, or a shard's index.
func (z *source) first() int64 {
	if z.chunk.inner == nil {
		return maxHeld
	}
	index := z.chunk.index.shape.Size()*8 + 4*int64(len(z.chunk.index.compressors))
	switch {
	case index > strided.BounceBytes: // the cache may have it
		return 0
	case z.chunk.indexFirst:
		return index
	}
	return -index
}

// request returns the request that opens a chunk or a shard.
func (z *source) request(name string) format.Request {
	first := z.first()
	return format.Request{
		Key: [2]any{z, name}, Bytes: min(max(first, -first), z.chunk.shape.Size()*z.dtype.Size()),
		Do: func(ctx context.Context) (any, error) { return objects.Fetch(ctx, z.bucket, name, first) },
	}
}

// names yields the names of the first chunks or shards that hold some of a region.
func (z *source) names(r chunk.Region, most int) iter.Seq[string] {
	return func(yield func(string) bool) {
		grid, count := chunk.Grid{Shape: z.shape, Cell: z.chunk.cell(false)}, 0
		for o := range grid.Overlaps(r) {
			if count++; count > most || !yield(path.Join(z.key, z.keys.of(grid.Box(o.Cell), grid.Cell))) {
				return
			}
		}
	}
}

// Expect implements format.Prefetcher.
func (z *source) Expect(r chunk.Region, w *format.Workspace) {
	streamed := z.chunk.cell(true).Size()*z.dtype.Size() > w.CacheBytes() // and then outlives the task and its requests
	if !z.remote || streamed {
		return
	}
	var requests []format.Request
	for name := range z.names(r, format.MostExpected) {
		requests = append(requests, z.request(name))
	}
	w.Expect(requests)
}

const (
	// leastWarmed is the least size of a chunk that is worth opening twice, and mostWarmed how many are for one region.
	leastWarmed = 64 << 10
	mostWarmed  = 256
)

// Warm implements format.Prefetcher, for chunks that are read whole.
func (z *source) Warm(ctx context.Context, r chunk.Region) {
	if z.remote || z.chunk.inner != nil || len(z.chunk.compressors) == 0 || z.chunk.shape.Size()*z.dtype.Size() < leastWarmed {
		return
	}
	for name := range z.names(r, mostWarmed) {
		if ctx.Err() == nil {
			objects.Warm(z.bucket, name)
		}
	}
}
