package ops

import (
	"math"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

// reduction is a tensor and the axes to reduce. What is reduced keeps them, with a length of 1, until finish.
type reduction struct {
	*call
	x       *expr.Node
	axes    []int
	skipNaN bool
}

// defineReduction adds a reduction, which is a method too, and its form that skips NaNs.
func defineReduction(name, parameters string, do func(r reduction) *expr.Node) {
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

func (r reduction) finish(y *expr.Node) *expr.Node {
	if r.arg("keepdims").flag() {
		return y
	}
	return r.g.View("", y, nil, dropDims(expr.Dims(y), r.axes))
}

func init() {
	defineReduction("sum", "axis? dtype? *", func(r reduction) *expr.Node { return r.total(expr.Sum, false) })
	defineReduction("prod", "axis? dtype? *", func(r reduction) *expr.Node { return r.total(expr.Product, true) })
	defineReduction("mean", "axis? dtype? *", func(r reduction) *expr.Node {
		d := r.arg("dtype").dtype(inexact(r.x.DType))
		if isInteger(d) { // as in NumPy, the sum is in that type too
			return r.cast(r.use("divide", r.total(expr.Sum, false), r.count()), d)
		}
		return r.cast(r.mean(), d)
	})
	for _, name := range []string{"var", "std"} {
		defineReduction(name, "axis? dtype? * ddof|correction?", func(r reduction) *expr.Node { return r.variance(name == "std") })
	}
	defineReduction("min", "axis? *", func(r reduction) *expr.Node { return r.extreme(expr.Min, expr.NaNMin) })
	defineReduction("max", "axis? *", func(r reduction) *expr.Node { return r.extreme(expr.Max, expr.NaNMax) })
	defineReduction("argmin", "axis? *", func(r reduction) *expr.Node { return r.position(expr.ArgMin, math.Inf(1)) })
	defineReduction("argmax", "axis? *", func(r reduction) *expr.Node { return r.position(expr.ArgMax, math.Inf(-1)) })
	defineReduction("all", "axis? *", func(r reduction) *expr.Node { return r.fold(expr.Min, r.arg("x").truth()) })
	defineReduction("any", "axis? *", func(r reduction) *expr.Node { return r.fold(expr.Max, r.arg("x").truth()) })
	functions["amin"], functions["amax"] = functions["min"], functions["max"]
	define("count_nonzero", "x|a axis? * keepdims?", func(c *call) any {
		r := newReduction(c)
		return r.finish(r.fold(expr.Sum, c.arg("x").truth()))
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

func (r reduction) fold(kind expr.Fold, x *expr.Node) *expr.Node {
	return r.g.Reduce(kind, x, r.axes)
}

// without returns y with another value wherever x has a NaN that is to be skipped.
func (r reduction) without(y *expr.Node, instead any) *expr.Node {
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

// skipsInFold reports whether there are NaNs to skip, and folds that do so by themselves.
func (r reduction) skipsInFold() bool { return r.skipNaN && r.x.DType.Kind() == chunk.Float }

// count returns how many elements go into each result.
func (r reduction) count() *expr.Node {
	if !r.skipNaN {
		return r.use("array", r.length())
	}
	if r.skipsInFold() {
		return r.fold(expr.NotNaN, r.x)
	}
	return r.fold(expr.Sum, r.use("equal", r.x, r.x))
}

func (r reduction) total(kind expr.Fold, identity bool) *expr.Node {
	d := r.arg("dtype").dtype(summed(r.x.DType))
	if r.skipsInFold() && kind == expr.Sum && d.Kind() == chunk.Float && holds(d, r.x.DType) {
		return r.cast(r.fold(expr.NaNSum, r.x), d)
	}
	x := r.without(r.x, identity)
	if !r.arg("dtype").isNone() && !holds(d, x.DType) || rung(d) != rung(x.DType) && x.DType != chunk.Bool {
		x = r.cast(x, d)
	}
	return r.cast(r.fold(kind, x), d)
}

func (r reduction) mean() *expr.Node {
	if r.skipsInFold() {
		return r.use("divide", r.fold(expr.NaNSum, r.x), r.count())
	}
	return r.use("divide", r.fold(expr.RealSum, r.without(r.x, false)), r.count())
}

// variance takes two passes, and sums squared distances from the mean in float64, which loses nothing to cancellation.
func (r reduction) variance(root bool) *expr.Node {
	distances := r.without(r.use("subtract", r.x, r.mean()), false)
	if distances.DType.Kind() == chunk.Complex {
		distances = r.use("abs", distances)
	}
	freedom := r.use("maximum", r.use("subtract", r.count(), r.or("ddof", false).float()), 0.0)
	if r.skipNaN {
		freedom = r.use("where", r.use("greater", freedom, 0), freedom, math.NaN())
	}
	y := r.use("divide", r.fold(expr.RealSum, r.use("square", distances)), freedom)
	if root {
		y = r.use("sqrt", y)
	}
	return r.cast(y, r.arg("dtype").dtype(r.use("real", r.cast(r.x, inexact(r.x.DType))).DType))
}

// ordered checks that there are elements to choose from, and that they have an order.
func (r reduction) ordered() {
	if r.x.DType.Kind() == chunk.Complex {
		r.arg("x").raise(calls.NotImplementedError, "%s does not support %v: complex numbers have no order", r.name, r.x.DType)
	} else if r.length() == 0 {
		r.arg("x").fail("%s has no result along an empty axis", r.name)
	}
}

func (r reduction) extreme(plain, skipping expr.Fold) *expr.Node {
	if r.ordered(); r.skipNaN {
		return r.fold(skipping, r.x)
	}
	return r.fold(plain, r.x)
}

func (r reduction) position(kind expr.Fold, worst float64) *expr.Node {
	if r.ordered(); r.skipNaN && r.of(r.use("any", r.fold(expr.Min, r.use("isnan", r.x)))).known().flag() {
		r.arg("x").fail("%s has no result where all elements are NaN", r.name)
	}
	x := r.without(r.x, worst)
	if !r.arg("axis").isNone() {
		return r.g.Reduce(kind, x, []int{r.arg("axis").axis(x.Rank())})
	}
	return r.g.Reshape(r.g.Reduce(kind, r.g.Flatten(x), []int{0}), slices.Repeat(chunk.Shape{1}, x.Rank()))
}
