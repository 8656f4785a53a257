package kernel

import (
	"math/bits"
	"slices"

	"outcore/internal/exec/strided"
)

// Pick finds the words, of 4 or 8 bytes, that have some ranks, which do not fall. It overwrites words, and scratch,
// which is as long.
func Pick(picked []int64, words, scratch Words, ranks []int64) {
	if words.Width == 4 {
		vectors32.pick(picked, strided.As[int32](words.Data), strided.As[int32](scratch.Data), ranks)
	} else {
		vectors64.pick(picked, strided.As[int64](words.Data), strided.As[int64](scratch.Data), ranks)
	}
}

func (v *vectors[W]) pick(picked []int64, a, b []W, ranks []int64) {
	v.quickselect(picked, a, b[:len(a)], ranks, 0, 2*bits.Len(uint(len(a))))
}

// quickselect splits as quicksort does, and follows only the parts that hold a rank. The words of a have those from
// first on.
func (v *vectors[W]) quickselect(picked []int64, a, b []W, ranks []int64, first int64, depth int) {
	for ; len(ranks) > 0; depth-- {
		if len(a) <= 4*max(v.lanes, 8) || depth < 0 {
			v.sort(a, b, int(ranks[0]-first), int(ranks[len(ranks)-1]-first+1))
			for i, rank := range ranks {
				picked[i] = int64(a[rank-first])
			}
			return
		}
		pivot := v.pivotNear(a, b, int(ranks[len(ranks)/2]-first))
		n := v.divide(a, b, pivot)
		settled := n == 0
		if settled { // the pivot is the least word: take all its copies out of the way
			if a, b, n = b, a, len(a); pivot+1 > pivot {
				n = v.divide(a, b, pivot+1)
			}
		}
		lower, _ := slices.BinarySearch(ranks, first+int64(n))
		if settled {
			for i := range lower {
				picked[i] = int64(pivot)
			}
		} else {
			v.quickselect(picked, a[:n], b[:n], ranks[:lower], first, depth-1)
		}
		a, b, picked, ranks, first = b[n:], a[n:], picked[lower:], ranks[lower:], first+int64(n)
	}
}

// pivotNear returns a word of a sample that is likely to leave a rank in the smaller part, and that part small.
func (v *vectors[W]) pivotNear(a, b []W, rank int) W {
	n := 16
	if len(a) > 4096 {
		n = 64
	}
	step, sample := len(a)/n, b[:n]
	for i := range sample {
		sample[i] = a[i*step+step/2]
	}
	v.sort(sample, b[n:2*n], 0, n)
	place, margin := rank/step, n/8
	if place < n/2 {
		return sample[min(place+margin, n/2)]
	}
	return sample[max(min(place, n-1)-margin, n/2)]
}
