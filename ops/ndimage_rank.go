package ops

import (
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/expr"
)

func init() {
	const signature = "size? footprint? output? mode? cval? origin? * axes?"
	for name, kind := range map[string]expr.FilterKind{"ndimage.minimum_filter": expr.FilterMin, "ndimage.maximum_filter": expr.FilterMax} {
		defineImage(name, signature, func(m image) *expr.Node { return m.ranked(expr.FilterStep{Kind: kind}) })
		defineLine(name+"1d", "size axis? output? mode? cval? origin?", func(m image) *expr.Node {
			return m.ordered(func(x *expr.Node) *expr.Node { return m.extremes(x, m.boxes(kind, chunk.Bool, m.size())) })
		})
	}
	defineImage("ndimage.median_filter", signature, func(m image) *expr.Node {
		return m.ranked(expr.FilterStep{Kind: expr.FilterPercentile, Percentile: 50})
	})
	defineImage("ndimage.rank_filter", "rank "+signature, func(m image) *expr.Node {
		return m.ranked(expr.FilterStep{Kind: expr.FilterRank, Rank: m.arg("rank").integer()})
	})
	defineImage("ndimage.percentile_filter", "percentile "+signature, func(m image) *expr.Node {
		percentile := m.arg("percentile").float()
		if !(math.Abs(percentile) <= 100) {
			m.arg("percentile").mustBe("from -100 to 100")
		} else if percentile < 0 {
			percentile += 100
		}
		return m.ranked(expr.FilterStep{Kind: expr.FilterPercentile, Percentile: percentile})
	})
}

// holdsExactly reports whether a number is a value of a type.
func holdsExactly(d chunk.DType, x float64) bool {
	held := convert.From[float64](chunk.Float64, d, convert.To(d, chunk.Float64, x))[0]
	return held == x || math.IsNaN(held)
}

// ordered applies a function that picks elements by their order. It is given the input in a type that holds cval too.
func (m image) ordered(pick func(x *expr.Node) *expr.Node) *expr.Node {
	m.refuseComplex()
	d := working(m.x.DType)
	roundsAlike := d.Kind() == chunk.Float && m.output == d
	if slices.Contains(m.modes(), "constant") && !holdsExactly(d, m.cval) && !roundsAlike {
		d = chunk.Float64
	}
	picked := pick(m.cast(m.x, d))
	if m.output == chunk.Bool && d != chunk.Bool {
		picked = m.cast(picked, chunk.Uint8)
	}
	return m.cast(picked, m.output)
}

// extremes takes x through the steps of boxes of minima or maxima.
func (m image) extremes(x *expr.Node, steps []step) *expr.Node {
	return m.filterBoxes(x, x.DType, steps, func(x *expr.Node, axis int, s step) *expr.Node {
		return m.g.Named(m.name, expr.Rolling{Fold: expr.Fold(s.Kind), Axis: axis, Window: s.kernel.Shape[axis]}, m.padded(x, axis, s))
	})
}

// footprint returns a tensor as a mask. One that is plainly all true is a constant.
func (m image) footprint(v value) *expr.Node {
	x := v.tensor()
	var elements []byte
	switch op := x.Op.(type) {
	case expr.Constant:
		elements = op.Element
	case expr.Literal:
		elements = op.Elements
	}
	if elements != nil && !slices.Contains(convert.From[bool](chunk.Bool, x.DType, elements), false) {
		return m.ones(chunk.Bool, x.Shape...)
	}
	return v.truth()
}

// isBox reports whether a footprint is known to be all true.
func isBox(footprint *expr.Node) bool {
	if _, ok := footprint.Op.(expr.View); ok {
		footprint = footprint.Inputs[0]
	}
	constant, ok := footprint.Op.(expr.Constant)
	return ok && constant.Element[0] != 0
}

// ranked applies a step with the footprint or the size that the call gives.
func (m image) ranked(s expr.FilterStep) *expr.Node {
	var footprint *expr.Node
	given := m.arg("footprint")
	switch {
	case !given.isNone():
		footprint = m.footprint(given)
	case m.arg("size").isNone():
		m.fail("%s needs a size or a footprint", m.name)
	default:
		given = m.arg("size")
		footprint = m.ones(chunk.Bool, given.of(tuple(m.perAxis(given))).shape(chunk.Bool)...)
	}
	isExtreme := s.Kind == expr.FilterMin || s.Kind == expr.FilterMax
	return m.ordered(func(x *expr.Node) *expr.Node {
		if isExtreme && isBox(footprint) && footprint.Rank() == len(m.axes) {
			return m.extremes(x, m.boxes(s.Kind, chunk.Bool, m.ofShape(footprint.Shape)))
		}
		kernel := m.kernel(given, footprint)
		s.Centre, s.Mode = m.centre(kernel.Shape), m.mode()
		return m.filter(x, x.DType, step{s, kernel})
	})
}
