package strided

import (
	"iter"
	"slices"
	"sort"

	"outcore/chunk"
)

// Cells yields the boxes that cut shape into cells, in C order.
func Cells(shape, cell chunk.Shape) iter.Seq[chunk.Region] {
	return func(yield func(chunk.Region) bool) {
		grid := chunk.Grid{Shape: shape, Cell: cell}
		for n := range grid.Len() {
			if !yield(grid.Box(n)) {
				return
			}
		}
	}
}

// Fit returns a cell of shape with at most limit elements, or one. It is a multiple of grain that grows along the
// last axes first; if one grain is too much, it is a grain with its longest sides halved. A nil grain is one element.
func Fit(shape, grain chunk.Shape, limit int64) chunk.Shape {
	limit = max(limit, 1)
	cell := Ones(len(shape))
	for axis := range grain {
		cell[axis] = max(min(grain[axis], shape[axis]), 1)
	}
	for cell.Size() > limit {
		longest := slices.Index(cell, slices.Max(cell))
		cell[longest] = CeilDiv(cell[longest], 2)
	}
	for axis := len(cell) - 1; axis >= 0; axis-- {
		if room := limit / (cell.Size() / cell[axis]); room >= shape[axis] {
			cell[axis] = max(shape[axis], 1)
		} else {
			cell[axis] *= room / cell[axis]
		}
	}
	return cell
}

// Ones returns the shape of one element.
func Ones(rank int) chunk.Shape { return slices.Repeat(chunk.Shape{1}, rank) }

// Cover returns the smallest shape that holds both.
func Cover(a, b chunk.Shape) chunk.Shape {
	cover := slices.Clone(a)
	for axis, n := range b {
		cover[axis] = max(cover[axis], n)
	}
	return cover
}

// Run returns the smallest box that is contiguous for at least n elements, as far as the shape has them, in a dense
// array with the given order of axes (nil is C order).
func Run(shape chunk.Shape, order []int, n int64) chunk.Shape {
	run := Ones(len(shape))
	for i := len(shape) - 1; i >= 0; i-- {
		axis := i
		if order != nil {
			axis = order[i]
		}
		run[axis] = max(min(shape[axis], n), 1)
		n = CeilDiv(n, run[axis])
	}
	return run
}

// CeilDiv divides a number that is not negative, rounding up.
func CeilDiv(a, b int64) int64 {
	if a == 0 {
		return 0
	}
	return (a-1)/b + 1
}

// GCD returns the greatest common divisor of numbers that are not negative.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// Crossing is the elements of a span that lie in one part of an axis.
type Crossing struct {
	Span chunk.Span // counted from the part's start
	At   int64      // the first one's place in the whole span
}

// Crossings yields the parts that hold an element of a span, given where each starts and the last ends.
func Crossings(starts []int64, s chunk.Span) iter.Seq2[int, Crossing] {
	return func(yield func(int, Crossing) bool) {
		for at := int64(0); at < s.Count; {
			i := sort.Search(len(starts), func(i int) bool { return starts[i] > s.At(at) }) - 1
			end := s.Below(starts[i+1])
			if !yield(i, Crossing{chunk.Span{Start: s.At(at) - starts[i], Step: s.Step, Count: end - at}, at}) {
				return
			}
			at = end
		}
	}
}

// IsPermutation reports whether axes lists each of some number of axes once.
func IsPermutation(axes []int, rank int) bool {
	sorted := slices.Sorted(slices.Values(axes))
	return len(axes) == rank && (rank == 0 || sorted[0] == 0 && sorted[rank-1] == rank-1 && len(slices.Compact(sorted)) == rank)
}
