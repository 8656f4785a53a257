package format

import (
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is the most of its own output that a stream may refer back to.
const maxZstdWindow = 32 << 20

// zstdReaders are costly to make. One that works alone starts no goroutine, so it needs no closing.
var zstdReaders sync.Pool

type zstdReader struct{ decoder *zstd.Decoder }

// NewZstdReader returns a reader of what a zstd stream holds.
func NewZstdReader(r io.Reader) (_ io.Reader, err error) {
	decoder, _ := zstdReaders.Get().(*zstd.Decoder)
	if decoder == nil {
		if decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow)); err != nil {
			return nil, err
		}
	}
	return &zstdReader{decoder}, decoder.Reset(r)
}

func (z *zstdReader) Read(p []byte) (int, error) {
	if z.decoder == nil {
		return 0, io.EOF
	}
	n, err := z.decoder.Read(p)
	if errors.Is(err, io.EOF) {
		zstdReaders.Put(z.decoder)
		z.decoder = nil
	}
	return n, err
}
