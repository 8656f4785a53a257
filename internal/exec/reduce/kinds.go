package reduce

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/kernel/folds"
)

// Kind is a way to reduce. Sum, NaNSum and Product give int64, uint64, float64 or complex128; RealSum gives float64 for
// any real type; Count and the positions are int64; the others keep the type.
type Kind = folds.Kind

// The reductions. A NaN wins in Min, Max and their positions, and is skipped by NaNSum, NaNMin and NaNMax. Count is the
// number of elements that are not NaN. Complex numbers have only Sum, RealSum and Product.
const (
	Sum     = folds.Sum
	RealSum = folds.RealSum
	NaNSum  = folds.NaNSum
	Count   = folds.Count
	Product = folds.Product
	Min     = folds.Min
	Max     = folds.Max
	NaNMin  = folds.NaNMin
	NaNMax  = folds.NaNMax
	ArgMin  = folds.ArgMin
	ArgMax  = folds.ArgMax
)

// Foldable returns x in a type that package folds takes.
func Foldable(b *exec.Builder, x *exec.Node) *exec.Node {
	switch x.DType {
	case chunk.Complex64:
		return elementwise.Cast(b, x, chunk.Complex128)
	case chunk.Float16, chunk.BFloat16:
		return elementwise.Cast(b, x, chunk.Float32)
	}
	return x
}

// Finish returns the folds of a Foldable tensor, whose type was d, in the type that their kind gives.
func Finish(b *exec.Builder, kind Kind, folded *exec.Node, d chunk.DType) *exec.Node {
	switch kind {
	case Min, Max, NaNMin, NaNMax:
		return elementwise.Cast(b, folded, d)
	}
	return folded
}
