// Package gemm multiplies matrices that are in memory. It starts no goroutine, and has no buffer but the scratch that
// it is given.
//
// The sums of a small tile of the result stay in registers while a kernel goes along the inner axis. The right operand
// is first packed, a block at a time, into panels as wide as a tile, which stay in the second-level cache. The left one
// is read where it is, unless it has to be converted or lies by columns. No term is skipped, so a NaN or an infinity
// reaches every sum that it is part of.
package gemm

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/strided"
)

//go:generate go run ./gen kernels_amd64.s

// A Multiplier needs LeastScratch bytes, and gains nothing from more than MostScratch.
const (
	LeastScratch = 768
	MostScratch  = 1 << 20
)

// Multiplier multiplies with sums of one type. It is used by one goroutine.
type Multiplier struct {
	*kernels
	scratch []byte
	// The kernels' arguments are kept here, as a local variable would be allocated for each call.
	tiles tiles
	plane plane
	lines lines
}

// New returns a multiplier whose sums are float32, float64 or int64. Operands have the same type, except that with sums
// of float64 either may be float32.
func New(level cpu.Level, sums chunk.DType, scratch []byte) *Multiplier {
	return &Multiplier{kernels: kernelsFor(level, sums), scratch: scratch[:min(len(scratch), MostScratch)]}
}

// Multiply sets c to the product of a and b, or adds the product to it. The last two axes are those of the matrices, and
// the others, which are the same in all three, make stacks of them. No axis is empty. Operands may have any strides, and
// c any for which CanHold is true.
func (m *Multiplier) Multiply(c, a, b strided.Array, add bool) {
	eachStack(c, a, b, func(c, a, b stack) { m.multiply(c, a, b, add) })
}

// Triangle is Multiply for a product that is symmetric. It does half the work, and leaves any values in the other half
// of c until Mirror is called.
func (m *Multiplier) Triangle(c, a, b strided.Array, add bool) {
	eachStack(c, a, b, func(c, a, b stack) {
		if c.rows < leastTriangle {
			m.multiply(c, a, b, add)
			return
		}
		for i := range c.count {
			m.blocked(c.matrix(i).byRows(), a.matrix(i), b.matrix(i), add, true)
		}
	})
}

// leastTriangle is the smallest side at which enough tiles lie above the diagonal to repay mirroring.
const leastTriangle = 32

// Mirror completes what Triangle has computed.
func (m *Multiplier) Mirror(c strided.Array) {
	const band = 16
	eachStack(c, c, c, func(c, _, _ stack) {
		for i := int64(0); i < c.count && c.rows >= leastTriangle; i++ {
			c := c.matrix(i).byRows()
			for at := int64(0); at < c.rows; at += band {
				end := min(at+band, c.rows)
				for row := at; row < end-1; row++ {
					m.convert(c.part(row, 1, row+1, end-row-1), c.transposed().part(row, 1, row+1, end-row-1))
				}
				if end < c.rows {
					m.convert(c.part(at, band, end, c.rows-end), c.transposed().part(at, band, end, c.rows-end))
				}
			}
		}
	})
}

// CanHold reports whether an array can hold a product: the elements of its rows, or of its columns, lie side by side.
func CanHold(c strided.Array) bool {
	return slices.ContainsFunc(c.Axes[len(c.Axes)-2:], func(axis strided.Axis) bool { return axis.Len == 1 || axis.Stride == c.Size })
}

// multiply chooses a method for the shapes.
func (m *Multiplier) multiply(c, a, b stack, add bool) {
	if tall, ok := a.joined(); ok && b.next == 0 { // the stack has one right operand
		if results, ok := c.joined(); ok && results.byRows().denseRows() {
			c, a, b = results, tall, b.matrix(0)
		}
	}
	// A kernel's vectors go along the rows of the result, so one column is better made a row if its operand allows.
	isLongColumn := c.columns == 1 && c.transposed().denseRows() && a.transposed().denseRows()
	if !c.denseRows() || isLongColumn {
		c, a, b = c.transposed(), b.transposed(), a.transposed()
	}
	switch {
	case c.columns == 1 && m.suitsVector(a):
		for i := range c.count {
			m.timesVector(c.matrix(i), a.matrix(i), b.matrix(i), add)
		}
	case c.rows == 1 && m.suitsVector(b.transposed()):
		for i := range c.count {
			m.timesVector(c.matrix(i).transposed(), b.matrix(i).transposed(), a.matrix(i).transposed(), add)
		}
	case c.count > 1 && m.group(a, b) > 0:
		m.small(c, a, b, add)
	default:
		for i := range c.count {
			m.blocked(c.matrix(i), a.matrix(i), b.matrix(i), add, false)
		}
	}
}
