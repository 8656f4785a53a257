package reduce

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// histogram is a row of counts for each cell of a grid over its input.
type histogram struct {
	cells     chunk.Grid
	low, high float64
}

// Histogram counts the float64 elements in each of some equal bins from low to high. The last bin includes high.
func Histogram(b *exec.Builder, x *exec.Node, bins int64, low, high float64) *exec.Node {
	x = b.Bufferable(x)
	h := histogram{chunk.Grid{Shape: x.Shape, Cell: strided.Fit(x.Shape, x.Grain, segmentBytes/x.Size())}, low, high}
	rows := b.SpillTiles(exec.Node{
		Name: "histogram", DType: chunk.Int64, Shape: chunk.Shape{h.cells.Len(), bins}, Inputs: []*exec.Node{x}, Buffered: true, Op: h,
	}, chunk.Shape{1, bins})
	return Reduce(b, Sum, rows, []int{0})
}

func (h histogram) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	if r[0].Count == 1 {
		need(n.Inputs[0], h.cells.Box(r[0].Start))
	} else {
		need(n.Inputs[0], chunk.Whole(h.cells.Shape))
	}
}

func (h histogram) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	x, counts, cell, mark := n.Inputs[0], strided.As[int64](dst.Data), h.cells.Box(r[0].Start), t.Light.Mark()
	clear(counts)
	for piece := range strided.Cells(cell.Shape(), strided.Fit(cell.Shape(), x.Grain, t.RoomFor(n, x.Grain, x.Size()))) {
		values, err := t.Buffer(x, cell.Sub(piece))
		if t.Light.Release(mark); err != nil {
			return err
		}
		for _, v := range strided.As[float64](values.Data) {
			if v >= h.low && v <= h.high { // halving keeps the differences finite
				counts[min(max(int((v/2-h.low/2)/(h.high/2-h.low/2)*float64(len(counts))), 0), len(counts)-1)]++
			}
		}
	}
	return nil
}
