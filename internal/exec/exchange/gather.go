package exchange

import (
	"iter"
	"math"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// Gather is a plan to take the rows of a tensor at scattered indices, in three passes:
//
//  1. requests: the indices go through an exchange whose buckets are blocks of the tensor.
//  2. replies: each block is read once, and the rows that are asked of it are spilled in the order of the requests.
//  3. assembly: each run of indices finds its rows in one stretch of the replies for each block, and scatters them to
//     their places in memory.
//
// A row is all that the tensor has at one index of the axis. Wide rows are handled a section at a time.
type Gather struct {
	Layout
	axis    int
	section chunk.Shape // has a length of 1 along the axis
	block   int64       // rows
}

const (
	// sectionBytes is the most of a row that is handled at a time, unless the tensor's grain is more.
	sectionBytes = 64 << 10
	// A request is a row's place in its block, and in the tail of its run, in the order of the indices, its bucket.
	requestBytes, bucketBytes = 4, 2
	// leastRequests is how many requests a fragment should hold, so that reading it costs little more than its bytes.
	leastRequests = 2048
	// indexBatch is how many indices are worked on at a time.
	indexBatch = 8192
	// leastBlockBytes and runBytes are the sizes that a block and a run of rows have if nothing calls for more.
	leastBlockBytes, runBytes = 1 << 20, 16 << 20
)

// batchOf returns how many indices a node works on at a time. They take at most an eighth of the workspace.
func batchOf(work int64) int64 { return max(min(indexBatch, work/128), 1) }

// PlanGather sizes a gather of count rows of x. It reports false if tasks are too small for one.
func PlanGather(b exec.Budget, x *exec.Node, axis int, count int64) (Gather, bool) {
	g := Gather{axis: axis, section: sectionOf(b, x, axis)}
	row, length := g.section.Size()*x.Size(), x.Shape[axis]
	room := min(b.Tile()/2, b.Work()/3)
	mostRun := min(b.Tile()/max(row, 2*(requestBytes+bucketBytes)), (b.Work()-room)/(row+requestBytes))

	// Few buckets make long fragments, and small blocks are read less often where two tasks of replies meet.
	wanted := max(min(mostRun, count)*max(row, requestBytes)/FragmentBytes, 1)
	g.block = max(min(max(length/wanted, leastBlockBytes/row), b.Tile()/4/row), 1)
	g.block = max(g.block, strided.CeilDiv(length, mostBuckets(b)))
	if aligned := strided.CeilDiv(g.block, x.Grain[axis]) * x.Grain[axis]; aligned <= room/row {
		g.block = aligned
	}
	if g.block > min(room/row, math.MaxInt32) || mostRun < 1 {
		return g, false
	}
	g.cutRuns(length, count, row, mostRun)
	return g, true
}

// sectionOf returns the part of a row that is handled at a time.
func sectionOf(b exec.Budget, x *exec.Node, axis int) chunk.Shape {
	wide := append(strided.Ones(axis+1), x.Shape[axis+1:]...)
	section := strided.Cover(x.Grain.With(axis, 1), strided.Run(wide, nil, max(min(sectionBytes, b.Tile()/128)/x.Size(), 1)))
	return strided.Fit(section, section, b.Tile()/64/x.Size())
}

// mostBuckets leaves half of a row of the exchange to its requests.
func mostBuckets(b exec.Budget) int64 { return max(min(MaxBuckets, b.Tile()/2/requestBytes-2), 1) }

// cutRuns completes the layout for count indices into some length, once the size of a block is chosen.
func (g *Gather) cutRuns(length, count, row, mostRun int64) {
	g.Buckets = strided.CeilDiv(length, g.block)
	g.Runs = strided.CeilDiv(count, min(max(runBytes/max(row, 16), g.Buckets*leastRequests), mostRun, 1<<28))
	g.Run = strided.CeilDiv(count, g.Runs)
	g.Tail = strided.CeilDiv(g.Run*bucketBytes, requestBytes)
}

// runs returns the runs that hold a span of the indices.
func (g Gather) runs(s chunk.Span) chunk.Span {
	return chunk.Range(s.Start/g.Run, s.Last()/g.Run-s.Start/g.Run+1)
}

// readBuckets reads the buckets of a run's first indices into the workspace, from the tail of its row.
func (g Gather) readBuckets(t *exec.Task, rows *exec.Node, run, count int64) ([]uint16, error) {
	words := strided.CeilDiv(count*bucketBytes, rows.Size())
	tail, err := t.ReadDense(rows, chunk.Region{chunk.Range(run, 1), chunk.Range(g.TailStart(), words)}, t.Work.Take(words*rows.Size()))
	return strided.As[uint16](tail.Data)[:count], err
}

// Fragments returns the number of separate reads of replies.
func (g Gather) Fragments(x *exec.Node) float64 {
	sections := chunk.Grid{Shape: x.Shape.With(g.axis, 1), Cell: g.section}.Len()
	return float64(g.Runs) * float64(min(g.Buckets, g.Run)) * float64(sections)
}

// Take returns the rows of x at some indices, which are int64 along one axis. One that is negative counts from the end,
// and one that is out of bounds fails the job.
func (g Gather) Take(b *exec.Builder, x, indices *exec.Node) *exec.Node {
	length, count := x.Shape[g.axis], indices.Shape[0]
	block := g.section.With(g.axis, g.block)
	x = b.SpillIfHeavy(b.Align(x, block, block.Size()))

	type key struct { // gathers by the same indices share their requests
		indices       *exec.Node
		layout        Layout
		block, length int64
	}
	shared := b.Once(key{indices, g.Layout, g.block, length}, func() *exec.Node {
		e := New(b, g.Layout, nil, exec.Node{
			Name: "request", DType: chunk.Int32, Inputs: []*exec.Node{b.SpillIfHeavy(indices)}, Op: requests{g.Layout, g.block, length},
		})
		return &exec.Node{Inputs: append(e.Nodes(), fragmentEnds(b, e))}
	})
	e, ends := g.Of(shared.Inputs), shared.Inputs[3]

	row, shape := g.section.Size()*x.Size(), x.Shape.With(g.axis, count)
	blocks := float64(max(4, 2*runBytes/(g.block*row))) // that a task answers from
	rows := min(max(int64(float64(count)*min(blocks/float64(g.Buckets), 1)), 1), b.Tile()/row)
	answers := b.SpillTiles(exec.Node{
		Name: "reply", DType: x.DType, Shape: shape, Inputs: append(e.Merged(b).Nodes(), x), Heavy: true, Op: replies{g},
	}, g.section.With(g.axis, rows))
	return b.Add(exec.Node{
		Name: "take", DType: x.DType, Shape: shape, Grain: g.section.With(g.axis, g.Run),
		Inputs: []*exec.Node{answers, e.Rows, ends}, Heavy: true, Op: assembly{g},
	})
}

// fragmentEnds returns the rank at which each fragment ends, by run and then by bucket.
func fragmentEnds(b *exec.Builder, e Exchange) *exec.Node {
	subtract, _ := elementwise.Find("subtract", e.Offsets.DType)
	lengths := elementwise.Map(b, "subtract", subtract, view.Slice(b, e.Offsets, 0, 1, 1, e.Buckets), view.Slice(b, e.Offsets, 0, 0, 1, e.Buckets))
	ends := view.MoveAxis(b, view.Reshape(b, reduce.CumulativeSum(b, view.Flatten(b, lengths), 0), lengths.Shape), 0, 1)
	return b.Spill(b.Align(ends, chunk.Shape{1, e.Buckets}, e.Buckets))
}

// sections yields the boxes that cut a region into sections, each with all its indices along the axis.
func (g Gather) sections(r chunk.Region) iter.Seq[chunk.Region] {
	return strided.Cells(r.Shape(), g.section.With(g.axis, r[g.axis].Count))
}

// pick copies the rows of a dense array at some indices to dst.
func (g Gather) pick(t *exec.Task, dst, src strided.Array, indices []int64) {
	row, rows := src.Axes[g.axis].Stride, src.Axes[g.axis].Len
	step := max(t.Light.Free()/2/(dst.Len()/int64(len(indices))*dst.Size), 1)
	for at := int64(0); at < int64(len(indices)); at += step {
		some := indices[at:min(at+step, int64(len(indices)))]
		_ = exec.Produce(&t.Light, dst.Range(g.axis, at, int64(len(some))), func(picked []byte) error {
			for i := range src.Shape()[:g.axis].Size() {
				strided.Take(picked[i*int64(len(some))*row:], src.Data[i*rows*row:], row, some, 0)
			}
			return nil
		})
	}
}
