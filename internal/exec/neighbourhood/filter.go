package neighbourhood

import (
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// Kind is what a step makes of the elements under its kernel.
type Kind string

// The kinds of step, which package expr describes.
const (
	Dot        Kind = "dot"
	SparseDot  Kind = "sparse_dot"
	Mean       Kind = "mean"
	Min        Kind = "min"
	Max        Kind = "max"
	Rank       Kind = "rank"
	Percentile Kind = "percentile"
)

// Step is one pass of a kernel over a tensor.
type Step struct {
	Kind Kind
	// Kernel is weights of float64 or int64, or a footprint of bool.
	Kernel *exec.Node
	// Centre is the place in the kernel that lies over the result.
	Centre []int64
	// Mode is what lies beyond the edges, which for view.Constant is Outside.
	Mode       view.Mode
	Outside    float64
	Rank       int64
	Percentile float64
}

func (s Step) ranks() bool { return s.Kind == Rank || s.Kind == Percentile }

// filter takes blocks of its first input, which is padded, through some steps. Each step leaves a block shorter by its
// own halo, so that all of them need one read. The other inputs are the steps' kernels.
type filter struct {
	steps []Step
	work  chunk.DType // that the steps compute in
	// halo is how much longer a block is than its results, and before is how much of that comes before them.
	halo, before chunk.Shape
	modes        []view.Mode // of each axis that has a halo
	// inParts says that the one step's kernel is too large for a task, which goes through it a part at a time.
	inParts bool
}

const (
	// maxSteps is the most steps in one filter, and maxTaps the most elements of their kernels that it holds at once.
	maxSteps = 32
	maxTaps  = 1 << 17
	// leastHalos is how many halos long a block must have room to be, for one more step to be better than a spill.
	leastHalos = 3
	// workShare is the part of the workspace that a filter counts on, since its reader may hold the rest.
	workShare = 3
)

// Filter takes x through some steps, and converts the result of each to a type. Steps share one read of x as far as
// their halos fit a task together.
func Filter(b *exec.Builder, name string, x *exec.Node, steps []Step, d chunk.DType) (*exec.Node, error) {
	work, room := steps[0].Kernel.DType, b.Work()/workShare
	if work == chunk.Bool {
		work = d
	}
	for len(steps) > 0 {
		f, _ := emptyFilter(x.Rank(), work).with(steps[0])
		bytes := f.elementBytes(x.DType, d)
		if first := steps[0]; first.ranks() {
			if err := checkRanked(first.Kernel.Shape, room/bytes); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		} else {
			f.inParts = !f.fits(x.Shape, 2, room/bytes)
		}
		for steps = steps[1:]; len(steps) > 0 && !f.inParts; steps = steps[1:] {
			longer, joins := f.with(steps[0])
			if !joins || !longer.fits(x.Shape, leastHalos, room/bytes) {
				break
			}
			f = longer
		}
		x = f.node(b, name, b.SpillIfHeavy(x), d)
	}
	return x, nil
}

// checkRanked refuses a footprint whose elements cannot all be held, in a room for some.
func checkRanked(footprint chunk.Shape, room int64) error {
	if footprint.Size() > maxTaps {
		return fmt.Errorf("a footprint of shape %v is too large: it may have %d elements", footprint, maxTaps)
	} else if footprint.Size() > room {
		return fmt.Errorf("a footprint of shape %v does not fit a task; give each thread %d times the --memory",
			footprint, strided.CeilDiv(footprint.Size(), max(room, 1)))
	}
	return nil
}

func emptyFilter(rank int, work chunk.DType) filter {
	return filter{work: work, halo: make(chunk.Shape, rank), before: make(chunk.Shape, rank), modes: make([]view.Mode, rank)}
}

// with returns the filter with one more step, and whether that gives what the step would after it. The input is padded
// once, so two steps may reach along one axis only where each puts its own constant beyond the edges.
func (f filter) with(s Step) (_ filter, joins bool) {
	f.steps = append(slices.Clip(f.steps), s)
	f.halo, f.before, f.modes = slices.Clone(f.halo), slices.Clone(f.before), slices.Clone(f.modes)
	joins = len(f.steps) <= maxSteps
	for axis, n := range s.Kernel.Shape {
		if n == 1 {
			continue
		}
		if f.halo[axis] > 0 && (f.modes[axis] != view.Constant || s.Mode != view.Constant) {
			joins = false
		}
		f.halo[axis], f.before[axis], f.modes[axis] = f.halo[axis]+n-1, f.before[axis]+s.Centre[axis], s.Mode
	}
	return f, joins
}

// elementBytes returns the most room that a read takes for each element of a block.
func (f filter) elementBytes(from, to chunk.DType) int64 {
	return from.Size() + max(from.Size(), to.Size()) + 2*f.work.Size()
}

// fits reports whether the kernels can be held, and a block that is some halos long has at most limit elements.
func (f filter) fits(shape chunk.Shape, halos, limit int64) bool {
	return f.taps() <= maxTaps && blockSize(shape, f.halo, halos) <= float64(limit)
}

// taps returns the elements in all kernels.
func (f filter) taps() (count int64) {
	for _, s := range f.steps {
		count += s.Kernel.Shape.Size()
	}
	return count
}

func (f filter) node(b *exec.Builder, name string, x *exec.Node, d chunk.DType) *exec.Node {
	n := exec.Node{Name: name, DType: d, Shape: x.Shape, Grain: slices.Clone(x.Grain), Heavy: true}
	for axis, halo := range f.halo {
		n.Grain[axis] = min(max(x.Grain[axis], haloShare*min(halo, x.Shape[axis])), x.Shape[axis])
	}
	limit := min(b.Tile()/d.Size(), b.Light()/max(d.Size(), x.Size()))
	n.Grain = Balanced(n.Grain, make(chunk.Shape, x.Rank()), readOverheads(f.halo, x.Grain), limit)

	zero := make([]byte, x.Size())
	for axis, halo := range f.halo {
		x = view.Pad(b, x, view.Padding{Axis: axis, Before: f.before[axis], After: halo - f.before[axis], Mode: f.modes[axis], Values: [2][]byte{zero, zero}})
	}
	n.Inputs = []*exec.Node{x}
	for _, s := range f.steps {
		n.Inputs = append(n.Inputs, b.SpillIfHeavy(s.Kernel))
	}
	n.Op = f
	return b.Add(n)
}

// SharesWorkspace implements exec.Streamer.
func (filter) SharesWorkspace() bool { return true }

func (f filter) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], f.withHalo(r))
	for _, kernel := range n.Inputs[1:] {
		need(kernel, chunk.Whole(kernel.Shape))
	}
}

// Guess adds the arithmetic, of which a tap takes about as long as reading a quarter of a byte.
func (f filter) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	f.Needs(n, r, need)
	exec.GuessArithmetic(need, float64(r.Shape().Size())*float64(f.taps())/4)
}

// withHalo returns the region of the padded input that a region of results is computed from.
func (f filter) withHalo(r chunk.Region) chunk.Region {
	r = slices.Clone(r)
	for axis, s := range r {
		if f.halo[axis] > 0 {
			r[axis] = chunk.Range(s.Start, s.Last()-s.Start+1+f.halo[axis])
		}
	}
	return r
}
