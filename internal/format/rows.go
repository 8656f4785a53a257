package format

import (
	"context"
	"errors"
	"fmt"
	"io"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// Batched is a tensor that a file keeps as batches along its first axis, each an array of its own.
type Batched struct {
	*File
	layout  exec.Layout
	starts  []int64
	Batches []Batch
}

// Batch is at an offset of the file, unless it has to be decoded.
type Batch struct {
	Offset int64
	Decode func(ctx context.Context) (io.Reader, error)
}

// NewBatched returns a tensor of no rows yet, each of which has a shape.
func NewBatched(f *File, d chunk.DType, row chunk.Shape, order []int) *Batched {
	shape := append(chunk.Shape{0}, row...)
	return &Batched{File: f, starts: []int64{0}, layout: exec.Layout{DType: d, Shape: shape, Cell: shape.With(0, 1), Order: order, Packed: f.Remote}}
}

// Add appends a batch of some rows.
func (b *Batched) Add(rows int64, next Batch) error {
	b.layout.Shape[0] += rows
	b.layout.Cell[0], b.layout.Packed = max(b.layout.Cell[0], rows), b.layout.Packed || next.Decode != nil
	b.starts, b.Batches = append(b.starts, b.layout.Shape[0]), append(b.Batches, next)
	if rows < 0 {
		return fmt.Errorf("it is malformed: a batch has %d rows", rows)
	}
	return b.layout.Shape.Check(b.layout.DType)
}

// Layout implements Source.
func (b *Batched) Layout() exec.Layout {
	if b.layout.Shape.Size() == 0 {
		return exec.Layout{DType: b.layout.DType, Shape: b.layout.Shape}
	}
	return b.layout
}

// Read implements Source.
func (b *Batched) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) (err error) {
	for i, c := range strided.Crossings(b.starts, r[0]) {
		part, from := Array{Stored: b.layout, Offset: b.Batches[i].Offset}, b.through(ctx, w)
		if part.Stored.Shape = b.layout.Shape.With(0, b.starts[i+1]-b.starts[i]); b.Batches[i].Decode != nil {
			from, err = w.Unpack(ctx, Packed{Key: &b.Batches[i], Size: part.Bytes(), Open: b.Batches[i].Decode})
		}
		if err == nil {
			err = part.ReadRegion(from, r.With(0, c.Span), dst.Range(0, c.At, c.Span.Count), w.Bounce)
		}
		if err != nil {
			return fmt.Errorf("at row %d: %w", b.starts[i], err)
		}
	}
	return nil
}

// places returns where a region's elements are in those batches that need no decoding.
func (b *Batched) places(r chunk.Region) (places []strided.Array) {
	for i, c := range strided.Crossings(b.starts, r[0]) {
		if b.Batches[i].Decode == nil && len(places) < MostExpected {
			part := Array{Stored: b.layout, Offset: b.Batches[i].Offset}
			part.Stored.Shape = b.layout.Shape.With(0, b.starts[i+1]-b.starts[i])
			places = append(places, part.places(r.With(0, c.Span)))
		}
	}
	return places
}

// Warm implements Prefetcher.
func (b *Batched) Warm(ctx context.Context, r chunk.Region) {
	for _, places := range b.places(r) {
		b.warm(ctx, places)
	}
}

// Expect implements Prefetcher.
func (b *Batched) Expect(r chunk.Region, w *Workspace) { b.expect(b.places(r), w) }

// Pulled is a reader of the slices that a function returns, up to its error.
type Pulled struct {
	Next   func() ([]byte, error)
	unread []byte
}

func (p *Pulled) Read(dst []byte) (n int, err error) {
	if len(p.unread) == 0 {
		if p.unread, err = p.Next(); err != nil {
			return 0, err
		}
	}
	n = copy(dst, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// WithNulls returns the type in which a column that has nulls is read, with NaN for them, as pyarrow gives it to NumPy.
func WithNulls(d chunk.DType) (chunk.DType, error) {
	switch d.Kind() {
	case chunk.Float:
		return d, nil
	case chunk.Signed, chunk.Unsigned:
		return chunk.Float64, nil
	}
	return d, fmt.Errorf("it has nulls, for which %v has no value; only a column of numbers reads them, as NaN", d)
}

// Nullable is a Source whose dtype depends on whether it has nulls. If one file of a pattern has some, all are widened.
type Nullable interface {
	// WithoutNulls returns the dtype that it would have without them.
	WithoutNulls() chunk.DType
}

// ErrRagged is why a column of lists of two lengths cannot be read.
func ErrRagged(first, other int64) error {
	return fmt.Errorf("its lists must have one length to be a tensor, and have the lengths %d and %d", first, other)
}

// ErrNullRows is why a column in which a whole list is null cannot be read.
var ErrNullRows = errors.New("some of its rows are null, and so have no length; drop or fill them first")
