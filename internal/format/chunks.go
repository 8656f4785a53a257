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

// Chunk says where a chunk's bytes are, and how they are encoded.
type Chunk struct {
	// Absent says that it was never written, so that its elements are the fill value.
	Absent bool
	// Offset and Length are its range of the file or object. A length below zero is all of an object.
	Offset, Length int64
	// Filters are in the order in which they were applied to the elements.
	Filters []Filter
	// Shape is that of its elements, if that is not a whole cell, as in the last strip of an image.
	Shape chunk.Shape
}

// ChunkMap finds a tensor's chunks. It is asked for one at a time, since an index may be too large to hold. It is safe
// for concurrent use.
type ChunkMap interface {
	// Locate finds the chunk at an index of the grid of chunks, and does not keep the index. The reader is for a map
	// whose own index lies in the chunk's object.
	Locate(ctx context.Context, index []int64, from *ChunkReader) (Chunk, error)
}

// Chunks is a tensor that is kept in chunks of one shape, either in File or in Objects. With Stamp and Close, it is a
// Source and a Prefetcher. It must not be copied once it has been read.
type Chunks struct {
	// Stored has the chunks' shape as its Cell, and the order of the axes within each. Packed says that they have filters.
	Stored    exec.Layout
	BigEndian bool
	// Fill is the little-endian element of absent chunks.
	Fill []byte
	Map  ChunkMap

	File    *File
	Objects *ChunkObjects
}

func (c *Chunks) remote() bool {
	if c.Objects != nil {
		return c.Objects.Remote
	}
	return c.File.Remote
}

// Layout implements Source.
func (c *Chunks) Layout() exec.Layout {
	l := c.Stored
	l.Packed = l.Packed || c.remote()
	return l
}

func (c *Chunks) chunkBytes() int64 { return c.Stored.Cell.Size() * c.Stored.DType.Size() }

// Read implements Source.
func (c *Chunks) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	if c.Objects != nil {
		return c.readObjects(ctx, r, dst, w)
	}
	return c.readFrom(ctx, &ChunkReader{chunks: c, w: w}, r, dst)
}

// readFrom reads a region whose chunks are all in one file or object.
func (c *Chunks) readFrom(ctx context.Context, from *ChunkReader, r chunk.Region, dst strided.Array) error {
	grid, index := chunk.Grid{Shape: c.Stored.Shape, Cell: c.Stored.Cell}, make([]int64, len(r))
	for o := range grid.Overlaps(r) {
		c.indexOf(index, r, o)
		k, err := c.Map.Locate(ctx, index, from)
		if err == nil && k.Absent {
			strided.Fill(dst.Box(o.InRegion), c.Fill)
		} else if err == nil {
			elements := Array{Stored: exec.Layout{DType: c.Stored.DType, Shape: grid.Cell, Order: c.Stored.Order}, BigEndian: c.BigEndian}
			if k.Shape != nil {
				elements.Stored.Shape = k.Shape
			}
			err = from.Read(ctx, k, elements, o.InCell, dst.Box(o.InRegion))
		}
		if err != nil && c.File != nil {
			err = fmt.Errorf("chunk %v: %w", index, err)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// indexOf sets index to that of the chunk in which a part of a region lies.
func (c *Chunks) indexOf(index []int64, r chunk.Region, o chunk.Overlap) {
	for axis, span := range r {
		index[axis] = span.At(o.InRegion[axis].Start) / c.Stored.Cell[axis]
	}
}

// Warm implements Prefetcher.
func (c *Chunks) Warm(ctx context.Context, r chunk.Region) {
	switch {
	case c.remote():
	case c.Objects != nil:
		c.warmObjects(ctx, r)
	default:
		c.warmFile(ctx, r)
	}
}

// Expect implements Prefetcher.
func (c *Chunks) Expect(r chunk.Region, w *Workspace) {
	switch {
	case !c.remote(), c.chunkBytes() > w.CacheBytes(): // a streamed chunk outlives the task and its requests
	case c.Objects != nil:
		c.expectObjects(r, w)
	default:
		c.expectFile(r, w)
	}
}

// ChunkReader reads chunks from one file or object, through a task's cache.
type ChunkReader struct {
	chunks *Chunks
	w      *Workspace
	object lazyObject // unless the chunks are in a file
}

// chunkKey tells a chunk from every other in a cache.
type chunkKey struct {
	chunks         *Chunks
	object         string
	offset, length int64
	size           int64
}

// Read copies a region of a chunk's elements to dst.
func (c *ChunkReader) Read(ctx context.Context, k Chunk, elements Array, r chunk.Region, dst strided.Array) error {
	size, remote := elements.Bytes(), c.chunks.remote()
	streamed := size > c.w.CacheBytes()
	if len(k.Filters) == 0 && (!remote || streamed && c.chunks.File != nil) {
		section, err := c.section(ctx, k)
		if err != nil {
			return err
		} else if section.Size() != size {
			return fmt.Errorf("it has %d bytes, and its shape needs %d", section.Size(), size)
		} else if remote {
			section = io.NewSectionReader(c.chunks.File.through(ctx, c.w), k.Offset, k.Length)
		}
		return elements.ReadRegion(section, r, dst, c.w.Bounce)
	}
	pipeline := newPipeline(k.Filters, size)
	from, err := c.w.Unpack(ctx, Packed{
		Key: chunkKey{c.chunks, c.object.name, k.Offset, k.Length, size}, Size: size,
		Open: func(ctx context.Context) (io.Reader, error) {
			section, err := c.encoded(ctx, k)
			if err != nil {
				return nil, err
			}
			c.object.kept = c.object.kept || streamed
			return pipeline.stream(section)
		},
		Whole: func(ctx context.Context, dst []byte) (bool, error) {
			section, err := c.encoded(ctx, k)
			if err != nil {
				return false, err
			}
			return pipeline.decode(dst, section, min(c.w.CacheBytes()/2, MaxHeld))
		},
	})
	if err != nil {
		return err
	}
	return elements.ReadRegion(from, r, dst, c.w.Bounce)
}

// section returns a chunk's bytes.
func (c *ChunkReader) section(ctx context.Context, k Chunk) (*io.SectionReader, error) {
	f := c.chunks.File
	if f == nil {
		return c.objectSection(ctx, k)
	}
	section, err := f.Section(k.Offset, k.Length)
	if err != nil {
		return nil, err
	} else if !f.Remote {
		return io.NewSectionReader(f.through(ctx, c.w), k.Offset, k.Length), nil
	} else if data, err := c.w.fetchedWith(ctx, page{f, byteRange{k.Offset, k.Offset + k.Length}}); data != nil || err != nil {
		return sectionOf(data), err
	}
	return section, nil
}

// encoded is section for filters, which may read in small pieces. So a remote chunk is fetched in one request.
func (c *ChunkReader) encoded(ctx context.Context, k Chunk) (*io.SectionReader, error) {
	section, err := c.section(ctx, k)
	if err != nil || !c.chunks.remote() || section.Size() > MaxHeld || bytesOf(section) != nil {
		return section, err
	}
	data := make([]byte, section.Size())
	return sectionOf(data), ReadExactly(section, data)
}

// sectionOf returns a section that is in memory.
func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(inMemory(data), 0, int64(len(data)))
}

// bytesOf returns the bytes of a section that is in memory, or nil.
func bytesOf(section *io.SectionReader) []byte {
	outer, offset, length := section.Outer()
	data, _ := outer.(inMemory)
	if nested, ok := outer.(*io.SectionReader); ok {
		data = bytesOf(nested)
	}
	if length > int64(len(data))-offset {
		return nil
	}
	return data[offset:][:length]
}
