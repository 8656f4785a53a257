// Package strided moves elements between strided arrays, in memory and in files. It knows elements only by size.
package strided

import (
	"slices"
	"unsafe"

	"outcore/chunk"
)

// Axis is a length and the bytes from one element to the next, which may be zero or negative.
type Axis struct{ Len, Stride int64 }

// Array places element (i, j, ...) at Data[Offset + i*Axes[0].Stride + j*Axes[1].Stride + ...]. With no Data it
// describes places in a file. Methods return new views and leave the receiver alone.
type Array struct {
	Data   []byte `json:"-"`
	Offset int64
	Size   int64 // of an element
	Axes   []Axis
}

// Dense returns the C-order array of a shape.
func Dense(data []byte, size int64, shape chunk.Shape) Array {
	return Ordered(data, size, shape, nil)
}

// Ordered returns a dense array whose axes are stored in the given order, outermost first; nil is C order.
func Ordered(data []byte, size int64, shape chunk.Shape, order []int) Array {
	a := Array{Data: data, Size: size, Axes: make([]Axis, len(shape))}
	for i := len(shape) - 1; i >= 0; i-- {
		axis := i
		if order != nil {
			axis = order[i]
		}
		a.Axes[axis] = Axis{shape[axis], size}
		size *= shape[axis]
	}
	return a
}

// Shape returns the lengths of the axes.
func (a Array) Shape() chunk.Shape {
	shape := make(chunk.Shape, len(a.Axes))
	for i, axis := range a.Axes {
		shape[i] = axis.Len
	}
	return shape
}

// Len returns the number of elements.
func (a Array) Len() int64 {
	n := int64(1)
	for _, axis := range a.Axes {
		n *= axis.Len
	}
	return n
}

// Slice keeps count elements of an axis, from start on, by a step of any sign.
func (a Array) Slice(axis int, start, step, count int64) Array {
	a.Offset += start * a.Axes[axis].Stride
	return a.Replace(axis, Axis{count, step * a.Axes[axis].Stride})
}

// Range keeps count consecutive elements of an axis.
func (a Array) Range(axis int, start, count int64) Array { return a.Slice(axis, start, 1, count) }

// Box keeps a region.
func (a Array) Box(r chunk.Region) Array {
	a.Axes = slices.Clone(a.Axes)
	for i, s := range r {
		a.Offset += s.Start * a.Axes[i].Stride
		a.Axes[i] = Axis{s.Count, s.Step * a.Axes[i].Stride}
	}
	return a
}

// Replace puts any number of axes in the place of one.
func (a Array) Replace(axis int, with ...Axis) Array {
	a.Axes = slices.Concat(a.Axes[:axis], with, a.Axes[axis+1:])
	return a
}

// Split cuts an axis into several, in C order.
func (a Array) Split(axis int, shape ...int64) Array {
	return a.Replace(axis, Dense(nil, a.Axes[axis].Stride, shape).Axes...)
}

// Broadcast repeats axes of one element, and adds leading axes, to make a shape.
func (a Array) Broadcast(shape chunk.Shape) Array {
	axes := make([]Axis, len(shape))
	for i, n := range shape {
		if own := i - len(shape) + len(a.Axes); own >= 0 && a.Axes[own].Len > 1 {
			axes[i].Stride = a.Axes[own].Stride
		}
		axes[i].Len = n
	}
	a.Axes = axes
	return a
}

// Bytes returns the elements as one slice if they lie side by side in C order.
func (a Array) Bytes() ([]byte, bool) {
	size := a.Size
	for _, axis := range slices.Backward(a.Axes) {
		if axis.Len != 1 && axis.Stride != size {
			return nil, false
		}
		size *= axis.Len
	}
	return a.Data[a.Offset : a.Offset+size], true
}

// Extent returns the lowest byte offset that a non-empty array touches, and one past the highest.
func (a Array) Extent() (low, high int64) {
	low, high = a.Offset, a.Offset+a.Size
	for _, axis := range a.Axes {
		reach := (axis.Len - 1) * axis.Stride
		low, high = low+min(reach, 0), high+max(reach, 0)
	}
	return low, high
}

// As views bytes as elements of type T.
func As[T any](data []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}

// BytesOf views elements as bytes.
func BytesOf[T any](elements []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements)*int(unsafe.Sizeof(element)))
}
