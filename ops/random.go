package ops

import (
	"math"
	"math/big"

	"outcore/chunk"
	"outcore/internal/exec/generate"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

func init() {
	define("random.normal", "loc? scale? size? dtype? seed?", func(c *call) any {
		random := drawing(c, chunk.Float64)
		scale := c.or("scale", 1.0)
		if scale.float() < 0 {
			scale.fail("scale may not be negative")
		}
		return c.g.Named(c.name, expr.Normal{Random: random, Mean: expr.Float(c.or("loc", 0.0).float()), Deviation: expr.Float(scale.float())})
	})
	define("random.uniform", "low? high? size? dtype? seed?", func(c *call) any {
		random := drawing(c, chunk.Float64)
		low, high := c.or("low", 0.0).float(), c.or("high", 1.0).float()
		if width := high - low; !(width >= 0) || math.IsInf(width, 0) {
			c.fail("high - low must be finite and not negative")
		}
		return c.g.Named(c.name, expr.Uniform{Random: random, Low: expr.Float(low), High: expr.Float(high)})
	})
	define("random.integers", "low high? size? dtype? endpoint? seed?", randomIntegers)
	define("random.permutation", "x seed? * axis?", randomPermutation)
}

// drawing returns the arguments that all random tensors share. The type is of the same family as the default.
func drawing(c *call, otherwise chunk.DType) expr.Random {
	d, shape := c.arg("dtype").dtype(otherwise), chunk.Shape{}
	if max(rung(d), 1) != rung(otherwise) {
		c.arg("dtype").raise(calls.TypeError, "%s does not support %v", c.name, d)
	}
	if size := c.arg("size"); !size.isNone() {
		shape = size.shape(d)
	}
	return expr.Random{Tensor: expr.Tensor{DType: d, Shape: shape}, Seed: seedOf(c)}
}

func seedOf(c *call) uint64 {
	given := c.arg("seed")
	if given.isNone() { // a program has no loops, so each call has a place of its own
		return generate.Mix(c.s.request.Seed + uint64(c.at) + 1)
	} else if !given.bigInt().IsUint64() {
		given.mustBe("an integer from 0 to 2**64 - 1")
	}
	return given.bigInt().Uint64()
}

// randomPermutation shuffles a tensor along an axis, or the integers below a number.
func randomPermutation(c *call) any {
	order := func(count int64) *expr.Node {
		return c.g.Named(c.name, expr.Permutation{Count: count, Seed: seedOf(c)})
	}
	x := c.arg("x").tensor()
	if x.Rank() == 0 {
		return order(c.arg("x").count())
	}
	axis := c.or("axis", new(big.Int)).axis(x.Rank())
	return c.g.Add(expr.Take{Axis: axis}, x, order(x.Shape[axis]))
}

func randomIntegers(c *call) any {
	random := drawing(c, chunk.Int64)
	low, high := new(big.Int), c.arg("low").bigInt()
	if !c.arg("high").isNone() {
		low, high = high, c.arg("high").bigInt()
	}
	if !c.arg("endpoint").flag() {
		high = new(big.Int).Sub(high, big.NewInt(1))
	}
	switch {
	case low.Cmp(high) > 0:
		c.fail("there is no integer from low up to high")
	case !fits(low, random.DType) || !fits(high, random.DType):
		c.fail("low and high reach outside the range of %v", random.DType)
	}
	return c.g.Named(c.name, expr.Integers{Random: random, Low: lowBits(low), Count: lowBits(high) - lowBits(low) + 1})
}
