package plan

import (
	"outcore/internal/exec"
	"outcore/internal/exec/generate"
	"outcore/internal/expr"
)

func init() {
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Input, _ []*exec.Node) *exec.Node {
		return r.b.Input(op.Name, r.Layout(op.Name))
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Constant, _ []*exec.Node) *exec.Node {
		return r.b.Constant(op.DType, op.Shape, op.Element)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Literal, _ []*exec.Node) *exec.Node {
		return r.b.Literal(op.DType, op.Shape, op.Elements)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.IntegerRange, _ []*exec.Node) *exec.Node {
		return generate.IntegerRange(r.b, op.DType, op.Count, op.First, op.Step)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.FloatRange, _ []*exec.Node) *exec.Node {
		return generate.FloatRange(r.b, op.DType, op.Count, float64(op.First), float64(op.Second))
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Normal, _ []*exec.Node) *exec.Node {
		return generate.Normal(r.b, op.DType, op.Shape, op.Seed, float64(op.Mean), float64(op.Deviation))
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Uniform, _ []*exec.Node) *exec.Node {
		return generate.Uniform(r.b, op.DType, op.Shape, op.Seed, float64(op.Low), float64(op.High))
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Integers, _ []*exec.Node) *exec.Node {
		return generate.Integers(r.b, op.DType, op.Shape, op.Seed, op.Low, op.Count)
	})
}
