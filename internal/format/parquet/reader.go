package parquet

import (
	"errors"
	"io"
	"math"
	"math/bits"

	"outcore/chunk"
	"outcore/internal/exec/convert"
)

// ErrNulls says that a column has nulls, and a type without NaN.
var ErrNulls = errors.New("it has nulls")

// batchRows is how many rows are decoded at a time.
const batchRows = 4096

// Reader decodes consecutive chunks of a column. A null is NaN.
type Reader struct {
	column Column
	chunks []Chunk // those not yet begun
	gap    int64
	pages  thrift

	codec      int64
	chunkRows  int64 // after the current page
	chunkEnd   int64
	dictionary []byte

	page     []byte
	pageRows int64
	header   pageHeader
	levels   integers // nil if the column cannot have nulls
	encoded  []byte   // the page's values
	values   values   // nil until one is needed: a page of nulls may have no valid encoding of none

	levelRoom, numbers []uint64
	stored, elements   []byte
}

// NewReader returns a reader of some chunks. Those that lie at most gap bytes apart are fetched together.
func NewReader(from io.ReaderAt, size int64, c Column, chunks []Chunk, gap int64) *Reader {
	return &Reader{
		column: c, chunks: chunks, gap: gap, pages: thrift{window: window{from: from, end: size}},
		levelRoom: make([]uint64, batchRows), numbers: make([]uint64, batchRows),
		stored: make([]byte, batchRows*int(c.width)), elements: make([]byte, batchRows*c.DType.Size()),
	}
}

// Next returns the elements of the next rows, which are good until the next call, or io.EOF after the last.
func (r *Reader) Next() ([]byte, error) {
	for r.pageRows == 0 {
		if r.chunkRows == 0 {
			if len(r.chunks) == 0 {
				return nil, io.EOF
			}
			r.nextChunk()
		}
		if err := r.nextPage(); err != nil {
			return nil, err
		}
	}
	rows := int(min(r.pageRows, batchRows))
	r.pageRows -= int64(rows)
	present, err := r.countPresent(rows)
	if err != nil {
		return nil, err
	} else if present < rows && r.column.DType.Kind() != chunk.Float {
		return nil, ErrNulls
	}
	stored, err := r.decode(present)
	switch d := r.column.DType; {
	case err != nil:
		return nil, err
	case present < rows:
		return r.spread(stored, rows), nil
	case d.Size() < int64(r.column.width):
		from, _ := chunk.DTypeOf(chunk.Signed, int64(r.column.width))
		convert.Cast(d, from)(r.elements, stored)
		return r.elements[:int64(rows)*d.Size()], nil
	}
	return stored, nil
}

func (r *Reader) nextChunk() {
	c := r.chunks[0]
	r.chunks, r.codec, r.chunkRows, r.dictionary = r.chunks[1:], c.codec, c.Rows, r.dictionary[:0]
	r.pages.seek(c.offset)
	end := c.offset + c.length
	if r.chunkEnd = end; end <= r.pages.next {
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

func (r *Reader) nextPage() (err error) {
	if r.pages.offset() >= r.chunkEnd { // a page may end past it: old writers leave a dictionary's header out of the length
		return malformed("a column has fewer values than its row group has rows")
	}
	if r.header, err = readPageHeader(&r.pages); err != nil {
		return err
	}
	switch h := r.header; h.kind {
	case pageDictionary:
		return r.readDictionary(h)
	case pageData, pageDataV2:
		if h.values > r.chunkRows {
			return malformed("a column has more values than its row group has rows")
		}
		if r.page, err = readPage(&r.pages.window, h, r.codec, r.page); err != nil || h.values == 0 {
			return err
		}
		r.pageRows, r.chunkRows, r.values = h.values, r.chunkRows-h.values, nil
		return r.cutLevels(h)
	case pageIndex:
		r.pages.seek(min(r.pages.offset()+h.compressedSize, r.pages.end))
		return nil
	default:
		return malformed("a page has type number %d", h.kind)
	}
}

func (r *Reader) readDictionary(h pageHeader) (err error) {
	if r.dictionary, err = readPage(&r.pages.window, h, r.codec, r.dictionary); err != nil {
		return err
	}
	isPlain := h.encoding == encodingPlain || h.encoding == encodingPlainDictionary
	if !isPlain || r.column.DType == chunk.Bool || h.values > int64(len(r.dictionary))/int64(r.column.width) {
		return malformed("a dictionary does not match its header")
	}
	r.dictionary = r.dictionary[:h.values*int64(r.column.width)]
	return nil
}

// cutLevels parts the page into its definition levels, which tell the nulls, and its values.
func (r *Reader) cutLevels(h pageHeader) (err error) {
	width := uint64(bits.Len8(r.column.present))
	var levels []byte
	switch {
	case h.kind == pageDataV2:
		levels, r.encoded = r.page[h.repetitionBytes:][:h.definitionBytes], r.page[h.repetitionBytes+h.definitionBytes:]
	case width == 0:
		r.encoded = r.page
	case h.levelEncoding == encodingRLE:
		levels, r.encoded, err = cutSized(r.page)
	case h.levelEncoding == encodingBitPacked:
		size := min((uint64(h.values)*width+7)/8, uint64(len(r.page)))
		r.levels, r.encoded = &bitPacked{data: r.page[:size], width: width}, r.page[size:]
		return nil
	default:
		return malformed("a page's levels have encoding number %d", h.levelEncoding)
	}
	if width > 0 {
		r.levels = &hybrid{data: levels, width: width}
	}
	return err
}

// countPresent returns how many of the next rows are not null. If some are, their levels are in levelRoom.
func (r *Reader) countPresent(rows int) (present int, err error) {
	highest := uint64(r.column.present)
	if runs, ok := r.levels.(*hybrid); r.levels == nil || ok && runs.skipRun(highest, rows) {
		return rows, nil
	}
	if err := r.levels.decode(r.levelRoom[:rows]); err != nil {
		return 0, err
	}
	for _, level := range r.levelRoom[:rows] {
		if level > highest {
			return 0, malformed("a page has a definition level of %d, and its column at most %d", level, highest)
		} else if level == highest {
			present++
		}
	}
	return present, nil
}

// decode returns the page's next n values.
func (r *Reader) decode(n int) (stored []byte, err error) {
	if n == 0 {
		return nil, nil
	}
	if r.values == nil {
		if r.values, err = r.column.newValues(r.header.encoding, r.encoded, r.dictionary); err != nil {
			return nil, err
		}
	}
	stored = r.stored[:n*int(r.column.width)]
	return stored, r.values(stored, r.numbers[:n])
}

// spread puts floats in the rows that are not null, and NaN in the others.
func (r *Reader) spread(floats []byte, rows int) []byte {
	nan, size := convert.To(r.column.DType, chunk.Float64, math.NaN()), int(r.column.width)
	for i, level := range r.levelRoom[:rows] {
		if place := r.elements[i*size:][:size]; level < uint64(r.column.present) {
			copy(place, nan)
		} else {
			floats = floats[copy(place, floats):]
		}
	}
	return r.elements[:rows*size]
}
