package hdf5

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/format"
)

// Dataset is what a dataset's header says of it.
type Dataset struct {
	Entry
	// DType is that of its numbers, if it holds numbers. It may be set to another of the same size before they are opened.
	DType chunk.DType
	Shape chunk.Shape
	// Attributes are those that hold numbers or strings.
	Attributes []format.TypedAttribute
	// Scales has the address of each axis's first dimension scale, or 0. A scale is that of its own first axis.
	Scales    []int64
	IsScale   bool
	ScaleName string

	file     *File
	header   *object
	datatype datatype
	space    dataspace
	labels   []string
}

// Dataset reads a dataset's header.
func (f *File) Dataset(e Entry) (d *Dataset, err error) {
	if e.Err != nil {
		return nil, e.Err
	}
	defer catch(&err)
	d = &Dataset{Entry: e, file: f, header: f.object(e.Address)}
	if !d.header.has(datatypeMessage) || !d.header.has(dataspaceMessage) || !d.header.has(layoutMessage) {
		damaged("a dataset lacks its datatype, dataspace or layout")
	}
	d.datatype, d.space = parseDatatype(d.header.find(datatypeMessage), 0), parseDataspace(d.header.find(dataspaceMessage))
	if d.Shape = slices.Clone(d.space.shape); d.datatype.err == nil {
		d.DType, d.Shape = d.datatype.dtype, append(d.Shape, d.datatype.shape...)
	}
	d.readAttributes()
	return d, nil
}

// IsUnlimited reports whether an axis may grow without end.
func (d *Dataset) IsUnlimited(axis int) bool {
	return axis < len(d.space.most) && d.space.most[axis] == undefined
}

// IsText reports whether it holds strings.
func (d *Dataset) IsText() bool { return d.datatype.text != noString && !d.space.null }

// IsCharacters reports whether it holds strings of one byte each.
func (d *Dataset) IsCharacters() bool { return d.IsText() && d.datatype.size == 1 }

// Numbers returns the source of its elements.
func (d *Dataset) Numbers() (_ format.Prefetched, err error) {
	if d.datatype.err != nil {
		return nil, d.datatype.err
	} else if d.space.null {
		return nil, notNumbers("nothing (a null dataspace)")
	}
	defer catch(&err)
	fill, size := d.fill(), int(d.DType.Size())
	if fill == nil {
		fill = make([]byte, size)
	} else if !bytes.Equal(fill[size:], fill[:len(fill)-size]) {
		return nil, errors.New("fill values that are arrays of several values are not supported")
	} else if fill = slices.Clone(fill[:size]); d.datatype.bigEndian {
		format.SwapBytes(fill, d.DType)
	}
	return d.open(format.Array{Stored: exec.Layout{DType: d.DType, Shape: d.Shape}, BigEndian: d.datatype.bigEndian}, fill), nil
}

// Strings reads a dataset that holds strings, and fills it up to a shape with empty ones.
func (d *Dataset) Strings(ctx context.Context, shape chunk.Shape) (values []string, err error) {
	defer catch(&err)
	asBytes := exec.Layout{DType: chunk.Uint8, Shape: append(slices.Clone(d.Shape), d.datatype.size)}
	written := d.open(format.Array{Stored: asBytes}, []byte{0})
	elements, err := format.ReadSmall(ctx, format.Extended(written, append(slices.Clone(shape), d.datatype.size), []byte{0}))
	if err != nil {
		return nil, err
	}
	values, fits := d.file.strings(d.datatype, elements, new(int64(format.MaxMetadata)))
	if !fits {
		return nil, fmt.Errorf("its strings are above the limit of %d bytes", format.MaxMetadata)
	}
	return values, nil
}

// fill returns the element that stands where nothing was written, or nil for zeros.
func (d *Dataset) fill() []byte {
	const never, isDefined = 1, 1 << 5
	r := d.header.find(fillMessage)
	if r == nil {
		r = d.header.find(oldFillMessage)
	} else if r.version(1, 3, "a fill value") < 3 {
		if when, defined := r.skip(1).u8(), r.u8(); when == never || defined == 0 {
			return nil
		}
	} else if flags := r.u8(); flags>>2&3 == never || flags&isDefined == 0 {
		return nil
	}
	if r == nil {
		return nil
	}
	size := r.optional(4)
	if size > 0 && size != d.datatype.size {
		damaged("a fill value has %d bytes, and an element %d", size, d.datatype.size)
	} else if size > 0 {
		return r.bytes(size)
	}
	return nil
}
