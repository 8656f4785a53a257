// Package pretty writes numbers and tensors as Python and NumPy print them.
package pretty

import (
	"math"
	"strconv"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/convert"
)

// Python writes a bool, float64 or complex128.
func Python(x any) string {
	switch x := x.(type) {
	case bool:
		return map[bool]string{true: "True", false: "False"}[x]
	case complex128:
		return complexScalar(x, chunk.Float64)
	}
	return scalar(x.(float64), chunk.Float64)
}

// special names a value that is not finite.
func special(x float64) (string, bool) {
	if math.IsNaN(x) {
		return "nan", true
	}
	return map[bool]string{false: "inf", true: "-inf"}[x < 0], math.IsInf(x, 0)
}

// shortest returns the float64 with the fewest digits that rounds to x in its own type.
func shortest(x float64, d chunk.DType) float64 {
	for digits := 0; digits < 9 && d != chunk.Float64; digits++ {
		y, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits, 64), 64)
		if convert.From[float64](chunk.Float64, d, convert.To(d, chunk.Float64, y))[0] == x {
			return y
		}
	}
	return x
}

// cutoff returns the magnitude from which a type is written with an exponent, if that is below most.
func cutoff(d chunk.DType, most float64) float64 {
	if limit, ok := map[chunk.DType]float64{chunk.Float16: 1e3, chunk.BFloat16: 1e3, chunk.Float32: 1e6}[d]; ok {
		return limit
	}
	return most
}

func scalar(x float64, d chunk.DType) string {
	if text, ok := special(x); ok {
		return text
	}
	if size := math.Abs(x); size >= cutoff(d, 1e16) || size < 1e-4 && x != 0 {
		return strconv.FormatFloat(shortest(x, d), 'e', -1, 64)
	}
	text := strconv.FormatFloat(shortest(x, d), 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func complexScalar(z complex128, part chunk.DType) string {
	re, im := strings.TrimSuffix(scalar(real(z), part), ".0"), strings.TrimSuffix(scalar(imag(z), part), ".0")
	if re == "0" {
		return im + "j"
	}
	return "(" + re + signed(im) + "j)"
}

func signed(text string) string {
	if text[0] == '-' {
		return text
	}
	return "+" + text
}

// precision is the most digits after the point in an array.
const precision = 8

// floats writes an array's numbers at one width, with their points in line. With plus, each has a sign.
func floats(values []float64, d chunk.DType, plus bool) []string {
	least, most := math.Inf(1), 0.0
	for _, x := range values {
		if _, odd := special(x); !odd && x != 0 {
			least, most = min(least, math.Abs(x)), max(most, math.Abs(x))
		}
	}
	format := byte('f')
	if most >= cutoff(d, 1e8) || shortest(least, d) < 1e-4 || most/least > 1e3 {
		format = 'e'
	}
	cut := func(x float64, digits int) (whole, fraction, exponent string) {
		text, exponent, _ := strings.Cut(strconv.FormatFloat(x, format, digits, 64), "e")
		if plus {
			text = signed(text)
		}
		whole, fraction, _ = strings.Cut(text, ".")
		return whole, fraction, exponent
	}
	parts := make([][3]string, len(values))
	var widths [3]int
	for i, x := range values {
		if _, odd := special(x); odd {
			continue
		}
		p := &parts[i]
		if p[0], p[1], p[2] = cut(shortest(x, d), -1); len(p[1]) > precision {
			p[0], p[1], p[2] = cut(x, precision)
			p[1] = strings.TrimRight(p[1], "0")
		}
		widths = [3]int{max(widths[0], len(p[0])), max(widths[1], len(p[1])), max(widths[2], len(p[2]))}
	}
	texts := make([]string, len(values))
	for i, p := range parts {
		switch name, odd := special(values[i]); {
		case odd && plus:
			texts[i] = signed(name)
		case odd:
			texts[i] = name
		case format == 'e':
			if len(p[1]) < widths[1] {
				p[0], p[1], p[2] = cut(values[i], widths[1])
			}
			texts[i] = p[0] + "." + p[1] + "e" + p[2][:1] + strings.Repeat("0", max(widths[2]-len(p[2]), 0)) + p[2][1:]
		default:
			texts[i] = p[0] + "." + p[1] + strings.Repeat(" ", widths[1]-len(p[1]))
		}
	}
	return alignRight(texts)
}

func alignRight(texts []string) []string {
	width := 0
	for _, text := range texts {
		width = max(width, len(text))
	}
	for i, text := range texts {
		texts[i] = strings.Repeat(" ", width-len(text)) + text
	}
	return texts
}
