//go:build !amd64

package kernel

func allVectors() ([]*vectors[int32], []*vectors[int64]) {
	return []*vectors[int32]{{}}, []*vectors[int64]{{}}
}

// Arithmetic returns the vector kernel of a function of two floats: here there is none.
func Arithmetic(string, int64) func(dst, a, b []byte) int { return nil }
