package hdf5

import (
	"path"
	"slices"
	"strings"

	"outcore/internal/format"
)

// A dimension scale is a dataset that gives the coordinates along axes of others. These attributes tie them together.
const (
	classAttribute  = "CLASS"
	nameAttribute   = "NAME"
	scalesAttribute = "DIMENSION_LIST"
	labelsAttribute = "DIMENSION_LABELS"
)

// readAttributes sets the dataset's attributes, without those of dimension scales, and what those say.
func (d *Dataset) readAttributes() {
	all := d.header.attributes()
	d.Attributes = d.file.typed(all, new(int64(format.MaxAttributeBytes)))
	d.IsScale = format.AttributeText(d.Attributes, classAttribute) == "DIMENSION_SCALE"
	d.Attributes = slices.DeleteFunc(d.Attributes, func(a format.TypedAttribute) bool {
		switch {
		case a.Name == labelsAttribute:
			d.labels = a.Strings
		case a.Name == nameAttribute && d.IsScale:
			d.ScaleName = strings.Join(a.Strings, "")
		default:
			return a.Name == classAttribute && d.IsScale
		}
		return true
	})
	d.Scales = make([]int64, len(d.Shape))
	if i := slices.IndexFunc(all, func(a attribute) bool { return a.name == scalesAttribute }); i >= 0 {
		d.readScales(all[i])
	}
	if d.IsScale && len(d.Shape) > 0 {
		d.Scales[0] = d.Address
	}
}

// readScales takes the first of the references that a list has for each axis.
func (d *Dataset) readScales(list attribute) {
	t, heap := list.datatype, globalHeap{File: d.file}
	if t.base == nil || t.base.class != referenceClass || t.base.size > max(d.file.addressBytes, 8) {
		return
	}
	for axis := range min(int64(len(d.Scales)), list.space.shape.Size()) {
		if references := heap.get(list.data[axis*t.size:][:t.size], t.base.size); len(references) > 0 {
			d.Scales[axis] = d.file.fields(references).address()
		}
	}
}

// dimensions names each axis by its label, or else by its scale. It returns nil if none has a name.
func (d *Dataset) dimensions(nameOf func(address int64) string) []string {
	names := make([]string, len(d.Shape))
	copy(names, d.labels)
	for axis, scale := range d.Scales {
		if names[axis] == "" && scale == d.Address {
			names[axis] = path.Base(d.Path)
		} else if names[axis] == "" && scale != 0 {
			names[axis] = nameOf(scale)
		}
	}
	if strings.Join(names, "") == "" {
		return nil
	}
	return names
}

// Names returns the last part of a path of each dataset, by its address.
func (t Tree) Names() map[int64]string {
	names := map[int64]string{}
	for _, e := range slices.Backward(t.Datasets) {
		names[e.Address] = path.Base(e.Path)
	}
	return names
}
