// Package objects reads and writes whole objects under a folder or an S3 prefix, and reads those under a URL. Keys have
// slashes between their parts.
package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// Bucket holds objects. A missing one is an error that matches fs.ErrNotExist. One that may not be read matches
// fs.ErrPermission, and so in S3 does a missing one where listing is not allowed. It is safe for concurrent use.
type Bucket interface {
	// Open returns an object whose reads end with ctx, and are counted by its meter.
	Open(ctx context.Context, key string) (Object, error)
	// Put writes an object durably, whole or not at all.
	Put(ctx context.Context, key string, data []byte) error
	// List returns the names directly under a key, in order.
	List(ctx context.Context, key string) ([]string, error)
	// Remove removes the object at a key, and all under it.
	Remove(ctx context.Context, key string) error
	// RemoveEach is Remove for several keys, in as few requests as it can.
	RemoveEach(ctx context.Context, keys ...string) error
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

// IsRemote reports whether an address names a place in S3 or on a web server.
func IsRemote(address string) bool { return IsS3(address) || IsURL(address) }

// At returns the bucket at a folder, an s3:// address or a URL.
func At(address string) (Bucket, error) {
	if IsS3(address) {
		return openS3(address)
	} else if IsURL(address) {
		return openWeb(address)
	}
	return folder(address), nil
}

// Fetch opens an object of which the first n bytes are about to be read or, if n is negative, the last -n. From a
// server, they come in the request that opens it, and are held until it is dropped.
func Fetch(ctx context.Context, b Bucket, key string, n int64) (Object, error) {
	if remote, ok := b.(server); ok && n != 0 {
		if o, err := fetch(ctx, remote, key, n); !errors.Is(err, errNoSize) {
			return o, err
		}
	}
	return b.Open(ctx, key)
}

// Stamp returns text that changes when an object does.
func Stamp(o Object) string {
	stamp := fmt.Sprint(o.Size(), o.Modified().Unix())
	if remote, ok := o.(*remoteObject); ok && remote.modified.IsZero() {
		stamp += " " + remote.etag
	}
	return stamp
}

// Held returns all of an object's bytes, if Fetch has brought them.
func Held(o Object) (data []byte, ok bool) {
	if remote, ok := o.(*remoteObject); ok && remote.held != nil && int64(len(remote.held)) == remote.size {
		return remote.held, true
	}
	return nil, false
}

// Get returns an object of at most limit bytes, or the first limit+1 of a larger one.
func Get(ctx context.Context, b Bucket, key string, limit int64) ([]byte, error) {
	object, err := Fetch(ctx, b, key, limit+1)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	if data, ok := Held(object); ok {
		return data, nil
	}
	data := make([]byte, min(object.Size(), limit+1))
	_, err = io.ReadFull(io.NewSectionReader(object, 0, object.Size()), data)
	return data, err
}
