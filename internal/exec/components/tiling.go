package components

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/neighbourhood"
	"outcore/internal/exec/strided"
)

// tiling is how a mask is cut into blocks. A block owns a cell, and also holds the layer after it along each axis.
//
// Its elements are bits in C order, with a gap of zeros after each row, plane and so on. Each neighbour of an element is
// thus at a fixed distance in bits, and no edge needs a test.
type tiling struct {
	shape, cell, counts chunk.Shape
	held, padded        chunk.Shape // a whole block, without and with its gaps
	strides             []int64     // in bits
	// lastCut is the last axis that is cut, or else 0. A segment is the elements of a cell that share their indices before
	// it. They are consecutive in the mask.
	lastCut int
	// scratch is the bytes of labels that are painted at a time.
	scratch int64
}

const (
	// largestBlock is the most bits in a block.
	largestBlock = 1 << 21
	// rowLength is about how many consecutive elements a block has, so that it is quick to read and to write. A face is
	// taken to cost as much as facePenalty elements along them.
	rowLength, facePenalty = 2048, 32
	// slack covers the alignment of all that a task takes from its workspace.
	slack = 16 * exec.Align
)

// newTiling returns the tiling with the largest blocks that fit a task, if any do.
func newTiling(b exec.Budget, shape chunk.Shape) (tiling, bool) {
	overheads := make([]float64, len(shape))
	for axis, n := range strided.Run(shape, nil, rowLength) {
		overheads[axis] = 1 + float64(n)/facePenalty
	}
	for limit := int64(largestBlock); ; limit = limit * 7 / 8 {
		g := tilingOf(shape, neighbourhood.Balanced(shape, make(chunk.Shape, len(shape)), overheads, limit))
		g.scratch = min(b.Work()/16, 256<<10) &^ 7
		if fits := g.rowBytes() <= b.Tile() && g.workBytes() <= b.Work(); fits || limit <= 1 {
			return g, fits
		}
	}
}

func tilingOf(shape, cell chunk.Shape) tiling {
	g := tiling{shape: shape, cell: cell, counts: chunk.Grid{Shape: shape, Cell: cell}.Counts(), held: slices.Clone(cell), padded: slices.Clone(cell)}
	for axis := range shape {
		if g.counts[axis] > 1 {
			g.held[axis]++
			g.lastCut = axis
		}
		if g.padded[axis] = g.held[axis]; axis > 0 && shape[axis] > 1 {
			g.padded[axis]++
		}
	}
	for _, axis := range strided.Dense(nil, 1, g.padded).Axes {
		g.strides = append(g.strides, axis.Stride)
	}
	return g
}

// words returns the length of a block's bits.
func (g tiling) words() int64 { return strided.CeilDiv(g.padded.Size(), 64) }

// faces returns the elements in each of a block's two faces across each axis, or 0 where the axis is not cut.
func (g tiling) faces() faceSizes {
	sizes := make(faceSizes, len(g.shape))
	for axis, count := range g.counts {
		if count > 1 {
			sizes[axis] = g.held.With(axis, 1).Size()
		}
	}
	return sizes
}

// mostOpen returns the most open components that a block can have.
func (g tiling) mostOpen() int64 { return min(g.faces().total(), g.held.Size()) }

// header starts a block's row. After it come:
//
//   - its faces, as an int32 for each element: 0, or the number from 1 of its open component
//   - its bits
//   - for each open component, the place in the mask of its first element in the block, as an int64
//   - for each run, the number of its component, as an int32
//   - for each component, its beginning
type header struct {
	open, components, runs int64
	// joined is 1 if neighbours along the last axis are connected, so that a run may be longer than an element.
	joined int64
}

const headerBytes = 32

func (g tiling) bitsAt() int64         { return headerBytes + 4*g.faces().total() }
func (g tiling) firstsAt() int64       { return g.bitsAt() + 8*g.words() }
func (g tiling) runsAt(h header) int64 { return g.firstsAt() + 8*h.open }
func (g tiling) beginningsAt(h header) int64 {
	return g.runsAt(h) + 4*h.runs
}

func (g tiling) rowBytes() int64 { return g.firstsAt() + 8*g.mostOpen() + 8*g.held.Size() }

// workBytes returns the most workspace that any task takes for a block.
func (g tiling) workBytes() int64 {
	labelling := 64*g.words() + 12*g.held.Size()
	painting := 16*g.held.Size() + 16*g.mostOpen() + 8*g.cell[:g.lastCut].Size() + g.scratch
	return max(labelling, painting) + 20*g.words() + slack
}

// leaves returns the lowest level of the tree, given the blocks' rows.
func (g tiling) leaves(blocks *exec.Node) level {
	return level{grid: g.counts, sizes: g.faces(), mostOpen: g.mostOpen(), open: column{blocks, 0}, faces: column{blocks, headerBytes}}
}

// elements returns the part of the mask that some blocks own, and as many more layers as it has.
func (g tiling) elements(blocks chunk.Region, layers int64) chunk.Region {
	r := make(chunk.Region, len(blocks))
	for axis, s := range blocks {
		start := s.Start * g.cell[axis]
		r[axis] = chunk.Range(start, min((s.Last()+1)*g.cell[axis]+layers, g.shape[axis])-start)
	}
	return r
}

// owners returns the blocks that own a region of the mask. For one with fewer axes they are the first along the rest.
func (g tiling) owners(r chunk.Region) chunk.Region {
	blocks := chunk.Whole(strided.Ones(len(g.shape)))
	for axis, s := range r {
		blocks[axis] = chunk.Range(s.Start/g.cell[axis], s.Last()/g.cell[axis]-s.Start/g.cell[axis]+1)
	}
	return blocks
}

// segmentTable returns the shape of a table with an element for each segment in the mask's order, and a block's part.
func (g tiling) segmentTable() (shape, tile chunk.Shape) {
	return g.shape[:g.lastCut+1].With(g.lastCut, g.counts[g.lastCut]), g.cell[:g.lastCut+1].With(g.lastCut, 1)
}

// segments returns the part of that table which some blocks own.
func (g tiling) segments(blocks chunk.Region) chunk.Region {
	return g.elements(blocks, 0)[:g.lastCut+1].With(g.lastCut, blocks[g.lastCut])
}
