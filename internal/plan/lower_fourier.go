package plan

import (
	"outcore/internal/exec"
	"outcore/internal/exec/fft"
	"outcore/internal/expr"
)

func init() {
	lowers(inOwnPass, func(r *round, n *expr.Node, op expr.Fourier, x []*exec.Node) *exec.Node {
		transform := fft.Transform{Length: op.Length, Real: op.Real, Inverse: op.Inverse, Scale: float64(op.Scale)}
		y, err := fft.Lanes(r.b, x[0], transform, n.DType, n.Shape[n.Rank()-1])
		if err != nil {
			expr.Fail(err)
		}
		return y
	})
}
