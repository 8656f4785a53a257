package gemm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/strided"
)

// tensor is an array with its type.
type tensor struct {
	strided.Array
	dtype chunk.DType
}

// randomTensor returns small integers, whose products are exact in any order. Its matrices lie by rows or by columns,
// with or without gaps, and forwards or backwards. If loose is set, they may have no dense axis, and may repeat.
func randomTensor(rng *rand.Rand, d chunk.DType, shape chunk.Shape, loose bool) tensor {
	rank, held := len(shape), slices.Clone(shape)
	order := make([]int, rank)
	for axis := range held {
		order[axis] = axis
		if rng.IntN(4) == 0 {
			held[axis] = 2*held[axis] + 1
		}
	}
	if rng.IntN(2) == 0 {
		order[rank-2], order[rank-1] = rank-1, rank-2
	}
	values := make([]float64, held.Size())
	for i := range values {
		values[i] = float64(rng.IntN(15) - 7)
	}
	x := strided.Ordered(make([]byte, held.Size()*d.Size()), d.Size(), held, order)
	convert.Cast(d, chunk.Float64)(x.Data, strided.BytesOf(values))
	for axis, n := range shape {
		switch choice := rng.IntN(8); {
		case choice == 0 && (loose || axis != order[rank-1]):
			x = x.Slice(axis, n-1, -1, n)
		case choice == 1 && loose && held[axis] > n:
			x = x.Slice(axis, 1, 2, n)
		case choice <= 3 && loose && axis < rank-2:
			x = x.Slice(axis, 0, 0, n)
		default:
			x = x.Range(axis, 0, n)
		}
	}
	return tensor{x, d}
}

func (x tensor) values() []float64 {
	dense := strided.Dense(make([]byte, x.Len()*x.Size), x.Size, x.Shape())
	strided.Copy(dense, x.Array)
	return convert.From[float64](chunk.Float64, x.dtype, dense.Data)
}

func (x tensor) set(values []float64) {
	dense := strided.Dense(make([]byte, x.Len()*x.Size), x.Size, x.Shape())
	convert.Cast(x.dtype, chunk.Float64)(dense.Data, strided.BytesOf(values))
	strided.Copy(x.Array, dense)
}

func (x tensor) clone() tensor {
	x.Data = slices.Clone(x.Data)
	return x
}

func (x tensor) transposed() tensor {
	x.Axes = slices.Clone(x.Axes)
	slices.Reverse(x.Axes[len(x.Axes)-2:])
	return x
}

// expected returns a copy of c, and of the memory around it, after a product by the definition.
func expected(c, a, b tensor, add bool) tensor {
	sums, left, right, rank := c.values(), a.values(), b.values(), len(c.Axes)
	rows, depth, columns := int(a.Axes[rank-2].Len), int(a.Axes[rank-1].Len), int(b.Axes[rank-1].Len)
	if !add {
		clear(sums)
	}
	for at := range sums {
		row, column := at/columns, at%columns
		for k := range depth {
			sums[at] += left[row*depth+k] * right[(row/rows*depth+k)*columns+column]
		}
	}
	want := c.clone()
	want.set(sums)
	return want
}

// requireSame compares all the memory of two tensors, so that it also notices a write outside of them.
func requireSame(t *testing.T, want, got tensor, about string) {
	t.Helper()
	wanted := convert.From[float64](chunk.Float64, want.dtype, want.Data)
	for i, x := range convert.From[float64](chunk.Float64, got.dtype, got.Data) {
		if x != wanted[i] && (!math.IsNaN(x) || !math.IsNaN(wanted[i])) {
			require.Failf(t, "wrong product", "%s: element %d is %v, not %v", about, i, x, wanted[i])
		}
	}
}

// types lists those of the sums and of the two operands.
var types = [][3]chunk.DType{
	{chunk.Float32, chunk.Float32, chunk.Float32}, {chunk.Float64, chunk.Float64, chunk.Float64}, {chunk.Float64, chunk.Float32, chunk.Float32},
	{chunk.Float64, chunk.Float32, chunk.Float64}, {chunk.Float64, chunk.Float64, chunk.Float32}, {chunk.Int64, chunk.Int64, chunk.Int64},
}

// randomSizes returns the axes of a stack, and the rows, inner length and columns of its products.
func randomSizes(rng *rand.Rand) (batch chunk.Shape, sides [3]int64) {
	for {
		batch = nil
		for range rng.IntN(3) {
			batch = append(batch, 1+rng.Int64N(9))
		}
		for i := range sides {
			sides[i] = 1 + rng.Int64N([]int64{1, 4, 20, 70, 700, 3000}[rng.IntN(6)])
		}
		if batch.Size()*(sides[0]+4)*(sides[1]+4)*(sides[2]+4) < 1<<20 {
			return batch, sides
		}
	}
}

func randomScratch(rng *rand.Rand) []byte {
	size := []int{LeastScratch, LeastScratch + rng.IntN(1<<14), MostScratch}[rng.IntN(3)]
	return slices.Repeat([]byte{0xff}, size)
}

func TestEveryLevelMultipliesAnyShapesAndStrides(t *testing.T) {
	for seed := range uint64(800) {
		rng := rand.New(rand.NewPCG(seed, 0))
		d, add, scratch := types[rng.IntN(len(types))], rng.IntN(2) == 0, randomScratch(rng)
		batch, sides := randomSizes(rng)
		a := randomTensor(rng, d[1], slices.Concat(batch, sides[:2]), true)
		b := randomTensor(rng, d[2], slices.Concat(batch, sides[1:]), true)
		c := randomTensor(rng, d[0], slices.Concat(batch, chunk.Shape{sides[0], sides[2]}), false)
		if d[0] != chunk.Int64 && rng.IntN(3) == 0 { // zero times an infinity is NaN
			for _, x := range []tensor{a, b} {
				values := x.values()
				values[rng.IntN(len(values))] = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[rng.IntN(3)]
				x.set(values)
			}
		}
		require.True(t, CanHold(c.Array))
		want := expected(c, a, b, add)
		for _, level := range cpu.Levels() {
			got := c.clone()
			New(level, d[0], scratch).Multiply(got.Array, a.Array, b.Array, add)
			requireSame(t, want, got, fmt.Sprint("seed ", seed, " at ", level, d, batch, sides))
		}
	}
}

func TestATriangleAndItsMirrorAreTheWholeProduct(t *testing.T) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 1))
		d, scratch := types[rng.IntN(len(types))], randomScratch(rng)
		count, side, depth := 1+rng.Int64N(2), 1+rng.Int64N(130), 2+rng.Int64N(40)
		a := randomTensor(rng, d[1], chunk.Shape{count, side, depth}, true)
		c := randomTensor(rng, d[0], chunk.Shape{count, side, side}, false)
		want := expected(c, a, a.transposed(), false)
		for _, level := range cpu.Levels() {
			got, m := c.clone(), New(level, d[0], scratch)
			for i, half := range []strided.Array{a.Range(2, 0, depth/2), a.Range(2, depth/2, depth-depth/2)} {
				m.Triangle(got.Array, half, tensor{Array: half}.transposed().Array, i > 0)
			}
			m.Mirror(got.Array)
			requireSame(t, want, got, fmt.Sprint("seed ", seed, " at ", level))
		}
	}
}

// Each level is within the bound on a sum's rounding error of the Go kernels, on values that do round.
func TestTheAssemblyRoundsAsItsTwinsDo(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, d := range types[:3] {
		for _, sides := range [][3]int64{{70, 600, 90}, {1, 600, 90}, {70, 600, 1}} {
			a, b := randomTensor(rng, d[1], sides[:2], false), randomTensor(rng, d[2], sides[1:], false)
			for _, x := range []tensor{a, b} {
				values := x.values()
				for i := range values {
					values[i] = 1 + rng.Float64()
				}
				x.set(values)
			}
			epsilon := math.Pow(2, -52)
			if d[0] == chunk.Float32 {
				epsilon = math.Pow(2, -23)
			}
			c := randomTensor(rng, d[0], chunk.Shape{sides[0], sides[2]}, false)
			want := expected(c, a, b, false).values()
			for _, level := range cpu.Levels() {
				New(level, d[0], make([]byte, MostScratch)).Multiply(c.Array, a.Array, b.Array, false)
				require.InEpsilonSlice(t, want, c.values(), 32*epsilon, "%v at %v", d, level)
			}
		}
	}
}

func TestIntegersWrap(t *testing.T) {
	matrix := func(values ...int64) strided.Array {
		return strided.Dense(strided.BytesOf(values), 8, chunk.Shape{1, int64(len(values))})
	}
	a, c := matrix(1<<32+1, 3), matrix(0)
	New(cpu.Best(), chunk.Int64, make([]byte, LeastScratch)).Multiply(c, a, tensor{Array: a}.transposed().Array, false)
	require.Equal(t, []int64{1<<33 + 10}, strided.As[int64](c.Data))
}

func BenchmarkMultiply(b *testing.B) {
	for _, c := range []struct {
		name                        string
		count, rows, depth, columns int64
		left, right                 []int
	}{
		{"square", 1, 1021, 1021, 2041, nil, nil},
		{"powers", 1, 1024, 1024, 1024, nil, nil},
		{"right-by-columns", 1, 256, 768, 1024, nil, []int{0, 2, 1}},
		{"tall", 1, 1024, 768, 256, nil, []int{0, 2, 1}},
		{"symmetric", 1, 768, 1024, 768, []int{0, 2, 1}, nil},
		{"thin", 1, 170, 768, 10, nil, nil},
		{"vector", 1, 170, 768, 1, nil, nil},
		{"points", 1, 20000, 3, 3, nil, nil},
		{"stack-3", 5000, 3, 3, 3, nil, nil},
		{"stack-32", 50, 32, 32, 32, nil, nil},
	} {
		for _, d := range types[:3] {
			for _, level := range cpu.Levels() {
				b.Run(fmt.Sprintf("%s/%v-%v/%v", c.name, d[1], d[0], level), func(b *testing.B) {
					array := func(d chunk.DType, rows, columns int64, order []int) strided.Array {
						x := strided.Ordered(make([]byte, c.count*rows*columns*d.Size()), d.Size(), chunk.Shape{c.count, rows, columns}, order)
						strided.Fill(x, convert.To(d, chunk.Float64, 1.0))
						return x
					}
					sums, left, right := array(d[0], c.rows, c.columns, nil), array(d[1], c.rows, c.depth, c.left), array(d[2], c.depth, c.columns, c.right)
					m, flops := New(level, d[0], make([]byte, MostScratch)), float64(2*sums.Len()*c.depth)
					multiply := m.Multiply
					if c.name == "symmetric" {
						multiply, flops = m.Triangle, flops/2
					}
					for b.Loop() {
						multiply(sums, left, right, false)
					}
					b.ReportMetric(flops*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
				})
			}
		}
	}
}
