package format

import (
	"bytes"
	"math"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

// A program's decode(x) applies one encoding. The files of a pattern that are each packed in their own way are instead
// decoded here, as they are read.

// decodeInPlace turns the stored elements that lie at the start of each of dst's into decoded ones of a type, which is
// at least as large. The encoding may be nil.
func decodeInPlace(dst strided.Array, to, stored chunk.DType, e *exec.Encoding, bounce []byte) {
	if e == nil {
		e = &exec.Encoding{Stored: stored, Decoded: stored}
	}
	const widest = 16
	quarter := int64(len(bounce) / 4)
	raw, wide, decoded, result := bounce[:quarter], bounce[quarter:2*quarter], bounce[2*quarter:3*quarter], bounce[3*quarter:]
	for box := range strided.Cells(dst.Shape(), strided.Fit(dst.Shape(), nil, quarter/widest)) {
		piece, n := dst.Box(box), box.Shape().Size()
		src := piece
		src.Size = stored.Size()
		strided.Copy(strided.Dense(raw, src.Size, box.Shape()), src)
		elements, values := raw[:n*src.Size], decoded[:n*e.Decoded.Size()]
		convert.Cast(e.Decoded, e.Stored)(values, elements)
		maskMissing(values, elements, e)
		if e.Scale != nil {
			applyEach(values, e.Decoded, *e.Scale, wide, true)
		}
		if e.Offset != nil {
			applyEach(values, e.Decoded, *e.Offset, wide, false)
		}
		convert.Cast(to, e.Decoded)(result[:n*to.Size()], values)
		strided.Copy(piece, strided.Dense(result, to.Size(), box.Shape()))
	}
}

func maskMissing(values, elements []byte, e *exec.Encoding) {
	nan, size := convert.To(e.Decoded, chunk.Float64, math.NaN()), int(e.Stored.Size())
	for _, missing := range e.Missing {
		for i := range len(elements) / size {
			if bytes.Equal(elements[i*size:][:size], missing) {
				copy(values[i*len(nan):], nan)
			}
		}
	}
}

// applyEach multiplies values by a number, or adds it to them, and rounds as arithmetic in their own type does.
func applyEach(values []byte, d chunk.DType, number float64, scratch []byte, multiply bool) {
	operand, count := convert.To(d, chunk.Float64, number), int64(len(values))/d.Size()
	switch d.Kind() {
	case chunk.Signed:
		combine(strided.As[int64](values), int64(number), multiply)
	case chunk.Complex:
		convert.Cast(chunk.Complex128, d)(scratch[:16*count], values)
		combine(strided.As[complex128](scratch[:16*count]), convert.From[complex128](chunk.Complex128, d, operand)[0], multiply)
		convert.Cast(d, chunk.Complex128)(values, scratch[:16*count])
	default:
		convert.Cast(chunk.Float64, d)(scratch[:8*count], values)
		combine(strided.As[float64](scratch[:8*count]), convert.From[float64](chunk.Float64, d, operand)[0], multiply)
		convert.Cast(d, chunk.Float64)(values, scratch[:8*count])
	}
}

func combine[T int64 | float64 | complex128](values []T, operand T, multiply bool) {
	for i := range values {
		if multiply {
			values[i] *= operand
		} else {
			values[i] += operand
		}
	}
}

// holdingBoth returns a type for the decoded values of two files, as NumPy promotes them.
func holdingBoth(a, b chunk.DType) chunk.DType {
	if a == b {
		return a
	}
	kind, size := chunk.Signed, int64(1)
	if a.Kind() == chunk.Float || b.Kind() == chunk.Float {
		kind = chunk.Float
	}
	for _, d := range []chunk.DType{a, b} {
		if d.Kind() == kind {
			size = max(size, d.Size())
		} else {
			size = max(size, 2*d.Size())
		}
	}
	if d, exists := chunk.DTypeOf(kind, size); exists {
		return d
	}
	return chunk.Float64
}
