package safetensors

import (
	"context"
	"math"
	"sync"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

// float8Values has the value of each byte in the floats of eight bits. float32 holds them all exactly.
var float8Values = sync.OnceValue(func() map[string]*[256]float32 {
	nan, infinity := float32(math.NaN()), float32(math.Inf(1))
	e4m3, e5m2, e4m3Unsigned0, e5m2Unsigned0, e8m0 := finite(3, 7), finite(2, 15), finite(3, 8), finite(2, 16), new([256]float32)
	e4m3[0x7f], e4m3[0xff] = nan, nan
	copy(e5m2[0x7c:], []float32{infinity, nan, nan, nan})
	copy(e5m2[0xfc:], []float32{-infinity, nan, nan, nan})
	for code := range 255 {
		e8m0[code] = float32(math.Ldexp(1, code-127))
	}
	e4m3Unsigned0[0x80], e5m2Unsigned0[0x80], e8m0[0xff] = nan, nan, nan
	return map[string]*[256]float32{"F8_E4M3": e4m3, "F8_E5M2": e5m2, "F8_E4M3FNUZ": e4m3Unsigned0, "F8_E5M2FNUZ": e5m2Unsigned0, "F8_E8M0": e8m0}
})

// finite returns the values of a sign, an exponent with a bias and some bits of fraction, if no code is special.
func finite(fractionBits, bias int) *[256]float32 {
	var values [256]float32
	for code := range 128 {
		exponent, fraction := code>>fractionBits, code&(1<<fractionBits-1)
		if exponent > 0 {
			fraction += 1 << fractionBits
		}
		values[code] = float32(math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits))
		values[code+128] = -values[code]
	}
	return &values
}

// float8 reads bytes as the float32 that each stands for.
type float8 struct {
	format.Dense
	values *[256]float32
}

func (f float8) Layout() exec.Layout {
	l := f.Dense.Layout()
	l.DType = chunk.Float32
	return l
}

const pieceElements = 64 << 10

// piece is the memory that a read goes through.
type piece struct {
	codes  [pieceElements]byte
	values [pieceElements]float32
}

var pieces = sync.Pool{New: func() any { return new(piece) }}

func (f float8) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *format.Workspace) error {
	p, part := pieces.Get().(*piece), make(chunk.Region, len(r))
	defer pieces.Put(p)
	for box := range strided.Cells(dst.Shape(), strided.Fit(dst.Shape(), nil, pieceElements)) {
		for axis, span := range box {
			part[axis] = r[axis].Sub(span.Start, span.Count)
		}
		if err := f.Dense.Read(ctx, part, strided.Dense(p.codes[:], 1, box.Shape()), w); err != nil {
			return err
		}
		for i, code := range p.codes[:box.Shape().Size()] {
			p.values[i] = f.values[code]
		}
		strided.Copy(dst.Box(box), strided.Dense(strided.BytesOf(p.values[:]), dst.Size, box.Shape()))
	}
	return nil
}
