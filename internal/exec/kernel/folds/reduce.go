package folds

import (
	"sync"

	"outcore/internal/exec/strided"
)

const (
	// scratchBytes is the size of a buffer that stays in the first level of cache, beside what is read.
	scratchBytes = 16 << 10
	// leastRounds is how many elements each lane of accumulators must get for lanes to repay their merging.
	leastRounds = 4
	// leastByteRow is the shortest row of bytes that is summed on its own.
	leastByteRow = 32
)

// scratch is the buffers of one call.
type scratch struct{ lanes, rows, turned [scratchBytes]byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Reduce folds elements along their middle axis into accumulators of shape (Outer, Inner). The position is the first
// element's index along that axis, and is above all that the accumulators have seen.
//
// Where Inner fills the vectors, the kernel runs on the elements as they are. Otherwise a long axis is folded into lanes
// of accumulators, several rows side by side, and a short one is transposed, many groups side by side.
func (f *Fold) Reduce(acc, elements []byte, d Dims, position int64) {
	if f.reduce != nil {
		f.reduce(acc, elements, d, position)
		return
	}
	if f.sumRow != nil && d.Inner == 1 && d.Length >= leastByteRow {
		for group := range d.Outer {
			f.sumRow(acc[group*f.Result.Size():], elements[group*d.Length:][:d.Length])
		}
		return
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	m, width := d.matrices(elements, f.size), d.Inner*f.Result.Size()
	abreast := rowsAbreast(width)
	if abreast == 1 || d.Length < leastRounds*abreast {
		f.foldShort(s, acc, m)
		return
	}
	rounds := d.Length / abreast
	for first, batch := int64(0), scratchBytes/(abreast*width); first < d.Outer; first += batch {
		part := m.sliceGroups(first, batch)
		lanes := s.lanes[:part.groups*abreast*width]
		f.Reset(lanes)
		f.down(lanes, part.abreast(abreast))
		f.Merge.foldShort(s, acc[first*width:], Dims{part.groups, abreast, d.Inner}.matrices(lanes, f.Result.Size()))
		if rounds*abreast < d.Length {
			f.foldShort(s, acc[first*width:], part.slice(rounds*abreast, abreast))
		}
	}
}

func (d Dims) matrices(elements []byte, size int64) matrices {
	return matrices{elements, d.Outer, d.Length * d.Inner * size, d.Length, d.Inner * size, d.Inner}
}

// sliceGroups returns up to count of the groups.
func (m matrices) sliceGroups(from, count int64) matrices {
	m.data, m.groups = m.row(from, 0), min(count, m.groups-from)
	return m
}

// abreast sees every few dense rows as one, and leaves out the rows that remain.
func (m matrices) abreast(rows int64) matrices {
	m.rows, m.stride, m.columns = m.rows/rows, m.stride*rows, m.columns*rows
	return m
}

// rowsAbreast returns how many rows of accumulators of a width fill whole blocks of vectors, or many.
func rowsAbreast(width int64) int64 {
	if width >= blockBytes {
		return 1
	}
	return min(blockBytes/strided.GCD(blockBytes, width), 8*blockBytes/width)
}

// foldShort folds dense rows that are wide or few.
func (f *Fold) foldShort(s *scratch, acc []byte, m matrices) {
	width := m.columns * f.Result.Size()
	if width >= vectorBytes || m.groups == 1 {
		f.down(acc, m)
		return
	}
	for first, batch := int64(0), s.batch(m); first < m.groups; first += batch {
		f.down(acc[first*width:], s.turn(m.sliceGroups(first, batch)))
	}
}

// turnedRows is a multiple of the rows that a vector transposes at once, whatever their size.
const turnedRows = 8

// batch returns how many groups turn takes at once.
func (s *scratch) batch(m matrices) int64 {
	groups := scratchBytes / (strided.CeilDiv(m.rows, turnedRows) * turnedRows * m.stride)
	if groups > vectorBytes {
		groups &^= vectorBytes - 1
	}
	return max(groups, 1)
}

// turn returns groups of dense rows as one group, in which each row is the same row of all of them.
func (s *scratch) turn(m matrices) matrices {
	if m.groups == 1 {
		return m
	}
	turned := matrices{data: s.turned[:], groups: 1, rows: m.rows, stride: m.groups * m.stride, columns: m.groups * m.columns}
	if m.stride > 8 || m.stride&(m.stride-1) != 0 {
		turnOddRows(turned.data, m)
		return turned
	}
	// Rows past a group's last are copied too if they exist, as a whole vector of them is faster than a part.
	whole := min(16/m.stride, turnedRows)
	rows := strided.CeilDiv(m.rows, whole) * whole
	if rows*m.stride > int64(len(m.row(m.groups-1, 0))) {
		rows = m.rows
	}
	strided.Copy(
		strided.Array{Data: turned.data, Size: m.stride, Axes: []strided.Axis{{Len: rows, Stride: turned.stride}, {Len: m.groups, Stride: m.stride}}},
		strided.Array{Data: m.data, Size: m.stride, Axes: []strided.Axis{{Len: rows, Stride: m.stride}, {Len: m.groups, Stride: m.groupStride}}},
	)
	return turned
}

// turnOddRows is turn for rows of less than a vector that are not a machine word, such as pixels. Where there is room it
// copies a whole vector, whose excess the next row overwrites.
func turnOddRows(dst []byte, m matrices) {
	var to int64
	for row := range m.rows {
		src := m.row(0, row)
		for from, end := int64(0), m.groups*m.groupStride; from < end; from, to = from+m.groupStride, to+m.stride {
			if from+vectorBytes <= int64(len(src)) && to+vectorBytes <= int64(len(dst)) {
				vector := [vectorBytes]byte(src[from:])
				*(*[vectorBytes]byte)(dst[to:]) = vector
			} else {
				copy(dst[to:], src[from:][:m.stride])
			}
		}
	}
}
