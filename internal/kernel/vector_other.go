//go:build !amd64

package kernel

func allVectors() ([]*vectors[int32], []*vectors[int64]) {
	return []*vectors[int32]{{}}, []*vectors[int64]{{}}
}

// AddWidened adds leading values to sums, as many as a vector kernel can: here none.
func AddWidened([]float64, []float32) int { return 0 }
