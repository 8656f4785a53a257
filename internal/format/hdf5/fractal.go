package hdf5

import (
	"cmp"
	"slices"
)

// fractalHeap holds the links of a large group, the attributes of an object that has many, or shared messages.
//
// Its space is a table with rows of some width. The first two rows have blocks of the first size, and each further row
// doubles that. Blocks up to some size are direct, and hold objects; a larger one is a table of its own.
type fractalHeap struct {
	*File
	width, firstBlock, largestDirect int64
	root, rootRows                   int64
	offsetBytes, sizeBytes           int64 // in an object's ID
	hugeTree                         int64
	hasChecksums                     bool
}

func (f *File) fractalHeap(address int64) *fractalHeap {
	const checksummed = 1 << 1
	if f.fields(f.read(address, 9)).signature("FRHP", "a fractal heap").skip(3).u16() != 0 {
		unsupported("groups whose links are compressed")
	}
	r := f.checked(address, 22+12*f.lengthBytes+3*f.addressBytes).skip(9)
	h := &fractalHeap{File: f, hasChecksums: r.u8()&checksummed != 0}
	largestObject := r.u32()
	h.hugeTree = r.skip(f.lengthBytes).address()
	r.skip(9*f.lengthBytes + f.addressBytes)
	h.width, h.firstBlock, h.largestDirect, h.offsetBytes = r.u16(), r.length(), r.length(), (r.u16()+7)/8
	h.root, h.rootRows = r.skip(2).address(), r.u16()
	if !isPowerOfTwo(h.width) || !isPowerOfTwo(h.firstBlock) || !isPowerOfTwo(h.largestDirect) || h.largestDirect < h.firstBlock {
		damaged("a fractal heap has an impossible shape")
	}
	h.sizeBytes = min((log2(h.largestDirect)+7)/8, bytesFor(largestObject))
	return h
}

// get returns the object with an ID.
func (h *fractalHeap) get(id []byte) []byte {
	const managed, huge, tiny, longestShortID = 0, 1, 2, 17
	r := h.fields(id)
	switch first := r.u8(); first >> 4 {
	case managed:
		return h.managed(r.number(h.offsetBytes), r.number(h.sizeBytes))
	case huge:
		return h.huge(r)
	case tiny:
		size := first & 0xf
		if len(id) > longestShortID {
			size = size<<8 | r.u8()
		}
		return r.bytes(size + 1)
	}
	damaged("an object in a fractal heap is of an unknown kind")
	return nil
}

func (h *fractalHeap) managed(offset, size int64) []byte {
	address, blockBytes := h.root, h.firstBlock
	prefix := 5 + h.addressBytes + h.offsetBytes
	firstRow := product(h.width, h.firstBlock)
	for rows := h.rootRows; rows > 0; {
		row := int64(0)
		if blockBytes = h.firstBlock; offset >= firstRow {
			row = log2(offset/firstRow) + 1
			blockBytes, offset = h.firstBlock<<(row-1), offset-firstRow<<(row-1)
		}
		r := h.checked(address, prefix+rows*h.width*h.addressBytes).signature("FHIB", "a table of a fractal heap").skip(prefix - 4)
		address, offset = r.skip((row*h.width+offset/blockBytes)*h.addressBytes).address(), offset%blockBytes
		if rows = 0; blockBytes > h.largestDirect {
			rows = log2(blockBytes/firstRow) + 1
		}
	}
	block := h.verified(address, blockBytes, func(block []byte) {
		h.fields(block).signature("FHDB", "a block of a fractal heap")
		if h.hasChecksums { // it covers the whole block, with zeros in its own place
			want, zeroed := h.fields(block).skip(prefix).u32(), slices.Clone(block)
			if clear(zeroed[prefix:][:checksumBytes]); !checksumMatches(zeroed, uint32(want)) {
				damaged("the checksum of a block of a fractal heap is wrong")
			}
		}
	})
	return h.fields(block).skip(offset).bytes(size)
}

// huge returns an object that lies outside the table. Its ID has its place, or else a key by which a B-tree has that.
func (h *fractalHeap) huge(id *fields) (data []byte) {
	placeBytes := h.addressBytes + h.lengthBytes
	if int64(len(id.rest)) >= placeBytes {
		return h.read(id.address(), id.length())
	}
	key := id.number(min(int64(len(id.rest)), 8))
	h.btree2(h.hugeTree).search(
		func(record *fields) int { return cmp.Compare(record.skip(placeBytes).length(), key) },
		func(record *fields) { data = h.read(record.address(), record.length()) })
	return data
}
