package cuda

import (
	"math"

	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// productCheck compares a few results of a product with sums in float64.
type productCheck struct {
	exec.Product
	results       []byte
	rows, columns []int64 // that are checked
	before        map[int64]float64
}

func newProductCheck(results []byte, p exec.Product) productCheck {
	const few = 3 // as each costs as much as the inner axis is long
	return checkOf(results, p, few)
}

// checkOf returns the check of about count rows, at as many columns. It has to be made before the product.
func checkOf(results []byte, p exec.Product, count int64) productCheck {
	c := productCheck{p, results, spots(p.Rows.Axes[0].Len, count), spots(p.Columns.Axes[0].Len, count), map[int64]float64{}}
	if p.Fold == exec.AddRows {
		for _, row := range c.rows {
			for _, column := range c.columns {
				c.before[c.place(row, column)] = float64(strided.As[float32](results)[c.place(row, column)])
			}
		}
	}
	return c
}

func (c productCheck) place(row, column int64) int64 { return row*c.Columns.Axes[0].Len + column }

// estimate is a sum, and how far from it one in float32 may be. That is infinite if the sum may overflow or is no number.
type estimate struct{ value, error float64 }

func (e estimate) allows(x float64) bool {
	return math.IsInf(e.error, 1) || math.Abs(x-e.value) <= e.error
}

func (c productCheck) estimate(row, column int64) (e estimate) {
	at := func(x strided.Array, i, t int64) float64 {
		return float64(strided.As[float32](x.Data[x.Offset+i*x.Axes[0].Stride+t*x.Axes[1].Stride:][:4])[0])
	}
	inner := c.Rows.Axes[1].Len
	e.value = c.before[c.place(row, column)]
	magnitude := math.Abs(e.value)
	for t := range inner {
		term := at(c.Rows, row, t) * at(c.Columns, column, t)
		e.value, magnitude = e.value+term, magnitude+math.Abs(term)
	}
	if !(magnitude < math.MaxFloat32/2) {
		return estimate{0, math.Inf(1)}
	}
	e.error = float64(inner+2) * (magnitude*0x1p-23 + 0x1p-126) // of any order of summing
	return e
}

func (c productCheck) passes() bool {
	for _, row := range c.rows {
		if !c.rowPasses(row) {
			return false
		}
	}
	return true
}

// isAt reports whether a value is the product at a position in a row.
func (c productCheck) isAt(value float64, row, position int64) bool {
	column := position - c.First
	return column >= 0 && column < c.Columns.Axes[0].Len && c.estimate(row, column).allows(value)
}

func (c productCheck) rowPasses(row int64) bool {
	switch c.Fold {
	case exec.KeepRows, exec.AddRows:
		for _, column := range c.columns {
			if !c.estimate(row, column).allows(float64(strided.As[float32](c.results)[c.place(row, column)])) {
				return false
			}
		}
		return true
	case exec.BestOfRows:
		best := kernel.Words{Data: c.results, Width: 16}.Slice(row*c.K, (row+1)*c.K)
		values, positions := make([]float32, 4*c.K), make([]int64, c.K)
		c.Codec.Values(strided.BytesOf(values), best.Data)
		c.Codec.Positions(positions, best.Data)
		return isAscending(best) && c.isAt(float64(values[0]), row, positions[0]) && c.isAt(float64(values[c.K-1]), row, positions[c.K-1])
	case exec.SumOfRows:
		return c.sumPasses(row)
	}
	found, sign := strided.As[exec.Folded](c.results)[row], 1.0
	if c.Fold == exec.MaxOfRows || c.Fold == exec.NaNMaxOfRows {
		sign = -1
	}
	for _, column := range c.columns {
		if e := c.estimate(row, column); sign*(found.Value-e.value) > e.error {
			return false
		}
	}
	return c.isAt(found.Value, row, found.Position)
}

// sumPasses checks a sum only if every column is checked, as a few say nothing of it.
func (c productCheck) sumPasses(row int64) bool {
	if int64(len(c.columns)) < c.Columns.Axes[0].Len {
		return true
	}
	var sum estimate
	for _, column := range c.columns {
		e := c.estimate(row, column)
		sum = estimate{sum.value + e.value, sum.error + e.error}
	}
	return sum.allows(strided.As[exec.Folded](c.results)[row].Value)
}
