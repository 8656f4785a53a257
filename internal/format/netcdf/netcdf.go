// Package netcdf reads the variables of NetCDF files in place, as xarray does: those of the classic formats (CDF-1, CDF-2
// and CDF-5), and those of NetCDF-4, which is a way to use HDF5.
package netcdf

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/format"
	"outcore/internal/format/hdf5"
)

func init() { format.Register(format.DecodingInFile(list), ".nc", ".nc4") }

func list(f *format.File) (*format.Container, error) {
	start, err := f.Metadata(0, min(f.Size, int64(len(classicMagic))))
	if err != nil {
		return nil, err
	} else if string(start) == classicMagic {
		return listClassic(f)
	}
	c, err := listNetCDF4(f)
	if errors.Is(err, hdf5.ErrNoSuperblock) {
		err = errors.New("it is not a NetCDF file")
	}
	return c, err
}

// hidden are the attributes that say how a file is kept, which xarray does not show.
var hidden = []string{
	"_NCProperties", "_nc3_strict", "_IsNetcdf4", "_SuperblockVersion", dimensionIDAttribute, dimensionIDsAttribute, "least_significant_digit",
}

// shown returns attributes as xarray has them: without the hidden ones, and with a list of one value as that value.
func shown(attributes []format.TypedAttribute) []format.TypedAttribute {
	attributes = without(attributes, hidden...)
	for i, a := range attributes {
		if a.Shape.Size() == 1 {
			attributes[i].Shape = nil
		}
	}
	return attributes
}

func without(attributes []format.TypedAttribute, names ...string) []format.TypedAttribute {
	return slices.DeleteFunc(slices.Clone(attributes), func(a format.TypedAttribute) bool { return slices.Contains(names, a.Name) })
}

// restoreBool returns a variable's type and attributes. NetCDF has no bool, so xarray writes bytes and an attribute.
func restoreBool(d chunk.DType, attributes []format.TypedAttribute) (chunk.DType, []format.TypedAttribute) {
	if d == chunk.Int8 && format.AttributeText(attributes, "dtype") == "bool" {
		return chunk.Bool, without(attributes, "dtype")
	}
	return d, attributes
}

// textOf returns a variable of strings.
func textOf(values []string, shape chunk.Shape, dimensions []string, attributes []format.TypedAttribute) *format.Text {
	description := format.Description{Dimensions: dimensions, Attributes: format.AttributesOf(without(shown(attributes), "_Encoding", "_FillValue"))}
	return &format.Text{Shape: shape, Values: values, Description: description}
}

// joinCharacters returns a variable of characters as one of strings, which lie along its last axis.
func joinCharacters(characters []byte, shape chunk.Shape, dimensions []string, attributes []format.TypedAttribute) (*format.Text, error) {
	length := int64(1)
	if last := len(shape) - 1; last >= 0 {
		length, shape, dimensions = shape[last], shape[:last], dimensions[:min(last, len(dimensions))]
	}
	const headerBytes = 16 // of a string in Go
	if shape.Size() > format.MaxMetadata/headerBytes {
		return nil, errors.New("it has too many strings")
	}
	values := make([]string, shape.Size())
	for i := range values {
		values[i] = strings.ToValidUTF8(string(bytes.TrimRight(characters[int64(i)*length:][:length], "\x00")), "\ufffd")
	}
	return textOf(values, shape, dimensions, attributes), nil
}
