package expr

import (
	"cmp"
	"math/bits"
	"slices"

	"outcore/chunk"
)

func init() { declare[View]("view", 1) }

// Dim is an axis of a View: a step along it is Step steps along the input's axis From. With a Step of zero it repeats
// the input, and From is not used.
type Dim struct {
	Len  int64 `json:"len"`
	From int   `json:"from"`
	Step int64 `json:"step"`
}

// View stands for slices, transposes, flips, broadcasts and sliding windows. Its element i is the input's element at
// Origin, moved by i[d] steps of each Dims[d].
type View struct {
	Origin []int64 `json:"origin"`
	Dims   []Dim   `json:"dims"`
}

func (v View) shape() chunk.Shape {
	shape := make(chunk.Shape, len(v.Dims))
	for axis, d := range v.Dims {
		shape[axis] = d.Len
	}
	return shape
}

func (v View) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, shape := inputs[0], v.shape()
	if err := shape.Check(x.DType); err != nil {
		return 0, nil, err
	}
	if len(v.Origin) != x.Rank() || slices.ContainsFunc(v.Dims, func(d Dim) bool { return d.Step != 0 && checkAxes(x, d.From) != nil }) {
		return invalid("the view is not of a tensor of rank %d", x.Rank())
	}
	if shape.Size() > 0 && !v.within(x.Shape) {
		return invalid("the view reaches outside the shape %v", x.Shape)
	}
	return x.DType, shape, nil
}

// within reports whether a view that has elements stays inside a shape.
func (v View) within(shape chunk.Shape) bool {
	before, after := slices.Clone(v.Origin), make([]int64, len(shape))
	for axis, start := range v.Origin {
		if after[axis] = shape[axis] - 1 - start; start < 0 || after[axis] < 0 {
			return false
		}
	}
	for _, d := range v.Dims {
		if d.Step == 0 {
			continue
		}
		room := &after[d.From]
		if d.Step < 0 {
			room = &before[d.From]
		}
		carry, reach := bits.Mul64(uint64(d.Len-1), uint64(max(d.Step, -d.Step)))
		if carry > 0 || reach > uint64(*room) {
			return false
		}
		*room -= int64(reach)
	}
	return true
}

// Bounds returns the smallest box of the input that holds a view which has elements.
func (v View) Bounds() chunk.Region {
	box := make(chunk.Region, len(v.Origin))
	for axis, start := range v.Origin {
		box[axis] = chunk.Range(start, 1)
	}
	for _, d := range v.Dims {
		if reach := (d.Len - 1) * d.Step; reach != 0 {
			box[d.From].Start += min(reach, 0)
			box[d.From].Count += max(reach, -reach)
		}
	}
	return box
}

// Dims returns the axes of the view that is x itself.
func Dims(x *Node) []Dim {
	dims := make([]Dim, x.Rank())
	for axis, n := range x.Shape {
		dims[axis] = Dim{n, axis, 1}
	}
	return dims
}

// View returns a view of x that starts at origin, or at the first element if that is nil. Every view has one form, so
// that equal ones are one node: a view of a view is composed, and one that changes nothing is x.
func (g *Graph) View(label string, x *Node, origin []int64, dims []Dim) *Node {
	v := View{make([]int64, x.Rank()), slices.Clone(dims)}
	copy(v.Origin, origin)
	axes := viewAxes(x, v.Origin, dims)
	x = x.Bare()
	if inner, ok := x.Op.(View); ok {
		x, v, label = x.Inputs[0], inner.compose(v), cmp.Or(label, x.Label)
	}
	whole := len(dims) == x.Rank()
	for axis, d := range v.Dims {
		if d.Len <= 1 || d.Step == 0 {
			v.Dims[axis] = Dim{Len: d.Len}
		}
		whole = whole && d.Len == x.Shape[axis] && (d.Len <= 1 || d == Dim{d.Len, axis, 1})
	}
	if whole {
		return x.WithAxes(axes)
	}
	return g.Named(label, v, x).WithAxes(axes)
}

// compose returns the view of v's input that outer is of v.
func (v View) compose(outer View) View {
	origin := slices.Clone(v.Origin)
	for axis, d := range v.Dims {
		if d.Step != 0 {
			origin[d.From] += outer.Origin[axis] * d.Step
		}
	}
	for axis, d := range outer.Dims {
		if d.Step != 0 {
			outer.Dims[axis] = Dim{d.Len, v.Dims[d.From].From, d.Step * v.Dims[d.From].Step}
		}
	}
	return View{origin, outer.Dims}
}

// Slice keeps count elements of an axis, from start on, by a step of any sign.
func (g *Graph) Slice(x *Node, axis int, start, step, count int64) *Node {
	origin, dims := make([]int64, x.Rank()), Dims(x)
	origin[axis], dims[axis] = start, Dim{count, axis, step}
	return g.View("", x, origin, dims)
}

// Box keeps a region.
func (g *Graph) Box(x *Node, r chunk.Region) *Node {
	origin, dims := make([]int64, len(r)), make([]Dim, len(r))
	for axis, s := range r {
		origin[axis], dims[axis] = s.Start, Dim{s.Count, axis, s.Step}
	}
	return g.View("", x, origin, dims)
}

// MoveAxis moves one axis to another place.
func (g *Graph) MoveAxis(x *Node, from, to int) *Node {
	dims := Dims(x)
	moved := dims[from]
	return g.View("", x, nil, slices.Insert(slices.Delete(dims, from, from+1), to, moved))
}
