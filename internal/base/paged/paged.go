// Package paged guards a run of bytes with a checksum for each page, so that a reader can check a small part without
// reading the rest. Blocks and spills both have this form:
//
//	payload | a CRC-32C for each 4096 bytes of payload | footer
//
// The footer is the payload's length (8 bytes), the offset of the elements within it (4), the letters "ocp1", and a
// CRC-32C of those 16 bytes. Numbers are little-endian. Every CRC starts from the low 32 bits of the piece's number,
// so a piece in the wrong place fails too.
package paged

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"outcore/internal/base/meter"
	"outcore/internal/exec/kernel/crc"
	"outcore/internal/exec/strided"
)

const (
	pageBytes   = 4096
	footerBytes = 20
	magic       = "ocp1"
	// batchPages is how much is read between checks, so that it is checked while still in cache.
	batchPages = 64
	// aheadSums is how many checksums are read at once for a run of short reads, which would else take two calls each.
	aheadSums = 1024
)

// ErrDamaged is wrapped by every error that says that the bytes are not those that were written.
var ErrDamaged = errors.New("damaged data")

// Checksum continues a CRC-32C.
func Checksum(sum uint32, p []byte) uint32 { return crc.Update(sum, p) }

// TrailerBytes returns the length of what follows a payload of n bytes.
func TrailerBytes(n int64) int64 { return strided.CeilDiv(n, pageBytes)*4 + footerBytes }

// AppendTrailer appends what follows payload, whose elements start at body.
func AppendTrailer(trailer, payload []byte, body int, number int64) []byte {
	return appendFooter(appendSums(trailer, payload, number), len(payload), body, number)
}

// Write writes a payload that is all elements, and its trailer. Each stretch is summed while it is still in cache.
func Write(w io.Writer, payload []byte, number int64) error {
	const stretchBytes = 2 * batchPages * pageBytes
	trailer := make([]byte, 0, TrailerBytes(int64(len(payload))))
	for stretch := range slices.Chunk(payload, stretchBytes) {
		if _, err := w.Write(stretch); err != nil {
			return err
		}
		trailer = appendSums(trailer, stretch, number)
	}
	_, err := w.Write(appendFooter(trailer, len(payload), 0, number))
	return err
}

func appendSums(trailer, payload []byte, number int64) []byte {
	for at := 0; at < len(payload); at += pageBytes {
		page := payload[at:min(at+pageBytes, len(payload))]
		trailer = binary.LittleEndian.AppendUint32(trailer, Checksum(uint32(number), page))
	}
	return trailer
}

func appendFooter(trailer []byte, length, body int, number int64) []byte {
	footer := len(trailer)
	trailer = binary.LittleEndian.AppendUint64(trailer, uint64(length))
	trailer = binary.LittleEndian.AppendUint32(trailer, uint32(body))
	trailer = append(trailer, magic...)
	return binary.LittleEndian.AppendUint32(trailer, Checksum(uint32(number), trailer[footer:]))
}

// Reader reads a piece's elements, and checks every page that it touches. It is safe for concurrent use.
type Reader struct {
	from         io.ReaderAt
	seed         uint32
	body, length int64
}

// Open checks the footer of the size bytes in from.
func Open(from io.ReaderAt, size, number int64) (*Reader, error) {
	var footer [footerBytes]byte
	if size < footerBytes {
		return nil, fmt.Errorf("%w: it is missing or cut short (%d bytes)", ErrDamaged, size)
	}
	r := &Reader{from: from, seed: uint32(number)}
	if err := r.read(footer[:], size-footerBytes); err != nil {
		return nil, err
	}
	r.length, r.body = int64(binary.LittleEndian.Uint64(footer[:])), int64(binary.LittleEndian.Uint32(footer[8:]))
	if string(footer[12:16]) != magic || Checksum(r.seed, footer[:16]) != binary.LittleEndian.Uint32(footer[16:]) ||
		r.length < r.body || r.length > size || r.length+TrailerBytes(r.length) != size {
		return nil, fmt.Errorf("%w: its length or footer is wrong", ErrDamaged)
	}
	return r, nil
}

// Metered returns a reader of the same piece that counts the pages and checksums that it reads.
func (r *Reader) Metered(m *meter.Meter) *Reader {
	metered := *r
	metered.from = m.Watch(r.from)
	return &metered
}

// ReadAt reads from an offset counted from the first element.
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset > r.length-r.body-int64(len(p)) {
		return 0, fmt.Errorf("%w: it is shorter than its shape", ErrDamaged)
	}
	if err := r.readPages(p, offset+r.body); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Verify checks the whole payload, using buf.
func (r *Reader) Verify(buf []byte) error {
	for at := int64(0); at < r.length; at += int64(len(buf)) {
		if err := r.readPages(buf[:min(int64(len(buf)), r.length-at)], at); err != nil {
			return err
		}
	}
	return nil
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

type scratch struct {
	pages [batchPages * pageBytes]byte
	// sums has those of some pages of the reader that used it last.
	sums     [aheadSums * 4]byte
	of       *Reader
	from, to int64
}

// sumsOf returns the checksums of some pages. A read that follows another closely also reads those of the next pages.
func (s *scratch) sumsOf(r *Reader, page, count int64) ([]byte, error) {
	if s.of != r || page < s.from || page+count > s.to {
		to := page + count
		if s.of == r && page >= s.from && page < s.to+batchPages {
			to = min(page+aheadSums, strided.CeilDiv(r.length, pageBytes))
		}
		s.of = nil
		if err := r.read(s.sums[:(to-page)*4], r.length+page*4); err != nil {
			return nil, err
		}
		s.of, s.from, s.to = r, page, to
	}
	return s.sums[(page-s.from)*4:][:count*4], nil
}

// readPages reads whole pages straight into p, and a batch that p holds only in part through scratch.
func (r *Reader) readPages(p []byte, offset int64) error {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	for len(p) > 0 {
		page, skip := offset/pageBytes, offset%pageBytes
		end := min(strided.CeilDiv(offset+int64(len(p)), pageBytes), page+batchPages) * pageBytes
		pages := s.pages[:min(end, r.length)-page*pageBytes]
		direct := skip == 0 && len(pages) <= len(p)
		if direct {
			pages = p[:len(pages)]
		} else if skip > 0 && len(p) > len(s.pages) {
			pages = pages[:pageBytes] // one page brings the rest of a long read into line
		}
		sums, err := s.sumsOf(r, page, strided.CeilDiv(int64(len(pages)), pageBytes))
		if err = cmp.Or(err, r.read(pages, page*pageBytes)); err != nil {
			return err
		}
		for at := 0; at < len(pages); at += pageBytes {
			if Checksum(r.seed, pages[at:min(at+pageBytes, len(pages))]) != binary.LittleEndian.Uint32(sums[at/pageBytes*4:]) {
				s.of = nil
				return fmt.Errorf("%w: wrong checksum at byte %d", ErrDamaged, page*pageBytes+int64(at))
			}
		}
		n := len(pages)
		if !direct {
			n = copy(p, pages[skip:])
		}
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}

func (r *Reader) read(p []byte, offset int64) error {
	err := strided.ReadFull(r.from, p, offset)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it is cut short", ErrDamaged)
	}
	return err
}
