package ops

import (
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
)

// maxParts is the most tensors that are joined, or that one is split into.
const maxParts = 4096

func init() {
	define("concatenate concat", "arrays axis? * dtype?", func(c *call) any {
		parts, axis := partsOf(c), c.or("axis", new(big.Int))
		for i := 0; axis.isNone() && i < len(parts); i++ {
			parts[i] = c.g.Flatten(parts[i])
		}
		if axis.isNone() {
			return join(c, parts, 0)
		}
		return join(c, parts, axis.axis(parts[0].Rank()))
	})
	define("stack", "arrays axis? * dtype?", func(c *call) any {
		parts := partsOf(c)
		axis, shape := c.or("axis", new(big.Int)).axis(parts[0].Rank()+1), parts[0].Shape
		for i, x := range parts {
			if !slices.Equal(x.Shape, shape) {
				c.arg("arrays").fail("stack needs one shape, and has %v and %v", shape, x.Shape)
			}
			parts[i] = c.use("expand_dims", x, axis)
		}
		return join(c, parts, axis)
	})
	define("split array_split", "x|ary indices_or_sections axis?", split)
	define("diff", "x|a n? axis? prepend? append?", diff)
}

func partsOf(c *call) (parts []*expr.Node) {
	items, ok := c.arg("arrays").items()
	if !ok || len(items) == 0 || len(items) > maxParts {
		c.arg("arrays").mustBe("a list of 1 to 4096 tensors")
	}
	for _, item := range items {
		parts = append(parts, item.tensor())
	}
	return parts
}

func join(c *call, parts []*expr.Node, axis int) *expr.Node {
	d, length := chunk.Bool, new(big.Int)
	for _, x := range parts {
		if x.Rank() != parts[0].Rank() || !slices.Equal(x.Shape.With(axis, 0), parts[0].Shape.With(axis, 0)) {
			c.arg("arrays").fail("the shapes %v and %v must agree on every axis but %d", parts[0].Shape, x.Shape, axis)
		}
		d = promote(d, x.DType)
		length.Add(length, big.NewInt(x.Shape[axis]))
	}
	for i, x := range parts {
		parts[i] = c.cast(x, c.arg("dtype").dtype(d))
	}
	c.resized(parts[0], axis, length)
	return c.g.Concat(parts, axis)
}

func split(c *call) any {
	x, cuts := c.arg("x").tensor(), c.arg("indices_or_sections")
	axis := c.or("axis", new(big.Int)).axis(x.Rank())
	length, bounds := x.Shape[axis], cuts.each()
	if _, listed := cuts.known().items(); !listed {
		count := cuts.integer()
		if count < 1 || count > maxParts {
			cuts.mustBe("from 1 to 4096")
		} else if length%count != 0 && c.name == "split" {
			cuts.fail("%d elements do not split into %d equal parts; array_split allows unequal ones", length, count)
		}
		bounds = nil
		for i := int64(1); i < count; i++ {
			bounds = append(bounds, c.of(big.NewInt(i*(length/count)+min(i, length%count))))
		}
	}
	bounds = slices.Concat([]value{c.value}, bounds, []value{c.value})
	var parts list
	for i := 1; i < len(bounds); i++ {
		parts = append(parts, c.of(c.use("slice_axis", x, axis, bounds[i-1], bounds[i])))
	}
	return parts
}

func diff(c *call) any {
	x, order := c.arg("x").tensor(), c.or("n", true).count()
	axis, subtract := c.or("axis", big.NewInt(-1)).axis(x.Rank()), "subtract"
	parts := list{c.of(x)}
	for side, name := range []string{"prepend", "append"} {
		if end := c.arg(name); !end.isNone() && order > 0 {
			if end.tensor().Rank() == 0 {
				end = end.of(c.use("broadcast_to", end, x.Shape.With(axis, 1)))
			}
			parts = slices.Insert(parts, side*len(parts), end.of(end.tensor()))
		}
	}
	if x = c.use("concatenate", parts, axis); x.DType == chunk.Bool {
		subtract = "not_equal"
	}
	if order = min(order, x.Shape[axis]); order > 100 {
		c.arg("n").fail("n may be at most 100")
	}
	for range order {
		later := c.use("slice_axis", x, axis, 1, nil) // as in xarray, a difference has the coordinates of its second element
		x = c.use(subtract, later, c.use("slice_axis", x, axis, nil, -1)).WithAxes(later.Axes)
	}
	return x
}
