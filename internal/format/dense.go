package format

import (
	"context"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// array describes elements that lie side by side.
type array struct {
	layout    exec.Layout
	offset    int64
	bigEndian bool
}

func (a array) bytes() int64 { return a.layout.Shape.Size() * a.layout.DType.Size() }

// check reports whether the elements are addressable and lie within size bytes.
func (a array) check(size int64) error {
	if err := a.layout.Shape.Check(a.layout.DType); err != nil {
		return err
	}
	if need := a.bytes(); need > size-a.offset {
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
	*file
	array
}

func (d dense) Layout() exec.Layout {
	l := d.layout
	if d.remote {
		l.Cell, l.Packed = strided.Run(l.Shape, l.Order, remoteBytes/l.DType.Size()), true
	}
	return l
}

func (d dense) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	return d.read(d.through(ctx, w), r, dst, w.Bounce)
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
