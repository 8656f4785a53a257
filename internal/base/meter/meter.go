// Package meter counts bytes where they are read from a disk or the network. The meter travels in the context, so the
// layers between a task and its reads need not know of it.
package meter

import (
	"context"
	"io"
	"sync/atomic"
)

// Meter is a count of bytes. It is safe for concurrent use, and a nil one counts nothing.
type Meter struct{ bytes atomic.Int64 }

type key struct{}

// With returns a context whose reads are counted by m.
func With(ctx context.Context, m *Meter) context.Context { return context.WithValue(ctx, key{}, m) }

// Of returns a context's meter, or nil.
func Of(ctx context.Context) *Meter {
	m, _ := ctx.Value(key{}).(*Meter)
	return m
}

// Add counts bytes.
func (m *Meter) Add(bytes int64) {
	if m != nil {
		m.bytes.Add(bytes)
	}
}

// Take returns the bytes counted since it was last called.
func (m *Meter) Take() int64 {
	if m == nil {
		return 0
	}
	return m.bytes.Swap(0)
}

// Watch returns a reader that counts what it gets from r.
func (m *Meter) Watch(r io.ReaderAt) io.ReaderAt {
	if m == nil {
		return r
	}
	return watched{r, m}
}

type watched struct {
	from  io.ReaderAt
	meter *Meter
}

func (w watched) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.from.ReadAt(p, offset)
	w.meter.Add(int64(n))
	return n, err
}
