package folds

import (
	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Cumulator writes the running sums of elements along their middle axis to dst. They go on from acc, of shape (Outer,
// Inner), which is left with the last of them.
type Cumulator func(dst, acc, elements []byte, d Dims)

// CumulatorFor returns the running sum of a type that For takes, in the type that Sum gives.
func CumulatorFor(dtype chunk.DType) Cumulator {
	if dtype == chunk.Complex128 {
		parts := CumulatorFor(chunk.Float64)
		return func(dst, acc, elements []byte, d Dims) {
			parts(dst, acc, elements, Dims{d.Outer, d.Length, 2 * d.Inner})
		}
	}
	f, narrow := For(Sum, dtype), narrowCumulators[dtype]
	return func(dst, acc, elements []byte, d Dims) {
		width, group := d.Inner*f.Result.Size(), d.Length*d.Inner*f.size
		if width < vectorBytes {
			narrow(dst, acc, elements, d)
			return
		}
		for i := range d.Outer {
			f.Scan(dst[i*d.Length*width:], acc[i*width:][:width], elements[i*group:][:group], false)
		}
	}
}

var narrowCumulators = map[chunk.DType]Cumulator{
	chunk.Bool: cumulateBools, chunk.Float32: cumulate[float32, float64], chunk.Float64: cumulate[float64, float64],
	chunk.Int8: cumulate[int8, int64], chunk.Uint8: cumulate[uint8, uint64],
	chunk.Int16: cumulate[int16, int64], chunk.Uint16: cumulate[uint16, uint64],
	chunk.Int32: cumulate[int32, int64], chunk.Uint32: cumulate[uint32, uint64],
	chunk.Int64: cumulate[int64, int64], chunk.Uint64: cumulate[uint64, uint64],
}

// cumulate takes a column at a time, with its sum in a register.
func cumulate[T, A number](dstBytes, accBytes, elements []byte, d Dims) {
	dst, acc, xs, group := strided.As[A](dstBytes), strided.As[A](accBytes), strided.As[T](elements), d.Length*d.Inner
	for i := range d.Outer {
		from := xs[i*group:][:group]
		to := dst[i*group:][:len(from)]
		for column := range d.Inner {
			sum := acc[i*d.Inner+column]
			for j := uint(column); j < uint(len(from)); j += uint(d.Inner) {
				sum += A(from[j])
				to[j] = sum
			}
			acc[i*d.Inner+column] = sum
		}
	}
}

func cumulateBools(dstBytes, accBytes, xs []byte, d Dims) {
	dst := strided.As[int64](dstBytes)[:d.Outer*d.Length*d.Inner]
	for i, x := range xs[:len(dst)] {
		dst[i] = truth(x)
	}
	cumulate[int64, int64](dstBytes, accBytes, dstBytes, d)
}
