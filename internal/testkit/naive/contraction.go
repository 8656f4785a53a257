package naive

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"outcore/internal/exec/strided"
)

// cumprodStep multiplies odd numbers, whose wrapping product never dies away.
func cumprodStep(_ *rand.Rand, x Tensor, axis int) (string, Tensor) {
	y, inner := integers(x.Shape, func(index []int64) int64 { return x.integer(index) | 1 }), x.Shape[axis+1:].Size()
	for at, products := int64(0), strided.As[int64](y.Data); at < int64(len(products)); at++ {
		if at/inner%x.Shape[axis] > 0 {
			products[at] *= products[at-inner]
		}
	}
	return fmt.Sprintf("cumprod(x | 1, %d)", axis), y
}

// diagonalStep takes a diagonal of any two axes.
func diagonalStep(rng *rand.Rand, x Tensor, first int) (string, Tensor) {
	second, offset := rng.IntN(len(x.Shape)), rng.Int64N(5)-2
	if first == second {
		return "", x
	}
	row, column := max(-offset, 0), max(offset, 0)
	var others []int
	var shape []int64
	for axis, n := range x.Shape {
		if axis != first && axis != second {
			others, shape = append(others, axis), append(shape, n)
		}
	}
	shape = append(shape, max(min(x.Shape[first]-row, x.Shape[second]-column), 0))
	return fmt.Sprintf("diagonal(x, %d, %d, %d)", offset, first, second), build(x.DType, shape, func(index []int64) []byte {
		source, i := make([]int64, len(x.Shape)), index[len(others)]
		for place, axis := range others {
			source[axis] = index[place]
		}
		source[first], source[second] = row+i, column+i
		return x.at(source)
	})
}

// einsumStep contracts one axis with a small matrix, and puts the matrix's other axis in its place.
func einsumStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	labels, columns := []byte("abcdefghijklmnopqrstuvwxy"[:len(x.Shape)]), 1+rng.Int64N(4)
	result := slices.Clone(labels)
	result[axis] = 'z'
	text := fmt.Sprintf("einsum('%s,%cz->%s', x, arange(%d).reshape(-1, %d))", labels, labels[axis], result, x.Shape[axis]*columns, columns)
	return text, integers(x.Shape.With(axis, columns), func(index []int64) (sum int64) {
		for i, value := range x.lane(index, axis) {
			sum += value * (int64(i)*columns + index[axis])
		}
		return sum
	})
}
