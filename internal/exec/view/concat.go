package view

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// concat is its inputs one after another along an axis. Input i starts at starts[i], and the last ends at the last.
type concat struct {
	axis   int
	starts []int64
}

// Concat joins tensors of one type, whose shapes differ only along an axis.
func Concat(b *exec.Builder, parts []*exec.Node, axis int) *exec.Node {
	if len(parts) == 1 {
		return parts[0]
	}
	c, grain := concat{axis, []int64{0}}, parts[0].Grain
	for _, x := range parts {
		c.starts, grain = append(c.starts, c.starts[len(c.starts)-1]+x.Shape[axis]), strided.Cover(grain, x.Grain)
	}
	shape := parts[0].Shape.With(axis, c.starts[len(parts)])
	return b.Add(exec.Node{Name: "concatenate", DType: parts[0].DType, Shape: shape, Grain: grain, Inputs: parts, Op: c})
}

func (c concat) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	for i, o := range strided.Crossings(c.starts, r[c.axis]) {
		need(n.Inputs[i], r.With(c.axis, o.Span))
	}
}

func (c concat) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	for i, o := range strided.Crossings(c.starts, r[c.axis]) {
		if err := t.Read(n.Inputs[i], r.With(c.axis, o.Span), dst.Range(c.axis, o.At, o.Span.Count)); err != nil {
			return err
		}
	}
	return nil
}
