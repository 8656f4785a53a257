//go:build !amd64

package kernel

func allVectors() ([]*vectors[int32], []*vectors[int64]) {
	return []*vectors[int32]{{}}, []*vectors[int64]{{}}
}
