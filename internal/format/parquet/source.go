package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/format/arrow"
)

var endings = []string{".parquet", ".pq"}

func init() {
	format.Register(format.Codec{Open: openTable, List: listTable, Parts: partPaths, Frame: frame, Merge: merge, Convert: convertDraft}, endings...)
}

const (
	// leastBatch is the entries up to which small row groups are joined, and decoded as one.
	leastBatch = 32 << 10
	// Row groups of over mostBatchBytes are decoded in slices of sliceBytes, which the smallest task can hold.
	mostBatchBytes = 4 << 20
	sliceBytes     = 2 << 20
	// mostSlices bounds the slices of a column, as a footer may claim any number of rows.
	mostSlices = 1 << 19
)

// table is an open file.
type table struct {
	*File
	file    *format.File
	gap     int64
	keys    []string
	indices []int // of each key's column
	// arrowSchema returns the schema that pyarrow has kept in the file, or nil.
	arrowSchema func() []byte
}

// column is a source. While a file's columns are only listed, it has no batches to decode: finding a column's chunks
// takes a walk through the footer.
type column struct {
	*format.Batched
	index int
	own   chunk.DType
}

// WithoutNulls implements format.Nullable.
func (c column) WithoutNulls() chunk.DType { return c.own }

func readTable(f *format.File) (*table, error) {
	footer, err := Open(f, f.Size)
	if err != nil {
		return nil, err
	}
	t := &table{File: footer, file: f, gap: strided.Gap, arrowSchema: sync.OnceValue(footer.readArrowSchema)}
	if f.Remote { // a request costs as much as many bytes
		t.gap = format.RemoteBytes / 4
	}
	for i, c := range t.Columns {
		if sameField := i > 0 && c.DType == 0 && c.Name == t.Columns[i-1].Name; !sameField {
			t.keys, t.indices = append(t.keys, c.Name), append(t.indices, i)
		}
	}
	return t, nil
}

func openColumn(f *format.File, key string) (format.Source, error) {
	t, err := readTable(f)
	if err != nil {
		return nil, err
	}
	chosen, err := format.Choose(key, t.keys, func(i int) (format.Source, error) { return t.list(t.indices[i]) })
	if err != nil {
		return nil, err
	}
	return t.open(chosen.(column).index)
}

func listColumns(f *format.File) (*format.Container, error) {
	t, err := readTable(f)
	if err != nil {
		return nil, err
	}
	return &format.Container{Keys: t.keys, Open: func(i int) (format.Source, error) {
		if _, err := t.list(t.indices[i]); err != nil {
			return nil, err
		}
		return t.open(t.indices[i])
	}}, nil
}

// list describes a column by its statistics and its first row.
func (t *table) list(index int) (_ format.Source, err error) {
	c := t.Columns[index]
	if c.DType == 0 {
		return nil, fmt.Errorf("it holds %s, %w", c.Holds, format.ErrNotNumbers)
	} else if c.elsewhere {
		return nil, errElsewhere
	}
	if c.Row = make(chunk.Shape, len(c.lists)); len(c.lists) > 0 && c.first.entries > 0 {
		c.Row, err = NewReader(t.file, t.size, t.Columns[index], []Chunk{c.first}, t.gap).measure(false)
	}
	if err == nil && c.HasNulls && c.Row.Size() > 0 {
		c.DType, err = format.WithNulls(c.DType)
	}
	if err != nil {
		return nil, err
	}
	listed := t.newColumn(index, c)
	return listed, listed.Add(t.Rows, format.Batch{})
}

// newColumn returns a source of no rows yet. Only the schema that pyarrow keeps tells that a list is a tensor.
func (t *table) newColumn(index int, c Column) column {
	row, order := c.Row, []int(nil)
	if len(c.lists) > 0 {
		if declared, axes, ok := arrow.RowShape(t.arrowSchema(), c.Name); ok && (t.Rows == 0 || declared.Size() == row.Size()) {
			row, order = declared, axes
		}
	}
	return column{format.NewBatched(t.file, c.DType, row, order), index, c.own}
}

func (t *table) open(index int) (format.Source, error) {
	chunks, err := t.Chunks(index)
	if err != nil {
		return nil, err
	}
	c, err := t.Settle(t.Columns[index], chunks, t.gap)
	if err != nil {
		return nil, err
	}
	source, rowBytes := t.newColumn(index, c), max(c.Row.Size()*c.DType.Size(), 1)
	sliceRows := max(sliceBytes/rowBytes, t.Rows/mostSlices, 1)
	read := func(chunks []Chunk) *Reader { return NewReader(t.file, t.size, c, chunks, t.gap) }
	var probed, sliced bool
	for len(chunks) > 0 && err == nil {
		n, rows, entries := 1, chunks[0].Rows, chunks[0].entries
		for ; n < len(chunks) && chunks[n].entries <= leastBatch-entries; n++ {
			rows, entries = rows+chunks[n].Rows, entries+chunks[n].entries
		}
		joined, large := chunks[:n], n == 1 && rows > mostBatchBytes/rowBytes && c.Row.Size() > 0
		if chunks = chunks[n:]; large && !probed {
			probed, sliced = true, read(joined).hasSmallPages()
		}
		if large && sliced {
			err = source.addSlices(joined[0], sliceRows, func() *Reader { return read(joined) })
		} else {
			err = source.Add(rows, format.Batch{Decode: func(context.Context) (io.Reader, error) {
				return &format.Pulled{Next: read(joined).Next}, nil
			}})
		}
	}
	return source, err
}

// idleReaders have come to the end of a slice. Mostly the next one is wanted, which starts in the page that they hold.
var idleReaders sync.Pool

// addSlices adds a chunk as batches of some rows each.
func (c column) addSlices(part Chunk, rows int64, newReader func() *Reader) (err error) {
	known, rowSize := newMarks(part), part.entries/part.Rows
	for first := int64(0); first < part.Rows && err == nil; first += rows {
		count := min(rows, part.Rows-first)
		err = c.Add(count, format.Batch{Decode: func(context.Context) (io.Reader, error) {
			r, _ := idleReaders.Get().(*Reader)
			if r == nil || r.marks != known || r.position != first*rowSize {
				r = newReader()
				if err := r.seek(known, first*rowSize); err != nil {
					return nil, err
				}
			}
			r.left = count * rowSize
			return &format.Pulled{Next: func() ([]byte, error) {
				if r == nil {
					return nil, io.EOF
				}
				elements, err := r.Next()
				if errors.Is(err, io.EOF) && r.left == 0 {
					idleReaders.Put(r)
					r = nil
				}
				return elements, err
			}}, nil
		}})
	}
	return err
}
