package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"

	"outcore/chunk"
	"outcore/internal/exec/convert"
)

// ErrNulls says that a column has nulls, and is being read in a type without NaN.
var ErrNulls = errors.New("it has nulls that its statistics do not count")

// batchEntries is how many entries are decoded at a time.
const batchEntries = 4096

// Reader decodes consecutive chunks of a column. A null is NaN.
type Reader struct {
	column Column
	chunks []Chunk // those not yet begun
	gap    int64
	pages  thrift
	left   int64 // the entries after which it stops

	chunk         Chunk
	position      int64  // the chunk's entries that have been read
	marks         *marks // or nil
	dictionary    []byte
	hasDictionary bool

	page                     []byte
	pageEntries              int64 // that have not been read
	encoding                 int64
	repetitions, definitions integers // nil if the column has no such levels
	body                     *body
	values                   values // nil until one is needed: a page of nulls may have no valid encoding of none

	levels, numbers        []uint64
	stored, cast, elements []byte
}

// NewReader returns a reader of some chunks of a settled column. Those at most gap bytes apart are fetched together.
func NewReader(from io.ReaderAt, size int64, c Column, chunks []Chunk, gap int64) *Reader {
	return &Reader{
		column: c, chunks: chunks, gap: gap, pages: thrift{window: window{from: from, end: size}}, left: math.MaxInt64,
		levels: make([]uint64, batchEntries), numbers: make([]uint64, batchEntries), stored: make([]byte, batchEntries*int(c.width)),
		cast: make([]byte, batchEntries*c.DType.Size()), elements: make([]byte, batchEntries*c.DType.Size()),
	}
}

// another returns a new reader of a chunk of the same column.
func (r *Reader) another(c Chunk) *Reader {
	return NewReader(r.pages.from, r.pages.end, r.column, []Chunk{c}, r.gap)
}

// Next returns the next elements, which are good until the next call, or io.EOF after the last.
func (r *Reader) Next() ([]byte, error) {
	n, err := r.advance()
	if err == nil && r.repetitions != nil {
		err = r.checkRepetitions(n)
	}
	if err != nil {
		return nil, err
	}
	present, err := r.countPresent(n)
	if err != nil {
		return nil, err
	} else if present < n && r.column.DType.Kind() != chunk.Float {
		return nil, ErrNulls
	}
	elements, err := r.decode(present)
	if err == nil && present < n {
		elements = r.spread(elements, n)
	}
	return elements, err
}

// advance returns how many entries come next, all of one page, and counts them as read.
func (r *Reader) advance() (int, error) {
	for r.pageEntries == 0 && r.left > 0 {
		if r.position == r.chunk.entries {
			if len(r.chunks) == 0 {
				return 0, io.EOF
			}
			r.nextChunk()
		}
		if err := r.nextPage(); err != nil {
			return 0, err
		}
	}
	n := min(r.pageEntries, r.left, batchEntries)
	if r.pageEntries, r.left, r.position = r.pageEntries-n, r.left-n, r.position+n; n == 0 {
		return 0, io.EOF
	}
	return int(n), nil
}

func (r *Reader) nextChunk() {
	c := r.chunks[0]
	r.chunks, r.chunk, r.position, r.hasDictionary = r.chunks[1:], c, 0, false
	r.pages.seek(c.offset)
	end := c.offset + c.length
	if end <= r.pages.next {
		return
	}
	for _, next := range r.chunks {
		if near := next.offset >= end && next.offset-end <= r.gap; !near || end-c.offset >= mostRefill {
			break
		}
		end = next.offset + next.length
	}
	r.pages.wanted = end
}

func (r *Reader) nextHeader() (h pageHeader, err error) {
	offset := r.pages.offset()
	if offset >= r.chunk.offset+r.chunk.length { // a page may end past it: old writers leave a dictionary's header out of the length
		return h, malformed("a column has fewer values than its row group has rows")
	} else if h, err = readPageHeader(&r.pages); err != nil || !h.isData() {
		return h, err
	} else if h.values > r.chunk.entries-r.position {
		return h, malformed("a column has more values than its row group has rows")
	}
	if r.marks != nil {
		r.marks.add(mark{offset, r.position})
	}
	return h, nil
}

func (r *Reader) skipPage(h pageHeader) { r.pages.seek(r.pages.offset() + h.compressedSize) }

func (r *Reader) nextPage() error {
	switch h, err := r.nextHeader(); {
	case err != nil:
		return err
	case h.kind == pageDictionary:
		return r.readDictionary(&r.pages.window, h)
	case h.isData() && h.values > 0:
		return r.openPage(h)
	default:
		r.skipPage(h)
		return nil
	}
}

func (r *Reader) readDictionary(from *window, h pageHeader) error {
	isPlain := h.encoding == encodingPlain || h.encoding == encodingPlainDictionary
	size := h.values * int64(r.column.width)
	if h.kind != pageDictionary || !isPlain || r.column.own == chunk.Bool || size > h.size {
		return malformed("a dictionary is missing, or does not match its header")
	} else if size > MaxHeld {
		return fmt.Errorf("a dictionary of %d bytes is above the limit of %d", size, MaxHeld)
	}
	page, err := readPage(from, h, r.chunk.codec, &r.page)
	if err != nil {
		return err
	}
	if r.dictionary, r.hasDictionary = resize(r.dictionary, int(size)), true; !page.read(r.dictionary) {
		return cmp.Or(page.err, errShortPage)
	}
	return nil
}

// openPage reads a page of data up to its values.
func (r *Reader) openPage(h pageHeader) (err error) {
	if (h.encoding == encodingDictionary || h.encoding == encodingPlainDictionary) && !r.hasDictionary { // it was passed over
		start := thrift{window: window{from: r.pages.from, next: r.chunk.offset, end: r.pages.end}}
		first, err := readPageHeader(&start)
		if r.dictionary = r.dictionary[:0]; err == nil && first.kind == pageDictionary {
			err = r.readDictionary(&start.window, first)
		}
		if r.hasDictionary = true; err != nil {
			return err
		}
	}
	if r.body, err = readPage(&r.pages.window, h, r.chunk.codec, &r.page); err != nil {
		return err
	}
	r.pageEntries, r.encoding, r.values = h.values, h.encoding, nil
	if r.repetitions, err = r.cutLevels(h, uint8(len(r.column.lists)), h.repetitionEncoding, h.repetitionBytes); err == nil {
		r.definitions, err = r.cutLevels(h, r.column.present, h.definitionEncoding, h.definitionBytes)
	}
	return cmp.Or(r.body.err, err)
}

// cutLevels takes levels from the start of the page. Version 1 gives their encoding, and version 2 their size.
func (r *Reader) cutLevels(h pageHeader, highest uint8, encoding, size int64) (integers, error) {
	width, runs := uint64(bits.Len8(highest)), &body{data: r.body.take(uint64(size))}
	switch {
	case width == 0:
		return nil, nil
	case h.kind == pageDataV2:
		return &hybrid{from: runs, width: width}, nil
	case encoding == encodingRLE:
		runs, err := r.body.sized()
		return &hybrid{from: runs, width: width}, err
	case encoding == encodingBitPacked:
		return &bitPacked{data: r.body.take((uint64(h.values)*width + 7) / 8), width: width}, nil
	}
	return nil, malformed("a page's levels have encoding number %d", encoding)
}

// countPresent returns how many of the next n entries are not null. If some are, their levels are in r.levels.
func (r *Reader) countPresent(n int) (present int, err error) {
	highest, lowest := uint64(r.column.present), uint64(r.column.exists())
	if runs, ok := r.definitions.(*hybrid); r.definitions == nil || ok && runs.skipRun(highest, n) {
		return n, nil
	}
	if err := r.definitions.decode(r.levels[:n]); err != nil {
		return 0, err
	}
	for _, level := range r.levels[:n] {
		if level == highest {
			present++
		} else if level > highest {
			return 0, malformed("a page has a definition level of %d, and its column at most %d", level, highest)
		} else if level < lowest {
			return 0, r.misfit()
		}
	}
	return present, nil
}

// decode returns the page's next n values, in the column's dtype.
func (r *Reader) decode(n int) (_ []byte, err error) {
	c := &r.column
	if n == 0 {
		return nil, nil
	} else if r.values == nil {
		r.values, err = c.newValues(r.encoding, r.body, r.dictionary)
	}
	stored := r.stored[:n*int(c.width)]
	if err == nil {
		err = r.values(stored, r.numbers[:n])
	}
	if err = cmp.Or(r.body.err, err); err != nil || c.DType == c.own && c.own.Size() == int64(c.width) {
		return stored, err
	}
	from, _ := chunk.DTypeOf(c.own.Kind(), int64(c.width))
	cast := r.cast[:int64(n)*c.DType.Size()]
	convert.Cast(c.DType, from)(cast, stored)
	return cast, nil
}

// spread puts floats in the entries that are not null, and NaN in the others.
func (r *Reader) spread(floats []byte, n int) []byte {
	nan := convert.To(r.column.DType, chunk.Float64, math.NaN())
	for i, level := range r.levels[:n] {
		if place := r.elements[i*len(nan):][:len(nan)]; level < uint64(r.column.present) {
			copy(place, nan)
		} else {
			floats = floats[copy(place, floats):]
		}
	}
	return r.elements[:n*len(nan)]
}
