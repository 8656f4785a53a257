package reduce

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/fused"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/strided"
)

// rowFolds are those that a device applies to a product. Its result for a stretch then counts as one element of that.
var rowFolds = map[Kind]exec.RowFold{
	Sum: exec.SumOfRows, RealSum: exec.SumOfRows, Min: exec.MinOfRows, ArgMin: exec.MinOfRows, Max: exec.MaxOfRows, ArgMax: exec.MaxOfRows,
	NaNMin: exec.NaNMinOfRows, NaNMax: exec.NaNMaxOfRows,
}

// foldOnDevice folds one segment of some lanes into acc, and reports false if that is not for the device.
func (p partial) foldOnDevice(t *exec.Task, x *exec.Node, source chunk.Region, acc []byte) (bool, error) {
	fold, able := rowFolds[p.fold.Kind]
	if t.Offload.Device == nil || !able || x.Rank() != 2 || p.segment[0] == 0 && p.segment[1] == 0 {
		return false, nil
	}
	axis, size, one := 1, p.fold.Result.Size(), folds.Dims{Outer: 1, Length: 1, Inner: 1}
	if p.segment[1] == 0 {
		axis = 0
	}
	return fused.Fold(t, x, source, axis, exec.Product{Fold: fold}, func(lanes chunk.Span, results []byte) {
		for i, folded := range strided.As[exec.Folded](results) {
			own := acc
			if p.segment[1-axis] == 0 {
				own = acc[lanes.At(int64(i))*size:][:size]
			}
			if fold == exec.SumOfRows {
				p.fold.Merge.Reduce(own, strided.BytesOf([]float64{folded.Value}), one, 0)
			} else {
				p.fold.Reduce(own, strided.BytesOf([]float32{float32(folded.Value)}), one, folded.Position)
			}
		}
	})
}
