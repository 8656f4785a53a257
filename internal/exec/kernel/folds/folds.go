// Package folds holds the CPU kernels behind reductions, running sums, rolling windows and masks.
//
// One kernel serves each kind of fold: it goes down the rows of a matrix with an accumulator for each column. Other
// layouts are brought to that form (see reduce.go) in a way that depends on the shape alone, and each vector kernel
// has a twin in Go that takes the same steps. So a sum has the same bits under every instruction set.
package folds

import (
	"math"
	"unsafe"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/strided"
)

//go:generate go run ./gen .

// Kind is a way to fold.
type Kind string

// The kinds. Sum, NaNSum and Product give int64, uint64, float64 or complex128, and RealSum gives float64 for any real
// type. Count is the int64 number of elements that are not NaN. ArgMin and ArgMax give a Found. The others keep the
// type. A NaN wins in Min, Max and their positions, and is skipped by NaNSum, NaNMin and NaNMax.
const (
	Sum     Kind = "sum"
	RealSum Kind = "mean"
	NaNSum  Kind = "nansum"
	Count   Kind = "count"
	Product Kind = "prod"
	Min     Kind = "min"
	Max     Kind = "max"
	NaNMin  Kind = "nanmin"
	NaNMax  Kind = "nanmax"
	ArgMin  Kind = "argmin"
	ArgMax  Kind = "argmax"
)

// Fold accumulates elements of one type.
type Fold struct {
	Kind Kind
	// Result is the type of an accumulator. A Found travels as Complex128.
	Result   chunk.DType
	Identity []byte
	// Merge folds accumulators into others.
	Merge *Fold

	size int64 // of an element
	// step folds each element into an accumulator of its own.
	step func(acc, elements []byte)
	// fold and scan are the vector kernels, or nil.
	fold, scan func(walk)
	// reduce does the work of Reduce for a fold that has a way of its own.
	reduce func(acc, elements []byte, d Dims, position int64)
	// sumRow adds a row of bytes to one accumulator; nil for other folds.
	sumRow func(acc, elements []byte)
}

// Dims is the shape of a dense array that is folded along its middle axis.
type Dims struct{ Outer, Length, Inner int64 }

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// For returns the fold of a type, which is Complex128 or real, and no float of 16 bits. Complex numbers have only Sum,
// RealSum and Product.
func For(kind Kind, d chunk.DType) *Fold { return forLevel(cpu.Best(), kind, d) }

func forLevel(level cpu.Level, kind Kind, d chunk.DType) *Fold {
	id := key{plainest(kind, d), d}
	f := twin(level, id)
	if level >= cpu.AVX2 {
		f.fold, f.scan = foldKernels[id], scanKernels[id]
	}
	if f.Kind, f.size = id.kind, d.Size(); f.Merge != nil {
		return f
	}
	merging := id.kind
	if merging == NaNSum || merging == Count {
		merging = Sum
	}
	if f.Merge = f; merging != id.kind || f.Result != d {
		f.Merge = forLevel(level, merging, f.Result)
	}
	return f
}

// plainest returns the simplest kind that gives the same as another for a type.
func plainest(kind Kind, d chunk.DType) Kind {
	isInteger := d.Kind() != chunk.Float && d.Kind() != chunk.Complex
	switch {
	case kind == RealSum && !isInteger, kind == NaNSum && isInteger:
		return Sum
	case kind == NaNMin && isInteger:
		return Min
	case kind == NaNMax && isInteger:
		return Max
	}
	return kind
}

// key names a vector kernel.
type key struct {
	kind  Kind
	dtype chunk.DType
}

func twin(level cpu.Level, id key) *Fold {
	switch id.dtype {
	case chunk.Bool:
		return realTwin[uint8, int64](level, id, chunk.Int64, 0, 1)
	case chunk.Int8:
		return realTwin[int8, int64](level, id, chunk.Int64, math.MinInt8, math.MaxInt8)
	case chunk.Int16:
		return realTwin[int16, int64](level, id, chunk.Int64, math.MinInt16, math.MaxInt16)
	case chunk.Int32:
		return realTwin[int32, int64](level, id, chunk.Int64, math.MinInt32, math.MaxInt32)
	case chunk.Int64:
		return realTwin[int64, int64](level, id, chunk.Int64, math.MinInt64, math.MaxInt64)
	case chunk.Uint8:
		return realTwin[uint8, uint64](level, id, chunk.Uint64, 0, math.MaxUint8)
	case chunk.Uint16:
		return realTwin[uint16, uint64](level, id, chunk.Uint64, 0, math.MaxUint16)
	case chunk.Uint32:
		return realTwin[uint32, uint64](level, id, chunk.Uint64, 0, math.MaxUint32)
	case chunk.Uint64:
		return realTwin[uint64, uint64](level, id, chunk.Uint64, 0, math.MaxUint64)
	case chunk.Float32:
		return realTwin[float32, float64](level, id, chunk.Float64, float32(math.Inf(-1)), float32(math.Inf(1)))
	case chunk.Float64:
		return realTwin[float64, float64](level, id, chunk.Float64, math.Inf(-1), math.Inf(1))
	}
	if id.kind == Product {
		return &Fold{Result: id.dtype, Identity: bytesOf(complex(1, 0)), reduce: multiplyComplex}
	}
	parts := forLevel(level, Sum, chunk.Float64)
	return &Fold{Result: id.dtype, Identity: bytesOf(0i), step: parts.step, reduce: func(acc, elements []byte, d Dims, _ int64) {
		parts.Reduce(acc, elements, Dims{d.Outer, d.Length, 2 * d.Inner}, 0)
	}}
}

// realTwin returns a fold of T without its vector kernels. A is the type of its sums, which is wide.
func realTwin[T, A number](level cpu.Level, id key, wide chunk.DType, least, greatest T) *Fold {
	switch id.kind {
	case Sum:
		return sum[T, A](level, id.dtype, wide)
	case RealSum:
		return sum[T, float64](level, id.dtype, chunk.Float64)
	case NaNSum:
		return newFold(wide, 0, addNumbers[T, A])
	case Count:
		return newFold(chunk.Int64, 0, countNumbers[T])
	case Product:
		return &Fold{Result: wide, Identity: bytesOf(A(1)), reduce: multiply[T, A]}
	case Min:
		return newFold(id.dtype, greatest, keepLeast[T])
	case Max:
		return newFold(id.dtype, least, keepGreatest[T])
	case NaNMin:
		return newFold(id.dtype, T(math.NaN()), keepLeastNumber[T])
	case NaNMax:
		return newFold(id.dtype, T(math.NaN()), keepGreatestNumber[T])
	}
	return locator[T](id.kind == ArgMax)
}

func newFold[T, A number](result chunk.DType, identity A, step func(acc []A, xs []T)) *Fold {
	return &Fold{Result: result, Identity: bytesOf(identity), step: func(acc, elements []byte) {
		step(strided.As[A](acc), strided.As[T](elements))
	}}
}

func sum[T, A number](level cpu.Level, d, result chunk.DType) *Fold {
	f := newFold(result, 0, add[T, A])
	if d == chunk.Bool {
		f = newFold(result, 0, addBools[A])
	}
	if d.Size() == 1 {
		total := byteSummer(level, d)
		f.sumRow = func(acc, elements []byte) { strided.As[A](acc)[0] += A(total(elements)) }
	}
	return f
}

func bytesOf[T any](value T) []byte { return strided.BytesOf([]T{value}) }

func sizeOf[T any]() int64 {
	var value T
	return int64(unsafe.Sizeof(value))
}

// Reset fills accumulators with the identity.
func (f *Fold) Reset(acc []byte) {
	for done := copy(acc, f.Identity); done < len(acc); {
		done += copy(acc[done:], acc[:min(done, 8<<10)])
	}
}
