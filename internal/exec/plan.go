package exec

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Plan is a job's stages, each after those that it reads.
type Plan struct {
	Budget Budget
	Stages []*Stage
	// Partial says that the last stage computes a fact, with which the plan is to be built again. The longer plan
	// starts with the same stages.
	Partial  bool
	Warnings []string
}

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

// Plan returns the stages that compute the facts asked for and then the targets, and nothing that they do not read.
func (b *Builder) Plan(targets []Target) (*Plan, error) {
	p := &Plan{Budget: b.Budget, Partial: len(b.probes) > len(b.facts), Warnings: b.warnings}
	for i, n := range b.probes {
		stage := &Stage{Role: Probes, Index: i, Node: n, Grid: chunk.Grid{Shape: n.Shape, Cell: strided.Ones(n.Rank())}}
		if err := b.unpackOnce([]*Stage{stage}); err != nil {
			return nil, err
		}
		p.add(stage)
	}
	shared, outputs := len(p.Stages), make([]*Stage, len(targets))
	for i, target := range targets {
		stage, err := b.output(target)
		if err != nil {
			return nil, err
		}
		stage.Index, outputs[i] = i, stage
	}
	if err := b.unpackOnce(outputs); err != nil {
		return nil, err
	}
	for _, stage := range outputs {
		p.add(stage)
	}
	p.prune(shared)
	return p, nil
}

// add appends a stage after the spills that it reads.
func (p *Plan) add(s *Stage) {
	s.Node.visit(map[*Node]bool{}, func(n *Node) {
		if op, spilled := n.Op.(*spill); spilled {
			if op.stage.ID < 0 {
				p.add(op.stage)
			}
			s.After = append(s.After, op.stage.ID)
		}
	})
	s.ID = len(p.Stages)
	p.Stages = append(p.Stages, s)
}

// fewTiles is the most tiles that prune follows one by one.
const fewTiles = 1024

// prune drops the tiles of spills that nothing reads, as when a corner of a result is printed. The stages before
// first stay whole, because a longer plan may read more of them.
func (p *Plan) prune(first int) {
	wanted := map[int]map[int64]bool{}
	for _, s := range slices.Backward(p.Stages[first:]) {
		if tiles := wanted[s.ID]; s.Role == Spills && len(tiles) <= fewTiles && int64(len(tiles)) < s.Grid.Len() {
			s.only = append([]int64{}, slices.Sorted(maps.Keys(tiles))...)
		}
		want := func(leaf *Node, r chunk.Region) {
			op, spilled := leaf.Op.(*spill)
			if !spilled {
				return
			}
			if wanted[op.stage.ID] == nil {
				wanted[op.stage.ID] = map[int64]bool{}
			}
			tiles := wanted[op.stage.ID]
			for o := range op.stage.Grid.Overlaps(r) {
				if tiles[o.Cell] = true; len(tiles) > fewTiles || int64(len(tiles)) == op.stage.Grid.Len() {
					break
				}
			}
		}
		if s.only == nil {
			s.Node.walk(chunk.Whole(s.Node.Shape), false, want)
		}
		for task := range s.only {
			s.Node.walk(s.Box(int64(task)), false, want)
		}
	}
}

// blocksPerTask keeps a task short when its chunks are tiny.
const blocksPerTask = 4096

func (b *Builder) output(t Target) (*Stage, error) {
	x, limit := t.Node, b.Tile()/t.Node.Size()
	if t.Report {
		whole := strided.Fit(x.Shape, nil, limit)
		if b.tile(x, x.Grain, nil, tileBytes).Size() < whole.Size() {
			x = b.Spill(x)
		}
		return &Stage{Role: Reports, Node: x, Grid: chunk.Grid{Shape: x.Shape, Cell: whole}}, nil
	}
	cell := t.Chunk
	if cell != nil {
		cell = slices.Clone(cell)
		for axis, n := range x.Shape {
			cell[axis] = max(min(cell[axis], n), 1)
		}
		t.ChunkBytes = cell.Size() * x.Size()
	}
	if most := min(int64(b.Budget)/6, 1<<30); min(t.ChunkBytes, x.Bytes()) > most {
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
	x = b.Align(x, want, limit)
	tile := b.tile(x, strided.Cover(x.Grain, want), nil, max(tileBytes, t.ChunkBytes))
	if t.Blocks {
		if t.ChunkBytes == 0 {
			t.ChunkBytes = b.Block()
		}
		if cell == nil {
			cell = strided.Fit(tile, nil, t.ChunkBytes/x.Size())
		}
		tile = wholeCells(chunk.Grid{Shape: x.Shape, Cell: cell}, tile, limit)
	} else if long := strided.Run(x.Shape, nil, min(writeBytes/x.Size(), tile.Size())); !slices.Equal(strided.Cover(tile, long), tile) {
		tile = b.tile(x, strided.Cover(x.Grain, want), nil, 4*tileBytes)
	}
	return &Stage{Role: Outputs, Node: x, Grid: chunk.Grid{Shape: x.Shape, Cell: tile}, Chunk: cell}, nil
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

// Scratch estimates the most bytes that the plan's spills take at once. A spill is deleted when the last stage that
// reads it is done.
func (p *Plan) Scratch() (peak float64) {
	change := make([]float64, len(p.Stages)+1)
	counted := map[int]bool{}
	for _, s := range slices.Backward(p.Stages) {
		for _, id := range s.After {
			if !counted[id] {
				_, bytes := p.Stages[id].Traffic()
				counted[id], change[id], change[s.ID+1] = true, change[id]+bytes, change[s.ID+1]-bytes
			}
		}
	}
	var held float64
	for _, bytes := range change {
		held += bytes
		peak = max(peak, held)
	}
	return peak
}
