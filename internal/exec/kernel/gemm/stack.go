package gemm

import (
	"unsafe"

	"outcore/internal/exec/strided"
)

// stack is some matrices of one shape. Unlike a strided.Array it costs no allocation to take apart, and no bounds check.
type stack struct {
	at                   unsafe.Pointer // the first element
	size                 int64
	count, rows, columns int64
	next, row, column    int64 // the bytes from one matrix, row and column to the next
}

// eachStack cuts three arrays into stacks that are as long as their strides allow.
func eachStack(c, a, b strided.Array, do func(c, a, b stack)) {
	arrays, rank := [3]strided.Array{c, a, b}, len(c.Axes)
	var stacks [3]stack
	for i, x := range arrays {
		low, high := x.Extent()
		_, _ = x.Data[low], x.Data[high-1] // the one bounds check for the kernels
		rows, columns := x.Axes[rank-2], x.Axes[rank-1]
		stacks[i] = stack{unsafe.Pointer(&x.Data[x.Offset]), x.Size, 1, rows.Len, columns.Len, 0, rows.Stride, columns.Stride}
	}
	outer := rank - 2
	for ; outer > 0; outer-- {
		longer, joins := stacks, true
		for i, x := range arrays {
			axis, s := x.Axes[outer-1], &longer[i]
			if s.count == 1 {
				s.next = axis.Stride
			}
			joins = joins && (axis.Len == 1 || axis.Stride == s.count*s.next)
			s.count *= axis.Len
		}
		if !joins {
			break
		}
		stacks = longer
	}
	var visit func(axis int, stacks [3]stack)
	visit = func(axis int, stacks [3]stack) {
		if axis == outer {
			do(stacks[0], stacks[1], stacks[2])
			return
		}
		for index := range c.Axes[axis].Len {
			moved := stacks
			for i, x := range arrays {
				moved[i].at = unsafe.Add(moved[i].at, index*x.Axes[axis].Stride)
			}
			visit(axis+1, moved)
		}
	}
	visit(0, stacks)
}

// dense returns a stack of the same shape in C order, at the start of a buffer.
func (s stack) dense(buf []byte, size int64) stack {
	_ = buf[s.count*s.rows*s.columns*size-1]
	return stack{unsafe.Pointer(&buf[0]), size, s.count, s.rows, s.columns, s.rows * s.columns * size, s.columns * size, size}
}

// some keeps count matrices.
func (s stack) some(first, count int64) stack {
	s.at, s.count = unsafe.Add(s.at, first*s.next), count
	return s
}

func (s stack) matrix(i int64) stack { return s.some(i, 1) }

// part keeps some rows and columns of each matrix.
func (s stack) part(firstRow, rows, firstColumn, columns int64) stack {
	s.at, s.rows, s.columns = unsafe.Add(s.at, firstRow*s.row+firstColumn*s.column), rows, columns
	return s
}

func (s stack) transposed() stack {
	s.rows, s.columns, s.row, s.column = s.columns, s.rows, s.column, s.row
	return s
}

// denseRows reports whether the elements of a row lie side by side.
func (s stack) denseRows() bool { return s.columns == 1 || s.column == s.size }

// byRows returns s if its rows are dense, or else its transpose.
func (s stack) byRows() stack {
	if s.denseRows() {
		return s
	}
	return s.transposed()
}

// joined returns one matrix that has the rows of them all, if those are evenly spaced.
func (s stack) joined() (stack, bool) {
	if s.rows == 1 {
		s.row = s.next
	}
	even := s.count == 1 || s.next == s.rows*s.row
	s.count, s.rows = 1, s.count*s.rows
	return s, even
}
