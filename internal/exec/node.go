// Package exec turns a graph of lazy tensors into stages of tasks, and evaluates a task.
//
// A Node can produce any strided region of itself by reading regions of its inputs, so a chain of nodes runs as one
// pass. Where that would repeat work, the Builder puts a spill in the chain: a node that an earlier stage has written
// to scratch files. A task is one tile of a stage's node. Building is deterministic, so every process derives the same
// plan from the same program.
package exec

import (
	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Node is a lazy tensor. It does not change once a Builder has returned it.
type Node struct {
	Name   string // for people; empty for a step that is not worth showing
	DType  chunk.DType
	Shape  chunk.Shape
	Inputs []*Node
	Op     Op
	// Grain is the smallest box that is efficient to read. Nil means a single element.
	Grain chunk.Shape
	// Heavy says that the node, or one below it, uses the task's workspace and repeats much work if read in boxes
	// smaller than its grain.
	Heavy bool
	// Buffered says that the node holds buffers from Task.Buffer while it reads its inputs.
	Buffered bool
	// Fuses says that the node is a Guesser only because it shares reads, and that its Needs are exact.
	Fuses bool

	depth int // buffered nodes on the longest path down, this one included
	paths int // leaves that a read reaches, counted with repeats
}

// Op is what a node does.
type Op interface {
	// Read writes a region of n, which is not empty, to dst.
	Read(t *Task, n *Node, r chunk.Region, dst strided.Array) error
	// Needs names regions of n's inputs that hold all that a read of r, or of any part of it, touches.
	Needs(n *Node, r chunk.Region, need Need)
}

// Need is told of a region of a node.
type Need func(*Node, chunk.Region)

// Guesser is an Op that reads far less than it needs to have at hand.
type Guesser interface {
	// Guess names regions of about the size and place of those that a read of r touches.
	Guess(n *Node, r chunk.Region, need Need)
}

// Skipper is an Op that may leave gaps in the regions that it needs.
type Skipper interface {
	// Density returns the share of those regions that a read of r touches.
	Density(r chunk.Region) float64
}

// Rebaser is an Op that only rearranges its one input.
type Rebaser interface {
	// Over returns the same view as n of another input of the same shape.
	Over(b *Builder, n, input *Node) *Node
}

// Leaf is embedded by an Op that has no inputs.
type Leaf struct{}

// Needs names nothing.
func (Leaf) Needs(*Node, chunk.Region, Need) {}

// Rank returns the number of axes.
func (n *Node) Rank() int { return len(n.Shape) }

// Size returns the bytes in an element.
func (n *Node) Size() int64 { return n.DType.Size() }

// Bytes returns the bytes in all elements.
func (n *Node) Bytes() int64 { return n.Shape.Size() * n.Size() }

// density is that of a Skipper, and 1 for any other node.
func (n *Node) density(r chunk.Region) float64 {
	if skipper, ok := n.Op.(Skipper); ok {
		return skipper.Density(r)
	}
	return 1
}

// walk reports the regions of leaves that a read of r reaches: all that it could, or a guess at those that it does.
func (n *Node) walk(r chunk.Region, guess bool, leaf Need) {
	n.weigh(r, guess, 1, func(n *Node, r chunk.Region, _ float64) { leaf(n, r) })
}

// weigh is walk, and with a guess gives the share of each region that is touched.
func (n *Node) weigh(r chunk.Region, guess bool, share float64, leaf func(*Node, chunk.Region, float64)) {
	if r.Shape().Size() == 0 {
		return
	}
	if guess {
		share *= n.density(r)
	}
	below := func(input *Node, r chunk.Region) { input.weigh(r, guess, share, leaf) }
	if guesser, ok := n.Op.(Guesser); ok && guess {
		guesser.Guess(n, r, below)
	} else if len(n.Inputs) > 0 {
		n.Op.Needs(n, r, below)
	} else {
		leaf(n, r, share)
	}
}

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
}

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
	name   string
	packed *Layout // until the plan has decided how to read it
}

func (i *input) Read(t *Task, _ *Node, r chunk.Region, dst strided.Array) error {
	return t.IO.ReadInput(i.name, r, dst)
}

// Input returns the tensor that a task's IO knows by a name.
func (b *Builder) Input(name string, l Layout) *Node {
	op, cell := &input{name: name}, strided.Cover(strided.Ones(len(l.Shape)), l.Shape)
	if l.Cell != nil {
		cell = l.Cell
	}
	grain := b.Run(cell, l.Order, l.DType)
	if l.Cell = cell; l.Packed {
		if op.packed = &l; cell.Size()*l.DType.Size() <= b.Light()/4 {
			grain = cell
		}
	}
	return b.Add(Node{Name: name, DType: l.DType, Shape: l.Shape, Grain: grain, Op: op})
}
