package format

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"outcore/internal/exec/strided"
)

// The files of a pattern follow one another along a dimension, most often time. A key that has it is joined along it.
// Any other has to be the same in all of them.

// findVarying finds the dimensions whose lengths or coordinates differ between the first two files of some data. If
// none does, it is the first dimension of the data with most axes.
func (d *Dataset) findVarying(ctx context.Context) error {
	var fallback *Key
	compared := map[string]bool{}
	for _, k := range d.keys {
		if k.Role != Data || len(k.files) < 2 || k.Err != nil || len(k.Description.Dimensions) == 0 {
			continue
		} else if fallback == nil || len(k.Layout.Shape) > len(fallback.Layout.Shape) {
			fallback = k
		}
		second, err := d.part(k.files[1], k.Name)
		if err != nil {
			return err
		}
		for axis, name := range k.Description.Dimensions {
			if shape := second.Layout().Shape; axis < len(shape) && shape[axis] != k.Layout.Shape[axis] {
				d.varying[name] = true
			}
			c := d.resolve(ctx, path.Dir(k.Name), name)
			if c == nil || c.Role != Coordinate || c.Err != nil || compared[c.Name] || len(common(c.files, k.files[:2])) < 2 {
				continue
			}
			same, err := d.same(ctx, c, k.files[0], k.files[1])
			if compared[c.Name] = true; err != nil {
				return err
			} else if !same {
				d.varying[name] = true
			}
		}
	}
	if len(d.varying) == 0 && fallback != nil {
		d.varying[fallback.Description.Dimensions[0]] = true
	}
	return nil
}

// common returns the files that two ordered lists both have.
func common(a, b []int) []int {
	return slices.DeleteFunc(slices.Clone(a), func(file int) bool { _, found := slices.BinarySearch(b, file); return !found })
}

// usualFiles returns those that a key is taken from. Where each variable has files of its own, all of them have the
// coordinates, which are therefore taken from the files of one variable.
func (d *Dataset) usualFiles(k *Key) []int {
	for i := 0; k.Role != Data && len(k.files) > 1 && i < len(d.keys); i++ {
		if data := d.keys[i]; data.Role == Data && data.files[0] == k.files[0] && d.axisOf(data) >= 0 {
			return common(k.files, data.files)
		}
	}
	return k.files
}

// axisOf returns the axis along which a key is joined, or -1.
func (d *Dataset) axisOf(k *Key) int {
	if len(k.Layout.Shape) > 0 && !slices.ContainsFunc(k.Description.Dimensions, func(name string) bool { return name != "" }) {
		return 0
	}
	return slices.IndexFunc(k.Description.Dimensions, func(name string) bool { return d.varying[name] })
}

// open returns a key of numbers from some files.
func (d *Dataset) open(ctx context.Context, k *Key, files []int, decode bool) (_ Source, err error) {
	axis := d.axisOf(k)
	if len(files) == 1 || axis < 0 {
		return d.part(files[0], k.Name)
	}
	parts := make([]Source, len(files))
	for i, file := range files {
		if parts[i], err = d.part(file, k.Name); err != nil {
			return nil, err
		}
		// What passes through has nobody to say decode, and is of no use as it is kept if each file packs it otherwise.
		decode = decode || k.Role != Data && !SameEncoding(parts[0].Layout().Encoding, parts[i].Layout().Encoding)
	}
	if err := d.lendUnits(k, files, parts); err != nil {
		return nil, err
	}
	joined, err := joinAlong(ctx, d.pathsOf(files), parts, axis, decode)
	if err != nil {
		return nil, fmt.Errorf("joining %q: %w", k.Name, err)
	}
	return joined, nil
}

// lendUnits gives the parts of a key of bounds the units of their coordinate, if those differ from file to file.
func (d *Dataset) lendUnits(k *Key, files []int, parts []Source) error {
	var coordinates []Description
	for _, file := range files {
		if _, found := d.index[file][k.boundsOf]; !found || k.boundsOf == "" {
			return nil
		}
		coordinate, err := d.part(file, k.boundsOf)
		if err != nil {
			return err
		}
		coordinates = append(coordinates, Describe(coordinate))
	}
	if slices.ContainsFunc(coordinates, func(c Description) bool { return !sameUnits(c, coordinates[0]) }) {
		for i := range parts {
			parts[i] = withUnitsOf(parts[i], coordinates[i])
		}
	}
	return nil
}

func (d *Dataset) pathsOf(files []int) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = d.paths[file]
	}
	return paths
}

// read returns the whole of a key from some files, under a name.
func (d *Dataset) read(ctx context.Context, k *Key, files []int, name string) (v Variable, err error) {
	if k.IsText() {
		v, err = d.readText(ctx, k, files)
	} else if source, failed := d.open(ctx, k, files, false); failed != nil {
		return v, failed
	} else if v, err = ReadVariable(ctx, name, source); err != nil {
		err = Address{Path: d.paths[files[0]], Key: k.Name}.reading(err)
	}
	v.Name, v.Coordinate = name, k.Role == Coordinate
	return v, err
}

func (d *Dataset) readText(ctx context.Context, k *Key, files []int) (Variable, error) {
	axis := d.axisOf(k)
	if axis < 0 {
		files = files[:1]
	}
	var pieces []Variable
	var size int64
	for _, file := range files {
		text, err := d.text(ctx, file, k.Name)
		if text == nil {
			return Variable{}, cmp.Or(err, fmt.Errorf("%q does not hold strings in %s, as it does in %s", k.Name, d.paths[file], d.paths[files[0]]))
		}
		pieces = append(pieces, Variable{Name: k.Name, Shape: text.Shape, Strings: text.Values, Description: text.Description})
		if size += pieces[len(pieces)-1].Bytes(); size > MaxVariable {
			return Variable{}, fmt.Errorf("%q is above the limit of %d bytes", k.Name, MaxVariable)
		}
	}
	return Concatenate(ctx, d.pathsOf(files), pieces, axis)
}

// comparedEverywhere is the most elements of a key that is compared in every file. A larger one is in the first and last.
const comparedEverywhere = 16 << 10

// Check reports whether a key can be joined, or else is the same in all its files.
func (d *Dataset) Check(ctx context.Context, k *Key) error { return d.check(ctx, k, d.usualFiles(k)) }

func (d *Dataset) check(ctx context.Context, k *Key, files []int) error {
	if axis := d.axisOf(k); axis >= 0 && len(files) > 1 {
		if names := k.Description.Dimensions; len(names) > 0 && slices.ContainsFunc(names[axis+1:], func(name string) bool { return d.varying[name] }) {
			return fmt.Errorf("%s and %s differ along several of the dimensions %.60q of %q, and files are joined along one", d.paths[files[0]], d.paths[files[1]], names, k.Name)
		}
		return nil
	}
	others := files[1:]
	if k.Layout.Shape.Size() > comparedEverywhere && len(others) > 0 {
		others = others[len(others)-1:]
	}
	for _, file := range others {
		if same, err := d.same(ctx, k, files[0], file); err != nil {
			return err
		} else if !same {
			return fmt.Errorf("%q differs between %s and %s, and does not have the dimension along which they are joined", k.Name, d.paths[files[0]], d.paths[file])
		}
	}
	return nil
}

// same reports whether a key has the same values in two files.
func (d *Dataset) same(ctx context.Context, k *Key, first, second int) (bool, error) {
	const piece = 1 << 17 // elements
	if k.IsText() || k.Layout.Shape.Size() <= piece {
		a, err := d.read(ctx, k, []int{first}, k.Name)
		b, failed := d.read(ctx, k, []int{second}, k.Name)
		return err == nil && failed == nil && a.Same(b), cmp.Or(err, failed)
	}
	a, err := d.part(first, k.Name)
	b, failed := d.part(second, k.Name)
	if err = cmp.Or(err, failed); err != nil {
		return false, err
	}
	l, other := a.Layout(), b.Layout()
	if l.DType != other.DType || !slices.Equal(l.Shape, other.Shape) || !sameUnits(Describe(a), Describe(b)) {
		return false, nil
	}
	for box := range strided.Cells(l.Shape, strided.Fit(l.Shape, l.Cell, 4*piece)) {
		ours, err := readBox(ctx, a, box)
		theirs, failed := readBox(ctx, b, box)
		if err = cmp.Or(err, failed); err != nil || !bytes.Equal(ours, theirs) {
			return false, err
		}
	}
	return true, nil
}
