//go:build !amd64

package folds

import "outcore/chunk"

// Other processors have no vector kernels.
var (
	foldKernels, scanKernels map[key]func(walk)
	byteSums                 map[chunk.DType]byteSum
	compressors              map[sized]compressor
	sieves                   map[sized]sieve
)
