// Package expr is the logical graph of a program: what to compute, and nothing of how. A node is plain data: an
// operation with its attributes, its inputs, a type and a shape. It knows no budget, tile or file. Equal subgraphs are
// one node, so comparing the pointers of bare nodes compares computations.
//
// NumPy's rules are applied before a node is made, in package ops. So the operations here are few and strict: none
// promotes types, and none takes a negative axis.
package expr

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"outcore/chunk"
)

// Node is a tensor. It does not change once a Graph has returned it.
type Node struct {
	// ID is the node's place in its graph, which is after those of its inputs.
	ID     int
	Op     Op
	Inputs []*Node
	DType  chunk.DType
	Shape  chunk.Shape
	// Label is what the program called the operation, if that says more than its opcode.
	Label string
	// Axes has the names of its dimensions, and is nil if it has none; see Axis. The nodes in Inputs never have any.
	Axes []Axis

	bare *Node
}

// Op is an operation and its attributes: a struct of plain data that JSON can hold.
type Op interface {
	// result returns the type and shape that the operation gives, or why it cannot take the inputs.
	result(inputs []*Node) (chunk.DType, chunk.Shape, error)
}

// Rank returns the number of axes.
func (n *Node) Rank() int { return len(n.Shape) }

// Size returns the bytes in an element.
func (n *Node) Size() int64 { return n.DType.Size() }

// Bytes returns the bytes in all elements.
func (n *Node) Bytes() int64 { return n.Shape.Size() * n.Size() }

// Opcode returns the name of the node's operation in the JSON form.
func (n *Node) Opcode() string { return signatures[reflect.TypeOf(n.Op)].opcode }

// Name returns the node's label, or else its opcode.
func (n *Node) Name() string { return cmp.Or(n.Label, n.Opcode()) }

// String describes the node for people.
func (n *Node) String() string { return fmt.Sprintf("%s %v%v", n.Name(), n.DType, n.Shape) }

// anyNumber is the arity of an operation that takes one input or more.
const anyNumber = -1

type signature struct {
	opcode string
	arity  int
}

var (
	signatures = map[reflect.Type]signature{}
	opcodes    = map[string]reflect.Type{}
)

// declare gives an operation its opcode and its number of inputs.
func declare[T Op](opcode string, arity int) {
	signatures[reflect.TypeFor[T]()], opcodes[opcode] = signature{opcode, arity}, reflect.TypeFor[T]()
}

// Error is what a Graph panics with when it cannot make a node.
type Error struct{ error }

// Fail panics with an Error.
func Fail(err error) { panic(Error{err}) }

// Catch is deferred to return an Error that was panicked with.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case Error:
		*err = cause
	default:
		panic(cause)
	}
}

// Unwrap returns the cause.
func (e Error) Unwrap() error { return e.error }

// Graph makes nodes. It is not safe for concurrent use.
type Graph struct {
	// Limit, if not zero, is the most steps that the graph takes. A step is a request for a node, whether or not it exists.
	Limit int
	// Dimensions, if not nil, names the axes of the inputs that Unmarshal meets.
	Dimensions func(input string) []string

	steps     int
	made      int // nodes, with those that Retain has forgotten
	footprint int64
	nodes     map[digest]*Node
}

// digest tells a node from every other.
type digest [16]byte

// NewGraph returns an empty graph.
func NewGraph() *Graph { return &Graph{nodes: map[digest]*Node{}} }

// Unlimited calls do, whose steps do not count toward the limit.
func (g *Graph) Unlimited(do func()) {
	limit, steps := g.Limit, g.steps
	defer func() { g.Limit, g.steps = limit, steps }()
	g.Limit = 0
	do()
}

// Len returns the number of nodes.
func (g *Graph) Len() int { return len(g.nodes) }

// Add returns the node of an operation on some inputs, which is made only if the graph has no equal one.
func (g *Graph) Add(op Op, inputs ...*Node) *Node { return g.Named("", op, inputs...) }

// Named is Add with a label, which an existing node does not take.
func (g *Graph) Named(label string, op Op, inputs ...*Node) *Node {
	n, err := g.add(label, op, inputs)
	if err != nil {
		Fail(err)
	}
	return n
}

// With returns the node that is n on other inputs.
func (g *Graph) With(n *Node, inputs ...*Node) *Node {
	if slices.Equal(inputs, n.Inputs) {
		return n
	}
	switch op := n.Op.(type) {
	case View:
		return g.View(n.Label, inputs[0], op.Origin, op.Dims)
	case Reshape:
		return g.Reshape(inputs[0], op.Shape)
	}
	return g.Named(n.Label, n.Op, inputs...)
}

func (g *Graph) add(label string, op Op, inputs []*Node) (*Node, error) {
	if g.steps++; g.Limit > 0 && g.steps > g.Limit {
		return nil, fmt.Errorf("the program has more than %d operations, which is the limit for this --memory; "+
			"give each thread more, or run the program as several jobs", g.Limit)
	}
	s := signatures[reflect.TypeOf(op)]
	attributes, err := json.Marshal(op)
	if err != nil {
		return nil, err
	}
	text := append(attributes, s.opcode...)
	for _, x := range inputs {
		text = binary.LittleEndian.AppendUint64(text, uint64(x.ID))
	}
	sum := sha256.Sum256(text)
	key := digest(sum[:])
	if n := g.nodes[key]; n != nil {
		return n.WithAxes(axesOf(n, inputs)), nil
	}
	if len(inputs) != s.arity && (s.arity != anyNumber || len(inputs) == 0) {
		return nil, fmt.Errorf("%s cannot take %d inputs", s.opcode, len(inputs))
	}
	d, shape, err := op.result(inputs)
	if err == nil && (d < chunk.Bool || d > chunk.Complex128) {
		err = fmt.Errorf("%s needs a dtype", s.opcode)
	}
	if err == nil {
		err = shape.Check(d)
	}
	if err != nil {
		return nil, err
	}
	n := &Node{ID: g.made, Op: op, Inputs: slices.Clone(inputs), DType: d, Shape: shape, Label: label}
	for i, x := range inputs {
		n.Inputs[i] = x.Bare()
	}
	g.nodes[key] = n
	g.made++
	g.footprint += n.footprint()
	return n.WithAxes(axesOf(n, inputs)), nil
}

// Reachable returns the nodes that some roots are computed from, and the roots, each after its inputs. It leaves out a
// node for which skip is true, and does not look below it. A nil skip leaves out none.
func Reachable(roots []*Node, skip func(*Node) bool) (nodes []*Node) {
	seen, stack := map[*Node]bool{}, slices.Clone(roots)
	for len(stack) > 0 {
		n := stack[len(stack)-1].Bare()
		stack = stack[:len(stack)-1]
		if !seen[n] && (skip == nil || !skip(n)) {
			seen[n] = true
			nodes, stack = append(nodes, n), append(stack, n.Inputs...)
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return a.ID - b.ID })
	return nodes
}

// checkAxes reports whether a tensor has each of some axes.
func checkAxes(x *Node, axes ...int) error {
	for i, axis := range axes {
		if axis < 0 || axis >= x.Rank() || slices.Contains(axes[:i], axis) {
			return fmt.Errorf("axis %d is given twice, or is out of bounds for a tensor of rank %d", axis, x.Rank())
		}
	}
	return nil
}

// invalid is the result of an operation that cannot take its inputs.
func invalid(format string, args ...any) (chunk.DType, chunk.Shape, error) {
	return 0, nil, fmt.Errorf(format, args...)
}
