package pretty

import (
	"fmt"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/convert"
)

const lineWidth = 75

// Scalars writes each element on its own.
func Scalars(d chunk.DType, elements []byte) (texts []string) {
	switch d.Kind() {
	case chunk.Boolean:
		return each(elements, func(b byte) string { return Python(b != 0) })
	case chunk.Signed:
		return each(convert.From[int64](chunk.Int64, d, elements), func(n int64) string { return fmt.Sprint(n) })
	case chunk.Unsigned:
		return each(convert.From[uint64](chunk.Uint64, d, elements), func(n uint64) string { return fmt.Sprint(n) })
	case chunk.Float:
		return each(convert.From[float64](chunk.Float64, d, elements), func(x float64) string { return scalar(x, d) })
	}
	part, _ := chunk.DTypeOf(chunk.Float, d.Size()/2)
	return each(convert.From[complex128](chunk.Complex128, d, elements), func(z complex128) string { return complexScalar(z, part) })
}

func each[T, U any](values []T, f func(T) U) []U {
	results := make([]U, len(values))
	for i, v := range values {
		results[i] = f(v)
	}
	return results
}

// aligned writes the elements of an array at one width.
func aligned(d chunk.DType, elements []byte) []string {
	switch d.Kind() {
	case chunk.Boolean:
		return each(Scalars(d, elements), func(text string) string { return fmt.Sprintf("%5s", text) })
	case chunk.Float:
		return floats(convert.From[float64](chunk.Float64, d, elements), d, false)
	case chunk.Complex:
		part, _ := chunk.DTypeOf(chunk.Float, d.Size()/2)
		values := convert.From[complex128](chunk.Complex128, d, elements)
		texts := floats(each(values, func(z complex128) float64 { return real(z) }), part, false)
		for i, im := range floats(each(values, func(z complex128) float64 { return imag(z) }), part, true) {
			end := len(strings.TrimRight(im, " "))
			texts[i] += im[:end] + "j" + im[end:]
		}
		return texts
	}
	return alignRight(Scalars(d, elements))
}

// Tensor writes a tensor as NumPy's print does. If edge is not 0, elements holds only that many at each end of every
// axis that is longer than twice that.
func Tensor(d chunk.DType, shape chunk.Shape, edge int64, elements []byte) string {
	if len(shape) == 0 {
		return Scalars(d, elements)[0]
	} else if shape.Size() == 0 {
		return "[]"
	}
	var out strings.Builder
	texts := aligned(d, elements)
	var write func(axis int)
	write = func(axis int) {
		count, indent := shape[axis], strings.Repeat(" ", axis+1)
		cut := edge > 0 && count > 2*edge
		if cut {
			count = 2*edge + 1
		}
		out.WriteString("[")
		line := ""
		for i := range count {
			gap := cut && i == edge
			if axis < len(shape)-1 {
				if i > 0 {
					out.WriteString(strings.Repeat("\n", len(shape)-1-axis) + indent)
				}
				if gap {
					out.WriteString("...")
				} else {
					write(axis + 1)
				}
				continue
			}
			text := "..."
			if !gap {
				text, texts = texts[0], texts[1:]
			}
			if i > 0 && len(indent)+len(line)+1+len(text) > lineWidth-len(shape) {
				out.WriteString(strings.TrimRight(line, " ") + "\n" + indent)
				line = ""
			} else if i > 0 {
				line += " "
			}
			line += text
		}
		out.WriteString(line + "]")
	}
	write(0)
	return out.String()
}
