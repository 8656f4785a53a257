package hdf5

import (
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/format"
)

// The classes of datatype.
const (
	integerClass = iota
	floatClass
	timeClass
	stringClass
	bitfieldClass
	opaqueClass
	compoundClass
	referenceClass
	enumClass
	variableClass
	arrayClass
	complexClass
)

type stringKind int

const (
	noString stringKind = iota
	nulPadded
	spacePadded
	variableString
)

// datatype is the type of a dataset's or an attribute's elements.
type datatype struct {
	class, size int64
	// dtype is that of the numbers, of which each element holds an array of some shape. Without it, err says why.
	dtype     chunk.DType
	shape     chunk.Shape
	bigEndian bool
	err       error
	text      stringKind
	base      *datatype // of a sequence of variable length
}

// maxNesting is how deep datatypes may lie in each other.
const maxNesting = 16

func notNumbers(what string) error { return fmt.Errorf("it holds %s, %w", what, format.ErrNotNumbers) }

// parseDatatype reads a datatype, and leaves r after it.
func parseDatatype(r *fields, depth int) datatype {
	first, flags := r.u8(), r.number(3)
	version, t := first>>4, datatype{class: first & 0xf, size: r.u32()}
	if version < 1 || version > 5 || t.size == 0 || depth > maxNesting {
		damaged("a datatype has version %d and %d bytes", version, t.size)
	}
	switch t.class {
	case integerClass, bitfieldClass:
		t.parseInteger(r, flags)
	case floatClass:
		t.parseFloat(r, flags)
	case timeClass:
		r.skip(2)
		t.err = notNumbers("times")
	case stringClass:
		if t.err, t.text = notNumbers("strings"), nulPadded; flags&0xf == 2 {
			t.text = spacePadded
		}
	case opaqueClass:
		r.skip(flags & 0xff)
		t.err = notNumbers("opaque bytes")
	case compoundClass:
		t.parseCompound(r, version, flags&0xffff, depth)
	case referenceClass:
		t.err = notNumbers("references")
	case enumClass:
		t.parseEnum(r, version, flags&0xffff, depth)
	case variableClass:
		if t.base, t.err = new(parseDatatype(r, depth+1)), notNumbers("sequences of variable length"); flags&0xf == 1 {
			t.err, t.text = notNumbers("strings"), variableString
		}
	case arrayClass:
		t.parseArray(r, version, depth)
	case complexClass:
		t.setComplex(parseDatatype(r, depth+1))
	default:
		unsupported("datatypes of class %d", t.class)
	}
	if t.err == nil && (t.shape.Check(t.dtype) != nil || t.shape.Size()*t.dtype.Size() != t.size) {
		damaged("a datatype of %v %v has %d bytes", t.dtype, t.shape, t.size)
	}
	return t
}

func (t *datatype) parseInteger(r *fields, flags int64) {
	const signed = 1 << 3
	kind, offset, precision := chunk.Unsigned, r.u16(), r.u16()
	if t.bigEndian = flags&1 != 0; t.class == integerClass && flags&signed != 0 {
		kind = chunk.Signed
	}
	var exists bool
	if t.dtype, exists = chunk.DTypeOf(kind, t.size); !exists || offset != 0 || precision != 8*t.size {
		t.err = fmt.Errorf("integers of %d bits in %d bytes are not supported", precision, t.size)
	}
}

// floatLayout is a float's size, the places and sizes of its parts in bits, and the bias of its exponent.
type floatLayout struct{ size, sign, exponentAt, exponent, mantissaAt, mantissa, bias int64 }

var floats = map[floatLayout]chunk.DType{
	{2, 15, 10, 5, 0, 10, 15}:    chunk.Float16,
	{2, 15, 7, 8, 0, 7, 127}:     chunk.BFloat16,
	{4, 31, 23, 8, 0, 23, 127}:   chunk.Float32,
	{8, 63, 52, 11, 0, 52, 1023}: chunk.Float64,
}

func (t *datatype) parseFloat(r *fields, flags int64) {
	const vax, normalisation, impliedBit = 1 << 6, 3 << 4, 2 << 4
	offset, precision := r.u16(), r.u16()
	layout := floatLayout{t.size, flags >> 8 & 0xff, r.u8(), r.u8(), r.u8(), r.u8(), r.u32()}
	if t.dtype, t.bigEndian = floats[layout], flags&1 != 0; flags&vax != 0 {
		t.err = fmt.Errorf("floats of %d bits in VAX order are not supported", precision)
	} else if t.dtype == 0 || offset != 0 || flags&normalisation != impliedBit {
		t.err = fmt.Errorf("floats of %d bits, %d of them for the exponent, are not supported", precision, layout.exponent)
	}
}

// namePadding returns the multiple to which the names in a datatype of some version are padded.
func namePadding(version int64) int64 {
	if version < 3 {
		return 8
	}
	return 1
}

// parseCompound reads a record. One of two floats that are named r and i is a complex number, as h5py writes it.
func (t *datatype) parseCompound(r *fields, version, count int64, depth int) {
	var parts []datatype
	for i := range count {
		var offset int64
		name := r.name(namePadding(version))
		if version < 3 {
			offset = r.u32()
		} else {
			offset = r.number(bytesFor(t.size))
		}
		if version == 1 {
			r.skip(28)
		}
		if member := parseDatatype(r, depth+1); count == 2 && name == "ri"[i:i+1] && offset == i*member.size {
			parts = append(parts, member)
		}
	}
	t.err = notNumbers("records")
	if len(parts) == 2 && parts[0].class == floatClass && parts[0].dtype == parts[1].dtype && parts[0].bigEndian == parts[1].bigEndian &&
		t.size == 2*parts[0].size {
		t.setComplex(parts[0])
	}
}

func (t *datatype) setComplex(part datatype) {
	var exists bool
	t.dtype, exists = chunk.DTypeOf(chunk.Complex, t.size)
	if t.bigEndian, t.err = part.bigEndian, part.err; !exists || part.class != floatClass {
		t.err = fmt.Errorf("complex numbers of %d bytes are not supported", t.size)
	}
}

// parseEnum reads an enumeration, which reads as its integers. One of FALSE and TRUE is a bool, as h5py writes it.
func (t *datatype) parseEnum(r *fields, version, count int64, depth int) {
	base := parseDatatype(r, depth+1)
	var names []string
	for range count {
		names = append(names, r.name(namePadding(version)))
	}
	values := r.bytes(count * base.size)
	t.dtype, t.bigEndian, t.err = base.dtype, base.bigEndian, base.err
	if slices.Equal(names, []string{"FALSE", "TRUE"}) && string(values) == "\x00\x01" {
		t.dtype = chunk.Bool
	}
}

// parseArray reads an array, whose axes go after those of the dataset.
func (t *datatype) parseArray(r *fields, version int64, depth int) {
	rank := r.u8()
	if version < 3 {
		r.skip(3)
	}
	for range rank {
		t.shape = append(t.shape, r.u32())
	}
	if version < 3 {
		r.skip(4 * rank)
	}
	base := parseDatatype(r, depth+1)
	t.dtype, t.shape, t.bigEndian, t.err = base.dtype, append(t.shape, base.shape...), base.bigEndian, base.err
}

// dataspace is a shape, and the greatest that it may grow to.
type dataspace struct {
	shape, most chunk.Shape
	// null says that there are no elements, not even the one of rank 0.
	null bool
}

func parseDataspace(r *fields) dataspace {
	const hasMost, nullSpace = 1, 2
	version, rank, flags := r.version(1, 2, "a dataspace"), r.u8(), r.u8()
	s := dataspace{shape: make(chunk.Shape, rank), null: r.u8() == nullSpace && version == 2}
	if version == 1 {
		r.skip(4)
	}
	for axis := range s.shape {
		s.shape[axis] = r.length()
	}
	check(s.shape.Check(chunk.Uint8))
	if s.most = slices.Clone(s.shape); flags&hasMost != 0 {
		for axis, n := range s.shape {
			if s.most[axis] = r.optional(r.lengthBytes); s.most[axis] != undefined && s.most[axis] < n {
				damaged("an axis of %d is longer than its limit of %d", n, s.most[axis])
			}
		}
	}
	return s
}
