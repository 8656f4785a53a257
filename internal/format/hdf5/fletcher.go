package hdf5

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"outcore/internal/format"
)

// fletcher32 checks and drops the checksum at the end of a chunk. h5py applies it last, and NetCDF first.
var fletcher32 = format.Filter{
	Encoded: func(size int64) int64 { return size + checksumBytes },
	Whole: func(dst, src []byte) error {
		if len(src) != len(dst)+checksumBytes {
			return format.ErrWrongSize
		}
		var sum fletcherSum
		sum.add(src[:copy(dst, src)])
		return sum.verify(src[len(dst):])
	},
	Stream: func(open format.Opener, size int64) (io.Reader, error) {
		if size < 0 {
			return format.AtRandom(verifiedSection)(open, size)
		}
		r, err := open()
		return &fletcherReader{from: r, left: size}, err
	},
}

// verifiedSection checks a whole chunk, and returns it without its checksum.
func verifiedSection(section *io.SectionReader) (io.Reader, error) {
	size := max(section.Size()-checksumBytes, 0)
	_, err := io.Copy(io.Discard, &fletcherReader{from: format.Buffered(section), left: size})
	return io.NewSectionReader(section, 0, size), err
}

// fletcherReader passes on some bytes, and checks the checksum that follows them.
type fletcherReader struct {
	from io.Reader
	left int64
	sum  fletcherSum
}

func (r *fletcherReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.left)]
	if err := format.ReadExactly(r.from, p); err != nil {
		return 0, err
	}
	r.sum.add(p)
	if r.left -= int64(len(p)); r.left > 0 {
		return len(p), nil
	}
	stored := make([]byte, checksumBytes)
	if err := format.ReadExactly(r.from, stored); err != nil {
		return 0, err
	}
	return len(p), r.sum.verify(stored)
}

const fletcherModulus = 0xffff

// fletcherSum is the sum of big-endian words of 16 bits, and the sum of those sums.
type fletcherSum struct {
	words, sums uint64
	odd         bool // the last word so far has only its first byte
}

func (s *fletcherSum) add(data []byte) {
	const batch = 1 << 20 // too few to overflow
	if s.odd && len(data) > 0 {
		s.words, s.sums, s.odd, data = s.words+uint64(data[0]), s.sums+uint64(data[0]), false, data[1:]
	}
	for len(data) > 0 {
		part, words, sums := data[:min(len(data), batch)], s.words, s.sums
		data = data[len(part):]
		for ; len(part) >= 8; part = part[8:] {
			four := binary.BigEndian.Uint64(part)
			a, b, c, d := four>>48, four>>32&0xffff, four>>16&0xffff, four&0xffff
			sums += 4*(words+a) + 3*b + 2*c + d
			words += a + b + c + d
		}
		for ; len(part) >= 2; part = part[2:] {
			words += uint64(binary.BigEndian.Uint16(part))
			sums += words
		}
		if s.odd = len(part) == 1; s.odd {
			words += uint64(part[0]) << 8
			sums += words
		}
		s.words, s.sums = words%fletcherModulus, sums%fletcherModulus
	}
}

// verify compares the sums with those stored, whose bytes were swapped before HDF5 1.6.3.
func (s *fletcherSum) verify(stored []byte) error {
	equals := func(words, sums uint16) bool {
		return uint64(words%fletcherModulus) == s.words%fletcherModulus && uint64(sums%fletcherModulus) == s.sums%fletcherModulus
	}
	words, sums := binary.LittleEndian.Uint16(stored), binary.LittleEndian.Uint16(stored[2:])
	if !equals(words, sums) && !equals(bits.ReverseBytes16(words), bits.ReverseBytes16(sums)) {
		return errors.New("it is damaged: its fletcher32 checksum is wrong")
	}
	return nil
}
