package kernel

import (
	"math"

	"outcore/internal/exec/strided"
)

// Selector keeps the first k of a stream of elements, in the order of a Pairs codec. Most elements cost one vector
// comparison with the kth best so far.
type Selector struct {
	codec   *Codec
	k       int
	kept    []Pair
	scratch Words
	limit   int64 // the greatest key that can still be among the first k
	closed  bool  // no key can
}

// SelectorPairs returns the length of the buffers that a Selector of k elements needs.
func SelectorPairs(k int64) int64 { return 2*k + 16 }

// NewSelector returns an empty selector that keeps its candidates in room. Selectors that are used in turn may share
// scratch.
func NewSelector(codec *Codec, k int64, room []byte, scratch Words) Selector {
	kept := strided.As[Pair](room)[:0:SelectorPairs(k)]
	return Selector{codec: codec, k: int(k), kept: kept, scratch: scratch, limit: math.MaxInt64}
}

// Offer considers elements whose positions start at first and follow all those offered before.
func (s *Selector) Offer(elements []byte, first int64) {
	switch s.codec.DType.Size() {
	case 1:
		offer(s, strided.As[int8](elements), first, skipScalar)
	case 2:
		offer(s, strided.As[int16](elements), first, skipScalar)
	case 4:
		offer(s, strided.As[int32](elements), first, vectors32.skipAbove)
	default:
		offer(s, strided.As[int64](elements), first, vectors64.skipAbove)
	}
}

func offer[T integer](s *Selector, elements []T, first int64, skip func([]T, *recoding[T], T) int) {
	r := encoding[T](s.codec)
	for i := 0; i < len(elements) && !s.closed; {
		if limit := T(s.limit); int64(limit) == s.limit {
			i += skip(elements[i:], &r, limit)
		}
		for end := min(i+32, len(elements)); i < end; i++ {
			if key := int64(r.apply(elements[i])); key <= s.limit {
				s.Keep(s.codec.pair(key, first+int64(i)))
			}
		}
	}
}

// Keep considers an element that is a pair already.
func (s *Selector) Keep(p Pair) {
	if s.kept = append(s.kept, p); len(s.kept) == cap(s.kept) {
		s.tighten()
	}
}

// skipScalar returns a number of leading elements whose keys are all above limit.
func skipScalar[T integer](elements []T, r *recoding[T], limit T) int {
	for i, x := range elements {
		if r.apply(x) <= limit {
			return i
		}
	}
	return len(elements)
}

func (v *vectors[W]) skipAbove(elements []W, r *recoding[W], limit W) int {
	if v.skip == nil {
		return skipScalar(elements, r, limit)
	}
	return v.skip(&elements[0], len(elements), r, limit)
}

// tighten drops all but the first k candidates. A later element has to beat the kth outright, as ties go by position.
func (s *Selector) tighten() {
	radixSort(s.kept, strided.As[Pair](s.scratch.Data), s.k-1, s.k)
	s.kept = s.kept[:s.k]
	key := s.kept[s.k-1].Hi
	if key > s.codec.last {
		s.limit = s.codec.last
		return
	}
	if key < 0 && key == s.codec.lowZero+1 {
		key--
	}
	s.limit, s.closed = key-1, key == math.MinInt64>>(64-8*s.codec.DType.Size())
}

// Restart forgets the elements offered so far, which will be offered again, and keeps the bound that they set. A look
// at the end of a lane thus spares a rising one from beating its own threshold at every element.
func (s *Selector) Restart() {
	s.limit, s.closed = math.MaxInt64, false
	if best := s.Best(); len(best) == s.k && best[s.k-1].Hi <= s.codec.last {
		s.limit = best[s.k-1].Hi
	}
	s.kept = s.kept[:0]
}

// Best returns the first k pairs in order, or all of them if fewer were offered.
func (s *Selector) Best() []Pair {
	radixSort(s.kept, strided.As[Pair](s.scratch.Data), 0, s.k)
	return s.kept[:min(s.k, len(s.kept))]
}
