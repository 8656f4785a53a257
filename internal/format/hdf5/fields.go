package hdf5

import (
	"bytes"
	"math"
	"math/bits"
)

// undefined is the address of what has not been written, and the greatest length of an unlimited axis.
const undefined = -1

// fields reads the little-endian fields of a structure in turn.
type fields struct {
	*widths
	rest []byte
}

// widths are the bytes that an address and a length take in a file.
type widths struct{ addressBytes, lengthBytes int64 }

func (w *widths) fields(data []byte) *fields { return &fields{w, data} }

func (r *fields) bytes(n int64) []byte {
	if n < 0 || n > int64(len(r.rest)) {
		damaged("a structure ends in the middle of a field")
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *fields) skip(n int64) *fields {
	r.bytes(n)
	return r
}

// sized reads a number of some bytes, and reports whether all its bits are set.
func (r *fields) sized(n int64) (value uint64, allSet bool) {
	allSet = n > 0
	for i, b := range r.bytes(n) {
		if value, allSet = value|uint64(b)<<(8*i), allSet && b == 0xff; i >= 8 && b != 0 {
			value = math.MaxUint64
		}
	}
	return value, allSet
}

// number reads an unsigned number of some bytes.
func (r *fields) number(n int64) int64 {
	value, _ := r.sized(n)
	return inRange(value)
}

// optional reads a number that is undefined if all its bits are set.
func (r *fields) optional(n int64) int64 {
	value, allSet := r.sized(n)
	if allSet {
		return undefined
	}
	return inRange(value)
}

func inRange(value uint64) int64 {
	if value > math.MaxInt64 {
		damaged("it has a size or an address of %d", value)
	}
	return int64(value)
}

func (r *fields) u8() int64      { return r.number(1) }
func (r *fields) u16() int64     { return r.number(2) }
func (r *fields) u32() int64     { return r.number(4) }
func (r *fields) length() int64  { return r.number(r.lengthBytes) }
func (r *fields) address() int64 { return r.optional(r.addressBytes) }

// signature reads the letters that a structure starts with.
func (r *fields) signature(want, of string) *fields {
	if string(r.bytes(int64(len(want)))) != want {
		damaged("%s is not where it should be", of)
	}
	return r
}

// version reads a structure's version, which must lie in a range.
func (r *fields) version(least, most int64, of string) int64 {
	version := r.u8()
	if version < least || version > most {
		damaged("%s has version %d, which is unknown", of, version)
	}
	return version
}

// name reads text that ends with a NUL, and is padded to a multiple of some bytes.
func (r *fields) name(multiple int64) string {
	return untilNUL(r.bytes(roundUp(int64(bytes.IndexByte(r.rest, 0))+1, multiple)))
}

func untilNUL(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(text)
}

func roundUp(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }

func log2(n int64) int64 { return int64(bits.Len64(uint64(n))) - 1 }

func isPowerOfTwo(n int64) bool { return n > 0 && n&(n-1) == 0 }

// bytesFor returns the width of a field that holds numbers up to some limit.
func bytesFor(limit int64) int64 { return max(log2(limit), 0)/8 + 1 }

// product multiplies two sizes.
func product(a, b int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high != 0 || low > 1<<62 {
		damaged("it has a size of %d times %d", a, b)
	}
	return int64(low)
}
