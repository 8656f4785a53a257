package exec

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Target is a result and the form in which it is written.
type Target struct {
	Node *Node
	// Report says that it is small, and is computed as one tile.
	Report bool
	// Blocks says that it is kept in chunks and not as one array in C order.
	Blocks bool
	// Chunk is their shape, or else ChunkBytes their size; with neither, the planner chooses.
	Chunk      chunk.Shape
	ChunkBytes int64
}

// chunk returns the shape of the chunks that were asked for, cut to the result's, or nil.
func (t Target) chunk() chunk.Shape {
	cell := slices.Clone(t.Chunk)
	for axis := range cell {
		cell[axis] = max(min(cell[axis], t.Node.Shape[axis]), 1)
	}
	return cell
}

func (b Budget) largestChunk() int64 { return min(int64(b)/6, 1<<30) }

// blocksPerTask keeps a task short when its chunks are tiny.
const blocksPerTask = 4096

// Output returns the stage that writes or reports a target.
func (b *Builder) Output(t Target) (*Stage, error) {
	x, limit := t.Node, b.Tile()/t.Node.Size()
	if t.Report {
		whole := strided.Fit(x.Shape, nil, limit)
		if b.tile(x, x.Grain, nil, tileBytes).Size() < whole.Size() {
			x = b.Spill(x)
		}
		return b.newStage(Reports, x, whole), nil
	}
	cell := t.chunk()
	if cell != nil {
		t.ChunkBytes = cell.Size() * x.Size()
	}
	if most := b.largestChunk(); min(t.ChunkBytes, x.Bytes()) > most {
		return nil, LargeChunkError{fmt.Errorf("a chunk of %s is too large: this memory budget allows %s; choose a smaller --chunk, "+
			"or more --memory for each thread", humanize.IBytes(uint64(t.ChunkBytes)), humanize.IBytes(uint64(most)))}
	}
	want := cell
	if want == nil {
		want = b.Run(x.Shape, nil, x.DType)
	}
	if t.Blocks && cell == nil && x.Grain.Size() <= limit {
		want = strided.Fit(want, nil, limit/x.Grain.Size()) // blocks can take the shape that the node likes
	}
	if x.Heavy && b.isMuchWork(x, want) {
		x = b.Spill(x)
	}
	tile, unshuffled := b.InShortReads(x, want, limit)
	if !unshuffled {
		x = b.Align(x, want, limit)
		tile = b.tile(x, strided.Cover(x.Grain, want), nil, max(tileBytes, t.ChunkBytes))
	}
	if t.Blocks {
		if t.ChunkBytes == 0 {
			t.ChunkBytes = b.Block()
		}
		if cell == nil {
			cell = strided.Fit(tile, nil, t.ChunkBytes/x.Size())
		}
		tile = wholeCells(chunk.Grid{Shape: x.Shape, Cell: cell}, tile, limit)
	} else if band := strided.Fit(x.Shape, nil, min(limit, 4*tileBytes/x.Size())); suitsBand(x, tile, band) {
		tile = band
	} else if long := strided.Run(x.Shape, nil, min(writeBytes/x.Size(), tile.Size())); !slices.Equal(strided.Cover(tile, long), tile) {
		tile = b.tile(x, strided.Cover(x.Grain, want), nil, 4*tileBytes)
	}
	stage := b.newStage(Outputs, x, tile)
	stage.Chunk = cell
	return stage, nil
}

// isMuchWork reports whether the least that is worth writing of a node, such as some sums of long rows, is several
// tasks' work.
func (b *Builder) isMuchWork(x *Node, want chunk.Shape) bool {
	least := strided.Cover(x.Grain, want)
	if x.Shape.Size() == 0 || least.Size() < 4*x.Grain.Size() {
		return false
	}
	read, made := b.touched(x, chunk.Whole(least))
	return read+made > max(2*touchBytes, 64*float64(least.Size()*x.Size()))
}

// suitsBand reports whether a tile that is written in pieces is better replaced by a band, which is one run of the
// output and is read in shorter runs than the node's grain. A short read of a file costs a system call; a short write
// also costs small pages, a lock and writing back.
func suitsBand(x *Node, tile, band chunk.Shape) bool {
	if x.Heavy || slices.Equal(strided.Run(x.Shape, nil, tile.Size()), tile) {
		return false
	}
	return x.readsOnly(func(in *input) bool { return in.plain }) && x.hasShortReads(band) // other leaves are read by whole pages or chunks
}

// wholeCells returns a box of whole cells that is near tile and has at most limit elements.
func wholeCells(grid chunk.Grid, tile chunk.Shape, limit int64) chunk.Shape {
	counts, box := chunk.Grid{Shape: tile, Cell: grid.Cell}.Counts(), slices.Clone(tile)
	counts = strided.Fit(counts, counts, blocksPerTask)
	for {
		for axis, n := range counts {
			box[axis] = max(min(n*grid.Cell[axis], grid.Shape[axis]), 1)
		}
		if box.Size() <= limit || counts.Size() == 1 {
			return box
		}
		cut := -1 // an axis that is whole may be a lane, so it is the last to be cut
		for axis, n := range counts {
			if n > 1 && (cut < 0 || box[cut] == grid.Shape[cut]) {
				cut = axis
			}
		}
		counts[cut]--
	}
}
