package hdf5

import (
	"bufio"
	"errors"
	"io"

	"outcore/internal/format"
)

// LZF is a sequence of tokens. A first byte below 32 starts that many literals and one more. Any other starts a match: its
// top three bits are the length, which goes on in another byte if they are all set, and the rest and one more byte the distance.
const (
	lzfWindow       = 1 << 13
	lzfLongestToken = 33
)

var errLZF = errors.New("it is damaged: its lzf data is corrupt")

var lzf = format.Filter{
	Whole: func(dst, src []byte) error {
		if written, read := decodeLZF(dst, 0, src); written != len(dst) || read != len(src) {
			return errLZF
		}
		return nil
	},
	Stream: format.InOrder(newLZFReader),
}

// decodeLZF decodes tokens to dst, which has some bytes already, up to the first that is incomplete, does not fit or
// refers to before the start. It returns how many bytes dst then has, and how many of src were used.
func decodeLZF(dst []byte, written int, src []byte) (_, read int) {
	for read+1 < len(src) {
		first, next := int(src[read]), read+1
		if first < 32 {
			if next+first >= len(src) || written+first >= len(dst) {
				break
			}
			written, read = written+copy(dst[written:], src[next:next+first+1]), next+first+1
			continue
		}
		length := first>>5 + 2
		if first>>5 == 7 {
			length, next = length+int(src[next]), next+1
		}
		if next == len(src) || written+length > len(dst) {
			break
		}
		from := written - (first&31<<8 + int(src[next]) + 1)
		if from < 0 {
			break
		}
		for end := written + length; written < end; {
			written += copy(dst[written:end], dst[from:written])
		}
		read = next + 1
	}
	return written, read
}

func newLZFReader(r io.Reader) (io.Reader, error) {
	in, out, written := bufio.NewReaderSize(r, 32<<10), make([]byte, 8*lzfWindow), 0
	return &format.Pulled{Next: func() ([]byte, error) {
		if _, err := in.Peek(lzfLongestToken); err != nil && (!errors.Is(err, io.EOF) || in.Buffered() == 0) {
			return nil, err
		}
		src, _ := in.Peek(in.Buffered())
		var read int
		kept := copy(out, out[max(written-lzfWindow, 0):written])
		if written, read = decodeLZF(out, kept, src); read == 0 {
			return nil, errLZF
		}
		_, err := in.Discard(read)
		return out[kept:written], err
	}}, nil
}
