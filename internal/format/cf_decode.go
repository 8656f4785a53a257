package format

import (
	"context"
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

// A program's decode(x) applies one encoding. NetCDF, and the files of a pattern that are each packed in their own way,
// are instead decoded here, as they are read.

// DecodingInFile is InFile for a format whose sources are decoded as they are read, unless their address asks for them
// Packed. Those that the index opens must be Prefetched.
func DecodingInFile(index func(f *File) (*Container, error)) Codec {
	stored, decoding := InFile(index), InFile(func(f *File) (*Container, error) {
		c, err := index(f)
		if err == nil {
			c.Open = decodeEach(c.Open)
		}
		return c, err
	})
	choose := func(a Address) Codec {
		if a.Packed {
			return stored
		}
		return decoding
	}
	return Codec{
		Open:    func(ctx context.Context, a Address) (Source, error) { return choose(a).Open(ctx, a) },
		List:    func(ctx context.Context, a Address) (*Container, error) { return choose(a).List(ctx, a) },
		decodes: true,
	}
}

func decodeEach(open func(i int) (Source, error)) func(int) (Source, error) {
	return func(i int) (Source, error) {
		source, err := open(i)
		if err != nil {
			return nil, err
		}
		l := source.Layout()
		if l.Encoding != nil {
			l.DType = l.Encoding.Decoded
		}
		return decoded{source.(Prefetched), l.DType}, nil
	}
}

// Decodes reports whether the format's sources are decoded as they are read.
func (a Address) Decodes() bool { return codecs[a.ending()].decodes }

// decoded is a source whose CF attributes are applied.
type decoded struct {
	Prefetched
	dtype chunk.DType
}

func (d decoded) Layout() exec.Layout {
	l := d.Prefetched.Layout()
	l.DType, l.Encoding = d.dtype, nil
	return l
}

func (d decoded) Description() Description {
	description := Describe(d.Prefetched)
	if l := d.Prefetched.Layout(); l.Encoding != nil || l.DType != d.dtype {
		return description.Decoded()
	}
	return description
}

func (d decoded) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	return readDecoded(ctx, d.Prefetched, d.dtype, r, dst, w)
}

// widenDecoded gives decoded sources one type that holds the values of all, as xarray does when it joins files.
func widenDecoded(parts []Source) []Source {
	common := parts[0].Layout().DType
	for _, part := range parts {
		common = HoldingBoth(common, part.Layout().DType)
	}
	parts = slices.Clone(parts)
	for i, part := range parts {
		if d, ok := part.(decoded); ok {
			parts[i] = decoded{d.Prefetched, common}
		}
	}
	return parts
}

// readDecoded reads a region of a source, applies its encoding if it has one, and converts the values to a type.
func readDecoded(ctx context.Context, source Source, to chunk.DType, r chunk.Region, dst strided.Array, w *Workspace) error {
	l := source.Layout()
	if l.Encoding == nil && l.DType == to {
		return source.Read(ctx, r, dst, w)
	} else if l.Encoding == nil {
		l.Encoding = &exec.Encoding{Stored: l.DType, Decoded: l.DType}
	}
	if l.DType.Size() > dst.Size {
		return readNarrowing(ctx, source, to, r, dst, w)
	}
	// The stored elements wait in dst: side by side at its end if it has no gaps, and else each at the start of its place.
	stored := dst
	stored.Size = l.DType.Size()
	if memory, dense := dst.Bytes(); dense {
		stored = strided.Dense(memory[dst.Len()*(dst.Size-stored.Size):], stored.Size, dst.Shape())
	}
	if err := source.Read(ctx, r, stored, w); err != nil {
		return err
	}
	decodeElements(dst, stored, to, l.Encoding, w.Bounce)
	return nil
}

// readNarrowing is readDecoded for elements that are larger than their values, so that dst cannot hold them.
func readNarrowing(ctx context.Context, source Source, to chunk.DType, r chunk.Region, dst strided.Array, w *Workspace) error {
	l := source.Layout()
	cell := strided.Fit(dst.Shape(), l.Cell, strided.BounceBytes/4/l.DType.Size())
	buffer, part := make([]byte, cell.Size()*l.DType.Size()), make(chunk.Region, len(r))
	for box := range strided.Cells(dst.Shape(), cell) {
		for axis, span := range r {
			part[axis] = chunk.Span{Start: span.At(box[axis].Start), Step: span.Step, Count: box[axis].Count}
		}
		stored := strided.Dense(buffer, l.DType.Size(), box.Shape())
		if err := source.Read(ctx, part, stored, w); err != nil {
			return err
		}
		decodeElements(dst.Box(box), stored, to, l.Encoding, w.Bounce)
	}
	return nil
}

// decodeElements turns stored elements into values of a type. It goes in C order, and takes each piece from stored before
// it writes to dst, so the two may overlap.
func decodeElements(dst, stored strided.Array, to chunk.DType, e *exec.Encoding, bounce []byte) {
	const widest = 16
	quarter := int64(len(bounce) / 4)
	raw, wide, decoded, result := bounce[:quarter], bounce[quarter:2*quarter], bounce[2*quarter:3*quarter], bounce[3*quarter:]
	toValues, toResult := convert.Cast(e.Decoded, e.Stored), convert.Cast(to, e.Decoded)
	for box := range strided.Cells(dst.Shape(), strided.Fit(dst.Shape(), nil, quarter/widest)) {
		n := box.Shape().Size()
		strided.Copy(strided.Dense(raw, stored.Size, box.Shape()), stored.Box(box))
		elements, values := raw[:n*stored.Size], decoded[:n*e.Decoded.Size()]
		toValues(values, elements)
		for _, missing := range e.Missing {
			maskMissing(values, elements, missing, e)
		}
		if e.Scale != nil {
			applyEach(values, e.Decoded, *e.Scale, wide, true)
		}
		if e.Offset != nil {
			applyEach(values, e.Decoded, *e.Offset, wide, false)
		}
		if to != e.Decoded {
			toResult(result[:n*to.Size()], values)
			values = result
		}
		strided.Copy(dst.Box(box), strided.Dense(values, to.Size(), box.Shape()))
	}
}

// maskMissing makes NaN each value whose element equals one that stands for a missing value.
func maskMissing(values, elements, missing []byte, e *exec.Encoding) {
	nan := convert.To(e.Decoded, chunk.Float64, math.NaN())
	switch size := e.Stored.Size(); {
	case e.Stored == chunk.Float32: // as numbers, so that the two zeros are equal
		replaceEqual[float32](values, elements, missing, nan)
	case e.Stored == chunk.Float64:
		replaceEqual[float64](values, elements, missing, nan)
	case size == 1:
		replaceEqual[uint8](values, elements, missing, nan)
	case size == 2:
		replaceEqual[uint16](values, elements, missing, nan)
	case size == 4:
		replaceEqual[uint32](values, elements, missing, nan)
	case size == 8:
		replaceEqual[uint64](values, elements, missing, nan)
	default:
		replaceEqual[complex128](values, elements, missing, nan)
	}
}

func replaceEqual[T comparable](values, elements, missing, with []byte) {
	sought := strided.As[T](missing)[0]
	for i, element := range strided.As[T](elements) {
		if element == sought {
			copy(values[i*len(with):], with)
		}
	}
}

// applyEach multiplies values by a number, or adds it to them, and rounds as arithmetic in their own type does.
func applyEach(values []byte, d chunk.DType, number float64, scratch []byte, multiply bool) {
	switch d {
	case chunk.Int64:
		combine(strided.As[int64](values), int64(number), multiply)
	case chunk.Float32:
		combine(strided.As[float32](values), float32(number), multiply)
	case chunk.Float64:
		combine(strided.As[float64](values), number, multiply)
	default:
		operand, wide := convert.To(d, chunk.Float64, number), scratch[:16*int64(len(values))/d.Size()]
		convert.Cast(chunk.Complex128, d)(wide, values)
		combine(strided.As[complex128](wide), convert.From[complex128](chunk.Complex128, d, operand)[0], multiply)
		convert.Cast(d, chunk.Complex128)(values, wide)
	}
}

func combine[T int64 | float32 | float64 | complex128](values []T, operand T, multiply bool) {
	if multiply {
		for i := range values {
			values[i] *= operand
		}
		return
	}
	for i := range values {
		values[i] += operand
	}
}

// HoldingBoth returns a type for the decoded values of two files, as NumPy promotes them.
func HoldingBoth(a, b chunk.DType) chunk.DType {
	if a == b {
		return a
	}
	kind, size := chunk.Signed, int64(1)
	if a.Kind() == chunk.Float || b.Kind() == chunk.Float {
		kind = chunk.Float
	}
	for _, d := range []chunk.DType{a, b} {
		if d.Kind() == kind {
			size = max(size, d.Size())
		} else {
			size = max(size, 2*d.Size())
		}
	}
	if d, exists := chunk.DTypeOf(kind, size); exists {
		return d
	}
	return chunk.Float64
}
