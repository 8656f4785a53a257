package plan

import (
	"slices"

	"outcore/internal/expr"
)

// pushTransposes moves a transpose or a flip below the elementwise steps that it is applied to, where those are also
// read as they are. Rounds of x = (x + x.T) / 2 then become one map of x and x.T, and not a shuffle for each round.
func pushTransposes(w *rewriter, n *expr.Node) *expr.Node {
	v, ok := n.Op.(expr.View)
	if !ok || !isReorientation(n, v) || !expr.Elementwise(n.Inputs[0]) || w.consumers[n.Inputs[0]] < 2 {
		return n
	}
	x := n.Inputs[0]
	if w.multiplied { // and c.T @ c is seen to be symmetric only while both operands are views of c
		w.declined("%v stays above %v, as a product reads its operands in either order", n, x)
		return n
	}
	steps, leaves := w.elementwiseSteps(x)
	if steps == nil {
		w.declined("%v stays above %v, which has too many steps to compute twice", n, x)
		return n
	}
	moved, large, fresh := map[*expr.Node]*expr.Node{}, 0, 0
	for _, leaf := range leaves {
		if moved[leaf] = w.viewOfOperand(n, v, leaf); leaf.Shape.Size() == x.Shape.Size() {
			if large++; !slices.Contains(leaves, moved[leaf]) {
				fresh++
			}
		}
	}
	// Left where it is, the view is one more way to read one tensor. Pushed, it must not be more.
	if fresh > 1 && fresh > large-fresh || large+fresh > maxOrientedLeaves {
		w.declined("%v stays above %v, or else %d of its operands would be read in another order", n, x, fresh)
		return n
	}
	for _, step := range steps {
		inputs := make([]*expr.Node, len(step.Inputs))
		for i, input := range step.Inputs {
			inputs[i] = moved[input]
		}
		moved[step] = w.g.With(step, inputs...)
	}
	w.applied("%v moves below %d elementwise steps", n, len(steps))
	return moved[x]
}

const (
	maxOrientedSteps  = 256
	maxOrientedLeaves = 8
)

// isReorientation reports whether a view has each element of its input once, and as many axes.
func isReorientation(n *expr.Node, v expr.View) bool {
	x, used := n.Inputs[0], map[int]bool{}
	for _, d := range v.Dims {
		if d.Len > 1 {
			if d.Step != 1 && d.Step != -1 || used[d.From] || d.Len != x.Shape[d.From] {
				return false
			}
			used[d.From] = true
		}
	}
	return n.Rank() == x.Rank() && n.Shape.Size() == x.Shape.Size() && len(used) > 0
}

// elementwiseSteps returns the steps of x's shape that compute it, inputs first, and their other inputs. It returns nil
// if the steps are too many.
func (w *rewriter) elementwiseSteps(x *expr.Node) (steps, leaves []*expr.Node) {
	count := 0
	steps = expr.Reachable([]*expr.Node{x}, func(n *expr.Node) bool {
		isStep := expr.Elementwise(n) && slices.Equal(n.Shape, x.Shape) && (n == x || w.lowered[n] == nil)
		if isStep {
			count++
		} else if !slices.Contains(leaves, n) {
			leaves = append(leaves, n)
		}
		return !isStep || count > maxOrientedSteps
	})
	if count > maxOrientedSteps {
		return nil, nil
	}
	return steps, leaves
}

// viewOfOperand returns the view n of an operand that is broadcast to the shape of n's input.
func (w *rewriter) viewOfOperand(n *expr.Node, v expr.View, operand *expr.Node) *expr.Node {
	if operand.Rank() == 0 {
		return operand
	}
	missing := len(v.Origin) - operand.Rank()
	origin, dims := slices.Clone(v.Origin[missing:]), slices.Clone(v.Dims)
	for axis, length := range operand.Shape {
		origin[axis] = min(origin[axis], length-1)
	}
	for axis, d := range dims {
		if d.Step == 0 || d.From < missing || operand.Shape[d.From-missing] == 1 {
			dims[axis] = expr.Dim{Len: 1}
		} else {
			dims[axis].From -= missing
		}
	}
	return w.g.View(n.Label, operand, origin, dims)
}
