package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"outcore/internal/base/meter"
	"outcore/internal/format/objects"
)

// File is a local file, or an object in S3 or on a web server, open for reading.
type File struct {
	io.ReaderAt // is counted by the meter of the context in which the file was opened
	io.Closer
	Size   int64
	Remote bool
	stamp  func() (string, error)
	local  io.ReaderAt // is not counted
}

// Stamp implements Source.
func (f *File) Stamp() (string, error) { return f.stamp() }

func stampOf(info fs.FileInfo, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Sys().(*syscall.Stat_t).Ino), nil
}

func openFile(ctx context.Context, a Address) (*File, error) {
	if a.Remote() { // a read of an object that has changed fails
		bucket, err := objects.At(a.Path)
		if err != nil {
			return nil, err
		}
		object, err := bucket.Open(ctx, "")
		if err != nil {
			return nil, err
		}
		stamp := func() (string, error) { return objects.Stamp(object), nil }
		return &File{ReaderAt: object, Closer: object, Size: object.Size(), Remote: true, stamp: stamp}, nil
	}
	info, err := os.Stat(a.Path)
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f := &File{Size: info.Size()}
	if a.sparing {
		f.local, f.Closer, f.stamp = reopened(a.Path), io.NopCloser(nil), func() (string, error) { return stampOf(os.Stat(a.Path)) }
	} else {
		opened, err := os.Open(a.Path)
		if err != nil {
			return nil, err
		}
		f.local, f.Closer, f.stamp = opened, opened, func() (string, error) { return stampOf(opened.Stat()) }
	}
	f.ReaderAt = meter.Of(ctx).Watch(f.local)
	return f, nil
}

// reopened reads a file without holding a descriptor.
type reopened string

func (r reopened) ReadAt(p []byte, offset int64) (int, error) {
	f, err := os.Open(string(r))
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.ReadAt(p, offset)
}

// Section returns a range of the file, if it has it.
func (f *File) Section(offset, length int64) (*io.SectionReader, error) {
	if offset < 0 || length < 0 || length > f.Size-offset {
		return nil, fmt.Errorf("it is truncated: it refers to %d bytes at offset %d, and has %d bytes", length, offset, f.Size)
	}
	return io.NewSectionReader(f, offset, length), nil
}

// MaxMetadata is the most bytes of a header, footer or index that are read.
const MaxMetadata = 16 << 20

// Metadata reads a header or footer.
func (f *File) Metadata(offset, length int64) ([]byte, error) {
	section, err := f.Section(offset, length)
	if err != nil {
		return nil, err
	} else if length > MaxMetadata {
		return nil, fmt.Errorf("its metadata of %d bytes is above the limit of %d", length, MaxMetadata)
	}
	data := make([]byte, length)
	return data, ReadExactly(section, data)
}

// through returns how a task reads the file at random.
func (f *File) through(ctx context.Context, w *Workspace) io.ReaderAt {
	if f.Remote {
		return pagedFile{ctx, f, w}
	}
	return meter.Of(ctx).Watch(f.local)
}

// FromFile makes a codec's open function from one that reads an open file, and closes the file if that fails.
func FromFile(read func(f *File, key string) (Source, error)) func(context.Context, Address) (Source, error) {
	return func(ctx context.Context, a Address) (source Source, err error) {
		f, err := openFile(ctx, a)
		if err != nil {
			return nil, err
		}
		defer func() {
			if cause := recover(); cause != nil { // the libraries for flatbuffers and Parquet panic on bad input
				err = fmt.Errorf("it is malformed: %v", cause)
			}
			if err != nil {
				_ = f.Close()
			}
		}()
		return read(f, a.Key)
	}
}
