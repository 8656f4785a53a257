package cuda_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/exec"
	"outcore/internal/exec/cuda"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/naive"
)

func open(t testing.TB, count int, memory int64) (*cuda.Card, []*cuda.Session) {
	if os.Getenv("OUTCORE_GPU_LIBRARY") == "" {
		t.Skip("OUTCORE_GPU_LIBRARY is not set; \"make -C gpu host\" builds a library that needs no card")
	}
	card, err := cuda.Open(0)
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
func eachCodec(t *testing.T, test func(s *cuda.Session, codec *kernel.Codec, x naive.Tensor, words kernel.Words)) {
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
	eachCodec(t, func(s *cuda.Session, _ *kernel.Codec, x naive.Tensor, words kernel.Words) {
		want := sorted(words, x.Shape[1])
		ran(t)(s.Sort(words, x.Shape[1]))
		require.True(t, slices.Equal(want.Data, words.Data), "%v %v", x.DType, x.Shape)
	})
}

func TestPartitionMatchesTheCPU(t *testing.T) {
	eachCodec(t, func(s *cuda.Session, _ *kernel.Codec, _ naive.Tensor, words kernel.Words) {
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
	eachCodec(t, func(s *cuda.Session, codec *kernel.Codec, x naive.Tensor, words kernel.Words) {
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

func TestTopKTakesTheEarliestOfManyTies(t *testing.T) {
	_, sessions := open(t, 1, 16<<20)
	const lane, k = 5000, 1200
	elements, codec := make([]int16, 2*lane), kernel.NewCodec(chunk.Int16, false, kernel.Pairs)
	var want []int64
	for i := range elements {
		elements[i] = int16(i % 5)
	}
	for i := range int64(2 * k) {
		want = append(want, i%k%1000*5+i%k/1000)
	}
	best, positions := make([]kernel.Pair, 2*k), make([]int64, 2*k)
	ran(t)(sessions[0].TopK(best, strided.BytesOf(elements), &codec, lane, 0, k))
	codec.Positions(positions, strided.BytesOf(best))
	require.Equal(t, want, positions)
}

func TestBuffersAnywhereInAnArenaArePinnedWholeOrNotAtAll(t *testing.T) {
	_, sessions := open(t, 1, 64<<20)
	arena, err := host.Allocate(8 << 20)
	require.NoError(t, err)
	defer host.Free(arena)
	defer sessions[0].Unpin()
	sessions[0].UseArena(arena)
	rng := rand.New(rand.NewPCG(1, 1))
	for step := range 30 {
		count := 1 + rng.Int64N([]int64{9000, 400000}[step%2])
		words := kernel.Words{Data: arena[4*rng.Int64N(2<<20-count):][:4*count], Width: 4}
		ran(t)(sessions[0].Sort(words, count))
		if step%7 == 6 {
			sessions[0].Unpin()
		}
	}
}

func TestASmallBufferThatEndsOnALargeOnesPageIsPinnedWhole(t *testing.T) {
	_, sessions := open(t, 1, 64<<20)
	arena, err := host.Allocate(4 << 20)
	require.NoError(t, err)
	defer host.Free(arena)
	defer sessions[0].Unpin()
	sessions[0].UseArena(arena)
	const count = 5000
	small, large := arena[:count], arena[count:][:2<<20]
	large[0] = 7
	ran(t)(sessions[0].Gather(small, large, 1, chunk.Shape{count}, make([]int64, count), []byte{0}))
	require.Equal(t, slices.Repeat([]byte{7}, count), small)
}

func hostOnly(t *testing.T, variable, value string) *cuda.Card {
	card, _ := open(t, 0, 1)
	if !card.Host {
		t.Skip("only the host build simulates faults")
	}
	t.Setenv(variable, value)
	card, err := cuda.Open(0)
	require.NoError(t, err)
	return card
}

func TestAWrongCardFailsItsSelfTest(t *testing.T) {
	card := hostOnly(t, "OUTCORE_GPU_HOST_CORRUPT", "1")
	_, err := card.Sessions(1, 1<<20)
	require.ErrorContains(t, err, "self-test")
	require.True(t, card.Faulted())
}

func TestEachWrongResultIsCaughtAfterTheSelfTest(t *testing.T) {
	const n = 1 << 12
	codec, ones := kernel.NewCodec(chunk.Float32, false, kernel.Pairs), strided.BytesOf(slices.Repeat([]float32{1}, n))
	words := func() kernel.Words { return kernel.Words{Data: slices.Clone(ones), Width: 4} }
	product := func(fold exec.RowFold) func(*cuda.Session) (bool, error) {
		return func(s *cuda.Session) (bool, error) {
			x := strided.Dense(ones, 4, chunk.Shape{32, 8})
			return s.Multiply(make([]byte, 4*n), exec.Product{Rows: x, Columns: x, Fold: fold, K: 2, Codec: &codec})
		}
	}
	for name, kernel := range map[string]func(*cuda.Session) (bool, error){
		"sort": func(s *cuda.Session) (bool, error) { return s.Sort(words(), 64) },
		"partition": func(s *cuda.Session) (bool, error) {
			return s.Partition(words(), words().Slice(0, 1), make([]int64, 3))
		},
		"topk": func(s *cuda.Session) (bool, error) { return s.TopK(make([]kernel.Pair, 9), ones, &codec, n, 0, 9) },
		"gather": func(s *cuda.Session) (bool, error) {
			return s.Gather(make([]byte, 8), ones, 4, chunk.Shape{2}, []int64{0, 1}, ones[:8])
		},
		"product": product(exec.KeepRows), "best": product(exec.BestOfRows), "max": product(exec.MaxOfRows),
	} {
		card := hostOnly(t, "OUTCORE_GPU_HOST_CORRUPT", "0")
		require.NoError(t, card.SelfTest())
		t.Setenv("OUTCORE_GPU_HOST_CORRUPT", "1")
		sessions, err := card.Sessions(1, 1<<20)
		require.NoError(t, err)
		_, err = kernel(sessions[0])
		require.ErrorContains(t, err, "wrong result", name)
		sessions[0].Close()
		t.Setenv("OUTCORE_GPU_HOST_CORRUPT", "0")
	}
}
