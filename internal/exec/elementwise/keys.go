package elementwise

import (
	"math"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

// Custom returns the kernel of a function that fills a strip of results from strips of its arguments.
func Custom(result chunk.DType, arity int, run func(dst []byte, args [][]byte)) Kernel {
	return Kernel{Result: result, arity: arity, run: run}
}

// OrderKey returns the kernel that maps floats to signed integers of their size, in the order of a sort. The two zeros
// have one key, and all NaNs the greatest.
func OrderKey(d chunk.DType) Kernel {
	infinity := convert.To(d, chunk.Float64, math.Inf(1))
	switch d.Size() {
	case 2:
		return orderKey(strided.As[int16](infinity)[0], 1<<15-1)
	case 4:
		return orderKey(strided.As[int32](infinity)[0], 1<<31-1)
	}
	return orderKey(strided.As[int64](infinity)[0], 1<<63-1)
}

func orderKey[T int16 | int32 | int64](infinity, greatest T) Kernel {
	return unary(func(keys, floats []T) {
		for i, x := range floats[:len(keys)] {
			magnitude, sign := x&greatest, T(int64(x)>>63)
			if keys[i] = (magnitude ^ sign) - sign; magnitude > infinity {
				keys[i] = greatest
			}
		}
	})
}
