package parquet

import (
	"encoding/binary"
	"fmt"
	"io"
	"iter"
)

// window reads a file forwards through a buffer.
type window struct {
	from      io.ReaderAt
	next, end int64  // the offset after unread, and where reading stops
	unread    []byte // a part of buffer
	buffer    []byte
	// wanted is the offset up to which the reader expects to go. A refill stops there, unless it is already past it.
	wanted int64
}

const (
	leastRefill = 256
	mostRefill  = 1 << 20
)

func (w *window) offset() int64 { return w.next - int64(len(w.unread)) }

// seek moves to an offset, and keeps the buffer if that holds it.
func (w *window) seek(offset int64) {
	if ahead := offset - w.offset(); ahead >= 0 && ahead <= int64(len(w.unread)) {
		w.unread = w.unread[ahead:]
	} else {
		w.next, w.unread = offset, nil
	}
}

func (w *window) refill() error {
	n := min(max(w.wanted-w.next, leastRefill), mostRefill, w.end-w.next)
	w.buffer = resize(w.buffer, int(max(n, 1)))
	err := w.fetch(w.buffer)
	if err == nil {
		w.unread = w.buffer
	}
	return err
}

func (w *window) fetch(p []byte) error {
	if int64(len(p)) > w.end-w.next {
		return malformed("it ends in the middle of a page or of its metadata")
	}
	n, err := w.from.ReadAt(p, w.next)
	if w.next += int64(n); n == len(p) {
		return nil
	}
	return fmt.Errorf("at byte %d: %w", w.next, err)
}

// read fills p.
func (w *window) read(p []byte) error {
	for {
		n := copy(p, w.unread)
		if p, w.unread = p[n:], w.unread[n:]; len(p) == 0 {
			return nil
		} else if len(p) >= mostRefill/2 {
			return w.fetch(p)
		}
		if err := w.refill(); err != nil {
			return err
		}
	}
}

// resize returns n bytes, which are those of p if it has room.
func resize(p []byte, n int) []byte {
	if n > cap(p) {
		return make([]byte, n)
	}
	return p[:n]
}

// The types of Thrift's compact protocol.
const (
	thriftStop = iota
	thriftTrue
	thriftFalse
	thriftByte
	thriftI16
	thriftI32
	thriftI64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftStruct
)

const maxThriftDepth = 32

// thrift walks Thrift's compact protocol, and keeps nothing that it is not asked for. It stands before one value. After
// its first error, every value is zero and every loop ends.
type thrift struct {
	window
	kind  byte // of the value that it stands before; thriftStop once that is taken
	depth int
	err   error
}

func (t *thrift) fail(err error) {
	if t.err == nil {
		t.err, t.unread = err, nil
	}
}

func (t *thrift) byte() byte {
	if len(t.unread) == 0 {
		if t.err == nil {
			t.err = t.refill()
		}
		if t.err != nil {
			return 0
		}
	}
	b := t.unread[0]
	t.unread = t.unread[1:]
	return b
}

func (t *thrift) varint() (n uint64) {
	for shift := 0; shift < 7*binary.MaxVarintLen64; shift += 7 {
		b := t.byte()
		if n |= uint64(b&0x7f) << shift; b < 0x80 {
			return n
		}
	}
	t.fail(malformed("its metadata has a number that does not end"))
	return 0
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// length reads a number of bytes or elements, which cannot be more than the bytes that are left.
func (t *thrift) length() int64 {
	n := t.varint()
	if n > uint64(t.end-t.offset()) {
		t.fail(malformed("its metadata has a length that goes past its end"))
		return 0
	}
	return int64(n)
}

// take marks the value as read, and reports whether its type is in a range.
func (t *thrift) take(first, last byte) bool {
	if t.kind < first || t.kind > last {
		t.fail(malformed("its metadata has a field of the wrong type"))
	}
	t.kind = thriftStop
	return t.err == nil
}

func (t *thrift) bool() bool {
	value := t.kind == thriftTrue
	return t.take(thriftTrue, thriftFalse) && value
}

func (t *thrift) int() int64 {
	single := t.kind == thriftByte
	if !t.take(thriftByte, thriftI64) {
		return 0
	} else if single {
		return int64(int8(t.byte()))
	}
	return unzigzag(t.varint())
}

// string reads a text of at most limit bytes.
func (t *thrift) string(limit int64) string {
	if !t.take(thriftBinary, thriftBinary) {
		return ""
	}
	n := t.length()
	if n > limit {
		t.fail(fmt.Errorf("its metadata has a name of %d bytes, above the limit of %d", n, limit))
		return ""
	}
	text := make([]byte, n)
	if err := t.read(text); err != nil {
		t.fail(err)
	}
	return string(text)
}

// fields yields the number of each field of a struct, standing before its value. A value that is not read is skipped.
func (t *thrift) fields() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if !t.take(thriftStruct, thriftStruct) {
			return
		}
		for id := t.field(0); t.kind != thriftStop && yield(id); id = t.field(id) {
			t.skip()
		}
	}
}

// field moves to the value of the field that follows the one numbered previous, and returns its number.
func (t *thrift) field(previous int64) int64 {
	header := t.byte()
	if t.kind = header & 0xf; header>>4 == 0 && t.kind != thriftStop {
		return unzigzag(t.varint())
	}
	return previous + int64(header>>4)
}

// list reads the head of a list, and returns its length and the type of its elements.
func (t *thrift) list() (n int64, kind byte) {
	if !t.take(thriftList, thriftSet) {
		return 0, thriftStop
	}
	header := t.byte()
	if n = int64(header >> 4); n == 0xf {
		n = t.length()
	}
	return n, header & 0xf
}

// elements yields the index of each of a list's n elements, standing before it. One that is not read is skipped.
func (t *thrift) elements(n int64, kind byte) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i := int64(0); i < n && t.err == nil; i++ {
			if t.element(kind); !yield(i) {
				return
			}
			t.skip()
		}
	}
}

// element stands before an element of a list or a map.
func (t *thrift) element(kind byte) {
	switch t.kind = kind; kind {
	case thriftTrue, thriftFalse: // only a field has its boolean in its header
		t.kind = thriftByte
	case thriftStop:
		t.fail(malformed("its metadata has a list of no type"))
	}
}

// skip passes over the value, unless that has been read.
func (t *thrift) skip() {
	switch t.kind {
	case thriftStop, thriftTrue, thriftFalse:
	case thriftByte:
		t.byte()
	case thriftI16, thriftI32, thriftI64:
		t.varint()
	case thriftDouble:
		t.seek(min(t.offset()+8, t.end))
	case thriftBinary:
		n := t.length()
		t.seek(t.offset() + n)
	default:
		if t.depth++; t.depth > maxThriftDepth {
			t.fail(malformed("its metadata is nested too deeply"))
		} else {
			t.skipContainer()
		}
		t.depth--
	}
	t.kind = thriftStop
}

func (t *thrift) skipContainer() {
	switch t.kind {
	case thriftStruct:
		for t.field(0); t.kind != thriftStop; t.field(0) {
			t.skip()
		}
	case thriftMap:
		if n := t.length(); n > 0 {
			kinds := t.byte()
			for ; n > 0 && t.err == nil; n-- {
				t.element(kinds >> 4)
				t.skip()
				t.element(kinds & 0xf)
				t.skip()
			}
		}
	default:
		for n, kind := t.list(); n > 0 && t.err == nil; n-- {
			t.element(kind)
			t.skip()
		}
	}
}
