package ops

import (
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

// defineView adds a function that changes the axes of a view of x.
func defineView(names, signature string, change func(c *call, x *expr.Node, origin []int64, dims []expr.Dim) []expr.Dim) {
	define(names, signature, func(c *call) any {
		x := c.arg("x").tensor()
		origin := make([]int64, x.Rank())
		return c.view(c.name, x, origin, change(c, x, origin, expr.Dims(x)))
	})
}

func init() {
	define("len", "x", func(c *call) any {
		if items, ok := c.arg("x").items(); ok {
			return big.NewInt(int64(len(items)))
		}
		c.arg("x").notRaw()
		return index(c.of(c.ofShape(c.arg("x").tensor().Shape)), c.of(new(big.Int)))
	})
	define("copy ascontiguousarray", ".x|a", func(c *call) any { return c.arg("x").tensor() })
	define("ravel flatten", ".x|a order?", func(c *call) any { return reshape(c, chunk.Shape{c.arg("x").tensor().Shape.Size()}) })
	define("reshape", ".x|a shape|newshape... order?", func(c *call) any { return reshape(c, inferShape(c)) })
	defineView("transpose permute_dims", ".x|a axes...?", func(c *call, x *expr.Node, _ []int64, dims []expr.Dim) []expr.Dim {
		axes := c.arg("axes").axes(x.Rank())
		if c.arg("axes").isNone() {
			slices.Reverse(axes)
		} else if len(axes) != x.Rank() {
			c.arg("axes").fail("axes must list all %d axes", x.Rank())
		}
		return pickDims(dims, axes)
	})
	defineView("swapaxes", ".x|a axis1 axis2", func(c *call, x *expr.Node, _ []int64, dims []expr.Dim) []expr.Dim {
		i, j := c.arg("axis1").axis(x.Rank()), c.arg("axis2").axis(x.Rank())
		dims[i], dims[j] = dims[j], dims[i]
		return dims
	})
	defineView("moveaxis", "x|a source destination", func(c *call, x *expr.Node, _ []int64, dims []expr.Dim) []expr.Dim {
		from, to := c.arg("source").axes(x.Rank()), c.arg("destination").axes(x.Rank())
		if len(from) != len(to) {
			c.fail("source and destination must have as many axes")
		}
		return placeDims(dropDims(dims, from), pickDims(dims, from), to)
	})
	defineView("expand_dims", "x|a axis", func(c *call, x *expr.Node, _ []int64, dims []expr.Dim) []expr.Dim {
		count := len(c.arg("axis").each())
		return placeDims(dims, slices.Repeat([]expr.Dim{{Len: 1}}, count), c.or("axis", nil).listed().axes(x.Rank()+count))
	})
	defineView("squeeze", ".x|a axis?", func(c *call, x *expr.Node, _ []int64, dims []expr.Dim) []expr.Dim {
		return dropDims(dims, slices.DeleteFunc(c.arg("axis").axes(x.Rank()), func(axis int) bool {
			if x.Shape[axis] != 1 && !c.arg("axis").isNone() {
				c.arg("axis").fail("axis %d has length %d, not 1", axis, x.Shape[axis])
			}
			return x.Shape[axis] != 1
		}))
	})
	defineView("flip", "x|m axis?", func(c *call, x *expr.Node, origin []int64, dims []expr.Dim) []expr.Dim {
		for _, axis := range c.arg("axis").axes(x.Rank()) {
			origin[axis], dims[axis].Step = x.Shape[axis]-1, -1
		}
		return dims
	})
	defineView("broadcast_to", "x|array shape", func(c *call, x *expr.Node, _ []int64, dims []expr.Dim) []expr.Dim {
		return broadcast(c, dims, c.arg("shape").shape(x.DType))
	})
	defineView("broadcast_axis", "x axis size", func(c *call, x *expr.Node, _ []int64, dims []expr.Dim) []expr.Dim {
		shape, axes, sizes := slices.Clone(x.Shape), c.arg("axis").listed().axes(x.Rank()), c.arg("size").shape(x.DType)
		if len(axes) != len(sizes) {
			c.fail("axis and size must have as many items")
		}
		for i, axis := range axes {
			shape[axis] = sizes[i]
		}
		return broadcast(c, dims, shape)
	})
	defineView("slice_axis", "x axis begin end", func(c *call, x *expr.Node, origin []int64, dims []expr.Dim) []expr.Dim {
		axis := c.arg("axis").axis(x.Rank())
		origin[axis], _, dims[axis].Len = slice{c.arg("begin"), c.arg("end"), c.value}.resolve(x.Shape[axis])
		return dims
	})
	defineView("slice_like", "x like|shape_like axes?", sliceLike)
	defineView("sliding_window_view", "x window_shape axis?", slidingWindows)
	define("roll", "x|a shift axis?", roll)
	define("tile", "x|A reps", tile)
}

// listed returns one item as a tuple of it, so that None is not taken for all axes.
func (v value) listed() value { return v.of(tuple(v.each())) }

func pickDims(dims []expr.Dim, axes []int) (picked []expr.Dim) {
	for _, axis := range axes {
		picked = append(picked, dims[axis])
	}
	return picked
}

func dropDims(dims []expr.Dim, axes []int) (kept []expr.Dim) {
	for axis, d := range dims {
		if !slices.Contains(axes, axis) {
			kept = append(kept, d)
		}
	}
	return kept
}

// placeDims puts more axes at some places, and the others in the places that remain.
func placeDims(others, more []expr.Dim, places []int) []expr.Dim {
	dims := make([]expr.Dim, len(others)+len(more))
	for axis := range dims {
		if i := slices.Index(places, axis); i >= 0 {
			dims[axis] = more[i]
		} else {
			dims[axis], others = others[0], others[1:]
		}
	}
	return dims
}

func broadcast(c *call, dims []expr.Dim, shape chunk.Shape) []expr.Dim {
	have := c.arg("x").tensor().Shape
	if both, ok := expr.Broadcast(have, shape); !ok || !slices.Equal(both, shape) {
		c.fail("the shape %v cannot be broadcast to %v", have, shape)
	}
	dims = slices.Concat(make([]expr.Dim, len(shape)-len(dims)), dims)
	for axis, n := range shape {
		if dims[axis].Len != n {
			dims[axis] = expr.Dim{Len: n}
		}
	}
	return dims
}

func inferShape(c *call) chunk.Shape {
	x, shape, unknown := c.arg("x").tensor(), chunk.Shape{}, -1
	for axis, item := range c.arg("shape").each() {
		if shape = append(shape, 1); item.integer() >= 0 {
			shape[axis] = item.integer()
		} else if unknown >= 0 {
			item.fail("only one length can be unknown")
		} else {
			unknown = axis
		}
	}
	if c.check(shape.Check(x.DType)); unknown >= 0 && shape.Size() > 0 {
		shape[unknown] = x.Shape.Size() / shape.Size()
	} else if unknown >= 0 {
		c.arg("shape").fail("cannot reshape: the unknown length could be any")
	}
	if shape.Size() != x.Shape.Size() {
		c.arg("shape").fail("cannot reshape %d elements into the shape %v", x.Shape.Size(), c.arg("shape"))
	}
	return shape
}

func reshape(c *call, shape chunk.Shape) *expr.Node {
	if c.or("order", "C").oneOf("C", "F") == "C" {
		return c.g.Reshape(c.arg("x").tensor(), shape)
	}
	slices.Reverse(shape)
	return c.use("transpose", c.g.Reshape(c.use("transpose", c.arg("x")), shape))
}

func sliceLike(c *call, x *expr.Node, _ []int64, dims []expr.Dim) []expr.Dim {
	like, axes := c.arg("like").tensor(), c.arg("axes")
	if len(axes.each()) == 0 {
		axes.data = nil
	}
	for _, axis := range axes.axes(x.Rank()) {
		if axis >= like.Rank() || like.Shape[axis] > x.Shape[axis] {
			c.arg("like").fail("the shape %v does not lie within %v along axis %d", like.Shape, x.Shape, axis)
		}
		dims[axis].Len = like.Shape[axis]
	}
	return dims
}

func slidingWindows(c *call, x *expr.Node, _ []int64, dims []expr.Dim) []expr.Dim {
	window, axes := c.arg("window_shape").shape(x.DType), c.of(nil).axes(x.Rank())
	if given := c.arg("axis"); !given.isNone() {
		axes = nil
		for _, item := range given.each() {
			axes = append(axes, item.axis(x.Rank()))
		}
	}
	if len(window) != len(axes) {
		c.arg("window_shape").fail("window_shape has %d lengths for %d axes", len(window), len(axes))
	}
	for i, axis := range axes {
		if window[i] > dims[axis].Len {
			c.arg("window_shape").fail("a window of %d is longer than axis %d", window[i], axis)
		}
		dims[axis].Len -= window[i] - 1
		dims = append(dims, expr.Dim{Len: window[i], From: axis, Step: 1})
	}
	return dims
}

// roll wraps an axis round at its front, and keeps as many elements as it had.
func roll(c *call) any {
	x, shifts, axes := c.arg("x").tensor(), c.arg("shift").each(), c.arg("axis").each()
	if c.arg("axis").isNone() {
		return c.use("reshape", c.use("roll", c.g.Flatten(x), c.arg("shift"), 0), x.Shape)
	}
	count, ok := expr.Broadcast(chunk.Shape{int64(len(shifts))}, chunk.Shape{int64(len(axes))})
	if !ok {
		c.fail("shift and axis must have as many items, or one")
	}
	for i := range int(count[0]) {
		axis := axes[i%len(axes)].axis(x.Rank())
		length := x.Shape[axis]
		shift := new(big.Int).Mod(shifts[i%len(shifts)].bigInt(), big.NewInt(max(length, 1))).Int64()
		c.resized(x, axis, new(big.Int).Add(big.NewInt(length), big.NewInt(shift)))
		x = c.g.Slice(c.g.Pad(x, expr.Pad{Axis: axis, Before: shift, Mode: "wrap"}), axis, 0, 1, length)
	}
	return x
}

// tile wraps each axis round at its end.
func tile(c *call) any {
	x, reps := c.arg("x").tensor(), c.arg("reps").shape(chunk.Bool)
	x = c.use("broadcast_to", x, slices.Concat(strided.Ones(max(len(reps)-x.Rank(), 0)), x.Shape))
	for i, times := range reps {
		axis := x.Rank() - len(reps) + i
		length := c.resized(x, axis, new(big.Int).Mul(big.NewInt(x.Shape[axis]), big.NewInt(times)))
		x = c.g.Slice(c.g.Pad(x, expr.Pad{Axis: axis, After: max(length-x.Shape[axis], 0), Mode: "wrap"}), axis, 0, 1, length)
	}
	return x
}
