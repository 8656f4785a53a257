package neighbourhood

import (
	"iter"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Balanced returns a cell of a shape that has at most limit elements with a halo, or else has one without. An overhead
// is what a cut across an axis costs, as a number of elements along it. The sides are kept about in proportion to those.
func Balanced(shape, halo chunk.Shape, overheads []float64, limit int64) chunk.Shape {
	cell := slices.Clone(shape)
	for {
		size, cut := 1.0, -1
		for axis, n := range cell {
			size *= float64(n + halo[axis])
			if n > 1 && (cut < 0 || float64(n)*overheads[cut] > float64(cell[cut])*overheads[axis]) {
				cut = axis
			}
		}
		if size <= float64(limit) || cut < 0 {
			return cell
		}
		parts := strided.CeilDiv(shape[cut], cell[cut])
		cell[cut] = min(strided.CeilDiv(shape[cut], parts+1+parts/4), cell[cut]-1)
	}
}

// readOverheads returns the overheads of reading blocks with a halo from a node that has a grain.
func readOverheads(halo, grain chunk.Shape) []float64 {
	overheads := make([]float64, len(halo))
	for axis := range overheads {
		overheads[axis] = float64(halo[axis]) + float64(grain[axis])/haloShare
	}
	return overheads
}

// blockSize returns the elements in a block that is some halos long, its own halo included.
func blockSize(shape, halo chunk.Shape, halos int64) float64 {
	size := 1.0
	for axis, n := range halo {
		size *= max(min(float64(shape[axis]+n), float64(halos)*float64(n)), 1)
	}
	return size
}

// plus adds the lengths of two shapes.
func plus(a, b chunk.Shape) chunk.Shape {
	sum := slices.Clone(a)
	for axis, n := range b {
		sum[axis] += n
	}
	return sum
}

// flatStrides returns how many elements lie between neighbours along each axis, in C order.
func flatStrides(shape chunk.Shape) []int64 {
	strides := make([]int64, len(shape))
	for axis, a := range strided.Dense(nil, 1, shape).Axes {
		strides[axis] = a.Stride
	}
	return strides
}

// Offsets yields the place of each element of a box in C order, given the distance between neighbours along each axis.
func Offsets(box chunk.Shape, strides []int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		var index [chunk.MaxRank]int64
		for at, left := int64(0), box.Size(); left > 0 && yield(at); left-- {
			for axis := len(box) - 1; axis >= 0; axis-- {
				if index[axis]++; index[axis] < box[axis] {
					at += strides[axis]
					break
				}
				at, index[axis] = at-(box[axis]-1)*strides[axis], 0
			}
		}
	}
}

// A run is at least shortestRun elements where a block has them, and at most runBytes, so that all that a kernel reads
// for it stays in cache for the next.
const (
	shortestRun = 1024
	runBytes    = 8 << 10
)

// runs yields the start and the length of stretches that cover a box at the start of the block. They run on through the
// gaps between short rows, whose results nothing uses. None is computed from the place of an earlier one.
func (b block) runs(box chunk.Shape) iter.Seq2[int64, int64] {
	strides, outer, longest := flatStrides(b.shape), len(box)-1, runBytes/b.dtype.Size()
	for outer > 0 && strides[outer-1] < shortestRun {
		outer--
	}
	length := int64(1)
	for axis := outer; axis < len(box); axis++ {
		length += (box[axis] - 1) * strides[axis]
	}
	return func(yield func(int64, int64) bool) {
		for at := int64(0); at < length; at += longest {
			for start := range Offsets(box[:outer], strides) {
				if !yield(start+at, min(longest, length-at)) {
					return
				}
			}
		}
	}
}
