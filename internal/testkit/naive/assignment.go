package naive

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// assignStep assigns rows of a tensor to others of its rows, which a slice, a mask or indices with repeats select.
func assignStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	n := x.Shape[axis]
	if n == 0 {
		return "", x
	}
	k := 1 + rng.Int64N(2*n)
	var key string
	var places []int64
	switch rng.IntN(3) {
	case 0:
		start, step := rng.Int64N(n), []int64{1, 1, 2, 6, -1, -3}[rng.IntN(6)]
		for i := start; i >= 0 && i < n; i += step {
			places = append(places, i)
		}
		key = fmt.Sprintf("%d::%d", start, step)
	case 1:
		key, places = fmt.Sprintf("arange(%d) * %d %% 7 < 3", n, k), slices.DeleteFunc(count(n), func(i int64) bool { return i*k%7 >= 3 })
	default:
		for i := range 1 + rng.Int64N(n) {
			places = append(places, i*i*k%n)
		}
		key = fmt.Sprintf("arange(%d) ** 2 * %d %% %d - %[3]d", len(places), k, n)
	}
	sources := count(n)
	for i, place := range places {
		sources[place] = n - 1 - int64(i)
	}
	text := fmt.Sprintf("x; x[%s%s] = slice_axis(flip(x, %d), %[3]d, 0, %d)", strings.Repeat(":, ", axis), key, axis, len(places))
	return text, x.pick(axis, sources)
}

// pairsStep indexes two axes by an array each.
func pairsStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	if axis == 0 || x.Shape.Size() == 0 {
		return "", x
	}
	length, k := 1+rng.Int64N(x.Shape[0]*x.Shape[axis]), 1+rng.Int64N(99)
	text := fmt.Sprintf("x[arange(%d) * %d %% %d, %sarange(%[1]d) // 3 %% %[5]d]", length, k, x.Shape[0], strings.Repeat(":, ", axis-1), x.Shape[axis])
	return text, build(x.DType, slices.Delete(x.Shape.With(0, length), axis, axis+1), func(index []int64) []byte {
		i := index[0]
		return x.at(slices.Insert(slices.Concat([]int64{i * k % x.Shape[0]}, index[1:]), axis, i/3%x.Shape[axis]))
	})
}

// bytesStep views a tensor as bytes, and keeps every so many.
func bytesStep(rng *rand.Rand, x Tensor, _ int) (string, Tensor) {
	last, stride := len(x.Shape)-1, x.DType.Size()+rng.Int64N(3)
	all := Tensor{chunk.Uint8, x.Shape.With(last, x.Shape[last]*x.DType.Size()), x.Data}
	if x.DType.Kind() == chunk.Float { // the bits of a NaN or a zero are not fixed after a sort
		return "", x
	}
	kept := count(strided.CeilDiv(all.Shape[last], stride))
	for i := range kept {
		kept[i] *= stride
	}
	return fmt.Sprintf("x.view('u1').view(x.dtype).view('u1')[..., ::%d]", stride), all.pick(last, kept)
}
