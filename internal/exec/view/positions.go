package view

import (
	"errors"
	"math/bits"
	"sort"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/strided"
)

// positions is where a mask is true. Its inputs are the mask, and its running total at the start of each group.
type positions struct{ group int64 }

// leastStretch is the least of a mask that is worth a read.
const leastStretch = 256

// Positions returns the int64 positions of the true ones among some counts, which are booleans.
func Positions(b *exec.Builder, name string, c Counts) *exec.Node {
	// A read may have to start at the beginning of a group, so it should span several.
	grain := chunk.Shape{strided.CeilDiv(c.Total, strided.CeilDiv(c.counts.Shape[0], 4*c.group))}
	return b.Add(exec.Node{
		Name: name, DType: chunk.Int64, Shape: chunk.Shape{c.Total}, Grain: grain,
		Inputs: []*exec.Node{c.counts, c.starts}, Heavy: true, Buffered: true, Op: positions{c.group},
	})
}

func (positions) Needs(n *exec.Node, _ chunk.Region, need exec.Need) {
	for _, input := range n.Inputs {
		need(input, chunk.Whole(input.Shape))
	}
}

// Guess supposes that the true elements are spread evenly.
func (positions) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	length := n.Inputs[0].Shape[0]
	scale := func(i int64) int64 { return min(int64(float64(i)/float64(n.Shape[0])*float64(length)), length-1) }
	need(n.Inputs[0], chunk.Region{chunk.Range(scale(r[0].Start), scale(r[0].Last())-scale(r[0].Start)+1)})
	need(n.Inputs[1], chunk.Whole(n.Inputs[1].Shape))
}

func (p positions) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	starts, err := readTotals(t, n.Inputs[1])
	if err != nil {
		return err
	}
	groupOf := func(rank int64) int64 {
		return int64(sort.Search(len(starts), func(g int) bool { return starts[g] > rank }) - 1)
	}
	// A group of a very long mask spans many reads, so each goes on from where the last one ended.
	last, _ := exec.Remember(t, n, func() (*maskCursor, error) { return new(maskCursor), nil })
	mask, wanted, next := n.Inputs[0], r[0], *last
	step, end := t.RoomFor(n, mask.Grain, 1+n.Size()), min((groupOf(wanted.Last())+1)*p.group, mask.Shape[0])
	defer t.Light.Release(t.Light.Mark())
	room, found := t.Light.Take(step), t.Light.Take(step*n.Size())
	for done := int64(0); done < wanted.Count; {
		group := groupOf(wanted.At(done))
		if next.position < group*p.group || next.rank > wanted.At(done) {
			next = maskCursor{group * p.group, starts[group]}
		}
		if next.position >= end {
			return errors.New("a mask has fewer true elements than when they were counted; run the job again once its inputs stop changing")
		}
		spacing := strided.CeilDiv(p.group, starts[group+1]-starts[group]) // of the true elements hereabouts
		likely := min(wanted.Last()+1-next.rank, step) * min(spacing, step)
		stretch, err := t.ReadDense(mask, chunk.Region{chunk.Range(next.position, min(max(likely, leastStretch), step, end-next.position))}, room)
		if err != nil {
			return err
		}
		kept := findTrue(strided.As[int64](found), stretch.Data, next.position)
		if count := wanted.Below(next.rank+kept) - done; count > 0 {
			all := strided.Dense(found, n.Size(), chunk.Shape{kept})
			strided.Copy(dst.Range(0, done, count), all.Slice(0, wanted.At(done)-next.rank, wanted.Step, count))
			done += count
			*last = maskCursor{strided.As[int64](found)[wanted.At(done-1)-next.rank], wanted.At(done - 1)}
		}
		next = maskCursor{next.position + stretch.Len(), next.rank + kept}
	}
	return nil
}

// findTrue writes the positions of the true elements of a mask that starts at first, and returns their number. There
// is room for a position for every element.
func findTrue(found []int64, mask []byte, first int64) (count int64) {
	if sparse := folds.CountTrue(mask) < int64(len(mask))/16; !sparse {
		for i, keep := range mask {
			found[count] = first + int64(i)
			count += int64(min(keep, 1))
		}
		return count
	}
	for len(mask) >= 64 {
		for set := trueBits((*[8]uint64)(strided.As[uint64](mask))); set != 0; set &= set - 1 {
			found[count] = first + int64(bits.TrailingZeros64(set))
			count++
		}
		mask, first = mask[64:], first+64
	}
	for i, keep := range mask {
		if keep != 0 {
			found[count] = first + int64(i)
			count++
		}
	}
	return count
}

// trueBits returns a bit for each of 64 bytes, which is set if the byte is not zero.
func trueBits(words *[8]uint64) (set uint64) {
	const low, high, gather = 0x7f7f7f7f7f7f7f7f, 0x8080808080808080, 0x0002040810204081
	for _, word := range words {
		set = set>>8 | (word&low+low|word)&high*gather&(0xff<<56)
	}
	return set
}
