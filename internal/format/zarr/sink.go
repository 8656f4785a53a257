package zarr

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/exec/strided"
	"outcore/internal/format/objects"
)

// sink compresses and writes the chunks of a draft.
type sink struct {
	draft
	bucket objects.Bucket
	prefix string // of each key
	// outer and inner are the draft's cells.
	outer, inner chunk.Shape
}

func (s *sink) Write(ctx context.Context, box chunk.Region, tile strided.Array, scratch []byte) error {
	grid, size := chunk.Grid{Shape: s.Shape, Cell: s.Chunk}, s.Chunk.Size()*tile.Size
	for o := range grid.Overlaps(box) {
		var data []byte
		if s.inner != nil {
			data = s.appendShard(scratch[size:size], tile.Box(o.InRegion), scratch)
		} else {
			data = s.appendChunk(scratch[size:size], tile.Box(o.InRegion), s.Chunk, scratch)
		}
		if err := errors.Join(s.put(ctx, s.prefix+s.keys(len(s.Shape)).of(grid.Box(o.Cell), s.Chunk), data), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// appendChunk appends a chunk of some shape, with elements that start at its corner. It may use the start of scratch.
func (s *sink) appendChunk(dst []byte, elements strided.Array, cell chunk.Shape, scratch []byte) []byte {
	size := cell.Size() * elements.Size
	whole, dense := elements.Bytes()
	if partial := elements.Len() < cell.Size(); partial || !dense {
		if whole = scratch[:size]; partial {
			clear(whole)
		}
		strided.Copy(strided.Dense(whole, elements.Size, cell).Box(chunk.Whole(elements.Shape())), elements)
	}
	return s.codec().encode(dst, whole, int(elements.Size), int(size-elements.Len()*elements.Size))
}

// put writes a chunk. A task that runs again writes the same bytes over the old ones, so no reader sees them missing.
func (s *sink) put(ctx context.Context, key string, data []byte) error {
	if s.Remote() {
		return s.bucket.Put(ctx, key, data)
	}
	path := filepath.Join(s.folder(), key)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	host.StartWriteback(file, 0, 0)
	return errors.Join(err, file.Truncate(int64(len(data))), file.Close())
}

func (s *sink) Sync() error {
	if s.Remote() {
		return nil
	}
	return host.SyncTree(s.Temporary())
}

func (s *sink) Close() error { return nil }
