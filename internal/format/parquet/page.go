package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"outcore/internal/base/host"
)

// Types of page.
const (
	pageData       = 0
	pageIndex      = 1
	pageDictionary = 2
	pageDataV2     = 3
)

// pageHeader is a PageHeader, with the fields of the header of its type.
type pageHeader struct {
	kind                 int64
	size, compressedSize int64
	checksum             uint32
	hasChecksum          bool
	values, encoding     int64
	levelEncoding        int64 // of the definition levels, in version 1
	// In version 2 the levels come first and are never compressed, and the values need not be.
	repetitionBytes, definitionBytes int64
	uncompressed                     bool
}

func readPageHeader(t *thrift) (h pageHeader, err error) {
	t.kind = thriftStruct
	h.kind, h.size, h.compressedSize, h.values, h.encoding = -1, -1, -1, -1, -1 // so that a missing field is seen
	for field := range t.fields() {
		switch field {
		case 1:
			h.kind = t.int()
		case 2:
			h.size = t.int()
		case 3:
			h.compressedSize = t.int()
		case 4:
			h.checksum, h.hasChecksum = uint32(t.int()), true
		case 5:
			readInts(t, &h.values, &h.encoding, &h.levelEncoding)
		case 7:
			readInts(t, &h.values, &h.encoding)
		case 8:
			h.readVersion2(t)
		}
	}
	shorter := min(h.size, h.compressedSize)
	switch {
	case t.err != nil:
		return h, t.err
	case max(h.size, h.compressedSize) > MaxPage:
		return h, fmt.Errorf("a page of %d bytes is above the limit of %d", max(h.size, h.compressedSize), MaxPage)
	case h.kind == pageIndex && shorter >= 0:
	case min(shorter, h.values, h.repetitionBytes, h.definitionBytes) < 0 || h.repetitionBytes > shorter-h.definitionBytes:
		return h, malformed("the sizes in a page's header disagree")
	}
	return h, nil
}

// readInts reads the first fields of a struct.
func readInts(t *thrift, into ...*int64) {
	for field := range t.fields() {
		if field >= 1 && field <= int64(len(into)) {
			*into[field-1] = t.int()
		}
	}
}

func (h *pageHeader) readVersion2(t *thrift) {
	for field := range t.fields() {
		switch field {
		case 1:
			h.values = t.int()
		case 4:
			h.encoding = t.int()
		case 5:
			h.definitionBytes = t.int()
		case 6:
			h.repetitionBytes = t.int()
		case 7:
			h.uncompressed = !t.bool()
		}
	}
}

// compressedPages holds the buffers in which pages wait to be decompressed.
var compressedPages = sync.Pool{New: func() any { return new([]byte) }}

// largePages is held while a page above largePage bytes is in such a buffer, so that there is one at a time.
var largePages sync.Mutex

const largePage = 4 << 20

// readPage reads what follows a header into page or a larger buffer, checks it and decompresses it.
func readPage(w *window, h pageHeader, codec int64, page []byte) ([]byte, error) {
	if h.compressedSize > w.end-w.offset() {
		return nil, malformed("a page goes past the end of the file")
	}
	if codec == codecNone || h.uncompressed {
		page = resize(page, int(h.compressedSize))
		return page, readChecked(w, h, page)
	}
	decompress := decompressors[codec]
	if decompress == nil {
		return nil, fmt.Errorf("its codec, number %d, is not one of snappy, gzip, brotli, zstd and LZ4_RAW", codec)
	}
	held := compressedPages.Get().(*[]byte)
	defer compressedPages.Put(held)
	if h.compressedSize > largePage {
		largePages.Lock()
		defer largePages.Unlock()
		large, err := host.Allocate(h.compressedSize) // the collector would free it late
		if err != nil {
			return nil, err
		}
		defer host.Free(large)
		held = &large
	}
	*held = resize(*held, int(h.compressedSize))
	if err := readChecked(w, h, *held); err != nil {
		return nil, err
	}
	page = resize(page, int(h.size))
	levels := copy(page, (*held)[:h.repetitionBytes+h.definitionBytes])
	if levels == len(page) {
		return page, nil
	}
	n, err := decompress(page[levels:len(page):len(page)], (*held)[levels:])
	if err != nil {
		return nil, malformed("a page cannot be decompressed: %v", err)
	} else if levels+n != len(page) {
		return nil, malformed("a page does not expand to the %d bytes that its header gives", len(page))
	}
	return page, nil
}

func readChecked(w *window, h pageHeader, stored []byte) error {
	at := w.offset()
	if err := w.read(stored); err != nil {
		return err
	} else if h.hasChecksum && crc32.ChecksumIEEE(stored) != h.checksum {
		return fmt.Errorf("it is damaged: the page at byte %d has a wrong checksum", at)
	}
	return nil
}

const (
	codecNone   = 0
	codecSnappy = 1
	codecGzip   = 2
	codecBrotli = 4
	codecZstd   = 6
	codecLZ4Raw = 7
)

// decompressors return the size that src expands to, and fill dst if that is its length.
var decompressors = map[int64]func(dst, src []byte) (int, error){
	codecSnappy: func(dst, src []byte) (int, error) {
		n, err := s2.DecodedLen(src)
		if err == nil && n == len(dst) {
			_, err = s2.Decode(dst, src)
		}
		return n, err
	},
	codecGzip: func(dst, src []byte) (int, error) {
		stream, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return 0, err
		}
		return drain(dst, stream)
	},
	codecBrotli: func(dst, src []byte) (int, error) { return drain(dst, brotli.NewReader(bytes.NewReader(src))) },
	codecZstd: func(dst, src []byte) (int, error) {
		decoder, err := zstdDecoder()
		if err != nil {
			return 0, err
		}
		expanded, err := decoder.DecodeAll(src, dst[:0])
		return len(expanded), err
	},
	codecLZ4Raw: func(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) },
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// drain fills dst, and reads on to the stream's end, where its own checksum is.
func drain(dst []byte, stream io.Reader) (int, error) {
	n, err := io.ReadFull(stream, dst)
	extra, failed := io.Copy(io.Discard, io.LimitReader(stream, 1))
	return n + int(extra), errors.Join(err, failed)
}
