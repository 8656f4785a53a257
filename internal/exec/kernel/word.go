// Package kernel holds the CPU kernels behind sort, argsort and topk. They work on words: signed 32-bit or 64-bit
// integers, or 128-bit pairs, whose plain order is the order wanted. A Codec turns elements into words and back.
//
// Each vector kernel has a twin in Go, which runs on other processors and which the tests compare it with.
package kernel

import (
	"math"
	"unsafe"

	"outcore/internal/exec/strided"
)

//go:generate go run ./gen vector_amd64.s ../strided/transpose_amd64.s

// Pair is a 128-bit word. A word of any width can be held in one: a narrow word is its Hi.
type Pair struct {
	Hi int64
	Lo uint64
}

// Less orders pairs by Hi and then Lo.
func (p Pair) Less(q Pair) bool { return p.Hi < q.Hi || p.Hi == q.Hi && p.Lo < q.Lo }

// Words is a slice of words of one width: 4, 8 or 16 bytes.
type Words struct {
	Data  []byte
	Width int64
}

// Len returns the number of words.
func (w Words) Len() int64 { return int64(len(w.Data)) / w.Width }

// Slice returns the words from one index up to another.
func (w Words) Slice(from, to int64) Words { return Words{w.Data[from*w.Width : to*w.Width], w.Width} }

// At returns word i.
func (w Words) At(i int64) Pair {
	switch w.Width {
	case 4:
		return Pair{Hi: int64(strided.As[int32](w.Data)[i])}
	case 8:
		return Pair{Hi: strided.As[int64](w.Data)[i]}
	}
	return strided.As[Pair](w.Data)[i]
}

// Set replaces word i.
func (w Words) Set(i int64, p Pair) {
	switch w.Width {
	case 4:
		strided.As[int32](w.Data)[i] = int32(p.Hi)
	case 8:
		strided.As[int64](w.Data)[i] = p.Hi
	default:
		strided.As[Pair](w.Data)[i] = p
	}
}

// Next returns the word of this width that follows p, if there is one.
func (w Words) Next(p Pair) (Pair, bool) {
	switch {
	case w.Width == 16 && p.Lo < math.MaxUint64:
		return Pair{p.Hi, p.Lo + 1}, true
	case w.Width == 4 && p.Hi == math.MaxInt32, p.Hi == math.MaxInt64:
		return p, false
	}
	return Pair{Hi: p.Hi + 1}, true
}

type (
	scalar interface{ int32 | int64 }
	word   interface{ scalar | Pair }
)

// widen returns any word as a pair. The compiler keeps only the case that applies.
func widen[W word](w *W) Pair {
	switch unsafe.Sizeof(*w) {
	case 4:
		return Pair{Hi: int64(*(*int32)(unsafe.Pointer(w)))}
	case 8:
		return Pair{Hi: *(*int64)(unsafe.Pointer(w))}
	}
	return *(*Pair)(unsafe.Pointer(w))
}
