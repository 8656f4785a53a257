package cuda

import (
	"slices"
	"unsafe"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// Session is streams and a share of a card's memory, for one task at a time. Each kernel reports false if its input does
// not fit that share.
type Session struct {
	card   *Card
	handle uintptr
	arena  host.Pages
	pinned []host.Pages
	// callsToFault, in the host build, counts down to a simulated fault.
	callsToFault int
}

// Card returns the session's card.
func (s *Session) Card() *Card { return s.card }

// Close frees the session's memory.
func (s *Session) Close() {
	s.Unpin()
	s.card.close(s.handle)
}

// call runs a kernel that moves some buffers, and then has its result checked.
func (s *Session) call(name string, buffers [][]byte, kernel func(*text) int32, isRight func() bool) (bool, error) {
	if s.callsToFault--; s.callsToFault == 0 {
		return false, s.card.fault("a simulated fault")
	}
	for range buffers { // pinning one can pin the page on which a small one, already passed over, begins or ends
		for _, buffer := range buffers {
			s.pin(buffer)
		}
	}
	switch t := new(text); kernel(t) {
	case done:
		if !isRight() {
			return false, s.card.fault("a %s gave a wrong result", name)
		}
		return true, nil
	case declined:
		return false, nil
	default:
		return false, s.card.fault("in a %s: %v", name, t)
	}
}

// Sort implements exec.Device. If it reports false, it may have sorted some of the lanes.
func (s *Session) Sort(words kernel.Words, lane int64) (bool, error) {
	before := checksum(words)
	return s.call("sort", [][]byte{words.Data}, func(t *text) int32 {
		return s.card.sort(s.handle, words.Data, words.Len(), words.Width, lane, t)
	}, func() bool { return isSorted(words, lane) && checksum(words) == before })
}

// Partition implements exec.Device.
func (s *Session) Partition(words, splitters kernel.Words, starts []int64) (bool, error) {
	before := checksum(words)
	return s.call("partition", [][]byte{words.Data, splitters.Data, strided.BytesOf(starts)}, func(t *text) int32 {
		return s.card.partition(s.handle, words.Data, words.Len(), words.Width, splitters.Data, splitters.Len(), starts, t)
	}, func() bool { return isPartitioned(words, splitters, starts) && checksum(words) == before })
}

// TopK implements exec.Device.
func (s *Session) TopK(best []kernel.Pair, elements []byte, codec *kernel.Codec, lane, first, k int64) (bool, error) {
	size, parameters := codec.DType.Size(), codec.Parameters()
	return s.call("topk", [][]byte{elements, strided.BytesOf(best)}, func(t *text) int32 {
		return s.card.topK(s.handle, strided.BytesOf(best), elements, int64(len(elements))/size, size, lane, first, k, unsafe.Pointer(&parameters), t)
	}, func() bool { return areOfTheirLanes(best, elements, codec, lane, first, k) })
}

// Gather implements exec.Device.
func (s *Session) Gather(dst, src []byte, size int64, shape chunk.Shape, offsets []int64, fills []byte) (bool, error) {
	return s.call("gather", [][]byte{dst, src, strided.BytesOf(offsets), fills}, func(t *text) int32 {
		return s.card.gather(s.handle, dst, src, int64(len(src))/size, size, int64(len(shape)), shape, offsets, fills, t)
	}, func() bool { return isGathered(dst, src, size, shape, offsets, fills, spotChecks) })
}

// Multiplies implements exec.Multiplier.
func (s *Session) Multiplies() (bool, error) { return s.card.selfTestProducts() }

// Multiply implements exec.Multiplier.
func (s *Session) Multiply(results []byte, p exec.Product) (bool, error) {
	isInnerFirst := func(x strided.Array) (is int64) {
		if _, dense := x.Bytes(); !dense {
			is = 1
		}
		return is
	}
	var codec kernel.Codec
	if p.Fold == exec.BestOfRows {
		codec = *p.Codec
	}
	parameters, check := codec.Parameters(), newProductCheck(results, p)
	description := slices.Concat([]int64{
		p.Rows.Axes[0].Len, p.Columns.Axes[0].Len, p.Rows.Axes[1].Len, isInnerFirst(p.Rows), isInnerFirst(p.Columns), int64(p.Fold), p.First, p.K,
	}, parameters[:])
	rows, columns := elementsOf(p.Rows), elementsOf(p.Columns)
	return s.call("product", [][]byte{results, rows, columns}, func(t *text) int32 {
		return s.card.multiply(s.handle, results, rows, columns, description, t)
	}, check.passes)
}

// elementsOf returns the bytes of a matrix that is dense in either order.
func elementsOf(x strided.Array) []byte { return x.Data[x.Offset:][:x.Len()*x.Size] }
