package expr

import (
	"math"
	"slices"

	"outcore/chunk"
)

func init() {
	declare[Reshape]("reshape", 1)
	declare[Pad]("pad", 1)
	declare[Repeat]("repeat", 1)
	declare[Concat]("concat", anyNumber)
	declare[Edges]("edges", 1)
}

// Reshape gives the elements of its input, in C order, another shape of the same size.
type Reshape struct {
	Shape chunk.Shape `json:"shape"`
}

func (r Reshape) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if r.Shape.Size() != inputs[0].Shape.Size() {
		return invalid("cannot reshape %v into %v", inputs[0].Shape, r.Shape)
	}
	return inputs[0].DType, r.Shape, nil
}

// Reshape returns x in a shape. One that only adds or drops axes of length 1 is a view.
func (g *Graph) Reshape(x *Node, shape chunk.Shape) *Node {
	return g.reshape(x.Bare(), shape).WithAxes(reshapedAxes(x, shape))
}

func (g *Graph) reshape(x *Node, shape chunk.Shape) *Node {
	if _, ok := x.Op.(Reshape); ok {
		x = x.Inputs[0]
	}
	long := slices.DeleteFunc(Dims(x), func(d Dim) bool { return d.Len == 1 })
	dims := make([]Dim, len(shape))
	for axis, n := range shape {
		switch {
		case n == 1:
			dims[axis].Len = 1
		case len(long) > 0 && long[0].Len == n:
			dims[axis], long = long[0], long[1:]
		default:
			return g.Add(Reshape{slices.Clone(shape)}, x)
		}
	}
	if len(long) > 0 {
		return g.Add(Reshape{slices.Clone(shape)}, x)
	}
	return g.View("", x, nil, dims)
}

// Flatten returns the elements of x along one axis.
func (g *Graph) Flatten(x *Node) *Node { return g.Reshape(x, chunk.Shape{x.Shape.Size()}) }

// Pad extends one axis.
type Pad struct {
	Axis   int   `json:"axis"`
	Before int64 `json:"before"`
	After  int64 `json:"after"`
	// Mode is constant, edge, reflect, symmetric or wrap, as in NumPy.
	Mode string `json:"mode"`
	// Values are the elements before and after, for the mode constant.
	Values [2][]byte `json:"values,omitzero"`
}

func (p Pad) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x := inputs[0]
	if err := checkAxes(x, p.Axis); err != nil {
		return 0, nil, err
	}
	length := x.Shape[p.Axis]
	switch {
	case p.Before < 0 || p.After < 0 || p.After > math.MaxInt64-length || p.Before > math.MaxInt64-length-p.After:
		return invalid("cannot pad by %d and %d", p.Before, p.After)
	case p.Mode == "constant":
		if int64(len(p.Values[0])) != x.Size() || int64(len(p.Values[1])) != x.Size() {
			return invalid("the mode constant needs two values of %v", x.DType)
		}
	case !slices.Contains([]string{"edge", "reflect", "symmetric", "wrap"}, p.Mode):
		return invalid("pad has no mode %.40q", p.Mode)
	case length == 0 && p.Before+p.After > 0:
		return invalid("axis %d is empty, so the mode %q has nothing to extend it with", p.Axis, p.Mode)
	}
	return x.DType, x.Shape.With(p.Axis, p.Before+length+p.After), nil
}

// Pad returns x with one axis extended.
func (g *Graph) Pad(x *Node, p Pad) *Node {
	if p.Before == 0 && p.After == 0 {
		return x
	}
	return g.Add(p, x)
}

// Repeat repeats each element along an axis.
type Repeat struct {
	Axis  int   `json:"axis"`
	Times int64 `json:"times"`
}

func (r Repeat) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x := inputs[0]
	if err := checkAxes(x, r.Axis); err != nil {
		return 0, nil, err
	} else if r.Times < 0 || r.Times > math.MaxInt64/max(x.Shape[r.Axis], 1) {
		return invalid("cannot repeat %d elements %d times", x.Shape[r.Axis], r.Times)
	}
	return x.DType, x.Shape.With(r.Axis, x.Shape[r.Axis]*r.Times), nil
}

// Concat joins tensors of one type, whose shapes differ only along an axis.
type Concat struct {
	Axis int `json:"axis"`
}

func (c Concat) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	first, length := inputs[0], int64(0)
	for _, x := range inputs {
		if err := checkAxes(x, c.Axis); err != nil {
			return 0, nil, err
		}
		agree := x.DType == first.DType && slices.Equal(x.Shape.With(c.Axis, 0), first.Shape.With(c.Axis, 0))
		if !agree || x.Shape[c.Axis] > math.MaxInt64-length {
			return invalid("cannot join %v and %v along axis %d", first, x, c.Axis)
		}
		length += x.Shape[c.Axis]
	}
	return first.DType, first.Shape.With(c.Axis, length), nil
}

// Concat joins one tensor or more.
func (g *Graph) Concat(parts []*Node, axis int) *Node {
	if len(parts) == 1 {
		return parts[0]
	}
	return g.Named("concatenate", Concat{axis}, parts...)
}

// Edges keeps only the first and last Keep elements of each axis that has more: what is printed of a large tensor.
type Edges struct {
	Keep int64 `json:"keep"`
}

func (e Edges) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if e.Keep < 1 || e.Keep > math.MaxInt32 {
		return invalid("cannot keep %d elements at each end", e.Keep)
	}
	shape := slices.Clone(inputs[0].Shape)
	for axis, n := range shape {
		shape[axis] = min(n, 2*e.Keep)
	}
	return inputs[0].DType, shape, nil
}
