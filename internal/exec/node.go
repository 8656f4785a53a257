// Package exec is the physical form of a program: nodes that can be evaluated within a budget, cut into stages of tasks.
//
// A Node can produce any strided region of itself by reading regions of its inputs, so a chain of nodes runs as one
// pass. A spill breaks the chain: it is a node that an earlier stage has written to scratch files. A task is one tile of
// a stage's node. The packages below this one hold the nodes, and package plan chooses among them. Building is
// deterministic, so every process derives the same plan from the same program.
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

	depth  int // buffered nodes on the longest path down, this one included
	height int // nodes below it on the longest path down
	paths  int // leaves that a read reaches, counted with repeats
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
	if r.Shape().Size() == 0 {
		return
	}
	below := func(input *Node, r chunk.Region) { input.walk(r, guess, leaf) }
	if guesser, ok := n.Op.(Guesser); ok && guess {
		guesser.Guess(n, r, below)
	} else if len(n.Inputs) > 0 {
		n.Op.Needs(n, r, below)
	} else {
		leaf(n, r)
	}
}
