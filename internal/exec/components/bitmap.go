package components

import (
	"math/bits"

	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// bitmap is the elements of a block, and an index of its runs: the stretches of ones that are connected along a row.
type bitmap struct {
	ones   []uint64
	starts []uint64 // the first bit of each run
	before []int32  // the runs that start before each word
	runs   int64
	joined bool // a run may be longer than a bit
}

// pack sets a bit for each byte that is not zero.
func pack(dst []uint64, elements []byte) {
	const low, gather = 0x7f7f7f7f7f7f7f7f, 0x0102040810204080
	eights := strided.As[uint64](elements)
	for i := range dst {
		var word uint64
		for _, eight := range eights[8*i:][:8] {
			set := ((eight&low + low) | eight) &^ low >> 7
			word = word>>8 | set*gather&(0xff<<56)
		}
		dst[i] = word
	}
}

func newBitmap(t *exec.Task, ones []uint64, joined bool) bitmap {
	m := bitmap{ones: ones, starts: take[uint64](t, int64(len(ones))), before: take[int32](t, int64(len(ones))), joined: joined}
	var previous uint64
	for i, word := range ones {
		m.starts[i], m.before[i] = m.leading(word, previous), int32(m.runs)
		m.runs += int64(bits.OnesCount64(m.starts[i]))
		previous = word
	}
	return m
}

// leading keeps the bits of a word that do not continue a run, given the word before.
func (m *bitmap) leading(word, previous uint64) uint64 {
	if !m.joined {
		return word
	}
	return word &^ (word<<1 | previous>>63)
}

func (m *bitmap) has(bit int64) bool { return m.ones[bit>>6]>>(bit&63)&1 != 0 }

// run returns the number of the run that holds a bit.
func (m *bitmap) run(bit int64) int32 {
	return m.before[bit>>6] + int32(bits.OnesCount64(m.starts[bit>>6]<<(63-bit&63))) - 1
}

// connect joins the runs of every two ones that are some bits apart.
func (m *bitmap) connect(runs forest, distance int64) {
	words, shift := int(distance>>6), uint(distance&63)
	var lower, previous uint64
	for i := words; i < len(m.ones); i++ {
		upper := m.ones[i-words]
		both := m.ones[i] & (upper<<shift | lower>>(64-shift))
		for touches := m.leading(both, previous); touches != 0; touches &= touches - 1 {
			bit := int64(i<<6 + bits.TrailingZeros64(touches))
			runs.join(m.run(bit), m.run(bit-distance))
		}
		lower, previous = upper, both
	}
}

// paint writes to dst the value of the run of each bit from one on, and 0 for a bit that is in none.
func paint[T int32 | int64](dst []T, m *bitmap, from int64, components []int32, labels []int64) {
	clear(dst)
	end := from + int64(len(dst))
	for i := from >> 6; i<<6 < end; i++ {
		word, starts, last := m.ones[i], m.starts[i], m.before[i]-1
		if i == from>>6 {
			word &= ^uint64(0) << (from & 63)
		}
		if i == end>>6 {
			word &= 1<<(end&63) - 1
		}
		for ; word != 0; word &= word - 1 {
			run := last + int32(bits.OnesCount64(starts&(word^(word-1))))
			dst[i<<6+int64(bits.TrailingZeros64(word))-from] = T(labels[components[run]])
		}
	}
}
