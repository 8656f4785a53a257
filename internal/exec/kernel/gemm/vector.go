package gemm

import (
	"unsafe"

	"outcore/internal/exec/strided"
)

const (
	// leastLine is the shortest line that the kernels for a vector do better than a tile.
	leastLine = 16
	// mostLine is how many elements of the vector, and how many sums, are worked on at a time.
	mostLine = 2048
)

// suitsVector reports whether timesVector can multiply a matrix, and is the best way to.
func (m *Multiplier) suitsVector(a stack) bool {
	hasRows := a.column == a.size && a.columns >= leastLine
	hasColumns := a.row == a.size && a.rows >= leastLine && a.columns >= 4
	return m.same.dots != nil && (hasRows || hasColumns)
}

// timesVector multiplies a matrix by one column. It reads the matrix once, where it is and in its own order.
func (m *Multiplier) timesVector(c, a, vector stack, add bool) {
	k, scratch := &m.same, strided.As[float64](m.scratch)
	if a.size != m.size {
		k = &m.widening
	}
	most := min(mostLine, int64(len(scratch)-4)/2&^3)
	byRows := a.column == a.size && a.columns >= leastLine
	for i := int64(0); i < a.rows; i += most {
		sums := scratch[most:][:min(most, a.rows-i)]
		clear(sums)
		for at := int64(0); at < a.columns; at += most {
			count := min(most, a.columns-at)
			weights, block := scratch[:count], a.part(i, int64(len(sums)), at, count)
			m.pack(vector.part(at, count, 0, 1).transposed(), m.scratch)
			if byRows {
				m.dots(k, sums, block, weights)
			} else {
				m.addColumns(k, sums, block, weights)
			}
		}
		for j, sum := range sums {
			store(c.at, (i+int64(j))*c.row, sum, add)
		}
	}
}

// dots adds to each sum the dot product of the vector and a row. The sums have room for four more.
func (m *Multiplier) dots(k *converting, sums []float64, a stack, vector []float64) {
	rows, length := a.rows&^3, a.columns&^3
	if rows > 0 && length > 0 {
		m.lines = lines{a.at, &vector[0], &sums[0], a.row, rows, length}
		k.dots(&m.lines)
	}
	for i := rows; i < a.rows && length > 0; i++ { // the kernel takes four rows, so it gets the same one four times
		four := sums[len(sums):][:4]
		four[0] = sums[i]
		m.lines = lines{unsafe.Add(a.at, i*a.row), &vector[0], &four[0], 0, 4, length}
		k.dots(&m.lines)
		sums[i] = four[0]
	}
	if length < a.columns {
		m.lines = lines{unsafe.Add(a.at, length*a.size), &vector[length], &sums[0], a.row, a.rows, a.columns - length}
		k.anyDots(&m.lines)
	}
}

// addColumns adds to the sums each column times its element of the vector.
func (m *Multiplier) addColumns(k *converting, sums []float64, a stack, vector []float64) {
	columns, length := a.columns&^3, a.rows&^3
	if columns > 0 && length > 0 {
		m.lines = lines{a.at, &vector[0], &sums[0], a.column, columns, length}
		k.addLines(&m.lines)
	}
	if columns < a.columns && length > 0 {
		m.lines = lines{unsafe.Add(a.at, columns*a.column), &vector[columns], &sums[0], a.column, a.columns - columns, length}
		k.anyAddLines(&m.lines)
	}
	if length < a.rows {
		m.lines = lines{unsafe.Add(a.at, length*a.size), &vector[0], &sums[length], a.column, a.columns, a.rows - length}
		k.anyAddLines(&m.lines)
	}
}
