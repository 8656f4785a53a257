package hdf5

import (
	"cmp"
	"encoding/binary"
	"slices"

	"outcore/internal/exec/strided"
)

// storedChunk is where a chunk is. Skipped has a bit for each filter that it has not passed through.
type storedChunk struct{ address, size, skipped int64 }

var noChunk = storedChunk{address: undefined}

// chunkIndex finds the chunk at an index of the grid of chunks.
type chunkIndex func(index []int64) storedChunk

// The kinds of index in a layout of version 4 or later. Earlier ones all have a B-tree of version 1.
const (
	singleChunk = iota + 1
	implicitIndex
	fixedArrayIndex
	extensibleArrayIndex
	btree2Index
)

// parseIndex reads the end of a layout, and returns its index, or nil if there is none yet.
func (c *chunking) parseIndex(r *fields, singleIsFiltered bool) chunkIndex {
	kind, single := r.u8(), storedChunk{size: c.bytes}
	if kind == singleChunk && singleIsFiltered {
		single.size, single.skipped = r.length(), r.u32()
	}
	parameterBytes := map[int64]int64{fixedArrayIndex: 1, extensibleArrayIndex: 5, btree2Index: 6} // the index's header repeats them
	address := r.skip(parameterBytes[kind]).address()
	if address == undefined {
		return nil
	}
	switch kind {
	case singleChunk:
		for axis, n := range c.space.shape {
			if n > c.cell[axis] {
				damaged("a dataset of %v has a single chunk of %v", c.space.shape, c.cell)
			}
		}
		single.address = address
		return func([]int64) storedChunk { return single }
	case implicitIndex:
		return func(index []int64) storedChunk {
			return storedChunk{address: address + product(c.ordinal(index), c.bytes), size: c.bytes}
		}
	case fixedArrayIndex:
		return c.arrayIndex(c.file.fixedArray(address).get)
	case extensibleArrayIndex:
		return c.arrayIndex(c.file.extensibleArray(address).get)
	case btree2Index:
		return c.btree2Index(c.file.btree2(address))
	}
	unsupported("chunk indexes of type %d", kind)
	return nil
}

// ordinal numbers the chunks of the greatest shape in C order, except that an unlimited axis is outermost.
func (c *chunking) ordinal(index []int64) (n int64) {
	unlimited := slices.Index(c.space.most, undefined)
	if unlimited >= 0 {
		n = index[unlimited]
	}
	for axis, i := range index {
		if axis != unlimited && c.space.most[axis] == undefined {
			damaged("a dataset with two unlimited axes has an array for its index")
		} else if axis != unlimited {
			n = product(n, strided.CeilDiv(c.space.most[axis], c.cell[axis])) + i
		}
	}
	return n
}

// parseEntry reads an entry of a newer index: an address and, if there are filters, a size and a mask.
func (c *chunking) parseEntry(r *fields) storedChunk {
	k := storedChunk{address: r.address(), size: c.bytes}
	if len(r.rest) > 0 && k.address != undefined {
		k.size, k.skipped = r.number(int64(len(r.rest))-4), r.u32()
	}
	return k
}

func (c *chunking) arrayIndex(get func(i int64) []byte) chunkIndex {
	return func(index []int64) storedChunk {
		if entry := get(c.ordinal(index)); entry != nil {
			return c.parseEntry(c.file.fields(entry))
		}
		return noChunk
	}
}

// btree2Index searches records that have an entry and then the chunk's index.
func (c *chunking) btree2Index(tree *btree2) chunkIndex {
	entryBytes := tree.recordBytes - 8*int64(len(c.cell))
	return func(index []int64) storedChunk {
		found := noChunk
		tree.search(
			func(record *fields) int { return compareCoordinates(record.skip(entryBytes).rest, index) },
			func(record *fields) { found = c.parseEntry(c.file.fields(record.bytes(entryBytes))) })
		return found
	}
}

// btree1Index searches keys that have a chunk's size and mask, and then the coordinates of its first element.
func (c *chunking) btree1Index(root int64) chunkIndex {
	const coordinatesAt = 8
	tree := &btree1{File: c.file, root: root, kind: chunkTree, keyBytes: coordinatesAt + 8*int64(len(c.cell)+1)}
	tree.verify = func(n btree1Node) { // a search would take a chunk whose key is damaged for one that was never written
		corner := make([]int64, len(c.cell))
		for i := range n.children {
			coordinates := n.key(i)[coordinatesAt:]
			if i > 0 && compareCoordinates(coordinates, corner) <= 0 {
				damaged("the keys of a chunk index are out of order")
			}
			r := c.file.fields(coordinates)
			for axis := range corner {
				if corner[axis] = r.number(8); corner[axis]%c.cell[axis] != 0 {
					damaged("a key of a chunk index is not the corner of a chunk")
				}
			}
		}
	}
	return func(index []int64) storedChunk {
		corner := slices.Clone(index)
		for axis := range corner {
			corner[axis] *= c.cell[axis]
		}
		address, key := tree.find(func(key []byte) bool { return compareCoordinates(key[coordinatesAt:], corner) <= 0 })
		if key == nil || compareCoordinates(key[coordinatesAt:], corner) != 0 {
			return noChunk
		}
		r := c.file.fields(key)
		return storedChunk{address, r.u32(), r.u32()}
	}
}

// compareCoordinates compares stored coordinates, of eight bytes each, with others.
func compareCoordinates(stored []byte, others []int64) int {
	for axis, other := range others {
		if order := cmp.Compare(binary.LittleEndian.Uint64(stored[8*axis:]), uint64(other)); order != 0 {
			return order
		}
	}
	return 0
}
