package format

import (
	"context"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// Filled returns a tensor of a file that has never been written, so that all its elements are one fill value.
func Filled(f *File, l exec.Layout, fill []byte) Prefetched { return filled{f, l, fill} }

type filled struct {
	*File
	layout exec.Layout
	fill   []byte
}

func (f filled) Layout() exec.Layout              { return f.layout }
func (filled) Warm(context.Context, chunk.Region) {}
func (filled) Expect(chunk.Region, *Workspace)    {}

func (f filled) Read(_ context.Context, _ chunk.Region, dst strided.Array, _ *Workspace) error {
	strided.Fill(dst, f.fill)
	return nil
}

// Extended returns a tensor of a larger shape, which has a fill value past the end of each of a source's axes.
func Extended(source Prefetched, shape chunk.Shape, fill []byte) Prefetched {
	l := source.Layout()
	written := l.Shape
	l.Shape = shape
	return extended{source, l, written, fill}
}

type extended struct {
	Prefetched
	layout  exec.Layout
	written chunk.Shape
	fill    []byte
}

func (e extended) Layout() exec.Layout { return e.layout }

// clip returns the part of a region that has been written, and whether that has any elements.
func (e extended) clip(r chunk.Region) (chunk.Region, bool) {
	r = slices.Clone(r)
	for axis, span := range r {
		r[axis].Count = span.Below(e.written[axis])
	}
	return r, r.Shape().Size() > 0
}

func (e extended) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	part, some := e.clip(r)
	if !slices.Equal(part, r) {
		strided.Fill(dst, e.fill)
	}
	if !some {
		return nil
	}
	return e.Prefetched.Read(ctx, part, dst.Box(chunk.Whole(part.Shape())), w)
}

func (e extended) Warm(ctx context.Context, r chunk.Region) {
	if part, some := e.clip(r); some {
		e.Prefetched.Warm(ctx, part)
	}
}

func (e extended) Expect(r chunk.Region, w *Workspace) {
	if part, some := e.clip(r); some {
		e.Prefetched.Expect(part, w)
	}
}
