package format

import (
	"fmt"
	"io"
	"slices"
	"sync"

	"outcore/internal/base/fault"
)

// MaxHeld is the most bytes that a filter may hold, beyond the task's own memory.
const MaxHeld = 16 << 20

// Filter undoes one step of a chunk's encoding, such as a compressor, a checksum or a predictor. It has Stream, Whole
// or both. With Whole alone, a chunk may have at most MaxHeld bytes.
type Filter struct {
	// Stream returns a reader of the decoded bytes, whose size is given, or is -1 where it cannot be known. Each call of
	// open starts the encoded bytes anew, as an *io.SectionReader where it can.
	Stream func(open Opener, size int64) (io.Reader, error)
	// Whole decodes src, which it must not change, and fails unless that fills dst exactly.
	Whole func(dst, src []byte) error
	// Encoded returns the size that it makes of some bytes. It is nil for a compressor.
	Encoded func(size int64) int64
}

// Opener returns a reader that is at the start of some bytes.
type Opener func() (io.Reader, error)

// SameSize is Encoded for a filter that only rearranges or replaces bytes.
func SameSize(size int64) int64 { return size }

// InOrder makes a filter's Stream of a decoder that reads its input once, from the start.
func InOrder(decode func(io.Reader) (io.Reader, error)) func(Opener, int64) (io.Reader, error) {
	return func(open Opener, _ int64) (io.Reader, error) {
		r, err := open()
		if err != nil {
			return nil, err
		} else if section, ok := r.(*io.SectionReader); ok {
			r = Buffered(section)
		}
		return decode(r)
	}
}

// AtRandom makes a filter's Stream of a decoder that needs a section, which takes holding what another filter has made.
func AtRandom(decode func(*io.SectionReader) (io.Reader, error)) func(Opener, int64) (io.Reader, error) {
	return func(open Opener, _ int64) (io.Reader, error) {
		r, err := open()
		if err != nil {
			return nil, err
		} else if section, ok := r.(*io.SectionReader); ok {
			return decode(section)
		}
		data, err := hold(r)
		if err != nil {
			return nil, err
		}
		return decode(sectionOf(data))
	}
}

func hold(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxHeld+1))
	if len(data) > MaxHeld {
		err = fmt.Errorf("it expands past the %d bytes that can pass between two codecs", MaxHeld)
	}
	return data, err
}

// Decode undoes the filters of a chunk whose size is not known, and is at most MaxHeld.
func Decode(filters []Filter, encoded []byte) (_ []byte, err error) {
	defer fault.Contain(&err)
	r, err := pipeline{filters: filters}.stream(sectionOf(encoded))
	if err != nil {
		return nil, err
	}
	return hold(r)
}

// pipeline is a chunk's filters, and the size of what each was applied to, as far as that is known.
type pipeline struct {
	filters []Filter
	sizes   []int64
}

func newPipeline(filters []Filter, size int64) pipeline {
	p := pipeline{filters, make([]int64, 0, len(filters))}
	for _, f := range filters {
		if p.sizes = append(p.sizes, size); f.Encoded == nil {
			break
		}
		size = f.Encoded(size)
	}
	return p
}

// stream returns a reader of a chunk's elements.
func (p pipeline) stream(encoded *io.SectionReader) (io.Reader, error) { return p.undo(0, encoded) }

// undo returns a reader of what filter i was applied to.
func (p pipeline) undo(i int, encoded *io.SectionReader) (io.Reader, error) {
	if i == len(p.filters) {
		return io.NewSectionReader(encoded, 0, encoded.Size()), nil
	}
	f, size := p.filters[i], int64(-1)
	if i < len(p.sizes) {
		size = p.sizes[i]
	}
	open := func() (io.Reader, error) { return p.undo(i+1, encoded) }
	if f.Stream != nil {
		return f.Stream(open, size)
	} else if size < 0 || size > MaxHeld {
		return nil, fmt.Errorf("one of its codecs is supported only before the compressor, and in chunks of at most %d bytes", MaxHeld)
	}
	return AtRandom(func(section *io.SectionReader) (io.Reader, error) {
		src, err := hold(section)
		if err != nil {
			return nil, err
		}
		dst := make([]byte, size)
		return sectionOf(dst), f.Whole(dst, src)
	})(open, size)
}

// buffers hold chunks between two filters.
var buffers = sync.Pool{New: func() any { return new([2][]byte) }}

// decode decodes a chunk straight to its place, where a stream would copy it several times. It leaves to the stream a
// chunk that takes buffers above some size, and one that does not decode, so that a fault has one message.
func (p pipeline) decode(dst []byte, encoded *io.SectionReader, most int64) (done bool, err error) {
	defer func() {
		if recover() != nil { // the stream reports it
			done, err = false, nil
		}
	}()
	known := len(p.sizes)
	if known == 0 || encoded.Size() > most || slices.ContainsFunc(p.sizes[1:], func(size int64) bool { return size > most }) {
		return false, nil
	}
	outer, err := p.undo(known, encoded) // what follows the compressor is most often a checksum
	section, isSection := outer.(*io.SectionReader)
	if err != nil || !isSection {
		return false, err
	}
	pair := buffers.Get().(*[2][]byte)
	defer buffers.Put(pair)
	buffer := func(i int, size int64) []byte {
		pair[i%2] = slices.Grow(pair[i%2][:0], int(size))
		return pair[i%2][:size]
	}
	src := bytesOf(section)
	if src == nil {
		src = buffer(known, section.Size())
		if err := ReadExactly(section, src); err != nil {
			return false, err
		}
	}
	for i := known - 1; i >= 0; i-- {
		out := dst
		if i > 0 {
			out = buffer(i, p.sizes[i])
		}
		if !p.filters[i].decodes(out, src) {
			return false, nil
		}
		src = out
	}
	return true, nil
}

// decodes reports whether src decodes to exactly fill dst.
func (f Filter) decodes(dst, src []byte) bool {
	if f.Whole != nil {
		return f.Whole(dst, src) == nil
	}
	stream, err := f.Stream(func() (io.Reader, error) { return sectionOf(src), nil }, int64(len(dst)))
	if err != nil || ReadExactly(stream, dst) != nil {
		return false
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(stream, 1)) // reading on to the end checks any checksum there
	return extra == 0 && err == nil
}
