// Package fft holds the node behind Fourier transforms. It transforms whole lanes, along the last axis, in the task's
// workspace and in complex128 whatever the type.
package fft

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel/fourier"
	"outcore/internal/exec/strided"
)

// Transform says what is done to each lane.
type Transform struct {
	// Length is that of the signal. A real one's spectrum has Length/2 + 1 elements.
	Length        int64
	Real, Inverse bool
	// Scale multiplies the result.
	Scale float64
}

const (
	// batchBytes is about how much is transformed at a time, so that both buffers stay in cache.
	batchBytes = 128 << 10
	// mostLanes and leastLanes bound a batch. Fewer lanes make the loops of the first passes short.
	leastLanes, mostLanes = 8, 256
	slack                 = 8 * exec.Align
)

// halved reports whether a real signal is transformed as a complex one of half its length.
func (f Transform) halved() bool { return f.Real && f.Length%2 == 0 }

// points returns the length of the complex transform.
func (f Transform) points() int {
	if f.halved() {
		return int(f.Length / 2)
	}
	return int(f.Length)
}

// workspace returns the bytes that the tables take, and those that each lane of a batch does.
func (f Transform) workspace() (tables, lane int64) {
	tables = int64(fourier.Tables(f.points()))
	if f.halved() {
		tables += f.Length/2 + 1
	}
	return 16*tables + slack, 2 * 16 * int64(fourier.Span(f.points())+1)
}

// fits reports whether a lane fits the workspace of a budget.
func (f Transform) fits(b exec.Budget) bool {
	if f.Length > int64(b) { // and its workspace might overflow
		return false
	}
	tables, lane := f.workspace()
	return tables+lane <= b.Work()
}

// Lanes returns the transform of each lane of x, whose type is float32, float64, complex64 or complex128. The result has
// the type d, of the same precision.
func Lanes(b *exec.Builder, x *exec.Node, f Transform, d chunk.DType, length int64) (*exec.Node, error) {
	if !f.fits(exec.MaxBudget) {
		return nil, fmt.Errorf("a Fourier transform of %d points is too long for any --memory; transform it in pieces", f.Length)
	}
	last := x.Rank() - 1
	tables, lane := f.workspace()
	most := min((b.Work()-tables)/lane, b.Tile()/(length*d.Size()))
	if most < 1 {
		needed := b.MemoryFor(max(float64(tables+lane)/float64(b.Work()), float64(length*d.Size())/float64(b.Tile())))
		return nil, exec.TooLarge(fmt.Errorf("a Fourier transform of %d points needs --memory of about %s with --threads 1, or shorter pieces",
			f.Length, humanize.IBytes(needed)))
	}
	x = b.SpillIfHeavy(x)
	x = b.Align(x, strided.Ones(x.Rank()).With(last, x.Shape[last]), most*x.Shape[last])
	lead := x.Grain[:last]
	return b.Add(exec.Node{
		Name: "fft", DType: d, Shape: x.Shape.With(last, length), Grain: append(strided.Fit(lead, lead, most), length),
		Inputs: []*exec.Node{x}, Heavy: true, Op: f,
	}), nil
}

// Needs implements exec.Op.
func (Transform) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	x, last := n.Inputs[0], len(r)-1
	need(x, r.With(last, chunk.Range(0, x.Shape[last])))
}

// Read implements exec.Op.
func (f Transform) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	x, last := n.Inputs[0], len(r)-1
	tables, lane := f.workspace()
	lanes := min(max(batchBytes/lane, leastLanes), mostLanes, (t.Work.Free()-tables)/lane, r[:last].Shape().Size())
	batch := newBatch(f, &t.Work, lanes)

	// Lanes are read as many at a time as suits the input, if there is room to hold them beside the batch.
	inBytes, outBytes := x.Shape[last]*x.Size(), n.Shape[last]*n.Size()
	together := min(max(n.Grain[:last].Size(), 4*lanes), (t.Work.Free()-2*exec.Align)/(inBytes+outBytes))
	if together <= lanes {
		together = lanes
	}
	in, out := batch.spare(), []byte(nil)
	if together > lanes {
		in, out = t.Work.Take(together*inBytes), t.Work.Take(together*outBytes)
	}
	lead := slices.Clip(r[:last])
	for box := range strided.Cells(lead.Shape(), strided.Fit(lead.Shape(), n.Grain[:last], together)) {
		count, results := box.Shape().Size(), out
		if _, err := t.ReadDense(x, append(lead.Sub(box), chunk.Range(0, x.Shape[last])), in); err != nil {
			return err
		}
		for at := int64(0); at < count; at += lanes {
			batch.transform(x.DType, in[at*inBytes:], int(min(lanes, count-at)))
			if out == nil {
				results = batch.spare()
			}
			batch.store(n.DType, results[at*outBytes:])
		}
		if out == nil {
			in = results
		}
		all := strided.Dense(results, n.Size(), append(box.Shape(), n.Shape[last]))
		strided.Copy(dst.Box(box), all.Slice(last, r[last].Start, r[last].Step, r[last].Count))
	}
	return nil
}
