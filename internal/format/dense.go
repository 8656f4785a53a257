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
	// Stride, unless it is 0, is the bytes from one index of the first axis to the next, with other things between.
	Stride int64
}

// Bytes returns the size of all the elements.
func (a Array) Bytes() int64 { return a.Stored.Shape.Size() * a.Stored.DType.Size() }

// Check reports whether the elements are addressable and lie within size bytes.
func (a Array) Check(size int64) error {
	if err := a.Stored.Shape.Check(a.Stored.DType); err != nil {
		return err
	}
	need := a.Bytes()
	if a.Stride != 0 && need > 0 {
		rows := a.Stored.Shape[0]
		if rows-1 > size/a.Stride {
			return fmt.Errorf("it is truncated: it has %d bytes for %d records of %d", size, rows, a.Stride)
		}
		need = (rows-1)*a.Stride + need/rows
	}
	if need > size-a.Offset {
		return fmt.Errorf("it is truncated: %v %v needs %d bytes, and it holds %d", a.Stored.DType, a.Stored.Shape, need, max(size-a.Offset, 0))
	}
	return nil
}

// ReadRegion copies a region to dst.
func (a Array) ReadRegion(from io.ReaderAt, r chunk.Region, dst strided.Array, bounce []byte) error {
	if a.BigEndian {
		from = swapper{from, a.Stored.DType}
	}
	places := a.places(r)
	if a.Stride%places.Size == 0 {
		return strided.Read(from, dst, places, bounce)
	}
	// Only rows that are whole elements apart can be read, and swapped, together.
	period := places.Size / strided.GCD(a.Stride, places.Size)
	for first := range min(period, r[0].Count) {
		count := strided.CeilDiv(r[0].Count-first, period)
		if err := strided.Read(from, dst.Slice(0, first, period, count), places.Slice(0, first, period, count), bounce); err != nil {
			return err
		}
	}
	return nil
}

// places returns where a region's elements are in the file.
func (a Array) places(r chunk.Region) strided.Array {
	all := strided.Ordered(nil, a.Stored.DType.Size(), a.Stored.Shape, a.Stored.Order)
	if all.Offset = a.Offset; a.Stride != 0 {
		all.Axes[0].Stride = a.Stride
	}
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
	SwapBytes(p[:n], s.dtype)
	return n, err
}

// SwapBytes reverses the bytes of each number.
func SwapBytes(p []byte, d chunk.DType) {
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
