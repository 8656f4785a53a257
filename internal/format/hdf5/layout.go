package hdf5

import (
	"context"
	"slices"

	"outcore/chunk"
	"outcore/internal/format"
)

// The classes of layout.
const (
	compactLayout = iota
	contiguousLayout
	chunkedLayout
	virtualLayout
)

// open returns the source of the dataset's bytes, taken as some elements. Those may have more axes than its dataspace.
func (d *Dataset) open(elements format.Array, fill []byte) format.Prefetched {
	check(elements.Stored.Shape.Check(elements.Stored.DType))
	if d.header.has(externalFilesMessage) {
		unsupported("datasets whose elements are in external files")
	}
	m, _ := d.header.first(layoutMessage)
	r := d.file.fields(m.data)
	version := r.version(1, 5, "a dataset's layout")
	var rank, class int64 // the rank has an axis for the bytes of an element
	if version < 3 {
		rank, class = r.u8(), r.u8()
		r.skip(5)
	} else {
		class = r.u8()
	}
	address, size := int64(undefined), elements.Bytes()
	switch class {
	case compactLayout:
		if version < 3 {
			size = r.skip(4 * rank).u32()
		} else {
			size = r.u16()
		}
		address = m.address + int64(len(m.data)-len(r.rest))
		r.skip(size)
	case contiguousLayout:
		if address = r.address(); version >= 3 && address != undefined {
			size = r.length()
		}
	case chunkedLayout:
		return d.openChunks(d.parseChunking(r, version, rank), elements, fill)
	case virtualLayout:
		unsupported("virtual datasets")
	default:
		damaged("a dataset has a layout of class %d", class)
	}
	if size < elements.Bytes() {
		damaged("a dataset has %d bytes, and its shape needs %d", size, elements.Bytes())
	} else if address == undefined || elements.Bytes() == 0 {
		return format.Filled(d.file.raw, elements.Stored, fill)
	}
	elements.Offset = d.file.offset(address)
	check(elements.Check(d.file.raw.Size))
	return format.Dense{File: d.file.raw, Array: elements}
}

// chunking is how a dataset is cut into chunks. It implements format.ChunkMap.
type chunking struct {
	file  *File
	space dataspace
	cell  chunk.Shape // along the axes of the dataspace
	bytes int64       // of a chunk's elements
	// filters are the pipeline, which plainEdges keeps from the chunks that reach past the shape.
	filters    []format.Filter
	plainEdges bool
	index      chunkIndex // nil if no chunk has been written
}

// parseChunking reads the rest of a chunked layout. Before version 3, that has already given the rank.
func (d *Dataset) parseChunking(r *fields, version, rank int64) *chunking {
	const plainEdges, singleIsFiltered = 1 << 0, 1 << 1
	c := &chunking{file: d.file, space: d.space, bytes: d.datatype.size, filters: parseFilters(d.header.find(filtersMessage))}
	flags, width, tree := int64(0), int64(4), int64(undefined)
	switch {
	case version > 3:
		flags, rank, width = r.u8(), r.u8(), r.u8()
	case version == 3:
		rank, tree = r.u8(), r.address()
	default:
		tree = r.address()
	}
	if rank != int64(len(d.space.shape))+1 {
		damaged("a dataset has %d axes, and its chunks %d", len(d.space.shape), rank-1)
	}
	for range d.space.shape {
		n := r.number(width)
		c.cell, c.bytes = append(c.cell, n), product(c.bytes, n)
	}
	if elementBytes := r.number(width); c.bytes == 0 || elementBytes != d.datatype.size && d.datatype.text != variableString {
		damaged("a dataset has elements of %d bytes, and chunks of %v with elements of %d", d.datatype.size, c.cell, elementBytes)
	}
	if c.plainEdges = flags&plainEdges != 0; version > 3 {
		c.index = c.parseIndex(r, flags&singleIsFiltered != 0)
	} else if tree != undefined {
		c.index = c.btree1Index(tree)
	}
	return c
}

// chunked is a source in chunks.
type chunked struct {
	*format.Chunks
	*format.File
}

func (d *Dataset) openChunks(c *chunking, elements format.Array, fill []byte) format.Prefetched {
	if c.index == nil || elements.Bytes() == 0 {
		return format.Filled(d.file.raw, elements.Stored, fill)
	}
	stored := elements.Stored
	stored.Cell, stored.Packed = slices.Concat(c.cell, stored.Shape[len(c.cell):]), len(c.filters) > 0
	return chunked{&format.Chunks{Stored: stored, BigEndian: elements.BigEndian, Fill: fill, Map: c, File: d.file.raw}, d.file.raw}
}

// Locate implements format.ChunkMap.
func (c *chunking) Locate(_ context.Context, index []int64, _ *format.ChunkReader) (k format.Chunk, err error) {
	defer catch(&err)
	index = index[:len(c.cell)]
	found := c.index(index)
	if found.address == undefined {
		return format.Chunk{Absent: true}, nil
	}
	k = format.Chunk{Offset: c.file.offset(found.address), Length: found.size, Filters: c.filters}
	if c.plainEdges && c.isAtEdge(index) {
		k.Filters = nil
	} else if found.skipped != 0 {
		k.Filters = nil
		for i, filter := range c.filters {
			if found.skipped&(1<<i) == 0 {
				k.Filters = append(k.Filters, filter)
			}
		}
	}
	return k, nil
}

func (c *chunking) isAtEdge(index []int64) bool {
	for axis, i := range index {
		if i == c.space.shape[axis]/c.cell[axis] {
			return true
		}
	}
	return false
}
