package view

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// repeat is the view whose index i along an axis is the input's index i/times.
type repeat struct {
	axis  int
	times int64
}

// Repeat repeats each element along an axis.
func Repeat(b *exec.Builder, x *exec.Node, axis int, times int64) *exec.Node {
	if times == 1 {
		return x
	}
	if x.Grain.Size()*x.Size()*times > b.Light()/8 {
		x = b.SpillIfHeavy(x)
	}
	grain := x.Grain
	if x.Heavy {
		grain = grain.With(axis, grain[axis]*times)
	}
	return b.Add(exec.Node{
		Name: "repeat", DType: x.DType, Shape: x.Shape.With(axis, x.Shape[axis]*times), Grain: grain,
		Inputs: []*exec.Node{x}, Buffered: true, Op: repeat{axis, times},
	})
}

func (p repeat) source(r chunk.Region) chunk.Region {
	s := r[p.axis]
	if s.Step%p.times == 0 {
		return r.With(p.axis, chunk.Span{Start: s.Start / p.times, Step: s.Step / p.times, Count: s.Count})
	}
	return r.With(p.axis, chunk.Range(s.Start/p.times, s.Last()/p.times-s.Start/p.times+1))
}

func (p repeat) Needs(n *exec.Node, r chunk.Region, need exec.Need) { need(n.Inputs[0], p.source(r)) }

func (p repeat) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	if t.Offload.Always {
		if over, err := offload(t, n, r, dst, nil, alongAxis(p.axis, func(i int64) int64 { return i / p.times })); over {
			return err
		}
	}
	x := n.Inputs[0]
	switch step := r[p.axis].Step; {
	case step%p.times == 0:
		return t.Read(x, p.source(r), dst)
	case step > 1:
		return gatherBy(t, n, x, r, p.axis, dst, func(indices []int64) error {
			for i := range indices {
				indices[i] /= p.times
			}
			return nil
		})
	}
	for r, dst := range t.Pieces(n, r, dst, x.Size()) {
		src, err := t.Buffer(x, p.source(r))
		if err != nil {
			return err
		}
		// The first and last elements may have only some of their copies here.
		s := r[p.axis]
		head := min(p.times-s.Start%p.times, s.Count)
		whole, tail := (s.Count-head)/p.times, (s.Count-head)%p.times
		strided.Copy(dst.Range(p.axis, 0, head), src.Slice(p.axis, 0, 0, head))
		body := src.Range(p.axis, 1, whole)
		strided.Copy(dst.Range(p.axis, head, whole*p.times).Split(p.axis, whole, p.times),
			body.Replace(p.axis, body.Axes[p.axis], strided.Axis{Len: p.times}))
		strided.Copy(dst.Range(p.axis, s.Count-tail, tail), src.Slice(p.axis, 1+whole, 0, tail))
	}
	return nil
}
