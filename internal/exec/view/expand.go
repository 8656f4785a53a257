package view

import (
	"math"
	"sort"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

// Sums of counts are never negative, so these mark what went wrong.
const (
	negative = -1
	overflow = -2
)

// Counts are how often to repeat each element of an axis, with their running total at the start of each group.
type Counts struct {
	Total          int64
	counts, starts *exec.Node
	group          int64
}

const (
	countBatch = 4096
	maxGroups  = 1 << 16
)

// ListedCounts prepares counts that the program spells out.
func ListedCounts(b *exec.Builder, counts []int64) Counts {
	starts := []int64{0}
	for at := 0; at < len(counts); at += countBatch {
		starts = append(starts, addCounts(starts[len(starts)-1], counts[at:min(at+countBatch, len(counts))]))
	}
	literal := func(v []int64) *exec.Node {
		return b.Literal(chunk.Int64, chunk.Shape{int64(len(v))}, strided.BytesOf(v))
	}
	return Counts{starts[len(starts)-1], literal(counts), literal(starts), countBatch}
}

// ComputedCounts prepares a tensor of counts, with one axis, of integers or booleans. The caller sets
// their Total, once the job has computed their Sum.
func ComputedCounts(b *exec.Builder, counts *exec.Node) Counts {
	if counts.Shape[0] == 0 {
		return ListedCounts(b, nil)
	}
	c := Counts{counts: b.SpillIfHeavy(counts)}
	c.group = max(countBatch, strided.CeilDiv(counts.Shape[0], min(maxGroups, b.Tile()/8-1)))
	groups := strided.CeilDiv(counts.Shape[0], c.group)
	type key struct{ counts *exec.Node }
	c.starts = b.Once(key{counts}, func() *exec.Node {
		sums := b.Spill(b.Add(exec.Node{
			Name: "count", DType: chunk.Int64, Shape: chunk.Shape{groups}, Inputs: []*exec.Node{c.counts}, Buffered: true, Op: groupSums{c.group},
		}))
		shape := chunk.Shape{groups + 1}
		return b.SpillTiles(exec.Node{
			Name: "offsets", DType: chunk.Int64, Shape: shape, Inputs: []*exec.Node{sums}, Op: groupStarts{},
		}, shape)
	})
	return c
}

// Sum returns the total of the counts, as one int64. It is -1 if a count is negative, and -2 if it overflows.
func (c Counts) Sum(b *exec.Builder) *exec.Node {
	return Slice(b, c.starts, 0, c.starts.Shape[0]-1, 1, 1)
}

// SumCounts returns what Counts.Sum would compute.
func SumCounts(counts []int64) int64 { return addCounts(0, counts) }

func addCounts(sum int64, counts []int64) int64 {
	for _, n := range counts {
		switch {
		case sum < 0:
			return sum
		case n < 0:
			return negative
		case n > math.MaxInt64-sum:
			return overflow
		}
		sum += n
	}
	return sum
}

// countReader reads counts as int64, a batch at a time.
type countReader struct{ raw, counts [countBatch]int64 }

func (c *countReader) read(t *exec.Task, counts *exec.Node, from, to int64) ([]int64, error) {
	n := min(to, counts.Shape[0], from+countBatch) - from
	raw, err := t.ReadDense(counts, chunk.Region{chunk.Range(from, n)}, strided.BytesOf(c.raw[:]))
	convert.Cast(chunk.Int64, counts.DType)(strided.BytesOf(c.counts[:n]), raw.Data)
	return c.counts[:n], err
}

// groupSums adds up each group of counts. It is only read by its own stage, in dense tiles.
type groupSums struct{ group int64 }

func (g groupSums) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	from := r[0].Start * g.group
	need(n.Inputs[0], chunk.Region{chunk.Range(from, min(r[0].Count*g.group, n.Inputs[0].Shape[0]-from))})
}

func (g groupSums) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	sums := strided.As[int64](dst.Data)
	if n.Inputs[0].DType == chunk.Bool {
		return g.countMask(t, n, r[0], sums)
	}
	reader := new(countReader)
	for i := range sums {
		from := r[0].At(int64(i)) * g.group
		sums[i] = 0
		for at := from; at < min(from+g.group, n.Inputs[0].Shape[0]); at += countBatch {
			counts, err := reader.read(t, n.Inputs[0], at, from+g.group)
			if err != nil {
				return err
			}
			sums[i] = addCounts(sums[i], counts)
		}
	}
	return nil
}

// groupStarts is the running total of the groups' sums. It is only read by its own stage, whole.
type groupStarts struct{}

func (groupStarts) Needs(n *exec.Node, _ chunk.Region, need exec.Need) {
	need(n.Inputs[0], chunk.Whole(n.Inputs[0].Shape))
}

func (groupStarts) Read(t *exec.Task, n *exec.Node, _ chunk.Region, dst strided.Array) error {
	starts := strided.As[int64](dst.Data)
	_, err := t.ReadDense(n.Inputs[0], chunk.Whole(n.Inputs[0].Shape), dst.Data[8:])
	starts[0] = 0
	for i := 1; i < len(starts); i++ {
		if starts[i] >= 0 {
			starts[i] = addCounts(starts[i-1], starts[i:i+1])
		}
	}
	return err
}

// expand repeats each element along an axis by its own count.
type expand struct {
	axis  int
	group int64
}

// Expand repeats each element along an axis by its own count.
func Expand(b *exec.Builder, name string, x *exec.Node, axis int, c Counts) *exec.Node {
	x = b.SpillIfHeavy(x)
	var op exec.Op = expand{axis, c.group}
	if c.counts.DType == chunk.Bool {
		op = compaction{expand{axis, c.group}}
	}
	return b.Add(exec.Node{
		Name: name, DType: x.DType, Shape: x.Shape.With(axis, c.Total), Grain: x.Grain,
		Inputs: []*exec.Node{x, c.counts, c.starts}, Buffered: true, Op: op,
	})
}

func (e expand) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	e.need(n, r, chunk.Range(0, n.Inputs[1].Shape[0]), need)
}

// Guess supposes that all counts are equal.
func (e expand) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	length := n.Inputs[1].Shape[0]
	scale := func(i int64) int64 { return min(int64(float64(i)/float64(n.Shape[e.axis])*float64(length)), length-1) }
	from := scale(r[e.axis].Start)
	need(n.Inputs[1], chunk.Region{chunk.Range(from-from%e.group, from%e.group)}) // a read starts with its group
	e.need(n, r, chunk.Range(from, scale(r[e.axis].Last())-from+1), need)
}

func (e expand) need(n *exec.Node, r chunk.Region, s chunk.Span, need exec.Need) {
	need(n.Inputs[0], r.With(e.axis, s))
	need(n.Inputs[1], chunk.Region{s})
	need(n.Inputs[2], chunk.Whole(n.Inputs[2].Shape))
}

// readTotals returns the running total at the start of each group of some counts.
func readTotals(t *exec.Task, totals *exec.Node) ([]int64, error) {
	return exec.Remember(t, totals, func() ([]int64, error) {
		starts := make([]int64, totals.Shape[0])
		_, err := t.ReadDense(totals, chunk.Whole(totals.Shape), strided.BytesOf(starts))
		return starts, err
	})
}

func (e expand) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	starts, err := readTotals(t, n.Inputs[2])
	if err != nil {
		return err
	}
	var (
		reader    = new(countReader)
		pending   []int64 // counts from next on
		next, end int64   // the copies of the input's element next-1 stop at end
		group     = -1
	)
	return gatherBy(t, n, n.Inputs[0], r, e.axis, dst, func(indices []int64) (err error) {
		for i, index := range indices {
			if index >= starts[group+1] {
				group = sort.Search(len(starts), func(g int) bool { return starts[g] > index }) - 1
				pending, next, end = nil, int64(group)*e.group, starts[group]
			}
			for ; end <= index; pending, next = pending[1:], next+1 {
				if len(pending) == 0 {
					if pending, err = reader.read(t, n.Inputs[1], next, int64(group+1)*e.group); err != nil {
						return err
					}
				}
				end += pending[0]
			}
			indices[i] = next - 1
		}
		return nil
	})
}
