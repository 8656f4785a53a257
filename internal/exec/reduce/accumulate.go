package reduce

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

func (p partial) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	x, ones := n.Inputs[0], strided.Ones(len(r))
	piece := strided.Fit(p.choose(r.Shape(), p.segment), x.Grain, t.RoomFor(n, x.Grain, x.Size()+n.Size()))
	for box := range strided.Cells(r.Shape(), p.choose(piece, ones)) {
		source := p.source(x, r.Sub(box))
		err := exec.Produce(&t.Light, dst.Box(box), func(acc []byte) error {
			sums := strided.Dense(acc, n.Size(), box.Shape())
			strided.Fill(sums, p.identity)
			mark := t.Light.Mark()
			for part := range strided.Cells(source.Shape(), piece) {
				region := source.Sub(part)
				elements, err := t.Buffer(x, region)
				if t.Light.Release(mark); err != nil {
					return err
				}
				p.accumulate(sums.Broadcast(part.Shape()), elements, region)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// accumulate folds dense elements into accumulators that have a stride of 0 along the folded axes.
func (p partial) accumulate(acc, elements strided.Array, r chunk.Region) {
	type loop struct{ n, acc, elements, position int64 }
	var loops []loop
	var first int64
	for axis, a := range elements.Axes {
		l := loop{a.Len, acc.Axes[axis].Stride, a.Stride, 0}
		if p.segment[axis] > 0 {
			l.position, first = 1, r[axis].Start
		}
		if last := len(loops) - 1; last >= 0 && loops[last].position == l.position && l.n > 1 {
			loops[last] = loop{loops[last].n * l.n, l.acc, l.elements, l.position}
		} else if l.n > 1 {
			loops = append(loops, l)
		}
	}
	inner, kernel := loop{n: 1}, p.across
	if last := len(loops) - 1; last >= 0 {
		if inner, loops = loops[last], loops[:last]; inner.position == 1 {
			kernel = p.along
		}
	}
	var run func(loops []loop, to, from, position int64)
	run = func(loops []loop, to, from, position int64) {
		if len(loops) == 0 {
			kernel(acc.Data[to:], elements.Data[from:][:inner.n*elements.Size], position)
			return
		}
		for i, l := int64(0), loops[0]; i < l.n; i++ {
			run(loops[1:], to+i*l.acc, from+i*l.elements, position+i*l.position)
		}
	}
	run(loops, 0, 0, first)
}
