package expr

import "outcore/chunk"

func init() { declare[Fourier]("fourier", 1) }

// Fourier is the discrete Fourier transform of each lane along the last axis, times Scale. Length is that of the signal.
// If that is Real, its spectrum has Length/2 + 1 elements. The input is float32, float64, complex64 or complex128, and
// the result has its precision.
type Fourier struct {
	Length  int64 `json:"length"`
	Real    bool  `json:"real,omitempty"`
	Inverse bool  `json:"inverse,omitempty"`
	Scale   Float `json:"scale"`
}

func (f Fourier) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, last := inputs[0], inputs[0].Rank()-1
	from, to, have, give := chunk.Complex128, chunk.Complex128, f.Length, f.Length
	realType := chunk.Float64
	if x.DType == chunk.Float32 || x.DType == chunk.Complex64 {
		from, to, realType = chunk.Complex64, chunk.Complex64, chunk.Float32
	}
	if f.Real && f.Inverse {
		to, have = realType, f.Length/2+1
	} else if f.Real {
		from, give = realType, f.Length/2+1
	}
	if f.Length < 1 || last < 0 || x.DType != from || x.Shape[last] != have {
		return invalid("the transform of %d points needs lanes of %d %v, and has %v", f.Length, have, from, x)
	}
	return to, x.Shape.With(last, give), nil
}
