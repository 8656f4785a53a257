package parquet

import (
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"sync"

	"outcore/internal/format"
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
	// In version 1 the levels have encodings.
	definitionEncoding, repetitionEncoding int64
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
			readInts(t, &h.values, &h.encoding, &h.definitionEncoding, &h.repetitionEncoding)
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
	case h.kind < pageData || h.kind > pageDataV2:
		return h, malformed("a page has type number %d", h.kind)
	case h.compressedSize > t.end-t.offset():
		return h, malformed("a page goes past the end of the file")
	case h.kind == pageIndex && shorter >= 0:
	case min(shorter, h.values, h.repetitionBytes, h.definitionBytes) < 0, h.repetitionBytes > shorter-h.definitionBytes,
		max(h.size, h.values) > math.MaxInt32, h.kind != pageDataV2 && h.repetitionBytes+h.definitionBytes > 0:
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

// largePage is the size above which a page is streamed. Most writers make pages of about 1 MiB.
const largePage = 4 << 20

func (h *pageHeader) isData() bool  { return h.kind == pageData || h.kind == pageDataV2 }
func (h *pageHeader) isLarge() bool { return max(h.size, h.compressedSize) > largePage }

// compressedPages holds the buffers in which pages wait to be decompressed.
var compressedPages = sync.Pool{New: func() any { return new([]byte) }}

// readPage checks what follows a header and moves past it. Unless the page is large, its body is in the buffer.
func readPage(w *window, h pageHeader, codec int64, buffer *[]byte) (*body, error) {
	if h.uncompressed {
		codec = codecNone
	}
	if err := checkCodec(codec); err != nil {
		return nil, err
	} else if h.isLarge() {
		return streamPage(w, h, codec)
	} else if codec == codecNone {
		*buffer = resize(*buffer, int(h.compressedSize))
		return &body{data: *buffer}, readChecked(w, h, *buffer)
	}
	held := compressedPages.Get().(*[]byte)
	defer compressedPages.Put(held)
	*held = resize(*held, int(h.compressedSize))
	if err := readChecked(w, h, *held); err != nil {
		return nil, err
	}
	*buffer = resize(*buffer, int(h.size))
	page := *buffer
	if levels := copy(page, (*held)[:h.repetitionBytes+h.definitionBytes]); levels < len(page) {
		if err := codecs[codec].decompress(page[levels:len(page):len(page)], (*held)[levels:]); err != nil {
			return nil, malformed("a page cannot be decompressed: %v", err)
		}
	}
	return &body{data: page}, nil
}

func readChecked(w *window, h pageHeader, stored []byte) error {
	at := w.offset()
	if err := w.read(stored); err != nil {
		return err
	} else if h.hasChecksum && crc32.ChecksumIEEE(stored) != h.checksum {
		return errChecksum(at)
	}
	return nil
}

func errChecksum(page int64) error {
	return fmt.Errorf("it is damaged: the page at byte %d has a wrong checksum", page)
}

// streamPage returns the body of a large page. If that has a checksum it is read twice, as a task may use only its start.
func streamPage(w *window, h pageHeader, codec int64) (*body, error) {
	from, start, levels := w.from, w.offset(), h.repetitionBytes+h.definitionBytes
	if w.seek(start + h.compressedSize); h.hasChecksum {
		hash := crc32.NewIEEE()
		if _, err := io.Copy(hash, format.Buffered(io.NewSectionReader(from, start, h.compressedSize))); err != nil {
			return nil, err
		} else if hash.Sum32() != h.checksum {
			return nil, errChecksum(start)
		}
	}
	return &body{size: h.size, left: h.size, open: func() (io.Reader, error) {
		values, err := codecs[codec].stream(format.Buffered(io.NewSectionReader(from, start+levels, h.compressedSize-levels)))
		return io.MultiReader(io.NewSectionReader(from, start, levels), values), err
	}}, nil
}
