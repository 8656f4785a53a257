package folds

const (
	// vectorBytes is the size of a vector of accumulators, and blockBytes that of the four that a kernel takes at once.
	vectorBytes = 32
	blockBytes  = 4 * vectorBytes
	// A kernel goes down this many rows at most if they are farBytes apart, as those compete for the same cache sets.
	farRows  = 8
	farBytes = 1024
)

// walk is the arguments of a vector kernel. It has at least a vector of columns, a row and a group.
type walk struct {
	acc, src, dst                              *byte
	columns, rows, stride, groups, groupStride int64
}

// matrices is some groups of rows of elements. The strides are in bytes.
type matrices struct {
	data                []byte
	groups, groupStride int64
	rows, stride        int64
	columns             int64
}

// row returns the elements from the start of a row of a group on.
func (m matrices) row(group, row int64) []byte { return m.data[group*m.groupStride+row*m.stride:] }

// slice returns up to count of the rows of each group.
func (m matrices) slice(from, count int64) matrices {
	m.data, m.rows = m.row(0, from), min(count, m.rows-from)
	return m
}

// walk checks that the elements, of a size, are within the data, and describes them to a vector kernel.
func (m matrices) walk(size int64, acc, dst *byte) walk {
	_ = m.row(m.groups-1, m.rows-1)[m.columns*size-1]
	return walk{acc, &m.data[0], dst, m.columns, m.rows, m.stride, m.groups, m.groupStride}
}

// down folds each column of each group, from its first row to its last, into an accumulator of its own.
func (f *Fold) down(acc []byte, m matrices) {
	width := m.columns * f.Result.Size()
	acc = acc[:m.groups*width]
	if f.fold == nil || width < vectorBytes {
		for group := range m.groups {
			for row := range m.rows {
				f.step(acc[group*width:][:width], m.row(group, row)[:m.columns*f.size])
			}
		}
		return
	}
	together := m.rows
	if m.columns*f.size >= farBytes {
		together = farRows
	}
	for row := int64(0); row < m.rows; row += together {
		f.fold(m.slice(row, together).walk(f.size, &acc[0], nil))
	}
}

// Step folds each element into an accumulator of its own. It is not for Product, ArgMin or ArgMax.
func (f *Fold) Step(acc, elements []byte) {
	f.down(acc, matrices{data: elements, groups: 1, rows: 1, columns: int64(len(elements)) / f.size})
}

// Scan folds dense rows of elements into a row of accumulators, from the first row or from the last, and copies the
// accumulators to the same row of dst after each. It is not for Product, ArgMin or ArgMax.
func (f *Fold) Scan(dst, acc, elements []byte, backward bool) {
	width := int64(len(acc))
	columns := width / f.Result.Size()
	stride := columns * f.size
	rows, first, direction := int64(len(elements))/stride, int64(0), int64(1)
	if dst = dst[:rows*width]; backward {
		first, direction = rows-1, -1
	}
	if f.scan == nil || width < vectorBytes {
		for i := range rows {
			row := first + i*direction
			f.step(acc, elements[row*stride:][:stride])
			copy(dst[row*width:], acc)
		}
		return
	}
	together := rows
	if width >= farBytes {
		together = farRows
	}
	for i := int64(0); i < rows; i += together {
		row := first + i*direction
		f.scan(walk{&acc[0], &elements[row*stride], &dst[row*width], columns, min(together, rows-i), direction * stride, 1, direction * width})
	}
}
