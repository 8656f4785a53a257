package format

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/exec/strided"
	"outcore/internal/format/objects"
)

// A local array is written in a folder beside its destination, and the two names are then exchanged. S3 cannot rename,
// so there the chunks are written in place, under keys that an array already there does not use, and zarr.json is
// written last. In both, the metadata waits under a name of its own until then.

func (d Draft) zarrPending() string { return ".outcore-" + d.Job + ".json" }

func (d Draft) zarrKeys() zarrKeys {
	if d.BareKeys {
		return zarrKeys{"", "."}
	}
	return zarrKeys{"c", "/"}
}

func (d Draft) zarrBucket() (objects.Bucket, error) {
	if objects.IsS3(d.Path) {
		return objects.At(d.Path)
	}
	return objects.At(d.Temporary())
}

// checkZarrPlace refuses a destination that holds anything but a Zarr array, and chooses the keys for one in S3.
func (a *Address) checkZarrPlace(ctx context.Context) error {
	if a.Key != "" {
		return errors.New("an array inside a group is written by its path, as in data.zarr/name")
	}
	bucket, err := objects.At(a.Path)
	if err != nil {
		return err
	}
	names, err := bucket.List(ctx, "")
	if err != nil || len(names) == 0 {
		return err
	}
	unfinished := objects.IsS3(a.Path) && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, ".outcore-") })
	n, err := findZarrNode(ctx, bucket, "")
	if errors.Is(err, fs.ErrNotExist) && unfinished {
		return nil
	} else if errors.Is(err, fs.ErrNotExist) || n.group || err == nil && !bytes.Contains(n.metadata, []byte(`"shape"`)) {
		return errors.New("it exists and is not a Zarr array, so it is not replaced")
	}
	a.BareKeys = objects.IsS3(a.Path) && n.document == "zarr.json" && !bytes.Contains(n.metadata, []byte(`"v2"`))
	return err
}

func (d Draft) zarrMetadata() ([]byte, error) {
	type object = map[string]any
	keys := object{"name": map[bool]string{false: "default", true: "v2"}[d.BareKeys], "configuration": object{"separator": d.zarrKeys().separator}}
	fill := map[chunk.Kind]any{chunk.Boolean: false, chunk.Signed: 0, chunk.Unsigned: 0, chunk.Float: 0, chunk.Complex: []int{0, 0}}[d.DType.Kind()]
	return json.MarshalIndent(object{
		"zarr_format": 3, "node_type": "array", "shape": d.Shape, "data_type": d.DType, "fill_value": fill, "attributes": object{},
		"chunk_grid": object{"name": "regular", "configuration": object{"chunk_shape": d.Chunk}}, "chunk_key_encoding": keys,
		"codecs": []object{
			{"name": "bytes", "configuration": object{"endian": "little"}}, {"name": "zstd", "configuration": object{"level": 1, "checksum": true}},
		},
	}, "", "  ")
}

type zarrSink struct {
	Draft
	bucket   objects.Bucket
	encoders sync.Pool
}

func (d Draft) createZarr(ctx context.Context) (Sink, error) {
	bucket, err := d.zarrBucket()
	metadata, failed := d.zarrMetadata()
	if err = errors.Join(err, failed); err == nil {
		err = bucket.Put(ctx, d.zarrPending(), metadata)
	}
	return &zarrSink{Draft: d, bucket: bucket}, err
}

func (s *zarrSink) Write(ctx context.Context, box chunk.Region, tile strided.Array, scratch []byte) (err error) {
	encoder, _ := s.encoders.Get().(*zstd.Encoder)
	if encoder == nil {
		encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true))
		if err != nil {
			return err
		}
	}
	defer s.encoders.Put(encoder)
	grid, size := chunk.Grid{Shape: s.Shape, Cell: s.Chunk}, s.Chunk.Size()*tile.Size
	for o := range grid.Overlaps(box) {
		elements, dense := tile.Box(o.InRegion).Bytes()
		if partial := !slices.Equal(o.Shape, s.Chunk); partial || !dense {
			if elements = scratch[:size]; partial {
				clear(elements)
			}
			strided.Copy(strided.Dense(elements, tile.Size, s.Chunk).Box(o.InCell), tile.Box(o.InRegion))
		}
		if err := errors.Join(s.put(ctx, s.zarrKeys().of(grid.Box(o.Cell), s.Chunk), encoder.EncodeAll(elements, scratch[size:size])), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// put writes a chunk. A task that runs again writes the same bytes over the old ones, so no reader sees them missing.
func (s *zarrSink) put(ctx context.Context, key string, data []byte) error {
	if objects.IsS3(s.Path) {
		return s.bucket.Put(ctx, key, data)
	}
	path := filepath.Join(s.Temporary(), key)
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

func (s *zarrSink) Sync() error {
	if objects.IsS3(s.Path) {
		return nil
	}
	return host.SyncTree(s.Temporary())
}

func (s *zarrSink) Close() error { return nil }

// pendingZarr returns the metadata that waits to be published, or nil.
func (d Draft) pendingZarr(ctx context.Context) (objects.Bucket, []byte, error) {
	bucket, err := d.zarrBucket()
	if err != nil {
		return nil, nil, err
	}
	metadata, err := objects.Get(ctx, bucket, d.zarrPending(), maxMetadata)
	return bucket, metadata, host.IgnoreMissing(err)
}

func (d Draft) publishZarr(ctx context.Context) error {
	bucket, metadata, err := d.pendingZarr(ctx)
	if err == nil && metadata != nil && !objects.IsS3(d.Path) { // something else may have appeared there since the job began
		err = d.checkZarrPlace(ctx)
	}
	if err == nil && metadata != nil {
		err = bucket.Put(ctx, "zarr.json", metadata)
	}
	if err != nil || metadata == nil && objects.IsS3(d.Path) {
		return err
	} else if objects.IsS3(d.Path) {
		return d.removeZarrKeys(ctx, bucket, false)
	}
	if metadata != nil {
		if err = host.Rename(d.Temporary(), d.Target()); errors.Is(err, fs.ErrExist) {
			err = errors.Join(host.Exchange(d.Temporary(), d.Target()), host.Sync(filepath.Dir(d.Target())))
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(host.IgnoreMissing(os.Remove(filepath.Join(d.Target(), d.zarrPending()))), os.RemoveAll(d.Temporary()))
}

func (d Draft) discardRemoteZarr(ctx context.Context) error {
	bucket, metadata, err := d.pendingZarr(ctx)
	if metadata == nil {
		return err
	}
	published, _ := objects.Get(ctx, bucket, "zarr.json", maxMetadata)
	return d.removeZarrKeys(ctx, bucket, !bytes.Equal(published, metadata))
}

var (
	bareKey     = regexp.MustCompile(`^(\d[\d.]*|\.zarray|\.zattrs)$`)
	prefixedKey = regexp.MustCompile(`^c[\d.]*$`)
)

// removeZarrKeys removes from S3 the draft's own chunks, or else those of the array before it, and then its metadata.
func (d Draft) removeZarrKeys(ctx context.Context, bucket objects.Bucket, own bool) error {
	pattern := map[bool]*regexp.Regexp{true: bareKey, false: prefixedKey}[d.BareKeys == own]
	names, err := bucket.List(ctx, "")
	if err == nil {
		err = bucket.Remove(ctx, slices.DeleteFunc(names, func(name string) bool { return !pattern.MatchString(name) })...)
	}
	if err != nil {
		return fmt.Errorf("removing unused chunks: %w", err)
	}
	return bucket.Remove(ctx, d.zarrPending())
}
