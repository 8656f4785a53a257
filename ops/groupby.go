package ops

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/expr"
)

func init() {
	define("groupby", "x by func axis? size? * ddof|correction?", groupBy)
	define("bincount", "x weights? minlength?", binCount)
}

// grouping is a tensor and the labels that group it.
type grouping struct {
	*call
	expr.Groups
	x, labels *expr.Node
	skipNaN   bool
}

// groupFunctions are the reductions that groupby takes. Those marked true have a form that skips NaNs.
var groupFunctions = map[string]bool{
	"sum": true, "prod": true, "mean": true, "var": true, "std": true, "min": true, "max": true, "argmin": true, "argmax": true,
	"median": true, "amin": false, "amax": false, "ptp": false, "all": false, "any": false, "count": false, "count_nonzero": false,
}

func groupFunctionNames() []string {
	names := keys(groupFunctions)
	for name, skips := range groupFunctions {
		if skips {
			names = append(names, "nan"+name)
		}
	}
	slices.Sort(names)
	return names
}

func groupBy(c *call) any {
	x, axis := alongAxis(c, new(big.Int))
	by, function := c.arg("by"), c.arg("func")
	labels := by.labels()
	if labels.Rank() != 1 || labels.Shape[0] != x.Shape[axis] {
		by.fail("by must have one label for each of the %d indices along axis %d, and has the shape %v", x.Shape[axis], axis, labels.Shape)
	}
	if f, isFunction := function.data.(method); isFunction && f.receiver == nil {
		function = function.of(f.name)
	}
	name, skipNaN := strings.CutPrefix(function.oneOf(groupFunctionNames()...), "nan")
	if ddof := c.arg("ddof"); !ddof.isNone() && name != "var" && name != "std" {
		ddof.fail("only var and std take ddof")
	}
	size := new(big.Int)
	if given := c.arg("size"); !given.isNone() {
		size.SetInt64(given.count())
	} else if labels.Shape[0] > 0 {
		size.Add(c.of(c.use("max", labels)).bigInt(), big.NewInt(1))
	}
	g := grouping{c, expr.Groups{Axis: axis, Size: c.groupCount(size)}, x, labels, skipNaN && rung(x.DType) >= 2}
	c.check(x.Shape.With(axis, g.Size).Check(chunk.Complex128))
	return g.reduce(name)
}

// labels returns a tensor of integers or booleans. One without elements may have any type.
func (v value) labels() *expr.Node {
	x := v.tensor()
	if x.Shape.Size() == 0 {
		return v.cast(x, chunk.Int64)
	} else if rung(x.DType) > 1 {
		v.fail("%s must be integers, not %v", v.role, x.DType)
	}
	return x
}

// groupCount checks a number of groups. A negative one is none.
func (v value) groupCount(size *big.Int) int64 {
	if size.Cmp(big.NewInt(expr.MaxGroups)) > 0 {
		v.fail("%v groups are above the limit of 2**40; number the labels with unique(x, return_inverse=True)", size)
	}
	return max(size.Int64(), 0)
}

func (g grouping) reduce(name string) *expr.Node {
	d := g.x.DType
	switch name {
	case "sum", "prod":
		x := g.x
		if g.skipNaN {
			x = g.use("where", g.use("isnan", x), name == "prod", x)
		}
		return g.cast(g.plain().fold(name, x), summed(d))
	case "count":
		if rung(d) < 2 {
			return g.use("broadcast_to", g.counts(), g.x.Shape.With(g.Axis, g.Size))
		}
		return g.fold("sum", g.use("equal", g.x, g.x))
	case "count_nonzero":
		return g.fold("sum", g.cast(g.x, chunk.Bool))
	case "any":
		return g.use("greater", g.fold("sum", g.cast(g.x, chunk.Bool)), 0)
	case "all":
		return g.use("equal", g.fold("sum", g.use("logical_not", g.x)), 0)
	case "mean":
		return g.cast(g.mean(), inexact(d))
	case "var":
		return g.cast(g.variance(), g.use("real", g.cast(g.x, inexact(d))).DType)
	case "std":
		return g.cast(g.use("sqrt", g.variance()), g.use("real", g.cast(g.x, inexact(d))).DType)
	}
	g.arg("x").ordered(g.name, d)
	switch name {
	case "median":
		return g.cast(g.median(), inexact(d))
	case "argmin", "argmax":
		positions := g.fold(name, g.x)
		if positions.Shape.Size() > 0 && g.of(g.use("min", positions)).integer() < 0 {
			g.fail("%s has no result for a group that is empty or, skipping them, all NaN", g.arg("func").describe())
		}
		return positions
	case "ptp":
		return g.use("subtract", g.extreme("max"), g.extreme("min"))
	}
	return g.extreme(strings.TrimPrefix(name, "a"))
}

// ordered checks that a type's elements can be compared.
func (v value) ordered(function string, d chunk.DType) {
	if d.Kind() == chunk.Complex {
		v.fail("%s does not support %v: complex numbers have no order", function, d)
	}
}

func (g grouping) plain() grouping {
	g.skipNaN = false
	return g
}

func (g grouping) fold(name string, x *expr.Node) *expr.Node {
	op := expr.GroupReduce{Groups: g.Groups, Fold: name, SkipNaN: g.skipNaN}
	if name == "var" {
		op.Correction = expr.Float(g.or("ddof", false).float())
	}
	return g.g.Named("group "+name, op, x, g.labels)
}

// counts returns the size of each group, with a length of 1 along the other axes.
func (g grouping) counts() *expr.Node {
	counts := g.g.Named("group sizes", expr.GroupCount{Size: g.Size}, g.labels)
	return g.g.Reshape(counts, slices.Repeat(chunk.Shape{1}, g.x.Rank()).With(g.Axis, g.Size))
}

// foldParts folds the real and the imaginary parts. If one of those is a NaN to skip, so is the other.
func (g grouping) foldParts(name string) (re, im *expr.Node) {
	x := g.x
	if g.skipNaN {
		x = g.use("where", g.use("isnan", x), complex(math.NaN(), math.NaN()), x)
	}
	return g.fold(name, g.use("real", x)), g.fold(name, g.use("imag", x))
}

func (g grouping) mean() *expr.Node {
	if g.x.DType.Kind() != chunk.Complex {
		return g.fold("mean", g.x)
	}
	return g.complexOf(g.foldParts("mean"))
}

// complexOf joins two tensors of float64.
func (v value) complexOf(re, im *expr.Node) *expr.Node {
	return v.use("add", re, v.use("multiply", im, 1i))
}

func (g grouping) variance() *expr.Node {
	if g.x.DType.Kind() != chunk.Complex {
		return g.fold("var", g.x)
	}
	re, im := g.foldParts("var")
	return g.use("add", re, im)
}

func (g grouping) extreme(name string) *expr.Node {
	hasEmpty := func() bool { return g.Size > 0 && g.of(g.use("min", g.counts())).integer() == 0 }
	if rung(g.x.DType) < 2 && hasEmpty() {
		g.fail("a group is empty, and its %s has no value in %v; cast x to a float to get NaN, or number the labels without gaps", name, g.x.DType)
	}
	return g.cast(g.fold(name, g.x), g.x.DType)
}

// median sorts the groups, and takes the middle of each.
func (g grouping) median() *expr.Node {
	length := g.x.Shape[g.Axis]
	if length == 0 {
		return g.use("full", g.x.Shape.With(g.Axis, g.Size), math.NaN())
	}
	sorted, counts := g.g.Named("sort groups", expr.GroupSort{Groups: g.Groups}, g.x, g.labels), g.counts()
	ends := g.use("cumsum", counts, g.Axis)
	starts, at := g.use("subtract", ends, counts), func(ranks *expr.Node) *expr.Node {
		ranks = g.use("clip", ranks, 0, length-1)
		if ranks.Shape.Size() == g.Size { // the same in every lane, and rising
			return g.cast(g.g.Add(expr.Take{Axis: g.Axis, Spread: 1}, sorted, g.g.Flatten(ranks)), chunk.Float64)
		}
		return g.cast(g.use("take_along_axis", sorted, ranks, g.Axis), chunk.Float64)
	}
	if g.skipNaN {
		counts = g.plain().fold("sum", g.use("equal", g.x, g.x))
	}
	below := at(g.use("add", starts, g.use("right_shift", g.use("subtract", counts, 1), 1)))
	above := at(g.use("add", starts, g.use("right_shift", counts, 1)))
	middle := g.use("where", g.use("equal", below, above), below, g.use("divide", g.use("add", below, above), 2))
	missing := g.use("equal", counts, 0)
	if !g.skipNaN && rung(g.x.DType) == 2 { // a group has a NaN if its last element in order is one
		missing = g.use("bitwise_or", missing, g.use("isnan", at(g.use("subtract", ends, 1))))
	}
	return g.use("where", missing, math.NaN(), middle)
}

func binCount(c *call) any {
	x, weights, least := c.arg("x").labels(), c.arg("weights"), c.or("minlength", false).count()
	if x.Rank() != 1 {
		c.arg("x").fail("bincount needs a tensor of one axis, and x has the shape %v; flatten it with ravel", x.Shape)
	}
	isNarrow := x.Size() <= 2 && x.DType.Kind() != chunk.Signed
	if isNarrow && weights.isNone() && x.Shape[0] > 0 { // count all that the type has, and so read x once
		every := int64(1) << (8 * x.Size())
		counts := c.g.Named(c.name, expr.GroupCount{Size: c.groupCount(big.NewInt(max(every, least)))}, x)
		used := c.use("multiply", c.use("greater", c.g.Slice(counts, 0, 0, 1, every), 0), c.use("arange", 1, every+1))
		return c.g.Slice(counts, 0, 0, 1, max(c.of(c.use("max", used)).integer(), least))
	}
	size := c.groupCount(big.NewInt(least))
	if x.Shape[0] > 0 {
		low, high := c.extremes(x)
		if low.bigInt().Sign() < 0 {
			c.arg("x").fail("bincount cannot count negative values, and x has %v", low)
		}
		size = max(size, c.groupCount(new(big.Int).Add(high.bigInt(), big.NewInt(1))))
	}
	if weights.isNone() || x.Shape[0] == 0 {
		return c.g.Named(c.name, expr.GroupCount{Size: size}, x)
	}
	w := weights.weightsFor(x)
	if w.DType.Kind() == chunk.Complex {
		weights.fail("bincount needs real weights, not %v", w.DType)
	} else if rung(w.DType) < 2 {
		w = c.cast(w, chunk.Float64)
	}
	return c.g.Named(c.name, expr.GroupReduce{Groups: expr.Groups{Size: size}, Fold: "sum"}, w, x)
}

// weightsFor returns a tensor that has the shape of x.
func (v value) weightsFor(x *expr.Node) *expr.Node {
	w := v.tensor()
	if !slices.Equal(w.Shape, x.Shape) {
		v.fail("weights must have the shape %v of what they weigh, and have %v", x.Shape, w.Shape)
	}
	return w
}
