package ops

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/elementwise"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

var operators = map[string]string{
	"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide", "%": "remainder", "**": "power", "@": "matmul",
	"&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor", "<<": "left_shift", ">>": "right_shift",
	"==": "equal", "!=": "not_equal", "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal",
}

func operateTensors(v value, op string, operands []value) *expr.Node {
	if len(operands) == 1 {
		return v.use(map[string]string{"+": "positive", "-": "negative", "~": "invert"}[op], operands[0])
	}
	if n, ok := operands[1].data.(*big.Int); ok && op == "**" && n.Cmp(big.NewInt(2)) == 0 { // for bool, that is another type
		return v.use("square", operands[0])
	}
	return v.use(operators[op], operands[0], operands[1])
}

func init() {
	aliases := map[string]string{
		"divide": "true_divide", "remainder": "mod", "abs": "absolute", "conjugate": "conj", "invert": "bitwise_not bitwise_invert", "power": "pow",
		"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2", "arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh",
		"left_shift": "bitwise_left_shift", "right_shift": "bitwise_right_shift",
	}
	for name, arity := range elementwise.Arities() {
		signature := map[int]string{1: "x", 2: "x1 x2"}[arity]
		if name == "conjugate" {
			signature = ".x"
		}
		define(name+" "+aliases[name], signature+" * dtype?", func(c *call) any {
			args := []value{c.arg("x1"), c.arg("x2")}
			if arity == 1 {
				args = []value{c.arg("x")}
			}
			return applyInType(c, name, args)
		})
	}
	for _, name := range []string{"and", "or", "xor"} {
		define("logical_"+name, "x1 x2", func(c *call) any { return c.use("bitwise_"+name, c.arg("x1").truth(), c.arg("x2").truth()) })
	}
	define("logical_not", "x", func(c *call) any { return c.use("invert", c.arg("x").truth()) })
	define("astype", ".x dtype * copy?", func(c *call) any { return c.cast(c.arg("x").tensor(), c.arg("dtype").dtype(chunk.Float64)) })
	define("where", "condition x? y?", func(c *call) any {
		if len(c.arguments) == 1 {
			return nonzero(c.arg("condition"))
		} else if len(c.arguments) == 2 {
			c.fail("where needs both x and y, or neither")
		}
		d := commonType(c.arg("x"), c.arg("y"))
		return c.combine("where", expr.Where{}, c.arg("condition").truth(), c.arg("x").as(d), c.arg("y").as(d))
	})
	define("clip", ".x|a min|a_min? max|a_max? * dtype?", clip)
	define("round around", ".x|a decimals?", round)
	define("isclose", "a b rtol? atol? equal_nan?", func(c *call) any { return isClose(c) })
	define("allclose", "a b rtol? atol? equal_nan?", func(c *call) any { return c.use("all", isClose(c)) })
}

func (v value) cast(x *expr.Node, d chunk.DType) *expr.Node {
	v.check(x.Shape.Check(d))
	return v.s.g.Cast(x, d)
}

func (v value) truth() *expr.Node { return v.cast(v.tensor(), chunk.Bool) }

// isWeak reports whether the value is a Python number, which takes the type of the tensors that it meets.
func (v value) isWeak() bool {
	switch v.data.(type) {
	case bool, *big.Int, float64, complex128:
		return true
	}
	return false
}

// as returns the value as a tensor of a type.
func (v value) as(d chunk.DType) *expr.Node {
	if v.isWeak() {
		return v.s.g.Constant(d, nil, v.element(d))
	}
	return v.cast(v.tensor(), d)
}

// commonType promotes as NumPy 2 does: a Python number changes the type only if it is of a higher family.
func commonType(args ...value) chunk.DType {
	d, weak := chunk.Bool, chunk.Bool
	for _, arg := range args {
		if !arg.isWeak() {
			d = promote(d, arg.tensor().DType)
		} else if rung(arg.naturalType()) > rung(weak) {
			weak = arg.naturalType()
		}
	}
	switch {
	case rung(weak) <= rung(d):
		return d
	case rung(d) == 2:
		return promote(d, chunk.Complex64)
	}
	return weak
}

// working returns the type in which a type is computed.
func working(d chunk.DType) chunk.DType {
	if d == chunk.Float16 || d == chunk.BFloat16 {
		return chunk.Float32
	}
	return d
}

// combine applies an elementwise operation to tensors, if their shapes broadcast.
func (v value) combine(name string, op expr.Op, args ...*expr.Node) *expr.Node {
	var shapes []chunk.Shape
	var texts []string
	for _, x := range args {
		shapes, texts = append(shapes, x.Shape), append(texts, x.Shape.String())
	}
	if _, ok := expr.Broadcast(shapes...); !ok {
		v.fail("the shapes %s cannot be broadcast together", strings.Join(texts, " and "))
	}
	return v.s.g.Named(name, op, args...)
}

// applyInType is apply, with a result of the type that the argument dtype names, if that is given.
func applyInType(c *call, name string, args []value) *expr.Node {
	if c.arg("dtype").isNone() {
		return apply(c, name, args...)
	}
	d := c.arg("dtype").dtype(0)
	if d != chunk.Bool && rung(commonType(args...)) < 3 || d.Kind() == chunk.Complex { // or else it is a test, or a part of a complex number
		args = inType(c, args...)
	}
	y := apply(c, name, args...)
	if rung(y.DType) != rung(d) {
		c.arg("dtype").raise(calls.TypeError, "%s cannot give %v for these arguments", name, d)
	}
	return c.cast(y, d)
}

// apply calls an elementwise function in the narrowest type that holds its arguments and that it has a kernel for.
func apply(c *call, name string, args ...value) *expr.Node {
	common := commonType(args...)
	if special := applySpecially(c, name, common, args); special != nil {
		return special
	}
	if name == "divide" && rung(common) < 2 {
		common = chunk.Float64
	}
	for _, d := range append(slices.Clip(byWidth), chunk.Complex128) {
		k, ok := elementwise.Find(name, working(d))
		each := name != "divide" && !slices.ContainsFunc(args, func(arg value) bool { return arg.isWeak() || !holds(d, arg.tensor().DType) })
		if !ok || !holds(d, common) && !each {
			continue
		}
		operands := make([]*expr.Node, len(args))
		for i, arg := range args {
			operands[i] = c.cast(arg.as(d), working(d))
		}
		y := c.combine(name, expr.Map{Function: name, DType: k.Result}, operands...)
		if k.Result == working(d) {
			return c.cast(y, d)
		}
		return y
	}
	c.raise(calls.TypeError, "%s does not support %v", name, common)
	return nil
}

// applySpecially handles what NumPy does not leave to promotion, or else returns nil.
func applySpecially(c *call, name string, common chunk.DType, args []value) *expr.Node {
	if common == chunk.Bool && slices.Contains([]string{"subtract", "negative", "positive", "sign"}, name) {
		c.raise(calls.TypeError, "%s does not support bool; use ^ or ~, or astype", name)
	}
	if exponent := args[len(args)-1]; name == "power" && exponent.isWeak() && rung(exponent.naturalType()) < 3 {
		switch x := exponent.float(); {
		case x < 0 && rung(common) < 2:
			exponent.check(elementwise.ErrNegativePower)
		case x == 2:
			return c.use("square", args[0].as(common))
		case x == 0.5 && rung(common) == 2:
			return c.use("sqrt", args[0].as(common))
		}
	}
	for op, function := range operators {
		if function == name && compared(op, 0, 0) != nil {
			return compareIntegers(c, op, common, args[0], args[1])
		}
	}
	return nil
}

// compareIntegers compares exactly the integers that no one type holds, or else returns nil.
func compareIntegers(c *call, op string, common chunk.DType, a, b value) *expr.Node {
	if a.isWeak() && b.isWeak() {
		return c.of(operate(c.value, op, []value{a, b})).tensor()
	}
	for i, side := range []value{a, b} {
		other, sign := []value{b, a}[i], 1-2*i
		if n, ok := side.data.(*big.Int); ok && isInteger(common) && !fits(n, common) {
			return c.use("full", other.tensor().Shape, compared(op, sign*n.Sign(), 0))
		}
		if !side.isWeak() && !other.isWeak() && side.tensor().DType.Kind() == chunk.Signed && other.tensor().DType == chunk.Uint64 {
			unsigned := c.use(operators[op], a.as(chunk.Uint64), b.as(chunk.Uint64))
			return c.use("where", c.use("less", side, 0), compared(op, -sign, 0), unsigned)
		}
	}
	return nil
}

func clip(c *call) any {
	x := inType(c, c.arg("x"))[0].tensor()
	for _, bound := range [][2]string{{"min", "maximum"}, {"max", "minimum"}} {
		limit := c.arg(bound[0])
		n, whole := limit.data.(*big.Int)
		beyond := whole && isInteger(x.DType) && !fits(n, x.DType) && (n.Sign() < 0) == (bound[0] == "min")
		if !limit.isNone() && !beyond {
			x = c.use(bound[1], x, limit)
		}
	}
	return x
}

func round(c *call) any {
	x, decimals := c.arg("x").tensor(), c.or("decimals", false).integer()
	d := x.DType
	switch {
	case isInteger(d) && decimals >= 0:
		return x
	case decimals == 0:
		return c.use("rint", x)
	}
	scale, first, second := math.Pow10(int(min(max(decimals, -decimals), 400))), "multiply", "divide"
	if decimals < 0 {
		first, second = second, first
	}
	return c.cast(c.use(second, c.use("rint", c.use(first, x, scale)), scale), d)
}

func isClose(c *call) *expr.Node {
	a, b := c.arg("a"), c.arg("b")
	if !b.isWeak() {
		b = b.of(b.as(commonType(b, c.of(1.0))))
	}
	size := b.of(c.use("abs", b))
	if b.isWeak() {
		b = b.of(map[bool]any{false: real(b.complex()), true: b.complex()}[rung(b.naturalType()) == 3])
		size = b.of(math.Hypot(real(b.complex()), imag(b.complex())))
	}
	margin := operate(c.value, "+", []value{c.or("atol", 1e-8), c.of(operate(c.value, "*", []value{c.or("rtol", 1e-5), size}))})
	near := c.use("bitwise_and", c.use("less_equal", c.use("abs", c.use("subtract", a, b)), margin), c.use("isfinite", b))
	if near = c.use("bitwise_or", near, c.use("equal", a, b)); c.arg("equal_nan").flag() {
		return c.use("bitwise_or", near, c.use("bitwise_and", c.use("isnan", a), c.use("isnan", b)))
	}
	return near
}
