package ops

import (
	"math"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

func init() {
	defineImage("ndimage.zoom", "zoom output? order? mode? cval? prefilter? * grid_mode?", image.zoom)
}

func (m image) zoom() *expr.Node {
	order, mode := m.integerOr("order", 3), m.or("mode", "constant").boundary()
	op := expr.Zoom{Linear: order.integer() == 1, Grid: m.arg("grid_mode").flag(), Reflect: padModes[mode] == "symmetric"}
	switch {
	case order.integer() != 0 && !op.Linear:
		order.raise(calls.NotImplementedError, "zoom does not support order=%d, and SciPy's default is 3; give order=0 for the nearest element, or order=1 to interpolate linearly", order.integer())
	case m.x.Rank() == 0 || m.x.Rank() > expr.MaxImageRank:
		m.fail("zoom takes a tensor of 1 to %d axes, not %d", expr.MaxImageRank, m.x.Rank())
	case op.Grid && mode == "wrap":
		m.arg("mode").fail(`with grid_mode=True, zoom does not support the mode "wrap"; use "grid-wrap"`)
	}
	unchanged := true
	for axis, factor := range m.perAxis(m.arg("zoom")) {
		length := math.RoundToEven(float64(m.x.Shape[axis]) * factor.float())
		if !(length >= 0 && length < 1<<62) {
			factor.fail("a zoom of %v would give axis %d a length of %v", factor.float(), axis, length)
		}
		op.Shape, unchanged = append(op.Shape, int64(length)), unchanged && factor.float() == 1
	}
	if unchanged && m.or("prefilter", true).flag() {
		return m.cast(m.x, m.output)
	} else if op.Shape.Size() == 0 {
		return m.use("zeros", op.Shape, m.output)
	}
	return m.byParts(func(m image) *expr.Node { return m.resample(op, mode) })
}

// resample zooms a real image. In the modes constant and wrap SciPy does not interpolate beyond the edges, and the
// neighbour there, whose weight is zero, is a mirror image.
func (m image) resample(op expr.Zoom, mode string) *expr.Node {
	x, padding := m.cast(m.x, chunk.Float64), expr.Pad{Before: 1, After: 1, Mode: padModes[mode]}
	switch mode {
	case "constant":
		outside := expr.Float(m.cval)
		op.Outside, padding.Mode = &outside, "reflect"
	case "wrap":
		padding.Mode = "reflect"
	case "grid-constant":
		outside := convert.To(chunk.Float64, chunk.Float64, m.cval)
		padding.Values = [2][]byte{outside, outside}
	}
	for padding.Axis = 0; padding.Axis < x.Rank(); padding.Axis++ {
		x = m.g.Pad(x, padding)
	}
	y := m.g.Add(op, x)
	truncates := m.arg("output").dtype(m.x.DType) == chunk.Bool
	isExact := !op.Linear && m.output == m.x.DType && m.x.Size() < 8 && holdsExactly(m.output, m.cval)
	if !isInteger(m.output) || truncates || isExact {
		return m.cast(y, m.output)
	}
	return m.cast(m.roundedAway(y), m.output)
}

// roundedAway returns numbers that truncate to the nearest value of the integer output, with halves away from zero.
func (m image) roundedAway(y *expr.Node) *expr.Node {
	least, greatest := limits(m.output)
	low, _ := least.Float64()
	high, _ := greatest.Float64()
	if m.output.Size() == 8 { // it has been rounded up
		high = math.Nextafter(high, 0)
	}
	half := m.of(0.5)
	if m.output.Kind() == chunk.Signed {
		half = m.of(m.use("where", m.use("greater", y, 0), 0.5, -0.5))
	}
	return m.use("clip", m.use("add", y, half), low, high)
}
