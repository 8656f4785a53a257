package kernel

import (
	"math"
	"math/bits"
)

const (
	insertionWords = 32
	radixBits      = 10
)

// radixSort sorts a, as far as ranks from up to to need, by the leading bits of the range that its words span.
func radixSort[W word](a, b []W, from, to int) {
	if len(a) <= insertionWords {
		insertionSort(a)
		return
	}
	low, high, byLo := span(a)
	if low == high {
		return
	}
	width := min(radixBits, bits.Len(uint(len(a)))-1)
	shift := uint(max(bits.Len64(high-low)-width, 0)) & 63
	var table [1 << radixBits]int
	for i := range a {
		table[(digits(&a[i], byLo)-low)>>shift&(1<<radixBits-1)]++
	}
	ends, total, largest := table[:(high-low)>>shift+1], 0, 0
	for d, n := range ends {
		ends[d], total, largest = total, total+n, max(largest, n)
	}
	for i := range a {
		end := &table[(digits(&a[i], byLo)-low)>>shift&(1<<radixBits-1)]
		b[*end] = a[i]
		*end++
	}
	copy(a, b[:len(a)])
	if largest <= insertionWords/2 { // every word is near its place
		insertionSort(a)
		return
	}
	start := 0
	for _, end := range ends {
		if end-start > 1 && end > from && start < to {
			radixSort(a[start:end], b[start:end], from-start, to-start)
		}
		start = end
	}
}

// digits returns the half of a word that is being sorted by, as an unsigned number.
func digits[W word](w *W, byLo bool) uint64 {
	if byLo {
		return widen(w).Lo
	}
	return uint64(widen(w).Hi) ^ 1<<63
}

// span returns the range of the upper halves of the words, or of the lower halves if the upper ones are all equal.
func span[W word](a []W) (low, high uint64, byLo bool) {
	for _, byLo = range [...]bool{false, true} {
		low, high = math.MaxUint64, 0
		for i := range a {
			d := digits(&a[i], byLo)
			low, high = min(low, d), max(high, d)
		}
		if low != high {
			break
		}
	}
	return low, high, byLo
}

func insertionSort[W word](a []W) {
	for i := 1; i < len(a); i++ {
		w, j := a[i], i
		for p := widen(&w); j > 0 && p.Less(widen(&a[j-1])); j-- {
			a[j] = a[j-1]
		}
		a[j] = w
	}
}
