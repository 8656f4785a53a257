package parquet

import (
	"encoding/binary"
	"fmt"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Encodings.
const (
	encodingPlain           = 0
	encodingPlainDictionary = 2
	encodingRLE             = 3
	encodingBitPacked       = 4
	encodingDelta           = 5
	encodingDeltaBytes      = 7
	encodingDictionary      = 8
	encodingStreamSplit     = 9
)

// values fills dst with a page's next values that are not null, as they are stored. It may use numbers, which has a
// place for each.
type values func(dst []byte, numbers []uint64) error

// newValues returns the decoder of the part of a page that follows its levels.
func (c *Column) newValues(encoding int64, from *body, dictionary []byte) (values, error) {
	width := int(c.width)
	switch {
	case encoding == encodingPlain && c.own == chunk.Bool:
		packed := from.take(uint64(from.length()))
		return fromIntegers(&hybrid{from: from, width: 1, isPacked: true, packed: packed, left: uint64(len(packed)) * 8}, width), nil
	case encoding == encodingPlain:
		return plain(from), nil
	case encoding == encodingRLE && c.own == chunk.Bool:
		runs, err := from.sized()
		return fromIntegers(&hybrid{from: runs, width: 1}, width), err
	case encoding == encodingDictionary || encoding == encodingPlainDictionary:
		bits := from.take(1)
		if len(bits) == 0 || bits[0] > 32 {
			return nil, errShortPage
		}
		return lookUp(&hybrid{from: from, width: uint64(bits[0])}, dictionary, width), nil
	case encoding == encodingDelta && (c.own.Kind() == chunk.Signed || c.own.Kind() == chunk.Unsigned):
		differences, err := newDelta(from)
		return fromIntegers(differences, width), err
	case encoding == encodingDeltaBytes && c.own == chunk.Float16:
		return sharedPrefixes(from)
	case encoding == encodingStreamSplit && c.own != chunk.Bool && from.length()%int64(width) == 0:
		return streamSplit(from, width), nil
	}
	return nil, fmt.Errorf("a page's encoding, number %d, is not supported for %v", encoding, c.own)
}

func plain(from *body) values {
	return func(dst []byte, _ []uint64) error {
		if !from.read(dst) {
			return errShortPage
		}
		return nil
	}
}

func fromIntegers(from integers, width int) values {
	return func(dst []byte, numbers []uint64) error {
		err := from.decode(numbers)
		switch width {
		case 1:
			for i, n := range numbers {
				dst[i] = byte(n) & 1
			}
		case 4:
			for i, n := range numbers {
				binary.LittleEndian.PutUint32(dst[4*i:], uint32(n))
			}
		default:
			copy(dst, strided.BytesOf(numbers))
		}
		return err
	}
}

func lookUp(indices integers, dictionary []byte, width int) values {
	return func(dst []byte, numbers []uint64) error {
		if err := indices.decode(numbers); err != nil {
			return err
		}
		switch width {
		case 1:
			return gather[uint8](dst, dictionary, numbers)
		case 2:
			return gather[uint16](dst, dictionary, numbers)
		case 4:
			return gather[uint32](dst, dictionary, numbers)
		}
		return gather[uint64](dst, dictionary, numbers)
	}
}

func gather[T any](dst, dictionary []byte, indices []uint64) error {
	to, from := strided.As[T](dst), strided.As[T](dictionary)
	for i, index := range indices {
		if index >= uint64(len(from)) {
			return malformed("a page refers to entry %d of a dictionary of %d", index, len(from))
		}
		to[i] = from[index]
	}
	return nil
}

// streamSplit decodes BYTE_STREAM_SPLIT, which has every value's first byte, then every value's second, and so on.
func streamSplit(from *body, width int) values {
	left, streams := from.length()/int64(width), make([]*body, width)
	for i := range streams {
		streams[i] = from.fork(int64(i) * left)
	}
	return func(dst []byte, numbers []uint64) error {
		if left -= int64(len(numbers)); left < 0 {
			return errShortPage
		}
		for first, stream := range streams {
			for i, b := range stream.take(uint64(len(numbers))) {
				dst[i*width+first] = b
			}
			if stream.err != nil {
				return stream.err
			}
		}
		return nil
	}
}

// sharedPrefixes decodes float16 in DELTA_BYTE_ARRAY: how many bytes each value shares with the one before, how many
// more it has, and those bytes.
func sharedPrefixes(from *body) (values, error) {
	var lengths [2]*delta
	for i := range lengths {
		var err error
		if lengths[i], err = newDelta(from); err != nil {
			return nil, err
		}
		if from, err = lengths[i].after(); err != nil {
			return nil, err
		}
	}
	var value [2]byte
	return func(dst []byte, numbers []uint64) error {
		if err := lengths[0].decode(numbers); err != nil {
			return err
		}
		for i, n := range numbers {
			shared := uint64(uint32(n))
			if shared > 2 || !from.read(value[shared:]) {
				return errShortPage
			}
			copy(dst[2*i:], value[:])
		}
		return nil
	}, nil
}
