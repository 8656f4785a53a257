package naive

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"outcore/internal/exec/strided"
)

func transposeStep(rng *rand.Rand, x Tensor, _ int) (string, Tensor) {
	axes, shape, source := rng.Perm(len(x.Shape)), slices.Clone(x.Shape), make([]int64, len(x.Shape))
	for i, axis := range axes {
		shape[i] = x.Shape[axis]
	}
	return fmt.Sprintf("transpose(x, %s)", list(axes)), build(x.DType, shape, func(index []int64) []byte {
		for i, axis := range axes {
			source[axis] = index[i]
		}
		return x.at(source)
	})
}

func reshapeStep(rng *rand.Rand, x Tensor, _ int) (string, Tensor) {
	shape := strided.Ones(1 + rng.IntN(4))
	for left, factor := x.Shape.Size(), int64(2); left != 1; {
		if left == 0 {
			shape[0], left = 0, 1
		} else if left%factor == 0 {
			shape[rng.IntN(len(shape))] *= factor
			left /= factor
		} else {
			factor++
		}
	}
	return fmt.Sprintf("x.reshape(%s)", list(shape)), Tensor{x.DType, shape, x.Data}
}

// gatherStep picks indices along an axis in one of the ways that there are to say them.
func gatherStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	n := x.Shape[axis]
	if n == 0 {
		return "", x
	}
	k, indices := 1+rng.Int64N(2*n), count(n)
	var text string
	switch rng.IntN(5) {
	case 0:
		text, indices = fmt.Sprintf("roll(x, %d, %d)", -k, axis), slices.Concat(indices[k%n:], indices[:k%n])
	case 1:
		text, indices = fmt.Sprintf("concatenate([x, split(x, [%d], %d)[1], x], %[2]d)", k, axis), slices.Concat(indices, indices[min(k, n):], indices)
	case 2:
		text = fmt.Sprintf("moveaxis(moveaxis(x, %d, 0)[arange(%d) * %d %% 7 < 3], 0, %[1]d)", axis, n, k)
		indices = slices.DeleteFunc(indices, func(i int64) bool { return i*k%7 >= 3 })
	default:
		text = fmt.Sprintf("take(x, arange(%d) * %d %% %[1]d - %[1]d, axis=%[3]d)", n, k, axis)
		if rng.IntN(2) == 0 {
			text = fmt.Sprintf("take_along_axis(x, (arange(%d) * %d %% %[1]d).reshape(%[3]s), %[4]d)", n, k, list(strided.Ones(len(x.Shape)).With(axis, n)), axis)
		}
		for i := range indices {
			indices[i] = indices[i] * k % n
		}
	}
	return text, x.pick(axis, indices)
}
