package ops

import (
	"math"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/view"
)

// reduction is a tensor and the axes to reduce. What is reduced keeps them, with a length of 1, until finish.
type reduction struct {
	*call
	x       *exec.Node
	axes    []int
	skipNaN bool
}

// defineReduction adds a reduction, which is a method too, and its form that skips NaNs.
func defineReduction(name, parameters string, do func(r reduction) *exec.Node) {
	run := func(c *call) any {
		r := newReduction(c)
		return r.finish(do(r))
	}
	define(name, ".x|a "+parameters+" keepdims?", run)
	if name != "all" && name != "any" {
		define("nan"+name, "x|a "+parameters+" keepdims?", run)
	}
}

func newReduction(c *call) reduction {
	x := c.arg("x").tensor()
	return reduction{c, x, c.arg("axis").axes(x.Rank()), strings.HasPrefix(c.name, "nan") && rung(x.DType) >= 2}
}

func (r reduction) finish(y *exec.Node) *exec.Node {
	if r.arg("keepdims").flag() {
		return y
	}
	return view.Affine(r.b, "", y, nil, dropDims(view.Dims(y), r.axes))
}

func init() {
	defineReduction("sum", "axis? dtype? *", func(r reduction) *exec.Node { return r.total(reduce.Sum, false) })
	defineReduction("prod", "axis? dtype? *", func(r reduction) *exec.Node { return r.total(reduce.Product, true) })
	defineReduction("mean", "axis? dtype? *", func(r reduction) *exec.Node {
		return r.cast(r.mean(), r.arg("dtype").dtype(inexact(r.x.DType)))
	})
	for _, name := range []string{"var", "std"} {
		defineReduction(name, "axis? dtype? * ddof|correction?", func(r reduction) *exec.Node { return r.variance(name == "std") })
	}
	defineReduction("min", "axis? *", func(r reduction) *exec.Node { return r.extreme(reduce.Min, reduce.NaNMin) })
	defineReduction("max", "axis? *", func(r reduction) *exec.Node { return r.extreme(reduce.Max, reduce.NaNMax) })
	defineReduction("argmin", "axis? *", func(r reduction) *exec.Node { return r.position(reduce.ArgMin, math.Inf(1)) })
	defineReduction("argmax", "axis? *", func(r reduction) *exec.Node { return r.position(reduce.ArgMax, math.Inf(-1)) })
	defineReduction("all", "axis? *", func(r reduction) *exec.Node { return r.fold(reduce.Min, r.arg("x").truth()) })
	defineReduction("any", "axis? *", func(r reduction) *exec.Node { return r.fold(reduce.Max, r.arg("x").truth()) })
	functions["amin"], functions["amax"] = functions["min"], functions["max"]
	define("count_nonzero", "x|a axis? * keepdims?", func(c *call) any {
		r := newReduction(c)
		return r.finish(r.fold(reduce.Sum, c.arg("x").truth()))
	})
	define("cumsum", ".x|a axis? dtype?", func(c *call) any {
		liftScalar(c)
		x, axis := alongAxis(c, nil)
		d := c.arg("dtype").dtype(summed(x.DType))
		if !c.arg("dtype").isNone() {
			x = c.cast(x, d)
		}
		c.check(x.Shape.Check(chunk.Complex128))
		return c.cast(reduce.CumulativeSum(c.b, x, axis), d)
	})
}

// summed returns the type of a sum, and inexact that of a mean.
func summed(d chunk.DType) chunk.DType {
	if d.Kind() == chunk.Unsigned {
		return chunk.Uint64
	} else if rung(d) < 2 {
		return chunk.Int64
	}
	return d
}

func inexact(d chunk.DType) chunk.DType {
	if rung(d) < 2 {
		return chunk.Float64
	}
	return d
}

func (r reduction) fold(kind reduce.Kind, x *exec.Node) *exec.Node {
	return reduce.Reduce(r.b, kind, x, r.axes)
}

// without returns y with another value wherever x has a NaN that is to be skipped.
func (r reduction) without(y *exec.Node, instead any) *exec.Node {
	if !r.skipNaN {
		return y
	}
	return r.use("where", r.use("isnan", r.x), instead, y)
}

// length returns how many elements go into each result, NaNs included.
func (r reduction) length() int64 {
	length := int64(1)
	for _, axis := range r.axes {
		length *= r.x.Shape[axis]
	}
	return length
}

// count returns how many elements go into each result.
func (r reduction) count() *exec.Node {
	if !r.skipNaN {
		return r.use("array", r.length())
	}
	return r.fold(reduce.Sum, r.use("equal", r.x, r.x))
}

func (r reduction) total(kind reduce.Kind, identity bool) *exec.Node {
	x, d := r.without(r.x, identity), r.arg("dtype").dtype(summed(r.x.DType))
	if !r.arg("dtype").isNone() && !holds(d, x.DType) || rung(d) != rung(x.DType) && x.DType != chunk.Bool {
		x = r.cast(x, d)
	}
	return r.cast(r.fold(kind, x), d)
}

func (r reduction) mean() *exec.Node {
	return r.use("divide", r.fold(reduce.RealSum, r.without(r.x, false)), r.count())
}

// variance takes two passes, and sums squared distances from the mean in float64, which loses nothing to cancellation.
func (r reduction) variance(root bool) *exec.Node {
	distances := r.without(r.use("subtract", r.x, r.mean()), false)
	if distances.DType.Kind() == chunk.Complex {
		distances = r.use("abs", distances)
	}
	freedom := r.use("maximum", r.use("subtract", r.count(), r.or("ddof", false).float()), 0.0)
	if r.skipNaN {
		freedom = r.use("where", r.use("greater", freedom, 0), freedom, math.NaN())
	}
	y := r.use("divide", r.fold(reduce.RealSum, r.use("square", distances)), freedom)
	if root {
		y = r.use("sqrt", y)
	}
	return r.cast(y, r.arg("dtype").dtype(r.use("real", r.cast(r.x, inexact(r.x.DType))).DType))
}

// ordered checks that there are elements to choose from, and that they have an order.
func (r reduction) ordered() {
	if r.x.DType.Kind() == chunk.Complex {
		r.arg("x").fail("%s does not support %v: complex numbers have no order", r.name, r.x.DType)
	} else if r.length() == 0 {
		r.arg("x").fail("%s has no result along an empty axis", r.name)
	}
}

func (r reduction) extreme(plain, skipping reduce.Kind) *exec.Node {
	if r.ordered(); r.skipNaN {
		return r.fold(skipping, r.x)
	}
	return r.fold(plain, r.x)
}

func (r reduction) position(kind reduce.Kind, worst float64) *exec.Node {
	if r.ordered(); r.skipNaN && r.of(r.use("any", r.fold(reduce.Min, r.use("isnan", r.x)))).known().flag() {
		r.arg("x").fail("%s has no result where all elements are NaN", r.name)
	}
	x := r.without(r.x, worst)
	if !r.arg("axis").isNone() {
		return reduce.Reduce(r.b, kind, x, []int{r.arg("axis").axis(x.Rank())})
	}
	return view.Reshape(r.b, reduce.Reduce(r.b, kind, view.Flatten(r.b, x), []int{0}), slices.Repeat(chunk.Shape{1}, x.Rank()))
}
