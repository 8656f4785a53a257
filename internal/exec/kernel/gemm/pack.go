package gemm

import "unsafe"

// pack returns a stack in C order and with the type of the sums, in buf.
func (m *Multiplier) pack(src stack, buf []byte) stack {
	dst := src.dense(buf, m.size)
	if src.next == 0 { // all are one matrix
		m.convert(dst.matrix(0), src.matrix(0))
		dst.next = 0
		return dst
	}
	if tall, ok := src.joined(); ok {
		m.convert(tall.dense(buf, m.size), tall)
		return dst
	}
	for i := range src.count {
		m.convert(dst.matrix(i), src.matrix(i))
	}
	return dst
}

// convert copies a matrix to one whose rows are dense and have the type of the sums.
func (m *Multiplier) convert(dst, src stack) {
	k := &m.same
	if src.size != m.size {
		k = &m.widening
	}
	if src.denseRows() && src.row == src.columns*src.size && dst.row == dst.columns*dst.size {
		src.rows, src.columns, src.column = 1, src.rows*src.columns, src.size
	}
	if src.denseRows() {
		m.plane = plane{dst.at, src.at, dst.row, src.row, src.rows, src.columns}
		k.copy(&m.plane)
		return
	}
	rows, columns := src.rows&^3, src.columns&^(32/m.size-1)
	if rows == 0 || columns == 0 || src.row != src.size {
		k.scattered(dst, src)
		return
	}
	m.plane = plane{dst.at, src.at, dst.row, src.column, columns, rows}
	k.transpose(&m.plane)
	if rest := src.rows - rows; rest > 0 {
		k.scattered(dst.part(rows, rest, 0, columns), src.part(rows, rest, 0, columns))
	}
	if rest := src.columns - columns; rest > 0 {
		k.scattered(dst.part(0, src.rows, columns, rest), src.part(0, src.rows, columns, rest))
	}
}

// scattered converts a matrix of any strides.
func scattered[D, S number](dst, src stack) {
	if dst.columns < dst.rows { // the inner loop is the longer
		dst, src = dst.transposed(), src.transposed()
	}
	for i := range src.rows {
		to, from := unsafe.Add(dst.at, i*dst.row), unsafe.Add(src.at, i*src.row)
		for j := range src.columns {
			*(*D)(unsafe.Add(to, j*dst.column)) = D(load[S](from, j*src.column))
		}
	}
}
