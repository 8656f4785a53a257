package ops

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
)

func init() {
	const single = "structure? iterations? mask? output? border_value? origin? brute_force? * axes?"
	const double = "structure? iterations? output? origin? mask? border_value? brute_force? * axes?"
	defineImage("ndimage.binary_erosion", single, func(m image) *expr.Node { return m.morph(expr.FilterMin) })
	defineImage("ndimage.binary_dilation", single, func(m image) *expr.Node { return m.morph(expr.FilterMax) })
	defineImage("ndimage.binary_opening", double, func(m image) *expr.Node { return m.morph(expr.FilterMin, expr.FilterMax) })
	defineImage("ndimage.binary_closing", double, func(m image) *expr.Node { return m.morph(expr.FilterMax, expr.FilterMin) })
	define("ndimage.generate_binary_structure", "rank connectivity", func(c *call) any {
		return connections(c, max(c.arg("rank").integer(), 0), c.arg("connectivity").integer())
	})
	define("ndimage.label", "input structure? output?", func(c *call) any { return newImage(c).label() })
}

// connections returns the structure that joins an element to the neighbours that differ from it along at most some axes.
func connections(c *call, rank, most int64) *expr.Node {
	if rank > expr.MaxImageRank {
		c.fail("%s works along at most %d axes, not %d", c.name, expr.MaxImageRank, rank)
	}
	shape := slices.Repeat(chunk.Shape{3}, int(rank))
	connected := make([]byte, shape.Size())
	for i := range connected {
		var differing int64
		for axis, rest := int64(0), i; axis < rank; axis, rest = axis+1, rest/3 {
			if rest%3 != 1 {
				differing++
			}
		}
		if differing <= max(most, 1) {
			connected[i] = 1
		}
	}
	return c.g.Literal(chunk.Bool, shape, connected)
}

// structure returns the structure that the call gives, or else the one that joins elements which share a face.
func (m image) structure(rank int) *expr.Node {
	if m.arg("structure").isNone() {
		return connections(m.call, int64(rank), 1)
	}
	return m.footprint(m.arg("structure"))
}

// maxIterations is the most that may be asked for by number. Each takes a step of the plan.
const maxIterations = 4096

// morph erodes, for a minimum, and dilates, for a maximum, in the given order.
func (m image) morph(kinds ...expr.FilterKind) *expr.Node {
	m.refuseComplex()
	if m.cval = 0; m.integerOr("border_value", 0).integer() != 0 {
		m.cval = 1
	}
	iterations, mask := m.integerOr("iterations", 1).integer(), m.arg("mask")
	if iterations > maxIterations {
		m.arg("iterations").fail("iterations may be at most %d; with 0 they go on until nothing changes", maxIterations)
	} else if !mask.isNone() && !slices.Equal(mask.tensor().Shape, m.x.Shape) {
		mask.fail("the mask has shape %v, and the input has %v", mask.tensor().Shape, m.x.Shape)
	}
	x := m.cast(m.x, chunk.Bool)
	if iterations >= 1 && mask.isNone() {
		var steps []step
		for _, kind := range kinds {
			steps = append(steps, slices.Repeat(m.morphSteps(kind), int(iterations))...)
		}
		return m.extremesOfMask(x, steps)
	}
	for _, kind := range kinds {
		if iterations >= 1 {
			x = m.iterate(x, kind, iterations)
		} else {
			x = m.settle(x, kind)
		}
	}
	return x
}

// morphSteps returns the steps of one erosion or dilation: one, or one along each axis of a box.
func (m image) morphSteps(kind expr.FilterKind) (steps []step) {
	kernel := m.kernel(m.arg("structure"), m.structure(len(m.axes)))
	whole := step{expr.FilterStep{Kind: kind, Centre: m.centre(kernel.Shape), Mode: "constant"}, kernel}
	if kind == expr.FilterMax {
		whole = m.reversed(whole)
	}
	if !isBox(kernel) {
		return []step{whole}
	}
	for axis, n := range kernel.Shape {
		if n > 1 {
			steps = append(steps, m.along(axis, kind, m.ones(chunk.Bool, n), whole.Centre[axis], "constant"))
		}
	}
	return steps
}

func (m image) extremesOfMask(x *expr.Node, steps []step) *expr.Node {
	if len(steps) > 0 && isBox(steps[0].kernel) {
		return m.extremes(x, steps)
	}
	return m.filter(x, chunk.Bool, steps...)
}

// iterate erodes or dilates some times, and changes only what the call's mask allows.
func (m image) iterate(x *expr.Node, kind expr.FilterKind, times int64) *expr.Node {
	steps := m.morphSteps(kind)
	if m.arg("mask").isNone() {
		return m.extremesOfMask(x, slices.Repeat(steps, int(times)))
	}
	for range times {
		x = m.use("where", m.arg("mask").truth(), m.extremesOfMask(x, steps), x)
	}
	return x
}

// settle iterates until nothing changes. Whether anything has is a fact, which is asked for ever less often.
func (m image) settle(x *expr.Node, kind expr.FilterKind) *expr.Node {
	for done := int64(0); done < maxIterations; {
		times := min(max(done, 4), 64)
		before := m.iterate(x, kind, times-1)
		x, done = m.iterate(before, kind, 1), done+times
		if m.of(m.use("any", m.use("not_equal", x, before))).integer() == 0 {
			return x
		}
	}
	m.fail("%s still changes its input after %d iterations; give a number of iterations", m.name, maxIterations)
	return nil
}

func (m image) label() any {
	m.refuseComplex()
	mask, structure := m.cast(m.x, chunk.Bool), m.structure(m.x.Rank())
	if !slices.Equal(structure.Shape, slices.Repeat(chunk.Shape{3}, mask.Rank())) {
		m.arg("structure").fail("structure must have a length of 3 along each of %d axes, and has shape %v", mask.Rank(), structure.Shape)
	}
	var labels, count *expr.Node
	if mask.Rank() == 0 || mask.Shape.Size() == 0 {
		labels, count = m.cast(mask, chunk.Int32), m.use("sum", mask)
	} else {
		labels, count = m.g.Add(expr.Label{}, mask, structure), m.g.Add(expr.LabelCount{}, mask, structure)
	}
	d := m.arg("output").dtype(labels.DType)
	if most := mostLabels(d); most < mask.Shape.Size() && most < m.of(count).integer() {
		m.arg("output").fail("there are %d components, which is too many for %v; choose a wider output", m.of(count).integer(), d)
	}
	return tuple{m.of(m.cast(labels, d)), m.of(count)}
}

// mostLabels returns the number up to which a real type holds every integer.
func mostLabels(d chunk.DType) int64 {
	if d.Kind() == chunk.Float {
		return map[chunk.DType]int64{chunk.BFloat16: 1 << 8, chunk.Float16: 1 << 11, chunk.Float32: 1 << 24, chunk.Float64: 1 << 53}[d]
	} else if d == chunk.Uint64 {
		d = chunk.Int64
	}
	_, greatest := limits(d)
	return greatest.Int64()
}
