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
func (c *Column) newValues(encoding int64, data, dictionary []byte) (values, error) {
	width := int(c.width)
	switch {
	case encoding == encodingPlain && c.DType == chunk.Bool:
		return fromIntegers(&hybrid{width: 1, isPacked: true, packed: data, left: uint64(len(data)) * 8}, width), nil
	case encoding == encodingPlain:
		return plain(data), nil
	case encoding == encodingRLE && c.DType == chunk.Bool:
		runs, _, err := cutSized(data)
		return fromIntegers(&hybrid{data: runs, width: 1}, width), err
	case encoding == encodingDictionary || encoding == encodingPlainDictionary:
		if len(data) == 0 || data[0] > 32 {
			return nil, errShortPage
		}
		return lookUp(&hybrid{data: data[1:], width: uint64(data[0])}, dictionary, width), nil
	case encoding == encodingDelta && (c.DType.Kind() == chunk.Signed || c.DType.Kind() == chunk.Unsigned):
		differences, err := newDelta(data)
		return fromIntegers(differences, width), err
	case encoding == encodingDeltaBytes && c.DType == chunk.Float16:
		return sharedPrefixes(data)
	case encoding == encodingStreamSplit && c.DType != chunk.Bool && len(data)%width == 0:
		return streamSplit(data, width), nil
	}
	return nil, fmt.Errorf("a page's encoding, number %d, is not supported for %v", encoding, c.DType)
}

// cutSized cuts data after a part that starts with its length.
func cutSized(data []byte) (part, rest []byte, err error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil, errShortPage
	}
	end := 4 + binary.LittleEndian.Uint32(data)
	return data[4:end], data[end:], nil
}

func plain(data []byte) values {
	return func(dst []byte, _ []uint64) error {
		if len(data) < len(dst) {
			return errShortPage
		}
		data = data[copy(dst, data):]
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
func streamSplit(data []byte, width int) values {
	count, done := len(data)/width, 0
	return func(dst []byte, numbers []uint64) error {
		if len(numbers) > count-done {
			return errShortPage
		}
		for stream := range width {
			for i, b := range data[stream*count+done:][:len(numbers)] {
				dst[i*width+stream] = b
			}
		}
		done += len(numbers)
		return nil
	}
}

// sharedPrefixes decodes float16 in DELTA_BYTE_ARRAY: how many bytes each value shares with the one before, how many
// more it has, and those bytes.
func sharedPrefixes(data []byte) (values, error) {
	var lengths [2]*delta
	for i := range lengths {
		var err error
		if lengths[i], err = newDelta(data); err != nil {
			return nil, err
		}
		if data, err = lengths[i].after(); err != nil {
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
			if shared > 2 || uint64(len(data)) < 2-shared {
				return errShortPage
			}
			data = data[copy(value[shared:], data):]
			copy(dst[2*i:], value[:])
		}
		return nil
	}, nil
}
