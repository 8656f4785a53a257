package format

import (
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"outcore/internal/format/blosc"
)

// The compressors that several formats use.
var (
	Gzip  = Filter{Stream: InOrder(func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) })}
	Zlib  = Filter{Stream: InOrder(func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) })}
	Bzip2 = Filter{Stream: InOrder(func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil })}
	Blosc = Filter{Stream: AtRandom(blosc.NewReader)}
	Zstd  = Filter{Stream: InOrder(NewZstdReader), Whole: func(dst, src []byte) error {
		if !DecodeZstd(dst, src) {
			return ErrWrongSize
		}
		return nil
	}}
)

// ErrWrongSize is a filter's error for a chunk that does not decode to the size that is expected.
var ErrWrongSize = errors.New("it is damaged: it does not decode to the size that its shape needs")

// maxShuffled is the size of the largest element.
const maxShuffled = 16

// Shuffle undoes the filter that puts the first bytes of all elements first, then their second bytes, and so on. Bytes
// after the last whole element stay where they are.
func Shuffle(element int) Filter {
	return Filter{
		Encoded: SameSize,
		Whole: func(dst, src []byte) error {
			if len(dst) != len(src) {
				return ErrWrongSize
			}
			blosc.UnshuffleBytes(dst, src, max(element, 1))
			return nil
		},
		Stream: func(open Opener, size int64) (io.Reader, error) {
			if element <= 1 {
				return open()
			} else if size >= 0 && element <= maxShuffled {
				return newUnshuffler(open, size, element)
			}
			return AtRandom(func(section *io.SectionReader) (io.Reader, error) {
				src, err := hold(section)
				dst := make([]byte, len(src))
				blosc.UnshuffleBytes(dst, src, element)
				return sectionOf(dst), err
			})(open, size)
		},
	}
}

// unshuffler reads a shuffled chunk that is too large to hold, through one stream for each plane of bytes.
type unshuffler struct {
	planes          []io.Reader
	left            int64 // elements
	mixed, elements []byte
	unread          []byte
}

func newUnshuffler(open Opener, size int64, element int) (io.Reader, error) {
	const batch = 16 << 10 // elements
	u := &unshuffler{left: size / int64(element), mixed: make([]byte, batch*element), elements: make([]byte, batch*element)}
	for plane := range int64(element) {
		r, err := open()
		if section, ok := r.(*io.SectionReader); ok && err == nil {
			_, err = section.Seek(plane*u.left, io.SeekStart)
		} else if err == nil {
			_, err = io.CopyN(io.Discard, r, plane*u.left)
		}
		if err != nil {
			return nil, fmt.Errorf("undoing its shuffle: %w", err)
		}
		u.planes = append(u.planes, r)
	}
	return u, nil
}

func (u *unshuffler) Read(p []byte) (int, error) {
	if len(u.unread) == 0 {
		element := len(u.planes)
		count := int(min(u.left, int64(len(u.mixed)/element)))
		if count == 0 {
			return u.planes[element-1].Read(p)
		}
		for i, plane := range u.planes {
			if err := ReadExactly(plane, u.mixed[i*count:][:count]); err != nil {
				return 0, err
			}
		}
		u.unread, u.left = u.elements[:count*element], u.left-int64(count)
		blosc.UnshuffleBytes(u.unread, u.mixed[:count*element], element)
	}
	n := copy(p, u.unread)
	u.unread = u.unread[n:]
	return n, nil
}
