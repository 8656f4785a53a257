// Package convert changes the type of elements, as NumPy's astype does.
package convert

import (
	"math"

	"github.com/x448/float16"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/kernel/maps"
	"outcore/internal/exec/strided"
)

// Func converts all the elements of src into dst.
type Func func(dst, src []byte)

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Cast returns the conversion between two types. Floats round to the nearest even value, integers wrap, a float
// becomes an integer by truncation, and a complex number a real one by losing its imaginary part.
func Cast(to, from chunk.DType) Func { return castAt(cpu.Best(), to, from) }

func castAt(level cpu.Level, to, from chunk.DType) Func {
	twin := plainCast(to, from)
	if vector := maps.Cast(level, to, from, twin); vector != nil {
		return vector
	}
	return twin
}

// plainCast returns the conversion in Go.
func plainCast(to, from chunk.DType) Func {
	if to == from {
		return func(dst, src []byte) { copy(dst, src) }
	}
	switch from {
	case chunk.Int8:
		return fromReal[int8](to)
	case chunk.Int16:
		return fromReal[int16](to)
	case chunk.Int32:
		return fromReal[int32](to)
	case chunk.Int64:
		return fromReal[int64](to)
	case chunk.Bool, chunk.Uint8:
		return fromReal[uint8](to)
	case chunk.Uint16:
		return fromReal[uint16](to)
	case chunk.Uint32:
		return fromReal[uint32](to)
	case chunk.Uint64:
		return fromReal[uint64](to)
	case chunk.Float16:
		return through(to, from, each(func(h uint16) float32 { return float16.Frombits(h).Float32() }))
	case chunk.BFloat16:
		return through(to, from, each(func(h uint16) uint32 { return uint32(h) << 16 }))
	case chunk.Float32:
		return fromFloat[float32](to)
	case chunk.Float64:
		return fromFloat[float64](to)
	case chunk.Complex64:
		return fromComplex[float32](to)
	}
	return fromComplex[float64](to)
}

func fromReal[S number](to chunk.DType) Func {
	switch to {
	case chunk.Bool:
		return each(func(x S) bool { return x != 0 })
	case chunk.Int8:
		return plain[int8, S]
	case chunk.Int16:
		return plain[int16, S]
	case chunk.Int32:
		return plain[int32, S]
	case chunk.Int64:
		return plain[int64, S]
	case chunk.Uint8:
		return plain[uint8, S]
	case chunk.Uint16:
		return plain[uint16, S]
	case chunk.Uint32:
		return plain[uint32, S]
	case chunk.Uint64:
		return plain[uint64, S]
	case chunk.Float16:
		return each(func(x S) uint16 { return float16.Fromfloat32(roundToOdd(float64(x))).Bits() })
	case chunk.BFloat16:
		return each(func(x S) uint16 { return bfloat16(roundToOdd(float64(x))) })
	case chunk.Float32:
		return plain[float32, S]
	case chunk.Float64:
		return plain[float64, S]
	case chunk.Complex64:
		return toComplex[float32, S]
	}
	return toComplex[float64, S]
}

func fromFloat[S float32 | float64](to chunk.DType) Func {
	switch to {
	case chunk.Int8, chunk.Uint8:
		return truncate[int8, S](0x1p31, 0x1p31)
	case chunk.Int16, chunk.Uint16:
		return truncate[int16, S](0x1p31, 0x1p31)
	case chunk.Int32:
		return truncate[int32, S](0x1p31, 0x1p31)
	case chunk.Uint32:
		return truncate[uint32, S](0x1p63, 0x1p63)
	case chunk.Int64:
		return truncate[int64, S](0x1p63, 0x1p63)
	case chunk.Uint64:
		return truncate[uint64, S](0x1p63, 0x1p64)
	}
	return fromReal[S](to)
}

// truncate converts floats between -depth and height to integers that wrap, and any other float as it does -depth.
// Go leaves those to the processor. This is what amd64 does, and so what NumPy mostly gives.
func truncate[D int8 | int16 | int32 | int64 | uint32 | uint64, S float32 | float64](depth, height S) Func {
	return func(dst, src []byte) {
		from := strided.As[S](src)
		to := strided.As[D](dst)[:len(from)]
		for i, x := range from {
			switch {
			case x > -depth && x < depth:
				to[i] = D(int64(x))
			case x >= depth && x < height:
				to[i] = D(uint64(x))
			default:
				to[i] = D(int64(-depth))
			}
		}
	}
}

func fromComplex[S float32 | float64](to chunk.DType) Func {
	switch to {
	case chunk.Bool:
		return each(func(z [2]S) bool { return z[0] != 0 || z[1] != 0 })
	case chunk.Complex64:
		return plain[float32, S]
	case chunk.Complex128:
		return plain[float64, S]
	}
	size := int64(len(strided.BytesOf(make([]S, 1))))
	return chain(to.Size(), size, 2*size, fromFloat[S](to), each(func(z [2]S) S { return z[0] }))
}

// through converts a 16-bit float by way of float32.
func through(to, from chunk.DType, widen Func) Func {
	if to == chunk.Float32 {
		return widen
	}
	return chain(to.Size(), 4, from.Size(), fromFloat[float32](to), widen)
}

// chain applies first and then second, given the sizes of the elements from last to first.
func chain(to, middle, from int64, second, first Func) Func {
	return func(dst, src []byte) {
		const batch = 512
		var room [batch]uint64
		for len(src) > 0 {
			n := min(batch, int64(len(src))/from)
			between := strided.BytesOf(room[:])[:n*middle]
			first(between, src[:n*from])
			second(dst, between)
			dst, src = dst[n*to:], src[n*from:]
		}
	}
}

func plain[D, S number](dst, src []byte) {
	from := strided.As[S](src)
	to := strided.As[D](dst)[:len(from)]
	for i, x := range from {
		to[i] = D(x)
	}
}

func toComplex[D float32 | float64, S number](dst, src []byte) {
	from := strided.As[S](src)
	to := strided.As[[2]D](dst)[:len(from)]
	for i, x := range from {
		to[i][0], to[i][1] = D(x), 0
	}
}

func each[D, S any](f func(S) D) Func {
	return func(dst, src []byte) {
		from := strided.As[S](src)
		to := strided.As[D](dst)[:len(from)]
		for i, x := range from {
			to[i] = f(x)
		}
	}
}

// roundToOdd narrows x so that rounding the result again gives what rounding x once would.
func roundToOdd(x float64) float32 {
	f := float32(x)
	bits := math.Float32bits(f)
	switch {
	case float64(f) == x || math.IsNaN(x) || bits&1 == 1:
		return f
	case math.Abs(float64(f)) > math.Abs(x):
		return math.Float32frombits(bits - 1)
	}
	return math.Float32frombits(bits + 1)
}

func bfloat16(f float32) uint16 {
	bits := math.Float32bits(f)
	if math.IsNaN(float64(f)) {
		return uint16(bits>>16) | 0x40
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

// To returns one value of a Go type that matches from as an element of another type.
func To[T any](to, from chunk.DType, value T) []byte {
	element := strided.BytesOf(make([]complex128, 1))[:to.Size()]
	plainCast(to, from)(element, strided.BytesOf([]T{value}))
	return element
}

// From returns elements as values of a Go type that matches to.
func From[T any](to, from chunk.DType, elements []byte) []T {
	values := make([]T, int64(len(elements))/from.Size())
	Cast(to, from)(strided.BytesOf(values), elements)
	return values
}
