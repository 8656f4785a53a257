package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"time"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format/objects"
)

// ChunkObjects says that each chunk, or each shard of several, is an object of its own. A missing one is absent.
type ChunkObjects struct {
	Bucket objects.Bucket
	Remote bool
	// Cell is the shape that one object holds, a multiple of the chunks'.
	Cell chunk.Shape
	// Name returns the key of the object that holds a box.
	Name func(box chunk.Region) string
	// First is how many bytes the request that opens an object fetches: from its start or, if negative, from its end.
	First int64
}

// lazyObject is opened only if the cache cannot serve a read.
type lazyObject struct {
	objects.Object
	name string
	kept bool // a stream outlives this read, and the collector closes its file
}

func (c *Chunks) readObjects(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	grid, part := chunk.Grid{Shape: c.Stored.Shape, Cell: c.Objects.Cell}, make(chunk.Region, len(r))
	for o := range grid.Overlaps(r) {
		box := grid.Box(o.Cell)
		for axis, span := range o.InCell {
			span.Start += box[axis].Start
			part[axis] = span
		}
		from := &ChunkReader{chunks: c, w: w, object: lazyObject{name: c.Objects.Name(box)}}
		err := c.readFrom(ctx, from, part, dst.Box(o.InRegion))
		if from.object.Object == nil && errors.Is(err, fs.ErrNotExist) {
			strided.Fill(dst.Box(o.InRegion), c.Fill)
			err = errors.Join(from.alwaysAbsent(ctx), ctx.Err())
		} else if from.object.Object != nil && !from.object.kept {
			_ = from.object.Close()
		}
		if err != nil {
			return fmt.Errorf("chunk %s: %w", from.object.name, err)
		}
	}
	return nil
}

// changed reports whether a file or folder was written during the job. A server's clock is not ours, so it cannot tell there.
func (c *ChunkReader) changed(o objects.Object) bool {
	return !c.chunks.remote() && !c.w.Since.IsZero() && o.Modified().After(c.w.Since) && o.Modified().Before(time.Now())
}

// alwaysAbsent checks that a missing object was not deleted during the job, by the time of the nearest folder above it.
func (c *ChunkReader) alwaysAbsent(ctx context.Context) error {
	for name := c.object.name; !c.chunks.remote() && name != "."; {
		name = path.Dir(name)
		if folder, err := c.chunks.Objects.Bucket.Open(ctx, name); err == nil {
			if _ = folder.Close(); c.changed(folder) {
				return errors.New("it is absent, and its folder has changed since the job began")
			}
			break
		}
	}
	return nil
}

// ObjectSize opens the reader's object, and returns its size.
func (c *ChunkReader) ObjectSize(ctx context.Context) (int64, error) {
	if c.object.Object == nil {
		opened, err := c.w.Fetch(ctx, c.chunks.request(c.object.name))
		if err != nil {
			return 0, err
		}
		if c.object.Object = opened.(objects.Object); c.changed(c.object) {
			return 0, errors.New("it has changed since the job began")
		}
	}
	return c.object.Size(), nil
}

// ErrOutsideObject says that a chunk's range is not within its object.
var ErrOutsideObject = errors.New("it is truncated, or its shard index is wrong")

func (c *ChunkReader) objectSection(ctx context.Context, k Chunk) (*io.SectionReader, error) {
	size, err := c.ObjectSize(ctx)
	if err != nil {
		return nil, err
	}
	if k.Length < 0 {
		k.Length = size
	}
	if k.Offset < 0 || k.Length > size-k.Offset {
		return nil, ErrOutsideObject
	} else if data, held := objects.Held(c.object.Object); held {
		return sectionOf(data[k.Offset:][:k.Length]), nil
	}
	return io.NewSectionReader(c.object.Object, k.Offset, k.Length), nil
}

// request returns the request that opens an object.
func (c *Chunks) request(name string) Request {
	o := c.Objects
	return Request{
		Key: [2]any{c, name}, Bytes: min(max(o.First, -o.First), o.Cell.Size()*c.Stored.DType.Size()),
		Do: func(ctx context.Context) (any, error) { return objects.Fetch(ctx, o.Bucket, name, o.First) },
	}
}

// names yields the names of the first objects that hold some of a region.
func (c *Chunks) names(r chunk.Region, most int) iter.Seq[string] {
	return func(yield func(string) bool) {
		grid, count := chunk.Grid{Shape: c.Stored.Shape, Cell: c.Objects.Cell}, 0
		for o := range grid.Overlaps(r) {
			if count++; count > most || !yield(c.Objects.Name(grid.Box(o.Cell))) {
				return
			}
		}
	}
}

func (c *Chunks) expectObjects(r chunk.Region, w *Workspace) {
	var requests []Request
	for name := range c.names(r, MostExpected) {
		requests = append(requests, c.request(name))
	}
	w.Expect(requests)
}

const (
	// leastWarmed is the least size of a chunk that is worth opening twice, and mostWarmed how many are for one region.
	leastWarmed = 64 << 10
	mostWarmed  = 256
)

// warmObjects reads ahead the objects that will be read whole.
func (c *Chunks) warmObjects(ctx context.Context, r chunk.Region) {
	if !c.Stored.Packed || !slices.Equal(c.Objects.Cell, c.Stored.Cell) || c.chunkBytes() < leastWarmed {
		return
	}
	for name := range c.names(r, mostWarmed) {
		if ctx.Err() == nil {
			objects.Warm(c.Objects.Bucket, name)
		}
	}
}
