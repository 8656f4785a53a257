package elementwise

import (
	"slices"

	"outcore/internal/exec/kernel/maps"
	"outcore/internal/exec/strided"
)

// strips walks arrays of one shape side by side, without allocating as it goes. A strip is one position of the outer
// axes, some positions of the cut axis, and all of the axes within that.
type strips struct {
	operands []operand
	cut      int
	rows     int64 // positions of the cut axis in a full strip
	row      int64 // elements in each
}

// operand is one array's part in the walk.
type operand struct {
	whole strided.Array
	strip strided.Array // the present strip, whose first axis is the cut one
	dense bool          // a strip's elements lie side by side
	// abridged says that a strip is all one value, and that a few copies of it will do.
	abridged bool

	packedAxes []strided.Axis
	// The register holds the first heldCount elements of the strip at the offset heldAt.
	heldAt, heldCount int64
}

// newStrips cuts arrays that have elements into strips of at most limit elements.
func newStrips(arrays []strided.Array, limit int64) *strips {
	arrays = mergeAxes(arrays)
	shape := arrays[0].Shape()
	s := &strips{operands: make([]operand, len(arrays)), cut: len(shape) - 1, row: 1}
	for s.cut > 0 && s.row*shape[s.cut] <= limit {
		s.cut, s.row = s.cut-1, s.row*shape[s.cut]
	}
	s.rows = min(limit/s.row, shape[s.cut])
	const evenRows = 64 // short rows come in a multiple of this, so that kernels are left no tail
	if s.rows < shape[s.cut] && s.rows > evenRows {
		s.rows -= s.rows % evenRows
	}
	shape[s.cut] = s.rows
	for i, a := range arrays {
		o := &s.operands[i]
		o.whole, o.strip = a, a
		o.strip.Axes = slices.Clone(a.Axes[s.cut:])
		o.strip.Axes[0].Len = s.rows
		_, o.dense = o.strip.Bytes()
		if !o.dense {
			o.packedAxes = strided.Dense(nil, a.Size, shape[s.cut:]).Axes
		}
	}
	return s
}

// mergeAxes returns the arrays with as few axes as they can all have, and at least one.
func mergeAxes(arrays []strided.Array) []strided.Array {
	merged := slices.Clone(arrays)
	for i, a := range arrays {
		merged[i].Axes = append(make([]strided.Axis, 0, len(a.Axes)+1), strided.Axis{Len: 1})
	}
	for axis, first := range arrays[0].Axes {
		if first.Len == 1 {
			continue
		}
		last, joins := len(merged[0].Axes)-1, true
		for i, a := range arrays {
			outer := merged[i].Axes[last]
			joins = joins && (outer.Len == 1 || outer.Stride == first.Len*a.Axes[axis].Stride)
		}
		for i, a := range arrays {
			if outer := &merged[i].Axes[last]; joins {
				*outer = strided.Axis{Len: outer.Len * first.Len, Stride: a.Axes[axis].Stride}
			} else {
				merged[i].Axes = append(merged[i].Axes, a.Axes[axis])
			}
		}
	}
	return merged
}

// longest returns the elements in a full strip.
func (s *strips) longest() int64 { return s.rows * s.row }

// all moves every operand to each strip in turn, and yields the number of its elements.
func (s *strips) all(yield func(count int64) bool) {
	axes := s.operands[0].whole.Axes
	index, length := make([]int64, s.cut+1), axes[s.cut].Len
	for {
		rows := min(s.rows, length-index[s.cut])
		for i := range s.operands {
			o := &s.operands[i]
			o.strip.Offset, o.strip.Axes[0].Len = o.whole.Offset, rows
			for axis, at := range index {
				o.strip.Offset += at * o.whole.Axes[axis].Stride
			}
		}
		if !yield(rows * s.row) {
			return
		}
		index[s.cut] += rows
		for axis := s.cut; index[axis] == axes[axis].Len; axis-- {
			if axis == 0 {
				return
			}
			index[axis] = 0
			index[axis-1]++
		}
	}
}

// isUniform reports whether each strip is all one element.
func (o *operand) isUniform() bool {
	low, high := o.strip.Extent()
	return high-low == o.strip.Size
}

func (o *operand) inPlace(count int64) []byte {
	return o.strip.Data[o.strip.Offset:][:count*o.strip.Size]
}

// packed returns a register as an array of the present strip's shape.
func (o *operand) packed(register []byte) strided.Array {
	o.packedAxes[0].Len = o.strip.Axes[0].Len
	return strided.Array{Data: register, Size: o.strip.Size, Axes: o.packedAxes}
}

// read returns the present strip's elements side by side. If they are not so already it copies them to a register,
// unless that has them from the last strip, as it has for a constant or a row that is broadcast.
func (o *operand) read(register []byte, count int64) []byte {
	if o.dense {
		return o.inPlace(count)
	}
	if o.abridged {
		count = min(count, maps.Repeats)
	}
	register = register[:count*o.strip.Size]
	if o.heldAt == o.strip.Offset && o.heldCount >= count {
		return register
	}
	if o.heldAt, o.heldCount = o.strip.Offset, count; o.abridged {
		for filled := copy(register, o.inPlace(1)); filled < len(register); filled *= 2 {
			copy(register[filled:], register[:filled])
		}
	} else {
		strided.Copy(o.packed(register), o.strip)
	}
	return register
}
