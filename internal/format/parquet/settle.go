package parquet

import (
	"errors"
	"io"
	"slices"

	"outcore/chunk"
	"outcore/internal/format"
)

// checkedEntries is the size up to which all of a column's lists are measured before a job starts.
const checkedEntries = 1 << 20

// Settle returns a column with the dtype and the shape of rows that it is read in, which may take reading its pages.
// Integers with nulls become float64, as in pyarrow. Chunks that lie at most gap bytes apart are fetched together.
func (f *File) Settle(c Column, chunks []Chunk, gap int64) (_ Column, err error) {
	read := func(chunks ...Chunk) *Reader { return NewReader(f.from, f.size, c, chunks, gap) }
	if len(c.lists) > 0 {
		if c.Row, err = read(chunks...).measure(false); err != nil {
			return c, err
		} else if err := c.Row.With(0, max(c.Row[0], 1)).Check(c.DType); err != nil {
			return c, err
		}
		size := c.Row.Size()
		misfit := slices.IndexFunc(chunks, func(part Chunk) bool { return size > 0 && (part.entries%size != 0 || part.entries/size != part.Rows) })
		if misfit >= 0 {
			r := read()
			r.chunk = chunks[misfit]
			return c, r.misfit()
		} else if size == 0 || f.Rows <= checkedEntries/size {
			if _, err := read(chunks...).measure(true); err != nil || size == 0 {
				return c, err
			}
		}
	}
	if c.DType.Kind() == chunk.Float || c.present == c.exists() {
		return c, nil
	}
	if uncounted := slices.DeleteFunc(slices.Clone(chunks), func(part Chunk) bool { return part.counted }); !c.HasNulls {
		if c.HasNulls, err = read(uncounted...).findNull(); err != nil {
			return c, err
		}
	}
	if c.HasNulls {
		c.DType, err = format.WithNulls(c.DType)
	}
	return c, err
}

// findNull reports whether there is a null among a reader's values.
func (r *Reader) findNull() (bool, error) {
	for {
		n, err := r.advance()
		if errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		} else if present, err := r.countPresent(n); err != nil || present < n {
			return err == nil, err
		}
	}
}
