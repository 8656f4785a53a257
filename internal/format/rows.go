package format

import (
	"context"
	"fmt"
	"io"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// batched is a tensor that a file keeps as batches along its first axis, each an array of its own.
type batched struct {
	*file
	layout  exec.Layout
	starts  []int64
	batches []batch
}

// batch is at an offset of the file, unless it has to be decoded.
type batch struct {
	offset int64
	decode func(ctx context.Context) (io.Reader, error)
}

// newBatched returns a tensor of no rows yet, each of which has a shape.
func newBatched(f *file, d chunk.DType, row chunk.Shape, order []int) *batched {
	shape := append(chunk.Shape{0}, row...)
	return &batched{file: f, starts: []int64{0}, layout: exec.Layout{DType: d, Shape: shape, Cell: shape.With(0, 1), Order: order, Packed: f.remote}}
}

func (b *batched) add(rows int64, next batch) error {
	b.layout.Shape[0] += rows
	b.layout.Cell[0], b.layout.Packed = max(b.layout.Cell[0], rows), b.layout.Packed || next.decode != nil
	b.starts, b.batches = append(b.starts, b.layout.Shape[0]), append(b.batches, next)
	if rows < 0 {
		return fmt.Errorf("it is malformed: a batch has %d rows", rows)
	}
	return b.layout.Shape.Check(b.layout.DType)
}

func (b *batched) Layout() exec.Layout {
	if b.layout.Shape.Size() == 0 {
		return exec.Layout{DType: b.layout.DType, Shape: b.layout.Shape}
	}
	return b.layout
}

func (b *batched) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) (err error) {
	for i, c := range strided.Crossings(b.starts, r[0]) {
		part, from := array{layout: b.layout, offset: b.batches[i].offset}, b.through(ctx, w)
		if part.layout.Shape = b.layout.Shape.With(0, b.starts[i+1]-b.starts[i]); b.batches[i].decode != nil {
			from, err = w.unpack(ctx, packed{&b.batches[i], part.bytes(), b.batches[i].decode})
		}
		if err == nil {
			err = part.read(from, r.With(0, c.Span), dst.Range(0, c.At, c.Span.Count), w.Bounce)
		}
		if err != nil {
			return fmt.Errorf("at row %d: %w", b.starts[i], err)
		}
	}
	return nil
}

// pulled is a reader of the slices that a function returns, up to its error.
type pulled struct {
	next   func() ([]byte, error)
	unread []byte
}

func (p *pulled) Read(dst []byte) (n int, err error) {
	if len(p.unread) == 0 {
		if p.unread, err = p.next(); err != nil {
			return 0, err
		}
	}
	n = copy(dst, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// errNulls is why a column of a type without NaN cannot be read.
func errNulls(d chunk.DType) error {
	return fmt.Errorf("it has nulls, for which %v has no value; only a float column reads them, as NaN", d)
}
