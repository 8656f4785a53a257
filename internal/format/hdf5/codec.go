package hdf5

import (
	"context"
	"slices"
	"strings"
	"sync"

	"outcore/internal/format"
)

func init() {
	codec := format.InFile(list)
	codec.Open = format.FromFile(openKey)
	format.Register(codec, ".h5", ".hdf5", ".he5")
}

// reader opens the datasets of a file as h5py gives them. It lists the file only if it has to.
type reader struct {
	*File
	tree  func() (Tree, error)
	names func() map[int64]string
}

func newReader(raw *format.File) (*reader, error) {
	f, err := Open(raw)
	if err != nil {
		return nil, err
	}
	r := &reader{File: f, tree: sync.OnceValues(f.Walk)}
	r.names = sync.OnceValue(func() map[int64]string {
		tree, _ := r.tree() // the axes of a dataset in a file that cannot be listed go without their scales' names
		return tree.Names()
	})
	return r, nil
}

func list(raw *format.File) (*format.Container, error) {
	r, err := newReader(raw)
	if err != nil {
		return nil, err
	}
	tree, err := r.tree()
	if err != nil {
		return nil, err
	}
	attributes, err := r.GroupAttributes(tree.Groups, slices.Clip)
	return &format.Container{
		Keys: pathsOf(tree.Datasets), Attributes: attributes,
		Open: func(i int) (format.Source, error) { return r.source(tree.Datasets[i]) },
		Text: func(ctx context.Context, i int) (*format.Text, error) { return r.text(ctx, tree.Datasets[i]) },
	}, err
}

func pathsOf(entries []Entry) []string {
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = e.Path
	}
	return paths
}

// openKey opens the dataset at a path, or the only one in the group there.
func openKey(raw *format.File, key string) (format.Source, error) {
	r, err := newReader(raw)
	if err != nil {
		return nil, err
	}
	found, isGroup, err := r.find(strings.Trim(key, "/"))
	if err != nil {
		return nil, err
	} else if found.Address != undefined && !isGroup {
		return r.source(found)
	}
	tree, err := r.tree()
	if err != nil {
		return nil, err
	}
	entries, key := tree.Datasets, found.Path
	if i := slices.IndexFunc(tree.Groups, func(g Entry) bool { return g.Address == found.Address }); i >= 0 {
		inside := strings.TrimPrefix(tree.Groups[i].Path+"/", "/")
		entries, key = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !strings.HasPrefix(e.Path, inside) }), ""
	}
	return format.Choose(key, pathsOf(entries), func(i int) (format.Source, error) { return r.source(entries[i]) })
}

// find returns the object at a path, whose address is undefined if there is none.
func (f *File) find(path string) (e Entry, isGroup bool, err error) {
	defer catch(&err)
	e = Entry{Path: path, Address: f.lookUp(f.root, path, new(int))}
	if e.Address == undefined {
		return e, false, nil
	}
	o := f.object(e.Address)
	if !o.isGroup() && !o.has(dataspaceMessage) && o.has(datatypeMessage) {
		return e, false, notNumbers("a named datatype")
	}
	return e, o.isGroup(), nil
}

func (r *reader) dimensions(d *Dataset) []string {
	return d.dimensions(func(address int64) string { return r.names()[address] })
}

func (r *reader) source(e Entry) (format.Source, error) {
	d, err := r.Dataset(e)
	if err != nil {
		return nil, err
	}
	numbers, err := d.Numbers()
	if err != nil {
		return nil, err
	}
	return format.WithAttributes(numbers, r.dimensions(d), d.Attributes), nil
}

func (r *reader) text(ctx context.Context, e Entry) (*format.Text, error) {
	d, err := r.Dataset(e)
	if err != nil || !d.IsText() {
		return nil, err
	}
	values, err := d.Strings(ctx, d.Shape)
	description := format.Description{Dimensions: r.dimensions(d), Attributes: format.AttributesOf(d.Attributes)}
	return &format.Text{Shape: d.Shape, Values: values, Description: description}, err
}
