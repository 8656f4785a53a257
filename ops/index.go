package ops

import (
	"math/big"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang"
	"outcore/internal/lang/calls"
)

// index evaluates of[key].
func index(of, key value) any {
	if x, ok := of.data.(*expr.Node); ok {
		return indexAny(key, x)
	}
	items, ok := of.items()
	if !ok {
		of.fail("%s cannot be indexed", of.describe())
	}
	bounds, ok := key.data.(slice)
	if !ok {
		return items[key.position(int64(len(items)))].data
	}
	start, step, count := bounds.resolve(int64(len(items)))
	picked := make(tuple, count)
	for i := range picked {
		picked[i] = items[start+int64(i)*step]
	}
	return picked
}

// position returns an index into some length. A negative one counts from the end.
func (v value) position(length int64) int64 {
	v.role = "an index"
	i := v.integer()
	if i < -length || i >= length {
		v.raise(calls.IndexError, "index %d is out of bounds for a length of %d", i, length)
	}
	if i < 0 {
		return i + length
	}
	return i
}

// resolve returns what a slice selects of some length, by Python's rules.
func (s slice) resolve(length int64) (start, step, count int64) {
	clamp := func(v value, low, high int64, fromEnd bool) int64 {
		v.role = "a slice's bound"
		n := v.bigInt()
		if fromEnd && n.Sign() < 0 {
			n = new(big.Int).Add(n, big.NewInt(length))
		}
		if !n.IsInt64() {
			return map[bool]int64{true: low, false: high}[n.Sign() < 0]
		}
		return min(max(n.Int64(), low), high)
	}
	if step = 1; !s[2].isNone() {
		if step = clamp(s[2], -max(length, 1), max(length, 1), false); step == 0 {
			s[2].fail("a slice's step cannot be zero")
		}
	}
	ends := [2]int64{0, length}
	if step < 0 {
		ends = [2]int64{length - 1, -1}
	}
	low, high := min(ends[0], ends[1]), max(ends[0], ends[1])
	for i := range ends {
		if !s[i].isNone() {
			ends[i] = clamp(s[i], low, high, true)
		}
	}
	distance := ends[1] - ends[0]
	if distance == 0 || (distance < 0) != (step < 0) {
		return 0, 1, 0
	}
	return ends[0], step, (max(distance, -distance)-1)/max(step, -step) + 1
}

// indexTensor indexes by integers and slices.
func indexTensor(v value, x *expr.Node, keys tuple) *expr.Node {
	origin, dims := basicView(x, keys)
	return v.view("slice", x, origin, dims)
}

// basicView returns the view that integers and slices select.
func basicView(x *expr.Node, keys tuple) ([]int64, []expr.Dim) {
	spare, ellipses := x.Rank(), 0
	for _, key := range keys {
		if key.data == (lang.Ellipsis{}) {
			if ellipses++; ellipses > 1 {
				key.raise(calls.IndexError, "an index can have only one ellipsis")
			}
		} else if !key.isNone() {
			if spare--; spare < 0 {
				key.raise(calls.IndexError, "too many indices for a tensor of rank %d", x.Rank())
			}
		}
	}
	var dims []expr.Dim
	origin, whole, axis := make([]int64, x.Rank()), expr.Dims(x), 0
	for _, key := range keys {
		switch data := key.data.(type) {
		case nil:
			dims = append(dims, expr.Dim{Len: 1})
			continue
		case lang.Ellipsis:
			dims, axis = append(dims, whole[axis:axis+spare]...), axis+spare
			continue
		case slice:
			d := expr.Dim{From: axis}
			origin[axis], d.Step, d.Len = data.resolve(x.Shape[axis])
			dims = append(dims, d)
		case *big.Int:
			origin[axis] = key.position(x.Shape[axis])
		default:
			key.raise(calls.IndexError, "an index must be an integer, a slice, ..., None, or a tensor or list of integers or booleans, not %s", key.describe())
		}
		axis++
	}
	return origin, append(dims, whole[axis:]...)
}

// view returns an affine view, if a tensor can have its shape.
func (v value) view(name string, x *expr.Node, origin []int64, dims []expr.Dim) *expr.Node {
	shape := make(chunk.Shape, len(dims))
	for axis, d := range dims {
		shape[axis] = d.Len
	}
	v.check(shape.Check(x.DType))
	return v.s.g.View(name, x, origin, dims)
}
