// Package factor holds the node behind linear systems, determinants and decompositions. It takes whole matrices of float64
// to Gonum's LAPACK, in the task's workspace.
package factor

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

// batchBytes is about how much is read at a time, if the matrices are small.
const batchBytes = 256 << 10

type factorise struct{ kind expr.Factorisation }

// Matrices returns a row of some length for each matrix of the stack x, as expr.Factor describes it.
func Matrices(b *exec.Builder, x *exec.Node, kind expr.Factorisation, length int64) (*exec.Node, error) {
	m, n := x.Shape[1], x.Shape[2]
	each, shared := 8*float64(m*n+length), 8*float64(workLength(m, n))+4*exec.Align
	if times := max((each+shared)/float64(b.Work()), 8*float64(length)/float64(b.Tile())); times > 1 {
		if times*float64(b.Budget) > float64(exec.MaxBudget) {
			return nil, fmt.Errorf("%s of a matrix of %d by %d is too large for any --memory", kind, m, n)
		}
		return nil, exec.TooLarge(fmt.Errorf("%s of a matrix of %d by %d needs --memory of about %s with --threads 1",
			kind, m, n, humanize.IBytes(b.MemoryFor(times))))
	}
	x = b.Align(b.SpillIfHeavy(x), chunk.Shape{1, m, n}, max(batchBytes/8, m*n))
	return b.Add(exec.Node{
		Name: string(kind), DType: chunk.Float64, Shape: chunk.Shape{x.Shape[0], length}, Grain: chunk.Shape{1, length},
		Inputs: []*exec.Node{x}, Heavy: true, Op: factorise{kind},
	}), nil
}

func whole(x *exec.Node, matrices chunk.Region) chunk.Region {
	return chunk.Region{matrices[0], chunk.Range(0, x.Shape[1]), chunk.Range(0, x.Shape[2])}
}

// Needs implements exec.Op.
func (factorise) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], whole(n.Inputs[0], r))
}

// Read implements exec.Op.
func (f factorise) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	x, length := n.Inputs[0], n.Shape[1]
	rows, columns := x.Shape[1], x.Shape[2]
	size := rows * columns
	work := strided.As[float64](t.Work.Take(8 * workLength(rows, columns)))
	batch := min(max(min(batchBytes, t.Work.Free()-2*exec.Align)/(8*(size+length)), 1), r[0].Count)
	in, out := t.Work.Take(8*size*batch), t.Work.Take(8*length*batch)
	shapes := f.kind.Parts(rows, columns)
	for box := range strided.Cells(r[:1].Shape(), chunk.Shape{batch}) {
		if _, err := t.ReadDense(x, whole(x, r[:1].Sub(box)), in); err != nil {
			return err
		}
		clear(out)
		for i := range box[0].Count {
			a := matrix{int(rows), int(columns), strided.As[float64](in)[i*size:][:size]}
			if err := kernels[f.kind](a, cut(strided.As[float64](out)[i*length:], shapes), work); err != nil {
				return err
			}
		}
		all := strided.Dense(out, 8, chunk.Shape{box[0].Count, length})
		strided.Copy(dst.Box(box), all.Slice(1, r[1].Start, r[1].Step, r[1].Count))
	}
	return nil
}

// cut returns the parts of a row of results. One of less than two axes is a matrix of one row.
func cut(row []float64, shapes []chunk.Shape) []matrix {
	parts := make([]matrix, len(shapes))
	for i, shape := range shapes {
		size := int(shape.Size())
		parts[i], row = matrix{1, size, row[:size]}, row[size:]
		if len(shape) == 2 {
			parts[i].rows, parts[i].columns = int(shape[0]), int(shape[1])
		}
	}
	return parts
}
