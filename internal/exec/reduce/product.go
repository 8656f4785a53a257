package reduce

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/strided"
)

// CumulativeProduct returns the running product along an axis, in a type of 64-bit integers, float64 or complex128.
//
// A segment's own product may overflow where the running one does not, and an infinity times an earlier zero is NaN. So,
// unlike a running sum's, the products that segments start from are found by one task for each group of lanes, in order.
func CumulativeProduct(b *exec.Builder, x *exec.Node, axis int, wide chunk.DType) *exec.Node {
	x = elementwise.Cast(b, b.SpillIfHeavy(x), wide)
	across := strided.Fit(x.Shape.With(axis, 1), x.Grain, min(x.Grain.With(axis, 1).Size(), b.Light()/16/x.Size()))
	s := scan{axis: axis, run: runningProducts[int64], start: strided.BytesOf([]int64{1})}
	switch wide {
	case chunk.Float64:
		s.run, s.start = runningProducts[float64], strided.BytesOf([]float64{1})
	case chunk.Complex128:
		s.run, s.start = runningProducts[complex128], strided.BytesOf([]complex128{1})
	}
	s.segment = max(min(64<<10, b.Light()/128)/across.Size(), 32, strided.CeilDiv(x.Shape[axis], b.Tile()/x.Size()/across.Size()))
	inputs := []*exec.Node{x}
	if segments := strided.CeilDiv(x.Shape[axis], s.segment); segments > 1 {
		inputs = append(inputs, b.SpillTiles(exec.Node{
			Name: "prod", DType: wide, Shape: x.Shape.With(axis, segments), Inputs: []*exec.Node{x}, Buffered: true, Op: segmentEnds{s},
		}, across.With(axis, segments)))
	}
	return b.Add(exec.Node{Name: "cumprod", DType: wide, Shape: x.Shape, Grain: x.Grain.With(axis, s.segment), Inputs: inputs, Heavy: true, Buffered: true, Op: s})
}

// runningProducts is a folds.Cumulator.
func runningProducts[T int64 | float64 | complex128](dst, acc, elements []byte, d folds.Dims) {
	products, xs, at := strided.As[T](dst), strided.As[T](elements), int64(0)
	for outer := range d.Outer {
		lanes := strided.As[T](acc)[outer*d.Inner:][:d.Inner]
		for range d.Length {
			for i := range lanes {
				lanes[i] *= xs[at]
				products[at] = lanes[i]
				at++
			}
		}
	}
}

// segmentEnds is the running product at the end of each segment. It is only read by its own stage, whole lanes at a time.
type segmentEnds struct{ scan scan }

func (e segmentEnds) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], r.With(e.scan.axis, chunk.Range(0, n.Inputs[0].Shape[e.scan.axis])))
}

func (e segmentEnds) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	x, s := n.Inputs[0], e.scan
	acc := strided.Dense(t.Work.Take(dst.Len()/r[s.axis].Count*n.Size()), n.Size(), r.Shape().With(s.axis, 1))
	strided.Fill(acc, s.start)
	step := max(min(t.Work.Free(), 1<<20)/int64(len(acc.Data)), 1)
	buf := t.Work.Take(step * int64(len(acc.Data)))
	for segment := range r[s.axis].Count {
		end := min((segment+1)*s.segment, x.Shape[s.axis])
		for at := segment * s.segment; at < end; at += step {
			count := min(step, end-at)
			elements, err := t.ReadDense(x, r.With(s.axis, chunk.Range(at, count)), buf)
			if err != nil {
				return err
			}
			s.run(buf, acc.Data, elements.Data, folds.Dims{Outer: r[:s.axis].Shape().Size(), Length: count, Inner: r[s.axis+1:].Shape().Size()})
		}
		strided.Copy(dst.Range(s.axis, segment, 1), acc)
	}
	return nil
}
