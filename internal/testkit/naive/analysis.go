package naive

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"outcore/chunk"
)

// These steps read a value several times, or in a scattered order, as the lines of an analysis do.

// windowsStep gathers windows by their starts, some of which are negative, and lays them end to end.
func windowsStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	n := x.Shape[axis]
	if n < 3 {
		return "", x
	}
	width, stride := 2+rng.Int64N(min(n/2, 40)), 1+rng.Int64N(2)
	span, k := 2*n-(width-1)*stride, 1+rng.Int64N(1000)
	count := 1 + rng.Int64N(2*n/width+1)
	var indices []int64
	for i := range count {
		for j := range width {
			indices = append(indices, (i*k%span+j*stride)%n)
		}
	}
	y := x.pick(axis, indices)
	starts := fmt.Sprintf("(arange(%d) * %d %% %d - %d)[:, None]", count, k, span, n+1)
	return fmt.Sprintf("take(x, %s + arange(1, %d, %d), %d).reshape(%s)", starts, width*stride+1, stride, axis, list(y.Shape)), y
}

// rejoinStep cuts a tensor up and pads it, and undoes both.
func rejoinStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	parts := 1 + rng.IntN(6)
	return fmt.Sprintf("slice_axis(pad(concatenate(array_split(x, %d, %d), %[2]d), {%[2]d: 2}), %[2]d, 2, -2)", parts, axis), x
}

// rollingStep reduces sliding windows, of which it may keep every second.
func rollingStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	window, stride, largest := 1+rng.Int64N(min(x.Shape[axis], 30)), 1+rng.Int64N(2), rng.IntN(2) == 0
	count, name := (x.Shape[axis]-window)/stride+1, "sum"
	if largest {
		name = "max"
	}
	text := fmt.Sprintf("(moveaxis(moveaxis(sliding_window_view(x, %d, %d), %[2]d, 0)[::%[3]d], 0, %[2]d) ^ 5).%[4]s(-1)", window, axis, stride, name)
	return text, integers(x.Shape.With(axis, count), func(index []int64) int64 {
		var values []int64
		for first := index[axis] * stride; int64(len(values)) < window; {
			index[axis] = first + int64(len(values))
			values = append(values, x.integer(index)^5)
		}
		if largest {
			return slices.Max(values)
		}
		return total(values)
	})
}

// mirrorStep mixes a tensor with its mirror image or its transpose, several times over.
func mirrorStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	other, text := rng.IntN(len(x.Shape)), "x"
	if x.Shape[other] != x.Shape[axis] {
		side := min(x.Shape[other], x.Shape[axis])
		text, x = fmt.Sprintf("slice_axis(slice_axis(x, %d, 0, %d), %d, 0, %[2]d)", axis, side, other), x.pick(axis, count(side)).pick(other, count(side))
	}
	ramp := list(slices.Repeat(chunk.Shape{1}, len(x.Shape)).With(axis, x.Shape[axis]))
	for range 1 + rng.IntN(4) {
		before, flips := x, other == axis || rng.IntN(3) == 0
		image := fmt.Sprintf("swapaxes(x, %d, %d)", axis, other)
		if flips {
			image = fmt.Sprintf("flip(x, %d)", axis)
		}
		text += fmt.Sprintf("; x = x * 3 + %s + arange(%d).reshape(%s)", image, x.Shape[axis], ramp)
		x = integers(x.Shape, func(index []int64) int64 {
			own := before.integer(index)*3 + index[axis]
			if flips {
				index[axis] = before.Shape[axis] - 1 - index[axis]
			} else {
				index[axis], index[other] = index[other], index[axis]
			}
			return own + before.integer(index)
		})
	}
	return text, x
}

// statisticsStep combines reductions of one tensor along an axis and over all of it.
func statisticsStep(_ *rand.Rand, x Tensor, axis int) (string, Tensor) {
	all := total(x.flat().lane([]int64{0}, 0))
	text := fmt.Sprintf("x.max(%d, keepdims=True) + (x ^ 1).min(%[1]d, keepdims=True) + x.argmax(%[1]d, keepdims=True) + x.sum()", axis)
	return text, integers(x.Shape.With(axis, 1), func(index []int64) int64 {
		lane := x.lane(index, axis)
		largest := slices.Max(lane)
		sum := all + largest + int64(slices.Index(lane, largest))
		for i := range lane {
			lane[i] ^= 1
		}
		return sum + slices.Min(lane)
	})
}
