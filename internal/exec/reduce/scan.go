package reduce

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/strided"
)

// scan is the running sum or product along an axis. Its second input, if it has one, is that at the end of each segment,
// so that a read starts from the segment that it is in.
type scan struct {
	axis    int
	segment int64
	run     folds.Cumulator
	start   []byte // the result before the first element
}

// CumulativeSum returns the running sum along an axis, in the type that Sum gives.
func CumulativeSum(b *exec.Builder, x *exec.Node, axis int) *exec.Node {
	x = Foldable(b, b.SpillIfHeavy(x))
	sum := folds.For(Sum, x.DType)
	if x.Shape.Size() == 0 {
		return elementwise.Cast(b, x, sum.Result)
	}
	s := scan{axis, max(min(64<<10, b.Light()/128)/x.Grain.With(axis, 1).Size(), 32), folds.CumulatorFor(x.DType), make([]byte, sum.Result.Size())}
	inputs := []*exec.Node{x}
	if x.Shape[axis] > s.segment {
		totals := partials(b, "sum", sum, x, []int{axis}, x.Shape.With(axis, s.segment))
		inputs = append(inputs, b.Spill(CumulativeSum(b, totals, axis)))
	}
	return b.Add(exec.Node{
		Name: "cumsum", DType: sum.Result, Shape: x.Shape, Grain: x.Grain.With(axis, s.segment), Inputs: inputs, Heavy: true, Buffered: true, Op: s,
	})
}

func (s scan) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	first, last := r[s.axis].Start/s.segment, r[s.axis].Last()/s.segment
	need(n.Inputs[0], r.With(s.axis, chunk.Range(first*s.segment, r[s.axis].Last()+1-first*s.segment)))
	if first = max(first, 1); last > 0 {
		need(n.Inputs[1], r.With(s.axis, chunk.Range(first-1, last-first+1)))
	}
}

func (s scan) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	wanted := r[s.axis]
	shape := r.Shape().With(s.axis, wanted.Last()-wanted.Start+wanted.Start%s.segment+1)
	piece := strided.Fit(shape, n.Inputs[0].Grain, t.Room(n, 2*n.Size()+n.Inputs[0].Size()))
	for box := range strided.Cells(shape.With(s.axis, 1), piece) {
		box = box.With(s.axis, chunk.Range(0, wanted.Count))
		if err := s.readLanes(t, n, r.Sub(box), piece[s.axis], dst.Box(box)); err != nil {
			return err
		}
	}
	return nil
}

func (s scan) readLanes(t *exec.Task, n *exec.Node, r chunk.Region, step int64, dst strided.Array) error {
	defer t.Light.Release(t.Light.Mark())
	wanted, acc := r[s.axis], t.Light.Take(r.Shape().With(s.axis, 1).Size()*n.Size())
	mark := t.Light.Mark()
	strided.Fill(strided.Dense(acc, n.Size(), chunk.Shape{int64(len(acc)) / n.Size()}), s.start)
	for at := int64(0); wanted.Below(at) < wanted.Count; {
		if segment := wanted.At(wanted.Below(at)) / s.segment; segment*s.segment > at {
			at = segment * s.segment
			if _, err := t.ReadDense(n.Inputs[1], r.With(s.axis, chunk.Range(segment-1, 1)), acc); err != nil {
				return err
			}
		}
		count := min(step, wanted.Last()+1-at)
		elements, err := t.Buffer(n.Inputs[0], r.With(s.axis, chunk.Range(at, count)))
		if err != nil {
			return err
		}
		dims := folds.Dims{Outer: r[:s.axis].Shape().Size(), Length: count, Inner: r[s.axis+1:].Shape().Size()}
		from, to := wanted.Below(at), wanted.Below(at+count)
		places := dst.Range(s.axis, from, to-from)
		if to-from == count {
			_ = exec.Produce(&t.Light, places, func(sums []byte) error {
				s.run(sums, acc, elements.Data, dims)
				return nil
			})
		} else {
			sums := strided.Dense(t.Light.Take(elements.Len()*n.Size()), n.Size(), elements.Shape())
			s.run(sums.Data, acc, elements.Data, dims)
			strided.Copy(places, sums.Slice(s.axis, wanted.At(from)-at, wanted.Step, to-from))
		}
		t.Light.Release(mark)
		at += count
	}
	return nil
}
