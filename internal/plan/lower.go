package plan

import (
	"reflect"

	"outcore/internal/exec"
	"outcore/internal/expr"
)

// lowering is how one logical operation becomes nodes of package exec.
type lowering struct {
	reading reading
	build   func(r *round, n *expr.Node, inputs []*exec.Node) *exec.Node
}

// reading says when an operation reads its inputs.
type reading bool

const (
	// inConsumers is for one that computes each region from about as much of its inputs, whenever that is read.
	inConsumers reading = false
	// inOwnPass is for one that goes over all of its inputs, once, whatever reads it.
	inOwnPass reading = true
)

var lowerings = map[reflect.Type]lowering{}

// lowers registers the lowering of an operation. Build is not called for a node without elements. It is given the
// lowered inputs, and refuses a node with expr.Fail.
func lowers[T expr.Op](when reading, build func(r *round, n *expr.Node, op T, inputs []*exec.Node) *exec.Node) {
	lowerings[reflect.TypeFor[T]()] = lowering{when, func(r *round, n *expr.Node, inputs []*exec.Node) *exec.Node {
		return build(r, n, n.Op.(T), inputs)
	}}
}

func loweringOf(n *expr.Node) lowering { return lowerings[reflect.TypeOf(n.Op)] }

// lowerNode builds the node of package exec that computes a logical one, whose inputs are lowered.
func (r *round) lowerNode(n *expr.Node) *exec.Node {
	if n.Shape.Size() == 0 {
		return r.b.Constant(n.DType, n.Shape, nil)
	}
	inputs := make([]*exec.Node, len(n.Inputs))
	for i, x := range n.Inputs {
		inputs[i] = r.lowered[x]
	}
	return loweringOf(n).build(r, n, inputs)
}
