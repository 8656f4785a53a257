package exec

import (
	"cmp"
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
	root.Visit(func(n *Node) {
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

// trace follows a read of n down to the leaves. Where several regions of a shared node make a cluster, and merge accepts
// its hull, it goes on with the hull. For a guess it ends at a read that is mostly gaps, so that the caller can weigh it.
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
			regions = nil
			for _, c := range clusters(reads[below]) {
				if len(c.members) > 1 && merge(below, c.hull) {
					regions = append(regions, c.hull)
				} else {
					regions = append(regions, c.members...)
				}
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

// cluster is regions that overlap or adjoin, so that it costs no more to read their hull than each of them.
type cluster struct {
	hull    chunk.Region
	members []chunk.Region
}

// maxClusters bounds the search for a region's cluster.
const maxClusters = 32

func clusters(regions []chunk.Region) (found []cluster) {
	slices.SortStableFunc(regions, func(a, b chunk.Region) int { return cmp.Compare(volume(b), volume(a)) })
	for _, r := range regions {
		c := cluster{r, []chunk.Region{r}}
		for i := 0; i < min(len(found), maxClusters); i++ { // a region may join two clusters to each other
			if hull := hullOf(c.hull, found[i].hull); volume(hull) <= volume(c.hull)+volume(found[i].hull) {
				c = cluster{hull, append(found[i].members, c.members...)}
				found = slices.Delete(found, i, i+1)
				i--
			}
		}
		found = append(found, c)
	}
	return found
}

func volume(r chunk.Region) float64 {
	elements := 1.0
	for _, s := range r {
		elements *= float64(s.Count)
	}
	return elements
}

// hullOf returns the smallest region that holds some others.
func hullOf(regions ...chunk.Region) chunk.Region {
	hull := make(chunk.Region, len(regions[0]))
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
	return hull
}

// Guess is a Guesser's method for a node that preloads.
func (s Sharing) Guess(n *Node, r chunk.Region, need Need) {
	if s.shared == nil {
		n.Op.Needs(n, r, need)
		return
	}
	s.trace(n, r, true, func(*Node, chunk.Region) bool { return true }, need)
}

// Estimate is an Estimator's method for a node that preloads for each piece, and takes some bytes for each element.
func (s Sharing) Estimate(b Budget, n *Node, r chunk.Region, bytes int64, read func(*Node, chunk.Region, float64)) {
	pieces := chunk.Grid{Shape: r.Shape(), Cell: strided.Fit(r.Shape(), n.Grain, b.Room(n, bytes))}
	piece := r.Sub(pieces.Box(pieces.Len() / 3))
	times, room := volume(r)/volume(piece), s.Bytes*piece.Shape().Size()
	if s.shared == nil {
		n.Op.Needs(n, piece, func(input *Node, part chunk.Region) {
			if input.Shape.Size() < n.Shape.Size() || len(input.Inputs) == 0 {
				read(input, part, times)
			}
		})
		n.Op.Needs(n, r, func(input *Node, all chunk.Region) { // one piece need not be like the others, as in a pad
			if input.Shape.Size() == n.Shape.Size() && len(input.Inputs) > 0 {
				read(input, all, 1)
			}
		})
		return
	}
	s.trace(n, piece, true, func(below *Node, hull chunk.Region) bool { return reserve(&room, below, hull) },
		func(input *Node, r chunk.Region) { read(input, r, times) })
}

// reserve takes a region's bytes from some room, if that has them.
func reserve(room *int64, n *Node, r chunk.Region) bool {
	size := r.Shape().Size()
	if size > (*room-Align)/n.Size() {
		return false
	}
	*room -= size*n.Size() + Align
	return true
}

// Halo returns, for each axis of n, how many more elements a read of it needs of a shared node than it has itself.
func (s Sharing) Halo(n *Node) chunk.Shape {
	halo := make(chunk.Shape, n.Rank())
	if s.shared == nil || n.Shape.Size() == 0 {
		return halo
	}
	middle := chunk.Whole(n.Shape)
	for axis, length := range n.Shape {
		middle[axis] = chunk.Range(length/3, min(length-length/3, 128)) // off centre, where it would meet its mirror image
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
	before := len(t.windows)
	return func() { t.windows = t.windows[:before] }, t.preload(s, n, r, &t.Light, s.Bytes*r.Shape().Size())
}

// Hold reads a region of a node into buf, where it is for Read and View until forget is called.
func (t *Task) Hold(n *Node, r chunk.Region, buf []byte) (forget func(), err error) {
	before := len(t.windows)
	elements, err := t.ReadDense(n, r, buf)
	t.windows = append(t.windows, window{n, r, elements})
	return func() { t.windows = t.windows[:before] }, err
}

// preload takes up to room bytes of an arena.
func (t *Task) preload(s Sharing, n *Node, r chunk.Region, arena *Arena, room int64) error {
	if s.shared == nil {
		return nil
	}
	var wanted []window
	s.trace(n, r, false, func(below *Node, hull chunk.Region) bool {
		fits := reserve(&room, below, hull)
		if fits {
			wanted = append(wanted, window{node: below, region: hull})
		}
		return fits
	}, func(*Node, chunk.Region) {})
	for _, w := range slices.Backward(wanted) {
		if _, held := t.Borrow(w.node, w.region); held {
			continue
		}
		var err error
		if w.elements, err = t.ReadDense(w.node, w.region, arena.Take(w.region.Shape().Size()*w.node.Size())); err == nil {
			t.windows = append(t.windows, w)
		} else if !errors.Is(err, errUnplanned) { // a corner of a hull may be in a tile that nothing needs
			return err
		}
	}
	return nil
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
