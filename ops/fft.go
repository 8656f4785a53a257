package ops

import (
	"math"
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
)

func init() {
	for name, kind := range map[string]expr.Fourier{"fft": {}, "ifft": {Inverse: true}, "rfft": {Real: true}, "irfft": {Real: true, Inverse: true}} {
		define("fft."+name, "x|a n? axis? norm?", func(c *call) any { return transformOne(c, c.arg("x").tensor(), kind, false) })
		define("fft."+name+"2", "x|a s? axes? norm?", func(c *call) any {
			return transformEach(c, kind, c.or("axes", c.ofShape(chunk.Shape{-2, -1})))
		})
		define("fft."+name+"n", "x|a s? axes? norm?", func(c *call) any { return transformEach(c, kind, c.arg("axes")) })
	}
	// A signal with Hermitian symmetry is transformed as a real one's spectrum is, in the other direction.
	define("fft.hfft", "x|a n? axis? norm?", func(c *call) any {
		return transformOne(c, c.use("conj", floating(c, c.arg("x").tensor())), expr.Fourier{Real: true, Inverse: true}, true)
	})
	define("fft.ihfft", "x|a n? axis? norm?", func(c *call) any {
		return c.use("conj", transformOne(c, c.arg("x").tensor(), expr.Fourier{Real: true}, true))
	})
	for name, sign := range map[string]int64{"fft.fftshift": 1, "fft.ifftshift": -1} {
		define(name, "x axes?", func(c *call) any {
			x := c.arg("x").tensor()
			for _, axis := range c.arg("axes").axes(x.Rank()) {
				x = c.use("roll", x, sign*(x.Shape[axis]/2), axis)
			}
			return x
		})
	}
	define("fft.fftfreq", "n d? * dtype?", func(c *call) any {
		n := points(c.arg("n"))
		return frequencies(c, c.use("roll", c.use("arange", -(n/2), n-n/2), -(n/2), 0), n)
	})
	define("fft.rfftfreq", "n d? * dtype?", func(c *call) any {
		n := points(c.arg("n"))
		return frequencies(c, c.use("arange", n/2+1), n)
	})
}

func points(n value) int64 {
	if n.integer() < 1 {
		n.fail("a Fourier transform needs at least 1 point, and has %d", n.integer())
	}
	return n.integer()
}

func frequencies(c *call, cycles *expr.Node, n int64) *expr.Node {
	duration := operate(c.value, "*", []value{c.of(big.NewInt(n)), c.or("d", 1.0)})
	y := c.use("multiply", cycles, operate(c.value, "/", []value{c.of(1.0), c.of(duration)}))
	return c.cast(y, c.arg("dtype").dtype(y.DType))
}

// floating returns x in the type of floats or complex numbers that a transform takes it in.
func floating(c *call, x *expr.Node) *expr.Node { return c.cast(x, working(inexact(x.DType))) }

func transformOne(c *call, x *expr.Node, kind expr.Fourier, swapsNorm bool) *expr.Node {
	return transformAxis(c, x, kind, c.or("axis", big.NewInt(-1)).axis(x.Rank()), c.arg("n"), kind.Inverse != swapsNorm)
}

// transformAxis cuts or pads an axis to suit a signal of n points, and transforms it. Backward says that the norm of
// that name divides by n.
func transformAxis(c *call, x *expr.Node, op expr.Fourier, axis int, n value, backward bool) *expr.Node {
	if x = floating(c, x); op.Real && !op.Inverse && x.DType.Kind() == chunk.Complex {
		c.arg("x").fail("%s takes real numbers, not %v", c.name, x.DType)
	} else if !op.Real || op.Inverse {
		x = c.cast(x, promote(x.DType, chunk.Complex64))
	}
	if n.isNone() && op.Real && op.Inverse {
		n = n.of(big.NewInt(2 * (x.Shape[axis] - 1)))
	} else if n.isNone() {
		n = n.of(big.NewInt(x.Shape[axis]))
	}
	op.Length, op.Scale = points(n), 1
	norm := "backward"
	if !c.arg("norm").isNone() {
		norm = c.arg("norm").oneOf("backward", "ortho", "forward")
	}
	if norm == "ortho" {
		op.Scale = expr.Float(1 / math.Sqrt(float64(op.Length)))
	} else if (norm == "backward") == backward {
		op.Scale = expr.Float(1 / float64(op.Length))
	}
	wanted, last := op.Length, x.Rank()-1
	if op.Real && op.Inverse {
		wanted = op.Length/2 + 1
	}
	x = zeroPad(c, c.g.Slice(x, axis, 0, 1, min(wanted, x.Shape[axis])), axis, 0, max(wanted-x.Shape[axis], 0))
	return c.g.MoveAxis(c.g.Named(c.name, op, c.g.MoveAxis(x, axis, last)), last, axis)
}

// transformEach transforms several axes. A real signal's axis is the last of them.
func transformEach(c *call, kind expr.Fourier, given value) *expr.Node {
	x, lengths := c.arg("x").tensor(), c.arg("s")
	axes := c.of(nil).axes(x.Rank())
	if !given.isNone() {
		axes = nil
		for _, item := range given.each() {
			axes = append(axes, item.axis(x.Rank()))
		}
	} else if !lengths.isNone() {
		axes = axes[max(x.Rank()-len(lengths.each()), 0):]
	}
	counts := slices.Repeat([]value{lengths}, len(axes))
	if !lengths.isNone() {
		if counts = slices.Clone(lengths.each()); len(counts) != len(axes) {
			lengths.fail("s has %d lengths for %d axes", len(counts), len(axes))
		}
	}
	if len(axes) == 0 && kind.Real {
		c.fail("%s needs an axis", c.name)
	}
	for step := range axes {
		i := len(axes) - 1 - step
		if kind.Real && kind.Inverse {
			i = step
		}
		if !counts[i].isNone() && counts[i].integer() == -1 {
			counts[i] = counts[i].of(big.NewInt(c.arg("x").tensor().Shape[axes[i]]))
		}
		x = transformAxis(c, x, expr.Fourier{Real: kind.Real && i == len(axes)-1, Inverse: kind.Inverse}, axes[i], counts[i], kind.Inverse)
	}
	return x
}
