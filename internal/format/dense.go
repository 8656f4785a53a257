package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"slices"
	"syscall"

	"outcore/chunk"
	"outcore/internal/graph"
	"outcore/internal/strided"
)

// file is a local file that is open for reading.
type file struct {
	*os.File
	size int64
}

func openFile(path string) (file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return file{}, err
	} else if !info.Mode().IsRegular() {
		return file{}, errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	return file{f, info.Size()}, err
}

func (f file) Stamp() (string, error) {
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Sys().(*syscall.Stat_t).Ino), nil
}

// fromFile makes a codec's open function from one that reads an open file, and closes the file if that fails.
func fromFile(read func(f file, key string) (Source, error)) func(context.Context, Address) (Source, error) {
	return func(_ context.Context, a Address) (Source, error) {
		f, err := openFile(a.Path)
		if err != nil {
			return nil, err
		}
		source, err := read(f, a.Key)
		if err != nil {
			_ = f.Close()
		}
		return source, err
	}
}

// array describes elements that lie side by side.
type array struct {
	layout    graph.Layout
	offset    int64
	bigEndian bool
}

// check reports whether the elements are addressable and lie within size bytes.
func (a array) check(size int64) error {
	if err := a.layout.Shape.Check(a.layout.DType); err != nil {
		return err
	}
	if need := a.layout.Shape.Size() * a.layout.DType.Size(); need > size-a.offset {
		return fmt.Errorf("it is truncated: %v %v needs %d bytes, and it holds %d", a.layout.DType, a.layout.Shape, need, max(size-a.offset, 0))
	}
	return nil
}

func (a array) read(from io.ReaderAt, r chunk.Region, dst strided.Array, bounce []byte) error {
	src := strided.Ordered(nil, dst.Size, a.layout.Shape, a.layout.Order)
	if src.Offset = a.offset; a.bigEndian {
		from = swapper{from, a.layout.DType}
	}
	return strided.Read(from, dst, src.Box(r), bounce)
}

// dense is an array in a file.
type dense struct {
	file
	array
}

func (d dense) Layout() graph.Layout { return d.layout }

func (d dense) Read(_ context.Context, r chunk.Region, dst strided.Array, bounce []byte) error {
	return d.read(d.File, r, dst, bounce)
}

// fortranOrder returns the order of axes in which the first is innermost.
func fortranOrder(rank int) []int {
	order := make([]int, rank)
	for i := range order {
		order[i] = i
	}
	slices.Reverse(order)
	return order
}

// swapper reads whole big-endian elements.
type swapper struct {
	io.ReaderAt
	dtype chunk.DType
}

func (s swapper) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.ReaderAt.ReadAt(p, offset)
	swapBytes(p[:n], s.dtype)
	return n, err
}

// swapBytes reverses the bytes of each number.
func swapBytes(p []byte, d chunk.DType) {
	size := d.Size()
	if d.Kind() == chunk.Complex {
		size /= 2
	}
	switch size {
	case 2:
		swapEach(strided.As[uint16](p), bits.ReverseBytes16)
	case 4:
		swapEach(strided.As[uint32](p), bits.ReverseBytes32)
	case 8:
		swapEach(strided.As[uint64](p), bits.ReverseBytes64)
	}
}

func swapEach[T any](numbers []T, swap func(T) T) {
	for i, n := range numbers {
		numbers[i] = swap(n)
	}
}
