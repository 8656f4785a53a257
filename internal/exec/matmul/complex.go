package matmul

import "outcore/internal/exec/strided"

// A complex product is a real one of twice the inner length and twice the columns. The left operand and the sums are
// read as they are, with each number's parts side by side. Each x+yi of the right one becomes [[x, y], [-y, x]].

// asReal returns the parts of dense complex numbers.
func asReal(x strided.Array) strided.Array {
	last := len(x.Axes) - 1
	x.Size /= 2
	return x.Replace(last, strided.Axis{Len: 2 * x.Axes[last].Len, Stride: x.Size})
}

// expand writes the real form of a dense right operand to buf.
func expand(buf []byte, x strided.Array) strided.Array {
	shape, last := x.Shape(), len(x.Axes)-1
	shape[last-1], shape[last] = 2*shape[last-1], 2*shape[last]
	if x.Size == 8 {
		expandRows(strided.As[float32](buf), strided.As[float32](x.Data), shape[last])
	} else {
		expandRows(strided.As[float64](buf), strided.As[float64](x.Data), shape[last])
	}
	return strided.Dense(buf, x.Size/2, shape)
}

func expandRows[T float32 | float64](dst, src []T, width int64) {
	for ; len(src) > 0; dst, src = dst[2*width:], src[width:] {
		plain, turned := dst[:width], dst[width:2*width]
		for j := int64(0); j < width; j += 2 {
			x, y := src[j], src[j+1]
			plain[j], plain[j+1], turned[j], turned[j+1] = x, y, -y, x
		}
	}
}
