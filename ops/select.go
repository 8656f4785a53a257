package ops

import (
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang"
	"outcore/internal/lang/calls"
)

// selection is an index with tensors or lists among its keys, taken apart as NumPy does. The integers and slices are
// applied first. The axes that the arrays select from are then brought together, and treated as one.
type selection struct {
	value
	basic  tuple // the keys, with a whole slice for each axis that an array covers
	arrays []indexArray
	// axis is where the arrays' axes are brought together, in what the basic keys leave.
	axis int
	// first says that a slice stands between two arrays or integers, so that the result has the arrays' axes first.
	first bool
}

// indexArray is a key of integers, which covers one axis, or a mask, which covers as many as it has.
type indexArray struct {
	value
	axis, covered int
}

func (a indexArray) isMask() bool { return a.tensor().DType == chunk.Bool }

// keysOf returns the keys of an index. An integer tensor of rank 0 counts as an integer.
func keysOf(key value) tuple {
	keys, several := key.data.(tuple)
	if !several {
		keys = tuple{key}
	}
	keys = slices.Clone(keys)
	for i, key := range keys {
		if y, ok := key.data.(*expr.Node); ok && y.Rank() == 0 && isInteger(y.DType) {
			keys[i] = key.known()
		}
	}
	return keys
}

func newSelection(key value, x *expr.Node) selection {
	s, keys := selection{value: key}, keysOf(key)
	whole := key.of(slice{key.of(nil), key.of(nil), key.of(nil)})
	spare := x.Rank() // the axes that an ellipsis stands for
	var advanced []int
	for i, key := range keys {
		_, listed := key.items()
		if _, isInteger := key.data.(*big.Int); isInteger || listed || key.isTensor() {
			advanced = append(advanced, i)
		}
		if listed {
			keys[i] = key.of(key.tensor())
		}
		if keys[i].isTensor() && keys[i].tensor().DType == chunk.Bool {
			spare -= keys[i].tensor().Rank()
		} else if !key.isNone() && key.data != (lang.Ellipsis{}) {
			spare--
		}
	}
	axis := 0
	for _, key := range keys {
		switch key.data.(type) {
		case *expr.Node:
			a := indexArray{key, axis, 1}
			if a.isMask() {
				a.covered = key.tensor().Rank()
			}
			s.arrays, s.basic, axis = append(s.arrays, a), append(s.basic, slices.Repeat(tuple{whole}, a.covered)...), axis+a.covered
			continue
		case lang.Ellipsis:
			axis += spare
		case *big.Int:
		default:
			axis++
		}
		s.basic = append(s.basic, key)
	}
	if s.arrays != nil {
		s.axis, s.first = s.arrays[0].axis, advanced[len(advanced)-1]-advanced[0] >= len(advanced)
	}
	return s
}

// order returns the axes of y, which the basic keys have left, with those that the arrays cover brought together.
func (s selection) order(y *expr.Node) (order []int, covered int) {
	for axis := range s.axis {
		order = append(order, axis)
	}
	for _, a := range s.arrays {
		if lengths := y.Shape[a.axis:][:a.covered]; a.isMask() && !slices.Equal(lengths, a.tensor().Shape) {
			a.raise(calls.IndexError, "the mask has shape %v, and the axes that it selects from have %v", a.tensor().Shape, lengths)
		}
		for i := range a.covered {
			order, covered = append(order, a.axis+i), covered+1
		}
	}
	for axis := s.axis; axis < y.Rank(); axis++ {
		if !slices.Contains(order, axis) {
			order = append(order, axis)
		}
	}
	return order, covered
}

// merged returns y with the axes that the arrays cover as one.
func (s selection) merged(y *expr.Node) *expr.Node {
	order, covered := s.order(y)
	y = s.s.g.View("", y, nil, pickDims(expr.Dims(y), order))
	shape := slices.Concat(y.Shape[:s.axis], chunk.Shape{y.Shape[s.axis:][:covered].Size()}, y.Shape[s.axis+covered:])
	s.check(shape.Check(y.DType))
	return s.s.g.Reshape(y, shape)
}

// unmerged undoes merged.
func (s selection) unmerged(z, y *expr.Node) *expr.Node {
	order, _ := s.order(y)
	shape := make(chunk.Shape, len(order))
	for i, axis := range order {
		shape[i] = y.Shape[axis]
	}
	z = s.s.g.Reshape(z, shape)
	return s.s.g.View("", z, nil, placeDims(nil, expr.Dims(z), order))
}

// onlyMask returns the one mask, flattened, if there is no other array.
func (s selection) onlyMask() *expr.Node {
	if len(s.arrays) > 1 || !s.arrays[0].isMask() {
		return nil
	}
	return s.s.g.Flatten(s.arrays[0].tensor())
}

// positions returns what the arrays select along the merged axis of y, in the shape that they broadcast to.
func (s selection) positions(y *expr.Node) (positions *expr.Node) {
	var shapes []chunk.Shape
	for _, a := range s.arrays {
		length := y.Shape[a.axis:][:a.covered].Size()
		var own *expr.Node
		if a.isMask() {
			own = a.masked(a.use("arange", length), 0, s.s.g.Flatten(a.tensor()))
		} else if own = a.indices(length); len(s.arrays) > 1 {
			own = s.s.g.Add(expr.Bound{Length: length}, own)
		}
		shapes = append(shapes, own.Shape)
		if _, ok := expr.Broadcast(shapes...); !ok {
			a.raise(calls.IndexError, "the indices have the shapes %v, which cannot be broadcast together", shapes)
		}
		if positions != nil {
			own = s.use("add", s.use("multiply", positions, length), own)
		}
		positions = own
	}
	return positions
}

// masked keeps the elements along an axis where a mask of one axis is true.
func (v value) masked(x *expr.Node, axis int, mask *expr.Node) *expr.Node {
	return v.s.g.Named("mask", expr.Expand{Axis: axis, Total: v.total(mask)}, x, mask)
}

// indexAny returns x[key].
func indexAny(key value, x *expr.Node) *expr.Node {
	s := newSelection(key, x)
	y := indexTensor(key, x, s.basic)
	if s.arrays == nil {
		return y
	}
	z := s.merged(y)
	var result *expr.Node
	if mask := s.onlyMask(); mask != nil {
		result = s.arrays[0].masked(z, s.axis, mask)
	} else {
		result = take(s.arrays[0].of(s.positions(y)), z, s.axis)
	}
	if !s.first {
		return result
	}
	dims, end := expr.Dims(result), s.axis+result.Rank()-z.Rank()+1
	return key.s.g.View("", result, nil, slices.Concat(dims[s.axis:end], dims[:s.axis], dims[end:]))
}
