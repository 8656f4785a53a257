// Package format reads and writes tensors in users' files, a region at a time. The ending of a path picks its format.
package format

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format/objects"
)

// Source is a tensor in a file. It is safe for concurrent use.
type Source interface {
	Layout() exec.Layout
	// Read copies a region to dst.
	Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error
	// Stamp returns text that changes when the file does.
	Stamp() (string, error)
	Close() error
}

// Sink is a file being written under a temporary name. Several processes may write one, each through its own Sink.
type Sink interface {
	// Write writes a box, and may use scratch, which is at least as large. It is safe for concurrent use.
	Write(ctx context.Context, box chunk.Region, tile strided.Array, scratch []byte) error
	// Sync makes what this Sink has written durable.
	Sync() error
	Close() error
}

// Address is a path, and what picks one tensor from those in it.
type Address struct {
	Path string `json:"path"`
	Key  string `json:"key,omitempty"`
	// BareKeys says that a Zarr array is to be written with chunk keys such as 0.1, and not c/0/1.
	BareKeys bool `json:"bare_keys,omitempty"`

	sparing bool // it is one of too many files to keep open
}

func (a Address) String() string { return strings.TrimSuffix(a.Path+":"+a.Key, ":") }

// Under reports whether the path lies in one of some folders, also once its links are followed.
func (a Address) Under(folders []string) bool {
	paths := []string{a.Path}
	if a.Remote() {
		return !strings.Contains(a.Path, "..") && slices.ContainsFunc(folders, func(f string) bool { return strings.HasPrefix(a.Path, strings.TrimRight(f, "/")+"/") })
	} else if a.isPattern() {
		paths, _ = a.matches(context.Background())
	} else if a.Chunked() {
		paths[0] = filepath.Join(a.Path, a.Key)
	}
	return !slices.ContainsFunc(paths, func(path string) bool {
		resolved, err := filepath.EvalSymlinks(path)
		if errors.Is(err, fs.ErrNotExist) {
			resolved, err = filepath.EvalSymlinks(filepath.Dir(path))
		}
		return err != nil || !slices.ContainsFunc(folders, func(folder string) bool {
			inside, err := filepath.Rel(folder, resolved)
			return err == nil && filepath.IsLocal(inside)
		})
	})
}

// Draft is a destination, and the tensor that a job is writing for it.
type Draft struct {
	Address
	Job   string
	DType chunk.DType
	Shape chunk.Shape
	Chunk chunk.Shape // for a format that has blocks
}

// codec is one format. One that is not written as one array has no frame.
type codec struct {
	open func(ctx context.Context, a Address) (Source, error)
	// frame returns what stands before and after the elements, which are in C order.
	frame func(d Draft) (header, footer []byte, err error)
}

var codecs = map[string]codec{}

// ending returns the ending of the path or, for a path inside a Zarr group, that of the group.
func (a Address) ending() string {
	lower := strings.ToLower(strings.TrimRight(a.Path, "/"))
	if _, known := codecs[filepath.Ext(lower)]; !known && strings.Contains(lower, zarrEnding+"/") {
		return zarrEnding
	}
	return filepath.Ext(lower)
}

// Chunked reports whether the format keeps a tensor in compressed chunks.
func (a Address) Chunked() bool { return a.ending() == zarrEnding }

// Remote reports whether the path is in S3.
func (a Address) Remote() bool { return objects.IsS3(a.Path) }

func (a Address) codec() (codec, error) {
	c, ok := codecs[a.ending()]
	if !ok {
		return c, fmt.Errorf("%s: the ending gives the format, and must be one of %s; a stored tensor is written @NAME",
			a.Path, strings.Join(slices.Sorted(maps.Keys(codecs)), " "))
	}
	return c, nil
}

// Parse cuts PATH:KEY at the first colon that follows a known ending, and makes the path absolute.
func Parse(text string) (a Address, err error) {
	a.Path = text
	for i, r := range text {
		if _, unknown := (Address{Path: text[:i]}).codec(); r == ':' && unknown == nil {
			a = Address{Path: text[:i], Key: text[i+1:]}
			break
		}
	}
	if a.Path = strings.TrimRight(a.Path, "/"); !a.Remote() {
		a.Path, err = filepath.Abs(a.Path)
	}
	if err == nil {
		_, err = a.codec()
	}
	return a, err
}

// Open opens a source. It reads only what describes the tensor.
func Open(ctx context.Context, a Address) (Source, error) {
	c, err := a.codec()
	if err != nil {
		return nil, err
	}
	if a.isPattern() {
		c.open = openPattern
	}
	source, err := c.open(ctx, a)
	if path, ok := errors.AsType[*fs.PathError](err); ok && path.Path == a.Path {
		err = path.Err
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", a, err)
	}
	return source, nil
}
