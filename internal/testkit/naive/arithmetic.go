package naive

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// These steps compute on int64, where wrapping arithmetic gives the same bits in any order.

func (t Tensor) integer(index []int64) int64 { return strided.As[int64](t.at(index))[0] }

func integers(shape chunk.Shape, f func(index []int64) int64) Tensor {
	return build(chunk.Int64, shape, func(index []int64) []byte { return strided.BytesOf([]int64{f(index)}) })
}

// lane returns the elements along an axis through an index.
func (t Tensor) lane(index []int64, axis int) []int64 {
	index, lane := slices.Clone(index), make([]int64, t.Shape[axis])
	for i := range lane {
		index[axis] = int64(i)
		lane[i] = t.integer(index)
	}
	return lane
}

// onIntegers makes a step apply only to int64 tensors that have elements.
func onIntegers(s step) step {
	return func(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
		if x.DType != chunk.Int64 || x.Shape.Size() == 0 {
			return "", x
		}
		return s(rng, x, axis)
	}
}

func total(values []int64) (sum int64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func reduceStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	x, axis, name := perhapsFlat(rng, x, axis)
	which := rng.IntN(4)
	reduced := integers(x.Shape.With(axis, 1), func(index []int64) int64 {
		lane := x.lane(index, axis)
		sorted := slices.Sorted(slices.Values(lane))
		return []int64{total(lane), slices.Max(lane), int64(slices.Index(lane, sorted[0])), sorted[(len(lane)-1)/4]}[which]
	})
	text := fmt.Sprintf([]string{"sum(x, axis=%s)", "x.max(%s)", "argmin(x, %s)", "quantile(x, 0.25, %s, method='lower')"}[which], name)
	return text, Tensor{chunk.Int64, slices.Delete(slices.Clone(x.Shape), axis, axis+1), reduced.Data}
}

func cumsumStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	x, axis, name := perhapsFlat(rng, x, axis)
	sums, inner := slices.Clone(strided.As[int64](x.Data)), x.Shape[axis+1:].Size()
	for i := range int64(len(sums)) {
		if i/inner%x.Shape[axis] > 0 {
			sums[i] += sums[i-inner]
		}
	}
	return fmt.Sprintf("cumsum(x, axis=%s)", name), Tensor{chunk.Int64, x.Shape, strided.BytesOf(sums)}
}

// centreStep reads x through a reduction that is broadcast, and in reverse.
func centreStep(_ *rand.Rand, x Tensor, axis int) (string, Tensor) {
	sums := integers(x.Shape.With(axis, 1), func(index []int64) int64 { return total(x.lane(index, axis)) })
	return fmt.Sprintf("x * 3 - x.sum(%d, keepdims=True) + (flip(x, %[1]d) ^ x)", axis), integers(x.Shape, func(index []int64) int64 {
		own := x.integer(index)
		index[axis] = x.Shape[axis] - 1 - index[axis]
		flipped := x.integer(index)
		index[axis] = 0
		return own*3 - sums.integer(index) + (flipped ^ own)
	})
}

func stencilStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	mode, reach := []string{"edge", "reflect", "wrap"}[rng.IntN(3)], 1+rng.Int64N(3)
	text := fmt.Sprintf("pad(x, {%d: %d}, %q); p = x; x = slice_axis(p, %[1]d, %[2]d, -%[2]d); x = slice_axis(p, %[1]d, 0, -2 * %[2]d) + slice_axis(p, %[1]d, 2 * %[2]d, None) + x", axis, reach, mode)
	if rng.IntN(2) == 0 {
		text = fmt.Sprintf("sliding_window_view(pad(x, {%d: %d}, %q), 2 * %[2]d + 1, %[1]d)[..., ::%[2]d].sum(-1)", axis, reach, mode)
	}
	return text, integers(x.Shape, func(index []int64) (sum int64) {
		for _, i := range []int64{index[axis] - reach, index[axis], index[axis] + reach} {
			index[axis] = padSource(mode, i, x.Shape[axis])
			sum += x.integer(index)
		}
		return sum
	})
}

func padGradStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	mode, before := []string{"edge", "reflect", "symmetric", "wrap"}[rng.IntN(4)], rng.Int64N(x.Shape[axis])
	length := 1 + rng.Int64N(x.Shape[axis]-before)
	sources := make([][]int64, length)
	for i := range x.Shape[axis] {
		source := padSource(mode, i-before, length)
		sources[source] = append(sources[source], i)
	}
	text := fmt.Sprintf("pad_grad(x, {%d: (%d, %d)}, %q)", axis, before, x.Shape[axis]-before-length, mode)
	return text, integers(x.Shape.With(axis, length), func(index []int64) (sum int64) {
		for _, index[axis] = range sources[index[axis]] {
			sum += x.integer(index)
		}
		return sum
	})
}

func matmulStep(rng *rand.Rand, x Tensor, _ int) (string, Tensor) {
	last, columns := len(x.Shape)-1, 1+rng.Int64N(3)
	return fmt.Sprintf("x @ arange(%d).reshape(-1, %d)", x.Shape[last]*columns, columns), integers(x.Shape.With(last, columns), func(index []int64) (sum int64) {
		for k, v := range x.lane(index, last) {
			sum += v * (int64(k)*columns + index[last])
		}
		return sum
	})
}
