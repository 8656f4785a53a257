package strided

import (
	"unsafe"

	"outcore/internal/exec/kernel/cpu"
)

// transpose copies the first corner of a plane whose source is contiguous along one loop and whose destination is
// along the other. It returns how many of the inner loop's rows and the outer loop's columns a vector kernel could copy.
func transpose(dst, src unsafe.Pointer, size int64, outer, inner loop) (rows, columns int64) {
	if inner.a != size || outer.b != size || size > 8 || transposes[size] == nil || cpu.Best() < cpu.AVX2 {
		return 0, 0
	}
	rows, columns = inner.n&^(32/size-1), outer.n&^(16/max(size, 2)-1)
	if rows == 0 || columns == 0 {
		return 0, 0
	}
	strip := max(stripBytes/size, 32)
	for i := int64(0); i < rows; i += strip {
		transposes[size](unsafe.Add(dst, i*size), unsafe.Add(src, i*inner.b), outer.a, inner.b, min(strip, rows-i), columns)
	}
	return rows, columns
}

// stripBytes is how much of each of the destination's rows is written before the next.
const stripBytes = 128

var transposes = [...]func(dst, src unsafe.Pointer, dstStride, srcStride, rows, columns int64){
	1: transpose8, 2: transpose16, 4: transpose32, 8: transpose64,
}

//go:noescape
func transpose8(dst, src unsafe.Pointer, dstStride, srcStride, rows, columns int64)

//go:noescape
func transpose16(dst, src unsafe.Pointer, dstStride, srcStride, rows, columns int64)

//go:noescape
func transpose32(dst, src unsafe.Pointer, dstStride, srcStride, rows, columns int64)

//go:noescape
func transpose64(dst, src unsafe.Pointer, dstStride, srcStride, rows, columns int64)
