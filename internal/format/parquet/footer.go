// Package parquet reads and writes a column of numbers, or of lists of them, in a Parquet file. It takes little memory
// whatever the size of the file's footer or pages. The Go libraries for Parquet decode a footer whole, at many times its
// size; here it is walked, and only what concerns one column is kept.
//
// The numbers of fields and of enumerations are those of parquet.thrift, in Apache's parquet-format.
package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"outcore/internal/format"
)

// The limits on a file.
const (
	MaxFooter    = 256 << 20
	MaxColumns   = 250_000
	MaxRowGroups = 500_000
	// MaxHeld is the most of a page that is held at once: a dictionary, or the levels of a page of data.
	MaxHeld = 32 << 20
)

func malformed(format string, args ...any) error {
	return fmt.Errorf("it is malformed: "+format, args...)
}

// File is what a footer says of a file as a whole.
type File struct {
	Columns []Column
	Rows    int64

	from        io.ReaderAt
	size        int64
	footer      io.ReaderAt
	footerBytes int64
	groups      int // that have rows
}

// Chunk is the part of a column that is in one row group.
type Chunk struct {
	Rows           int64
	offset, length int64
	codec          int64
	entries        int64 // its values and nulls, and its lists that have neither
	counted        bool  // its statistics count its nulls
}

// Open reads a file's footer.
func Open(from io.ReaderAt, size int64) (*File, error) {
	var end [8]byte
	if err := (&window{from: from, next: max(size-8, 0), end: size}).fetch(end[:]); err != nil && size >= 8 {
		return nil, err
	} else if string(end[4:]) != magic {
		return nil, errors.New("it is not a Parquet file, or is truncated or encrypted: it does not end as one does")
	}
	length := int64(binary.LittleEndian.Uint32(end[:]))
	if length > MaxFooter {
		return nil, fmt.Errorf("its metadata of %d bytes is above the limit of %d", length, MaxFooter)
	} else if length > size-8 {
		return nil, fmt.Errorf("it is truncated: it has %d bytes, and a footer of %d", size, length)
	}
	f := &File{from: from, size: size, footer: io.NewSectionReader(from, size-8-length, length), footerBytes: length}
	if length <= mostRefill { // it is walked twice, and fetched once
		held := make([]byte, length)
		if err := (&window{from: f.footer, end: length}).fetch(held); err != nil {
			return nil, err
		}
		f.footer = bytes.NewReader(held)
	}
	t := f.walk()
	for field := range t.fields() {
		switch field {
		case 2:
			f.Columns = readSchema(t)
		case 4:
			f.checkRowGroups(t)
		}
	}
	return f, t.err
}

func (f *File) walk() *thrift {
	return &thrift{window: window{from: f.footer, end: f.footerBytes, wanted: f.footerBytes}, kind: thriftStruct}
}

// checkRowGroups counts the rows, and notes in each column what would keep it from being read.
func (f *File) checkRowGroups(t *thrift) {
	groups, kind := t.list()
	if groups > MaxRowGroups {
		t.fail(fmt.Errorf("its %d row groups are above the limit of %d; write it with larger ones", groups, MaxRowGroups))
	}
	for range t.elements(groups, kind) {
		rows := f.readRowGroup(t, func(column int64) {
			described, c := readChunk(t), &f.Columns[column]
			c.HasNulls = c.HasNulls || described.hasNulls
			if c.elsewhere = c.elsewhere || described.elsewhere; c.first.entries == 0 && described.fits(f.size) {
				c.first = described.Chunk
			}
		})
		if f.Rows += rows; rows < 0 || f.Rows < 0 {
			t.fail(malformed("a row group has %d rows", rows))
		} else if rows > 0 {
			f.groups++
		}
	}
}

// readRowGroup calls visit before each column's chunk, and returns the group's rows.
func (f *File) readRowGroup(t *thrift, visit func(column int64)) (rows int64) {
	for field := range t.fields() {
		switch field {
		case 1:
			columns, kind := t.list()
			if columns != int64(len(f.Columns)) {
				t.fail(malformed("a row group has %d columns, and the schema %d", columns, len(f.Columns)))
			}
			for column := range t.elements(columns, kind) {
				visit(column)
			}
		case 3:
			rows = t.int()
		}
	}
	return rows
}

// describedChunk is a ColumnChunk of the footer, which does not give its Rows.
type describedChunk struct {
	Chunk
	hasNulls  bool
	elsewhere bool // it is in another file, or encrypted
}

func readChunk(t *thrift) (c describedChunk) {
	for field := range t.fields() {
		switch field {
		case 1:
			c.elsewhere = t.string(maxName) != ""
		case 3:
			c.readMetadata(t)
		case 8, 9:
			c.elsewhere = true
		}
	}
	return c
}

func (c *describedChunk) readMetadata(t *thrift) {
	var dictionary int64
	for field := range t.fields() {
		switch field {
		case 4:
			c.codec = t.int()
		case 5:
			c.entries = t.int()
		case 7:
			c.length = t.int()
		case 9:
			c.offset = t.int()
		case 11:
			dictionary = t.int()
		case 12:
			for statistic := range t.fields() {
				if statistic == 3 {
					c.hasNulls, c.counted = t.int() > 0, true
				}
			}
		}
	}
	if dictionary > 0 && dictionary < c.offset { // some writers give 0 for none
		c.offset = dictionary
	}
}

// fits reports whether a chunk has entries, and starts in a file of some size.
func (c Chunk) fits(size int64) bool {
	return c.entries > 0 && c.offset >= 0 && c.offset <= size && c.length >= 0
}

var errElsewhere = errors.New("its values are encrypted, or are kept in another file")

// Chunks returns a column's chunks, without those of no rows.
func (f *File) Chunks(column int) ([]Chunk, error) {
	if f.Columns[column].elsewhere {
		return nil, errElsewhere
	}
	chunks, t := make([]Chunk, 0, f.groups), f.walk()
	for field := range t.fields() {
		if field != 4 {
			continue
		}
		for range t.elements(t.list()) {
			var c Chunk
			rows := f.readRowGroup(t, func(i int64) {
				if i == int64(column) {
					c = readChunk(t).Chunk
				}
			})
			if c.entries != rows && len(f.Columns[column].lists) == 0 || rows > 0 && (!c.fits(f.size) || c.entries < rows) {
				t.fail(errMisfit)
			} else if err := checkCodec(c.codec); err != nil {
				t.fail(err)
			} else if rows > 0 {
				c.Rows, c.length = rows, min(c.length, f.size-c.offset)
				chunks = append(chunks, c)
			}
		}
	}
	return chunks, t.err
}

// arrowSchemaKey is where pyarrow keeps, in base64, the Arrow schema of the table that it wrote.
const arrowSchemaKey = "ARROW:schema"

// readArrowSchema returns that schema, or nil if there is none that can be read.
func (f *File) readArrowSchema() (schema []byte) {
	t := f.walk()
	for field := range t.fields() {
		if field != 5 {
			continue
		}
		for range t.elements(t.list()) {
			var key string
			for field := range t.fields() {
				if field == 1 {
					key = t.string(maxName)
				} else if field == 2 && key == arrowSchemaKey {
					schema, _ = base64.StdEncoding.DecodeString(t.string(format.MaxMetadata))
				}
			}
		}
	}
	return schema
}
