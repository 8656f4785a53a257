// Package blosc decompresses the chunks of Blosc version 1, one block at a time.
//
// A chunk is a header of 16 bytes, the offset of each block, and the blocks. A block is shuffled, and then compressed
// whole or as one stream for each byte of an element; each stream follows its length.
package blosc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	headerBytes = 16
	// maxBlock is four times the largest block that Blosc chooses by itself.
	maxBlock = 8 << 20

	byteShuffled = 1 << 0
	stored       = 1 << 1
	bitShuffled  = 1 << 2
	unsplit      = 1 << 4
)

var errCorrupt = errors.New("corrupt blosc data")

type reader struct {
	from                   *io.SectionReader
	flags                  byte
	element, total, block  int64
	next                   int64
	packed, mixed, decoded []byte
	unread                 []byte
}

// NewReader returns a reader of a chunk's contents.
func NewReader(from *io.SectionReader) (io.Reader, error) {
	var h [headerBytes]byte
	if _, err := from.ReadAt(h[:], 0); err != nil {
		return nil, fmt.Errorf("%w: it is truncated", errCorrupt)
	}
	number := func(at int) int64 { return int64(binary.LittleEndian.Uint32(h[at:])) }
	r := &reader{from: from, flags: h[2], element: int64(h[3]), total: number(4), block: number(8)}
	switch {
	case h[0] != 2 || r.flags&(1<<3) != 0:
		return nil, fmt.Errorf("version %d of the blosc format is not supported", h[0])
	case number(12) != from.Size():
		return nil, fmt.Errorf("%w: its header says %d bytes, and it has %d", errCorrupt, number(12), from.Size())
	case r.flags&stored != 0 || r.total == 0:
		return io.NewSectionReader(from, headerBytes, r.total), nil
	case r.element == 0 || r.block == 0 || r.flags>>5 > 4:
		return nil, errCorrupt
	case min(r.block, r.total) > maxBlock:
		return nil, fmt.Errorf("a blosc block of %d bytes is above the limit of %d", r.block, maxBlock)
	}
	return r, nil
}

func (r *reader) Read(p []byte) (n int, err error) {
	if len(r.unread) == 0 {
		size := min(r.block, r.total-r.next*r.block)
		if size <= 0 {
			return 0, io.EOF
		} else if int64(len(p)) >= size {
			return int(size), r.decode(p[:size])
		}
		r.unread = grow(&r.decoded, size)
		if err := r.decode(r.unread); err != nil {
			return 0, err
		}
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func grow(buf *[]byte, size int64) []byte {
	if int64(cap(*buf)) < size {
		*buf = make([]byte, size)
	}
	return (*buf)[:size]
}

func (r *reader) number(at int64) (int64, error) {
	var b [4]byte
	_, err := r.from.ReadAt(b[:], at)
	return int64(binary.LittleEndian.Uint32(b[:])), err
}

func (r *reader) decode(block []byte) error {
	size, streams, mixed := int64(len(block)), int64(1), block
	if r.flags&unsplit == 0 && r.element <= 16 && size/r.element >= 128 && size == r.block {
		streams = r.element
	}
	unshuffle := map[byte]func(dst, src []byte, element int){byteShuffled: UnshuffleBytes, bitShuffled: unshuffleBits}[r.flags&(byteShuffled|bitShuffled)]
	if unshuffle != nil {
		mixed = grow(&r.mixed, size)
	}
	at, err := r.number(headerBytes + 4*r.next)
	r.next++
	for i := int64(0); i < streams && err == nil; i++ {
		var length int64
		dst := mixed[i*(size/streams):][:size/streams]
		if length, err = r.number(at); err != nil || length > size || size%streams != 0 {
			return errors.Join(errCorrupt, err)
		} else if length == int64(len(dst)) {
			_, err = r.from.ReadAt(dst, at+4)
		} else if _, err = r.from.ReadAt(grow(&r.packed, length), at+4); err == nil {
			err = decompress(r.flags>>5, dst, r.packed[:length])
		}
		at += 4 + length
	}
	if err != nil {
		return fmt.Errorf("%w: %v", errCorrupt, err) //nolint:errorlint // an io.EOF inside must not pass for the end
	} else if unshuffle != nil {
		unshuffle(block, mixed, int(r.element))
	}
	return nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderLowmem(true))
})

// decompress fills dst exactly.
func decompress(compressor byte, dst, src []byte) (err error) {
	var n int
	switch compressor {
	case 0:
		n = decompressLZ(dst, src)
	case 1:
		n, err = lz4.UncompressBlock(src, dst)
	case 2:
		if n, err = snappy.DecodedLen(src); n == len(dst) {
			_, err = snappy.Decode(dst, src)
		}
	case 3:
		var stream io.Reader
		if stream, err = zlib.NewReader(bytes.NewReader(src)); err == nil {
			if n, err = io.ReadFull(stream, dst); err == nil {
				var more int64
				more, err = io.Copy(io.Discard, io.LimitReader(stream, 1)) // which checks its checksum too
				n += int(more)
			}
		}
	default:
		var out []byte
		decoder, _ := zstdDecoder()
		out, err = decoder.DecodeAll(src, dst[:0:len(dst)])
		n = len(out)
	}
	if err == nil && n != len(dst) {
		err = errors.New("a block has the wrong length")
	}
	return err
}

// decompressLZ decodes BloscLZ, and returns the length or -1. A control byte below 32 starts that many literals and
// one more. Any other is a match: its top three bits are the length and the rest the top of the distance, and either
// goes on in further bytes when it is at its greatest.
func decompressLZ(dst, src []byte) int {
	n, in := 0, 0
	next := func() int {
		if in++; in > len(src) {
			return 0
		}
		return int(src[in-1])
	}
	for control := next() & 31; in <= len(src); control = next() {
		if control < 32 {
			if in+control >= len(src) || n+control >= len(dst) {
				return -1
			}
			n, in = n+copy(dst[n:], src[in:in+control+1]), in+control+1
			continue
		}
		length := control>>5 + 2
		for more := 255; control>>5 == 7 && more == 255; length += more {
			more = next()
		}
		distance := control&31<<8 + next() + 1
		if distance == 1<<13 {
			distance += next() << 8
			distance += next()
		}
		if in > len(src) || distance > n || n+length > len(dst) {
			return -1
		}
		for from, end := n-distance, n+length; n < end; {
			n += copy(dst[n:end], dst[from:n])
		}
	}
	return n
}

// UnshuffleBytes gathers each element from the planes of first bytes, second bytes and so on.
func UnshuffleBytes(dst, src []byte, element int) {
	count, done := len(src)/element, 0
	switch element {
	case 2, 4, 8:
		done = count &^ 7
		interleave(dst[:done*element], src, element, count)
	}
	for plane := range element {
		for i := done; i < count; i++ {
			dst[i*element+plane] = src[plane*count+i]
		}
	}
	copy(dst[count*element:], src[count*element:])
}

// interleave is UnshuffleBytes for eight elements at a time, from a word of each plane of count bytes.
func interleave(dst, src []byte, element, count int) {
	const bytes, pairs, halves = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff
	get := func(plane, i int) uint64 { return binary.LittleEndian.Uint64(src[plane*count+i:]) }
	put := func(a, b uint64) {
		binary.LittleEndian.PutUint64(dst, a)
		binary.LittleEndian.PutUint64(dst[8:], b)
		dst = dst[16:]
	}
	for i := 0; len(dst) > 0; i += 8 {
		a, b := exchange(get(0, i), get(1, i), 8, bytes)
		if element == 2 {
			a, b = exchange(a, b, 16, pairs)
			put(exchange(a, b, 32, halves))
			continue
		}
		c, d := exchange(get(2, i), get(3, i), 8, bytes)
		a, c = exchange(a, c, 16, pairs)
		b, d = exchange(b, d, 16, pairs)
		if element == 4 {
			a, b = exchange(a, b, 32, halves)
			c, d = exchange(c, d, 32, halves)
			put(a, c)
			put(b, d)
			continue
		}
		e, f := exchange(get(4, i), get(5, i), 8, bytes)
		g, h := exchange(get(6, i), get(7, i), 8, bytes)
		e, g = exchange(e, g, 16, pairs)
		f, h = exchange(f, h, 16, pairs)
		a, e = exchange(a, e, 32, halves)
		b, f = exchange(b, f, 32, halves)
		c, g = exchange(c, g, 32, halves)
		d, h = exchange(d, h, 32, halves)
		put(a, b)
		put(c, d)
		put(e, f)
		put(g, h)
	}
}

// exchange swaps the odd fields of a with the even fields of b, which mask covers.
func exchange(a, b uint64, width uint, mask uint64) (_, _ uint64) {
	differing := (a>>width ^ b) & mask
	return a ^ differing<<width, b ^ differing
}

// unshuffleBits gathers each element from planes of single bits. Blosc leaves a block as it is unless its elements are
// a multiple of eight.
func unshuffleBits(dst, src []byte, element int) {
	groups := len(src) / element / 8
	if len(src)/element%8 != 0 {
		groups = 0
	}
	for group := range groups {
		for b := range element {
			var square uint64
			for bit := range 8 {
				square |= uint64(src[(8*b+bit)*groups+group]) << (8 * bit)
			}
			for _, swap := range [...]struct{ mask, shift uint64 }{{0x00aa00aa00aa00aa, 7}, {0x0000cccc0000cccc, 14}, {0xf0f0f0f0, 28}} {
				t := (square ^ square>>swap.shift) & swap.mask
				square ^= t ^ t<<swap.shift
			}
			for i := range 8 {
				dst[(8*group+i)*element+b] = byte(square >> (8 * i))
			}
		}
	}
	copy(dst[8*groups*element:], src[8*groups*element:])
}
