// Package view holds the nodes that only move elements: slices, transposes, pads, repeats and changes of shape. A view
// hands its input the part of the destination that the input's elements belong in, so most cost no copy of their own.
package view

import (
	"cmp"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// Dim is an axis of an affine view: a step along it is Step steps along the input's axis From. With a Step of zero
// it repeats the input, and From is not used.
type Dim struct {
	Len  int64
	From int
	Step int64
}

// affine is the view whose element i is the input's element origin + the sum of i[d]*dims[d].Step along dims[d].From.
type affine struct {
	origin []int64
	dims   []Dim
}

// Dims returns the axes of the view that is x itself.
func Dims(x *exec.Node) []Dim {
	dims := make([]Dim, x.Rank())
	for axis, n := range x.Shape {
		dims[axis] = Dim{n, axis, 1}
	}
	return dims
}

// Affine returns a view of x that starts at origin, or at the first element if that is nil. A view of a view is
// composed into one.
func Affine(b *exec.Builder, name string, x *exec.Node, origin []int64, dims []Dim) *exec.Node {
	a := affine{make([]int64, x.Rank()), slices.Clone(dims)}
	copy(a.origin, origin)
	if inner, ok := x.Op.(affine); ok {
		x, a, name = x.Inputs[0], inner.compose(a), cmp.Or(name, x.Name)
	}
	n := exec.Node{Name: name, DType: x.DType, Shape: make(chunk.Shape, len(dims)), Grain: strided.Ones(len(dims)), Op: a}
	used, whole, repeats := make([]bool, x.Rank()), len(dims) == x.Rank(), false
	for axis, d := range a.dims {
		if n.Shape[axis] = d.Len; d.Len > 1 && d.Step != 0 {
			n.Buffered, used[d.From] = n.Buffered || used[d.From], true
		}
		repeats = repeats || d.Len > 1 && d.Step == 0
		whole = whole && d.Len == x.Shape[axis] && (d.Len == 1 || d == Dim{d.Len, axis, 1})
	}
	switch {
	case whole:
		return x
	case repeats:
		x = b.SpillIfHeavy(x)
	case n.Buffered:
		x = b.Bufferable(x)
	}
	for axis, d := range a.dims {
		if d.Len > 1 && d.Step != 0 {
			n.Grain[axis] = strided.CeilDiv(x.Grain[d.From], max(d.Step, -d.Step))
		}
	}
	for axis, d := range a.dims { // windows overlap their neighbours, so many are read together
		for _, other := range slices.Concat(a.dims[:axis], a.dims[axis+1:]) {
			if other.From == d.From && other.Step == d.Step && d.Step != 0 && other.Len > 1 {
				n.Grain[axis] = max(n.Grain[axis], min(other.Len, 128)*16)
			}
		}
	}
	n.Inputs = []*exec.Node{x}
	return b.Add(n)
}

func (a affine) Over(b *exec.Builder, n, input *exec.Node) *exec.Node {
	return Affine(b, n.Name, input, a.origin, a.dims)
}

func (a affine) Borrow(t *exec.Task, n *exec.Node, r chunk.Region) (strided.Array, bool) {
	hull := a.hull(r)
	src, ok := t.Borrow(n.Inputs[0], hull)
	if !ok {
		return src, false
	}
	return a.within(r, hull, src), true
}

// within returns the places of a region's elements in an array of its hull.
func (a affine) within(r, hull chunk.Region, src strided.Array) strided.Array {
	elements := src
	elements.Axes = make([]strided.Axis, len(r))
	for axis, d := range a.dims {
		if elements.Axes[axis].Len = r[axis].Count; d.Step != 0 && r[axis].Count > 1 {
			stride := d.Step * r[axis].Step / hull[d.From].Step * src.Axes[d.From].Stride
			if elements.Axes[axis].Stride = stride; d.Step < 0 {
				elements.Offset -= (r[axis].Count - 1) * stride
			}
		}
	}
	return elements
}

// compose returns the view of a's input that outer is of a.
func (a affine) compose(outer affine) affine {
	origin := slices.Clone(a.origin)
	for axis, d := range a.dims {
		if d.Step != 0 {
			origin[d.From] += outer.origin[axis] * d.Step
		}
	}
	for axis, d := range outer.dims {
		if d.Step != 0 {
			outer.dims[axis] = Dim{d.Len, a.dims[d.From].From, d.Step * a.dims[d.From].Step}
		}
	}
	return affine{origin, outer.dims}
}

// Slice keeps count elements of an axis, from start on, by a step of any sign.
func Slice(b *exec.Builder, x *exec.Node, axis int, start, step, count int64) *exec.Node {
	origin, dims := make([]int64, x.Rank()), Dims(x)
	origin[axis], dims[axis] = start, Dim{count, axis, step}
	return Affine(b, "", x, origin, dims)
}

// MoveAxis moves one axis to another place.
func MoveAxis(b *exec.Builder, x *exec.Node, from, to int) *exec.Node {
	dims := Dims(x)
	moved := dims[from]
	return Affine(b, "", x, nil, slices.Insert(slices.Delete(dims, from, from+1), to, moved))
}

// stride is an axis of a read through an affine view: it steps forward through the input, and through the destination.
type stride struct {
	Dim
	bytes int64
}

// reading is a read through an affine view, as strides sorted by input axis and then from the longest step.
type reading struct {
	origin  []int64
	strides []stride
	dst     strided.Array // its axes are those of strides
}

// reading reduces a read to the strides that move through the input.
func (a affine) reading(r chunk.Region, dst strided.Array) reading {
	g := reading{origin: slices.Clone(a.origin), dst: dst}
	for axis, d := range a.dims {
		if d.Step == 0 {
			continue
		}
		g.origin[d.From] += r[axis].Start * d.Step
		s := stride{Dim{r[axis].Count, d.From, d.Step * r[axis].Step}, dst.Axes[axis].Stride}
		if s.Len == 1 {
			continue
		}
		if s.Step < 0 {
			g.origin[s.From] += (s.Len - 1) * s.Step
			g.dst.Offset += (s.Len - 1) * s.bytes
			s.Step, s.bytes = -s.Step, -s.bytes
		}
		g.strides = append(g.strides, s)
	}
	slices.SortFunc(g.strides, func(p, q stride) int { return cmp.Or(cmp.Compare(p.From, q.From), cmp.Compare(q.Step, p.Step)) })
	return g
}

// joined drops the strides of one element, and makes one of two where the second runs on into the first.
func (g reading) joined() reading {
	var strides []stride
	for _, s := range g.strides {
		last := len(strides) - 1
		if last >= 0 && strides[last].From == s.From && strides[last].Step == s.Step*s.Len && strides[last].bytes == s.bytes*s.Len {
			strides[last] = stride{Dim{strides[last].Len * s.Len, s.From, s.Step}, s.bytes}
		} else if s.Len > 1 {
			strides = append(strides, s)
		}
	}
	g.strides = strides
	return g
}

// hull returns the smallest region of the input that holds what is read.
func (g reading) hull() chunk.Region {
	steps, hull := make([]int64, len(g.origin)), make(chunk.Region, len(g.origin))
	for _, s := range g.strides {
		steps[s.From] = strided.GCD(steps[s.From], s.Step)
	}
	for axis, start := range g.origin {
		hull[axis] = chunk.Span{Start: start, Step: max(steps[axis], 1), Count: 1}
	}
	for _, s := range g.strides {
		hull[s.From].Count += (s.Len - 1) * (s.Step / steps[s.From])
	}
	return hull
}

func (a affine) hull(r chunk.Region) chunk.Region {
	return a.reading(r, strided.Dense(nil, 0, r.Shape())).hull()
}

func (a affine) Needs(n *exec.Node, r chunk.Region, need exec.Need) { need(n.Inputs[0], a.hull(r)) }

// Access implements exec.Reorderer.
func (a affine) Access(*exec.Node) exec.Access {
	from := -1
	for _, d := range a.dims {
		if d.Len > 1 && (d.Step == 0 || d.From < from) {
			return exec.InBoxes
		} else if d.Len > 1 {
			from = d.From
		}
	}
	return exec.InOrder
}

// Density leaves out the gaps that a read skips, such as those between the rows of a box in an axis that was split.
func (a affine) Density(r chunk.Region) float64 {
	g := a.reading(r, strided.Dense(nil, 0, r.Shape()))
	hull, touched := g.hull(), strided.Ones(len(a.origin))
	for _, s := range slices.Backward(g.strides) {
		step := s.Step / hull[s.From].Step
		if step-touched[s.From] > gapAlong(hull, s.From) {
			step = touched[s.From]
		}
		touched[s.From] += (s.Len - 1) * step
	}
	return float64(touched.Size()) / float64(hull.Shape().Size())
}

func (a affine) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	if t.Offload.Always {
		if over, err := offload(t, n, r, dst, nil, a.lookup); over {
			return err
		}
	}
	if err := a.reading(r, dst).joined().read(t, n); err != nil {
		return err
	}
	filled := dst
	for axis, d := range a.dims {
		if d.Step == 0 {
			filled = filled.Range(axis, 0, 1)
		}
	}
	for axis, d := range slices.Backward(a.dims) {
		if d.Step == 0 {
			filled = filled.Replace(axis, dst.Axes[axis])
			replicate(filled, axis, 1)
		}
	}
	return nil
}

// replicate fills an axis with copies of its first period elements.
func replicate(dst strided.Array, axis int, period int64) {
	length := dst.Axes[axis].Len
	if period == 1 && length > 1 {
		strided.Copy(dst.Range(axis, 1, length-1), dst.Slice(axis, 0, 0, length-1))
		return
	}
	for ; period < length; period *= 2 {
		n := min(period, length-period)
		strided.Copy(dst.Range(axis, period, n), dst.Range(axis, 0, n))
	}
}

// gap is the longest stretch of unwanted elements that is cheaper to produce than to skip with another read.
const gap = 512

// gapAlong returns gap as a number of a region's indices along an axis, each of which stands for a row of elements.
func gapAlong(r chunk.Region, axis int) int64 { return gap / r[axis+1:].Shape().Size() }

// read reads straight into the destination if each input axis has one stride. If not, it copies from a buffer of the
// hull, and first halves the read for as long as the hull is mostly gaps or too large.
func (g reading) read(t *exec.Task, n *exec.Node) error {
	x, hull := n.Inputs[0], g.hull()
	direct, cut := true, -1
	for i, s := range g.strides {
		if i > 0 && g.strides[i-1].From == s.From {
			direct = false
			if most := gapAlong(hull, s.From); (g.strides[i-1].Step-s.Len*s.Step)/hull[s.From].Step > most || s.Step/hull[s.From].Step > max(most, 1) {
				cut = i - 1
			}
		}
	}
	dst := g.dst
	if direct {
		dst.Axes = strided.Dense(nil, 0, hull.Shape()).Axes
		for _, s := range g.strides {
			dst.Axes[s.From].Stride = s.bytes
		}
		return t.Read(x, hull, dst)
	}
	if cut < 0 && hull.Shape().Size() > t.Room(n, x.Size()) {
		reach := func(s stride) float64 { return float64((s.Len-1)*s.Step) / float64(x.Grain[s.From]) }
		cut = slices.Index(g.strides, slices.MaxFunc(g.strides, func(p, q stride) int { return cmp.Compare(reach(p), reach(q)) }))
	}
	if cut >= 0 {
		return g.readHalves(t, n, cut)
	}
	defer t.Light.Release(t.Light.Mark())
	buffer, err := t.Buffer(x, hull)
	src := buffer
	src.Axes, dst.Axes = nil, nil
	for _, s := range g.strides {
		src.Axes = append(src.Axes, strided.Axis{Len: s.Len, Stride: s.Step / hull[s.From].Step * buffer.Axes[s.From].Stride})
		dst.Axes = append(dst.Axes, strided.Axis{Len: s.Len, Stride: s.bytes})
	}
	strided.Copy(dst, src)
	return err
}

func (g reading) readHalves(t *exec.Task, n *exec.Node, cut int) error {
	s, half := g.strides[cut], g.strides[cut].Len/2
	g.strides, g.origin = slices.Clone(g.strides), slices.Clone(g.origin)
	g.strides[cut].Len = half
	if err := g.joined().read(t, n); err != nil {
		return err
	}
	g.strides[cut].Len = s.Len - half
	g.origin[s.From] += half * s.Step
	g.dst.Offset += half * s.bytes
	return g.joined().read(t, n)
}
