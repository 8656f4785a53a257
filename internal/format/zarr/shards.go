package zarr

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// A draft with shards is planned with each shard as one of its chunks, so that one task writes all of it.

// innerBytes is the size of the chunks in a shard, unless another is asked for.
const innerBytes = 1 << 20

// cells returns the shape of what is kept as one object, and that of the chunks in it, or nil if it is a chunk itself.
func (d draft) cells() (outer, inner chunk.Shape) {
	if d.Zarr == nil || !d.Zarr.Sharded || len(d.Shape) == 0 {
		return d.Chunk, nil
	}
	outer, inner = slices.Clone(d.Chunk), slices.Clone(d.Chunk)
	asked, most := d.Zarr.Inner, cmp.Or(d.Zarr.InnerBytes, innerBytes)/d.DType.Size()
	for axis := range outer {
		spans := outer[axis] >= d.Shape[axis] // one shard, which may then be longer
		if len(asked) == len(outer) && (spans || outer[axis]%asked[axis] == 0) {
			inner[axis] = min(asked[axis], outer[axis])
		}
		for len(asked) != len(outer) && inner.Size() > most && inner[axis] > 1 {
			if spans {
				inner[axis] = strided.CeilDiv(inner[axis], 2)
			} else {
				inner[axis] /= leastFactor(inner[axis])
			}
		}
		outer[axis] = strided.CeilDiv(outer[axis], inner[axis]) * inner[axis]
	}
	return outer, inner
}

func leastFactor(n int64) int64 {
	for factor := int64(2); factor*factor <= n; factor++ {
		if n%factor == 0 {
			return factor
		}
	}
	return n
}

// appendShard appends the chunks of a shard that hold any of some elements, which start at its corner, and its index.
func (s *sink) appendShard(dst []byte, elements strided.Array, scratch []byte) []byte {
	shard := chunk.Grid{Shape: s.outer, Cell: s.inner}
	index := slices.Repeat([]uint64{math.MaxUint64}, int(2*shard.Len()))
	for o := range shard.Overlaps(chunk.Whole(elements.Shape())) {
		start := len(dst)
		dst = s.appendChunk(dst, elements.Box(o.InRegion), s.inner, scratch)
		index[2*o.Cell], index[2*o.Cell+1] = uint64(start), uint64(len(dst)-start)
	}
	entries := strided.BytesOf(index)
	return binary.LittleEndian.AppendUint32(append(dst, entries...), crc32.Checksum(entries, castagnoli))
}
