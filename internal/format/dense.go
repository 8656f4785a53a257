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

// Array describes elements that lie side by side.
type Array struct {
	Stored    exec.Layout
	Offset    int64
	BigEndian bool
}

// Bytes returns the size of all the elements.
func (a Array) Bytes() int64 { return a.Stored.Shape.Size() * a.Stored.DType.Size() }

// Check reports whether the elements are addressable and lie within size bytes.
func (a Array) Check(size int64) error {
	if err := a.Stored.Shape.Check(a.Stored.DType); err != nil {
		return err
	}
	if need := a.Bytes(); need > size-a.Offset {
		return fmt.Errorf("it is truncated: %v %v needs %d bytes, and it holds %d", a.Stored.DType, a.Stored.Shape, need, max(size-a.Offset, 0))
	}
	return nil
}

// ReadRegion copies a region to dst.
func (a Array) ReadRegion(from io.ReaderAt, r chunk.Region, dst strided.Array, bounce []byte) error {
	if a.BigEndian {
		from = swapper{from, a.Stored.DType}
	}
	return strided.Read(from, dst, a.places(r), bounce)
}

// places returns where a region's elements are in the file.
func (a Array) places(r chunk.Region) strided.Array {
	all := strided.Ordered(nil, a.Stored.DType.Size(), a.Stored.Shape, a.Stored.Order)
	all.Offset = a.Offset
	return all.Box(r)
}

// Dense is an array in a file.
type Dense struct {
	*File
	Array
}

// Layout implements Source.
func (d Dense) Layout() exec.Layout {
	l := d.Stored
	if d.Remote {
		l.Cell, l.Packed = strided.Run(l.Shape, l.Order, RemoteBytes/l.DType.Size()), true
	}
	return l
}

// Read implements Source.
func (d Dense) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	return d.ReadRegion(d.through(ctx, w), r, dst, w.Bounce)
}

// Warm implements Prefetcher.
func (d Dense) Warm(ctx context.Context, r chunk.Region) { d.warm(ctx, d.places(r)) }

// Expect implements Prefetcher.
func (d Dense) Expect(r chunk.Region, w *Workspace) { d.expect([]strided.Array{d.places(r)}, w) }

// FortranOrder returns the order of axes in which the first is innermost.
func FortranOrder(rank int) []int {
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
