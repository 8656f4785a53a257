package zarr

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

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
}

func (s *sink) Write(ctx context.Context, box chunk.Region, tile strided.Array, scratch []byte) error {
	encoder := compressors.Get().(*compressor)
	defer compressors.Put(encoder)
	grid, size := chunk.Grid{Shape: s.Shape, Cell: s.Chunk}, s.Chunk.Size()*tile.Size
	for o := range grid.Overlaps(box) {
		elements, dense := tile.Box(o.InRegion).Bytes()
		if partial := !slices.Equal(o.Shape, s.Chunk); partial || !dense {
			if elements = scratch[:size]; partial {
				clear(elements)
			}
			strided.Copy(strided.Dense(elements, tile.Size, s.Chunk).Box(o.InCell), tile.Box(o.InRegion))
		}
		frame := encoder.compress(scratch[size:size], elements, int(size-o.Shape.Size()*tile.Size))
		if err := errors.Join(s.put(ctx, s.prefix+s.keys(len(s.Shape)).of(grid.Box(o.Cell), s.Chunk), frame), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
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
