package expr

import (
	"slices"

	"outcore/chunk"
)

func init() {
	declare[Map]("map", anyNumber)
	declare[Where]("where", 3)
	declare[Cast]("cast", 1)
	declare[Bound]("bound", 1)
}

// Elementwise reports whether each element of a node depends only on those of its inputs at the same place, after
// they are broadcast.
func Elementwise(n *Node) bool {
	switch n.Op.(type) {
	case Map, Where, Cast, Bound, OrderKey:
		return true
	}
	return false
}

// Broadcast returns the shape that some shapes broadcast to, if they do.
func Broadcast(shapes ...chunk.Shape) (chunk.Shape, bool) {
	var result chunk.Shape
	for _, shape := range shapes {
		if len(shape) > len(result) {
			result = slices.Concat(slices.Repeat(chunk.Shape{1}, len(shape)-len(result)), result)
		}
		for i, n := range shape {
			if have := &result[len(result)-len(shape)+i]; *have == 1 {
				*have = n
			} else if n != 1 && n != *have {
				return nil, false
			}
		}
	}
	return result, true
}

// broadcastResult is the result of an elementwise operation.
func broadcastResult(d chunk.DType, inputs []*Node) (chunk.DType, chunk.Shape, error) {
	var shape chunk.Shape
	for _, x := range inputs {
		both, ok := Broadcast(shape, x.Shape)
		if !ok {
			return invalid("the shapes %v and %v cannot be broadcast together", shape, x.Shape)
		}
		shape = both
	}
	return d, shape, nil
}

// Map is an elementwise function, by its name in NumPy, of inputs that have one type.
type Map struct {
	Function string      `json:"function"`
	DType    chunk.DType `json:"dtype"`
}

func (m Map) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	for _, x := range inputs {
		if x.DType != inputs[0].DType {
			return invalid("%.40s needs inputs of one type, and has %v and %v", m.Function, inputs[0].DType, x.DType)
		}
	}
	return broadcastResult(m.DType, inputs)
}

// Where is its second input where its first is true, and else its third.
type Where struct{}

func (Where) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if inputs[0].DType != chunk.Bool || inputs[1].DType != inputs[2].DType {
		return invalid("where needs a condition of bool, and two choices of one type")
	}
	return broadcastResult(inputs[1].DType, inputs)
}

// Cast is its input as another type.
type Cast struct {
	DType chunk.DType `json:"dtype"`
}

func (c Cast) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	return c.DType, inputs[0].Shape, nil
}

// Cast returns x as a type.
func (g *Graph) Cast(x *Node, d chunk.DType) *Node {
	if x.DType == d {
		return x
	}
	return g.Named("astype", Cast{d}, x)
}

// Bound is int64 indices into a Length, with the negative ones counted from the end. The job fails at one that is out
// of bounds, or that would be with Reach added.
type Bound struct {
	Length int64 `json:"length"`
	Reach  int64 `json:"reach,omitempty"`
}

func (b Bound) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if inputs[0].DType != chunk.Int64 || b.Length < 0 || b.Reach < 0 {
		return invalid("bound needs indices of int64, and a length and a reach that are not negative")
	}
	return chunk.Int64, inputs[0].Shape, nil
}
