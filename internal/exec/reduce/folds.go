package reduce

import (
	"math"

	"outcore/chunk"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// fold accumulates elements of one type.
type fold struct {
	result   chunk.DType
	identity []byte
	// along folds elements into one accumulator, and across each into its own. The position is the first element's
	// index along the axis, for along, and all elements' for across.
	along, across func(acc, elements []byte, position int64)
	// merge folds the accumulators of parts; nil if this fold does that itself.
	merge *fold
}

func newFold[T, A any](identity A, along func(acc A, xs []T, position int64) A, across func(acc []A, xs []T, position int64)) *fold {
	return &fold{
		result: elementwise.TypeOf[A](), identity: strided.BytesOf([]A{identity}),
		along: func(acc, elements []byte, position int64) {
			a := strided.As[A](acc)
			a[0] = along(a[0], strided.As[T](elements), position)
		},
		across: func(acc, elements []byte, position int64) {
			xs := strided.As[T](elements)
			across(strided.As[A](acc)[:len(xs)], xs, position)
		},
	}
}

// plainFold makes a fold of a function, at the cost of a call for each element.
func plainFold[T, A any](identity A, f func(acc A, x T, position int64) A) *fold {
	return newFold(identity, func(acc A, xs []T, position int64) A {
		for i, x := range xs {
			acc = f(acc, x, position+int64(i))
		}
		return acc
	}, func(acc []A, xs []T, position int64) {
		for i, x := range xs {
			acc[i] = f(acc[i], x, position)
		}
	})
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Kind is a way to reduce. Sum and Product give int64, uint64, float64 or complex128; RealSum gives float64 for any
// real type; the positions are int64; the others keep the type.
type Kind string

// The reductions. A NaN wins in Min, Max and their positions, and loses in NaNMin and NaNMax.
const (
	Sum     Kind = "sum"
	RealSum Kind = "mean"
	Product Kind = "prod"
	Min     Kind = "min"
	Max     Kind = "max"
	NaNMin  Kind = "nanmin"
	NaNMax  Kind = "nanmax"
	ArgMin  Kind = "argmin"
	ArgMax  Kind = "argmax"
)

func foldOf(kind Kind, d chunk.DType) *fold {
	switch d {
	case chunk.Bool:
		return realFold[uint8, int64](kind, 0, 1)
	case chunk.Int8:
		return realFold[int8, int64](kind, math.MinInt8, math.MaxInt8)
	case chunk.Int16:
		return realFold[int16, int64](kind, math.MinInt16, math.MaxInt16)
	case chunk.Int32:
		return realFold[int32, int64](kind, math.MinInt32, math.MaxInt32)
	case chunk.Int64:
		return realFold[int64, int64](kind, math.MinInt64, math.MaxInt64)
	case chunk.Uint8:
		return realFold[uint8, uint64](kind, 0, math.MaxUint8)
	case chunk.Uint16:
		return realFold[uint16, uint64](kind, 0, math.MaxUint16)
	case chunk.Uint32:
		return realFold[uint32, uint64](kind, 0, math.MaxUint32)
	case chunk.Uint64:
		return realFold[uint64, uint64](kind, 0, math.MaxUint64)
	case chunk.Float32:
		return realFold[float32, float64](kind, float32(math.Inf(-1)), float32(math.Inf(1)))
	case chunk.Float64:
		return realFold[float64, float64](kind, math.Inf(-1), math.Inf(1))
	}
	if kind == Product {
		return plainFold(1, func(acc, x complex128, _ int64) complex128 { return acc * x })
	}
	return plainFold(0, func(acc, x complex128, _ int64) complex128 { return acc + x })
}

func realFold[T number, A int64 | uint64 | float64](kind Kind, least, greatest T) *fold {
	var f *fold
	switch kind {
	case Sum:
		f = sum[T, A]()
		f.merge = sum[A, A]()
	case RealSum:
		f = sum[T, float64]()
		f.merge = sum[float64, float64]()
	case Product:
		f = plainFold(1, func(acc A, x T, _ int64) A { return acc * A(x) })
		f.merge = plainFold(1, func(acc, x A, _ int64) A { return acc * x })
	case Min:
		f = extreme(greatest, false)
	case Max:
		f = extreme(least, true)
	case NaNMin, NaNMax:
		f = plainFold(T(math.NaN()), func(acc, x T, _ int64) T {
			if isNaN(acc) || kind == NaNMin && x < acc || kind == NaNMax && x > acc {
				return x
			}
			return acc
		})
	default:
		beats := func(acc found[A], x A) bool {
			return acc.position < 0 || !isNaN(acc.value) && (isNaN(x) || kind == ArgMin && x < acc.value || kind == ArgMax && x > acc.value)
		}
		f = plainFold(found[A]{-1, 0}, func(acc found[A], x T, position int64) found[A] {
			if beats(acc, A(x)) {
				return found[A]{position, A(x)}
			}
			return acc
		})
		f.merge = plainFold(found[A]{-1, 0}, func(acc, x found[A], _ int64) found[A] {
			if beats(acc, x.value) {
				return x
			}
			return acc
		})
	}
	return f
}

// found is the best element so far.
type found[A any] struct {
	position int64
	value    A
}

func isNaN[T number](x T) bool { return x != x } // only a NaN differs from itself

func sum[T, A number]() *fold {
	return newFold(0, func(acc A, xs []T, _ int64) A {
		var a, b, c, d A // four chains, so that the additions overlap
		for ; len(xs) >= 4; xs = xs[4:] {
			a, b, c, d = a+A(xs[0]), b+A(xs[1]), c+A(xs[2]), d+A(xs[3])
		}
		for _, x := range xs {
			a += A(x)
		}
		return acc + ((a + b) + (c + d))
	}, func(acc []A, xs []T, _ int64) {
		done := addVectors(acc, xs)
		acc = acc[done:]
		for i, x := range xs[done:] {
			acc[i] += A(x)
		}
	})
}

func extreme[T number](identity T, greatest bool) *fold {
	return newFold(identity, func(acc T, xs []T, _ int64) T {
		for _, x := range xs {
			if greatest && x > acc || !greatest && x < acc || isNaN(x) {
				acc = x
			}
		}
		return acc
	}, func(acc, xs []T, _ int64) {
		for i, x := range xs {
			if greatest && x > acc[i] || !greatest && x < acc[i] || isNaN(x) {
				acc[i] = x
			}
		}
	})
}

// addVectors adds as many leading elements as a vector kernel can, and returns how many.
func addVectors[T, A number](acc []A, xs []T) int {
	if xs, ok := any(xs).([]float32); ok {
		return kernel.AddWidened(any(acc).([]float64), xs)
	}
	return 0
}
