package hdf5

import (
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/format"
)

// attribute is an attribute as the file has it.
type attribute struct {
	name     string
	datatype datatype
	space    dataspace
	data     []byte
}

// attributes returns an object's attributes, as far as there is room for them.
func (o *object) attributes() (all []attribute) {
	room := format.MaxAttributeBytes
	add := func(r *fields) {
		if size := len(r.rest); size <= room {
			all, room = append(all, o.parseAttribute(r)), room-size
		}
	}
	for _, m := range o.messages {
		if m.kind == attributeMessage {
			add(o.resolve(attributeMessage, m.data, m.flags&isShared != 0))
		}
	}
	if heap, index := o.denseStorage(attributeInfoMessage, 2); heap != nil {
		index.search(everything, func(record *fields) {
			id, from := record.bytes(8), heap
			if record.u8()&isShared != 0 {
				from = o.sharedHeap(attributeMessage)
			}
			add(o.fields(from.get(id)))
		})
	}
	return all
}

func (f *File) parseAttribute(r *fields) (a attribute) {
	const sharedType, sharedSpace = 1 << 0, 1 << 1
	version, flags := r.version(1, 3, "an attribute"), r.u8()
	nameBytes, typeBytes, spaceBytes, padding := r.u16(), r.u16(), r.u16(), int64(1)
	switch version {
	case 1:
		flags, padding = 0, 8
	case 3:
		r.skip(1)
	}
	a.name = untilNUL(r.bytes(roundUp(nameBytes, padding)))
	a.datatype = parseDatatype(f.resolve(datatypeMessage, r.bytes(roundUp(typeBytes, padding)), flags&sharedType != 0), 0)
	a.space = parseDataspace(f.resolve(dataspaceMessage, r.bytes(roundUp(spaceBytes, padding)), flags&sharedSpace != 0))
	if a.space.null {
		a.space.shape = chunk.Shape{0}
	}
	a.data = r.bytes(product(a.space.shape.Size(), a.datatype.size))
	return a
}

// typed returns those of some attributes that hold numbers or strings, and fit in the room that is left.
func (f *File) typed(attributes []attribute, room *int64) (typed []format.TypedAttribute) {
	for _, a := range attributes {
		t, value := a.datatype, format.TypedAttribute{Name: a.name, Shape: a.space.shape}
		left, fits := *room-int64(len(a.name)+len(a.data)), true
		switch {
		case t.text != noString && a.space.null: // as NetCDF writes an empty one
			value.Shape, value.Strings = nil, []string{""}
		case t.text != noString:
			value.Strings, fits = f.strings(t, a.data, &left)
		case t.err == nil:
			value.DType, value.Shape, value.Elements = t.dtype, slices.Concat(value.Shape, t.shape), slices.Clone(a.data)
			if t.bigEndian {
				format.SwapBytes(value.Elements, t.dtype)
			}
		default:
			continue
		}
		if fits && left >= 0 {
			typed, *room = append(typed, value), left
		}
	}
	return typed
}

// strings decodes elements of a string type, and reports whether they fit in the room that is left.
func (f *File) strings(t datatype, elements []byte, room *int64) (values []string, fits bool) {
	const headerBytes = 16 // of a string in Go
	heap := globalHeap{File: f}
	for element := range slices.Chunk(elements, int(t.size)) {
		if t.text == variableString {
			element = heap.get(element, 1)
		}
		if *room -= headerBytes + int64(len(element)); *room < 0 {
			return nil, false
		}
		value := untilNUL(element)
		if t.text == spacePadded {
			value = strings.TrimRight(value, " ")
		}
		values = append(values, value)
	}
	return values, true
}
