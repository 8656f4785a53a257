package tiff

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/format/blosc"
)

// Predictors.
const (
	predictorNone       = 1
	predictorHorizontal = 2
	predictorFloat      = 3
)

const maxRowBytes = format.MaxHeld / 4

// decodesRows reports whether the rows of a decompressed segment are not yet its elements.
func (c *coding) decodesRows() bool {
	d, _ := c.dtype()
	return c.predictor != predictorNone || c.bits != 8*d.Size()
}

// rowDecoder turns a stored row into little-endian elements. It may use scratch, which is as long as the stored row.
type rowDecoder func(dst, src, scratch []byte)

// rowFilter undoes a predictor, or widens samples that no dtype has the size of.
func (c *coding) rowFilter(d chunk.DType) (format.Filter, error) {
	decode, err := c.rowDecoder(d)
	stored, decoded := c.rowBytes(), c.segment[axisX]*c.segment[axisSample]*d.Size()
	if err == nil && decoded > maxRowBytes {
		err = fmt.Errorf("its rows of %d bytes are above the limit of %d for a predictor or packed bits", decoded, maxRowBytes)
	}
	return format.Filter{
		Encoded: func(size int64) int64 { return size / decoded * stored },
		Whole: func(dst, src []byte) error {
			if int64(len(src)) != int64(len(dst))/decoded*stored {
				return format.ErrWrongSize
			}
			var scratch []byte
			if c.predictor != predictorHorizontal {
				scratch = make([]byte, stored)
			}
			for ; len(dst) > 0; dst, src = dst[decoded:], src[stored:] {
				decode(dst[:decoded], src[:stored], scratch)
			}
			return nil
		},
		Stream: format.InOrder(func(r io.Reader) (io.Reader, error) {
			dst, src, scratch := make([]byte, decoded), make([]byte, stored), make([]byte, stored)
			return &format.Pulled{Next: func() ([]byte, error) {
				err := format.ReadExactly(r, src)
				decode(dst, src, scratch)
				return dst, err
			}}, nil
		}),
	}, err
}

func (c *coding) rowDecoder(d chunk.DType) (rowDecoder, error) {
	size, samples, widens := int(d.Size()), int(c.segment[axisSample]), c.bits != 8*d.Size()
	switch {
	case c.predictor == predictorNone && c.sampleFormat == sampleComplexInteger:
		return c.complexIntegers(d), nil
	case c.predictor == predictorNone:
		return func(dst, src, _ []byte) { unpackBits(dst, src, uint(c.bits), size) }, nil
	case c.predictor != predictorHorizontal && c.predictor != predictorFloat:
		return nil, fmt.Errorf("its predictor, number %d, is not supported", c.predictor)
	case widens || d.Kind() == chunk.Complex:
		return nil, errors.New("a predictor is not supported for complex samples or packed bits")
	case c.predictor == predictorFloat && d.Kind() != chunk.Float:
		return nil, malformed("it has the predictor for floats, and %v samples", d)
	case c.predictor == predictorFloat: // differences of bytes, in planes from the most significant
		return func(dst, src, scratch []byte) {
			accumulate[uint8](scratch, src, samples)
			blosc.UnshuffleBytes(dst, scratch, size)
			reverseEach(dst, size)
		}, nil
	}
	sum := map[int]func(dst, src []byte, lag int){1: accumulate[uint8], 2: accumulate[uint16], 4: accumulate[uint32], 8: accumulate[uint64]}[size]
	if !c.bigEndian {
		return func(dst, src, _ []byte) { sum(dst, src, samples) }, nil
	}
	return func(dst, src, _ []byte) {
		copy(dst, src)
		reverseEach(dst, size)
		sum(dst, dst, samples)
	}, nil
}

// accumulate adds to each number the sum of those that are a multiple of some lag before it.
func accumulate[T uint8 | uint16 | uint32 | uint64](dst, src []byte, lag int) {
	sums, differences := strided.As[T](dst), strided.As[T](src)
	sums = sums[:len(differences)]
	if lag == 1 {
		var sum T
		for i, difference := range differences {
			sum += difference
			sums[i] = sum
		}
		return
	}
	for i := copy(sums, differences[:lag]); i < len(sums); i++ {
		sums[i] = sums[i-lag] + differences[i]
	}
}

func reverseEach(numbers []byte, size int) {
	d, _ := chunk.DTypeOf(chunk.Unsigned, int64(size))
	format.SwapBytes(numbers, d)
}

// complexIntegers casts pairs of integers to a complex dtype whose parts are twice as wide.
func (c *coding) complexIntegers(d chunk.DType) rowDecoder {
	from, _ := chunk.DTypeOf(chunk.Signed, d.Size()/4)
	to, _ := chunk.DTypeOf(chunk.Float, d.Size()/2)
	cast := convert.Cast(to, from)
	return func(dst, src, scratch []byte) {
		if copy(scratch, src); c.bigEndian {
			format.SwapBytes(scratch, from)
		}
		cast(dst, scratch)
	}
}

// unpackBits widens numbers of some bits, the highest first, to elements of a size.
func unpackBits(dst, src []byte, width uint, size int) {
	var held uint64
	var count uint
	for element := range slices.Chunk(dst, size) {
		for ; count < width; count, src = count+8, src[1:] {
			held = held<<8 | uint64(src[0])
		}
		count -= width
		number := held >> count & (1<<width - 1)
		for i := range element {
			element[i] = byte(number >> (8 * i))
		}
	}
}
