package exec

import (
	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// constant is a tensor of one value.
type constant struct {
	Leaf
	element []byte
}

func (c constant) Read(_ *Task, _ *Node, _ chunk.Region, dst strided.Array) error {
	strided.Fill(dst, c.element)
	return nil
}

// Constant returns a tensor whose every element has the given bytes.
func (b *Builder) Constant(d chunk.DType, shape chunk.Shape, element []byte) *Node {
	type key struct {
		dtype          chunk.DType
		shape, element string
	}
	return b.Once(key{d, shape.String(), string(element)}, func() *Node {
		return b.Add(Node{DType: d, Shape: shape, Op: constant{element: element}})
	})
}

// literal is a tensor that the plan holds.
type literal struct {
	Leaf
	elements []byte
}

func (l literal) Read(_ *Task, n *Node, r chunk.Region, dst strided.Array) error {
	strided.Copy(dst, strided.Dense(l.elements, n.Size(), n.Shape).Box(r))
	return nil
}

// Literal returns a tensor of the given elements, in C order.
func (b *Builder) Literal(d chunk.DType, shape chunk.Shape, elements []byte) *Node {
	return b.Add(Node{DType: d, Shape: shape, Op: literal{elements: elements}})
}

// Layout says how an input's elements are kept, which decides what is efficient to read.
type Layout struct {
	DType chunk.DType `json:"dtype"`
	Shape chunk.Shape `json:"shape"`
	// Cell is the shape of the separately kept parts, or nil if there is one.
	Cell chunk.Shape `json:"cell,omitempty"`
	// Order lists the axes of a part from the outermost; nil is C order.
	Order []int `json:"order,omitempty"`
	// Packed says that a part can only be read whole.
	Packed bool `json:"packed,omitempty"`
	// Encoding is how the elements stand for other values, or nil if they stand for themselves.
	Encoding *Encoding `json:"encoding,omitempty"`
	// Dimensions names the axes of a job's input, or is nil. A format gives them in its Description.
	Dimensions []string `json:"dimensions,omitempty" fingerprint:"-"`
}

// KeyedName returns the name of the input that a program's name stands for, when it runs for one of several keys.
func KeyedName(name, key string) string { return name + ":" + key }

// Valid reports whether the layout is that of some tensor.
func (l Layout) Valid() bool {
	if l.DType == 0 || l.Shape.Check(l.DType) != nil || l.Cell.Check(l.DType) != nil {
		return false
	}
	return (l.Cell == nil || len(l.Cell) == len(l.Shape) && l.Cell.Size() >= min(l.Shape.Size(), 1)) && (l.Order == nil || strided.IsPermutation(l.Order, len(l.Shape)))
}

// input is a file or a stored tensor.
type input struct {
	Leaf
	name string
	cell chunk.Shape
	// plain says that it is one array in a local file.
	plain  bool
	packed bool
}

func (i *input) Read(t *Task, _ *Node, r chunk.Region, dst strided.Array) error {
	if unpacked := t.stage.unpacked[i.name]; unpacked != nil {
		return t.Read(unpacked, r, dst)
	}
	return t.IO.ReadInput(i.name, r, dst)
}

// Input returns the tensor that a task's IO knows by a name.
func (b *Builder) Input(name string, l Layout) *Node {
	type key struct{ name string }
	return b.Once(key{name}, func() *Node {
		plain := l.Cell == nil && !l.Packed
		if l.Cell == nil {
			l.Cell = strided.Cover(strided.Ones(len(l.Shape)), l.Shape)
		}
		grain := b.Run(l.Cell, l.Order, l.DType)
		if l.Packed && l.Cell.Size()*l.DType.Size() <= b.Light()/4 {
			grain = l.Cell
		}
		x := b.Add(Node{Name: name, DType: l.DType, Shape: l.Shape, Grain: grain, Op: &input{name: name, cell: l.Cell, plain: plain, packed: l.Packed}})
		if l.Packed {
			b.inputs[name] = &packedInput{node: x, layout: l}
		}
		return x
	})
}
