package parquet

import "encoding/binary"

var errShortPage = malformed("a page has fewer values than its header says")

// integers decodes a run of numbers, as many at a time as it is asked for. A few bytes can stand for millions of them.
type integers interface{ decode(dst []uint64) error }

// unpack reads numbers of a width from a bit of src on, low bits first. It reports whether src has them all.
func unpack(dst []uint64, src []byte, bit, width uint64) bool {
	if bit+uint64(len(dst))*width > uint64(len(src))*8 {
		return false
	}
	mask := uint64(1)<<width - 1
	for i := range dst {
		word, shift := src[bit/8:], bit%8
		if len(word) < 9 {
			var padded [9]byte
			copy(padded[:], word)
			word = padded[:]
		}
		dst[i] = (binary.LittleEndian.Uint64(word)>>shift | uint64(word[8])<<(64-shift)) & mask
		bit += width
	}
	return true
}

// hybrid decodes the encoding RLE, in which runs of one value alternate with runs of bit-packed ones.
type hybrid struct {
	from  *body // after the current run
	width uint64

	left     uint64 // of the current run
	value    uint64
	isPacked bool
	packed   []byte
	bit      uint64
}

func (h *hybrid) nextRun() error {
	header, ok := h.from.uvarint()
	if !ok || header>>32 != 0 {
		return errShortPage
	}
	if h.left, h.isPacked = header>>1, header&1 == 1; h.isPacked {
		h.packed, h.left, h.bit = h.from.take(h.left*h.width), h.left*8, 0 // a last run may lack its padding
		return nil
	}
	var value [8]byte
	if size := (h.width + 7) / 8; uint64(copy(value[:], h.from.take(size))) < size {
		return errShortPage
	}
	h.value = binary.LittleEndian.Uint64(value[:])
	return nil
}

// skipRun passes over the next n numbers if they are one run of a value, and reports whether they are.
func (h *hybrid) skipRun(value uint64, n int) bool {
	if h.left == 0 && h.nextRun() != nil {
		h.left, h.from = 0, &body{}
	}
	if h.isPacked || h.value != value || h.left < uint64(n) {
		return false
	}
	h.left -= uint64(n)
	return true
}

func (h *hybrid) decode(dst []uint64) error {
	for len(dst) > 0 {
		if h.left == 0 {
			if err := h.nextRun(); err != nil {
				return err
			}
		}
		n := min(h.left, uint64(len(dst)))
		if !h.isPacked {
			for i := range dst[:n] {
				dst[i] = h.value
			}
		} else if !unpack(dst[:n], h.packed, h.bit, h.width) {
			return errShortPage
		}
		dst, h.left, h.bit = dst[n:], h.left-n, h.bit+n*h.width
	}
	return nil
}

// bitPacked decodes the levels' old encoding BIT_PACKED, which has high bits first.
type bitPacked struct {
	data       []byte
	width, bit uint64
}

func (b *bitPacked) decode(dst []uint64) error {
	if b.bit+uint64(len(dst))*b.width > uint64(len(b.data))*8 {
		return errShortPage
	}
	for i := range dst {
		dst[i] = 0
		for range b.width {
			dst[i] = dst[i]<<1 | uint64(b.data[b.bit/8]>>(7-b.bit%8)&1)
			b.bit++
		}
	}
	return nil
}

// delta decodes DELTA_BINARY_PACKED: a first value, then blocks of differences, each in miniblocks of their own widths.
type delta struct {
	from                     *body // after the current miniblock
	miniblocks, perMiniblock uint64
	unread                   uint64
	started                  bool
	previous                 uint64

	least            uint64 // the block's least difference
	widths           []byte // of the block's next miniblocks
	packed           []byte
	width, bit, left uint64
}

func newDelta(from *body) (*delta, error) {
	var header [4]uint64
	for i := range header {
		var ok bool
		if header[i], ok = from.uvarint(); !ok {
			return nil, errShortPage
		}
	}
	block, miniblocks := header[0], header[1]
	if block == 0 || block>>32 != 0 || miniblocks == 0 || miniblocks > block || block%(miniblocks*8) != 0 {
		return nil, malformed("a page has blocks of %d differences in %d parts", block, miniblocks)
	}
	return &delta{from: from, miniblocks: miniblocks, perMiniblock: block / miniblocks, unread: header[2], previous: uint64(unzigzag(header[3]))}, nil
}

func (d *delta) nextMiniblock() error {
	if len(d.widths) == 0 {
		least, ok := d.from.uvarint()
		if d.least, d.widths = uint64(unzigzag(least)), d.from.take(d.miniblocks); !ok || uint64(len(d.widths)) < d.miniblocks {
			return errShortPage
		}
	}
	if d.width, d.widths = uint64(d.widths[0]), d.widths[1:]; d.width > 64 {
		return malformed("a page has differences of %d bits", d.width)
	}
	d.packed, d.bit, d.left = d.from.take(d.perMiniblock*d.width/8), 0, d.perMiniblock
	return nil
}

func (d *delta) decode(dst []uint64) error {
	if uint64(len(dst)) > d.unread {
		return errShortPage
	}
	if d.unread -= uint64(len(dst)); !d.started && len(dst) > 0 {
		dst[0], dst, d.started = d.previous, dst[1:], true
	}
	for len(dst) > 0 {
		if d.left == 0 {
			if err := d.nextMiniblock(); err != nil {
				return err
			}
		}
		n := min(d.left, uint64(len(dst)))
		if !unpack(dst[:n], d.packed, d.bit, d.width) {
			return errShortPage
		}
		for i, difference := range dst[:n] {
			d.previous += d.least + difference
			dst[i] = d.previous
		}
		dst, d.left, d.bit = dst[n:], d.left-n, d.bit+n*d.width
	}
	return nil
}

// after returns the bytes that follow all the numbers, of which none has been decoded yet.
func (d delta) after() (*body, error) {
	d.from = d.from.fork(0)
	for passed := uint64(1); passed < d.unread; passed += d.perMiniblock {
		if err := d.nextMiniblock(); err != nil {
			return nil, err
		}
	}
	return d.from, nil
}
