package naive

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/convert"
)

// unravel returns the index of each element of a shape, in C order.
func unravel(shape chunk.Shape) (indices [][]int64) {
	build(chunk.Bool, shape, func(index []int64) []byte {
		indices = append(indices, slices.Clone(index))
		return nil
	})
	return indices
}

// Windows yields the elements under a box whose centre lies over each element in turn. Beyond the edges lies what a
// mode of pad puts there. The slice is used again.
func Windows[T any](values []T, shape, box chunk.Shape, centre []int64, mode string, outside T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		places, window := unravel(box), make([]T, box.Size())
		for _, index := range unravel(shape) {
			for k, place := range places {
				flat, inside := int64(0), true
				for axis, n := range shape {
					i := index[axis] + place[axis] - centre[axis]
					if mode != "constant" {
						i = padSource(mode, i, n)
					}
					flat, inside = flat*n+i, inside && i >= 0 && i < n
				}
				if window[k] = outside; inside {
					window[k] = values[flat]
				}
			}
			if !yield(window) {
				return
			}
		}
	}
}

// Components labels a mask by flooding it from each element that has no label yet.
func Components(mask, structure Tensor) []int64 {
	labels, next := make([]int64, mask.Shape.Size()), int64(0)
	indices, places := unravel(mask.Shape), unravel(structure.Shape)
	for seed := range labels {
		if mask.Data[seed] == 0 || labels[seed] != 0 {
			continue
		}
		next++
		labels[seed] = next
		for stack := []int64{int64(seed)}; len(stack) > 0; {
			index := indices[stack[len(stack)-1]]
			stack = stack[:len(stack)-1]
			for k, place := range places {
				flat, connected := int64(0), structure.Data[k] != 0
				for axis, n := range mask.Shape {
					i := index[axis] + place[axis] - 1
					flat, connected = flat*n+i, connected && i >= 0 && i < n
				}
				if connected && mask.Data[flat] != 0 && labels[flat] == 0 {
					labels[flat], stack = next, append(stack, flat)
				}
			}
		}
	}
	return labels
}

// filterStep slides a small box over the low bits of x.
func filterStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	box, centre := slices.Repeat(chunk.Shape{1}, len(x.Shape)), make([]int64, len(x.Shape))
	box[rng.IntN(len(box))], box[axis] = 1+rng.Int64N(3), 1+rng.Int64N(6)
	origins := make([]int64, len(box))
	for axis, n := range box {
		centre[axis] = rng.Int64N(n)
		origins[axis] = centre[axis] - n/2
	}
	mode := [][2]string{{"reflect", "symmetric"}, {"constant", "constant"}, {"nearest", "edge"}, {"mirror", "reflect"}, {"wrap", "wrap"}}[rng.IntN(5)]
	values, kind := convert.From[int64](chunk.Int64, x.DType, x.Data), rng.IntN(3)
	for i := range values {
		values[i] &= 1023
	}
	y := Tensor{DType: chunk.Int64, Shape: x.Shape}
	for window := range Windows(values, x.Shape, box, centre, mode[1], 9) {
		slices.Sort(window)
		y.Data = append(y.Data, convert.To(chunk.Int64, chunk.Int64, []int64{window[0], window[len(window)/2], total(window)}[kind])...)
	}
	call := []string{"minimum_filter(x & 1023, %s", "median_filter(x & 1023, %s", "correlate(x & 1023, ones(%s)"}[kind]
	return fmt.Sprintf("ndimage."+call+", mode=%q, cval=9, origin=%s)", list(box), mode[0], list(origins)), y
}

// labelStep labels two thirds of x, with every neighbour connected.
func labelStep(_ *rand.Rand, x Tensor, _ int) (string, Tensor) {
	if len(x.Shape) > 4 {
		return "", x
	}
	mask := build(chunk.Bool, x.Shape, func(index []int64) []byte { return convert.To(chunk.Bool, chunk.Int64, x.integer(index)%3) })
	structure := build(chunk.Bool, slices.Repeat(chunk.Shape{3}, len(x.Shape)), func([]int64) []byte { return []byte{1} })
	labels := Components(mask, structure)
	return fmt.Sprintf("ndimage.label(x %% 3, ones(%s), 'int64')[0]", list(structure.Shape)), integers(x.Shape, func([]int64) int64 {
		label := labels[0]
		labels = labels[1:]
		return label
	})
}
