package chunk

import "iter"

// Grid cuts a shape into cells, numbered in C order. Cells at the far edges are cut short. Every length of Cell is at
// least 1.
type Grid struct{ Shape, Cell Shape }

// Counts returns the number of cells along each axis.
func (g Grid) Counts() Shape {
	counts := make(Shape, len(g.Shape))
	for axis := range counts {
		counts[axis] = g.count(axis)
	}
	return counts
}

func (g Grid) count(axis int) int64 {
	if g.Shape[axis] == 0 {
		return 0
	}
	return (g.Shape[axis]-1)/g.Cell[axis] + 1
}

// Len returns the number of cells.
func (g Grid) Len() int64 { return g.Counts().Size() }

// Box returns the region of cell n.
func (g Grid) Box(n int64) Region {
	box := make(Region, len(g.Shape))
	for axis := len(box) - 1; axis >= 0; axis-- {
		count := g.count(axis)
		start := n % count * g.Cell[axis]
		box[axis] = Range(start, min(g.Cell[axis], g.Shape[axis]-start))
		n /= count
	}
	return box
}

// Find returns the number of the cell that holds a region's first element.
func (g Grid) Find(r Region) int64 {
	var n int64
	for axis, s := range r {
		n = n*g.count(axis) + s.Start/g.Cell[axis]
	}
	return n
}

// Overlap is the part of a region that lies in one cell.
type Overlap struct {
	Cell     int64
	Shape    Shape  // of the whole cell
	InCell   Region // the part, counted from the cell's corner
	InRegion Region // the part, counted in the region's own elements
}

// Overlaps yields the cells that hold an element of r, in order, and skips those that its strides step over. The
// slices of an Overlap are reused for the next one.
func (g Grid) Overlaps(r Region) iter.Seq[Overlap] {
	return func(yield func(Overlap) bool) {
		o := Overlap{Shape: make(Shape, len(r)), InCell: make(Region, len(r)), InRegion: make(Region, len(r))}
		var walk func(axis int, cell int64) bool
		walk = func(axis int, cell int64) bool {
			if axis == len(r) {
				o.Cell = cell
				return yield(o)
			}
			s, width := r[axis], g.Cell[axis]
			for i := int64(0); i < s.Count; {
				index := s.At(i) / width
				corner := index * width
				o.Shape[axis] = min(width, g.Shape[axis]-corner)
				end := s.Below(corner + o.Shape[axis])
				o.InCell[axis], o.InRegion[axis] = Span{s.At(i) - corner, s.Step, end - i}, Range(i, end-i)
				if !walk(axis+1, cell*g.count(axis)+index) {
					return false
				}
				i = end
			}
			return true
		}
		walk(0, 0)
	}
}
