// Package chunk holds the vocabulary that the rest of outcore shares: element types, shapes, regions, grids and the
// Arrow form of a block. Every size, offset and index is an int64.
package chunk

import "fmt"

// DType is an element type. Elements are little-endian, and a bool is one byte.
type DType uint8

// The element types. The zero DType is not valid.
const (
	Bool DType = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
	Complex64
	Complex128
)

// Kind is a family of element types, with NumPy's letter for it as its value.
type Kind byte

// The families of element types.
const (
	Boolean  Kind = 'b'
	Signed   Kind = 'i'
	Unsigned Kind = 'u'
	Float    Kind = 'f'
	Complex  Kind = 'c'
)

var dtypes = [...]struct {
	name string
	kind Kind
	size int64
}{
	{"invalid", 0, 0},
	{"bool", Boolean, 1},
	{"int8", Signed, 1}, {"int16", Signed, 2}, {"int32", Signed, 4}, {"int64", Signed, 8},
	{"uint8", Unsigned, 1}, {"uint16", Unsigned, 2}, {"uint32", Unsigned, 4}, {"uint64", Unsigned, 8},
	{"float16", Float, 2}, {"bfloat16", Float, 2}, {"float32", Float, 4}, {"float64", Float, 8},
	{"complex64", Complex, 8}, {"complex128", Complex, 16},
}

// String returns NumPy's name for the type.
func (d DType) String() string { return dtypes[d].name }

// Kind returns the type's family.
func (d DType) Kind() Kind { return dtypes[d].kind }

// Size returns the bytes in one element.
func (d DType) Size() int64 { return dtypes[d].size }

// DTypeOf returns the type of a family and size, if there is one. A two-byte float is Float16.
func DTypeOf(kind Kind, size int64) (DType, bool) {
	for d := Bool; d <= Complex128; d++ {
		if d.Kind() == kind && d.Size() == size {
			return d, true
		}
	}
	return 0, false
}

// ParseDType reads a name such as "float32" or a code such as "f4".
func ParseDType(name string) (DType, error) {
	for d := Bool; d <= Complex128; d++ {
		if name == d.String() || name == fmt.Sprintf("%c%d", d.Kind(), d.Size()) {
			return d, nil
		}
	}
	return 0, fmt.Errorf("unsupported dtype %q: use bool, int8 to int64, uint8 to uint64, float16, bfloat16, "+
		"float32, float64, complex64 or complex128", name)
}

// MarshalText writes the type's name.
func (d DType) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what ParseDType reads.
func (d *DType) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDType(string(text))
	return err
}
