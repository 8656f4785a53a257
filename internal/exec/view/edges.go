package view

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// edges is the view that leaves out the middle of one axis.
type edges struct {
	axis       int
	keep, skip int64
}

// Edges keeps only the first and last keep elements of each axis that has more.
func Edges(b *exec.Builder, x *exec.Node, keep int64) *exec.Node {
	for axis, n := range x.Shape {
		if n > 2*keep {
			x = b.Add(exec.Node{
				DType: x.DType, Shape: x.Shape.With(axis, 2*keep), Grain: x.Grain,
				Inputs: []*exec.Node{x}, Op: edges{axis, keep, n - 2*keep},
			})
		}
	}
	return x
}

func (e edges) halves(r chunk.Region) (head, tail chunk.Region) {
	s := r[e.axis]
	n := s.Below(e.keep)
	rest := s.Sub(n, s.Count-n)
	rest.Start += e.skip
	return r.With(e.axis, s.Sub(0, n)), r.With(e.axis, rest)
}

func (e edges) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	head, tail := e.halves(r)
	need(n.Inputs[0], head)
	need(n.Inputs[0], tail)
}

func (e edges) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	head, tail := e.halves(r)
	if err := t.Read(n.Inputs[0], head, dst.Range(e.axis, 0, head[e.axis].Count)); err != nil {
		return err
	}
	return t.Read(n.Inputs[0], tail, dst.Range(e.axis, head[e.axis].Count, tail[e.axis].Count))
}
