package ops

import (
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/display/picture/sketch"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

// sketchOf reduces a tensor to the float64 that a picture of it needs, in the forms that package sketch describes.
func sketchOf(v value, kind string) *expr.Node {
	g, x := v.s.g, v.tensor()
	if x.DType.Kind() == chunk.Complex {
		v.fail("a plot needs real numbers; take abs, real or imag")
	} else if x.Shape.Size() == 0 {
		v.fail("there is nothing to plot in the shape %v", x.Shape)
	}
	x = v.cast(v.use("squeeze", x), chunk.Float64)
	x = v.use("where", v.use("isfinite", x), x, math.NaN())
	if kind == sketch.Histogram {
		return histogram(v, x)
	} else if x.Rank() > 2 {
		v.fail("a plot has one or two axes, and this has %d; index or reduce the others, or use --histogram", x.Rank())
	} else if x.Rank() == 0 {
		x = g.Flatten(x)
	}
	var blocks chunk.Shape
	nan := v.of(math.NaN()).element(chunk.Float64)
	for axis, n := range x.Shape {
		step := sketch.Step(n)
		x = g.Pad(x, expr.Pad{Axis: axis, After: strided.CeilDiv(n, step)*step - n, Mode: "constant", Values: [2][]byte{nan, nan}})
		blocks = append(blocks, strided.CeilDiv(n, step), step)
	}
	if x = g.Reshape(x, blocks); len(blocks) == 4 {
		return v.use("nanmean", x, chunk.Shape{1, 3})
	}
	return v.use("stack", list{v.of(v.use("nanmin", x, 1)), v.of(v.use("nanmax", x, 1))})
}

func histogram(v value, x *expr.Node) *expr.Node {
	low, high, bins := v.of(v.use("nanmin", x)).float(), v.of(v.use("nanmax", x)).float(), int64(sketch.Bins)
	switch {
	case math.IsNaN(low):
		v.fail("there is no finite value to count")
	case rung(v.tensor().DType) < 2 || low == high: // every bin gets as many integers
		width := math.Ceil((high - low + 1) / sketch.Bins)
		bins = int64(math.Ceil((high - low + 1) / width))
		low, high = low-0.5, max(low-0.5+float64(bins)*width, math.Nextafter(high, math.Inf(1)))
	}
	ends := v.s.g.Literal(chunk.Float64, chunk.Shape{2}, slices.Clone(strided.BytesOf([]float64{low, high})))
	return v.use("concatenate", list{v.of(ends), v.of(v.use("ravel", v.s.g.Add(expr.Histogram{Bins: bins, Low: expr.Float(low), High: expr.Float(high)}, x)))})
}
