package folds

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/strided"
)

var (
	realTypes = []chunk.DType{
		chunk.Bool, chunk.Int8, chunk.Int16, chunk.Int32, chunk.Int64,
		chunk.Uint8, chunk.Uint16, chunk.Uint32, chunk.Uint64, chunk.Float32, chunk.Float64,
	}
	scanKinds = []Kind{Sum, RealSum, NaNSum, Count, Min, Max, NaNMin, NaNMax}
	allKinds  = append(slices.Clone(scanKinds), Product, ArgMin, ArgMax)
)

// awkward returns elements with many ties, the type's extremes and, in some calls, NaNs and infinities.
func awkward(rng *rand.Rand, d chunk.DType, n int64) []byte {
	data, rarity := make([]byte, n*d.Size()), 1<<rng.IntN(14)
	special := []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0}[rng.IntN(6):]
	for i := range n {
		value := rng.NormFloat64()
		if rarity%3 == 1 {
			value = math.Round(value)
		}
		if rng.IntN(rarity) == 0 {
			value = special[rng.IntN(len(special))]
		}
		switch d {
		case chunk.Float32:
			strided.As[float32](data)[i] = float32(value)
		case chunk.Float64:
			strided.As[float64](data)[i] = value
		case chunk.Bool:
			data[i] = byte(min(rng.IntN(rarity+1), 1))
		default:
			copy(data[i*d.Size():][:d.Size()], bytesOf(rng.Int64()>>(rarity%7*10)-int64(rarity%5)))
		}
	}
	return data
}

// exact returns element i, or nil for a NaN.
func exact(d chunk.DType, data []byte, i int64) *big.Float {
	var bits uint64
	for j := range d.Size() {
		bits |= uint64(data[i*d.Size()+j]) << (8 * j)
	}
	value := math.Float64frombits(bits)
	switch unused := 64 - 8*d.Size(); {
	case d.Kind() == chunk.Signed:
		return new(big.Float).SetInt64(int64(bits) << unused >> unused)
	case d.Kind() != chunk.Float:
		return new(big.Float).SetUint64(bits)
	case d == chunk.Float32:
		value = float64(math.Float32frombits(uint32(bits)))
	}
	if math.IsNaN(value) {
		return nil
	}
	return big.NewFloat(value)
}

func rounded(x *big.Float) float64 {
	if x == nil {
		return math.NaN()
	}
	value, _ := x.Float64()
	return value
}

// checkLane compares accumulator i with the plain fold of a lane whose first position is 7.
func checkLane(t *testing.T, kind Kind, f *Fold, acc []byte, i int64, lane []*big.Float) {
	skips := kind == NaNSum || kind == NaNMin || kind == NaNMax || kind == Count
	if skips {
		lane = slices.DeleteFunc(lane, func(x *big.Float) bool { return x == nil })
	}
	if kind == Count {
		require.Equal(t, int64(len(lane)), strided.As[int64](acc)[i])
		return
	}
	if slices.Contains([]Kind{Sum, RealSum, NaNSum, Product}, kind) {
		checkTotal(t, kind, f, acc, i, lane)
		return
	}
	better := -1
	if kind == Max || kind == NaNMax || kind == ArgMax {
		better = 1
	}
	best := 0
	for j, x := range lane {
		if lane[best] != nil && (x == nil || x.Cmp(lane[best]) == better) {
			best = j
		}
	}
	switch {
	case kind == ArgMin || kind == ArgMax:
		require.Equal(t, int64(7+best), strided.As[Found](acc)[i].Position)
	case len(lane) == 0 || lane[best] == nil:
		require.Nil(t, exact(f.Result, acc, i))
	default:
		require.Zero(t, lane[best].Cmp(exact(f.Result, acc, i)))
	}
}

func checkTotal(t *testing.T, kind Kind, f *Fold, acc []byte, i int64, lane []*big.Float) {
	total, wrapped, scale := 0.0, uint64(0), 0.0
	if kind == Product {
		total, wrapped = 1, 1
	}
	for _, x := range lane {
		var bits uint64
		if f.Result != chunk.Float64 {
			signed, _ := x.Int64()
			if bits, _ = x.Uint64(); signed < 0 {
				bits = uint64(signed)
			}
		}
		if kind == Product {
			total, wrapped = total*rounded(x), wrapped*bits
		} else {
			total, wrapped, scale = total+rounded(x), wrapped+bits, scale+math.Abs(rounded(x))
		}
	}
	switch got := strided.As[float64](acc)[i]; {
	case f.Result != chunk.Float64:
		require.Equal(t, wrapped, strided.As[uint64](acc)[i])
	case math.IsNaN(total) || math.IsInf(total, 0):
		require.Equal(t, fmt.Sprint(total), fmt.Sprint(got))
	default:
		require.InDelta(t, total, got, 1e-12*scale)
	}
}

// guarded returns n bytes between two guards, and a check that the guards are whole.
func guarded(t *testing.T, n int64) ([]byte, func()) {
	data := bytes.Repeat([]byte{0xa5}, int(n)+256)
	return data[128:][:n:n], func() {
		require.Equal(t, bytes.Repeat([]byte{0xa5}, 256), slices.Concat(data[:128], data[128+n:]))
	}
}

// someDims has a shape for each way through Reduce.
func someDims(rng *rand.Rand) []Dims {
	upTo := func(n int64) int64 { return 1 + rng.Int64N(n) }
	return []Dims{
		{1, upTo(40), 1}, {1, upTo(5000), 1}, {upTo(3000), upTo(9), 1}, {upTo(200), upTo(100), 1}, {upTo(40), upTo(1200), 1},
		{upTo(3), upTo(2000), upTo(7)}, {upTo(100), upTo(20), upTo(7)}, {upTo(4), upTo(600), upTo(50)},
		{upTo(3), upTo(20), upTo(2000)}, {1, 2, 16384 + upTo(40)}, {1, 33000 + upTo(99), 1},
	}
}

func TestReduceIsRightAndHasTheSameBitsAtEveryLevel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, d := range realTypes {
		for _, kind := range allKinds {
			t.Run(fmt.Sprint(kind, " of ", d), func(t *testing.T) {
				for _, dims := range someDims(rng) {
					elements, results := awkward(rng, d, dims.Outer*dims.Length*dims.Inner), dims.Outer*dims.Inner
					var want []byte
					for _, level := range cpu.Levels() {
						f := forLevel(level, kind, d)
						acc, check := guarded(t, results*f.Result.Size())
						f.Reset(acc)
						f.Reduce(acc, elements, dims, 7)
						if check(); level == cpu.Go {
							want = acc
						}
						require.True(t, bytes.Equal(want, acc), "%v with %v", dims, level)
					}
					for _, i := range []int64{rng.Int64N(results), results - 1}[:min(results, 2)] {
						lane := make([]*big.Float, dims.Length)
						for j := range dims.Length {
							lane[j] = exact(d, elements, (i/dims.Inner*dims.Length+j)*dims.Inner+i%dims.Inner)
						}
						checkLane(t, kind, For(kind, d), want, i, lane)
					}
				}
			})
		}
	}
}

func TestMergingPartsGivesTheFoldOfTheWhole(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, d := range realTypes {
		for _, kind := range slices.DeleteFunc(slices.Clone(allKinds), func(k Kind) bool { return k == Product }) {
			f, elements := For(kind, d), awkward(rng, d, 600)
			parts, acc := make([]byte, 6*f.Result.Size()), slices.Clone(f.Identity)
			f.Reset(parts)
			for i := range int64(12) {
				f.Reduce(parts[i/2*f.Result.Size():], elements[i*50*d.Size():], Dims{1, 50, 1}, 7+i*50)
			}
			f.Merge.Reduce(acc, parts, Dims{1, 6, 1}, 0)
			var lane []*big.Float
			for i := range int64(600) {
				lane = append(lane, exact(d, elements, i))
			}
			checkLane(t, kind, f, acc, 0, lane)
		}
	}
}

func TestScanKeepsWhatStepGivesAfterEachRow(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, d := range realTypes {
		for _, kind := range scanKinds {
			for trial := range 8 {
				rows, columns, backward := 1+rng.Int64N(20), 1+rng.Int64N(8<<trial), trial%2 == 1
				plain, elements := forLevel(cpu.Go, kind, d), awkward(rng, d, rows*columns)
				width := columns * plain.Result.Size()
				last, want := make([]byte, width), make([]byte, rows*width)
				plain.Reset(last)
				for row := range rows {
					if backward {
						row = rows - 1 - row
					}
					plain.Step(last, elements[row*columns*d.Size():][:columns*d.Size()])
					copy(want[row*width:], last)
				}
				for _, level := range cpu.Levels() {
					acc, checkAcc := guarded(t, width)
					got, checkGot := guarded(t, rows*width)
					plain.Reset(acc)
					forLevel(level, kind, d).Scan(got, acc, elements, backward)
					require.True(t, bytes.Equal(want, got) && bytes.Equal(last, acc), "%s of %v with %v", kind, d, level)
					checkAcc()
					checkGot()
				}
			}
		}
	}
}

func TestAnyByteButZeroIsTrue(t *testing.T) {
	mask := bytes.Repeat([]byte{0, 1, 2, 128, 255}, 100)
	for _, level := range cpu.Levels() {
		acc := make([]int64, 6)
		forLevel(level, Sum, chunk.Bool).Reduce(strided.BytesOf(acc), mask, Dims{1, 100, 5}, 0)
		forLevel(level, Sum, chunk.Bool).Reduce(strided.BytesOf(acc[5:]), mask, Dims{1, 500, 1}, 0)
		require.Equal(t, []int64{0, 100, 100, 100, 100, 400}, acc)
	}
}

func TestAProductOfAlternatingFactorsDoesNotOverflow(t *testing.T) {
	f, product := For(Product, chunk.Float64), []float64{1}
	f.Reduce(strided.BytesOf(product), strided.BytesOf(slices.Repeat([]float64{0x1p500, 0x1p-500}, 500)), Dims{1, 1000, 1}, 0)
	require.Equal(t, 1.0, product[0])
}

func TestCompressKeepsTheMarkedElementsInOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for trial := range 400 {
		size, n := []int64{1, 2, 3, 4, 5, 8, 12, 16, 24}[trial%9], rng.Int64N(300)
		source, mask, want := awkward(rng, chunk.Uint64, 3*n), make([]byte, n), []byte{}
		for i := range n {
			if rng.IntN(4) < trial%5 {
				mask[i], want = byte(1+rng.IntN(255)), append(want, source[i*size:][:size]...)
			}
		}
		require.Equal(t, int64(len(want))/size, CountTrue(mask))
		for _, level := range cpu.Levels() {
			elements, check := guarded(t, n*size)
			copy(elements, source)
			require.Equal(t, want, elements[:compress(level, elements, size, mask)*size], "size %d with %v", size, level)
			check()
		}
	}
}

func TestBetweenCountsAndKeeps(t *testing.T) {
	checkBetween[int32](t, []int32{math.MinInt32, -5, -1, 0, 1, 1 << 20, math.MaxInt32})
	checkBetween[int64](t, []int64{math.MinInt64, -1 << 40, -1, 0, 1 << 31, 1 << 40, math.MaxInt64})
}

func checkBetween[W int32 | int64](t *testing.T, values []W) {
	rng := rand.New(rand.NewPCG(9, 10))
	for range 200 {
		low, high := values[rng.IntN(len(values))], values[rng.IntN(len(values))]
		source, want, wantBelow := make([]W, rng.IntN(200)), []W{}, int64(0)
		for i := range source {
			if source[i] = values[rng.IntN(len(values))]; source[i] < low {
				wantBelow++
			} else if source[i] <= high {
				want = append(want, source[i])
			}
		}
		for _, level := range cpu.Levels() {
			words, check := guarded(t, int64(len(source))*sizeOf[W]())
			copy(words, strided.BytesOf(source))
			below, kept := between(level, words, sizeOf[W](), int64(low), int64(high))
			require.Equal(t, wantBelow, below)
			require.Equal(t, want, strided.As[W](words)[:kept])
			check()
		}
	}
}

func BenchmarkReduce(b *testing.B) {
	const n = 1 << 16
	for _, id := range []key{{Sum, chunk.Float32}, {Max, chunk.Float32}, {ArgMax, chunk.Float32}, {RealSum, chunk.Uint8}, {Max, chunk.Uint16}} {
		for _, dims := range []Dims{{1, n, 1}, {n / 300, 300, 1}, {n / 64, 64, 1}, {n / 10, 10, 1}, {n / 3, 3, 1}, {1, n / 3, 3}, {n / 6, 2, 3}, {1, 8, n / 8}} {
			b.Run(fmt.Sprint(id, dims), func(b *testing.B) {
				f, elements := For(id.kind, id.dtype), make([]byte, n*id.dtype.Size())
				for i := range elements {
					elements[i] = byte(32 + rand.IntN(32))
				}
				acc := make([]byte, dims.Outer*dims.Inner*f.Result.Size())
				for b.Loop() {
					f.Reset(acc)
					f.Reduce(acc, elements, dims, 0)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/element")
			})
		}
	}
}
