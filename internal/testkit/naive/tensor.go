// Package naive is for tests: it makes random programs, and works out their results in memory, one element at a time,
// with none of the product's planning or kernels.
package naive

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

// Tensor is a tensor in memory, in C order.
type Tensor struct {
	DType chunk.DType
	Shape chunk.Shape
	Data  []byte
}

// Array returns the tensor's elements.
func (t Tensor) Array() strided.Array { return strided.Dense(t.Data, t.DType.Size(), t.Shape) }

func (t Tensor) at(index []int64) []byte {
	var flat int64
	for axis, i := range index {
		flat = flat*t.Shape[axis] + i
	}
	return t.Data[flat*t.DType.Size():][:t.DType.Size()]
}

// build makes a tensor from a function of each index, which may change its argument.
func build(d chunk.DType, shape chunk.Shape, element func(index []int64) []byte) Tensor {
	t, index := Tensor{d, shape, make([]byte, 0, shape.Size()*d.Size())}, make([]int64, len(shape))
	for flat := range shape.Size() {
		for axis := len(shape) - 1; axis >= 0; axis-- {
			index[axis], flat = flat%shape[axis], flat/shape[axis]
		}
		t.Data = append(t.Data, element(index)...)
	}
	return t
}

// pick returns the elements at some indices along an axis.
func (t Tensor) pick(axis int, indices []int64) Tensor {
	return build(t.DType, t.Shape.With(axis, int64(len(indices))), func(index []int64) []byte {
		index[axis] = indices[index[axis]]
		return t.at(index)
	})
}

func (t Tensor) flat() Tensor { return Tensor{t.DType, chunk.Shape{t.Shape.Size()}, t.Data} }

// Random returns a tensor of random bits, of a few values, or of values that rise.
func Random(rng *rand.Rand, d chunk.DType, shape chunk.Shape) Tensor {
	special := []float64{0, math.Copysign(0, -1), 1, 1, 1, math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), -1}
	share, rising, next := []float64{0, 0.3, 0.9, 1}[rng.IntN(4)], rng.IntN(4) == 0, 0.0
	special = special[:1+rng.IntN(len(special))]
	return build(d, shape, func([]int64) []byte {
		switch next++; {
		case rng.Float64() < share:
			return convert.To(d, chunk.Float64, special[rng.IntN(len(special))])
		case rising:
			return convert.To(d, chunk.Float64, next)
		case d == chunk.Bool:
			return []byte{byte(rng.IntN(2))}
		}
		return strided.BytesOf([]uint64{rng.Uint64(), rng.Uint64()})[:d.Size()]
	})
}

// RandomCell returns a box in a shape, of at most limit elements.
func RandomCell(rng *rand.Rand, shape chunk.Shape, limit int64) chunk.Shape {
	cell := make(chunk.Shape, len(shape))
	for _, axis := range rng.Perm(len(shape)) {
		cell[axis] = 1 + rng.Int64N(min(shape[axis]+1, limit))
		limit /= cell[axis]
	}
	return cell
}

// comparer orders the elements at two flat positions, with NaN last in both directions.
func (t Tensor) comparer(descending bool) func(i, j int64) int {
	sign := map[bool]int{false: 1, true: -1}[descending]
	switch t.DType.Kind() {
	case chunk.Signed:
		v := convert.From[int64](chunk.Int64, t.DType, t.Data)
		return func(i, j int64) int { return sign * cmp.Compare(v[i], v[j]) }
	case chunk.Float: // cmp.Compare puts NaN first
		v := convert.From[float64](chunk.Float64, t.DType, t.Data)
		return func(i, j int64) int { return cmp.Compare(-float64(sign)*v[j], -float64(sign)*v[i]) }
	}
	v := convert.From[uint64](chunk.Uint64, t.DType, t.Data)
	return func(i, j int64) int { return sign * cmp.Compare(v[i], v[j]) }
}

// sorted returns the values and positions of a stable sort.
func (t Tensor) sorted(axis int, descending bool) (values, positions Tensor) {
	compare, length, inner := t.comparer(descending), t.Shape[axis], t.Shape[axis+1:].Size()
	all, order := make([]int64, t.Shape.Size()), make([]int64, length)
	for lane := range t.Shape.With(axis, 1).Size() {
		first := lane/inner*inner*length + lane%inner
		for i := range order {
			order[i] = int64(i)
		}
		slices.SortStableFunc(order, func(i, j int64) int { return compare(first+i*inner, first+j*inner) })
		for i, position := range order {
			all[first+int64(i)*inner] = position
		}
	}
	positions = Tensor{chunk.Int64, t.Shape, strided.BytesOf(all)}
	return build(t.DType, t.Shape, func(index []int64) []byte {
		index[axis] = strided.As[int64](positions.at(index))[0]
		return t.at(index)
	}), positions
}

// Case is a program on the input x, and its result.
type Case struct {
	Program     string
	Input, Want Tensor
	// loose says that equal values, such as the two zeros, may have changed places.
	loose bool
}

// Check compares a result with the one wanted, bit for bit where the program fixes the bits.
func (c Case) Check(got Tensor) error {
	if got.DType != c.Want.DType || !slices.Equal(got.Shape, c.Want.Shape) || len(got.Data) != len(c.Want.Data) {
		return fmt.Errorf("got %v %v, want %v %v", got.DType, got.Shape, c.Want.DType, c.Want.Shape)
	}
	size, n := got.DType.Size(), got.Shape.Size()
	compare := func(int64, int64) int { return 1 }
	if c.loose && got.DType.Kind() == chunk.Float {
		compare = Tensor{DType: got.DType, Data: slices.Concat(got.Data, c.Want.Data)}.comparer(false)
	}
	for i := range n {
		if a, b := got.Data[i*size:][:size], c.Want.Data[i*size:][:size]; !slices.Equal(a, b) && compare(i, n+i) != 0 {
			return fmt.Errorf("element %d has the bytes %x, want %x", i, a, b)
		}
	}
	return nil
}
