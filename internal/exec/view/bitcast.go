package view

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// bitcast is the bytes of its input's last axis as elements of another type.
type bitcast struct{}

// Bitcast returns the bytes of x's last axis as a whole number of elements of another type.
func Bitcast(b *exec.Builder, x *exec.Node, d chunk.DType) *exec.Node {
	x = b.Bufferable(x)
	last := x.Rank() - 1
	return b.Add(exec.Node{
		Name: "view", DType: d, Shape: x.Shape.With(last, x.Shape[last]*x.Size()/d.Size()),
		Grain: x.Grain.With(last, strided.CeilDiv(x.Grain[last]*x.Size(), d.Size())), Inputs: []*exec.Node{x}, Buffered: true, Op: bitcast{},
	})
}

func (bitcast) source(n *exec.Node, r chunk.Region) chunk.Region {
	s, size := r[len(r)-1], n.Inputs[0].Size()
	first := s.Start * n.Size() / size
	return r.With(len(r)-1, chunk.Range(first, strided.CeilDiv((s.Last()+1)*n.Size(), size)-first))
}

func (c bitcast) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], c.source(n, r))
}

func (c bitcast) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	x, last := n.Inputs[0], len(r)-1
	stride := n.Size()
	if r[last].Count > 1 {
		stride *= r[last].Step
	}
	for r, dst := range t.Pieces(n, r, dst, stride+2*x.Size()) {
		source := c.source(n, r)
		src, err := t.Buffer(x, source)
		if err != nil {
			return err
		}
		src = src.Replace(last, strided.Axis{Len: r[last].Count, Stride: stride})
		src.Size, src.Offset = n.Size(), r[last].Start*n.Size()-source[last].Start*x.Size()
		strided.Copy(dst, src)
	}
	return nil
}
