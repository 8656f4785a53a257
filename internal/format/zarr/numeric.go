package zarr

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

// numcodecs has filters that turn numbers into others before they are compressed. Each is undone with NumPy's types and
// rounding, a stretch of a chunk at a time.

// filterSettings are those of any codec of numcodecs.
type filterSettings struct {
	DType       string  `json:"dtype"`
	AsType      string  `json:"astype"`
	DecodeDType string  `json:"decode_dtype"`
	EncodeDType string  `json:"encode_dtype"`
	Scale       float64 `json:"scale"`
	Offset      float64 `json:"offset"`
	ElementSize *int    `json:"elementsize"`
	Location    string  `json:"location"`
}

// numberType is a type of real numbers, and their byte order.
type numberType struct {
	chunk.DType
	bigEndian bool
}

func parseNumberType(code string, otherwise numberType) (t numberType, err error) {
	if t = otherwise; code != "" {
		t.DType, t.bigEndian, err = format.ParseTypeCode(code)
	}
	if err != nil || t.Kind() == chunk.Complex || t.DType == chunk.BFloat16 {
		return t, fmt.Errorf("it is not supported for the dtype %.20q", cmp.Or(code, t.String()))
	}
	return t, nil
}

// swap changes between the type's byte order and this machine's.
func (t numberType) swap(elements []byte) {
	for element := range slices.Chunk(elements, int(t.Size())) {
		if !t.bigEndian {
			return
		}
		slices.Reverse(element)
	}
}

// decoder fills dst from as many elements of src, which it may overwrite. It may remember earlier ones.
type decoder func(dst, src []byte)

// numericFilters make a decoder for one chunk.
var numericFilters = map[string]func(s filterSettings, decoded, encoded chunk.DType) decoder{
	"astype": undoCast, "quantize": undoCast, "delta": undoDelta, "fixedscaleoffset": undoScale,
}

// isNumeric reports whether a codec takes numbers and gives numbers.
func isNumeric(name string) bool {
	return numericFilters[name] != nil || name == "bitround" || name == "packbits"
}

// numericFilter returns the filter that undoes such a codec, which is given a type, and the type that it makes.
func numericFilter(name string, s filterSettings, given numberType) (_ format.Filter, made numberType, err error) {
	switch name {
	case "bitround": // it only clears bits
		return format.Shuffle(1), given, nil
	case "packbits":
		return packedBits, numberType{DType: chunk.Uint8}, nil
	}
	decoded, err := parseNumberType(cmp.Or(s.DType, s.DecodeDType), given)
	encoded, failed := parseNumberType(cmp.Or(s.AsType, s.EncodeDType), decoded)
	if err = cmp.Or(err, failed); err != nil {
		return format.Filter{}, made, err
	}
	return format.Filter{
		Encoded: func(size int64) int64 { return size / decoded.Size() * encoded.Size() },
		Stream: format.InOrder(func(r io.Reader) (io.Reader, error) {
			decode := numericFilters[name](s, decoded.DType, encoded.DType)
			return newMapper(r, int(decoded.Size()), int(encoded.Size()), func(dst, src []byte) {
				encoded.swap(src)
				decode(dst, src)
				decoded.swap(dst)
			}), nil
		}),
	}, encoded, nil
}

func undoCast(_ filterSettings, decoded, encoded chunk.DType) decoder {
	return decoder(convert.Cast(decoded, encoded))
}

// undoDelta is a running sum, which NumPy keeps in the type that holds both of the filter's.
func undoDelta(_ filterSettings, decoded, encoded chunk.DType) decoder {
	if decoded.Kind() != chunk.Float && encoded.Kind() != chunk.Float {
		return runningSum[int64](decoded, encoded, chunk.Int64, nil)
	}
	switch sums := format.HoldingBoth(decoded, encoded); sums {
	case chunk.Float32:
		return runningSum[float32](decoded, encoded, sums, nil)
	case chunk.Float16:
		return runningSum(decoded, encoded, chunk.Float32, func(x float32) float32 {
			return convert.From[float32](chunk.Float32, sums, convert.To(sums, chunk.Float32, x))[0]
		})
	}
	return runningSum[float64](decoded, encoded, chunk.Float64, nil)
}

// runningSum adds in the type T, whose dtype is given, and rounds each sum if told how.
func runningSum[T int64 | float32 | float64](decoded, encoded, working chunk.DType, round func(T) T) decoder {
	var sum T
	var begun bool
	return func(dst, src []byte) {
		values := convert.From[T](working, encoded, src)
		for i, step := range values {
			if !begun { // the first element may be -0
				sum, begun = step, true
			} else if sum += step; round != nil {
				sum = round(sum)
			}
			values[i] = sum
		}
		convert.Cast(decoded, working)(dst, strided.BytesOf(values))
	}
}

// undoScale divides and adds in the encoded type if that is a float, and else in float64.
func undoScale(s filterSettings, decoded, encoded chunk.DType) decoder {
	rounded := func(values ...float64) []float64 {
		if encoded.Kind() != chunk.Float || encoded == chunk.Float64 {
			return values
		}
		narrow := make([]byte, int64(len(values))*encoded.Size())
		convert.Cast(encoded, chunk.Float64)(narrow, strided.BytesOf(values))
		return convert.From[float64](chunk.Float64, encoded, narrow)
	}
	scale, offset := rounded(s.Scale)[0], rounded(s.Offset)[0]
	return func(dst, src []byte) {
		values := convert.From[float64](chunk.Float64, encoded, src)
		for i := range values {
			values[i] /= scale
		}
		values = rounded(values...)
		for i := range values {
			values[i] += offset
		}
		convert.Cast(decoded, chunk.Float64)(dst, strided.BytesOf(rounded(values...)))
	}
}

// packedBits is booleans as bits, from the highest, after a byte that counts the unused ones at the end.
var packedBits = format.Filter{
	Encoded: func(size int64) int64 { return 1 + (size+7)/8 },
	Stream: func(open format.Opener, size int64) (io.Reader, error) {
		r, err := open()
		if err == nil {
			err = format.ReadExactly(r, make([]byte, 1))
		}
		return io.LimitReader(newMapper(r, 8, 1, func(dst, src []byte) {
			for i := range dst {
				dst[i] = src[i/8] >> (7 - i%8) & 1
			}
		}), size), err
	},
}

// mapper reads a stream of elements of one size as elements of another.
type mapper struct {
	from             io.Reader
	decode           decoder
	dst, src         []byte
	dstSize, srcSize int
	unread           []byte
	err              error
}

func newMapper(from io.Reader, dstSize, srcSize int, decode decoder) *mapper {
	const batch = 4096 // elements
	return &mapper{from: from, decode: decode, dst: make([]byte, batch*dstSize), src: make([]byte, batch*srcSize), dstSize: dstSize, srcSize: srcSize}
}

func (m *mapper) Read(p []byte) (int, error) {
	if len(m.unread) == 0 && m.err == nil {
		var filled, n int
		for ; filled < len(m.src) && m.err == nil; filled += n {
			n, m.err = m.from.Read(m.src[filled:])
		}
		if count := filled / m.srcSize; filled%m.srcSize != 0 && errors.Is(m.err, io.EOF) {
			m.err = format.ErrWrongSize
		} else if count > 0 {
			m.unread = m.dst[:count*m.dstSize]
			m.decode(m.unread, m.src[:count*m.srcSize])
		}
	}
	if len(m.unread) == 0 {
		return 0, m.err
	}
	n := copy(p, m.unread)
	m.unread = m.unread[n:]
	return n, nil
}
