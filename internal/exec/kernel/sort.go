package kernel

import (
	"math/bits"

	"outcore/internal/exec/strided"
)

// vectors are the vector kernels for one width of word. The zero value has none.
type vectors[W scalar] struct {
	lanes int
	// splitStep is the power of two of which split takes a multiple.
	splitStep int
	// split does what splitScalar does; end is the last place for the other words.
	split func(words, end *W, n int, pivot W) int
	// networks[i] sorts up to lanes<<i words, and at least half as many unless i is 0.
	networks []func(dst, src *W, n int)
	// recode does what recodeScalar does, for a multiple of 32 bytes.
	recode func(dst, src *W, n int, r *recoding[W])
	// skip passes over groups of 128 bytes in which every recoded element is above limit, and returns their elements.
	skip func(src *W, n int, r *recoding[W], limit W) int
}

var vectors32, vectors64 = bestVectors()

func bestVectors() (*vectors[int32], *vectors[int64]) {
	narrow, wide := allVectors()
	return narrow[len(narrow)-1], wide[len(wide)-1]
}

// Sort sorts each run of lane words, as far as to put the words of ranks from up to to in their places. It overwrites
// scratch, which is as long as words.
func Sort(words, scratch Words, lane, from, to int64) {
	switch words.Width {
	case 4:
		vectors32.sortLanes(words, scratch, lane, from, to)
	case 8:
		vectors64.sortLanes(words, scratch, lane, from, to)
	default:
		sortLanes(radixSort[Pair], words, scratch, lane, from, to)
	}
}

func sortLanes[W word](sort func(a, b []W, from, to int), words, scratch Words, lane, from, to int64) {
	b := strided.As[W](scratch.Data)[:lane]
	for a := strided.As[W](words.Data); len(a) > 0; a = a[lane:] {
		sort(a[:lane], b, int(from), int(to))
	}
}

func (v *vectors[W]) sortLanes(words, scratch Words, lane, from, to int64) {
	if lane == 0 || lane > int64(v.lanes<<len(v.networks)/2) {
		sortLanes(v.sort, words, scratch, lane, from, to)
		return
	}
	network := v.networks[bits.Len(uint(int(lane-1)/v.lanes))]
	a := strided.As[W](words.Data)
	b := strided.As[W](scratch.Data)[:len(a)]
	for at := 0; at+int(lane) <= len(a); at += int(lane) { // in place, a load would wait for the last lane's store
		network(&b[at], &a[at], int(lane))
	}
	copy(a, b)
}

func (v *vectors[W]) sort(a, b []W, from, to int) {
	if v.split == nil {
		radixSort(a, b, from, to)
		return
	}
	v.quicksort(a, b, true, from, to, 2*bits.Len(uint(len(a))))
}

// quicksort sorts a into a if home, or else into b. Each split leaves the small words where they are and moves the
// others to the same places in the other buffer, which spares a vector kernel the work of swapping.
func (v *vectors[W]) quicksort(a, b []W, home bool, from, to, depth int) {
	for len(a) > 0 && from < len(a) && to > 0 {
		dst := b
		if home {
			dst = a
		}
		if size := bits.Len(uint((len(a) - 1) / v.lanes)); size < len(v.networks) {
			v.networks[size](&dst[0], &a[0], len(a))
			return
		}
		if depth--; depth < 0 { // the pivots have been bad too often
			radixSort(a, b, from, to)
			copy(dst, a)
			return
		}
		pivot := v.pivot(a, b)
		n := v.divide(a, b, pivot)
		if n == 0 { // the pivot is the least word: take all its copies out of the way
			a, b, home = b, a, !home
			if n = len(a); pivot+1 > pivot {
				n = v.divide(a, b, pivot+1)
			}
			if !home {
				copy(b[:n], a)
			}
		} else {
			v.quicksort(a[:n], b[:n], home, from, to, depth)
		}
		a, b, home, from, to = b[n:], a[n:], !home, from-n, to-n
	}
}

// pivot returns about the median of a sample, which it may sort in b.
func (v *vectors[W]) pivot(a, b []W) W {
	if len(a) <= 2048 { // a better pivot would not repay the wait for a network
		step := len(a) / 9
		third := func(i int) W { return median(a[i*step+step/2], a[(i+3)*step+step/2], a[(i+6)*step+step/2]) }
		return median(third(0), third(1), third(2))
	}
	size := 1
	if len(a) > 16384 {
		size = 3
	}
	n := v.lanes << size
	step := len(a) / n
	for i := range n {
		b[i] = a[i*step+step/2]
	}
	v.networks[size](&b[0], &b[0], n)
	return b[n/2]
}

func median[W scalar](a, b, c W) W { return max(min(a, b), min(max(a, b), c)) }

// divide leaves the n words below pivot in a[:n], and puts the others in b[n:].
func (v *vectors[W]) divide(a, b []W, pivot W) int {
	var done, n int
	if v.split != nil && len(a) >= v.splitStep {
		done = len(a) &^ (v.splitStep - 1)
		if n = v.split(&a[0], &b[len(a)-1], done, pivot); done == len(a) {
			return n
		}
	}
	return splitScalar(a, b, done, n, pivot)
}

// splitScalar goes on with a split that has found n small words among the first done.
func splitScalar[W word](a, b []W, done, n int, pivot W) int {
	limit, end := widen(&pivot), len(a)-1-(done-n)
	for _, w := range a[done:] {
		a[n], b[end] = w, w
		p := widen(&w)
		_, borrow := bits.Sub64(p.Lo, limit.Lo, 0)
		_, borrow = bits.Sub64(uint64(p.Hi)^1<<63, uint64(limit.Hi)^1<<63, borrow)
		n, end = n+int(borrow), end-1+int(borrow)
	}
	return n
}

// Partition gathers words into buckets. Bucket i holds the words from splitter i-1 up to but not including splitter
// i, and is words[starts[i]:starts[i+1]], so starts has two more entries than there are splitters.
func Partition(words, scratch, splitters Words, starts []int64) {
	starts[0], starts[len(starts)-1] = 0, words.Len()
	switch words.Width {
	case 4:
		partition(vectors32.divide, words, scratch, splitters, starts)
	case 8:
		partition(vectors64.divide, words, scratch, splitters, starts)
	default:
		partition(func(a, b []Pair, pivot Pair) int { return splitScalar(a, b, 0, 0, pivot) }, words, scratch, splitters, starts)
	}
}

func partition[W word](divide func(a, b []W, pivot W) int, words, scratch, splitters Words, starts []int64) {
	var walk func(a, b []W, home bool, splitters []W, starts []int64)
	walk = func(a, b []W, home bool, splitters []W, starts []int64) {
		if len(splitters) == 0 {
			if !home {
				copy(b, a)
			}
			return
		}
		middle := len(splitters) / 2
		n := divide(a, b, splitters[middle])
		starts[middle+1] = starts[0] + int64(n)
		walk(a[:n], b[:n], home, splitters[:middle], starts)
		walk(b[n:], a[n:], !home, splitters[middle+1:], starts[middle+1:])
	}
	a := strided.As[W](words.Data)
	walk(a, strided.As[W](scratch.Data)[:len(a)], true, strided.As[W](splitters.Data), starts)
}
