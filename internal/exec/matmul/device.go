package matmul

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// Pays implements exec.Offloader. Only sums in float32 may have another device's last bits.
func (p product) Pays() bool { return p.sums == chunk.Float32 }

// Terms implements exec.Factored. A stack of matrices stays on the CPU.
func (p product) Terms(n *exec.Node) float64 {
	if !p.Pays() || n.Inputs[0].Rank() != 2 {
		return 0
	}
	return volume(n.Shape[1:]) * float64(p.inner)
}

// Factors implements exec.Factored.
func (p product) Factors(n *exec.Node) (factors [2]exec.Factor, ok bool) {
	for i, x := range n.Inputs {
		factors[i] = exec.Factor{Node: x, InnerFirst: p.innerFirst[i]}
	}
	return factors, p.Terms(n) > 0 && p.segments() == 1
}

func (g triangle) Pays() bool                                  { return g.product.Pays() }
func (g triangle) Terms(n *exec.Node) float64                  { return g.product.Terms(n) }
func (triangle) Factors(*exec.Node) (_ [2]exec.Factor, _ bool) { return }

// device returns what is to multiply some terms in the CPU's place, or nil.
func (p product) device(t *exec.Task, n *exec.Node, terms chunk.Region) (exec.Multiplier, error) {
	if p.Terms(n) == 0 {
		return nil, nil
	}
	return t.Offload.Multiplier(p, int64(min(volume(terms.Shape())/termsPerByte+1, 1<<40)))
}

// multiplyOnDevice is multiply for dense sums, and operands with the inner axis last. It reports false if they do not fit.
func (g *reading) multiplyOnDevice(sums, left, right strided.Array, add bool) (bool, error) {
	p := exec.Product{Rows: left, Columns: right}
	if add {
		p.Fold = exec.AddRows
	}
	results, _ := sums.Bytes()
	ran, err := g.device.Multiply(results, p)
	g.t.Offload.Used = g.t.Offload.Used || ran
	return ran || err != nil, err
}
