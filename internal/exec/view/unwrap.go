package view

import (
	"slices"

	"outcore/internal/exec"
)

// Unwrap returns the arguments with which Affine makes x of a node that is not an affine view itself.
func Unwrap(x *exec.Node) (input *exec.Node, origin []int64, dims []Dim) {
	if a, ok := x.Op.(affine); ok {
		return x.Inputs[0], slices.Clone(a.origin), slices.Clone(a.dims)
	}
	return x, make([]int64, x.Rank()), Dims(x)
}
