package exec

import (
	"iter"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Estimator is an Op whose reads depend on more than their regions, as they do if it reads something again for each
// piece that it works on.
type Estimator interface {
	// Estimate names what a read of r reads, each region with the number of times, which need not be whole.
	Estimate(b Budget, n *Node, r chunk.Region, read func(input *Node, r chunk.Region, times float64))
}

// estimate reports about how often a read of r reads each region of a leaf.
func (b Budget) estimate(n *Node, r chunk.Region, times float64, leaf func(*Node, chunk.Region, float64)) {
	if r.Shape().Size() == 0 {
		return
	}
	times *= n.density(r)
	once := func(input *Node, r chunk.Region) { b.estimate(input, r, times, leaf) }
	switch op := n.Op.(type) {
	case Estimator:
		op.Estimate(b, n, r, func(input *Node, r chunk.Region, again float64) { b.estimate(input, r, times*again, leaf) })
	case Guesser:
		op.Guess(n, r, once)
	default:
		if len(n.Inputs) == 0 {
			leaf(n, r, times)
		} else {
			op.Needs(n, r, once)
		}
	}
}

// keptIn returns the shape of the parts in which a leaf's elements are kept, and false if they are computed.
func (n *Node) keptIn() (chunk.Shape, bool) {
	switch op := n.Op.(type) {
	case *input:
		return op.cell, true
	case *spill:
		return op.stage.Grid.Cell, true
	}
	return nil, false
}

// bytesFor returns the bytes that reading a region of a leaf takes, with the short gaps that are read through.
func (n *Node) bytesFor(r chunk.Region) float64 {
	cell, kept := n.keptIn()
	if !kept {
		return 0
	}
	bytes, run := volume(r)*float64(n.Size()), n.Size()
	for axis, s := range slices.Backward(r) {
		if n.Grain[axis] == 1 && cell[axis] > 1 { // its neighbours along this axis are far away
			break
		}
		if s.Count > 1 && s.Step < cell[axis] && (s.Step-1)*run <= strided.Gap {
			bytes *= float64(s.Step)
		} else if s.Count > 1 && s.Step > 1 {
			break
		}
		skipped := max(cell[axis]-(s.Last()-s.Start+1), 0)
		if axis == 0 || r[axis-1].Count == 1 || skipped*run > strided.Gap {
			break
		}
		bytes, run = bytes*float64(cell[axis])/float64(cell[axis]-skipped), run*cell[axis]
	}
	return bytes
}

// touched estimates the bytes that producing a region reads from disk, and those that it generates.
func (b Budget) touched(x *Node, r chunk.Region) (read, made float64) {
	b.estimate(x, r, 1, func(leaf *Node, r chunk.Region, times float64) {
		if _, kept := leaf.keptIn(); kept {
			read += times * leaf.bytesFor(r)
		} else {
			made += times * float64(r.Shape().Size()) * float64(leaf.Size())
		}
	})
	return read, made
}

// Cost is what one evaluation of a whole node reads.
type Cost struct {
	// Read is the bytes that come from inputs and spills.
	Read float64
	// Repeats is how many times, on average, it goes over each tensor at its leaves. It is at least 1.
	Repeats float64
	// Consumers is how many nodes of one stage may read it. With more, the stage would be cut wherever it had become too
	// tangled, which may be at a worse place than this.
	Consumers int
}

// Cost estimates a node's cost from a tile of it.
func (b *Builder) Cost(x *Node) Cost {
	if x.Shape.Size() == 0 {
		return Cost{Repeats: 1, Consumers: maxPaths}
	}
	cell := strided.Fit(x.Shape, x.Grain, min(tileBytes, b.Tile())/x.Size())
	grid := chunk.Grid{Shape: x.Shape, Cell: cell}
	box := grid.Box(grid.Len() / 3)
	scale := float64(x.Shape.Size()) / float64(box.Shape().Size())
	cost := Cost{Consumers: maxPaths / (x.paths + 1)}
	var all, once float64
	elements := map[*Node]float64{}
	var leaves []*Node // in a fixed order, so that the sums have the same bits in every process
	b.estimate(x, box, scale, func(leaf *Node, r chunk.Region, times float64) {
		cost.Read += times * leaf.bytesFor(r)
		if elements[leaf] == 0 {
			leaves = append(leaves, leaf)
		}
		elements[leaf] += times * float64(r.Shape().Size())
	})
	for _, leaf := range leaves {
		all, once = all+elements[leaf], once+min(elements[leaf], float64(leaf.Shape.Size()))
	}
	cost.Repeats = max(all/max(once, 1), 1)
	return cost
}

// ReadFor estimates the bytes that one read of a region of a node takes from inputs and spills.
func (b Budget) ReadFor(x *Node, r chunk.Region) float64 {
	read, _ := b.touched(x, r)
	return read
}

// sampledTasks is how many of a stage's tasks stand for all of them in an estimate.
const sampledTasks = 8

// sample yields a few tasks from all over the stage, each with the number of tasks that it stands for.
func (s *Stage) sample() iter.Seq2[int64, float64] {
	return func(yield func(int64, float64) bool) {
		tasks := s.Tasks()
		count, sizes := min(tasks, sampledTasks), 0.0
		at := func(i int64) int64 { return i*(tasks/count) + i%(tasks/count) } // not all at the start of a row of tiles
		for i := range count {
			sizes += float64(s.Box(at(i)).Shape().Size())
		}
		for i := range count {
			if !yield(at(i), s.elements()/sizes) {
				return
			}
		}
	}
}

// elements returns the number of elements that the stage computes.
func (s *Stage) elements() (count float64) {
	if s.only == nil {
		return float64(s.Node.Shape.Size())
	}
	for task := range s.only {
		count += float64(s.Box(int64(task)).Shape().Size())
	}
	return count
}

// Traffic estimates the bytes that the stage reads and writes. What a shared scan reads counts for its first stage.
func (s *Stage) Traffic() (read, written float64) {
	if s.Leader() == s {
		for task, stands := range s.sample() {
			bytes, _ := s.budget.touched(s.reads(task))
			read += bytes * stands
		}
		if s.only == nil && s.Tasks() > sampledTasks { // the sample may have missed the few tasks that read
			x, _ := s.reads(0)
			whole, _ := s.budget.touched(x, chunk.Whole(x.Shape))
			read = max(read, whole)
		}
	}
	return read, s.Written()
}

// Shortener is an Op that calls Task.ShortenTile.
type Shortener interface {
	// KeptShare guesses the part of each tile that is spilled.
	KeptShare() float64
}

// Written returns the bytes that the stage writes, or a guess if they depend on the data.
func (s *Stage) Written() float64 {
	bytes := s.elements() * float64(s.Node.Size())
	if op, ok := s.Node.Op.(Shortener); ok {
		return bytes * op.KeptShare()
	}
	return bytes
}

// Scratch estimates the most bytes that the plan's spills take at once. A spill is deleted when the last stage that
// reads it is done.
func (p *Plan) Scratch() (peak float64) {
	change := make([]float64, len(p.Stages)+1)
	counted := map[int]bool{}
	for _, s := range slices.Backward(p.Stages) {
		for _, id := range s.After {
			if !counted[id] {
				bytes := p.Stages[id].Written()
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
