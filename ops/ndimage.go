package ops

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/expr"
)

// image is a call of a function of scipy.ndimage, with the arguments that most of them share.
type image struct {
	*call
	x *expr.Node
	// axes are those that the function works along. An argument with a value for each axis follows their order.
	axes   []int
	output chunk.DType
	cval   float64
}

// defineImage adds functions to ndimage that work along their axes, or along all.
func defineImage(names, signature string, do func(m image) *expr.Node) {
	define(names, "input "+signature, func(c *call) any {
		m := newImage(c)
		m.axes = c.arg("axes").axes(m.x.Rank())
		return do(m)
	})
}

// defineLine adds functions to ndimage that work along one axis, by default the last.
func defineLine(names, signature string, do func(m image) *expr.Node) {
	define(names, "input "+signature, func(c *call) any {
		m := newImage(c)
		m.axes = []int{m.integerOr("axis", -1).axis(m.x.Rank())}
		return do(m)
	})
}

func newImage(c *call) image {
	m := image{call: c, x: c.arg("input").tensor(), cval: real(c.or("cval", 0.0).complex())}
	if c.arg("output").isTensor() {
		c.arg("output").fail("output can only be a dtype, since a tensor never changes; assign the result to a name")
	}
	m.output = c.arg("output").dtype(m.x.DType)
	if m.x.DType.Kind() != chunk.Complex && imag(c.or("cval", 0.0).complex()) != 0 {
		c.arg("cval").fail("cval cannot be complex, as the input is not")
	}
	return m
}

// integerOr returns an argument, or an integer if it was left out.
func (m image) integerOr(name string, otherwise int64) value {
	return m.or(name, m.ofShape(chunk.Shape{otherwise})[0].data)
}

// perAxis spreads an argument to a value for each of the axes.
func (m image) perAxis(v value) []value {
	if x, ok := v.data.(*expr.Node); ok && x.Rank() == 1 && x.Shape[0] <= chunk.MaxRank && v.s.spelled[x].data == nil {
		items := make(tuple, x.Shape[0])
		for i := range items {
			items[i] = v.of(m.g.View("", x, []int64{int64(i)}, nil))
		}
		v = v.of(items)
	}
	items, isSequence := v.known().items()
	if !isSequence {
		return slices.Repeat([]value{v}, len(m.axes))
	} else if len(items) != len(m.axes) {
		v.fail("%s must be one value, or one for each of %d axes, and has %d", v.role, len(m.axes), len(items))
	}
	return items
}

// padModes has pad's name for each of SciPy's boundary modes.
var padModes = map[string]string{
	"reflect": "symmetric", "constant": "constant", "nearest": "edge", "mirror": "reflect", "wrap": "wrap",
	"grid-mirror": "symmetric", "grid-constant": "constant", "grid-wrap": "wrap",
}

func (v value) boundary() string { return v.oneOf(slices.Sorted(slices.Values(keys(padModes)))...) }

// modes returns the mode of each of the axes, by pad's names.
func (m image) modes() (modes []string) {
	for _, mode := range m.perAxis(m.or("mode", "reflect")) {
		modes = append(modes, padModes[mode.boundary()])
	}
	return modes
}

// mode returns the one mode of a function that is not separable.
func (m image) mode() string { return padModes[m.or("mode", "reflect").boundary()] }

// centre returns the place that lies over the result in a kernel of some shape, which has the rank of the input.
func (m image) centre(shape chunk.Shape) []int64 {
	centre := make([]int64, len(shape))
	for i, origin := range m.perAxis(m.integerOr("origin", 0)) {
		centre[m.axes[i]] = origin.centreOf(shape[m.axes[i]])
	}
	return centre
}

// centreOf returns the place that an origin stands for along a kernel of some length.
func (v value) centreOf(length int64) int64 {
	origin := v.integer()
	if origin < -(length/2) || origin > (length-1)/2 {
		v.fail("origin must be from %d to %d for a kernel of length %d, and is %d", -(length / 2), (length-1)/2, length, origin)
	}
	return length/2 + origin
}

// kernel gives the rank of the input to a kernel that has an axis for each of the axes. As in SciPy, its own are taken
// to be in rising order.
func (m image) kernel(v value, kernel *expr.Node) *expr.Node {
	if kernel.Rank() != len(m.axes) || kernel.Shape.Size() == 0 {
		v.fail("%s must have %d axes and not be empty, and has shape %v", v.role, len(m.axes), kernel.Shape)
	}
	shape := slices.Repeat(chunk.Shape{1}, m.x.Rank())
	for i, axis := range slices.Sorted(slices.Values(m.axes)) {
		shape[axis] = kernel.Shape[i]
	}
	return m.g.Reshape(kernel, shape)
}

// step is a step of a filter, with its kernel.
type step struct {
	expr.FilterStep
	kernel *expr.Node
}

// along returns the step that slides a kernel of one axis along an axis of the input.
func (m image) along(axis int, kind expr.FilterKind, kernel *expr.Node, centre int64, mode string) step {
	s := step{expr.FilterStep{Kind: kind, Centre: make([]int64, m.x.Rank()), Mode: mode}, nil}
	s.Centre[axis] = centre
	s.kernel = m.g.Reshape(kernel, slices.Repeat(chunk.Shape{1}, m.x.Rank()).With(axis, kernel.Shape[0]))
	return s
}

// reversed returns the step with its kernel reflected through its centre.
func (m image) reversed(s step) step {
	s.Centre = slices.Clone(s.Centre)
	for axis, n := range s.kernel.Shape {
		s.Centre[axis] = n - 1 - s.Centre[axis]
		if _, isConstant := s.kernel.Op.(expr.Constant); !isConstant {
			s.kernel = m.g.Slice(s.kernel, axis, n-1, -1, n)
		}
	}
	return s
}

// ones returns a kernel of ones.
func (m image) ones(d chunk.DType, shape ...int64) *expr.Node {
	return m.g.Constant(d, shape, convert.To(d, chunk.Float64, 1.0))
}

// filter takes x through some steps, whose results have a type. Those in the mode constant see cval beyond the edges.
func (m image) filter(x *expr.Node, d chunk.DType, steps ...step) *expr.Node {
	if len(steps) == 0 {
		return m.cast(x, d)
	}
	if x.Rank() == 0 { // its kernels are of rank 0 too
		steps = slices.Clone(steps)
		for i := range steps {
			steps[i].kernel, steps[i].Centre = m.g.Flatten(steps[i].kernel), []int64{0}
		}
		return m.g.Reshape(m.filter(m.g.Flatten(x), d, steps...), nil)
	}
	op, inputs := expr.Filter{DType: d}, []*expr.Node{x}
	for _, s := range steps {
		if s.Mode == "constant" {
			s.Outside = expr.Float(m.cval)
		}
		op.Steps, inputs = append(op.Steps, s.FilterStep), append(inputs, s.kernel)
	}
	return m.g.Named(m.name, op, inputs...)
}

// padded returns x with what a step along one axis sees beyond its edges.
func (m image) padded(x *expr.Node, axis int, s step) *expr.Node {
	p := expr.Pad{Axis: axis, Before: s.Centre[axis], After: s.kernel.Shape[axis] - 1 - s.Centre[axis], Mode: s.Mode}
	if s.Mode == "constant" {
		outside := convert.To(x.DType, chunk.Float64, m.cval)
		p.Values = [2][]byte{outside, outside}
	}
	return m.g.Pad(x, p)
}

// longestSlid is the longest box along which a mean or an extreme is taken element by element. Along a longer one it rolls.
const longestSlid = 48

// boxes returns a step of some kind along each axis whose size is over 1, with a kernel of ones of a type.
func (m image) boxes(kind expr.FilterKind, d chunk.DType, sizes []value) (steps []step) {
	modes, origins := m.modes(), m.perAxis(m.integerOr("origin", 0))
	for i, axis := range m.axes {
		if size := sizes[i].count(); size > 1 {
			steps = append(steps, m.along(axis, kind, m.ones(d, size), origins[i].centreOf(size), modes[i]))
		}
	}
	return steps
}

// filterBoxes is filter for the steps of boxes. Roll computes a long one, whose cost then does not grow with its length.
func (m image) filterBoxes(x *expr.Node, d chunk.DType, steps []step, roll func(x *expr.Node, axis int, s step) *expr.Node) *expr.Node {
	long := slices.IndexFunc(steps, func(s step) bool { return s.kernel.Shape.Size() > longestSlid })
	if long < 0 || x.Shape.Size() == 0 {
		return m.filter(x, d, steps...)
	} else if long > 0 {
		x = m.filter(x, d, steps[:long]...)
	}
	shape := steps[long].kernel.Shape
	return m.filterBoxes(m.cast(roll(x, slices.Index(shape, shape.Size()), steps[long]), d), d, steps[long+1:], roll)
}

// size returns the one size of a filter along one axis.
func (m image) size() []value {
	if size := m.arg("size"); size.integer() < 1 {
		size.mustBe("at least 1")
	}
	return []value{m.arg("size")}
}

// refuseComplex is for a function that has no meaning for complex numbers.
func (m image) refuseComplex() {
	if m.x.DType.Kind() == chunk.Complex || m.output.Kind() == chunk.Complex {
		m.fail("%s does not take complex numbers", m.name)
	}
}

// byParts applies a linear function of real numbers to the input, or to each part of a complex one. SciPy truncates a
// result to a byte before it takes it as a bool.
func (m image) byParts(linear func(m image) *expr.Node) *expr.Node {
	part := m
	switch {
	case m.output == chunk.Bool && m.x.DType.Kind() != chunk.Complex:
		part.output = chunk.Uint8
	case m.output.Kind() == chunk.Complex:
		part.output = partType(m.output)
	case m.x.DType.Kind() == chunk.Complex:
		m.arg("output").fail("output must be a complex dtype, as the result is complex")
	}
	if m.x.DType.Kind() != chunk.Complex {
		return m.cast(linear(part), m.output)
	}
	part.x = m.use("real", m.x)
	re := linear(part)
	part.x, part.cval = m.use("imag", m.x), imag(m.or("cval", 0.0).complex())
	return m.joinParts(re, linear(part), m.output)
}

// partType returns the type of each part of a complex type.
func partType(d chunk.DType) chunk.DType {
	if d == chunk.Complex64 {
		return chunk.Float32
	}
	return chunk.Float64
}

// joinParts returns complex numbers of a type, given their parts.
func (c *call) joinParts(re, im *expr.Node, d chunk.DType) *expr.Node {
	return c.use("add", c.cast(re, d), c.use("multiply", c.cast(im, d), 1i))
}
