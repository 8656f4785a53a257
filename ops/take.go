package ops

import (
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang"
)

func init() {
	define("take", ".x|a indices axis?", func(c *call) any {
		x, axis := alongAxis(c, nil)
		return take(c.arg("indices"), x, axis)
	})
	define("take_along_axis", "x|arr indices axis?", takeAlongAxis)
}

// indices returns a tensor of int64 positions along an axis. Those that the program spells out are checked now.
func (v value) indices(length int64) *expr.Node {
	x := v.tensor()
	if !isInteger(x.DType) && x.Shape.Size() > 0 {
		v.fail("indices must be integers, not %v", x.DType)
	} else if length == 0 && x.Shape.Size() > 0 {
		v.fail("there is nothing to take from an empty axis")
	}
	if spelled := v.s.spelled[x]; spelled.data != nil {
		_, items := spelled.nested()
		for _, item := range items {
			item.position(length)
		}
	}
	return v.cast(x, chunk.Int64)
}

func take(v value, x *expr.Node, axis int) *expr.Node {
	g, indices := v.s.g, v.indices(x.Shape[axis])
	shape := slices.Concat(x.Shape[:axis], indices.Shape, x.Shape[axis+1:])
	v.check(shape.Check(x.DType))
	return g.Reshape(g.Add(expr.Take{Axis: axis}, x, g.Flatten(indices)), shape)
}

// takeAlongAxis turns each index into a position in all of x, with the axis last so that a lane's are close together.
func takeAlongAxis(c *call) any {
	x, axis := alongAxis(c, big.NewInt(-1))
	indices, length, last := c.arg("indices").indices(x.Shape[axis]), x.Shape[axis], x.Rank()-1
	if indices.Rank() != x.Rank() {
		c.arg("indices").fail("indices must have %d axes, as x has", x.Rank())
	}
	x, indices = c.g.MoveAxis(x, axis, last), c.g.MoveAxis(indices, axis, last)
	starts := c.use("reshape", c.use("multiply", c.use("arange", x.Shape[:last].Size()), length), x.Shape.With(last, 1))
	positions := c.use("add", c.g.Add(expr.Bound{Length: length}, indices), starts)
	taken := c.g.Add(expr.Take{Spread: length}, c.g.Flatten(x), c.g.Flatten(positions))
	return c.g.MoveAxis(c.g.Reshape(taken, positions.Shape), last, axis)
}

// indexAny indexes by integers and slices, and then by the one tensor or list among the keys, if there is one.
func indexAny(v value, x *expr.Node, keys tuple) *expr.Node {
	isArray := func(key value) bool {
		_, listed := key.items()
		return listed || key.isTensor()
	}
	keys = slices.Clone(keys)
	for i, key := range keys {
		if y, ok := key.data.(*expr.Node); ok && y.Rank() == 0 && isInteger(y.DType) {
			keys[i] = key.known()
		}
	}
	at := slices.IndexFunc(keys, isArray)
	if at < 0 {
		return indexTensor(v, x, keys)
	} else if other := slices.IndexFunc(keys[at+1:], isArray); other >= 0 {
		keys[at+1+other].fail("only one index may be a tensor or a list; use take or take_along_axis for more")
	}
	key, covered := keys[at].of(keys[at].tensor()), 1
	if key.tensor().DType == chunk.Bool {
		covered = key.tensor().Rank()
	}
	all := v.of(slice{v.of(nil), v.of(nil), v.of(nil)})
	y := indexTensor(v, x, slices.Concat(keys[:at], slices.Repeat(tuple{all}, covered), keys[at+1:]))
	isInteger := func(key value) bool { _, is := key.data.(*big.Int); return is }
	isEllipsis := func(key value) bool { return key.data == (lang.Ellipsis{}) }
	axis := len(slices.DeleteFunc(slices.Clone(keys[:at]), isInteger))
	if slices.ContainsFunc(keys[:at], isEllipsis) {
		axis = y.Rank() - covered - len(slices.DeleteFunc(slices.Clone(keys[at+1:]), isInteger))
	}
	var result *expr.Node
	if key.tensor().DType == chunk.Bool {
		result = mask(key, y, axis)
	} else {
		result = take(key, y, axis)
	}
	// NumPy puts the new axes first if a slice stands between the tensor and an integer.
	near := slices.Concat(keys[:at], keys[at+1:])
	first, last := at, at
	for first > 0 && isInteger(near[first-1]) {
		first--
	}
	for last < len(near) && isInteger(near[last]) {
		last++
	}
	if !slices.ContainsFunc(slices.Concat(near[:first], near[last:]), isInteger) {
		return result
	}
	dims, end := expr.Dims(result), axis+result.Rank()-y.Rank()+covered
	return v.s.g.View("", result, nil, slices.Concat(dims[axis:end], dims[:axis], dims[end:]))
}

// mask repeats each element once where the key is true, and else not at all.
func mask(key value, x *expr.Node, axis int) *expr.Node {
	g, keep := key.s.g, key.tensor()
	if covered := x.Shape[axis : axis+keep.Rank()]; !slices.Equal(covered, keep.Shape) {
		key.fail("the mask has shape %v, and the axes that it selects from have %v", keep.Shape, covered)
	}
	counts := g.Flatten(keep)
	flat := slices.Concat(x.Shape[:axis], chunk.Shape{keep.Shape.Size()}, x.Shape[axis+keep.Rank():])
	return g.Named("mask", expr.Expand{Axis: axis, Total: key.total(counts)}, g.Reshape(x, flat), counts)
}
