package kernel

import (
	"sync"

	"outcore/internal/exec/strided"
)

// Bins returns how many values an element can have, if they are few enough to count, and else 0.
func (c *Codec) Bins() int64 {
	if c.DType.Size() > 2 {
		return 0
	}
	return 1 << (8 * c.DType.Size())
}

// Counts reports whether a lane of some length is sorted faster by counting than by comparing.
func (c *Codec) Counts(length int64) bool {
	switch {
	case c.Bins() == 0 || c.Form == Pairs:
		return false
	case c.Form == Packed:
		return length >= 256*c.DType.Size()
	}
	return length >= max(c.Bins()/4, 128)
}

// Tally adds one to the count of each element's bits. There is a count for each of Bins.
func (c *Codec) Tally(counts []uint32, elements []byte) {
	if c.DType.Size() == 2 {
		table, xs := (*[1 << 16]uint32)(counts), strided.As[uint16](elements)
		for ; len(xs) >= 4; xs = xs[4:] {
			table[xs[0]]++
			table[xs[1]]++
			table[xs[2]]++
			table[xs[3]]++
		}
		for _, x := range xs {
			table[x]++
		}
		return
	}
	table := (*[1 << 8]uint32)(counts)
	if len(elements) >= 4096 {
		var others [3][1 << 8]uint32 // so that a run of one value does not wait on one count
		for ; len(elements) >= 4; elements = elements[4:] {
			table[elements[0]]++
			others[0][elements[1]]++
			others[1][elements[2]]++
			others[2][elements[3]]++
		}
		for i := range table {
			table[i] += others[0][i] + others[1][i] + others[2][i]
		}
	}
	for _, x := range elements {
		table[x]++
	}
}

// Order returns the bits of each value that an element can have, in the codec's order.
func (c *Codec) Order() []uint16 {
	order, narrow, wide := make([]uint16, c.Bins()), decoding[int8](c), decoding[int16](c)
	for i := range order {
		if key := i - len(order)/2; c.DType.Size() == 1 {
			order[i] = uint16(uint8(narrow.apply(int8(key))))
		} else {
			order[i] = uint16(wide.apply(int16(key)))
		}
	}
	return order
}

var tallies = sync.Pool{New: func() any { return new([1 << 16]uint32) }}

// CountingSort sorts each run of lane elements into dst, which may be the elements themselves. The order is Order's.
func (c *Codec) CountingSort(dst, elements []byte, lane int64, order []uint16) {
	table := tallies.Get().(*[1 << 16]uint32)
	defer tallies.Put(table)
	counts, size := table[:c.Bins()], c.DType.Size()
	for at := int64(0); at < int64(len(elements)); at += lane * size {
		clear(counts)
		c.Tally(counts, elements[at:][:lane*size])
		rest := dst[at:][:lane*size]
		for _, bits := range order {
			count := int64(counts[bits])
			Repeat(rest, bits, size, count)
			rest = rest[count*size:]
		}
	}
}

// Repeat writes count copies of an element of one or two bytes to dst, and may overwrite what follows them in dst.
func Repeat(dst []byte, bits uint16, size, count int64) {
	pattern := uint64(bits) * 0x0001000100010001
	if size == 1 {
		pattern |= pattern << 8
	}
	const stride = 32 // is written whatever the count, which would be a branch that cannot be predicted
	done := int64(0)
	for ; done+stride <= int64(len(dst)); done += stride {
		words := strided.As[uint64](dst[done:][:stride])
		if words[0], words[1], words[2], words[3] = pattern, pattern, pattern, pattern; done+stride >= count*size {
			return
		}
	}
	for ; done < count*size; done++ {
		dst[done] = byte(pattern >> (done & 1 * 8))
	}
}

// SortPacked sorts each run of lane Packed words, of elements of one or two bytes, by a stable pass for each byte of
// their keys. It overwrites scratch, which is as long as words.
func (c *Codec) SortPacked(words, scratch Words, lane int64) {
	b := strided.As[int64](scratch.Data)[:lane]
	for a := strided.As[int64](words.Data); len(a) > 0; a = a[lane:] {
		if c.DType.Size() == 1 {
			distribute(b, a[:lane], 32, 0x80)
			copy(a, b)
		} else {
			distribute(b, a[:lane], 32, 0)
			distribute(a[:lane], b, 40, 0x80)
		}
	}
}

// distribute orders words stably by the byte at a shift, with some of its bits flipped.
func distribute(dst, src []int64, shift uint, flip byte) {
	var next [1 << 8]int
	for _, w := range src {
		next[byte(w>>(shift&63))]++
	}
	total := 0
	for i := range next {
		digit := byte(i) ^ flip
		next[digit], total = total, total+next[digit]
	}
	for _, w := range src {
		digit := byte(w >> (shift & 63))
		dst[next[digit]] = w
		next[digit]++
	}
}
