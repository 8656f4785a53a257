package folds

import (
	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/strided"
)

// compactLanes is the number of elements of which these vector kernels take a multiple.
const compactLanes = 16

type (
	// sized names a vector kernel that knows elements only by size.
	sized struct {
		level cpu.Level
		size  int64
	}
	compressor func(elements *byte, n int64, mask *byte) int64
	sieve      func(elements *byte, n, low, high int64) (below, kept int64)
)

// keptFirst lists, for each mask of eight lanes, those that it marks. AVX2 has no compress instruction.
var keptFirst = func() (table [256][8]byte) { //nolint:unused // read by the assembly
	for mask := range table {
		kept := table[mask][:0]
		for lane := range byte(8) {
			if mask>>lane&1 == 1 {
				kept = append(kept, lane)
			}
		}
	}
	return table
}()

var countTrue = byteSummer(cpu.Best(), chunk.Bool)

// CountTrue returns how many bytes of a mask are not zero.
func CountTrue(mask []byte) int64 { return countTrue(mask) }

// Compress moves to the front the elements, of any size, whose byte of the mask is not zero, and returns their number.
func Compress(elements []byte, size int64, mask []byte) int64 {
	return compress(cpu.Best(), elements, size, mask)
}

func compress(level cpu.Level, elements []byte, size int64, mask []byte) (kept int64) {
	elements = elements[:int64(len(mask))*size]
	var done int64
	if kernel := compressors[sized{level, size}]; kernel != nil && len(mask) >= compactLanes {
		done = int64(len(mask)) &^ (compactLanes - 1)
		kept = kernel(&elements[0], done, &mask[0])
	}
	switch size {
	case 1:
		return compressRest[uint8](elements, mask, done, kept)
	case 2:
		return compressRest[uint16](elements, mask, done, kept)
	case 3:
		return compressRest[[3]uint8](elements, mask, done, kept)
	case 4:
		return compressRest[uint32](elements, mask, done, kept)
	case 8:
		return compressRest[uint64](elements, mask, done, kept)
	case 12:
		return compressRest[[3]uint32](elements, mask, done, kept)
	case 16:
		return compressRest[[4]uint32](elements, mask, done, kept)
	case 24:
		return compressRest[[6]uint32](elements, mask, done, kept)
	}
	for i, keep := range mask {
		if keep != 0 {
			copy(elements[kept*size:], elements[int64(i)*size:][:size])
			kept++
		}
	}
	return kept
}

// compressRest goes on from element done. It does not branch on the mask, which may follow no pattern.
func compressRest[T any](elements, mask []byte, done, kept int64) int64 {
	xs := strided.As[T](elements)
	for i := done; i < int64(len(mask)); i++ {
		xs[kept] = xs[i]
		kept += truth(mask[i])
	}
	return kept
}

// Between moves to the front the signed words, of 4 or 8 bytes, that lie from low to high inclusive. It returns how
// many words were below low, and how many it kept. The bounds fit a word.
func Between(words []byte, size, low, high int64) (below, kept int64) {
	return between(cpu.Best(), words, size, low, high)
}

func between(level cpu.Level, words []byte, size, low, high int64) (below, kept int64) {
	var done int64
	if kernel := sieves[sized{level, size}]; kernel != nil && int64(len(words)) >= compactLanes*size {
		done = int64(len(words)) / size &^ (compactLanes - 1)
		below, kept = kernel(&words[0], done, low, high)
	}
	if size == 4 {
		return betweenRest(strided.As[int32](words), int32(low), int32(high), done, below, kept)
	}
	return betweenRest(strided.As[int64](words), low, high, done, below, kept)
}

func betweenRest[W int32 | int64](words []W, low, high W, done, below, kept int64) (int64, int64) {
	for _, w := range words[done:] {
		var isBelow, isAbove int64
		if w < low {
			isBelow = 1
		}
		if w > high {
			isAbove = 1
		}
		words[kept] = w
		below, kept = below+isBelow, kept+1-(isBelow|isAbove)
	}
	return below, kept
}
