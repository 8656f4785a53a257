package gpu

import (
	"fmt"
	"unsafe"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// Session is a stream and a share of a card's memory, for one task at a time. Each kernel reports false, and changes
// nothing, if its input does not fit that share.
type Session struct {
	card   *Card
	handle uintptr
	pool   int64
}

// Sessions divides some bytes of the card's memory, or with 0 half of what is free, between sessions.
func (c *Card) Sessions(count int, memory int64) (sessions []*Session, err error) {
	if memory == 0 {
		memory = c.free / 2
	}
	for range count {
		s, t := &Session{card: c, pool: memory / int64(count)}, new(text)
		if c.open(c.number, s.pool, &s.handle, t) != done {
			for _, s := range sessions {
				s.Close()
			}
			return nil, fmt.Errorf("reserving %d MiB on the GPU: %v; lower --gpu-memory", memory>>20, t)
		}
		sessions = append(sessions, s)
	}
	return sessions, nil
}

// Close frees the session's memory.
func (s *Session) Close() { s.card.close(s.handle) }

func (s *Session) call(kernel func(*text) int32) (bool, error) {
	var t text
	switch kernel(&t) {
	case done:
		return true, nil
	case noRoom:
		return false, nil
	}
	s.card.faulted.Store(true)
	return false, fmt.Errorf("%w: %v", exec.ErrDevice, &t)
}

// inBatches calls a kernel for as many lanes at a time as surely fit, if each of their elements takes some bytes.
func (s *Session) inBatches(lanes, lane, bytes int64, kernel func(first, count int64, t *text) int32) (bool, error) {
	step := max(s.pool/(lane*bytes), 1)
	for first := int64(0); first < lanes; first += step {
		if ran, err := s.call(func(t *text) int32 { return kernel(first, min(step, lanes-first), t) }); !ran {
			return false, err
		}
	}
	return true, nil
}

// sortBytes bounds what sorting in lanes takes for each word: it, its lane, and the spare copies of two sorts.
func sortBytes(width int64) int64 { return 4 * (width + 8) }

// Sort implements exec.Device. If it reports false, it may have sorted some of the lanes.
func (s *Session) Sort(words kernel.Words, lane int64) (bool, error) {
	return s.inBatches(words.Len()/lane, lane, sortBytes(words.Width), func(first, count int64, t *text) int32 {
		return s.card.sort(s.handle, words.Data[first*lane*words.Width:], count*lane, words.Width, lane, t)
	})
}

// Partition implements exec.Device.
func (s *Session) Partition(words, splitters kernel.Words, starts []int64) (bool, error) {
	return s.call(func(t *text) int32 {
		return s.card.partition(s.handle, words.Data, words.Len(), words.Width, splitters.Data, splitters.Len(), starts, t)
	})
}

// TopK implements exec.Device.
func (s *Session) TopK(best []kernel.Pair, elements []byte, codec *kernel.Codec, lane, first, k int64) (bool, error) {
	size, parameters := codec.DType.Size(), codec.Parameters()
	return s.inBatches(int64(len(elements))/size/lane, lane, sortBytes(16)+16+size, func(from, count int64, t *text) int32 {
		return s.card.topK(s.handle, strided.BytesOf(best[from*k:]), elements[from*lane*size:], count*lane, size, lane, first, k, unsafe.Pointer(&parameters), t)
	})
}

// Gather implements exec.Device.
func (s *Session) Gather(dst, src []byte, size int64, shape chunk.Shape, offsets []int64, fills []byte) (bool, error) {
	return s.call(func(t *text) int32 {
		return s.card.gather(s.handle, dst, src, int64(len(src))/size, size, int64(len(shape)), shape, offsets, fills, t)
	})
}
