package elementwise

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/kernel/cpu"
	vectors "outcore/internal/exec/kernel/maps"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/awkward"
)

func TestVectorKernelsHaveTheBitsOfTheirTwins(t *testing.T) {
	for _, level := range vectorLevels(t) {
		for _, name := range slices.Sorted(maps.Keys(Arities())) {
			for d := range families {
				if k, ok := findAt(level, name, d); ok && k.takesConstants {
					twin, _ := findAt(cpu.Go, name, d)
					compareKernels(t, level.String()+" "+name, k, twin, slices.Repeat([]chunk.DType{d}, k.arity))
				}
			}
		}
		for d := chunk.Bool; d < chunk.Complex128; d++ {
			compareKernels(t, level.String()+" where", whereAt(level, d), whereAt(cpu.Go, d), []chunk.DType{chunk.Uint8, d, d})
		}
	}
}

func vectorLevels(t *testing.T) []cpu.Level {
	if cpu.Best() == cpu.Go {
		t.Skip("there are no vector kernels here")
	}
	return cpu.Levels()[1:]
}

// compareKernels tries strips with and without a tail, and each argument as a constant.
func compareKernels(t *testing.T, name string, k, twin Kernel, types []chunk.DType) {
	rng := rand.New(rand.NewPCG(1, uint64(types[len(types)-1])))
	for _, n := range []int{1, 7, 64, 129, 8000, 300, 301, 302, 303, 304, 305, 306, 307} {
		var whole, abridged [][]byte
		for i, d := range types {
			arg := awkward.Elements(rng, d, n)
			if isInteger := d.Kind() != chunk.Float; strings.HasSuffix(name, " power") && isInteger && i == 1 {
				arg = exponents(rng, d, n)
			}
			whole, abridged = append(whole, arg), append(abridged, arg)
			if n/100 == 3 && n%len(types) == i {
				whole[i] = bytes.Repeat(arg[:d.Size()], n)
				abridged[i] = whole[i][:vectors.Repeats*d.Size()]
			}
		}
		size := int(k.Result.Size())
		got, want := make([]byte, (n+1)*size), make([]byte, (n+1)*size) // the last element must stay 0
		k.run(got[:n*size], abridged)
		twin.run(want[:n*size], slices.Clone(whole))
		for i := range n + 1 {
			if bytes.Equal(got[i*size:][:size], want[i*size:][:size]) {
				continue
			}
			require.Less(t, i, n, "%s of %v writes past its end", name, types)
			var values []complex128
			for j, d := range types {
				values = append(values, convert.From[complex128](chunk.Complex128, d, whole[j][i*int(d.Size()):][:d.Size()])...)
			}
			if eitherNaN := len(values) == 2 && isNaN(values[0]) && isNaN(values[1]); !eitherNaN {
				require.Equal(t, want[i*size:][:size], got[i*size:][:size], "%s of %v %v, at %d of %d", name, types, values, i, n)
			}
		}
	}
}

// exponents returns integers that are not negative, and are nearly all small.
func exponents(rng *rand.Rand, d chunk.DType, n int) []byte {
	all := make([]uint8, n)
	for i := range all {
		all[i] = uint8(rng.IntN(choose(rng.IntN(200) == 0, 128, 8)))
	}
	elements := make([]byte, n*int(d.Size()))
	convert.Cast(d, chunk.Uint8)(elements, all)
	return elements
}

func TestANegativePowerOfAnIntegerIsAnErrorWhereverItFalls(t *testing.T) {
	k, _ := Find("power", chunk.Int32)
	for at := range 100 {
		values := make([]int32, 100)
		values[at] = -1
		require.PanicsWithValue(t, domainError{ErrNegativePower}, func() {
			k.run(make([]byte, 400), [][]byte{make([]byte, 400), strided.BytesOf(values)})
		})
	}
}

func TestDivisionByAConstantIsExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 3))
	for _, level := range vectorLevels(t) {
		for _, d := range []chunk.DType{chunk.Int64, chunk.Uint64} {
			for _, name := range []string{"floor_divide", "remainder"} {
				k, _ := findAt(level, name, d)
				twin, _ := findAt(cpu.Go, name, d)
				edges := []uint64{0, 1, 2, 3, 365, math.MaxInt64, 1 << 63, 1<<63 + 1, math.MaxUint64}
				for _, divisor := range append(strided.As[uint64](awkward.Elements(rng, d, 1000)), edges...) {
					dividends := append(strided.As[uint64](awkward.Elements(rng, d, 300)), edges...)
					dividends = append(dividends, divisor-1, divisor, -divisor, 7*divisor-1, 7*divisor)
					a, b := strided.BytesOf(dividends), strided.BytesOf(slices.Repeat([]uint64{divisor}, len(dividends)))
					got, want := make([]byte, len(a)), make([]byte, len(a))
					k.run(got, [][]byte{a, b[:8*vectors.Repeats]})
					twin.run(want, [][]byte{a, b})
					require.Equal(t, want, got, "%v %s of %v by %d", level, name, d, divisor)
				}
			}
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	const n = 1024
	rng := rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Sorted(maps.Keys(Arities())) {
		for d := chunk.Bool; d <= chunk.Float64; d++ {
			values := make([]float64, 2*n)
			for i := range values {
				values[i] = choose(d.Kind() == chunk.Float, rng.Float64(), float64(1+rng.IntN(100)))
			}
			both, dst := make([]byte, 2*n*d.Size()), make([]byte, 8*n)
			convert.Cast(d, chunk.Float64)(both, strided.BytesOf(values))
			args := [][]byte{both[:n*d.Size()], both[n*d.Size():]}
			for _, level := range cpu.Levels() {
				if k, ok := findAt(level, name, d); ok {
					b.Run(name+"/"+d.String()+"/"+level.String(), func(b *testing.B) {
						for b.Loop() {
							k.run(dst[:n*k.Result.Size()], args)
						}
					})
				}
			}
		}
	}
}
