package hdf5

import (
	"slices"

	"outcore/internal/format"
)

// The types of the header messages that are read.
const (
	dataspaceMessage     = 0x01
	linkInfoMessage      = 0x02
	datatypeMessage      = 0x03
	oldFillMessage       = 0x04
	fillMessage          = 0x05
	linkMessage          = 0x06
	externalFilesMessage = 0x07
	layoutMessage        = 0x08
	filtersMessage       = 0x0b
	attributeMessage     = 0x0c
	sharedTableMessage   = 0x0f
	continuationMessage  = 0x10
	symbolTableMessage   = 0x11
	attributeInfoMessage = 0x15
)

// The flags of a message.
const (
	isShared     = 1 << 1
	mustBeKnown  = 1 << 7
	lastKnownTag = 0x18
)

// maxMessages bounds a header. Its count of messages has 16 bits in version 1.
const maxMessages = 1 << 16

type message struct {
	kind, flags int64
	data        []byte
	address     int64 // of the data
}

// object is the header of a group, a dataset or a named datatype.
type object struct {
	*File
	messages []message
	size     int64 // of all its blocks
}

type headerBlock struct{ address, size int64 }

func (f *File) object(address int64) *object {
	const hasOrder, hasThresholds, hasTimes = 1 << 2, 1 << 4, 1 << 5
	o, r := &object{File: f}, f.upTo(address, 40)
	all := int64(len(r.rest))
	if all > 0 && r.rest[0] == 1 {
		o.readBlocks(headerBlock{address + 16, r.skip(8).u32()}, 2, 3, func(b headerBlock, _ bool) (*fields, int64) {
			return f.fields(f.read(b.address, b.size)), b.address + b.size
		})
		return o
	}
	r.signature("OHDR", "an object's header").version(2, 2, "an object's header")
	flags, orderBytes := r.u8(), int64(0)
	if flags&hasTimes != 0 {
		r.skip(16)
	}
	if flags&hasThresholds != 0 {
		r.skip(4)
	}
	if flags&hasOrder != 0 {
		orderBytes = 2
	}
	size := r.number(1 << (flags & 3))
	prefix := all - int64(len(r.rest))
	o.readBlocks(headerBlock{address, prefix + size + checksumBytes}, 1, orderBytes, func(b headerBlock, first bool) (*fields, int64) {
		r, end := f.checked(b.address, b.size-checksumBytes), b.address+b.size-checksumBytes
		if first {
			return r.skip(prefix), end
		}
		return r.signature("OCHK", "the rest of an object's header"), end
	})
	return o
}

// readBlocks reads the messages of a header's first block and of those that continue it. A message has its type in some
// bytes, and some spare ones before its data. Open returns a block's messages, and the address at which they end.
func (o *object) readBlocks(first headerBlock, typeBytes, spareBytes int64, open func(b headerBlock, first bool) (*fields, int64)) {
	seen := visits{}
	for blocks := []headerBlock{first}; len(blocks) > 0; blocks = blocks[1:] {
		seen.add(blocks[0].address)
		r, end := open(blocks[0], len(seen) == 1)
		if o.size += blocks[0].size; o.size > format.MaxMetadata {
			unsupported("object headers of over %d bytes", format.MaxMetadata)
		}
		for int64(len(r.rest)) >= typeBytes+3+spareBytes {
			kind, size, flags := r.number(typeBytes), r.u16(), r.u8()
			address := end - int64(len(r.skip(spareBytes).rest))
			switch m := (message{kind, flags, r.bytes(size), address}); {
			case len(o.messages)+len(seen)+len(blocks) > maxMessages:
				unsupported("object headers of over %d messages", maxMessages)
			case kind == continuationMessage:
				next := o.fields(m.data)
				blocks = append(blocks, headerBlock{next.address(), next.length()})
			case kind > lastKnownTag && flags&mustBeKnown != 0:
				unsupported("header messages of type %d", kind)
			case kind != 0:
				o.messages = append(o.messages, m)
			}
		}
	}
}

func (o *object) first(kind int64) (message, bool) {
	if i := slices.IndexFunc(o.messages, func(m message) bool { return m.kind == kind }); i >= 0 {
		return o.messages[i], true
	}
	return message{}, false
}

func (o *object) has(kind int64) bool {
	_, found := o.first(kind)
	return found
}

// find returns the first message of a type, or nil.
func (o *object) find(kind int64) *fields {
	m, found := o.first(kind)
	if !found {
		return nil
	}
	return o.resolve(kind, m.data, m.flags&isShared != 0)
}

// resolve returns a message that may be shared, in which case its data only says where it is.
func (f *File) resolve(kind int64, data []byte, shared bool) *fields {
	const inHeap = 1
	r := f.fields(data)
	if !shared {
		return r
	}
	version, place := r.version(1, 3, "a shared message"), r.u8()
	if version == 1 {
		r.skip(6 + f.lengthBytes)
	} else if version == 3 && place == inHeap {
		return f.fields(f.sharedHeap(kind).get(r.bytes(8)))
	}
	m, found := f.object(r.address()).first(kind)
	if !found || m.flags&isShared != 0 {
		damaged("a shared message is not where it should be")
	}
	return f.fields(m.data)
}

// sharedHeap returns the heap that has the shared messages of a type.
func (f *File) sharedHeap(kind int64) *fractalHeap {
	if kind == oldFillMessage {
		kind = fillMessage
	}
	if m, found := f.object(f.extension).first(sharedTableMessage); found {
		r := f.fields(m.data).skip(1)
		address, indexes := r.address(), r.u8()
		r = f.checked(address, 4+indexes*(14+2*f.addressBytes)).signature("SMTB", "the table of shared messages")
		for range indexes {
			if kinds, heap := r.skip(2).u16(), r.skip(10+f.addressBytes).address(); kinds&(1<<kind) != 0 {
				return f.fractalHeap(heap)
			}
		}
	}
	damaged("it has no heap for its shared messages")
	return nil
}
