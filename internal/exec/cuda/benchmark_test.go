package cuda_test

import (
	"flag"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/exec"
	"outcore/internal/exec/cuda"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/kernel/gemm"
	"outcore/internal/exec/strided"
)

// These time whole operations on float32 from host memory to host memory, with their checks. The CPU uses every core.

var (
	elements = flag.Int64("elements", 1<<22, "how many float32 the benchmarks take")
	cores    = int64(runtime.NumCPU())
)

func inParts(parts int64, do func(part int64)) {
	var all sync.WaitGroup
	for part := range parts {
		all.Go(func() { do(part) })
	}
	all.Wait()
}

// arena returns memory that a session may pin.
func arena(b *testing.B, s *cuda.Session, bytes int64) []byte {
	memory, err := host.Allocate(bytes)
	require.NoError(b, err)
	s.UseArena(memory)
	b.Cleanup(func() {
		s.Unpin()
		host.Free(memory)
	})
	return memory
}

func share(data []byte, part int64) []byte {
	n := int64(len(data)) / 4
	return data[n*part/cores*4 : n*(part+1)/cores*4]
}

func randomise(data []byte) {
	inParts(cores, func(part int64) {
		rng, values := rand.New(rand.NewPCG(uint64(part), 1)), strided.As[float32](share(data, part))
		for i := range values {
			values[i] = float32(rng.NormFloat64())
		}
	})
}

func BenchmarkSelfTest(b *testing.B) {
	open(b, 0, 1)
	for b.Loop() {
		card, err := cuda.Open(0)
		require.NoError(b, err)
		require.NoError(b, card.SelfTest())
	}
}

func BenchmarkSort(b *testing.B) {
	_, sessions := open(b, 1, 0)
	n, keys := *elements, kernel.NewCodec(chunk.Float32, false, kernel.Keys)
	values, words := make([]byte, 4*n), kernel.Words{Data: arena(b, sessions[0], 4*n), Width: 4}
	randomise(values)
	sortWith := func(name string, sort func()) {
		b.Run(name, func(b *testing.B) {
			once := func() {
				inParts(cores, func(i int64) { keys.Encode(share(words.Data, i), share(values, i), 0) })
				sort()
				inParts(cores, func(i int64) { keys.Values(share(words.Data, i), share(words.Data, i)) })
			}
			for once(); b.Loop(); {
				once()
			}
			require.True(b, slices.IsSorted(strided.As[float32](words.Data)))
		})
	}
	sortWith("gpu", func() { ran(b)(sessions[0].Sort(words, n)) })
	scratch := clone(words)
	sortWith("cpu", func() { // as a job does: each core partitions a run, and then sorts buckets
		buckets := 8 * cores
		splitters, starts := sorted(words.Slice(0, buckets-1), buckets-1), make([][]int64, cores)
		inParts(cores, func(i int64) {
			starts[i] = make([]int64, buckets+1)
			kernel.Partition(kernel.Words{Data: share(words.Data, i), Width: 4}, kernel.Words{Data: share(scratch.Data, i), Width: 4}, splitters, starts[i])
		})
		ranks := make([]int64, buckets+1)
		for i := range cores * (buckets + 1) {
			ranks[i/cores] += starts[i%cores][i/cores]
		}
		inParts(buckets, func(bucket int64) {
			to := scratch.Data[4*ranks[bucket]:]
			for i, own := range starts {
				to = to[copy(to, share(words.Data, int64(i))[4*own[bucket]:4*own[bucket+1]]):]
			}
		})
		inParts(buckets, func(bucket int64) {
			if from, to := ranks[bucket], ranks[bucket+1]; from < to {
				kernel.Sort(scratch.Slice(from, to), words.Slice(from, to), to-from, 0, to-from)
				copy(words.Slice(from, to).Data, scratch.Slice(from, to).Data)
			}
		})
	})
}

// BenchmarkNeighbours finds the 10 best of elements / 1,000 points of 128 dimensions, for each of 4,096 queries.
func BenchmarkNeighbours(b *testing.B) {
	const queries, inner, k, rows = 4096, 128, 10, 256
	_, sessions := open(b, 1, 0)
	count, codec := max(*elements/1000, k), kernel.NewCodec(chunk.Float32, true, kernel.Pairs)
	memory := arena(b, sessions[0], 4*inner*(queries+count))
	randomise(memory)
	q, points := strided.Dense(memory, 4, chunk.Shape{queries, inner}), strided.Dense(memory[4*inner*queries:], 4, chunk.Shape{count, inner})
	b.Run("gpu", func(b *testing.B) {
		if able, _ := sessions[0].Multiplies(); !able {
			b.Skip("cuBLAS is not installed")
		}
		for best := make([]byte, 16*queries*k); b.Loop(); {
			ran(b)(sessions[0].Multiply(best, exec.Product{Rows: q, Columns: points, Fold: exec.BestOfRows, K: k, Codec: &codec}))
		}
	})
	b.Run("cpu", func(b *testing.B) {
		columns := strided.Array{Data: points.Data, Size: 4, Axes: []strided.Axis{points.Axes[1], points.Axes[0]}}
		for b.Loop() {
			inParts(queries/rows, func(part int64) { searchOnCPU(q.Range(0, part*rows, rows), columns, &codec, k) })
		}
	})
}

func searchOnCPU(queries, columns strided.Array, codec *kernel.Codec, k int64) {
	const step = 1024
	rows, room := queries.Axes[0].Len, 16*kernel.SelectorPairs(k)
	multiplier, scores := gemm.New(cpu.Best(), chunk.Float32, make([]byte, gemm.MostScratch)), make([]byte, 4*rows*step)
	selectors, scratch := make([]kernel.Selector, rows), kernel.Words{Data: make([]byte, room), Width: 16}
	for i := range selectors {
		selectors[i] = kernel.NewSelector(codec, k, make([]byte, room), scratch)
	}
	for at := int64(0); at < columns.Axes[1].Len; at += step {
		count := min(step, columns.Axes[1].Len-at)
		multiplier.Multiply(strided.Dense(scores, 4, chunk.Shape{rows, count}), queries, columns.Range(1, at, count), false)
		for i := range rows {
			selectors[i].Offer(scores[4*i*count:][:4*count], at)
		}
	}
}
