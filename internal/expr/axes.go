package expr

import (
	"encoding/binary"
	"slices"

	"outcore/chunk"
)

// Names do not change what is computed, so they are no part of a node's identity. A tensor whose axes have names is a
// copy of a bare node, with the same ID, and with Axes. Each operation works out its result's from its inputs'.

// Axis is what is known of an axis besides its length.
type Axis struct {
	// Name is that of the dimension, or empty.
	Name string `json:"name,omitempty"`
	// Positions has those of each operand that has any. A coordinate holds for the axis if they all pick the same of it.
	Positions []Positions `json:"positions,omitempty"`
	// parts are the axes that a reshape has merged into this one, and that another can take apart again.
	parts []part
}

type part struct {
	Axis
	length int64
}

// Bare returns the node without the names of its axes, which is what its consumers have as their input.
func (n *Node) Bare() *Node {
	if n.bare != nil {
		return n.bare
	}
	return n
}

// WithAxes returns the node with other axes: one for each that it has, or none.
func (n *Node) WithAxes(axes []Axis) *Node {
	if !slices.ContainsFunc(axes, Axis.isKnown) {
		return n.Bare()
	}
	named := *n
	named.Axes, named.bare = axes, n.Bare()
	return &named
}

// WithDimensions returns an input, whose axes have some names and their own positions.
func (n *Node) WithDimensions(names []string) *Node {
	input, isInput := n.Op.(Input)
	if !isInput || len(names) != n.Rank() {
		return n
	}
	axes := make([]Axis, len(names))
	for axis, name := range names {
		if name != "" {
			axes[axis] = Axis{Name: name, Positions: []Positions{{{input.Name, axis, 0, 1, n.Shape[axis]}}}}
		}
	}
	return n.WithAxes(axes)
}

// Renamed returns the node with a name for each axis, or as it is for none. An axis that gets another name than it had
// loses its positions.
func (n *Node) Renamed(names []string) *Node {
	axes := n.EveryAxis()
	for axis, name := range names {
		if name != axes[axis].Name {
			axes[axis] = Axis{Name: name}
		}
	}
	return n.WithAxes(axes)
}

// Dimensions returns the name of each axis, or nil if none has one.
func (n *Node) Dimensions() []string { return Names(n.Axes) }

// Names returns the name of each of some axes, or nil if none has one.
func Names(axes []Axis) (names []string) {
	if !slices.ContainsFunc(axes, func(a Axis) bool { return a.Name != "" }) {
		return nil
	}
	for _, a := range axes {
		names = append(names, a.Name)
	}
	return names
}

// EveryAxis returns a copy of Axes that has an item for each axis, even if nothing is known of any.
func (n *Node) EveryAxis() []Axis {
	axes := make([]Axis, n.Rank())
	copy(axes, n.Axes)
	return axes
}

func (a Axis) isKnown() bool { return a.Name != "" || a.parts != nil }

// Unplaced returns the axis once its indices no longer stand for an input's, as after a sort.
func (a Axis) Unplaced() Axis { return Axis{Name: a.Name} }

// picked returns the axis with some function of its positions, which may return nil.
func (a Axis) picked(pick func(Positions) Positions) Axis {
	result := a.Unplaced()
	for _, p := range a.Positions {
		if p = pick(p); p == nil {
			return a.Unplaced()
		}
		result.Positions = append(result.Positions, p)
	}
	return result
}

// maxOperands is the most operands whose positions an axis keeps.
const maxOperands = 16

// agreed returns the axis along which some others lie side by side. It has no name if they have different ones.
func agreed(axes []Axis) (result Axis) {
	for _, a := range axes {
		if !result.isKnown() {
			result = a
			continue
		} else if a.isKnown() && a.Name != result.Name {
			return Axis{}
		}
		for _, p := range a.Positions {
			known := slices.ContainsFunc(result.Positions, func(q Positions) bool { return slices.Equal(p, q) })
			if !known && len(result.Positions) < maxOperands {
				result.Positions = append(slices.Clip(result.Positions), p)
			}
		}
		if a.parts != nil && !slices.EqualFunc(a.parts, result.parts, func(p, q part) bool { return p.length == q.length && p.Name == q.Name }) {
			return Axis{}
		}
	}
	return result
}

// broadcastAxes returns the axes of a shape that some tensors are broadcast to.
func broadcastAxes(shape chunk.Shape, inputs []*Node) []Axis {
	axes := make([]Axis, len(shape))
	for axis, length := range shape {
		var aligned []Axis
		for _, x := range inputs {
			if own := axis - len(shape) + x.Rank(); own >= 0 && x.Axes != nil && x.Shape[own] == length {
				aligned = append(aligned, x.Axes[own])
			}
		}
		axes[axis] = agreed(aligned)
	}
	return axes
}

// axesOf returns the axes of a node, given its inputs with theirs.
func axesOf(n *Node, inputs []*Node) []Axis {
	if !slices.ContainsFunc(inputs, func(x *Node) bool { return x.Axes != nil }) {
		return nil
	} else if Elementwise(n) {
		return broadcastAxes(n.Shape, inputs)
	}
	x, axes := inputs[0], inputs[0].EveryAxis()
	unplace := func(along ...int) []Axis {
		for _, axis := range along {
			axes[axis] = axes[axis].Unplaced()
		}
		return axes
	}
	switch op := n.Op.(type) {
	case Filter, Label, Overlay, Scatter, CumulativeSum, CumulativeProduct:
		return axes
	case SearchSorted, IsIn, Bin, Interpolate:
		return inputs[len(inputs)-1].Axes
	case View:
		return viewAxes(x, op.Origin, op.Dims)
	case Reshape:
		return reshapedAxes(x, op.Shape)
	case Concat:
		return joinedAxes(inputs, op.Axis)
	case Pad:
		axes[op.Axis] = axes[op.Axis].picked(op.positions)
		return axes
	case Take:
		axes[op.Axis] = axes[op.Axis].picked(func(p Positions) Positions { return takeLiteral(p, inputs[1]) })
		return axes
	case Reduce:
		return unplace(op.Axes...)
	case Sort:
		return unplace(op.Axis)
	case TopK:
		return unplace(op.Axis)
	case Repeat:
		return unplace(op.Axis)
	case Expand:
		return unplace(op.Axis)
	case Rolling:
		return unplace(op.Axis)
	case GroupSort:
		return unplace(op.Axis)
	case Zoom:
		for axis := range axes {
			unplace(axis)
		}
		return axes
	case Bitcast:
		if n.Size() != x.Size() {
			axes[len(axes)-1] = Axis{}
		}
		return axes
	case Fourier, Neighbours:
		axes[len(axes)-1] = Axis{}
		return axes
	case GroupReduce:
		return slices.Replace(axes, op.Axis, op.Axis+inputs[1].Rank(), Axis{})
	case MatMul:
		right, last := inputs[1].EveryAxis(), len(axes)-1
		for axis := range last - 1 {
			axes[axis] = agreed([]Axis{axes[axis], right[axis]})
		}
		axes[last] = right[last]
		return axes
	}
	return nil
}

// viewAxes returns the axes of a view as it was asked for, in which one of length 1 still says where it is from.
func viewAxes(x *Node, origin []int64, dims []Dim) []Axis {
	if x.Axes == nil {
		return nil
	}
	axes, first := make([]Axis, len(dims)), map[int]int{}
	for axis, d := range dims {
		if d.Step == 0 {
			continue
		}
		if earlier, isWindow := first[d.From]; isWindow {
			axes[earlier] = axes[earlier].Unplaced()
			continue
		}
		first[d.From], axes[axis] = axis, x.Axes[d.From]
		if d.Len != x.Shape[d.From] || d.Step != 1 {
			axes[axis] = axes[axis].picked(func(p Positions) Positions { return p.slice(origin[d.From], d.Step, d.Len) })
		}
	}
	return axes
}

func joinedAxes(inputs []*Node, along int) []Axis {
	axes := make([]Axis, inputs[0].Rank())
	for axis := range axes {
		var aligned []Axis
		var pieces []Positions
		for _, x := range inputs {
			a := x.EveryAxis()[axis]
			if axis == along {
				if len(a.Positions) > 0 && !a.isAmbiguous() {
					pieces = append(pieces, a.Positions[0])
				}
				a = a.Unplaced()
			}
			aligned = append(aligned, a)
		}
		if axes[axis] = agreed(aligned); len(pieces) == len(inputs) && axes[axis].Name != "" {
			if joined := joinPositions(pieces...); joined != nil {
				axes[axis].Positions = []Positions{joined}
			}
		}
	}
	return axes
}

// isAmbiguous reports whether operands have different positions in one input, as in x[1:] - x[:-1].
func (a Axis) isAmbiguous() bool {
	for i, p := range a.Positions {
		if slices.ContainsFunc(a.Positions[:i], func(q Positions) bool { return q[0].Input == p[0].Input }) {
			return true
		}
	}
	return false
}

// positions follows an axis that is wrapped round, as roll does. What any other mode adds has none.
func (p Pad) positions(of Positions) Positions {
	length := of.Len()
	if p.Mode != "wrap" || p.Before > length || p.After > length {
		return nil
	}
	return joinPositions(of.slice(length-p.Before, 1, p.Before), of, of.slice(0, 1, p.After))
}

// takeLiteral returns the positions at some indices, if the program spells those out.
func takeLiteral(p Positions, indices *Node) Positions {
	literal, ok := indices.Op.(Literal)
	if !ok {
		return nil
	}
	listed := make([]int64, indices.Shape[0])
	if _, err := binary.Decode(literal.Elements, binary.LittleEndian, listed); err != nil {
		return nil
	}
	return p.take(listed)
}

// reshapedAxes keeps each axis that has the same length, and as many elements before it, in both shapes.
func reshapedAxes(x *Node, shape chunk.Shape) []Axis {
	if x.Axes == nil || slices.Equal(x.Shape, shape) {
		return x.Axes
	} else if shape.Size() == 0 {
		return nil
	}
	var parts []part
	for axis, a := range x.Axes {
		if a.parts != nil {
			parts = append(parts, a.parts...)
		} else {
			parts = append(parts, part{a, x.Shape[axis]})
		}
	}
	// By the product of the lengths before them: the place of each longer part, and the parts of length 1.
	starts, short, before := map[int64]int{}, map[int64][]Axis{}, int64(1)
	for i, p := range parts {
		if p.length == 1 {
			short[before] = append(short[before], p.Axis)
		}
		starts[before] = i
		before *= p.length
	}
	starts[before] = len(parts)
	axes := make([]Axis, len(shape))
	for axis, before := 0, int64(1); axis < len(shape); {
		if count := countOnes(shape[axis:]); count > 0 {
			copy(axes[axis:], matchShort(short[before], count))
			axis += count
			continue
		}
		from, begins := starts[before]
		before *= shape[axis]
		if to, ends := starts[before]; begins && ends {
			axes[axis] = merged(parts[from : to-len(short[before])])
		}
		axis++
	}
	return axes
}

// countOnes returns how many lengths of 1 a shape starts with.
func countOnes(shape chunk.Shape) (count int) {
	for count < len(shape) && shape[count] == 1 {
		count++
	}
	return count
}

// matchShort returns the neighbouring axes of length 1 that some number of such stand for, if that can be told.
func matchShort(axes []Axis, count int) []Axis {
	if len(axes) != count {
		axes = slices.DeleteFunc(slices.Clone(axes), func(a Axis) bool { return !a.isKnown() })
	}
	if len(axes) != count {
		return nil
	}
	return axes
}

func merged(parts []part) Axis {
	if len(parts) == 1 {
		return parts[0].Axis
	} else if !slices.ContainsFunc(parts, part.isKnown) {
		return Axis{}
	}
	return Axis{parts: parts}
}
