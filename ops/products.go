package ops

import (
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

func init() {
	define("tensordot linalg.tensordot", "a|x1 b|x2 axes?", tensorDot)
	define("outer linalg.outer", "a|x1 b|x2", func(c *call) any {
		return c.use("multiply", c.along(c.g.Flatten(c.arg("a").tensor()), 0, 2), c.g.Flatten(c.arg("b").tensor()))
	})
	define("inner", "a b", func(c *call) any {
		if a, b := c.arg("a").tensor(), c.arg("b").tensor(); a.Rank() == 0 || b.Rank() == 0 {
			return c.use("multiply", a, b)
		}
		return c.use("tensordot", c.arg("a"), c.arg("b"), chunk.Shape{-1, -1})
	})
	define("vdot", "a b", func(c *call) any {
		return c.use("vecdot", c.g.Flatten(c.arg("a").tensor()), c.g.Flatten(c.arg("b").tensor()))
	})
	define("vecdot linalg.vecdot", "x1 x2 * axis? dtype?", vecDot)
	define("linalg.matmul", "x1 x2", func(c *call) any { return c.use("matmul", c.arg("x1"), c.arg("x2")) })
}

func tensorDot(c *call) any {
	a, b, axes := c.arg("a").tensor(), c.arg("b").tensor(), c.or("axes", big.NewInt(2))
	d := promote(a.DType, b.DType)
	left, right := labelled{x: c.cast(a, d)}, labelled{x: c.cast(b, d)}
	for axis := range a.Rank() {
		left.labels = append(left.labels, rune(axis))
	}
	for axis := range b.Rank() {
		right.labels = append(right.labels, rune(a.Rank()+axis))
	}
	var ofA, ofB []int
	if pair, listed := axes.known().items(); listed && len(pair) == 2 {
		ofA, ofB = pair[0].listed().axes(a.Rank()), pair[1].listed().axes(b.Rank())
	} else if count := axes.count(); count <= int64(min(a.Rank(), b.Rank())) {
		ofA, ofB = c.of(nil).axes(a.Rank())[a.Rank()-int(count):], c.of(nil).axes(int(count))
	} else {
		axes.fail("the shapes %v and %v do not both have %d axes", a.Shape, b.Shape, count)
	}
	if !slices.EqualFunc(ofA, ofB, func(i, j int) bool { return a.Shape[i] == b.Shape[j] }) {
		axes.fail("the shapes %v and %v differ along the axes that are summed", a.Shape, b.Shape)
	}
	for i, axis := range ofA {
		right.labels[ofB[i]] = rune(axis)
	}
	output := slices.DeleteFunc(slices.Concat(left.labels, right.labels), func(label rune) bool { return slices.Contains(ofA, int(label)) })
	return contractAll(c, []labelled{left, right}, output)
}

func vecDot(c *call) any {
	var vectors [2]*expr.Node
	for i, x := range inType(c, c.arg("x1").of(c.arg("x1").tensor()), c.arg("x2").of(c.arg("x2").tensor())) {
		rank := x.tensor().Rank()
		vectors[i] = c.g.MoveAxis(x.tensor(), c.or("axis", big.NewInt(-1)).axis(rank), rank-1)
	}
	x, y := vectors[0], vectors[1]
	if x.Shape[x.Rank()-1] != y.Shape[y.Rank()-1] {
		c.fail("%s needs vectors of one length, and has %d and %d", c.name, x.Shape[x.Rank()-1], y.Shape[y.Rank()-1])
	}
	if x.DType.Kind() == chunk.Complex {
		x = c.use("conj", x)
	}
	product := c.use("multiply", x, y)
	return c.cast(c.use("sum", product, -1), product.DType)
}

// inType casts the arguments of a function to its argument dtype, if that is given.
func inType(c *call, args ...value) []value {
	if c.arg("dtype").isNone() {
		return args
	}
	d := c.arg("dtype").dtype(0)
	for i, arg := range args {
		from := commonType(arg)
		if !isSameKind(d, from) && (!arg.isWeak() || rung(from) > rung(d)) {
			arg.raise(calls.TypeError, "%s cannot cast %v to %v; use astype", c.name, from, d)
		}
		args[i] = arg.of(arg.as(d))
	}
	return args
}
