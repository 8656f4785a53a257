package gpu_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/gpu"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/naive"
)

var elements = flag.Int64("elements", 1<<22, "how many float32 the benchmarks take")

func open(t testing.TB, count int, memory int64) (*gpu.Card, []*gpu.Session) {
	if os.Getenv("OUTCORE_GPU_LIBRARY") == "" {
		t.Skip("OUTCORE_GPU_LIBRARY is not set; \"make -C gpu host\" builds a library that needs no card")
	}
	card, err := gpu.Open(0)
	require.NoError(t, err)
	sessions, err := card.Sessions(count, memory)
	require.NoError(t, err)
	for _, s := range sessions {
		t.Cleanup(s.Close)
	}
	return card, sessions
}

func ran(t testing.TB) func(bool, error) {
	return func(ran bool, err error) {
		t.Helper()
		require.NoError(t, err)
		require.True(t, ran)
	}
}

// eachCodec calls a test with lanes of every ordered type, in every form and both directions.
func eachCodec(t *testing.T, test func(s *gpu.Session, codec *kernel.Codec, x naive.Tensor, words kernel.Words)) {
	_, sessions := open(t, 1, 64<<20)
	rng, shapes := rand.New(rand.NewPCG(1, 1)), []chunk.Shape{{1, 1}, {300, 7}, {3, 2000}, {1, 5000}, {1, 300000}}
	if testing.Short() {
		shapes = shapes[:4]
	}
	for d := chunk.Bool; d <= chunk.Float64; d++ {
		for _, form := range []kernel.Form{kernel.Keys, kernel.Packed, kernel.Pairs} {
			for _, shape := range shapes {
				if form == kernel.Packed && d.Size() > 4 || shape[1] > 5000 && d != chunk.Float32 {
					continue
				}
				codec, x := kernel.NewCodec(d, rng.IntN(2) == 0, form), naive.Random(rng, d, shape)
				words := kernel.Words{Data: make([]byte, shape.Size()*codec.Width()), Width: codec.Width()}
				for lane := range shape[0] {
					codec.Encode(words.Data[lane*shape[1]*words.Width:], x.Data[lane*shape[1]*d.Size():][:shape[1]*d.Size()], 0)
				}
				test(sessions[0], &codec, x, words)
			}
		}
	}
}

func clone(w kernel.Words) kernel.Words {
	return kernel.Words{Data: slices.Clone(w.Data), Width: w.Width}
}

func sorted(w kernel.Words, lane int64) kernel.Words {
	w = clone(w)
	kernel.Sort(w, clone(w), lane, 0, lane)
	return w
}

func TestSortMatchesTheCPU(t *testing.T) {
	eachCodec(t, func(s *gpu.Session, _ *kernel.Codec, x naive.Tensor, words kernel.Words) {
		want := sorted(words, x.Shape[1])
		ran(t)(s.Sort(words, x.Shape[1]))
		require.True(t, slices.Equal(want.Data, words.Data), "%v %v", x.DType, x.Shape)
	})
}

func TestPartitionMatchesTheCPU(t *testing.T) {
	eachCodec(t, func(s *gpu.Session, _ *kernel.Codec, _ naive.Tensor, words kernel.Words) {
		count := min(words.Len(), 9)
		splitters, onCPU := sorted(words.Slice(0, count), count), clone(words)
		starts, want := make([]int64, count+2), make([]int64, count+2)
		kernel.Partition(onCPU, clone(words), splitters, want)
		ran(t)(s.Partition(words, splitters, starts))
		require.Equal(t, want, starts)
		for b := range count + 1 {
			if n := starts[b+1] - starts[b]; n > 0 {
				require.True(t, slices.Equal(sorted(onCPU.Slice(starts[b], starts[b+1]), n).Data, sorted(words.Slice(starts[b], starts[b+1]), n).Data))
			}
		}
	})
}

func TestTopKMatchesTheCPUPastTwoToThe32(t *testing.T) {
	const first = 1 << 33
	eachCodec(t, func(s *gpu.Session, codec *kernel.Codec, x naive.Tensor, words kernel.Words) {
		if codec.Form != kernel.Pairs {
			return
		}
		lane, k := x.Shape[1], min(x.Shape[1], 5)
		best := make([]kernel.Pair, x.Shape[0]*k)
		ran(t)(s.TopK(best, x.Data, codec, lane, first, k))
		for i := range x.Shape[0] {
			pairs := words.Slice(0, lane)
			codec.Encode(pairs.Data, x.Data[i*lane*x.DType.Size():][:lane*x.DType.Size()], first)
			require.Equal(t, strided.As[kernel.Pair](sorted(pairs, lane).Data)[:k], best[i*k:][:k], "%v", x.DType)
		}
	})
}

func TestGatherMatchesTheCPU(t *testing.T) {
	_, sessions := open(t, 1, 16<<20)
	for d := chunk.Bool; d <= chunk.Complex128; d++ {
		x := naive.Random(rand.New(rand.NewPCG(uint64(d), 0)), d, chunk.Shape{4, 6})
		fills, shape := x.Data[5*d.Size():][:2*d.Size()], chunk.Shape{2, 5}
		want, got := strided.Dense(make([]byte, 10*d.Size()), d.Size(), shape), make([]byte, 10*d.Size())
		strided.Copy(want.Range(1, 1, 3), x.Array().Slice(0, 3, -2, 2).Slice(1, 0, 2, 3))
		strided.Fill(want.Range(1, 0, 1), fills)
		strided.Fill(want.Range(1, 4, 1), fills[d.Size():])
		ran(t)(sessions[0].Gather(got, x.Data, d.Size(), shape, []int64{18, 6, -1, 0, 2, 4, -2}, fills))
		require.Equal(t, want.Data, got)
	}
}

func TestASmallPoolTakesLanesInBatchesAndDeclinesALongOne(t *testing.T) {
	_, sessions := open(t, 1, 1<<20)
	words := kernel.Words{Data: naive.Random(rand.New(rand.NewPCG(3, 0)), chunk.Int64, chunk.Shape{1 << 18}).Data, Width: 8}
	before := clone(words)
	took, err := sessions[0].Sort(words, words.Len())
	require.NoError(t, err)
	require.False(t, took)
	require.True(t, slices.Equal(before.Data, words.Data))
	ran(t)(sessions[0].Sort(words, 512))
	require.True(t, slices.Equal(sorted(before, 512).Data, words.Data))
}

func TestAFaultMarksTheCard(t *testing.T) {
	t.Setenv("OUTCORE_GPU_HOST_FAULT", "1")
	card, sessions := open(t, 1, 1<<20)
	if !card.Host {
		t.Skip("only the host build simulates faults")
	}
	_, err := sessions[0].Sort(kernel.Words{Data: make([]byte, 8), Width: 4}, 2)
	require.ErrorIs(t, err, exec.ErrDevice)
	require.True(t, card.Faulted())
}

func TestAMissingLibraryIsNamed(t *testing.T) {
	t.Setenv("OUTCORE_GPU_LIBRARY", "absent.so")
	_, err := gpu.Open(0)
	require.ErrorContains(t, err, "no GPU library at absent.so")
}

// BenchmarkHostToHost times whole operations on float32 in host memory. The CPU's sort uses every core.
func BenchmarkHostToHost(b *testing.B) {
	_, sessions := open(b, 1, 0)
	n, rng := *elements, rand.New(rand.NewPCG(1, 1))
	values, out := make([]float32, n), make([]byte, 4*n)
	for i := range values {
		values[i] = float32(rng.NormFloat64())
	}
	words, keys := kernel.Words{Data: out, Width: 4}, kernel.NewCodec(chunk.Float32, false, kernel.Keys)
	inParts := func(parts int64, do func(part int64)) {
		var all sync.WaitGroup
		for part := range parts {
			all.Go(func() { do(part) })
		}
		all.Wait()
	}
	cores := int64(runtime.NumCPU())
	share := func(data []byte, part int64) []byte { return data[n*part/cores*4 : n*(part+1)/cores*4] }
	sortWith := func(name string, sort func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				inParts(cores, func(i int64) { keys.Encode(share(out, i), share(strided.BytesOf(values), i), 0) })
				sort()
				inParts(cores, func(i int64) { keys.Values(share(out, i), share(out, i)) })
			}
			require.True(b, slices.IsSorted(strided.As[float32](out)))
		})
	}
	sortWith("sort/gpu", func() { ran(b)(sessions[0].Sort(words, n)) })
	scratch := clone(words)
	sortWith("sort/cpu", func() {
		splitters, starts := sorted(words.Slice(0, 8*cores), 8*cores), make([]int64, 8*cores+2)
		kernel.Partition(words, scratch, splitters, starts)
		inParts(8*cores+1, func(i int64) {
			if count := starts[i+1] - starts[i]; count > 0 {
				kernel.Sort(words.Slice(starts[i], starts[i+1]), scratch.Slice(starts[i], starts[i+1]), count, 0, count)
			}
		})
	})
	b.Run("topk/gpu", func(b *testing.B) {
		pairs, lane := kernel.NewCodec(chunk.Float32, true, kernel.Pairs), n/100
		best := make([]kernel.Pair, 100*100)
		for b.Loop() {
			ran(b)(sessions[0].TopK(best, strided.BytesOf(values[:100*lane]), &pairs, lane, 0, 100))
		}
	})
}
