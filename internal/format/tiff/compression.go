package tiff

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math/bits"

	"outcore/internal/format"
)

const compressionNone = 1

var compressors = map[int64]format.Filter{
	5:     {Whole: decodeLZW, Stream: cutToSize(format.InOrder(newLZWReader), false)},
	8:     deflate,
	32946: deflate,
	50013: deflate,
	32773: {Stream: cutToSize(format.InOrder(newPackBitsReader), false)},
	34926: zstandard,
	50000: zstandard,
}

var (
	deflate   = format.Filter{Whole: format.Zlib.Whole, Stream: cutToSize(format.Zlib.Stream, true)}
	zstandard = format.Filter{Whole: format.Zstd.Whole, Stream: cutToSize(format.Zstd.Stream, true)}
)

var unsupportedCompressions = map[int64]string{
	2: "CCITT RLE", 3: "CCITT Group 3", 4: "CCITT Group 4", 6: "old JPEG", 7: "JPEG", 32809: "ThunderScan", 33003: "JPEG 2000",
	33004: "JPEG 2000", 33005: "JPEG 2000", 34712: "JPEG 2000", 34676: "SGILog", 34677: "SGILog", 34887: "LERC", 34892: "JPEG",
	34925: "LZMA", 34927: "WebP", 50001: "WebP", 34933: "PNG", 22610: "JPEG XR", 34934: "JPEG XR", 50002: "JPEG XL", 52546: "JPEG XL",
}

// filters returns what a page's segments have passed through, or why they cannot be read.
func (c *coding) filters() (filters []format.Filter, err error) {
	compressor, known := compressors[c.compression]
	if !known && c.compression != compressionNone {
		name := cmp.Or(unsupportedCompressions[c.compression], fmt.Sprint("number ", c.compression))
		return nil, fmt.Errorf("its compression, %s, is not supported; LZW, deflate, PackBits and zstd are", name)
	}
	d, err := c.dtype()
	if err != nil {
		return nil, err
	}
	if c.decodesRows() {
		rows, err := c.rowFilter(d)
		if err != nil {
			return nil, err
		}
		filters = append(filters, rows)
	}
	if known {
		filters = append(filters, compressor)
	}
	if c.lowBitsFirst {
		filters = append(filters, reverseBits)
	}
	return filters, nil
}

// cutToSize has a decompressor give no more than is wanted, since some writers pad the last strip. If its stream ends in
// a checksum, the rest is still read.
func cutToSize(stream func(format.Opener, int64) (io.Reader, error), checked bool) func(format.Opener, int64) (io.Reader, error) {
	return func(open format.Opener, size int64) (io.Reader, error) {
		r, err := stream(open, size)
		if err != nil || !checked {
			return io.LimitReader(r, size), err
		}
		return io.MultiReader(io.LimitReader(r, size), &format.Pulled{Next: func() ([]byte, error) {
			_, err := io.Copy(io.Discard, io.LimitReader(r, format.MaxHeld))
			return nil, cmp.Or(err, io.EOF)
		}}), nil
	}
}

// reverseBits undoes FillOrder 2.
var reverseBits = format.Filter{Encoded: format.SameSize, Stream: format.InOrder(func(r io.Reader) (io.Reader, error) {
	buffer := make([]byte, 4096)
	return &format.Pulled{Next: func() ([]byte, error) {
		n, err := io.ReadAtLeast(r, buffer, 1)
		for i, b := range buffer[:n] {
			buffer[i] = bits.Reverse8(b)
		}
		return buffer[:n], err
	}}, nil
})}

// packBitsReader decodes runs of literal bytes and runs of one byte, each after a byte that gives its kind and length.
type packBitsReader struct {
	from             *bufio.Reader
	literal, repeats int
	value            byte
}

func newPackBitsReader(r io.Reader) (io.Reader, error) {
	return &packBitsReader{from: bufio.NewReader(r)}, nil
}

func (r *packBitsReader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		switch {
		case r.literal > 0:
			var read int
			read, err = r.from.Read(p[n:min(n+r.literal, len(p))])
			n, r.literal = n+read, r.literal-read
		case r.repeats > 0:
			for ; r.repeats > 0 && n < len(p); n, r.repeats = n+1, r.repeats-1 {
				p[n] = r.value
			}
		default:
			err = r.nextRun()
		}
	}
	return n, err
}

func (r *packBitsReader) nextRun() error {
	header, err := r.from.ReadByte()
	if err == nil && header < 128 {
		r.literal = int(header) + 1
	} else if err == nil && header > 128 {
		r.repeats = 257 - int(header)
		r.value, err = r.from.ReadByte()
	}
	return err
}
