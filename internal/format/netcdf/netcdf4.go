package netcdf

import (
	"context"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/format"
	"outcore/internal/format/hdf5"
)

// In NetCDF-4, each dimension is a dimension scale, which is also its coordinate variable if it has one.
const (
	// onlyDimension starts the name of a scale that is not a variable.
	onlyDimension = "This is a netCDF dimension but not a netCDF variable"
	// notCoordinate starts the link to a variable that is named like a dimension, and is not its coordinate.
	notCoordinate = "_nc4_non_coord_"
	// A scale has a number, by which variables may name their dimensions too. One that is a scale itself has to.
	dimensionIDAttribute  = "_Netcdf4Dimid"
	dimensionIDsAttribute = "_Netcdf4Coordinates"
)

// netCDF4 is a file's variables and dimensions. A dimension is known by the address of its scale.
type netCDF4 struct {
	file      *hdf5.File
	variables []hdf5.Entry
	names     map[int64]string
	byID      map[int64]int64
	// lengths are those of the unlimited dimensions: the greatest to which any variable has been written.
	lengths map[int64]int64
}

func listNetCDF4(raw *format.File) (*format.Container, error) {
	file, err := hdf5.Open(raw)
	if err != nil {
		return nil, err
	}
	tree, err := file.Walk()
	if err != nil {
		return nil, err
	}
	n := &netCDF4{file: file, names: tree.Names(), byID: map[int64]int64{}, lengths: map[int64]int64{}}
	if err := n.survey(tree.Datasets); err != nil {
		return nil, err
	}
	c := &format.Container{Open: n.open, Text: n.text}
	for _, v := range n.variables {
		c.Keys = append(c.Keys, strings.Replace("/"+v.Path, "/"+notCoordinate, "/", 1)[1:])
	}
	c.Attributes, err = file.GroupAttributes(tree.Groups, shown)
	return c, err
}

// survey tells variables from dimensions, and measures the unlimited ones.
func (n *netCDF4) survey(datasets []hdf5.Entry) error {
	type extent struct {
		axis   axis
		length int64
	}
	var extents []extent
	for _, e := range datasets {
		d, err := n.file.Dataset(e)
		if e.Err != nil { // a link that cannot be followed is refused when it is opened
			n.variables = append(n.variables, e)
			continue
		} else if err != nil { // the others' lengths may depend on it
			return err
		}
		if ids := integers(d, dimensionIDAttribute); d.IsScale && len(ids) == 1 {
			n.byID[ids[0]] = e.Address
		}
		if strings.HasPrefix(d.ScaleName, onlyDimension) {
			continue
		}
		n.variables = append(n.variables, e)
		for i, a := range axesOf(d) {
			if d.IsUnlimited(i) {
				extents = append(extents, extent{a, d.Shape[i]})
			}
		}
	}
	for _, e := range extents {
		if scale := n.scaleOf(e.axis); scale != 0 {
			n.lengths[scale] = max(n.lengths[scale], e.length)
		}
	}
	return nil
}

func integers(d *hdf5.Dataset, name string) []int64 {
	for _, a := range d.Attributes {
		if a.Name == name && a.DType != 0 && len(a.Elements) > 0 {
			return convert.From[int64](chunk.Int64, a.DType, a.Elements)
		}
	}
	return nil
}

// axis names a variable's dimension by its scale or, if that is 0, by its number, which may be -1 for none.
type axis struct{ scale, id int64 }

func axesOf(d *hdf5.Dataset) []axis {
	axes, ids := make([]axis, len(d.Shape)), integers(d, dimensionIDsAttribute)
	for i := range axes {
		if axes[i] = (axis{d.Scales[i], -1}); len(ids) == len(axes) {
			axes[i].id = ids[i]
		}
	}
	return axes
}

func (n *netCDF4) scaleOf(a axis) int64 {
	if a.scale == 0 {
		return n.byID[a.id]
	}
	return a.scale
}

// dimensions returns the names of a variable's dimensions, or nil if it has none, and their lengths.
func (n *netCDF4) dimensions(d *hdf5.Dataset) (names []string, shape chunk.Shape) {
	shape = slices.Clone(d.Shape)
	for i, a := range axesOf(d) {
		if names = append(names, n.names[n.scaleOf(a)]); d.IsUnlimited(i) {
			shape[i] = max(shape[i], n.lengths[n.scaleOf(a)])
		}
	}
	if strings.Join(names, "") == "" {
		names = nil
	}
	return names, shape
}

func (n *netCDF4) open(i int) (format.Source, error) {
	d, err := n.file.Dataset(n.variables[i])
	if err != nil {
		return nil, err
	}
	names, shape := n.dimensions(d)
	d.DType, d.Attributes = restoreBool(d.DType, d.Attributes)
	numbers, err := d.Numbers()
	if err == nil && !slices.Equal(shape, d.Shape) {
		numbers, err = format.Extended(numbers, shape, fillOf(d)), shape.Check(d.DType)
	}
	if err != nil {
		return nil, err
	}
	return format.WithAttributes(numbers, names, shown(d.Attributes)), nil
}

// defaultFills are what NetCDF gives for an element that was never written, unless a variable has a _FillValue.
var defaultFills = map[chunk.DType]string{
	chunk.Int8: "-127", chunk.Int16: "-32767", chunk.Int32: "-2147483647", chunk.Int64: "-9223372036854775806",
	chunk.Uint8: "255", chunk.Uint16: "65535", chunk.Uint32: "4294967295", chunk.Uint64: "18446744073709551614",
	chunk.Float32: "9.969209968386869e36", chunk.Float64: "9.969209968386869e36", chunk.Bool: "1",
}

func fillOf(d *hdf5.Dataset) []byte {
	for _, a := range d.Attributes {
		if a.Name == "_FillValue" && a.DType == d.DType && a.Shape.Size() == 1 {
			return a.Elements
		}
	}
	fill, _ := format.ElementOf(d.DType, defaultFills[d.DType])
	return fill
}

func (n *netCDF4) text(ctx context.Context, i int) (*format.Text, error) {
	d, err := n.file.Dataset(n.variables[i])
	if err != nil || !d.IsText() {
		return nil, err
	}
	names, shape := n.dimensions(d)
	values, err := d.Strings(ctx, shape)
	if err != nil {
		return nil, err
	} else if !d.IsCharacters() {
		return textOf(values, shape, names, d.Attributes), nil
	}
	characters := make([]byte, len(values))
	for i, value := range values {
		copy(characters[i:], value)
	}
	return joinCharacters(characters, shape, names, d.Attributes)
}
