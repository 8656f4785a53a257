package plan

import (
	"cmp"
	"fmt"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/generate"
	"outcore/internal/exec/matmul"
	"outcore/internal/exec/neighbourhood"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/sorting"
	"outcore/internal/exec/view"
	"outcore/internal/expr"
)

// lowerNode builds the node of package exec that computes a logical one, whose inputs are lowered.
func (r *round) lowerNode(n *expr.Node) (*exec.Node, error) {
	if n.Shape.Size() == 0 {
		return r.b.Constant(n.DType, n.Shape, nil), nil
	} else if len(n.Inputs) == 0 {
		return r.lowerSource(n)
	}
	b, inputs := r.b, make([]*exec.Node, len(n.Inputs))
	for i, x := range n.Inputs {
		inputs[i] = r.lowered[x]
	}
	if expr.Elementwise(n) {
		k, err := kernelOf(n)
		if err != nil {
			return nil, err
		}
		return elementwise.Apply(b, cmp.Or(n.Label, n.Opcode()), k, inputs...), nil
	}
	x := inputs[0]
	switch op := n.Op.(type) {
	case expr.View:
		dims := make([]view.Dim, len(op.Dims))
		for axis, d := range op.Dims {
			dims[axis] = view.Dim(d)
		}
		return view.Affine(b, n.Label, x, op.Origin, dims), nil
	case expr.Reshape:
		return view.Reshape(b, x, op.Shape), nil
	case expr.Pad:
		return view.Pad(b, x, view.Padding{Axis: op.Axis, Before: op.Before, After: op.After, Mode: view.Mode(op.Mode), Values: op.Values}), nil
	case expr.Repeat:
		return view.Repeat(b, x, op.Axis, op.Times), nil
	case expr.Concat:
		return view.Concat(b, inputs, op.Axis), nil
	case expr.Edges:
		return view.Edges(b, x, op.Keep), nil
	case expr.Take:
		return r.take(n, op, x, inputs[1]), nil
	case expr.Count:
		return r.counts(n.Inputs[0]).Sum(b), nil
	case expr.Expand:
		counts := r.counts(n.Inputs[1])
		counts.Total = op.Total
		return view.Expand(b, cmp.Or(n.Label, n.Opcode()), x, op.Axis, counts), nil
	case expr.Reduce:
		return reduce.Reduce(b, reduce.Kind(op.Fold), x, op.Axes), nil
	case expr.Rolling:
		return neighbourhood.Rolling(b, reduce.Kind(op.Fold), x, op.Axis, op.Window), nil
	case expr.CumulativeSum:
		return reduce.CumulativeSum(b, x, op.Axis), nil
	case expr.Histogram:
		return reduce.Histogram(b, x, op.Bins, float64(op.Low), float64(op.High)), nil
	case expr.MatMul:
		return matmul.Product(b, x, inputs[1], op.DType), nil
	case expr.Sort:
		if op.Positions {
			return sorting.Argsort(b, x, op.Axis, op.Descending), sorting.CheckRanked(x.DType, x.Shape[op.Axis])
		}
		return sorting.Sort(b, x, op.Axis, op.Descending), nil
	case expr.TopK:
		return sorting.TopK(b, x, op.Axis, op.K, op.Descending, op.Positions), sorting.CheckRanked(x.DType, x.Shape[op.Axis])
	case expr.Neighbours:
		return sorting.Pick(b, x, inputs[1], op.Ranks), nil
	}
	return nil, fmt.Errorf("internal error: %s has no lowering", n.Opcode())
}

func (r *round) lowerSource(n *expr.Node) (*exec.Node, error) {
	b := r.b
	switch op := n.Op.(type) {
	case expr.Input:
		return b.Input(op.Name, r.Layout(op.Name)), nil
	case expr.Constant:
		return b.Constant(n.DType, n.Shape, op.Element), nil
	case expr.Literal:
		return b.Literal(n.DType, n.Shape, op.Elements), nil
	case expr.IntegerRange:
		return generate.IntegerRange(b, n.DType, op.Count, op.First, op.Step), nil
	case expr.FloatRange:
		return generate.FloatRange(b, n.DType, op.Count, float64(op.First), float64(op.Second)), nil
	case expr.Normal:
		return generate.Normal(b, n.DType, n.Shape, op.Seed, float64(op.Mean), float64(op.Deviation)), nil
	case expr.Uniform:
		return generate.Uniform(b, n.DType, n.Shape, op.Seed, float64(op.Low), float64(op.High)), nil
	case expr.Integers:
		return generate.Integers(b, n.DType, n.Shape, op.Seed, op.Low, op.Count), nil
	}
	return nil, fmt.Errorf("internal error: %s has no lowering", n.Opcode())
}

func kernelOf(n *expr.Node) (elementwise.Kernel, error) {
	from := n.Inputs[0].DType
	switch op := n.Op.(type) {
	case expr.Where:
		return elementwise.Where(n.DType), nil
	case expr.Cast:
		return elementwise.Conversion(n.DType, from), nil
	case expr.Bound:
		return elementwise.Bound(op.Length, op.Reach), nil
	}
	name := n.Op.(expr.Map).Function
	k, found := elementwise.Find(name, from)
	if !found || k.Arity() != len(n.Inputs) {
		return k, fmt.Errorf("there is no function %.40q of %d %v", name, len(n.Inputs), from)
	}
	return k, nil
}

// counts returns the running totals of some counts. A Count and the Expands after it share them, across rounds.
func (r *round) counts(n *expr.Node) view.Counts {
	if _, made := r.totals[n]; !made {
		if literal, ok := n.Op.(expr.Literal); ok {
			r.totals[n] = view.ListedCounts(r.b, convert.From[int64](chunk.Int64, n.DType, literal.Elements))
		} else {
			r.totals[n] = view.ComputedCounts(r.b, r.lowered[n])
		}
	}
	return r.totals[n]
}
