package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"outcore/internal/format"
)

const (
	codecNone      = 0
	codecSnappy    = 1
	codecGzip      = 2
	codecLZO       = 3
	codecBrotli    = 4
	codecHadoopLZ4 = 5
	codecZstd      = 6
	codecLZ4Raw    = 7
)

// codec decompresses pages.
type codec struct {
	stream func(src io.Reader) (io.Reader, error)
	// whole, if not nil, is faster. It returns the size that src expands to, and fills dst if that is its length.
	whole func(dst, src []byte) (int, error)
}

var codecs = map[int64]codec{
	codecNone: {stream: func(src io.Reader) (io.Reader, error) { return src, nil }},
	codecSnappy: {stream: newSnappyReader, whole: func(dst, src []byte) (int, error) {
		n, err := s2.DecodedLen(src)
		if err == nil && n == len(dst) {
			_, err = s2.Decode(dst, src)
		}
		return n, err
	}},
	codecGzip:   {stream: func(src io.Reader) (io.Reader, error) { return gzip.NewReader(src) }},
	codecBrotli: {stream: func(src io.Reader) (io.Reader, error) { return brotli.NewReader(src), nil }},
	codecZstd: {stream: format.NewZstdReader, whole: func(dst, src []byte) (int, error) {
		decoder, err := zstdDecoder()
		if err != nil {
			return 0, err
		}
		expanded, err := decoder.DecodeAll(src, dst[:0])
		return len(expanded), err
	}},
	codecLZ4Raw: {stream: newLZ4Reader, whole: func(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }},
	codecHadoopLZ4: {whole: hadoopLZ4, stream: func(io.Reader) (io.Reader, error) {
		return nil, fmt.Errorf("pages of over %d bytes are not supported in the old codec LZ4; write LZ4_RAW", largePage)
	}},
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func checkCodec(number int64) error {
	if number == codecLZO {
		return errors.New("its codec, LZO, is not supported")
	} else if _, known := codecs[number]; !known {
		return fmt.Errorf("its codec, number %d, is not one of snappy, gzip, brotli, zstd, LZ4 and LZ4_RAW", number)
	}
	return nil
}

// hadoopLZ4 reads blocks that each follow their two sizes. Some writers gave the same codec's number to one bare block.
func hadoopLZ4(dst, src []byte) (int, error) {
	done, rest := 0, src
	for len(rest) >= 8 {
		size, stored := int(binary.BigEndian.Uint32(rest)), int(binary.BigEndian.Uint32(rest[4:]))
		if size > len(dst)-done || stored > len(rest)-8 {
			break
		} else if n, err := lz4.UncompressBlock(rest[8:][:stored], dst[done:][:size]); err != nil || n != size {
			break
		}
		done, rest = done+size, rest[8+stored:]
	}
	if len(rest) == 0 {
		return done, nil
	}
	return lz4.UncompressBlock(src, dst)
}

// decompress fills dst, which has the size that src should expand to.
func (c codec) decompress(dst, src []byte) error {
	if c.whole != nil {
		n, err := c.whole(dst, src)
		if err == nil && n != len(dst) {
			err = errPageSize
		}
		return err
	}
	stream, err := c.stream(bytes.NewReader(src))
	if err == nil {
		err = format.ReadExactly(stream, dst)
	}
	if err != nil {
		return err
	}
	return requireEnd(stream)
}

var errPageSize = errors.New("it does not expand to the size that its header gives")

// requireEnd reads on to a stream's end, where its own checksum is.
func requireEnd(stream io.Reader) error {
	extra, err := io.Copy(io.Discard, io.LimitReader(stream, 1))
	if extra > 0 {
		return errPageSize
	}
	return err
}
