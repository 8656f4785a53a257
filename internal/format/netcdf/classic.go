package netcdf

import (
	"context"
	"errors"
	"fmt"

	"outcore/internal/exec"
	"outcore/internal/format"
)

// classic is a file of a classic format. After the header come the variables of a fixed size, each in one piece, and
// then the records, each with a slice of every record variable.
type classic struct {
	header
	file        *format.File
	recordBytes int64
}

func listClassic(f *format.File) (*format.Container, error) {
	h, err := readHeader(f)
	if err != nil {
		return nil, err
	}
	c := &classic{header: h, file: f}
	if err := c.measureRecords(); err != nil {
		return nil, err
	}
	container := &format.Container{Attributes: map[string]format.Attributes{}, Open: c.open, Text: c.text}
	if attributes := shown(h.attributes); len(attributes) > 0 {
		container.Attributes[""] = format.AttributesOf(attributes)
	}
	for _, v := range h.variables {
		if _, err := c.elements(v); err != nil { // a download that broke off is refused whichever variable is read
			return nil, fmt.Errorf("%.200q: %w", v.name, err)
		}
		container.Keys = append(container.Keys, v.name)
	}
	return container, nil
}

// measureRecords works out the size of a record and, if the header does not give it, their number.
func (c *classic) measureRecords() error {
	start, slices := c.file.Size, 0
	for _, v := range c.variables {
		if err := v.shape.Check(v.dtype); err != nil {
			return fmt.Errorf("%.200q: %w", v.name, err)
		} else if !v.hasRecords() {
			continue
		}
		// Each slice is padded, unless it is the only one.
		c.recordBytes = padded(c.recordBytes) + v.shape[1:].Size()*v.dtype.Size()
		if slices, start = slices+1, min(start, v.offset); c.recordBytes < 0 || c.recordBytes > 1<<62 {
			return errors.New("it is damaged: the size of a record overflows")
		}
	}
	if slices > 1 {
		c.recordBytes = padded(c.recordBytes)
	}
	if c.records == streaming && slices > 0 {
		c.records = (c.file.Size - start) / c.recordBytes
	}
	return nil
}

func (c *classic) elements(v variable) (format.Dense, error) {
	a := format.Array{Stored: exec.Layout{DType: v.dtype, Shape: v.shape}, Offset: v.offset, BigEndian: true}
	if v.hasRecords() {
		a.Stored.Shape, a.Stride = v.shape.With(0, c.records), c.recordBytes
	}
	if v.hasRecords() && c.records == 0 { // the file ends before its place
		a.Offset = 0
	}
	return format.Dense{File: c.file, Array: a}, a.Check(c.file.Size)
}

func (c *classic) open(i int) (format.Source, error) {
	v := c.variables[i]
	if v.isCharacters {
		return nil, fmt.Errorf("it holds characters, %w", format.ErrNotNumbers)
	}
	v.dtype, v.attributes = restoreBool(v.dtype, v.attributes)
	elements, err := c.elements(v)
	return format.WithAttributes(elements, v.dimensions, shown(v.attributes)), err
}

func (c *classic) text(ctx context.Context, i int) (*format.Text, error) {
	v := c.variables[i]
	elements, err := c.elements(v)
	if err != nil || !v.isCharacters {
		return nil, err
	}
	characters, err := format.ReadSmall(ctx, elements)
	if err != nil {
		return nil, err
	}
	return joinCharacters(characters, elements.Stored.Shape, v.dimensions, v.attributes)
}
