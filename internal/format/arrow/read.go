// Package arrow reads and writes columns of numbers in Arrow IPC files and streams.
package arrow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/pierrec/lz4/v4"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

func init() {
	format.Register(format.Codec{Open: format.FromFile(openSource), Frame: frame, Merge: merge}, ".arrow", ".feather")
}

const (
	extensionName    = "ARROW:extension:name"
	extensionDetails = "ARROW:extension:metadata"
	tensorExtension  = "arrow.fixed_shape_tensor"
	bool8Extension   = "arrow.bool8"
)

func openSource(f *format.File, key string) (format.Source, error) {
	table, err := readFile(f)
	if err != nil {
		return nil, err
	}
	fields, keys, places := table.schema.children(1), []string{}, []place{{}}
	for i, field := range fields {
		keys, places = append(keys, field.text(0)), append(places, places[i].past(schemaField{field}, 0))
	}
	return format.Choose(key, keys, func(i int) (format.Source, error) {
		c, err := newColumn(f, schemaField{fields[i]}, places[i])
		if err != nil {
			return nil, err
		}
		return c.Batched, table.batches(c.addBatch)
	})
}

// column is a column of numbers, or of fixed-size lists of them.
type column struct {
	*format.Batched
	place place
	lists int  // levels of them
	bits  bool // the numbers are booleans, eight to a byte
}

func newColumn(f *format.File, field schemaField, at place) (*column, error) {
	c, leaf, row := &column{place: at}, field, chunk.Shape{}
	for ; leaf.kind() == "fixed lists"; c.lists++ {
		row, leaf = append(row, int64(leaf.child(3).GetInt32Slot(slot(0), 0))), schemaField{leaf.children(5)[0]}
	}
	d, err := leaf.dtype()
	if err = errors.Join(err, row.Check(d)); err != nil {
		return nil, err
	}
	var order []int
	if field.annotation(extensionName) == tensorExtension {
		var details struct {
			Shape       chunk.Shape
			Permutation []int
		}
		err := json.Unmarshal([]byte(field.annotation(extensionDetails)), &details)
		if err != nil || details.Shape.Check(d) != nil || details.Shape.Size() != row.Size() || details.Permutation != nil && !strided.IsPermutation(details.Permutation, len(details.Shape)) {
			return nil, errors.New("its fixed_shape_tensor has a shape that does not fit its data")
		}
		if row = slices.Clone(details.Shape); details.Permutation != nil { // axis i is the stored axis Permutation[i]
			order = make([]int, len(row)+1)
			for axis, stored := range details.Permutation {
				row[axis], order[stored+1] = details.Shape[stored], axis+1
			}
		}
	}
	c.Batched, c.bits = format.NewBatched(f, d, row, order), leaf.kind() == "bool"
	return c, nil
}

func (c *column) addBatch(b recordBatch) error {
	nodes, buffers, first := b.vector(1, 16), b.vector(2, 16), c.place.buffer+c.lists
	for i := range c.place.views {
		first += int(long(b.vector(4, 8), i))
	}
	rows, d := long(nodes, 2*c.place.node), c.Layout().DType
	if err := c.Layout().Shape.With(0, rows).Check(d); err != nil || rows == 0 {
		return err
	}
	count, nulls := rows*c.Layout().Shape[1:].Size(), long(nodes, 2*(c.place.node+c.lists)+1) != 0
	for level := range c.lists {
		if long(nodes, 2*(c.place.node+level)+1) != 0 {
			return errors.New("some of its rows are null")
		}
	}
	if nulls && d.Kind() != chunk.Float {
		return format.ErrNulls(d)
	}
	compressed := b.at(3) != 0
	zstandard := compressed && b.child(3).GetInt8Slot(slot(0), 0) == 1
	open := func(i int) func() (io.Reader, error) {
		offset, length := b.body+long(buffers, 2*i), long(buffers, 2*i+1)
		return func() (io.Reader, error) { return openBuffer(c.File, offset, length, compressed, zstandard) }
	}
	offset, length := b.body+long(buffers, 2*first+2), long(buffers, 2*first+3)
	if _, err := c.Section(offset, length); err != nil {
		return err
	} else if !compressed && length < map[bool]int64{false: count * d.Size(), true: (count + 7) / 8}[c.bits] {
		return errors.New("it is malformed: a buffer is shorter than its column")
	} else if !compressed && !nulls && !c.bits {
		return c.Add(rows, format.Batch{Offset: offset})
	}
	validity, values, bits := open(first), open(first+1), c.bits
	return c.Add(rows, format.Batch{Decode: func(context.Context) (io.Reader, error) {
		stream, err := values()
		if bits {
			stream = unpackBits(stream)
		}
		if stream = io.LimitReader(stream, count*d.Size()); err != nil || !nulls {
			return stream, err
		}
		valid, err := validity()
		return withNaNs(stream, unpackBits(valid), d), err
	}})
}

// openBuffer reads a buffer. A compressed one starts with its full length, or with -1 if it is stored as it is.
func openBuffer(f *format.File, offset, length int64, compressed, zstandard bool) (io.Reader, error) {
	section, err := f.Section(offset, length)
	if err != nil {
		return nil, err
	}
	stream, prefix := format.Buffered(section), make([]byte, 8)
	if compressed {
		err = format.ReadExactly(stream, prefix)
	}
	switch {
	case err != nil || !compressed || long(prefix, 0) == -1:
		return stream, err
	case zstandard:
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

// withNaNs replaces the floats for which valid gives a zero.
func withNaNs(values, valid io.Reader, d chunk.DType) io.Reader {
	nan, flags, out := convert.To(d, chunk.Float64, math.NaN()), make([]byte, 4096), make([]byte, 4096*d.Size())
	return &format.Pulled{Next: func() ([]byte, error) {
		n, err := io.ReadFull(values, out)
		if n == 0 || err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, err
		} else if err := format.ReadExactly(valid, flags[:n/len(nan)]); err != nil {
			return nil, fmt.Errorf("reading which values are null: %w", err)
		}
		for i, flag := range flags[:n/len(nan)] {
			if flag == 0 {
				copy(out[i*len(nan):], nan)
			}
		}
		return out[:n], nil
	}}
}
