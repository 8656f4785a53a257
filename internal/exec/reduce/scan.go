package reduce

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/strided"
)

// scan is the running sum along an axis. Its second input, if it has one, is the running sum of the segments' totals,
// so that a read starts from the segment that it is in.
type scan struct {
	axis    int
	segment int64
	run     func(acc, elements []byte, length, inner int64)
}

// CumulativeSum returns the running sum along an axis, in the type that Sum gives.
func CumulativeSum(b *exec.Builder, x *exec.Node, axis int) *exec.Node {
	wide := map[chunk.Kind]chunk.DType{chunk.Boolean: chunk.Int64, chunk.Signed: chunk.Int64, chunk.Unsigned: chunk.Uint64,
		chunk.Float: chunk.Float64, chunk.Complex: chunk.Complex128}[x.DType.Kind()]
	if x = elementwise.Cast(b, b.Cheap(x), wide); x.Shape.Size() == 0 {
		return x
	}
	s := scan{axis, max(min(64<<10, b.Light()/128)/x.Grain.With(axis, 1).Size(), 32), runningSums[int64]}
	if wide == chunk.Float64 {
		s.run = runningSums[float64]
	} else if wide == chunk.Complex128 {
		s.run = runningSums[complex128]
	}
	inputs := []*exec.Node{x}
	if x.Shape[axis] > s.segment {
		totals := partials(b, "sum", foldOf(Sum, wide), x, []int{axis}, x.Shape.With(axis, s.segment))
		inputs = append(inputs, b.Spill(CumulativeSum(b, totals, axis)))
	}
	return b.Add(exec.Node{
		Name: "cumsum", DType: wide, Shape: x.Shape, Grain: x.Grain.With(axis, s.segment), Inputs: inputs, Heavy: true, Buffered: true, Op: s,
	})
}

// runningSums replaces elements of shape (any, length, inner) by their running sums, which go on from acc.
func runningSums[T int64 | float64 | complex128](accBytes, elementBytes []byte, length, inner int64) {
	acc, xs := strided.As[T](accBytes), strided.As[T](elementBytes)
	for ; len(xs) > 0; acc, xs = acc[inner:], xs[length*inner:] {
		lanes := xs[:length*inner]
		for i, sum := range acc[:inner] {
			lanes[i] += sum
		}
		for i, rest := 0, lanes[inner:]; i < len(rest); i++ {
			rest[i] += lanes[i]
		}
		copy(acc, lanes[(length-1)*inner:])
	}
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
	piece := strided.Fit(shape, n.Inputs[0].Grain, t.Room(n, 2*n.Size()))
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
	clear(acc)
	for at := int64(0); wanted.Below(at) < wanted.Count; {
		if segment := wanted.At(wanted.Below(at)) / s.segment; segment*s.segment > at {
			at = segment * s.segment
			if _, err := t.ReadDense(n.Inputs[1], r.With(s.axis, chunk.Range(segment-1, 1)), acc); err != nil {
				return err
			}
		}
		count := min(step, wanted.Last()+1-at)
		sums, err := t.Buffer(n.Inputs[0], r.With(s.axis, chunk.Range(at, count)))
		if t.Light.Release(mark); err != nil {
			return err
		}
		s.run(acc, sums.Data, count, r[s.axis+1:].Shape().Size())
		from, to := wanted.Below(at), wanted.Below(at+count)
		strided.Copy(dst.Range(s.axis, from, to-from), sums.Slice(s.axis, wanted.At(from)-at, wanted.Step, to-from))
		at += count
	}
	return nil
}
