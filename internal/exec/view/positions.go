package view

import (
	"errors"
	"math/bits"
	"sort"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// Bitmap is a mask of one axis that has been spilled, a bit for each element. So the mask is computed once, both to
// count its true elements and to find them.
type Bitmap struct {
	words *exec.Node
	// starts has the true elements before each group of words, and then all of them.
	starts *exec.Node
	group  int64
}

// leastGroupWords is the size of a group in all but very long masks. A read may have to start at the beginning of one.
const leastGroupWords = 64

// NewBitmap returns the bitmap of a mask that has elements.
func NewBitmap(b *exec.Builder, mask *exec.Node) Bitmap {
	count := strided.CeilDiv(mask.Shape[0], 64)
	m := Bitmap{group: max(leastGroupWords, strided.CeilDiv(count, min(maxGroups, b.Tile()/8-1)))}
	mask = b.Bufferable(mask)
	m.words = b.Spill(b.Add(exec.Node{
		Name: "pack bits", DType: chunk.Uint64, Shape: chunk.Shape{count}, Grain: chunk.Shape{strided.CeilDiv(mask.Grain[0], 64)},
		Inputs: []*exec.Node{mask}, Buffered: true, Op: packing{},
	}))
	groups := strided.CeilDiv(count, m.group)
	sums := b.Spill(b.Add(exec.Node{
		Name: "count", DType: chunk.Int64, Shape: chunk.Shape{groups}, Inputs: []*exec.Node{m.words}, Buffered: true, Op: groupBits{groupSums{m.group}},
	}))
	shape := chunk.Shape{groups + 1}
	m.starts = b.SpillTiles(exec.Node{Name: "offsets", DType: chunk.Int64, Shape: shape, Inputs: []*exec.Node{sums}, Op: groupStarts{}}, shape)
	return m
}

// Count returns the number of true elements, as one int64.
func (m Bitmap) Count(b *exec.Builder) *exec.Node { return Counts{starts: m.starts}.Sum(b) }

// Positions returns the int64 positions of the true elements, whose Count is total.
func (m Bitmap) Positions(b *exec.Builder, name string, total int64) *exec.Node {
	return b.Add(exec.Node{
		Name: name, DType: chunk.Int64, Shape: chunk.Shape{total}, Grain: chunk.Shape{min(total/m.starts.Shape[0], 1024)},
		Inputs: []*exec.Node{m.words, m.starts}, Buffered: true, Op: positions{m.group},
	})
}

// packing is the words of a bitmap. It is only read by its own stage, in dense tiles.
type packing struct{}

func (packing) source(n *exec.Node, words chunk.Span) chunk.Region {
	return chunk.Region{chunk.Range(64*words.Start, min(64*words.Count, n.Inputs[0].Shape[0]-64*words.Start))}
}

func (p packing) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], p.source(n, r[0]))
}

func (p packing) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	for r, dst := range t.Pieces(n, r, dst, 4*64) { // a quarter of the room, as the mask's own inputs may be wider
		mask, err := t.Buffer(n.Inputs[0], p.source(n, r[0]))
		if err != nil {
			return err
		}
		words, _ := dst.Bytes()
		kernel.PackBits(strided.As[uint64](words), mask.Data)
	}
	return nil
}

// groupBits is groupSums for the bits of words.
type groupBits struct{ groupSums }

func (g groupBits) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	words, sums, first := n.Inputs[0], strided.As[int64](dst.Data), r[0].Start*g.group
	end, step := min(first+r[0].Count*g.group, words.Shape[0]), t.RoomFor(n, words.Grain, 8)
	defer t.Light.Release(t.Light.Mark())
	room := t.Light.Take(8 * step)
	clear(sums)
	for at := first; at < end; {
		read, err := t.ReadDense(words, chunk.Region{chunk.Range(at, min(step, end-at))}, room)
		if err != nil {
			return err
		}
		for rest := strided.As[uint64](read.Data); len(rest) > 0; {
			count, set := min(g.group-at%g.group, int64(len(rest))), 0
			for _, word := range rest[:count] {
				set += bits.OnesCount64(word)
			}
			sums[at/g.group-r[0].Start] += int64(set)
			at, rest = at+count, rest[count:]
		}
	}
	return nil
}

// positions is where a bitmap's bits are set. Its inputs are the words and the starts.
type positions struct{ group int64 }

func (positions) Needs(n *exec.Node, _ chunk.Region, need exec.Need) {
	for _, input := range n.Inputs {
		need(input, chunk.Whole(input.Shape))
	}
}

// Guess supposes that the true elements are spread evenly.
func (p positions) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	length := n.Inputs[0].Shape[0]
	scale := func(i int64) int64 { return min(int64(float64(i)/float64(n.Shape[0])*float64(length)), length-1) }
	from := scale(r[0].Start) / p.group * p.group
	need(n.Inputs[0], chunk.Region{chunk.Range(from, scale(r[0].Last())-from+1)})
	need(n.Inputs[1], chunk.Whole(n.Inputs[1].Shape))
}

func (p positions) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	starts, err := readTotals(t, n.Inputs[1])
	if err != nil {
		return err
	}
	for r, dst := range t.Pieces(n, r, dst, 2*n.Size()) {
		room := t.Light.Take(min(t.Light.Free()/2, 64<<10) &^ 7)
		if err := exec.Produce(&t.Light, dst, func(found []byte) error {
			return p.find(t, n.Inputs[0], starts, r[0], strided.As[int64](found), room)
		}); err != nil {
			return err
		}
	}
	return nil
}

// find writes the positions of the set bits of some ranks. It reads the words into room.
func (p positions) find(t *exec.Task, words *exec.Node, starts []int64, ranks chunk.Span, found []int64, room []byte) error {
	groupOf := func(rank int64) int64 {
		return int64(sort.Search(len(starts), func(g int) bool { return starts[g] > rank }) - 1)
	}
	end := min((groupOf(ranks.Last())+1)*p.group, words.Shape[0])
	var at, skip int64 // the next word, and the set bits to pass from there on
	for done := int64(0); done < ranks.Count; {
		if group := groupOf(ranks.At(done)); group*p.group >= at {
			at, skip = group*p.group, ranks.At(done)-starts[group]
		}
		if at >= end {
			return errors.New("a mask has fewer true elements than when they were counted; run the job again once its inputs stop changing")
		}
		read, err := t.ReadDense(words, chunk.Region{chunk.Range(at, min(int64(len(room)/8), end-at))}, room)
		if err != nil {
			return err
		}
		var count int
		count, skip = findSet(found[done:], strided.As[uint64](read.Data), 64*at, skip, ranks.Step)
		at, done = at+read.Len(), done+int64(count)
	}
	return nil
}

// findSet passes some set bits, and then writes the position of one in every step, until found is full or the words
// end. It returns how many it has written, and how many bits are still to pass.
func findSet(found []int64, words []uint64, first, skip, step int64) (int, int64) {
	count := 0
	for i, word := range words {
		set, base := int64(bits.OnesCount64(word)), first+64*int64(i)
		if skip == 0 && step == 1 && count+64 < len(found) {
			// Four at a time, whether or not the word has so many, leaves few branches to foresee.
			for next := found[count:]; ; next = next[4:] {
				second := word & (word - 1)
				third := second & (second - 1)
				fourth := third & (third - 1)
				next[0], next[1] = base+int64(bits.TrailingZeros64(word)), base+int64(bits.TrailingZeros64(second))
				next[2], next[3] = base+int64(bits.TrailingZeros64(third)), base+int64(bits.TrailingZeros64(fourth))
				if word = fourth & (fourth - 1); word == 0 {
					break
				}
			}
			count += int(set)
			continue
		}
		if skip >= set {
			skip -= set
			continue
		}
		for ; word != 0; word, skip = word&(word-1), skip-1 {
			if skip > 0 {
				continue
			}
			found[count], skip = base+int64(bits.TrailingZeros64(word)), step
			if count++; count == len(found) {
				return count, 0
			}
		}
	}
	return count, skip
}
