package format

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Workspace is the memory that one task reads through.
type Workspace struct {
	Bounce []byte // of strided.BounceBytes
	// Since is when the job began. A part of a source that was written later is an error.
	Since time.Time

	cache   []byte
	entries []cached // oldest first
	next    int64
	cursor  *cursor
	ahead   prefetch
	wanted  map[*File]byteRange // the part of each remote file that the task is expected to read
	runs    map[page]page       // the run that each expected chunk of a remote file is fetched with
	fetched []fetchedRun        // oldest first
}

type cached struct {
	key      any
	from, to int64
}

// Reset gives the workspace memory for decompressed parts, of which it holds none yet.
func (w *Workspace) Reset(cache []byte) { w.cache, w.entries, w.next = cache, w.entries[:0], 0 }

// CacheBytes returns the size of the largest part that is decompressed whole.
func (w *Workspace) CacheBytes() int64 { return int64(len(w.cache)) }

// Packed is a part of a file that can only be read from its start.
type Packed struct {
	Key  any // tells it from every other
	Size int64
	Open func(ctx context.Context) (io.Reader, error)
	// Whole, if not nil, tries a faster way to fill dst with the part. Where it reports false, Open is used.
	Whole func(ctx context.Context, dst []byte) (bool, error)
}

func (p Packed) readWhole(ctx context.Context, dst []byte) error {
	if p.Whole != nil {
		if done, err := p.Whole(ctx, dst); done || err != nil {
			return err
		}
	}
	_, err := (&cursor{Packed: p, ctx: ctx}).ReadAt(dst, 0)
	return err
}

// maxEntries bounds the search of the cache.
const maxEntries = 256

// Unpack returns a reader of a part, which is good until the next call. A part that fits the cache is decompressed
// whole, once. A larger one is streamed, and should be read in order.
func (w *Workspace) Unpack(ctx context.Context, p Packed) (io.ReaderAt, error) {
	if p.Size > int64(len(w.cache)) {
		if w.cursor == nil || w.cursor.Key != p.Key {
			w.cursor = &cursor{Packed: p}
		}
		w.cursor.ctx = ctx
		return w.cursor, nil
	}
	if i := slices.IndexFunc(w.entries, func(c cached) bool { return c.key == p.Key }); i >= 0 {
		return inMemory(w.cache[w.entries[i].from:w.entries[i].to]), nil
	}
	if w.next+p.Size > int64(len(w.cache)) {
		w.next = 0
	}
	entry := cached{p.Key, w.next, w.next + p.Size}
	w.entries = slices.DeleteFunc(w.entries[max(len(w.entries)-maxEntries, 0):], func(c cached) bool { return c.from < entry.to && entry.from < c.to })
	if err := p.readWhole(ctx, w.cache[entry.from:entry.to]); err != nil {
		return nil, err
	}
	w.entries, w.next = append(w.entries, entry), entry.to
	return inMemory(w.cache[entry.from:entry.to]), nil
}

type inMemory []byte

func (m inMemory) ReadAt(p []byte, offset int64) (int, error) {
	if n := copy(p, m[min(offset, int64(len(m))):]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

// Bytes lets strided.Read copy straight from the memory.
func (m inMemory) Bytes() []byte { return m }

// cursor reads a packed part forwards, and starts again to go back.
type cursor struct {
	Packed
	ctx    context.Context
	stream io.Reader
	at     int64
}

func (c *cursor) ReadAt(p []byte, offset int64) (_ int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is malformed: %v", cause)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = fmt.Errorf("it is truncated: it holds less than the %d bytes that its shape needs", c.Size)
		}
		if err != nil {
			c.stream = nil
		}
	}()
	if c.stream == nil || offset < c.at {
		if c.stream, err = c.Open(c.ctx); err != nil {
			return 0, err
		}
		c.at = 0
	}
	for ; c.at < offset && err == nil; err = errors.Join(err, c.ctx.Err()) {
		var skipped int64
		skipped, err = io.CopyN(io.Discard, c.stream, min(offset-c.at, 16<<20))
		c.at += skipped
	}
	if err == nil {
		err = ReadExactly(c.stream, p)
	}
	if c.at += int64(len(p)); err == nil && c.at == c.Size { // reading on to the end checks any checksum there
		var extra int64
		if extra, err = io.Copy(io.Discard, io.LimitReader(c.stream, 1)); extra > 0 {
			err = fmt.Errorf("it expands past the %d bytes that its shape has", c.Size)
		}
		c.stream = nil
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// ReadExactly is io.ReadFull, except that it keeps an error that comes with the last bytes.
func ReadExactly(r io.Reader, p []byte) error {
	for len(p) > 0 {
		n, err := r.Read(p)
		if p = p[n:]; err != nil && (len(p) > 0 || !errors.Is(err, io.EOF)) {
			return err
		}
	}
	return nil
}

// Buffered returns a reader of a section that makes few calls.
func Buffered(section *io.SectionReader) io.Reader {
	return bufio.NewReaderSize(section, int(min(section.Size(), strided.BounceBytes)))
}

// ReadSmall returns all the elements of a source of at most MaxMetadata bytes, outside any task.
func ReadSmall(ctx context.Context, source Source) ([]byte, error) {
	l := source.Layout()
	if l.Shape.Check(l.DType) != nil || l.Shape.Size()*l.DType.Size() > MaxMetadata {
		return nil, fmt.Errorf("%v %v is above the limit of %d bytes for what is read whole", l.DType, l.Shape, MaxMetadata)
	}
	return readBox(ctx, source, chunk.Whole(l.Shape))
}
