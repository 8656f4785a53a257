//go:build !amd64

package kernel

func allVectors() ([]*vectors[int32], []*vectors[int64]) {
	return []*vectors[int32]{{}}, []*vectors[int64]{{}}
}

// AddWidened adds leading values to sums, as many as a vector kernel can: here none.
func AddWidened([]float64, []float32) int { return 0 }

// Arithmetic returns the vector kernel of a function of two floats: here there is none.
func Arithmetic(string, int64) func(dst, a, b []byte) int { return nil }
