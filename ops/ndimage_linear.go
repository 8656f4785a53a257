package ops

import (
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/kernel/maps/precise"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

func init() {
	defineImage("ndimage.correlate ndimage.convolve", "weights output? mode? cval? origin? * axes?", func(m image) *expr.Node {
		return m.correlate(expr.FilterSparseDot, m.name == "ndimage.convolve")
	})
	defineLine("ndimage.correlate1d ndimage.convolve1d", "weights axis? output? mode? cval? origin?", func(m image) *expr.Node {
		return m.correlate(expr.FilterDot, m.name == "ndimage.convolve1d")
	})
	defineImage("ndimage.gaussian_filter", "sigma order? output? mode? cval? truncate? * radius? axes?", image.gaussian)
	defineLine("ndimage.gaussian_filter1d", "sigma axis? order? output? mode? cval? truncate? * radius?", func(m image) *expr.Node {
		if sigma := m.arg("sigma"); sigma.float() <= 0 {
			sigma.mustBe("positive")
		}
		return m.gaussian()
	})
	defineImage("ndimage.uniform_filter", "size? output? mode? cval? origin? * axes?", func(m image) *expr.Node {
		return m.uniform(m.perAxis(m.integerOr("size", 3)))
	})
	defineLine("ndimage.uniform_filter1d", "size axis? output? mode? cval? origin?", func(m image) *expr.Node { return m.uniform(m.size()) })
	defineLine("ndimage.sobel", "axis? output? mode? cval?", func(m image) *expr.Node { return m.edges(1, 2, 1) })
	defineLine("ndimage.prewitt", "axis? output? mode? cval?", func(m image) *expr.Node { return m.edges(1, 1, 1) })
	defineImage("ndimage.laplace", "output? mode? cval? * axes?", func(m image) *expr.Node { return m.byParts(image.laplace) })
}

// linear takes the input through some steps that have real weights.
func (m image) linear(steps ...step) *expr.Node {
	return m.byParts(func(m image) *expr.Node { return m.filter(m.x, m.output, steps...) })
}

func (m image) weights(values ...float64) *expr.Node {
	return m.g.Literal(chunk.Float64, chunk.Shape{int64(len(values))}, strided.BytesOf(values))
}

func (m image) correlate(kind expr.FilterKind, convolves bool) *expr.Node {
	weights := m.kernel(m.arg("weights"), m.arg("weights").tensor())
	with := func(weights *expr.Node) *expr.Node {
		s := step{expr.FilterStep{Kind: kind, Centre: m.centre(weights.Shape), Mode: m.mode()}, m.cast(weights, chunk.Float64)}
		if convolves {
			s = m.reversed(s)
		}
		return m.linear(s)
	}
	if weights.DType.Kind() != chunk.Complex {
		return with(weights)
	}
	if m.arg("output").isNone() {
		m.output = promote(m.output, chunk.Complex64)
	} else if m.output.Kind() != chunk.Complex {
		m.arg("output").fail("output must be a complex dtype, as the result is complex")
	}
	if !convolves {
		weights = m.use("conj", weights)
	}
	return m.joinParts(with(m.use("real", weights)), with(m.use("imag", weights)), m.output)
}

// maxRadius and maxOrder bound a Gaussian's weights, which the plan holds.
const (
	maxRadius = 1 << 17
	maxOrder  = 64
)

func (m image) gaussian() *expr.Node {
	sigmas, orders, radii := m.perAxis(m.arg("sigma")), m.perAxis(m.integerOr("order", 0)), m.perAxis(m.arg("radius"))
	var steps []step
	for i, mode := range m.modes() {
		sigma := sigmas[i].float()
		if !(sigma > 1e-15) {
			continue
		}
		radius := math.Trunc(float64(m.or("truncate", 4.0).float()*sigma) + 0.5)
		if !radii[i].isNone() {
			radius = float64(radii[i].count())
		}
		if !(radius >= 0 && radius <= maxRadius) {
			sigmas[i].fail("a Gaussian's radius must be from 0 to %d, and this one's is %v; change sigma, truncate or radius", maxRadius, radius)
		} else if orders[i].count() > maxOrder {
			orders[i].fail("order may be at most %d", maxOrder)
		}
		weights := gaussianWeights(sigma, int(orders[i].count()), int(radius))
		steps = append(steps, m.along(m.axes[i], expr.FilterDot, m.weights(weights...), int64(radius), mode))
	}
	return m.linear(steps...)
}

// preciseRadius is the largest radius for which a Gaussian is rounded correctly, which is slow.
const preciseRadius = 128

// gaussianWeights returns the weights that are correlated with a line to give a derivative of it, smoothed. They are
// rounded as SciPy's are, as far as can be, because a smoothed integer that is a bit too low is truncated to the next.
func gaussianWeights(sigma float64, order, radius int) []float64 {
	weights, variance := make([]float64, 2*radius+1), sigma*sigma
	for x := range radius + 1 {
		exponent := -0.5 / variance * float64(x*x)
		weight := math.Exp(exponent)
		if radius <= preciseRadius && weight > 0 {
			weight = precise.Exp(precise.Of(exponent)).Float()
		}
		weights[radius-x], weights[radius+x] = weight, weight
	}
	// Each derivative is the Gaussian times a polynomial. If one has p, the next has p' - x p / variance.
	polynomial := []float64{1}
	for range order {
		next := make([]float64, len(polynomial)+1)
		for power, coefficient := range polynomial {
			next[power+1] += float64(coefficient * (1 / -variance))
			if power > 0 {
				next[power-1] += float64(coefficient * float64(power))
			}
		}
		polynomial = next
	}
	total := pairwiseSum(weights)
	for i := range weights {
		factor, x := 0.0, float64(radius-i)
		for power, coefficient := range polynomial {
			factor += float64(coefficient * math.Pow(x, float64(power)))
		}
		weights[i] = factor * (weights[i] / total)
	}
	return weights
}

// pairwiseSum adds in NumPy's order: halves, down to blocks that are summed in eight lanes.
func pairwiseSum(values []float64) (sum float64) {
	if len(values) > 128 {
		half := len(values) / 2 &^ 7
		return pairwiseSum(values[:half]) + pairwiseSum(values[half:])
	}
	var lanes [8]float64
	whole := len(values) &^ 7
	for i, x := range values[:whole] {
		lanes[i%8] += x
	}
	sum = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]))
	for _, x := range values[whole:] {
		sum += x
	}
	return sum
}

func (m image) uniform(sizes []value) *expr.Node {
	steps := m.boxes(expr.FilterMean, chunk.Float64, sizes)
	return m.byParts(func(m image) *expr.Node {
		return m.filterBoxes(m.x, m.output, steps, func(x *expr.Node, axis int, s step) *expr.Node {
			if s.Mode == "constant" && !holdsExactly(x.DType, m.cval) {
				x = m.cast(x, chunk.Float64)
			}
			size := s.kernel.Shape[axis]
			return m.use("divide", m.g.Named(m.name, expr.Rolling{Fold: expr.RealSum, Axis: axis, Window: size}, m.padded(x, axis, s)), size)
		})
	})
}

// edges takes a difference along the one axis, and smooths it along the others.
func (m image) edges(smoothing ...float64) *expr.Node {
	axis := m.axes[0]
	m.axes = m.of(nil).axes(m.x.Rank())
	modes := m.modes()
	steps := []step{m.along(axis, expr.FilterDot, m.weights(-1, 0, 1), 1, modes[axis])}
	for _, other := range slices.Delete(m.axes, axis, axis+1) {
		steps = append(steps, m.along(other, expr.FilterDot, m.weights(smoothing...), 1, modes[other]))
	}
	return m.linear(steps...)
}

// laplace adds up the second differences along the axes, each rounded to the result's type as in SciPy. They are
// elementwise steps on shifted slices, which share one read of the input.
func (m image) laplace() *expr.Node {
	modes := m.modes()
	if len(m.axes) == 0 || m.x.Shape.Size() == 0 {
		return m.cast(m.x, m.output)
	}
	x := m.x
	if slices.Contains(modes, "constant") && !holdsExactly(x.DType, m.cval) {
		x = m.cast(x, chunk.Float64)
	}
	inner := chunk.Whole(x.Shape)
	for i, axis := range m.axes {
		x = m.padded(x, axis, m.along(axis, expr.FilterDot, m.weights(1, -2, 1), 1, modes[i]))
		inner[axis].Start = 1
	}
	shifted := func(axis int, by int64) *expr.Node {
		return m.cast(m.g.Box(x, inner.With(axis, chunk.Range(1+by, inner[axis].Count))), chunk.Float64)
	}
	var sum *expr.Node
	for _, axis := range m.axes {
		sides := m.use("add", shifted(axis, -1), shifted(axis, 1))
		term := m.cast(m.use("add", m.use("multiply", shifted(axis, 0), -2), sides), m.output)
		if sum == nil {
			sum = term
		} else {
			sum = m.use("add", sum, term)
		}
	}
	return sum
}
