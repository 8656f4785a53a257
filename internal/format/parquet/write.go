package parquet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/format/arrow"
	"outcore/internal/format/npy"
)

// Where a page starts depends on the pages before it, and a job computes its tiles in any order. So a tensor is drafted
// as a .npy file, and cut into pages when it is whole.

const (
	pageBytes     = 1 << 20
	rowGroupBytes = 128 << 20
)

func frame(d format.Draft) (header, footer []byte, err error) {
	switch {
	case d.DType == chunk.BFloat16 || d.DType.Kind() == chunk.Complex:
		err = fmt.Errorf("a Parquet column has no %v; write .zarr, or use astype", d.DType)
	case len(d.Shape) == 0 || d.Shape[1:].Size() == 0 || d.Shape[1:].Size() > math.MaxInt32:
		err = fmt.Errorf("a Parquet column needs rows of 1 to 2**31 - 1 elements, which the shape %v lacks", d.Shape)
	case len(d.Key) > maxName/2:
		err = fmt.Errorf("the name of a column may have up to %d bytes", maxName/2)
	}
	return npy.Header(d.DType, d.Shape), nil, err
}

// draftColumn is a tensor that is to become a column. Its axes after the first are nested lists. Every level is optional,
// as pyarrow makes it, and none is null.
type draftColumn struct {
	arrow.Column
	rows     int64
	elements *io.SectionReader
}

func readDraft(d format.Keyed) (*draftColumn, error) {
	a, err := npy.ReadHeader(io.NewSectionReader(d.File, 0, d.File.Size), 0)
	if err != nil {
		return nil, err
	}
	c := &draftColumn{Column: arrow.Column{Name: cmp.Or(d.Key, "tensor"), DType: a.Stored.DType, Row: a.Stored.Shape[1:]}, rows: a.Stored.Shape[0]}
	c.elements, err = d.File.Section(a.Offset, a.Bytes())
	return c, err
}

// physical returns the column's physical type, and the dtype in which that has its values.
func (c *draftColumn) physical() (int64, chunk.DType) {
	switch d := c.DType; {
	case d == chunk.Bool:
		return typeBoolean, d
	case d == chunk.Float16:
		return typeFixed, d
	case d == chunk.Float32:
		return typeFloat, d
	case d == chunk.Float64:
		return typeDouble, d
	case d.Size() == 8:
		return typeInt64, d
	case d.Size() == 4:
		return typeInt32, d
	}
	return typeInt32, chunk.Int32
}

// path returns the names of the fields from the column down to its values.
func (c *draftColumn) path() []string {
	return append([]string{c.Name}, slices.Repeat([]string{"list", "element"}, len(c.Row))...)
}

// schema returns the column's SchemaElements.
func (c *draftColumn) schema() (elements []value) {
	const listAnnotation, integerAnnotation, float16Annotation = 3, 10, 15
	empty, path := record{}.encode(), c.path()
	for depth := range c.Row {
		elements = append(elements,
			record{3: i32(optional), 4: text(path[2*depth]), 5: i32(1), 6: i32(listAnnotation), 10: record{listAnnotation: empty}.encode()}.encode(),
			record{3: i32(repeated), 4: text(path[2*depth+1]), 5: i32(1)}.encode())
	}
	physical, _ := c.physical()
	leaf := record{1: i32(physical), 3: i32(optional), 4: text(path[len(path)-1])}
	if c.DType == chunk.Float16 {
		leaf[2], leaf[10] = i32(2), record{float16Annotation: empty}.encode()
	}
	for number, converted := range convertedTypes {
		if converted.dtype == c.DType && c.DType != plainTypes[physical] {
			integer := record{1: {thriftByte, []byte{byte(8 * c.DType.Size())}}, 2: boolean(c.DType.Kind() == chunk.Signed)}
			leaf[6], leaf[10] = i32(number), record{integerAnnotation: integer.encode()}.encode()
		}
	}
	return append(elements, leaf.encode())
}

// pageWriter writes pages through its buffers, and counts the bytes of the file.
type pageWriter struct {
	out                    io.Writer
	written                int64
	elements, page, packed []byte
}

func (w *pageWriter) Write(p []byte) (int, error) {
	n, err := w.out.Write(p)
	w.written += int64(n)
	return n, err
}

// writeChunk writes some rows of a column, and returns their ColumnChunk. A page has whole rows, if one fits.
func (w *pageWriter) writeChunk(c *draftColumn, first, rows int64) (record, error) {
	physical, stored := c.physical()
	start, entries, each := w.written, rows*c.Row.Size(), pageBytes/max(stored.Size(), 4)
	if each > c.Row.Size() {
		each -= each % c.Row.Size()
	}
	var uncompressed int64
	for done := int64(0); done < entries; done += each {
		size, err := w.writePage(c, first*c.Row.Size()+done, min(each, entries-done))
		if uncompressed += size; err != nil {
			return nil, err
		}
	}
	var path []value
	for _, name := range c.path() {
		path = append(path, text(name))
	}
	return record{2: i64(0), 3: record{
		1: i32(physical), 2: listOf(thriftI32, i32(encodingPlain), i32(encodingRLE)), 3: listOf(thriftBinary, path...), 4: i32(codecSnappy),
		5: i64(entries), 6: i64(uncompressed), 7: i64(w.written - start), 9: i64(start), 12: record{3: i64(0)}.encode(),
	}.encode()}, nil
}

// writePage writes some elements of a column, and returns the size that they would have taken without compression.
func (w *pageWriter) writePage(c *draftColumn, first, count int64) (int64, error) {
	w.elements, w.page = resize(w.elements, int(count*c.DType.Size())), w.page[:0]
	if err := strided.ReadFull(c.elements, w.elements, first*c.DType.Size()); err != nil {
		return 0, err
	}
	if len(c.Row) > 0 {
		w.page = appendSized(w.page, func(page []byte) []byte { return appendRepetitions(page, c.Row, first, count) })
	}
	w.page = appendSized(w.page, func(page []byte) []byte { return appendRun(page, 2*len(c.Row)+1, count) })
	w.page = c.appendValues(w.page, w.elements)
	w.packed = s2.EncodeSnappy(w.packed[:cap(w.packed)], w.page)
	header := record{
		1: i32(pageData), 2: i32(int64(len(w.page))), 3: i32(int64(len(w.packed))), 4: i32(int64(int32(crc32.ChecksumIEEE(w.packed)))),
		5: record{1: i32(count), 2: i32(encodingPlain), 3: i32(encodingRLE), 4: i32(encodingRLE)}.encode(),
	}.encode().data
	_, err := w.Write(header)
	if err == nil {
		_, err = w.Write(w.packed)
	}
	return int64(len(header) + len(w.page)), err
}

// appendSized appends what add does, after its length.
func appendSized(page []byte, add func([]byte) []byte) []byte {
	start := len(page)
	page = add(append(page, 0, 0, 0, 0))
	binary.LittleEndian.PutUint32(page[start:], uint32(len(page)-start-4))
	return page
}

// appendRun appends a run of one level, in the encoding RLE.
func appendRun(page []byte, level int, count int64) []byte {
	if count == 0 {
		return page
	}
	return append(binary.AppendUvarint(page, uint64(count)<<1), byte(level))
}

// appendRepetitions appends the repetition levels of some entries.
func appendRepetitions(page []byte, row chunk.Shape, first, count int64) []byte {
	length := row[len(row)-1]
	for at, end := first, first+count; at < end; {
		if at%length == 0 {
			page, at = appendRun(page, int(repetitionOfList(row, at/length)), 1), at+1
		}
		rest := min((length-at%length)%length, end-at)
		page, at = appendRun(page, len(row), rest), at+rest
	}
	return page
}

// appendValues appends elements in the encoding PLAIN.
func (c *draftColumn) appendValues(page, elements []byte) []byte {
	if c.DType == chunk.Bool {
		for eight := range slices.Chunk(elements, 8) {
			var packed byte
			for i, element := range eight {
				packed |= min(element, 1) << i
			}
			page = append(page, packed)
		}
		return page
	}
	_, stored := c.physical()
	if stored == c.DType {
		return append(page, elements...)
	}
	start, size := len(page), len(elements)/int(c.DType.Size())*int(stored.Size())
	page = slices.Grow(page, size)[:start+size]
	convert.Cast(stored, c.DType)(page[start:], elements)
	return page
}
