package components

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// What is known of each box of a grid is spilled as a row of bytes. A row is declared as long as it can be at worst, and
// only its used start is written. A box is named by a region of the grid that holds it alone.

// rowOp computes rows.
type rowOp interface {
	// write fills the start of a box's row, and returns how many bytes that is.
	write(t *exec.Task, n *exec.Node, box chunk.Region, row []byte) (int64, error)
	// needs is Op.Needs for the rows of some boxes.
	needs(n *exec.Node, boxes chunk.Region, need exec.Need)
}

type rows struct{ rowOp }

func spillRows(b *exec.Builder, name string, grid chunk.Shape, bytes int64, op rowOp, inputs ...*exec.Node) *exec.Node {
	n := exec.Node{Name: name, DType: chunk.Uint8, Shape: append(slices.Clone(grid), bytes), Inputs: inputs, Op: rows{op}}
	return b.SpillTiles(n, append(strided.Ones(len(grid)), bytes))
}

func (o rows) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	used, err := o.write(t, n, r[:len(r)-1], dst.Data)
	t.ShortenTile(max(used, 1))
	return err
}

func (o rows) Needs(n *exec.Node, r chunk.Region, need exec.Need) { o.needs(n, r[:len(r)-1], need) }

// Guess implements exec.Guesser.
func (o rows) Guess(n *exec.Node, r chunk.Region, need exec.Need) { o.Needs(n, r, usedPart(need)) }

// KeptShare implements exec.Shortener.
func (rows) KeptShare() float64 { return 1.0 / usedShare }

// usedShare is how many times longer a row is declared than it is guessed to be.
const usedShare = 16

// usedPart cuts down the rows that need is told of. They are the only nodes of bytes here.
func usedPart(need exec.Need) exec.Need {
	return func(n *exec.Node, r chunk.Region) {
		if last := len(r) - 1; n.DType == chunk.Uint8 {
			r = r.With(last, chunk.Range(0, strided.CeilDiv(r[last].Count, usedShare)))
		}
		need(n, r)
	}
}

// needRows names all of the rows of some boxes.
func needRows(n *exec.Node, boxes chunk.Region, need exec.Need) {
	need(n, append(slices.Clone(boxes), chunk.Range(0, n.Shape[len(boxes)])))
}

// column is what stands at one place in each row.
type column struct {
	rows *exec.Node
	at   int64
}

// read fills dst from a column, with an equal part from the row of each of some boxes. It skips some elements first.
func read[T any](t *exec.Task, c column, boxes chunk.Region, skip int64, dst []T) error {
	if len(dst) == 0 {
		return nil
	}
	bytes := strided.BytesOf(dst)
	size := int64(len(bytes) / len(dst))
	r := append(slices.Clone(boxes), chunk.Range(c.at+skip*size, int64(len(bytes))/boxes.Shape().Size()))
	_, err := t.ReadDense(c.rows, r, bytes)
	return err
}

// take returns room in the workspace for some elements.
func take[T int32 | int64 | uint64](t *exec.Task, count int64) []T {
	size := int64(len(strided.BytesOf(make([]T, 1))))
	return strided.As[T](t.Work.Take(count * size))
}

// load is read into the workspace, from the row of one box.
func load[T int32 | int64 | uint64](t *exec.Task, c column, box chunk.Region, count int64) ([]T, error) {
	elements := take[T](t, count)
	return elements, read(t, c, box, 0, elements)
}

// forest is disjoint sets, as each member's parent. A parent is never greater than its child, so a root is its set's
// least member.
type forest []int32

func (f forest) reset() {
	for i := range f {
		f[i] = int32(i)
	}
}

func (f forest) root(i int32) int32 {
	for f[i] != i {
		f[i] = f[f[i]]
		i = f[i]
	}
	return i
}

func (f forest) join(a, b int32) {
	a, b = f.root(a), f.root(b)
	f[max(a, b)] = min(a, b)
}

// number replaces each member's parent by the number of its set, in the order of their roots, and counts the sets.
func (f forest) number() (sets int32) {
	for i, parent := range f {
		if parent == int32(i) {
			f[i] = sets
			sets++
		} else {
			f[i] = f[parent]
		}
	}
	return sets
}
