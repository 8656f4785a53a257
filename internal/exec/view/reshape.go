package view

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// Reshape gives the elements of x, in C order, another shape of the same size. Each group of axes that changes is
// merged into one axis, which an affine view then cuts up again.
func Reshape(b *exec.Builder, x *exec.Node, shape chunk.Shape) *exec.Node {
	if shape.Size() == 0 {
		return b.Constant(x.DType, shape, nil)
	}
	x = Affine(b, "", x, nil, slices.DeleteFunc(Dims(x), func(d Dim) bool { return d.Len == 1 }))
	dims := make([]Dim, 0, len(shape))
	for axis := 0; len(dims) < len(shape); {
		if shape[len(dims)] == 1 {
			dims = append(dims, Dim{Len: 1})
			continue
		}
		old, young := 1, 1
		for {
			have, want := x.Shape[axis:axis+old].Size(), shape[len(dims):len(dims)+young].Size()
			if have == want {
				break
			}
			if have < want {
				old++
			} else {
				young++
			}
		}
		x = merge(b, x, axis, old)
		for _, part := range strided.Dense(nil, 1, shape[len(dims):len(dims)+young]).Axes {
			dims = append(dims, Dim{part.Len, axis, part.Stride})
		}
		axis++
	}
	return Affine(b, "", x, nil, dims)
}

// Flatten returns the elements of x along one axis.
func Flatten(b *exec.Builder, x *exec.Node) *exec.Node {
	return Reshape(b, x, chunk.Shape{x.Shape.Size()})
}

// merged is the view in which the input's axes from axis on, of lengths parts, are one.
type merged struct {
	axis  int
	parts chunk.Shape
}

func merge(b *exec.Builder, x *exec.Node, axis, count int) *exec.Node {
	if count == 1 {
		return x
	}
	m := merged{axis, x.Shape[axis : axis+count]}
	// A stretch of the merged axis covers the input's grain once it spans the outermost part that is not one thick.
	stretch := func(x *exec.Node) int64 {
		for i := range m.parts {
			if x.Grain[axis+i] > 1 {
				return x.Grain[axis+i] * m.parts[i+1:].Size()
			}
		}
		return 1
	}
	limit := b.Tile() / x.Size() / 4
	if stretch(x) > limit {
		want := strided.Ones(x.Rank())
		copy(want[axis:], strided.Run(m.parts, nil, limit))
		x = b.SpillIfHeavy(b.Align(x, want, limit))
	}
	join := func(s chunk.Shape, n int64) chunk.Shape {
		return slices.Concat(s[:axis], chunk.Shape{n}, s[axis+count:])
	}
	return b.Add(exec.Node{
		DType: x.DType, Shape: join(x.Shape, m.parts.Size()), Grain: join(x.Grain, stretch(x)),
		Inputs: []*exec.Node{x}, Buffered: true, Op: m,
	})
}

// boxes cuts a range of the merged axis into boxes of the input, in order.
func (m merged) boxes(r chunk.Region, from, to int64, do func(at int64, box chunk.Region) error) error {
	steps := strided.Dense(nil, 1, m.parts).Axes
	for at := from; at < to; {
		box, level := chunk.Whole(m.parts), 0
		for ; at%steps[level].Stride != 0 || to-at < steps[level].Stride; level++ {
			box[level] = chunk.Range(at/steps[level].Stride%m.parts[level], 1)
		}
		index := at / steps[level].Stride % m.parts[level]
		box[level] = chunk.Range(index, min(m.parts[level]-index, (to-at)/steps[level].Stride))
		if err := do(at-from, slices.Concat(r[:m.axis], box, r[m.axis+1:])); err != nil {
			return err
		}
		at += box.Shape().Size()
	}
	return nil
}

func (m merged) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	_ = m.boxes(r, r[m.axis].Start, r[m.axis].Last()+1, func(_ int64, box chunk.Region) error {
		need(n.Inputs[0], box)
		return nil
	})
}

func (m merged) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	s := r[m.axis]
	if s.Step > 1 && s.Count > 1 {
		return gatherBy(t, n, n, r, m.axis, dst, func([]int64) error { return nil })
	}
	return m.boxes(r, s.Start, s.Start+s.Count, func(at int64, box chunk.Region) error {
		parts := box[m.axis : m.axis+len(m.parts)].Shape()
		return t.Read(n.Inputs[0], box, dst.Range(m.axis, at, parts.Size()).Split(m.axis, parts...))
	})
}
