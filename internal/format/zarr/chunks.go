package zarr

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// chunks returns the array under a key as a map of its innermost chunks.
func (a *array) chunks(bucket objects.Bucket, key string, remote bool) *format.Chunks {
	innermost, order, shard := a.chunk, a.chunk.order, a.chunk.cell(false)
	for innermost.inner != nil {
		innermost = innermost.inner
		order = permute(order, innermost.order)
	}
	packed := a.chunk.inner != nil || len(a.chunk.filters) > 0
	return &format.Chunks{
		Stored:    exec.Layout{DType: a.dtype, Shape: a.shape, Cell: a.chunk.cell(true), Order: order, Packed: packed},
		BigEndian: innermost.bigEndian, Fill: a.fill, Map: chunkMap{a.chunk, a.chunk.cell(true)},
		Objects: &format.ChunkObjects{
			Bucket: bucket, Remote: remote, Cell: shard, First: a.chunk.first(),
			Name: func(box chunk.Region) string { return path.Join(key, a.keys.of(box, shard)) },
		},
	}
}

func (p *pipeline) indexBytes() int64 { return p.index.shape.Size()*8 + 4*int64(len(p.index.filters)) }

// first returns the bytes that are fetched with the request that opens the object: a chunk, or a shard's index.
func (p *pipeline) first() int64 {
	switch {
	case p.inner == nil:
		return format.MaxHeld
	case p.indexBytes() > strided.BounceBytes: // the cache may have it
		return 0
	case p.indexFirst:
		return p.indexBytes()
	}
	return -p.indexBytes()
}

// chunkMap finds a chunk in its object: all of it, or what the index of each level of shards says.
type chunkMap struct {
	outermost *pipeline
	cell      chunk.Shape
}

func (m chunkMap) Locate(ctx context.Context, index []int64, from *format.ChunkReader) (k format.Chunk, err error) {
	p := m.outermost
	if p.inner == nil {
		return format.Chunk{Length: -1, Filters: p.filters}, nil
	} else if k.Length, err = from.ObjectSize(ctx); err != nil {
		return k, err
	}
	corner := slices.Clone(index)
	for axis := range corner {
		corner[axis] *= m.cell[axis]
	}
	for ; p.inner != nil && !k.Absent && err == nil; p = p.inner {
		corner = permute(corner, p.order)
		k, err = p.locateInShard(ctx, k, corner, from)
	}
	k.Filters = p.filters
	return k, err
}

// locateInShard finds the inner chunk that holds an element, which is given along the shard's reordered axes.
func (p *pipeline) locateInShard(ctx context.Context, shard format.Chunk, element []int64, from *format.ChunkReader) (format.Chunk, error) {
	index := format.Chunk{Offset: shard.Offset, Length: p.indexBytes(), Filters: p.index.filters}
	if !p.indexFirst {
		index.Offset += shard.Length - index.Length
	}
	var place chunk.Region
	for axis, n := range p.inner.cell(false) {
		place = append(place, chunk.Range(element[axis]%p.shape[axis]/n, 1))
	}
	place = append(place, chunk.Range(0, 2))
	var entry [2]uint64
	entries := format.Array{Stored: exec.Layout{DType: chunk.Uint64, Shape: p.index.cell(false), Order: p.index.order}, BigEndian: p.index.bigEndian}
	if err := from.Read(ctx, index, entries, place, strided.Dense(strided.BytesOf(entry[:]), 8, place.Shape())); err != nil {
		return format.Chunk{}, fmt.Errorf("its shard index: %w", err)
	} else if entry == [2]uint64{math.MaxUint64, math.MaxUint64} {
		return format.Chunk{Absent: true}, nil
	} else if max(entry[0], entry[1]) > uint64(shard.Length) {
		return format.Chunk{}, format.ErrOutsideObject
	}
	return format.Chunk{Offset: shard.Offset + int64(entry[0]), Length: int64(entry[1])}, nil
}
