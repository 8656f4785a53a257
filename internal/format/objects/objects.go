// Package objects reads and writes whole objects under a folder or an S3 prefix. Keys have slashes between their parts.
package objects

import (
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"outcore/internal/base/host"
)

// Bucket holds objects. A missing one is an error that matches fs.ErrNotExist. It is safe for concurrent use.
type Bucket interface {
	Open(ctx context.Context, key string) (Object, error)
	// Put writes an object durably, whole or not at all.
	Put(ctx context.Context, key string, data []byte) error
	// List returns the names directly under a key.
	List(ctx context.Context, key string) ([]string, error)
	// Remove removes an object, or all under a key.
	Remove(ctx context.Context, key string) error
}

// Object is an object open for reading.
type Object interface {
	io.ReaderAt
	io.Closer
	Size() int64
	Modified() time.Time
}

// IsS3 reports whether an address names a place in S3.
func IsS3(address string) bool { return strings.HasPrefix(address, "s3://") }

// At returns the bucket at a folder or an s3:// address.
func At(address string) (Bucket, error) {
	if IsS3(address) {
		return openS3(address)
	}
	return folder(address), nil
}

// Get returns an object of at most limit bytes, or the first limit+1 of a larger one.
func Get(ctx context.Context, b Bucket, key string, limit int64) ([]byte, error) {
	object, err := b.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	data := make([]byte, min(object.Size(), limit+1))
	_, err = io.ReadFull(io.NewSectionReader(object, 0, object.Size()), data)
	return data, err
}

type folder string

func (f folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

type file struct {
	*os.File
	info fs.FileInfo
}

func (f file) Size() int64         { return f.info.Size() }
func (f file) Modified() time.Time { return f.info.ModTime() }

func (f folder) Open(_ context.Context, key string) (Object, error) {
	opened, err := os.Open(f.path(key))
	if err != nil {
		return nil, err
	}
	info, err := opened.Stat()
	if err != nil {
		_ = opened.Close()
		return nil, err
	}
	return file{opened, info}, nil
}

func (f folder) Put(_ context.Context, key string, data []byte) error {
	parent := filepath.Dir(f.path(key))
	if err := host.MakeFolder(parent); err != nil {
		return err
	}
	return host.WriteWhole(f.path(key), filepath.Join(parent, "."+rand.Text()), data)
}

func (f folder) List(_ context.Context, key string) ([]string, error) { return host.List(f.path(key)) }

func (f folder) Remove(_ context.Context, key string) error { return os.RemoveAll(f.path(key)) }
