package view

import (
	"iter"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// Mode says what lies beyond the ends of an axis.
type Mode string

// The modes of padding. Beyond the axis a b c lie:
const (
	Constant  Mode = "constant"  // given values
	Edge      Mode = "edge"      // a a | a b c | c c
	Reflect   Mode = "reflect"   // c b | a b c | b a
	Symmetric Mode = "symmetric" // b a | a b c | c b
	Wrap      Mode = "wrap"      // b c | a b c | a b
)

// Padding extends one axis.
type Padding struct {
	Axis          int
	Before, After int64
	Mode          Mode
	Values        [2][]byte // the elements before and after, for Constant
}

// Pad returns x with one axis extended.
func Pad(b *exec.Builder, x *exec.Node, p Padding) *exec.Node {
	if p.Before == 0 && p.After == 0 {
		return x
	}
	length := x.Shape[p.Axis]
	if length == 1 && p.Mode != Constant {
		p.Mode = Edge
	}
	if p.Mode != Constant && p.Before+p.After > length {
		x = b.SpillIfHeavy(x)
	}
	shape, grain := x.Shape.With(p.Axis, p.Before+length+p.After), x.Grain
	if x.Heavy && grain[p.Axis] == length { // a lane stays whole
		if grain = grain.With(p.Axis, shape[p.Axis]); grain.Size()*x.Size() > b.Tile() {
			x = b.SpillIfHeavy(x)
			grain = x.Grain
		}
	}
	return b.Add(exec.Node{Name: "pad", DType: x.DType, Shape: shape, Grain: grain, Inputs: []*exec.Node{x}, Op: pad{p, length}})
}

type pad struct {
	Padding
	length int64 // of the input's axis
}

// run is count elements of a span, from its element at on, that are the input's elements from start on by a step of
// any sign. For a constant, start is outside the axis.
type run struct{ at, count, start, step int64 }

// Period returns the distance at which a padded axis of some length repeats, or 0 if it does not.
func (m Mode) Period(length int64) int64 {
	switch m {
	case Reflect:
		return 2*length - 2
	case Symmetric:
		return 2 * length
	case Wrap:
		return length
	}
	return 0
}

// distinct returns the leading part of a span that the rest repeats.
func (p pad) distinct(s chunk.Span) chunk.Span {
	if period := p.Mode.Period(p.length); period > 0 {
		s.Count = min(s.Count, period/strided.GCD(period, s.Step))
	}
	return s
}

func (p pad) runs(s chunk.Span) iter.Seq[run] {
	period := p.Mode.Period(p.length)
	return func(yield func(run) bool) {
		for at := int64(0); at < s.Count; {
			i := s.At(at) - p.Before
			if period > 0 {
				if i %= period; i < 0 {
					i += period
				}
			}
			r, left := run{at: at, start: i, step: s.Step}, p.length-i
			switch {
			case i >= 0 && i < p.length:
			case p.Mode == Reflect:
				r.start, r.step, left = period-i, -s.Step, period-i
			case p.Mode == Symmetric:
				r.start, r.step, left = period-1-i, -s.Step, period-i
			case i < 0:
				r.step, left = 0, -i
			default:
				r.step, left = 0, p.After
			}
			if p.Mode == Edge {
				r.start = min(max(i, 0), p.length-1)
			}
			r.count = min(strided.CeilDiv(left, s.Step), s.Count-at)
			if !yield(r) {
				return
			}
			at += r.count
		}
	}
}

// Copies calls do for each run of copies in the padding of an axis of some length: the count elements from at on are
// the input's from start on, by a step of 1, -1 or 0. The input itself is among them.
func (p Padding) Copies(length int64, do func(at, count, start, step int64)) {
	op := pad{p, length}
	for r := range op.runs(chunk.Range(0, p.Before+length+p.After)) {
		if op.inside(r) {
			do(r.at, r.count, r.start, r.step)
		}
	}
}

// source returns the input's elements in a run, in rising order.
func (r run) source() chunk.Span {
	if r.step == 0 {
		return chunk.Range(r.start, 1)
	}
	return chunk.Span{Start: min(r.start, r.start+(r.count-1)*r.step), Step: max(r.step, -r.step), Count: r.count}
}

// holds reports whether every element of another run is one of r's.
func (r run) holds(other run) bool {
	s, o := r.source(), other.source()
	return o.Start >= s.Start && o.Last() <= s.Last() && (o.Start-s.Start)%s.Step == 0
}

// inside reports whether a run comes from the input.
func (p pad) inside(r run) bool { return r.start >= 0 && r.start < p.length }

// longest returns the run of a span with the most elements of the input. Usually it holds all the others.
func (p pad) longest(s chunk.Span) (main run, found bool) {
	for r := range p.runs(s) {
		if p.inside(r) && (!found || r.source().Count > main.source().Count) {
			main, found = r, true
		}
	}
	return main, found
}

func (p pad) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	s := p.distinct(r[p.Axis])
	if (s.Last()-s.Start)/max(p.length, 1) > 8 && p.Mode.Period(p.length) > 0 {
		need(n.Inputs[0], r.With(p.Axis, chunk.Range(0, p.length)))
		return
	}
	main, _ := p.longest(s)
	for run := range p.runs(s) {
		if p.inside(run) && (run == main || !main.holds(run)) {
			need(n.Inputs[0], r.With(p.Axis, run.source()))
		}
	}
}

func (p pad) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	if t.Offload.Always && !p.oneRun(r[p.Axis]) {
		if over, err := offload(t, n, r, dst, slices.Concat(p.Values[:]...), alongAxis(p.Axis, p.index)); over {
			return err
		}
	}
	s := p.distinct(r[p.Axis])
	// rising returns the places of a run's distinct elements, in the input's order.
	rising := func(run run) strided.Array {
		if run.step < 0 {
			return dst.Slice(p.Axis, run.at+run.count-1, -1, run.count)
		}
		return dst.Range(p.Axis, run.at, run.source().Count)
	}
	main, found := p.longest(s)
	if found {
		if err := t.Read(n.Inputs[0], r.With(p.Axis, main.source()), rising(main)); err != nil {
			return err
		}
	}
	for run := range p.runs(s) {
		places, source := dst.Range(p.Axis, run.at, run.count), run.source()
		switch {
		case !p.inside(run):
			strided.Fill(places, p.Values[slices.Index([]bool{true, false}, run.start < 0)])
			continue
		case run == main:
		case main.holds(run):
			first := (source.Start - main.source().Start) / main.source().Step
			strided.Copy(rising(run), rising(main).Range(p.Axis, first, source.Count))
		default:
			if err := t.Read(n.Inputs[0], r.With(p.Axis, source), rising(run)); err != nil {
				return err
			}
		}
		replicate(places, p.Axis, source.Count)
	}
	replicate(dst, p.Axis, s.Count)
	return nil
}
