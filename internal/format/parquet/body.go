package parquet

import (
	"encoding/binary"
	"fmt"
	"io"

	"outcore/internal/format"
)

// body is what has not been decoded yet of a page. That of a large page is decompressed as it is needed.
type body struct {
	data []byte
	// Of a large page:
	size, left int64                     // the bytes that its stream has, and those of them that come after data
	open       func() (io.Reader, error) // starts the stream
	stream     io.Reader
	err        error // why the stream gave out
}

const refillBytes = 256 << 10

func (b *body) length() int64 { return int64(len(b.data)) + b.left }

// fill makes data hold n bytes, or all that are left. What was taken before stays as it is.
func (b *body) fill(n uint64) {
	if n <= uint64(len(b.data)) || b.left == 0 {
		return
	}
	if n = min(max(n, refillBytes), uint64(b.length())); n > MaxHeld {
		b.err, b.left = fmt.Errorf("a page has levels or a run of %d bytes, above the limit of %d", n, MaxHeld), 0
		return
	}
	data := make([]byte, n)
	if b.pull(data[copy(data, b.data):]); b.err == nil {
		b.data = data
	}
}

// pull fills p from the stream.
func (b *body) pull(p []byte) {
	var err error
	if b.stream == nil {
		if b.stream, err = b.open(); err == nil {
			_, err = io.CopyN(io.Discard, b.stream, b.size-b.left)
		}
	}
	if err == nil {
		err = format.ReadExactly(b.stream, p)
	}
	if b.left -= int64(len(p)); err == nil && b.left == 0 {
		err = requireEnd(b.stream)
	}
	if err != nil {
		b.err, b.left = fmt.Errorf("a page cannot be decompressed: %w", err), 0
	}
}

// take returns the next n bytes, or as many as there are.
func (b *body) take(n uint64) []byte {
	b.fill(n)
	taken := b.data[:min(n, uint64(len(b.data)))]
	b.data = b.data[len(taken):]
	return taken
}

// read fills dst, and reports whether it could.
func (b *body) read(dst []byte) bool {
	if int64(len(dst)) > b.length() {
		return false
	}
	n := copy(dst, b.data)
	if b.data = b.data[n:]; n < len(dst) {
		b.pull(dst[n:])
	}
	return b.err == nil
}

func (b *body) uvarint() (uint64, bool) {
	b.fill(binary.MaxVarintLen64)
	value, n := binary.Uvarint(b.data)
	b.data = b.data[max(n, 0):]
	return value, n > 0
}

// sized takes a part that starts with its length.
func (b *body) sized() (*body, error) {
	prefix := b.take(4)
	if len(prefix) < 4 || int64(binary.LittleEndian.Uint32(prefix)) > b.length() {
		return nil, errShortPage
	}
	return &body{data: b.take(uint64(binary.LittleEndian.Uint32(prefix)))}, nil
}

// fork returns a body of its own that starts some bytes on.
func (b *body) fork(skip int64) *body {
	held := min(skip, int64(len(b.data)))
	return &body{data: b.data[held:], size: b.size, left: b.left - (skip - held), open: b.open}
}
