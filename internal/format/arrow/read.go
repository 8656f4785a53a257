// Package arrow reads and writes columns of numbers in Arrow IPC files and streams.
package arrow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/pierrec/lz4/v4"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

func init() {
	codec := format.InFile(listColumns)
	codec.Frame, codec.Merge = frame, merge
	format.Register(codec, ".arrow", ".feather")
}

const (
	extensionName    = "ARROW:extension:name"
	extensionDetails = "ARROW:extension:metadata"
	tensorExtension  = "arrow.fixed_shape_tensor"
	bool8Extension   = "arrow.bool8"
)

func listColumns(f *format.File) (*format.Container, error) {
	table, err := readFile(f)
	if err != nil {
		return nil, err
	}
	fields, keys, places := table.schema.children(1), []string{}, []place{{}}
	for i, field := range fields {
		keys, places = append(keys, field.text(0)), append(places, places[i].past(schemaField{field}, 0))
	}
	open := func(i int) (format.Source, error) { return readColumn(table, schemaField{fields[i]}, places[i]) }
	return &format.Container{Keys: keys, Open: open}, nil
}

// column is a column of numbers, or of lists of them that have one length.
type column struct {
	*format.Batched
	file  *format.File
	place place
	lists []listLevel // from the outermost
	own   chunk.DType // which the dtype differs from if there are nulls
	bits  bool        // the numbers are booleans, eight to a byte
}

// WithoutNulls implements format.Nullable.
func (c *column) WithoutNulls() chunk.DType { return c.own }

// buffer is where a buffer of a batch is in the file, and how it is compressed.
type buffer struct {
	offset, length        int64
	compressed, zstandard bool
}

// numbers is the elements that a column has in one batch.
type numbers struct {
	rows, first, count int64
	nulls              bool
	validity, values   buffer
}

func readColumn(table *ipcFile, field schemaField, at place) (_ *column, err error) {
	c := &column{file: table.File, place: at}
	var leaf schemaField
	if c.lists, leaf = field.listLevels(); len(c.lists) > 0 && leaf.kind() == "structs" {
		return nil, fmt.Errorf("it holds lists of records, %w", format.ErrNotNumbers)
	} else if c.own, err = leaf.dtype(); err != nil {
		return nil, err
	}
	c.bits = leaf.kind() == "bool"
	var parts []numbers
	d := c.own
	err = table.batches(func(b recordBatch) error {
		part, err := c.find(b)
		if err == nil && part.nulls {
			d, err = format.WithNulls(c.own)
		}
		parts = append(parts, part)
		return err
	})
	if err != nil {
		return nil, err
	}
	row, order, err := field.rowShape(c.lists, d)
	c.Batched = format.NewBatched(c.file, d, row, order)
	for i := 0; i < len(parts) && err == nil; i++ {
		if parts[i].rows > 0 {
			err = c.Add(parts[i].rows, c.batch(parts[i], d))
		}
	}
	return c, err
}

// find goes down a batch's lists to its numbers.
func (c *column) find(b recordBatch) (n numbers, err error) {
	nodes, buffers, next := b.vector(1, 16), b.vector(2, 16), c.place.buffer
	for i := range c.place.views {
		next += int(long(b.vector(4, 8), i))
	}
	compressed := b.at(3) != 0
	zstandard := compressed && b.child(3).GetInt8Slot(slot(0), 0) == 1
	take := func() buffer {
		next++
		return buffer{b.body + long(buffers, 2*next-2), long(buffers, 2*next-1), compressed, zstandard}
	}
	n.rows = long(nodes, 2*c.place.node)
	if n.count = n.rows; n.rows <= 0 {
		return n, chunk.Shape{n.rows}.Check(c.own)
	}
	for depth := range c.lists {
		if take(); long(nodes, 2*(c.place.node+depth)+1) != 0 {
			return n, format.ErrNullRows
		} else if n.first, n.count, err = c.lists[depth].items(c.file, take, n.first, n.count); err != nil {
			return n, err
		}
	}
	n.nulls, n.validity, n.values = long(nodes, 2*(c.place.node+len(c.lists))+1) != 0, take(), take()
	if err := (chunk.Shape{n.first + n.count}).Check(chunk.Float64); err != nil {
		return n, err
	}
	need := (n.first + n.count) * c.own.Size()
	if c.bits {
		need = strided.CeilDiv(need, 8)
	}
	if _, err = c.file.Section(n.values.offset, n.values.length); err == nil && !compressed && n.values.length < need {
		err = errors.New("it is malformed: a buffer is shorter than its column")
	}
	return n, err
}

// batch returns how some numbers are read as a dtype.
func (c *column) batch(n numbers, d chunk.DType) format.Batch {
	if !n.values.compressed && !n.nulls && !c.bits && d == c.own {
		return format.Batch{Offset: n.values.offset + n.first*d.Size()}
	}
	return format.Batch{Decode: func(context.Context) (io.Reader, error) {
		values, err := n.values.items(c.file, c.bits, n.first, n.count, c.own.Size())
		if err != nil || !n.nulls && d == c.own {
			return values, err
		}
		var valid io.Reader
		if n.nulls {
			valid, err = n.validity.items(c.file, true, n.first, n.count, 1)
		}
		return withNaNs(values, valid, d, c.own), err
	}}
}

// items reads some of a buffer's items of a size. If they are bits, each becomes a byte.
func (b buffer) items(f *format.File, bits bool, first, count, size int64) (io.Reader, error) {
	stream, err := b.open(f)
	if err != nil {
		return nil, err
	} else if bits {
		stream = unpackBits(stream)
	}
	_, err = io.CopyN(io.Discard, stream, first*size)
	return io.LimitReader(stream, count*size), err
}

// open reads a buffer. A compressed one starts with its full length, or with -1 if it is stored as it is.
func (b buffer) open(f *format.File) (io.Reader, error) {
	section, err := f.Section(b.offset, b.length)
	if err != nil {
		return nil, err
	}
	stream, prefix := format.Buffered(section), make([]byte, 8)
	if b.compressed {
		err = format.ReadExactly(stream, prefix)
	}
	switch {
	case err != nil || !b.compressed || long(prefix, 0) == -1:
		return stream, err
	case b.zstandard:
		return format.NewZstdReader(stream)
	}
	return lz4.NewReader(stream), nil
}

// unpackBits gives a byte for each bit, the lowest first.
func unpackBits(packed io.Reader) io.Reader {
	in, out := make([]byte, 4096), make([]byte, 8*4096)
	return &format.Pulled{Next: func() ([]byte, error) {
		n, err := io.ReadAtLeast(packed, in, 1)
		for i := range 8 * n {
			out[i] = in[i/8] >> (i % 8) & 1
		}
		return out[:8*n], err
	}}
}

// withNaNs casts values to floats, and replaces those for which valid, unless it is nil, gives a zero.
func withNaNs(values, valid io.Reader, to, from chunk.DType) io.Reader {
	const most = 4096
	nan, cast := convert.To(to, chunk.Float64, math.NaN()), convert.Cast(to, from)
	flags, in, out := make([]byte, most), make([]byte, most*from.Size()), make([]byte, most*to.Size())
	return &format.Pulled{Next: func() ([]byte, error) {
		bytes, err := io.ReadFull(values, in)
		count := bytes / int(from.Size())
		if count == 0 || err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, err
		}
		if cast(out[:count*len(nan)], in[:count*int(from.Size())]); valid == nil {
			return out[:count*len(nan)], nil
		} else if err := format.ReadExactly(valid, flags[:count]); err != nil {
			return nil, fmt.Errorf("reading which values are null: %w", err)
		}
		for i, flag := range flags[:count] {
			if flag == 0 {
				copy(out[i*len(nan):], nan)
			}
		}
		return out[:count*len(nan)], nil
	}}
}
