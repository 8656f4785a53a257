// Package generate holds the tensors that are computed from their positions: ranges and random numbers.
package generate

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// sequence is a tensor of one axis whose values fill computes as T, for the positions of a span.
type sequence[T int64 | float64] struct {
	exec.Leaf
	fill func(values []T, s chunk.Span)
	cast convert.Func // nil if the tensor is of T
}

func newSequence[T int64 | float64](b *exec.Builder, name string, d, wide chunk.DType, shape chunk.Shape, fill func([]T, chunk.Span)) *exec.Node {
	q := sequence[T]{fill: fill}
	if d != wide {
		q.cast = convert.Cast(d, wide)
	}
	flat := b.Add(exec.Node{Name: name, DType: d, Shape: chunk.Shape{shape.Size()}, Buffered: true, Op: q})
	return view.Reshape(b, flat, shape)
}

func (q sequence[T]) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	for r, dst := range t.Pieces(n, r, dst, 8+n.Size()) {
		_ = exec.Produce(&t.Light, dst, func(elements []byte) error {
			if q.cast == nil {
				q.fill(strided.As[T](elements), r[0])
			} else {
				values := t.Light.Take(8 * r[0].Count)
				q.fill(strided.As[T](values), r[0])
				q.cast(elements, values)
			}
			return nil
		})
	}
	return nil
}

// IntegerRange returns first + i*step, wrapped into an integer type.
func IntegerRange(b *exec.Builder, d chunk.DType, count, first, step int64) *exec.Node {
	return newSequence(b, "arange", d, chunk.Int64, chunk.Shape{count}, func(values []int64, s chunk.Span) {
		value, stride := first+s.Start*step, s.Step*step
		for i := range values {
			values[i], value = value, value+stride
		}
	})
}

// FloatRange returns the range that starts with first and second. As NumPy does, it rounds both to the type, takes
// their difference as the step, and computes in float32 for types no wider than that.
func FloatRange(b *exec.Builder, d chunk.DType, count int64, first, second float64) *exec.Node {
	round := func(x float64) float64 {
		return convert.From[float64](chunk.Float64, d, convert.To(d, chunk.Float64, x))[0]
	}
	fill := floatRange(round(first), round(second))
	if d != chunk.Float64 && d != chunk.Complex128 {
		fill = floatRange(float32(round(first)), float32(round(second)))
	}
	return newSequence(b, "arange", d, chunk.Float64, chunk.Shape{count}, fill)
}

func floatRange[F float32 | float64](first, second F) func([]float64, chunk.Span) {
	return func(values []float64, s chunk.Span) {
		for i := range values {
			switch position := s.At(int64(i)); position {
			case 0:
				values[i] = float64(first)
			case 1:
				values[i] = float64(second)
			default:
				values[i] = float64(first + F(F(position)*(second-first))) //nolint:unconvert // the conversion forbids a fused multiply-add
			}
		}
	}
}
