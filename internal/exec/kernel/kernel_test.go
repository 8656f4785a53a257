package kernel

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// withEachKernelSet runs a test with the Go twins and with every set of vector kernels that the processor has.
func withEachKernelSet(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	narrow, wide := allVectors()
	defer func() { vectors32, vectors64 = bestVectors() }()
	for i := range narrow {
		vectors32, vectors64 = narrow[i], wide[i]
		t.Run(fmt.Sprint(narrow[i].lanes, " lanes"), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// guarded returns n words between two guards, and a check that the guards are whole.
func guarded(t *testing.T, n, width int64) (Words, func()) {
	data := slices.Repeat([]byte{0xa5}, int(n*width)+256)
	return Words{data[128 : len(data)-128], width}, func() {
		require.Equal(t, slices.Repeat([]byte{0xa5}, 256), slices.Concat(data[:128], data[len(data)-128:]))
	}
}

func fillWords(rng *rand.Rand, w Words) (sorted []Pair) {
	extremes := []int64{math.MinInt64 >> (64 - 8*min(w.Width, 8)), math.MaxInt64 >> (64 - 8*min(w.Width, 8)), 0}
	pattern := rng.IntN(6)
	for i := range w.Len() {
		hi := []int64{int64(rng.Uint64()), i, -i, rng.Int64N(4), extremes[rng.IntN(3)], extremes[1]}[pattern]
		w.Set(i, Pair{hi, rng.Uint64N(50) << 58})
		sorted = append(sorted, w.At(i))
	}
	slices.SortFunc(sorted, func(a, b Pair) int { return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo)) })
	return sorted
}

func TestSortPlacesTheRanksAskedFor(t *testing.T) {
	withEachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for trial := range int64(1200) {
			n, width := trial/3+1, int64(4)<<(trial%3)
			if trial%7 == 0 {
				n = 1 + rng.Int64N(20000)
			}
			words, checkWords := guarded(t, n, width)
			scratch, checkScratch := guarded(t, n, width)
			want, from, to := fillWords(rng, words), int64(0), n
			if rng.IntN(3) == 0 {
				from = rng.Int64N(n)
				to = from + 1 + rng.Int64N(n-from)
			}
			Sort(words, scratch, n, from, to)
			for i := from; i < to; i++ {
				if want[i] != words.At(i) {
					t.Fatalf("trial %d: rank %d of %d is %v, want %v", trial, i, n, words.At(i), want[i])
				}
			}
			checkWords()
			checkScratch()
		}
	})
}

func TestPickFindsTheWordsOfSomeRanks(t *testing.T) {
	withEachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for trial := range 600 {
			n, width := 1+rng.Int64N(4<<rng.IntN(13)), int64(4)<<(trial%2)
			words, checkWords := guarded(t, n, width)
			scratch, checkScratch := guarded(t, n, width)
			sorted, ranks := fillWords(rng, words), make([]int64, 1+rng.IntN(6))
			for i := range ranks {
				ranks[i] = []int64{0, n - 1, rng.Int64N(n), rng.Int64N(n)}[rng.IntN(4)]
			}
			slices.Sort(ranks)
			picked := make([]int64, len(ranks))
			Pick(picked, words, scratch, ranks)
			for i, rank := range ranks {
				require.Equal(t, sorted[rank].Hi, picked[i], "trial %d", trial)
			}
			checkWords()
			checkScratch()
		}
	})
}

func TestPartitionKeepsEveryWordInItsBucket(t *testing.T) {
	withEachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for trial := range 300 {
			n, width := 1+rng.Int64N(3000), int64(4)<<(trial%3)
			words, checkWords := guarded(t, n, width)
			scratch, checkScratch := guarded(t, n, width)
			splitters, _ := guarded(t, rng.Int64N(20), width)
			want := fillWords(rng, words)
			for i := range splitters.Len() {
				splitters.Set(i, want[i*n/splitters.Len()])
			}
			starts := make([]int64, splitters.Len()+2)
			Partition(words, scratch, splitters, starts)
			for b := range splitters.Len() + 1 {
				if bucket := words.Slice(starts[b], starts[b+1]); bucket.Len() > 0 {
					Sort(bucket, scratch, bucket.Len(), 0, bucket.Len())
					require.True(t, b == 0 || !bucket.At(0).Less(splitters.At(b-1)))
					require.True(t, b == splitters.Len() || bucket.At(bucket.Len()-1).Less(splitters.At(b)))
				}
			}
			for i := range n {
				require.True(t, want[i] == words.At(i), "trial %d", trial)
			}
			checkWords()
			checkScratch()
		}
	})
}

func awkwardFloats(rng *rand.Rand, n int) []float32 {
	special := []uint32{0, 1 << 31, 0x7f800000, 0xff800000, 0x7fc00000, 0xffc00001, 0x7f800001, 0xffffffff, 1, 1<<31 | 1}
	special = special[:1+rng.IntN(len(special))]
	values, share := make([]float32, n), rng.IntN(4)
	for i := range values {
		if values[i] = float32(rng.NormFloat64()) + float32(i*(share%2)); rng.IntN(3) < share {
			values[i] = math.Float32frombits(special[rng.IntN(len(special))])
		}
	}
	return values
}

func stableOrder(values []float32, descending bool) []int64 {
	order := make([]int64, len(values))
	for i := range order {
		order[i] = int64(i)
	}
	slices.SortStableFunc(order, func(i, j int64) int { // cmp.Compare puts NaN first, so compare backwards
		if descending {
			return cmp.Compare(values[j], values[i])
		}
		return cmp.Compare(-values[j], -values[i])
	})
	return order
}

func TestCodecsOrderFloatsAndKeepTheirBits(t *testing.T) {
	withEachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for trial := range 120 {
			values, descending := awkwardFloats(rng, 1+rng.IntN(500)), trial%2 == 0
			n, want := int64(len(values)), stableOrder(values, descending)
			codec := NewCodec(chunk.Float32, descending, Form(trial%3))
			words, _ := guarded(t, n, codec.Width())
			scratch, _ := guarded(t, n, codec.Width())
			codec.Encode(words.Data, strided.BytesOf(values), 0)
			back, positions := make([]float32, n), make([]int64, n)
			if codec.Form != Packed {
				codec.Values(strided.BytesOf(back), words.Data)
				require.Equal(t, strided.BytesOf(values), strided.BytesOf(back))
			}
			Sort(words, scratch, n, 0, n)
			if codec.Form != Keys {
				codec.Positions(positions, words.Data)
				require.Equal(t, want, positions)
				continue
			}
			codec.Values(strided.BytesOf(back), words.Data)
			for i, position := range want {
				require.Zero(t, cmp.Compare(values[position], back[i]))
			}
		}
	})
}

func TestSelectorFindsTheFirstOfAStableSort(t *testing.T) {
	withEachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for trial := range 300 {
			values, descending, k := awkwardFloats(rng, 100+rng.IntN(3000)), trial%2 == 0, 1+rng.Int64N(40)
			codec := NewCodec(chunk.Float32, descending, Pairs)
			room, checkRoom := guarded(t, SelectorPairs(k), 16)
			scratch, checkScratch := guarded(t, SelectorPairs(k), 16)
			selector, cut := NewSelector(&codec, k, room.Data, scratch), rng.IntN(len(values))
			selector.Offer(strided.BytesOf(values[cut:]), int64(cut))
			selector.Restart()
			selector.Offer(strided.BytesOf(values[:cut]), 0)
			selector.Offer(strided.BytesOf(values[cut:]), int64(cut))
			got := make([]int64, k)
			codec.Positions(got, strided.BytesOf(selector.Best()))
			require.Equal(t, stableOrder(values, descending)[:k], got, "trial %d", trial)
			checkRoom()
			checkScratch()
		}
	})
}

func BenchmarkSort(b *testing.B) {
	narrow, wide := allVectors()
	defer func() { vectors32, vectors64 = bestVectors() }()
	for i := range narrow {
		vectors32, vectors64 = narrow[i], wide[i]
		for _, width := range []int64{4, 8, 16} {
			b.Run(fmt.Sprintf("lanes=%d/width=%d", narrow[i].lanes, width), func(b *testing.B) {
				const n = 1 << 18
				input, words, scratch := make([]byte, n*width), make([]byte, n*width), make([]byte, n*width)
				_, _ = rand.NewChaCha8([32]byte{}).Read(input)
				for b.Loop() {
					copy(words, input)
					Sort(Words{words, width}, Words{scratch, width}, n, 0, n)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/word")
			})
		}
	}
}
