package tiff

import (
	"bufio"
	gif "compress/lzw"
	"encoding/binary"
	"io"
	"math"
	"sync"

	"golang.org/x/image/tiff/lzw"

	"outcore/internal/format"
)

// newLZWReader also reads what early versions of libtiff wrote, which is GIF's variant.
func newLZWReader(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if start, _ := buffered.Peek(2); len(start) == 2 && start[0] == 0 && start[1]&1 == 1 {
		return gif.NewReader(buffered, gif.LSB, 8), nil
	}
	return lzw.NewReader(buffered, lzw.MSB, 8), nil
}

const (
	lzwClear = 256
	lzwEnd   = 257
	lzwCodes = 4096
)

// lzwString is what a code stands for: a range of the output, whose first eight bytes are at hand.
type lzwString struct {
	head          uint64
	start, length uint32
}

// lzwTable has a spare entry, in which the strings are made that a full table has no room for.
type lzwTable [lzwCodes + 1]lzwString

var lzwTables = sync.Pool{New: func() any {
	table := new(lzwTable)
	for b := range lzwClear {
		table[b] = lzwString{head: uint64(b), length: 1}
	}
	return table
}}

// decodeLZW fills dst from the start of a segment. It is several times as fast as a reader, which goes a byte at a time:
// here a short string is one store whether it is a literal or not, and a long one is a copy of earlier output.
func decodeLZW(dst, src []byte) error {
	if len(src) < 2 || src[0] != lzwClear>>1 || len(dst) > math.MaxInt32 {
		return format.ErrWrongSize
	}
	table := lzwTables.Get().(*lzwTable)
	defer lzwTables.Put(table)
	// The string that is open is the previous one, and still lacks its last byte: the first of the string that follows.
	open, width, previous := uint(lzwEnd), uint(9), uint32(0)
	for bit, out := uint(0), 0; out < len(dst); {
		var word uint32
		if at := bit >> 3; at+4 <= uint(len(src)) {
			word = binary.BigEndian.Uint32(src[at:])
		} else if bit+width <= 8*uint(len(src)) {
			var padded [4]byte
			copy(padded[:], src[at:])
			word = binary.BigEndian.Uint32(padded[:])
		} else {
			return format.ErrWrongSize
		}
		code := uint(word<<(bit&7)>>((32-width)&31)) % lzwCodes
		if bit += width; code == lzwClear {
			open, width = lzwEnd, 9
			continue
		} else if code == lzwEnd || code > open {
			return format.ErrWrongSize
		}
		table[open].head |= table[code].head & 0xff << (8 * previous)
		s := table[code]
		if s.length <= 8 && out+8 <= len(dst) {
			binary.LittleEndian.PutUint64(dst[out:], s.head)
		} else {
			s.copyTo(dst, out)
		}
		if open = min(open+1, lzwCodes); open+1 == 1<<(width&31) && width < 12 {
			width++
		}
		table[open] = lzwString{s.head, uint32(out), s.length + 1}
		out, previous = out+int(s.length), s.length
	}
	return nil
}

// copyTo writes as much of the string as fits. Its last byte may be the first that is written.
func (s lzwString) copyTo(dst []byte, out int) {
	if s.length <= 8 {
		var head [8]byte
		binary.LittleEndian.PutUint64(head[:], s.head)
		copy(dst[out:], head[:s.length])
	} else if last := out + copy(dst[out:], dst[s.start:s.start+s.length-1]); last < len(dst) {
		dst[last] = dst[s.start+s.length-1]
	}
}
