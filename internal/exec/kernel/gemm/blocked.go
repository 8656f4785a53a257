package gemm

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"

	"outcore/internal/exec/strided"
)

const (
	// mostDepth is how far a kernel goes along the inner axis before it stores its sums. It goes twice as far where
	// that is cheap: the left operand, which is read again for each block of panels, is of float32 and needs no packing.
	mostDepth = 256
	// bandRows is how many rows of the left operand are packed at a time at that depth. Each tile's height divides it.
	bandRows = 48
	// groupBytes is how much of a stack of small matrices is worked on at a time.
	groupBytes = 48 << 10
)

// panelBytes is the room for the packed panels: what the second-level cache can keep while rows go by.
var panelBytes = max(int64(cpuid.CPU.Cache.L2)*2/5, 192<<10)

// panels is a block of the right operand, as matrices that are a tile wide. The last may be narrower.
type panels struct {
	at        unsafe.Pointer
	row, next int64
}

// blocked multiplies one pair of matrices. If lower is set, it leaves out the tiles above the diagonal.
func (m *Multiplier) blocked(c, a, b stack, add, lower bool) {
	room, depth := int64(len(m.scratch))/m.size, int64(mostDepth)
	if m.size == 4 && a.denseRows() {
		depth *= 2
	}
	depth = evenly(a.columns, min(depth, room/(bandRows+m.width)), 1)
	band := max(min(mostDepth*bandRows, room/4)/depth/bandRows, 1) * bandRows
	width := evenly(c.columns, max(min(panelBytes/m.size, room-band*depth)/depth, m.width), m.width)
	left, right := m.scratch[:band*depth*m.size], m.scratch[band*depth*m.size:]
	for j := int64(0); j < c.columns; j += width {
		columns, top := min(width, c.columns-j), int64(0)
		if lower {
			top = j
		}
		for k := int64(0); k < a.columns; k += depth {
			inner := min(depth, a.columns-k)
			packed := m.packRight(b.part(k, inner, j, columns), c.rows, right)
			for i := top; i < c.rows; i += band {
				rows, diagonal := min(band, c.rows-i), columns
				if lower {
					diagonal = i - j
				}
				m.multiplyBand(c.part(i, rows, j, columns), m.packLeft(a.part(i, rows, k, inner), left), packed, diagonal, add || k > 0)
			}
		}
	}
}

// evenly returns the size of the fewest equal parts of a length, as a multiple of unit that is not above most.
func evenly(length, most, unit int64) int64 {
	parts := strided.CeilDiv(length, most/unit*unit)
	return strided.CeilDiv(length, parts*unit) * unit
}

// packLeft returns a matrix with the type of the sums whose elements are close together: a itself, or a copy in buf that
// lies the same way.
func (m *Multiplier) packLeft(a stack, buf []byte) stack {
	isCompact := a.denseRows() || a.row == a.size && a.column == a.rows*a.size
	switch {
	case isCompact && a.size == m.size:
		return a
	case a.denseRows() && a.columns > 1:
		return m.pack(a, buf)
	}
	return m.pack(a.transposed(), buf).transposed()
}

// packRight cuts b into panels in buf. It leaves b where it is if a copy would be no better, or would be read by too
// few rows to repay it.
func (m *Multiplier) packRight(b stack, rows int64, buf []byte) panels {
	isPanel := b.columns <= m.width && b.row == b.columns*b.size
	if b.size == m.size && b.denseRows() && (isPanel || rows <= 2*m.height) {
		return panels{b.at, b.row, m.width * m.size}
	}
	width := min(m.width, b.columns)
	all := stack{count: strided.CeilDiv(b.columns, width), rows: b.rows, columns: width}.dense(buf, m.size)
	step := b.rows
	if b.denseRows() && all.count > 1 { // a few rows at a time, so that each is read from end to end
		step = 16
	}
	for k := int64(0); k < b.rows; k += step {
		for i := range all.count {
			rows, columns := min(step, b.rows-k), min(width, b.columns-i*width)
			m.convert(all.matrix(i).part(k, rows, 0, columns), b.part(k, rows, i*width, columns))
		}
	}
	return panels{all.at, all.row, all.next}
}

// multiplyBand multiplies some rows by the panels. Row i is only wanted as far as column diagonal+i.
func (m *Multiplier) multiplyBand(c, a stack, b panels, diagonal int64, add bool) {
	t := &m.tiles
	*t = tiles{aRow: a.row, aStep: a.column, bStep: b.row, cRow: c.row, depth: a.columns, add: add}
	first := int64(0)
	if count := c.rows / m.height; c.columns <= m.width && count > 0 { // one panel, so the kernel goes down the rows
		t.aNext, t.cNext = m.height*a.row, m.height*c.row
		m.run(c.at, a.at, b.at, count, m.height, c.columns)
		first = count * m.height
	}
	t.aNext, t.bNext, t.cNext = 0, b.next, m.width*m.size
	for i := first; i < c.rows; i += m.height {
		rows, sums, left := min(m.height, c.rows-i), unsafe.Add(c.at, i*c.row), unsafe.Add(a.at, i*a.row)
		columns := min(c.columns, diagonal+i+rows)
		whole := columns / m.width
		if whole > 0 {
			m.run(sums, left, b.at, whole, rows, m.width)
		}
		if rest := columns - whole*m.width; rest > 0 {
			m.run(unsafe.Add(sums, whole*t.cNext), left, unsafe.Add(b.at, whole*b.next), 1, rows, rest)
		}
	}
}

// run calls the kernel for count tiles of one shape, with the strides that m.tiles has.
func (m *Multiplier) run(c, a, b unsafe.Pointer, count, rows, columns int64) {
	t := &m.tiles
	t.c, t.a, t.b, t.count, t.rows, t.columns = c, a, b, count, rows, columns
	if columns == m.width {
		m.whole(t)
	} else {
		m.edges[(columns-1)*int64(len(m.edges))/m.width](t)
	}
}

// group returns how many pairs of a stack are worked on at a time, which is 0 if they are not small.
func (m *Multiplier) group(a, b stack) int64 {
	return min(int64(len(m.scratch)), groupBytes) / m.size / a.columns / (a.rows + b.columns)
}

// small multiplies a stack of small matrices. Each call of a kernel does the same tile of many of them.
func (m *Multiplier) small(c, a, b stack, add bool) {
	group, t := m.group(a, b), &m.tiles
	split := group * a.rows * a.columns * m.size
	for first := int64(0); first < c.count; first += group {
		count := min(group, c.count-first)
		c, a, b := c.some(first, count), a.some(first, count), b.some(first, count)
		if a.size != m.size && a.denseRows() {
			a = m.pack(a, m.scratch[:split])
		} else if a.size != m.size {
			a = m.pack(a.transposed(), m.scratch[:split]).transposed()
		}
		if b.size != m.size || !b.denseRows() {
			b = m.pack(b, m.scratch[split:])
		}
		*t = tiles{aRow: a.row, aStep: a.column, bStep: b.row, cRow: c.row, aNext: a.next, bNext: b.next, cNext: c.next, depth: a.columns, add: add}
		for i := int64(0); i < c.rows; i += m.height {
			for j := int64(0); j < c.columns; j += m.width {
				sums := c.part(i, min(m.height, c.rows-i), j, min(m.width, c.columns-j))
				m.run(sums.at, unsafe.Add(a.at, i*a.row), unsafe.Add(b.at, j*b.column), count, sums.rows, sums.columns)
			}
		}
	}
}
