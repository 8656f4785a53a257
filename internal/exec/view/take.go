package view

import (
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// take is the elements of its first input at the indices, along an axis, that its second input holds.
type take struct{ axis int }

// Take returns the elements at some indices along an axis. The indices are int64 along one axis, in any order; one
// that is out of bounds fails the task that meets it.
func Take(b *exec.Builder, x *exec.Node, axis int, indices *exec.Node) *exec.Node {
	x, indices = b.Cheap(x), b.Bufferable(indices)
	// The more indices are sorted together, the fewer times the same part of x is read.
	together := max(min(b.Light()/64, 1<<20)/x.Grain.With(axis, 1).Size(), indices.Grain[0])
	return b.Add(exec.Node{
		Name: "take", DType: x.DType, Shape: x.Shape.With(axis, indices.Shape[0]), Grain: x.Grain.With(axis, together),
		Inputs: []*exec.Node{x, indices}, Buffered: true, Op: take{axis},
	})
}

func (k take) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], r.With(k.axis, chunk.Range(0, n.Inputs[0].Shape[k.axis])))
	need(n.Inputs[1], chunk.Region{r[k.axis]})
}

// Guess supposes that the indices are near their own places.
func (k take) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	length := n.Inputs[0].Shape[k.axis]
	count := min(r[k.axis].Count, length)
	need(n.Inputs[0], r.With(k.axis, chunk.Range(min(r[k.axis].Start, length-count), count)))
	need(n.Inputs[1], chunk.Region{r[k.axis]})
}

// takeBytes is the room for each index: itself, and two pairs to sort it with its place.
const takeBytes = 8 + 2*16

func (k take) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	for r, dst := range t.Pieces(n, r, dst, 2*(takeBytes+2*n.Size())) { // half is left for gather
		buffer, err := t.Buffer(n.Inputs[1], chunk.Region{r[k.axis]})
		if err != nil {
			return err
		}
		indices, length := strided.As[int64](buffer.Data), n.Inputs[0].Shape[k.axis]
		for i, index := range indices {
			if index < -length || index >= length {
				return fmt.Errorf("take: index %d is out of bounds for a length of %d", index, length)
			} else if index < 0 {
				indices[i] += length
			}
		}
		if err := k.readPiece(t, n, r, indices, dst); err != nil {
			return err
		}
	}
	return nil
}

func (k take) readPiece(t *exec.Task, n *exec.Node, r chunk.Region, indices []int64, dst strided.Array) error {
	x, count := n.Inputs[0], int64(len(indices))
	if slices.IsSorted(indices) {
		return gather(t, n, x, r, k.axis, indices, dst)
	}
	if low, high := slices.Min(indices), slices.Max(indices); (high-low)/4 < count && (high-low+1)*(dst.Len()/count) <= t.Room(n, 2*x.Size()) {
		return gatherWindow(t, x, r.With(k.axis, chunk.Range(low, high-low+1)), k.axis, indices, dst)
	}
	words, scratch := t.Light.Words(count, 16), t.Light.Words(count, 16)
	pairs, places := strided.As[kernel.Pair](words.Data), strided.As[int64](scratch.Data)[:count]
	for i, index := range indices {
		pairs[i] = kernel.Pair{Hi: index, Lo: uint64(i)}
	}
	kernel.Sort(words, scratch, count, 0, count)
	for i, pair := range pairs {
		indices[i], places[pair.Lo] = pair.Hi, int64(i)
	}
	sorted := strided.Dense(t.Light.Take(dst.Len()*dst.Size), dst.Size, dst.Shape())
	if err := gather(t, n, x, r, k.axis, indices, sorted); err != nil {
		return err
	}
	pickRows(t, dst, sorted, k.axis, places, 0)
	return nil
}
