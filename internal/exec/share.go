package exec

import (
	"errors"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Sharing finds what several paths below a node read in common, as the shifted slices of a stencil do, so that it is
// read once. The zero value shares nothing.
type Sharing struct {
	nodes  []*Node // each before its inputs
	shared map[*Node]bool
	// Bytes is the room that Preload may take for each element of the node.
	Bytes int64
}

// NewSharing looks below a node that has the given inputs.
func NewSharing(inputs []*Node) Sharing {
	s, readers := Sharing{shared: map[*Node]bool{}}, map[*Node]int{}
	root := &Node{Inputs: inputs}
	root.visit(map[*Node]bool{}, func(n *Node) {
		s.nodes = append(s.nodes, n)
		for _, input := range n.Inputs {
			if readers[input]++; readers[input] == 2 && !input.Heavy && input.Shape.Size() > 1 {
				s.shared[input], s.Bytes = true, s.Bytes+2*input.Size()
			}
		}
	})
	if len(s.shared) == 0 {
		return Sharing{}
	}
	s.nodes = s.nodes[:len(s.nodes)-1]
	slices.Reverse(s.nodes)
	return s
}

// trace follows a read of n down to the leaves. Where the regions read of a shared node have a hull that is no larger
// than they are together, and merge accepts it, it goes on with the hull. For a guess it ends at a read that
// is mostly gaps, so that the caller can weigh it.
func (s Sharing) trace(n *Node, r chunk.Region, guess bool, merge func(*Node, chunk.Region) bool, leaf Need) {
	reads := map[*Node][]chunk.Region{}
	note := func(input *Node, r chunk.Region) {
		if r.Shape().Size() > 0 {
			reads[input] = append(reads[input], r)
		}
	}
	n.Op.Needs(n, r, note)
	for _, below := range s.nodes {
		regions := reads[below]
		if s.shared[below] && len(regions) > 1 {
			if hull, compact := hullOf(regions); compact && merge(below, hull) {
				regions = []chunk.Region{hull}
			}
		}
		for _, r := range regions {
			_, guesses := below.Op.(Guesser)
			if len(below.Inputs) == 0 || below.Heavy || guesses && !below.Fuses || guess && below.density(r) < 0.5 {
				leaf(below, r)
			} else {
				below.Op.Needs(below, r, note)
			}
		}
	}
}

func hullOf(regions []chunk.Region) (hull chunk.Region, compact bool) {
	hull = make(chunk.Region, len(regions[0]))
	for axis := range hull {
		first, last, step := regions[0][axis].Start, regions[0][axis].Start, int64(0)
		for _, r := range regions {
			s := r[axis]
			step = strided.GCD(step, max(s.Start-first, first-s.Start))
			if first, last = min(first, s.Start), max(last, s.Last()); s.Count > 1 {
				step = strided.GCD(step, s.Step)
			}
		}
		hull[axis] = chunk.Span{Start: first, Step: max(step, 1), Count: (last-first)/max(step, 1) + 1}
	}
	var total float64
	for _, r := range regions {
		total += float64(r.Shape().Size())
	}
	return hull, float64(hull.Shape().Size()) <= total
}

// Guess is a Guesser's method for a node that preloads.
func (s Sharing) Guess(n *Node, r chunk.Region, need Need) {
	if s.shared == nil {
		n.Op.Needs(n, r, need)
		return
	}
	s.trace(n, r, true, func(*Node, chunk.Region) bool { return true }, need)
}

// Halo returns, for each axis of n, how many more elements a read of it needs of a shared node than it has itself.
func (s Sharing) Halo(n *Node) chunk.Shape {
	halo := make(chunk.Shape, n.Rank())
	if s.shared == nil || n.Shape.Size() == 0 {
		return halo
	}
	middle := chunk.Whole(n.Shape)
	for axis, length := range n.Shape {
		middle[axis] = chunk.Range(length/2, min(length-length/2, 128))
	}
	s.trace(n, middle, false, func(_ *Node, hull chunk.Region) bool {
		for axis := 0; axis < len(halo) && len(hull) == len(halo); axis++ {
			halo[axis] = max(halo[axis], hull[axis].Count-middle[axis].Count)
		}
		return true
	}, func(*Node, chunk.Region) {})
	return halo
}

// window is a region of a node that is in memory.
type window struct {
	node     *Node
	region   chunk.Region
	elements strided.Array
}

// Preload reads into the Light arena what a read of n would otherwise read more than once. It is there for Read and
// View until forget is called.
func (t *Task) Preload(s Sharing, n *Node, r chunk.Region) (forget func(), err error) {
	before, room := len(t.windows), s.Bytes*r.Shape().Size()
	var wanted []window
	if s.shared != nil {
		s.trace(n, r, false, func(below *Node, hull chunk.Region) bool {
			if size := hull.Shape().Size(); size <= (room-Align)/below.Size() {
				wanted, room = append(wanted, window{node: below, region: hull}), room-size*below.Size()-Align
				return true
			}
			return false
		}, func(*Node, chunk.Region) {})
	}
	for _, w := range slices.Backward(wanted) {
		if w.elements, err = t.View(w.node, w.region); err == nil {
			t.windows = append(t.windows, w)
		} else if !errors.Is(err, errUnplanned) { // a corner of a hull may be in a tile that nothing needs
			break
		}
		err = nil
	}
	return func() { t.windows = t.windows[:before] }, err
}

// Borrower is an Op that can show its elements in place, if those of its input are in memory.
type Borrower interface {
	Borrow(t *Task, n *Node, r chunk.Region) (strided.Array, bool)
}

// Borrow returns a region of a node without copying it, if that is in memory.
func (t *Task) Borrow(n *Node, r chunk.Region) (strided.Array, bool) {
windows:
	for _, w := range t.windows {
		if w.node != n {
			continue
		}
		inner := make(chunk.Region, len(r))
		for axis, s := range r {
			held := w.region[axis]
			if s.Start < held.Start || s.Last() > held.Last() || (s.Start-held.Start)%held.Step != 0 || s.Count > 1 && s.Step%held.Step != 0 {
				continue windows
			}
			inner[axis] = chunk.Span{Start: (s.Start - held.Start) / held.Step, Step: max(s.Step/held.Step, 1), Count: s.Count}
		}
		return w.elements.Box(inner), true
	}
	if borrower, ok := n.Op.(Borrower); ok && len(t.windows) > 0 {
		return borrower.Borrow(t, n, r)
	}
	return strided.Array{}, false
}

// View is Buffer for a reader that does not write to the result and takes any strides.
func (t *Task) View(n *Node, r chunk.Region) (strided.Array, error) {
	if elements, ok := t.Borrow(n, r); ok {
		return elements, nil
	}
	return t.Buffer(n, r)
}
