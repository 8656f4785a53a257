package format

import (
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is the most of its own output that a stream may refer back to.
const maxZstdWindow = 32 << 20

// zstdDecoders are costly to make. One that works alone starts no goroutine, so it needs no closing.
var zstdDecoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), // the options are valid
		zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecodeAllCapLimit(true))
	return decoder
}}

// DecodeZstd fills dst from zstd's frames, and reports whether they are whole and hold exactly that much.
func DecodeZstd(dst, frames []byte) bool {
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	out, err := decoder.DecodeAll(frames, dst[:0:len(dst)])
	return err == nil && len(out) == len(dst) && len(dst) > 0 && &out[0] == &dst[0]
}

type zstdReader struct{ decoder *zstd.Decoder }

// NewZstdReader returns a reader of what a zstd stream holds.
func NewZstdReader(r io.Reader) (io.Reader, error) {
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	return &zstdReader{decoder}, decoder.Reset(r)
}

func (z *zstdReader) Read(p []byte) (int, error) {
	if z.decoder == nil {
		return 0, io.EOF
	}
	n, err := z.decoder.Read(p)
	if errors.Is(err, io.EOF) {
		zstdDecoders.Put(z.decoder)
		z.decoder = nil
	}
	return n, err
}
