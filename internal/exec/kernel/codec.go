package kernel

import (
	"math"
	"unsafe"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Form says what a word holds.
type Form uint8

const (
	// Keys are the elements' bits, mapped one to one onto integers in the order wanted, with NaNs last.
	Keys Form = iota
	// Packed words are a rank key above a 32-bit position. Rank keys are keys in which the two zeros are one value,
	// and all NaNs another. The elements have at most 4 bytes, and cannot be had back.
	Packed
	// Pairs order as Packed words do, for any element and position, and keep the element's bits. A number is its rank
	// key, then twice its position plus one if its key is the lower zero. A NaN is its position counted from just
	// above infinity, then its key.
	Pairs
)

// MaxPairs is the longest lane of float64 whose positions fit above infinity.
const MaxPairs = 1<<53 - 2

// Codec turns the elements of one type into words, and back. Complex128 stands for pairs that are words already.
type Codec struct {
	DType chunk.DType
	Form  Form
	// A key is x^flip, with the bits of negate flipped too if that is negative, plus shift.
	flip, negate, shift int64
	// The keys of the greatest number and the lower zero; both are the greatest int64 for an integer type.
	last, lowZero int64
}

var mantissaBits = map[chunk.DType]uint{chunk.Float16: 10, chunk.BFloat16: 7, chunk.Float32: 23, chunk.Float64: 52}

// NewCodec returns the codec for a type and direction.
func NewCodec(d chunk.DType, descending bool, form Form) Codec {
	c := Codec{DType: d, Form: form, last: math.MaxInt64, lowZero: math.MaxInt64}
	sign := int64(-1) << (8*min(d.Size(), 8) - 1)
	reverse := int64(-1)
	switch d.Kind() {
	case chunk.Boolean, chunk.Unsigned:
		c.flip = sign
	case chunk.Float: // negative NaNs would come first, so the shift wraps them round to the end
		nans := int64(1)<<mantissaBits[d] - 1
		c.negate, c.shift, reverse = ^sign, -nans, sign
		c.last, c.lowZero = ^sign-2*nans, -1-nans
	}
	if descending {
		c.flip ^= reverse
	}
	return c
}

// Parameters returns the numbers from which a device makes the same words.
func (c Codec) Parameters() [5]int64 { return [...]int64{c.flip, c.negate, c.shift, c.last, c.lowZero} }

// Width returns the bytes in a word.
func (c Codec) Width() int64 {
	return [...]int64{Keys: max(c.DType.Size(), 4), Packed: 8, Pairs: 16}[c.Form]
}

// WordType returns an element type whose ascending Keys are the words themselves.
func (c Codec) WordType() chunk.DType {
	return map[int64]chunk.DType{4: chunk.Int32, 8: chunk.Int64, 16: chunk.Complex128}[c.Width()]
}

type integer interface{ int8 | int16 | int32 | int64 }

// recoding is a one-to-one map of bits that serves to encode and to decode. The vector kernels read its fields.
type recoding[T integer] struct{ add, flip, negate, flipAfter, addAfter T }

func (r recoding[T]) apply(x T) T {
	x = (x + r.add) ^ r.flip
	return (x ^ x>>(8*unsafe.Sizeof(x)-1)&r.negate ^ r.flipAfter) + r.addAfter
}

func encoding[T integer](c *Codec) recoding[T] {
	return recoding[T]{flip: T(c.flip), negate: T(c.negate), addAfter: T(c.shift)}
}

func decoding[T integer](c *Codec) recoding[T] {
	return recoding[T]{add: T(-c.shift), negate: T(c.negate), flipAfter: T(c.flip)}
}

func recodeScalar[D, S, T integer](dst []D, src []S, r recoding[T]) {
	for i, x := range src {
		dst[i] = D(r.apply(T(x)))
	}
}

// recode maps elements of any width to integers of any width, through the element's own width T.
func recode[D, S, T integer](dst, src []byte, r recoding[T]) {
	to, from := strided.As[D](dst), strided.As[S](src)
	done := len(src) &^ 31 / int(unsafe.Sizeof(S(0)))
	switch r := any(r).(type) {
	case recoding[int32]:
		done = vectors32.recodeSome(dst, src, done, r)
	case recoding[int64]:
		done = vectors64.recodeSome(dst, src, done, r)
	default:
		done = 0
	}
	recodeScalar(to[done:], from[done:], r)
}

func (v *vectors[W]) recodeSome(dst, src []byte, n int, r recoding[W]) int {
	if v.recode == nil || n == 0 {
		return 0
	}
	v.recode(&strided.As[W](dst)[:n][0], &strided.As[W](src)[0], n, &r)
	return n
}

// Encode writes a word for each element. The first element has position first. Keys of the element's own width may
// be written in place.
func (c *Codec) Encode(words, elements []byte, first int64) {
	switch c.DType.Size() {
	case 1:
		encode[int8, int32](c, words, elements, first)
	case 2:
		encode[int16, int32](c, words, elements, first)
	case 4:
		encode[int32, int32](c, words, elements, first)
	case 8:
		encode[int64, int64](c, words, elements, first)
	default:
		copy(words, elements)
	}
}

func encode[T, W integer](c *Codec, words, elements []byte, first int64) {
	r, src := encoding[T](c), strided.As[T](elements)
	switch c.Form {
	case Keys:
		recode[W, T](words, elements, r)
	case Packed:
		dst, last, lowZero := strided.As[int64](words)[:len(src)], min(c.last, math.MaxInt32), c.lowZero
		for i, x := range src {
			key := min(int64(r.apply(x)), last+1)
			if key == lowZero {
				key++
			}
			dst[i] = key<<32 | (first + int64(i))
		}
	case Pairs:
		dst := strided.As[Pair](words)[:len(src)]
		for i, x := range src {
			dst[i] = c.pair(int64(r.apply(x)), first+int64(i))
		}
	}
}

func (c *Codec) pair(key, position int64) Pair {
	switch {
	case key > c.last:
		return Pair{c.last + 1 + position, uint64(key)}
	case key == c.lowZero && key < 0:
		return Pair{key + 1, uint64(position)<<1 | 1}
	}
	return Pair{key, uint64(position) << 1}
}

// Values writes the elements that Keys or Pairs hold.
func (c *Codec) Values(elements, words []byte) {
	switch c.DType.Size() {
	case 1:
		decode[int8, int32](c, elements, words)
	case 2:
		decode[int16, int32](c, elements, words)
	case 4:
		decode[int32, int32](c, elements, words)
	case 8:
		decode[int64, int64](c, elements, words)
	default:
		copy(elements, words)
	}
}

func decode[T, W integer](c *Codec, elements, words []byte) {
	r := decoding[T](c)
	if c.Form == Keys {
		recode[T, W](elements, words, r)
		return
	}
	dst := strided.As[T](elements)
	for i, p := range strided.As[Pair](words) {
		key := p.Hi - int64(p.Lo&1)
		if p.Hi > c.last {
			key = int64(p.Lo)
		}
		dst[i] = r.apply(T(key))
	}
}

// Positions writes the positions that Packed words or Pairs hold. Packed words may be overwritten in place.
func (c *Codec) Positions(positions []int64, words []byte) {
	if c.Form == Packed {
		for i, w := range strided.As[int64](words) {
			positions[i] = w & math.MaxUint32
		}
		return
	}
	for i, p := range strided.As[Pair](words) {
		if positions[i] = int64(p.Lo >> 1); p.Hi > c.last {
			positions[i] = p.Hi - c.last - 1
		}
	}
}
