package objects

import (
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"outcore/internal/base/host"
	"outcore/internal/base/meter"
)

type folder string

func (f folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

type file struct {
	*os.File
	info  fs.FileInfo
	meter *meter.Meter
}

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	f.meter.Add(int64(n))
	return n, err
}

func (f file) Size() int64         { return f.info.Size() }
func (f file) Modified() time.Time { return f.info.ModTime() }

func (f folder) Open(ctx context.Context, key string) (Object, error) {
	opened, err := os.Open(f.path(key))
	if err != nil {
		return nil, err
	}
	info, err := opened.Stat()
	if err != nil {
		_ = opened.Close()
		return nil, err
	}
	return file{opened, info, meter.Of(ctx)}, nil
}

func (f folder) Put(_ context.Context, key string, data []byte) error {
	parent := filepath.Dir(f.path(key))
	if err := host.MakeFolder(parent); err != nil {
		return err
	}
	return host.WriteWhole(f.path(key), filepath.Join(parent, "."+rand.Text()), data)
}

func (f folder) List(_ context.Context, key string) ([]string, error) { return host.List(f.path(key)) }

func (f folder) Remove(ctx context.Context, key string) error { return f.RemoveEach(ctx, key) }

func (f folder) RemoveEach(_ context.Context, keys ...string) error {
	for _, key := range keys {
		if err := os.RemoveAll(f.path(key)); err != nil {
			return err
		}
	}
	return nil
}

// Warm starts reading an object of a local folder into the page cache, unless it seems to be there.
func Warm(b Bucket, key string) {
	f, isLocal := b.(folder)
	if !isLocal {
		return
	}
	if info, err := os.Stat(f.path(key)); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return
	} else if opened, err := os.Open(f.path(key)); err == nil {
		defer opened.Close()
		if !host.IsCached(opened, info.Size()-1) {
			host.ReadAhead(opened, 0, info.Size())
		}
	}
}
