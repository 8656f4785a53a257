package hdf5

import "bytes"

// localHeap holds the names in an old-style group.
type localHeap struct {
	*File
	data, size int64
}

func (f *File) localHeap(address int64) localHeap {
	r := f.fields(f.read(address, 8+2*f.lengthBytes+f.addressBytes)).signature("HEAP", "a group's heap of names").skip(4)
	size := r.length()
	return localHeap{f, r.skip(f.lengthBytes).address(), size}
}

// name returns the text at an offset. The heap of a large group is large, so it is read a piece at a time.
func (h localHeap) name(offset int64) string {
	const piece, longest = 4096, 1 << 16
	var text []byte
	for at := offset; at < h.size && len(text) < longest; at = offset + int64(len(text)) {
		start := at / piece * piece
		more, _, ended := bytes.Cut(h.read(h.data+start, min(piece, h.size-start))[at-start:], []byte{0})
		if text = append(text, more...); ended {
			return string(text)
		}
	}
	damaged("a name runs past the end of its heap")
	return ""
}

// globalHeap reads values of variable length. They tend to follow each other, so it keeps the last collection's index.
type globalHeap struct {
	*File
	collection int64
	objects    map[int64][]byte
}

// get returns the value that an element refers to, whose items have some size.
func (h *globalHeap) get(element []byte, itemBytes int64) []byte {
	r := h.fields(element)
	count, collection, index := r.u32(), r.address(), r.u32()
	if count == 0 || collection == 0 {
		return nil
	}
	if h.objects == nil || collection != h.collection {
		h.open(collection)
	}
	return h.fields(h.objects[index]).bytes(product(count, itemBytes))
}

func (h *globalHeap) open(collection int64) {
	headerBytes := roundUp(8+h.lengthBytes, 8) // of the collection, and of each object
	size := h.fields(h.read(collection, headerBytes)).signature("GCOL", "a heap of strings").skip(4).length()
	h.collection, h.objects = collection, map[int64][]byte{}
	for r := h.fields(h.read(collection, size)).skip(headerBytes); int64(len(r.rest)) >= headerBytes; {
		header := h.fields(r.bytes(headerBytes))
		index, size := header.u16(), header.skip(6).length()
		if index == 0 { // the free space, which is last
			break
		}
		h.objects[index] = r.bytes(size)
		r.skip(min(-size&7, int64(len(r.rest))))
	}
}
