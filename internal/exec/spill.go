package exec

import (
	"errors"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Part is some elements of one piece of a spill or stored tensor, and where to put them.
type Part struct {
	Piece    int64
	From, To strided.Array
}

var errUnplanned = errors.New("internal error: a tile that is not in the plan was read")

// partBatch is how many parts go to an IO at once.
const partBatch = 1024

// spill reads what a stage wrote: one piece for each of its tasks.
type spill struct {
	Leaf
	stage *Stage
}

// IsSpill reports whether the node reads what an earlier stage has written.
func (n *Node) IsSpill() bool {
	_, is := n.Op.(*spill)
	return is
}

// SpillTiles completes a node and spills it. The node is only ever read one whole tile at a time, into an array in C
// order that is all of its Data.
func (b *Builder) SpillTiles(n Node, tile chunk.Shape) *Node {
	spilled := b.spill(complete(n), tile, nil)
	if op, ok := spilled.Op.(*spill); ok { // an empty node is a constant
		op.stage.wholeTiles = true
	}
	return spilled
}

func (b *Builder) spill(x *Node, tile chunk.Shape, order []int) *Node {
	stage := b.newStage(Spills, x, tile)
	stage.order = order
	return b.Add(Node{DType: x.DType, Shape: x.Shape, Grain: b.Run(tile, order, x.DType), Op: &spill{stage: stage}})
}

func (s *spill) Read(t *Task, n *Node, r chunk.Region, dst strided.Array) error {
	batch := t.Batch(n)
	if err := batch.Add(r, dst); err != nil {
		return err
	}
	return batch.Flush()
}

// Batch reads many regions of a spill together, so that those on another worker travel together.
type Batch struct {
	t     *Task
	stage *Stage
	parts []Part
}

// Batch starts a batch of reads from a node that Spill or SpillTiles returned.
func (t *Task) Batch(spilled *Node) *Batch { return &Batch{t: t, stage: spilled.Op.(*spill).stage} }

// Add asks for a region, which is in dst after Flush.
func (b *Batch) Add(r chunk.Region, dst strided.Array) error {
	for o := range b.stage.Grid.Overlaps(r) {
		task, planned := b.stage.task(o.Cell)
		if !planned {
			return errUnplanned
		}
		from := strided.Ordered(nil, dst.Size, o.Shape, b.stage.order).Box(o.InCell)
		if b.parts = append(b.parts, Part{task, from, dst.Box(o.InRegion)}); len(b.parts) == partBatch {
			if err := b.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush completes the reads so far.
func (b *Batch) Flush() error {
	parts := b.parts
	b.parts = b.parts[:0]
	if err := b.t.ctx.Err(); err != nil || len(parts) == 0 {
		return err
	}
	return b.t.IO.ReadSpill(b.stage.ID, parts)
}

// task returns the task that computes a tile, if any does.
func (s *Stage) task(tile int64) (int64, bool) {
	if s.only == nil {
		return tile, s.ID >= 0
	}
	task, found := slices.BinarySearch(s.only, tile)
	return int64(task), found
}
