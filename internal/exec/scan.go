package exec

import (
	"cmp"
	"errors"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Scan is several stages that go over tensors of one shape, and have something to read in common. Their tasks of the
// same number cover the same cell of that shape. They run as one task, which reads what they share once.
type Scan struct {
	stages  []*Stage
	grid    chunk.Grid
	root    *Node // has the tensors as its inputs
	sharing Sharing
}

// scanned is the Op of a scan's root, which is never read.
type scanned struct{ sharing Sharing }

func (scanned) Read(*Task, *Node, chunk.Region, strided.Array) error { return errors.ErrUnsupported }

func (scanned) Needs(n *Node, r chunk.Region, need Need) {
	for _, x := range n.Inputs {
		need(x, r)
	}
}

func (s scanned) Guess(n *Node, r chunk.Region, need Need) { s.sharing.Guess(n, r, need) }

// Scanner is what one stage needs of a scan.
type Scanner struct {
	Source *Node
	// Least is the smallest cell that suits the stage.
	Least chunk.Shape
	// Chunk, if not nil, is a box that a cell must hold whole numbers of.
	Chunk chunk.Shape
	// Bytes is the most that the stage's tile takes for each element of a cell.
	Bytes int64
}

// Sources returns the large leaves that a node reads through no heavy one, in a fixed order.
func (b *Builder) Sources(x *Node) (leaves []*Node) {
	x.Visit(func(n *Node) {
		_, isConstant := n.Op.(constant)
		if len(n.Inputs) == 0 && !isConstant && n.Shape.Size() >= x.Shape.Size()/4 && !x.Heavy {
			leaves = append(leaves, n)
		}
	})
	return leaves
}

// NewScan returns a scan for stages over light tensors of one shape, or nil if no cell suits them all.
func (b *Builder) NewScan(scanners []Scanner) *Scan {
	shape := scanners[0].Source.Shape
	root, unit := Node{DType: chunk.Bool, Shape: shape}, strided.Ones(len(shape))
	var chunks chunk.Shape
	var bytes int64
	for _, s := range scanners {
		if s.Chunk != nil && chunks != nil && !slices.Equal(s.Chunk, chunks) {
			return nil
		} else if s.Chunk != nil {
			chunks = s.Chunk
		}
		root.Inputs, unit, bytes = append(root.Inputs, s.Source), strided.Cover(unit, strided.Cover(s.Source.Grain, s.Least)), max(bytes, s.Bytes)
	}
	for axis, n := range chunks {
		unit[axis] = min(strided.CeilDiv(unit[axis], n)*n, shape[axis])
	}
	sharing := NewSharing(root.Inputs)
	// The tile and what is shared divide the room that a tile has to itself in other tasks.
	limit := (b.Tile() - 2*Align) / (bytes + sharing.Bytes)
	if unit.Size() > limit {
		return nil
	}
	cell := doubled(shape, unit, min(limit, max(2*tileBytes/max(sharing.Bytes, 1), unit.Size())))
	if chunks != nil && cell.Size()/chunks.Size() > blocksPerTask {
		return nil
	}
	root.Op = scanned{sharing}
	return &Scan{grid: chunk.Grid{Shape: shape, Cell: cell}, root: &root, sharing: sharing}
}

// doubled doubles the sides of a box, from the last, for as long as it has at most limit elements.
func doubled(shape, box chunk.Shape, limit int64) chunk.Shape {
	box = slices.Clone(box)
	for axis := len(box) - 1; axis >= 0; axis-- {
		for box[axis] < shape[axis] && box.With(axis, min(2*box[axis], shape[axis])).Size() <= limit {
			box[axis] = min(2*box[axis], shape[axis])
		}
	}
	return box
}

// Cell returns the shape of what one task covers.
func (s *Scan) Cell() chunk.Shape { return s.grid.Cell }

func (s *Scan) join(stage *Stage) { stage.scan, s.stages = s, append(s.stages, stage) }

// Spill spills a node as a stage of the scan. Its tiles must be as many along each axis as the cells.
func (s *Scan) Spill(b *Builder, x *Node, tile chunk.Shape) *Node {
	spilled := b.spill(x, tile, nil)
	s.join(spilled.Op.(*spill).stage)
	return spilled
}

// Scanner returns what the output of a target would need of a scan, and false if it can be in none.
func (b *Builder) Scanner(t Target) (Scanner, bool) {
	x, cell := t.Node, t.chunk()
	tooLarge := t.ChunkBytes > b.Block() || cell != nil && cell.Size()*x.Size() > b.largestChunk()
	return Scanner{Source: x, Least: b.Run(x.Shape, nil, x.DType), Chunk: cell, Bytes: x.Size()}, !t.Report && !tooLarge
}

// Output returns the stage of the scan that writes a target.
func (s *Scan) Output(b *Builder, t Target) *Stage {
	stage := b.newStage(Outputs, t.Node, s.Cell())
	if stage.Chunk = t.chunk(); t.Blocks && stage.Chunk == nil {
		stage.Chunk = strided.Fit(s.Cell(), nil, cmp.Or(t.ChunkBytes, b.Block())/t.Node.Size())
		for axis, n := range s.Cell() {
			for n < s.grid.Shape[axis] && n%stage.Chunk[axis] != 0 {
				stage.Chunk[axis]--
			}
		}
	}
	s.join(stage)
	return stage
}

// Together returns the stages whose tiles one task computes: those of the stage's scan, or the stage alone.
func (s *Stage) Together() []*Stage {
	if s.scan != nil {
		return s.scan.stages
	}
	return []*Stage{s}
}

// Leader returns the first of Together. Only its tasks are scheduled, and they stand for the others'.
func (s *Stage) Leader() *Stage {
	if s.scan != nil {
		return s.scan.stages[0]
	}
	return s
}

// OnlySpills reports whether all of Together are spills, so that nothing but other stages needs their tasks.
func (s *Stage) OnlySpills() bool {
	return !slices.ContainsFunc(s.Together(), func(s *Stage) bool { return s.Role != Spills })
}
