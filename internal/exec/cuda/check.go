package cuda

import (
	"bytes"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"outcore/chunk"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// The checks that every result gets. Sorts and partitions are checked whole, as one pass costs little beside them. Of
// other results, which the CPU could only check by computing them, a few elements are.

// spotChecks is how many those are.
const spotChecks = 16

// spots returns about count of the numbers below n, with the first and the last.
func spots(n, count int64) (numbers []int64) {
	for i, step := int64(0), strided.CeilDiv(n, count)|1; i < n-1; i += step {
		numbers = append(numbers, i)
	}
	return append(numbers, n-1)[:min(int64(len(numbers))+1, n)]
}

// sharedWords is the least that is worth a goroutine.
const sharedWords = 8 << 20

// inParts calls do with stretches that make up a length, at once if that is long.
func inParts(length int64, do func(from, to int64)) {
	parts := min(length/sharedWords, int64(runtime.GOMAXPROCS(0)))
	if parts <= 1 {
		do(0, length)
		return
	}
	var all sync.WaitGroup
	for i := range parts {
		all.Go(func() { do(length*i/parts, length*(i+1)/parts) })
	}
	all.Wait()
}

// hash is Hash in sort.h.
func hash(word int64) uint64 {
	product := uint64(word) * 0x9e3779b97f4a7c15
	return product ^ product>>29
}

func sumOfHashes[W int32 | int64](words []W) (sum uint64) {
	for _, word := range words {
		sum += hash(int64(word))
	}
	return sum
}

// checksum does not depend on the order of the words.
func checksum(words kernel.Words) uint64 {
	var sum atomic.Uint64
	inParts(words.Len(), func(from, to int64) {
		switch part := words.Slice(from, to).Data; words.Width {
		case 4:
			sum.Add(sumOfHashes(strided.As[int32](part)))
		case 8:
			sum.Add(sumOfHashes(strided.As[int64](part)))
		default:
			var own uint64
			for _, pair := range strided.As[kernel.Pair](part) {
				own += hash(int64(hash(pair.Hi) + pair.Lo))
			}
			sum.Add(own)
		}
	})
	return sum.Load()
}

func isSorted(words kernel.Words, lane int64) bool {
	var wrong atomic.Bool
	inParts(words.Len(), func(from, to int64) {
		for from < to {
			end := (from/lane + 1) * lane
			if !isAscending(words.Slice(from, min(to+1, end))) {
				wrong.Store(true)
			}
			from = end
		}
	})
	return !wrong.Load()
}

func isAscending(words kernel.Words) bool {
	switch words.Width {
	case 4:
		return ascends(strided.As[int32](words.Data))
	case 8:
		return ascends(strided.As[int64](words.Data))
	}
	pairs := strided.As[kernel.Pair](words.Data)
	for i := 1; i < len(pairs); i++ {
		if pairs[i].Less(pairs[i-1]) {
			return false
		}
	}
	return true
}

func ascends[W int32 | int64](words []W) bool {
	for i := 1; i < len(words); i++ {
		if words[i] < words[i-1] {
			return false
		}
	}
	return true
}

func extremes(words kernel.Words) (least, greatest kernel.Pair) {
	switch words.Width {
	case 4:
		all := strided.As[int32](words.Data)
		return kernel.Pair{Hi: int64(slices.Min(all))}, kernel.Pair{Hi: int64(slices.Max(all))}
	case 8:
		all := strided.As[int64](words.Data)
		return kernel.Pair{Hi: slices.Min(all)}, kernel.Pair{Hi: slices.Max(all)}
	}
	least, greatest = words.At(0), words.At(0)
	for _, pair := range strided.As[kernel.Pair](words.Data) {
		if pair.Less(least) {
			least = pair
		} else if greatest.Less(pair) {
			greatest = pair
		}
	}
	return least, greatest
}

func isPartitioned(words, splitters kernel.Words, starts []int64) bool {
	if starts[0] != 0 || starts[len(starts)-1] != words.Len() || !slices.IsSorted(starts) {
		return false
	}
	for bucket := range splitters.Len() + 1 {
		if starts[bucket] == starts[bucket+1] {
			continue
		}
		least, greatest := extremes(words.Slice(starts[bucket], starts[bucket+1]))
		if bucket > 0 && least.Less(splitters.At(bucket-1)) || bucket < splitters.Len() && !greatest.Less(splitters.At(bucket)) {
			return false
		}
	}
	return true
}

// areOfTheirLanes reports whether each lane's pairs are in order and are elements of it, and whether none of a few other
// elements should have been among them.
func areOfTheirLanes(best []kernel.Pair, elements []byte, codec *kernel.Codec, lane, first, k int64) bool {
	size, positions, others := codec.DType.Size(), make([]int64, k), spots(lane, spotChecks)
	pair := make([]kernel.Pair, 1)
	for own := range slices.Chunk(best, int(k)) {
		pairAt := func(i int64) kernel.Pair {
			codec.Encode(strided.BytesOf(pair), elements[i*size:][:size], first+i)
			return pair[0]
		}
		codec.Positions(positions, strided.BytesOf(own))
		for i, position := range positions {
			if position < first || position >= first+lane || own[i] != pairAt(position-first) || i > 0 && !own[i-1].Less(own[i]) {
				return false
			}
		}
		if slices.ContainsFunc(others, func(i int64) bool { return pairAt(i).Less(own[k-1]) && !slices.Contains(own, pair[0]) }) {
			return false
		}
		elements = elements[lane*size:]
	}
	return true
}

// isGathered checks about count elements of a gather.
func isGathered(dst, src []byte, size int64, shape chunk.Shape, offsets []int64, fills []byte, count int64) bool {
	source := func(i int64) []byte {
		var sum int64
		tables := offsets
		for _, length := range slices.Backward(shape) {
			tables = tables[:int64(len(tables))-length]
			offset := offsets[int64(len(tables))+i%length]
			if offset < 0 {
				return fills[(-1-offset)*size:]
			}
			sum, i = sum+offset, i/length
		}
		return src[sum*size:]
	}
	return !slices.ContainsFunc(spots(shape.Size(), count), func(i int64) bool { return !bytes.Equal(dst[i*size:][:size], source(i)[:size]) })
}
