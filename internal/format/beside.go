package format

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"sort"
	"strings"

	"outcore/internal/format/objects"
)

// Beside returns the path of a file that the one at the address names, relative to its folder.
func (a Address) Beside(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("it names the file %.200q, which is not in its folder", name)
	} else if objects.IsURL(a.Path) {
		return besideURL(a.Path, name)
	}
	return a.Path[:strings.LastIndex(a.Path, "/")+1] + filepath.Clean(name), nil
}

// OneOfMany reports whether the address is one of the files of a pattern, each of which stands for itself alone.
func (a Address) OneOfMany() bool { return a.oneOfMany }

// Sparing returns the address of a source that holds no descriptor, and so needs no closing.
func (a Address) Sparing() Address {
	a.sparing = true
	return a
}

// ChainFiles returns a file that has the bytes of an open one and then those of some others, with the offset at which
// each starts and the last ends. The others hold no descriptor, so closing it closes the first.
func ChainFiles(ctx context.Context, first *File, others []string) (*File, []int64, error) {
	c := concatenation{[]*File{first}, []int64{0, first.Size}}
	for _, path := range others {
		a := Address{Path: path, sparing: true}
		f, err := openFile(ctx, a)
		if err != nil {
			return nil, nil, a.reading(err)
		}
		c.files, c.starts = append(c.files, f), append(c.starts, c.starts[len(c.files)]+f.Size)
	}
	return &File{
		ReaderAt: c.reader(func(f *File) io.ReaderAt { return f }), local: c.reader(func(f *File) io.ReaderAt { return f.local }),
		Closer: first, Size: c.starts[len(c.files)], Remote: first.Remote, stamp: func() (string, error) { return stampOfAll(c.files) },
	}, c.starts, nil
}

type concatenation struct {
	files  []*File
	starts []int64
}

// reader reads the files in one of their ways.
func (c concatenation) reader(way func(*File) io.ReaderAt) io.ReaderAt {
	return readerFunc(func(p []byte, offset int64) (n int, err error) {
		i := sort.Search(len(c.files), func(i int) bool { return c.starts[i+1] > offset })
		for ; n < len(p) && i < len(c.files); i++ {
			at := offset + int64(n) - c.starts[i]
			piece := p[n:][:min(int64(len(p)-n), c.files[i].Size-at)]
			read, err := way(c.files[i]).ReadAt(piece, at)
			if n += read; read < len(piece) {
				return n, err
			}
		}
		if n < len(p) {
			return n, io.EOF
		}
		return n, nil
	})
}

type readerFunc func(p []byte, offset int64) (int, error)

func (f readerFunc) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }
