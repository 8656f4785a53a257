// Package zarr reads and writes arrays of Zarr versions 2 and 3, in folders and in S3, alone and in groups.
package zarr

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/format/objects"
)

func init() { format.Register(format.Codec{Open: openSource, Folder: writer{}}, format.ZarrEnding) }

const (
	maxDepth  = 8
	maxArrays = 10000
)

// listArrays adds the keys of the arrays in a group and in the groups inside it.
func listArrays(ctx context.Context, bucket objects.Bucket, group string, keys *[]string) error {
	names, err := bucket.List(ctx, group)
	for i := 0; i < len(names) && err == nil && len(*keys) < maxArrays; i++ {
		key := path.Join(group, names[i])
		switch n, failed := findNode(ctx, bucket, key); {
		case errors.Is(failed, fs.ErrNotExist):
		case failed != nil:
			err = failed
		case !n.group:
			*keys = append(*keys, key)
		case strings.Count(key, "/") < maxDepth:
			err = listArrays(ctx, bucket, key, keys)
		}
	}
	return err
}

func openSource(ctx context.Context, a format.Address) (format.Source, error) {
	bucket, err := objects.At(a.Path)
	if err != nil {
		return nil, err
	}
	key := strings.Trim(a.Key, "/")
	open := func(key string, n node, err error) (format.Source, error) {
		if err != nil {
			return nil, err
		}
		array, err := n.array()
		if err != nil {
			return nil, err
		}
		outline, err := n.outline(ctx, bucket)
		if errors.Is(err, objects.ErrDeniedOrAbsent) { // an array need not have .zattrs
			err = nil
		}
		description := outline.describe(n.version(), array)
		return &source{array, ctx, bucket, key, n.document, a.Remote(), description, description.Encoding(array.dtype)}, err
	}
	n, err := findNode(ctx, bucket, key)
	if key != "" && !fs.ValidPath(key) {
		return nil, fmt.Errorf("%q is not the key of an array", key)
	} else if errors.Is(err, fs.ErrNotExist) && key == "" {
		return nil, errors.New("there is no Zarr array there: it has no zarr.json, .zarray or .zgroup")
	} else if !errors.Is(err, fs.ErrNotExist) && !n.group {
		return open(key, n, err)
	}
	group, keys := key, []string{}
	if key = ""; err != nil {
		group, key = "", group
	}
	if err := listArrays(ctx, bucket, group, &keys); err != nil {
		return nil, err
	}
	return format.Choose(key, keys, func(i int) (format.Source, error) {
		n, err := findNode(ctx, bucket, keys[i])
		return open(keys[i], n, err)
	})
}

type source struct {
	*array
	ctx           context.Context
	bucket        objects.Bucket
	key, document string
	remote        bool
	description   format.Description
	encoding      *exec.Encoding
}

func (z *source) Description() format.Description { return z.description }

func (z *source) Layout() exec.Layout {
	l := exec.Layout{DType: z.dtype, Shape: z.shape, Cell: z.chunk.cell(true), Order: z.chunk.order, Encoding: z.encoding}
	l.Packed = z.remote || z.chunk.inner != nil || len(z.chunk.compressors) > 0
	return l
}

// Stamp covers the metadata. A chunk is checked when it is read.
func (z *source) Stamp() (string, error) {
	document, err := z.bucket.Open(z.ctx, z.document)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(document.Size(), document.Modified().UnixNano()), document.Close()
}

func (z *source) Close() error { return nil }

// chunkReader is a read from one chunk or shard, which is opened only if the cache cannot serve it.
type chunkReader struct {
	*source
	w      *format.Workspace
	name   string
	object objects.Object
}

// extent is a range of a chunk's object. A length below zero is all of it.
type extent struct{ offset, length int64 }

func (z *source) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *format.Workspace) error {
	grid := chunk.Grid{Shape: z.shape, Cell: z.chunk.cell(false)}
	for o := range grid.Overlaps(r) {
		c := &chunkReader{source: z, w: w, name: path.Join(z.key, z.keys.of(grid.Box(o.Cell), grid.Cell))}
		err := c.read(ctx, z.chunk, z.dtype, extent{0, -1}, o.InCell, dst.Box(o.InRegion))
		if c.object != nil {
			_ = c.object.Close()
		} else if errors.Is(err, fs.ErrNotExist) {
			strided.Fill(dst.Box(o.InRegion), z.fill)
			err = c.alwaysAbsent(ctx)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("chunk %s: %w", c.name, err)
		}
	}
	return nil
}

// changed reports whether a file or folder was written during the job. S3's clock is not ours, so it cannot tell there.
func (c *chunkReader) changed(o objects.Object) bool {
	return !c.remote && !c.w.Since.IsZero() && o.Modified().After(c.w.Since) && o.Modified().Before(time.Now())
}

// alwaysAbsent checks that a missing chunk was not deleted during the job, by the time of the nearest folder above it.
func (c *chunkReader) alwaysAbsent(ctx context.Context) error {
	for name := c.name; !c.remote && name != "."; {
		name = path.Dir(name)
		if folder, err := c.bucket.Open(ctx, name); err == nil {
			if _ = folder.Close(); c.changed(folder) {
				return errors.New("it is absent, and its folder has changed since the job began")
			}
			break
		}
	}
	return nil
}

func (c *chunkReader) section(ctx context.Context, e extent) (*io.SectionReader, error) {
	if c.object == nil {
		opened, err := c.w.Fetch(ctx, c.request(c.name))
		if err != nil {
			return nil, err
		}
		object := opened.(objects.Object)
		if c.object = object; c.changed(object) {
			return nil, errors.New("it has changed since the job began")
		}
	}
	if e.length < 0 {
		e.length = c.object.Size()
	}
	if e.offset < 0 || e.length > c.object.Size()-e.offset {
		return nil, errors.New("it is truncated, or its shard index is wrong")
	}
	return io.NewSectionReader(c.object, e.offset, e.length), nil
}

func (c *chunkReader) read(ctx context.Context, p *pipeline, d chunk.DType, e extent, r chunk.Region, dst strided.Array) error {
	r, dst.Axes = permute(r, p.order), permute(dst.Axes, p.order)
	if p.inner != nil {
		return c.readShard(ctx, p, e, r, dst)
	}
	elements := format.Array{Stored: exec.Layout{DType: d, Shape: p.shape}, BigEndian: p.bigEndian}
	if len(p.compressors) == 0 && !c.remote {
		section, err := c.section(ctx, e)
		if err != nil {
			return err
		} else if section.Size() != elements.Bytes() {
			return fmt.Errorf("it has %d bytes, and its shape needs %d", section.Size(), elements.Bytes())
		}
		return elements.ReadRegion(section, r, dst, c.w.Bounce)
	}
	streamed := elements.Bytes() > c.w.CacheBytes()
	part := format.Packed{Key: [3]any{c.source, c.name, e}, Size: elements.Bytes()}
	part.Open = func(ctx context.Context) (io.Reader, error) { return c.decode(ctx, p, e, streamed) }
	if slices.Equal(p.compressors, []string{"zstd"}) {
		part.Whole = func(ctx context.Context, dst []byte) (bool, error) { return c.decodeZstd(ctx, e, dst) }
	}
	from, err := c.w.Unpack(ctx, part)
	if err != nil {
		return err
	}
	return elements.ReadRegion(from, r, dst, c.w.Bounce)
}

func (c *chunkReader) decode(ctx context.Context, p *pipeline, e extent, streamed bool) (stream io.Reader, err error) {
	section, err := c.section(ctx, e)
	if err != nil {
		return nil, err
	}
	_, held := objects.Held(c.object)
	if streamed { // the stream outlives this read, and the collector closes its file
		c.object = nil
	}
	if stream = section; c.remote && !held && section.Size() <= maxHeld {
		data := make([]byte, section.Size())
		err = format.ReadExactly(section, data)
		stream = io.NewSectionReader(bytes.NewReader(data), 0, section.Size())
	}
	for _, name := range slices.Backward(p.compressors) {
		if err == nil {
			stream, err = decompressors[name](stream)
		}
	}
	return stream, err
}

// frames has buffers for compressed chunks.
var frames = sync.Pool{New: func() any { return new([]byte) }}

// decodeZstd decodes a chunk straight to its place, where a stream would copy it twice. It leaves a chunk that is too
// large to hold, or that does not decode, to the stream.
func (c *chunkReader) decodeZstd(ctx context.Context, e extent, dst []byte) (bool, error) {
	section, err := c.section(ctx, e)
	if err != nil {
		return false, err
	} else if frame, held := objects.Held(c.object); held && section.Size() == int64(len(frame)) {
		return format.DecodeZstd(dst, frame), nil
	} else if section.Size() > min(c.w.CacheBytes()/4, maxHeld) {
		return false, nil
	}
	frame := frames.Get().(*[]byte)
	defer frames.Put(frame)
	*frame = slices.Grow((*frame)[:0], int(section.Size()))[:section.Size()]
	if err := format.ReadExactly(section, *frame); err != nil {
		return false, err
	}
	return format.DecodeZstd(dst, *frame), nil
}

func (c *chunkReader) readShard(ctx context.Context, p *pipeline, e extent, r chunk.Region, dst strided.Array) error {
	shard, err := c.section(ctx, e)
	if err != nil {
		return err
	}
	index := extent{e.offset, p.index.shape.Size()*8 + 4*int64(len(p.index.compressors))}
	if !p.indexFirst {
		index.offset += shard.Size() - index.length
	}
	grid := chunk.Grid{Shape: p.shape, Cell: p.inner.cell(false)}
	places := chunk.Grid{Shape: grid.Counts(), Cell: strided.Ones(len(r))}
	for o := range grid.Overlaps(r) {
		var entry [2]uint64
		place := append(places.Box(o.Cell), chunk.Range(0, 2))
		if err := c.read(ctx, p.index, chunk.Uint64, index, place, strided.Dense(strided.BytesOf(entry[:]), 8, place.Shape())); err != nil {
			return fmt.Errorf("its shard index: %w", err)
		}
		if entry == [2]uint64{math.MaxUint64, math.MaxUint64} {
			strided.Fill(dst.Box(o.InRegion), c.fill)
		} else if max(entry[0], entry[1]) > uint64(shard.Size()) {
			return errors.New("it is truncated, or its shard index is wrong")
		} else if err := c.read(ctx, p.inner, c.dtype, extent{e.offset + int64(entry[0]), int64(entry[1])}, o.InCell, dst.Box(o.InRegion)); err != nil {
			return err
		}
	}
	return nil
}
