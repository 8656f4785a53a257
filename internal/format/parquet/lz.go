package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A page in snappy or LZ4_RAW is one block, which the libraries only decompress whole. Both are sequences of literal
// bytes and of copies of earlier output, so a large page is streamed here, with only the recent output at hand.

// lzHistory is how far back a copy may reach. LZ4 cannot go past 64 KiB, and Google's snappy does not.
const lzHistory = 1 << 20

type lzReader struct {
	src   *bufio.Reader
	parse func() error // reads the next instruction; io.EOF is the block's end
	err   error

	out  []byte // the recent output
	read int    // of it
	// The instruction at hand: some literal bytes, or a copy of a length from a distance back.
	literals, length, distance int
}

func newLZReader(src io.Reader) *lzReader {
	return &lzReader{src: bufio.NewReaderSize(src, refillBytes), out: make([]byte, 0, 2*lzHistory)}
}

func (z *lzReader) Read(p []byte) (int, error) {
	for z.read == len(z.out) {
		if z.err != nil {
			return 0, z.err
		} else if len(z.out) == cap(z.out) {
			z.out, z.read = append(z.out[:0], z.out[len(z.out)-lzHistory:]...), lzHistory
		}
		for z.err == nil && len(z.out) < cap(z.out) {
			z.err = z.step()
		}
	}
	n := copy(p, z.out[z.read:])
	z.read += n
	return n, nil
}

func (z *lzReader) step() error {
	end := len(z.out)
	switch room := cap(z.out) - end; {
	case z.literals > 0:
		n, err := io.ReadFull(z.src, z.out[end:end+min(z.literals, room)])
		z.out, z.literals = z.out[:end+n], z.literals-n
		return err
	case z.length == 0:
		return z.parse()
	case z.distance == 0 || z.distance > end:
		return fmt.Errorf("it refers to %d bytes back, where %d are kept", z.distance, end)
	default:
		last := end + min(z.length, room)
		for z.length -= last - end; len(z.out) < last; { // a copy that overlaps itself doubles each time
			repeated := z.out[end-z.distance:]
			z.out = append(z.out, repeated[:min(len(repeated), last-len(z.out))]...)
		}
		return nil
	}
}

// number reads an integer of some bytes, lowest first.
func (z *lzReader) number(bytes int) (n int, err error) {
	for i := 0; i < bytes && err == nil; i++ {
		var b byte
		b, err = z.src.ReadByte()
		n |= int(b) << (8 * i)
	}
	return n, err
}

// newSnappyReader follows format_description.txt of Google's snappy.
func newSnappyReader(src io.Reader) (io.Reader, error) {
	z := newLZReader(src)
	z.parse = func() error {
		tag, err := z.src.ReadByte()
		if err != nil {
			return err
		}
		switch high := int(tag >> 2); tag & 3 {
		case 0:
			if high >= 60 {
				high, err = z.number(high - 59)
			}
			z.literals = high + 1
		case 1:
			z.distance, err = z.number(1)
			z.length, z.distance = 4+high&7, z.distance|high>>3<<8
		case 2:
			z.length = high + 1
			z.distance, err = z.number(2)
		default:
			z.length = high + 1
			z.distance, err = z.number(4)
		}
		return err
	}
	_, err := binary.ReadUvarint(z.src) // the length, which the page's header gives too
	return z, err
}

// newLZ4Reader follows LZ4's block format, in which one token has the lengths of some literals and of the copy after them.
func newLZ4Reader(src io.Reader) (io.Reader, error) {
	z := newLZReader(src)
	extended := func(n int) (_ int, err error) {
		for more := n == 15; more && err == nil; {
			var b byte
			b, err = z.src.ReadByte()
			if n, more = n+int(b), b == 255; errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
		}
		return n, err
	}
	var token byte
	var copyIsNext bool
	z.parse = func() (err error) {
		if copyIsNext = !copyIsNext; copyIsNext {
			if token, err = z.src.ReadByte(); err == nil {
				z.literals, err = extended(int(token >> 4))
			}
		} else if z.distance, err = z.number(2); err == nil {
			z.length, err = extended(int(token & 15))
			z.length += 4
		}
		return err
	}
	return z, nil
}
