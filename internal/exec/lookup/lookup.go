// Package lookup holds the nodes that look each element up in a table: those behind searchsorted, isin and the bins of
// a histogram. A small table is kept for a whole task, a larger one is read into the workspace for many elements at a
// time, and one that no task can hold is searched through an exchange.
package lookup

import (
	"fmt"
	"sort"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// keptBytes is the size of the largest table that a task keeps between reads.
const keptBytes = 132 << 10

// Fits reports whether a task can hold a table of some bytes.
func Fits(b exec.Budget, bytes int64) bool { return bytes <= min(b.Work(), 64<<20) }

// Search answers each of some int64 keys from a sorted table of them, which has one axis.
func Search(b *exec.Builder, name string, kind kernel.Search, table, keys *exec.Node) (*exec.Node, error) {
	d, answer := chunk.Int64, func(ranks, keys, table []byte) {
		kind.Ranks(strided.As[int64](ranks), strided.As[int64](keys), strided.As[int64](table))
	}
	if kind == kernel.Member {
		d, answer = chunk.Bool, func(members, keys, table []byte) {
			kernel.Members(strided.As[bool](members), strided.As[int64](keys), strided.As[int64](table))
		}
	}
	if table.Shape[0] == 0 {
		return b.Constant(d, keys.Shape, make([]byte, d.Size())), nil
	} else if Fits(b.Budget, table.Bytes()) {
		return held(b, name, d, table, keys, answer), nil
	}
	s, possible := exchange.PlanSearch(b.Budget, kind, table.Shape[0], keys.Shape.Size())
	if !possible {
		return nil, fmt.Errorf("%s cannot search %d elements in tasks of %s; give it more --memory or fewer --threads",
			name, table.Shape[0], humanize.IBytes(uint64(b.Budget)))
	}
	return view.Reshape(b, s.Find(b, name, d, table, view.Flatten(b, keys)), keys.Shape), nil
}

// Bits returns whether the bit of each int64 key is set in a table of int64 words that Fits, and whose first bit is
// that of the key low.
func Bits(b *exec.Builder, name string, words, keys *exec.Node, low int64) *exec.Node {
	return held(b, name, chunk.Bool, words, keys, func(members, keys, table []byte) {
		testBits(members, strided.As[uint64](keys), strided.As[uint64](table), uint64(low))
	})
}

func testBits(members []byte, keys, words []uint64, low uint64) {
	for i, key := range keys[:len(members)] {
		var word uint64
		if at := (key - low) / 64; at < uint64(len(words)) {
			word = words[at]
		}
		members[i] = byte(word >> ((key - low) % 64) & 1)
	}
}

// Bins returns the int32 bin of each float64 element, or -1 if it has none. The edges are float64, rise about evenly,
// and are few. A bin includes its lower edge, and the last its upper edge too.
func Bins(b *exec.Builder, name string, edges, x *exec.Node) *exec.Node {
	return held(b, name, chunk.Int32, edges, x, func(bins, xs, edges []byte) {
		findBins(strided.As[int32](bins), strided.As[float64](xs), strided.As[float64](edges))
	})
}

// findBins guesses each bin by arithmetic, and lets the edges confirm that.
func findBins(bins []int32, xs, edges []float64) {
	lower, upper := edges[:len(edges)-1], edges[1:]
	low, high := lower[0], upper[len(upper)-1]
	scale := float64(len(lower)) / (high - low)
	for i := 0; i < len(bins); i++ {
		if i += confirmBins(bins[i:], xs[i:], lower, upper, scale); i == len(bins) {
			break
		}
		if x := xs[i]; x >= low && x <= high {
			bins[i] = int32(sort.Search(len(upper)-1, func(bin int) bool { return x < upper[bin] }))
		} else {
			bins[i] = -1
		}
	}
}

// confirmBins writes bins up to the first element whose guess is wrong, and returns how many.
func confirmBins(bins []int32, xs, lower, upper []float64, scale float64) int {
	xs, upper = xs[:len(bins)], upper[:len(lower)]
	low, high := lower[0], upper[len(upper)-1]
	for i, x := range xs {
		bin := uint(int((x - low) * scale))
		switch {
		case bin < uint(len(lower)) && x >= lower[bin] && x < upper[bin]:
			bins[i] = int32(bin)
		case x < low || x > high:
			bins[i] = -1
		default:
			return i
		}
	}
	return len(bins)
}

// lookup is the answers for its second input, from the table that is its first.
type lookup struct {
	answer func(answers, elements, table []byte)
	// kept says that the table lasts from one read to the next.
	kept bool
}

// held returns the answers from a table that a task can hold.
func held(b *exec.Builder, name string, d chunk.DType, table, x *exec.Node, answer func(answers, elements, table []byte)) *exec.Node {
	if len(table.Inputs) > 0 { // every task reads it
		table = b.Spill(table)
	}
	n := exec.Node{Name: name, DType: d, Shape: x.Shape, Buffered: true, Op: lookup{answer, table.Bytes() <= keptBytes}}
	if table.Bytes() <= keptBytes {
		x = b.Bufferable(x)
		n.Grain = x.Grain
	} else { // enough elements to repay reading the table
		x = b.SpillIfHeavy(x)
		n.Heavy, n.Grain = true, strided.Fit(x.Shape, x.Grain, max(min(table.Bytes()/4, b.Tile()/d.Size()), x.Grain.Size()))
	}
	n.Inputs = []*exec.Node{table, x}
	return b.Add(n)
}

func (lookup) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], chunk.Whole(n.Inputs[0].Shape))
	need(n.Inputs[1], r)
}

func (l lookup) readTable(t *exec.Task, table *exec.Node) (strided.Array, error) {
	if !l.kept {
		return t.ReadDense(table, chunk.Whole(table.Shape), t.Work.Take(table.Bytes()))
	}
	type key struct{ table *exec.Node }
	return exec.Remember(t, key{table}, func() (strided.Array, error) {
		return t.ReadDense(table, chunk.Whole(table.Shape), make([]byte, table.Bytes()))
	})
}

func (l lookup) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	table, err := l.readTable(t, n.Inputs[0])
	if err != nil {
		return err
	}
	x, mark := n.Inputs[1], t.Light.Mark()
	defer t.Light.Release(mark)
	for box := range strided.Cells(r.Shape(), strided.Fit(r.Shape(), x.Grain, t.RoomFor(n, x.Grain, x.Size()+n.Size()))) {
		t.Light.Release(mark)
		elements, err := t.Buffer(x, r.Sub(box))
		if err != nil {
			return err
		}
		_ = exec.Produce(&t.Light, dst.Box(box), func(answers []byte) error {
			l.answer(answers, elements.Data, table.Data)
			return nil
		})
	}
	return nil
}
