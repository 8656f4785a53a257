// Package gpu runs kernels on an NVIDIA card. They are in a shared library, built from native/, that is loaded at run
// time, so the commands build and run without CUDA.
//
// It is for other modules. The commands use internal/exec/cuda, which it wraps.
package gpu

import (
	"outcore/chunk"
	"outcore/internal/exec/cuda"
	"outcore/internal/exec/kernel"
)

// Card is a card, or the host build that stands in for one. It is safe for concurrent use.
type Card struct {
	// Name is the card's own name.
	Name string
	// Host says that the library is the host build.
	Host bool

	card *cuda.Card
}

// Open loads the library that OUTCORE_GPU_LIBRARY names, or else the one beside the running program, and finds a card.
func Open(number int) (*Card, error) {
	card, err := cuda.Open(number)
	if err != nil {
		return nil, err
	}
	return &Card{card.Name, card.Host, card}, nil
}

// Kind is what a job's summary calls the card.
func (c *Card) Kind() string { return c.card.Kind() }

// Faulted reports whether a kernel has failed. A card stays so until the process restarts.
func (c *Card) Faulted() bool { return c.card.Faulted() }

// Sessions divides some bytes of the card's memory, or with 0 half of what is free, between sessions. It fails if the
// card fails its self-test.
func (c *Card) Sessions(count int, memory int64) (sessions []*Session, err error) {
	opened, err := c.card.Sessions(count, memory)
	for _, s := range opened {
		sessions = append(sessions, &Session{s})
	}
	return sessions, err
}

// Session is a share of a card's memory, for one task at a time. Each kernel reports false if its input does not fit
// that share, and an error if the card fails or gives a wrong result.
type Session struct{ session *cuda.Session }

// Close frees the session's memory.
func (s *Session) Close() { s.session.Close() }

// Sort sorts each run of lane words. If it reports false, it may have sorted some of the lanes.
func (s *Session) Sort(words kernel.Words, lane int64) (bool, error) {
	return s.session.Sort(words, lane)
}

// Partition gathers words into the buckets between splitters, and gives where each starts and the last ends.
func (s *Session) Partition(words, splitters kernel.Words, starts []int64) (bool, error) {
	return s.session.Partition(words, splitters, starts)
}

// TopK gives the first k pairs of each run of lane elements, whose positions start at first.
func (s *Session) TopK(best []kernel.Pair, elements []byte, codec *kernel.Codec, lane, first, k int64) (bool, error) {
	return s.session.TopK(best, elements, codec, lane, first, k)
}

// Gather fills a C-order array. Offsets has a table for each axis in turn, and an element is the one of src at the sum of
// its entries; but an entry of -1 or -2 makes it the first or second of fills.
func (s *Session) Gather(dst, src []byte, size int64, shape chunk.Shape, offsets []int64, fills []byte) (bool, error) {
	return s.session.Gather(dst, src, size, shape, offsets, fills)
}
