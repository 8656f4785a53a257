package format

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"outcore/internal/exec"
)

// Dataset is every key of a file, a group or a pattern of them. A key of a pattern is taken from the files that have it.
// It is not safe for concurrent use, but the sources that it opens are. They are closed with it.
type Dataset struct {
	path  string
	paths []string
	files []*Container
	index []map[string]int // of each file's keys

	// What survey finds.
	keys    []*Key
	byName  map[string]*Key
	varying map[string]bool // the dimensions along which the files follow one another
}

// Role says what a key is for.
type Role string

// The roles of a key.
const (
	Data       Role = "data"       // numbers, for programs to compute on
	Coordinate Role = "coordinate" // named like its dimension, or in an attribute "coordinates"
	Other      Role = "other"      // bounds, projections, strings, and what cannot be read as either numbers or strings
)

// Key is a key of a dataset, as the first file that has it describes it.
type Key struct {
	Name        string
	Role        Role
	Layout      exec.Layout // of strings, without a DType
	Description Description
	// Err says why it cannot be read.
	Err error

	files    []int
	boundsOf string
}

// IsText reports whether the key holds strings.
func (k *Key) IsText() bool { return k.Err == nil && k.Layout.DType == 0 }

// EveryKey reports whether the address is FILE:* or FILE:GROUP/*, and returns what the keys in that group start with.
func (a Address) EveryKey() (prefix string, is bool) {
	prefix, is = strings.CutSuffix(strings.TrimPrefix(a.Key, "/"), "*")
	return prefix, is && !a.InDataset && (prefix == "" || strings.HasSuffix(prefix, "/"))
}

// OpenDataset opens the files at an address's path, and looks at each key.
func OpenDataset(ctx context.Context, a Address) (*Dataset, error) {
	d, err := listFiles(ctx, a, List)
	if err != nil {
		return nil, err
	} else if err := d.survey(ctx); err != nil {
		return nil, errors.Join(Address{Path: a.Path}.reading(err), d.Close())
	}
	return d, nil
}

// listFiles returns a dataset that has not been surveyed.
func listFiles(ctx context.Context, a Address, list func(context.Context, Address) (*Container, error)) (_ *Dataset, err error) {
	a.Key = ""
	d := &Dataset{path: a.Path, paths: []string{a.Path}, byName: map[string]*Key{}, varying: map[string]bool{}}
	if a.isPattern() && !codecs[a.ending()].Sharded {
		if d.paths, err = a.files(ctx); err != nil {
			return nil, a.reading(err)
		}
	}
	d.files, d.index = make([]*Container, len(d.paths)), make([]map[string]int, len(d.paths))
	var opens errgroup.Group
	opens.SetLimit(8)
	for i, path := range d.paths {
		opens.Go(func() (err error) {
			if d.files[i], err = list(ctx, a.member(path, i)); err == nil {
				d.index[i] = make(map[string]int, len(d.files[i].Keys))
				for place, key := range d.files[i].Keys {
					d.index[i][key] = place
				}
			}
			return err
		})
	}
	if err := opens.Wait(); err != nil {
		d.files = slices.DeleteFunc(d.files, func(c *Container) bool { return c == nil })
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close closes the files.
func (d *Dataset) Close() error { return closeAll(d.files) }

// Keys returns the keys, in the order in which the files have them.
func (d *Dataset) Keys() []*Key { return d.keys }

// Source returns the text that opens a key as the dataset has it.
func (d *Dataset) Source(k *Key) string {
	if len(d.files) > 1 {
		return d.path + ":" + inDataset + k.Name
	}
	return d.path + ":" + k.Name
}

// Attributes returns those of each group, as far as the files agree on them.
func (d *Dataset) Attributes() map[string]Attributes {
	groups := map[string]Attributes{}
	for _, file := range d.files {
		for group, attributes := range file.Attributes {
			if earlier, seen := groups[group]; seen {
				attributes = Description{Attributes: earlier}.Common(Description{Attributes: attributes}).Attributes
			}
			groups[group] = attributes
		}
	}
	maps.DeleteFunc(groups, func(_ string, attributes Attributes) bool { return len(attributes) == 0 })
	return groups
}

// find returns a key's place in a file.
func (d *Dataset) find(file int, key string) (place int, found bool) {
	if place, found = d.index[file][key]; !found && d.files[file].Find != nil {
		if place, found = d.files[file].Find(key); found {
			d.index[file][key] = place
		}
	}
	return place, found
}

// key returns a key, or nil if no file has it. Its role is Data if it holds numbers, until more is known.
func (d *Dataset) key(ctx context.Context, name string) *Key {
	if k, known := d.byName[name]; known {
		return k
	}
	k := &Key{Name: name, Role: Data}
	for file := range d.files {
		if _, found := d.find(file, name); found {
			k.files = append(k.files, file)
		}
	}
	if k.files == nil {
		d.byName[name] = nil
		return nil
	}
	source, err := d.part(k.files[0], name)
	if k.Err = err; err == nil {
		k.Layout, k.Description = source.Layout(), Describe(source)
	} else if errors.Is(err, ErrNotNumbers) {
		k.Role = Other
		if text, failed := d.text(ctx, k.files[0], name); text != nil || failed != nil {
			if k.Err = failed; failed == nil {
				k.Layout.Shape, k.Description = text.Shape, text.Description
			}
		}
	}
	d.byName[name] = k
	return k
}

// part opens a key in one file.
func (d *Dataset) part(file int, key string) (Source, error) {
	source, err := d.files[file].Open(d.index[file][key])
	if err != nil {
		return nil, Address{Path: d.paths[file], Key: key}.reading(err)
	}
	return source, nil
}

// text returns nil for a key that does not hold strings.
func (d *Dataset) text(ctx context.Context, file int, key string) (*Text, error) {
	if d.files[file].Text == nil {
		return nil, nil
	}
	text, err := d.files[file].Text(ctx, d.index[file][key])
	if err != nil {
		return nil, Address{Path: d.paths[file], Key: key}.reading(err)
	}
	return text, nil
}

// survey finds the keys, their roles, and how the files are joined.
func (d *Dataset) survey(ctx context.Context) error {
	for file, c := range d.files {
		if len(d.index[file]) != len(c.Keys) {
			return fmt.Errorf("%s has a key twice", d.paths[file])
		}
		for _, name := range c.Keys {
			if d.byName[name] == nil {
				d.keys = append(d.keys, d.key(ctx, name))
			}
		}
	}
	for _, k := range d.keys {
		d.linked(ctx, path.Dir(k.Name), k.Description)
	}
	for group, attributes := range d.files[0].Attributes {
		d.linked(ctx, group, Description{Attributes: attributes})
	}
	return d.findVarying(ctx)
}

// linked returns the keys that a description in some group names, and gives them their roles.
func (d *Dataset) linked(ctx context.Context, group string, of Description) (keys []*Key) {
	link := func(k *Key, role Role) {
		if k != nil && k.Role != Coordinate {
			k.Role = role
		}
		if k != nil && !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
	}
	for _, name := range of.Dimensions {
		if k := d.resolve(ctx, group, name); k != nil && slices.Equal(k.Description.Dimensions, []string{name}) {
			link(k, Coordinate)
		}
	}
	for name := range strings.FieldsSeq(of.Text("coordinates")) {
		link(d.resolve(ctx, group, name), Coordinate)
	}
	for name := range strings.FieldsSeq(of.Text("grid_mapping")) { // the long form is "crs: x y"
		link(d.resolve(ctx, group, strings.TrimSuffix(name, ":")), Other)
	}
	for _, k := range slices.Clone(keys) {
		for _, attribute := range []string{"bounds", "climatology"} {
			if bounds := d.resolve(ctx, path.Dir(k.Name), k.Description.Text(attribute)); bounds != nil && bounds != k {
				bounds.boundsOf = k.Name
				link(bounds, Other)
			}
		}
	}
	return keys
}

// resolve returns the key that a name means in a group: there, or else in the nearest group above.
func (d *Dataset) resolve(ctx context.Context, group, name string) *Key {
	if name == "" {
		return nil
	} else if strings.HasPrefix(name, "/") {
		group = ""
	}
	for {
		key := strings.TrimPrefix(path.Join("/", group, name), "/")
		if k := d.key(ctx, key); k != nil || group == "" || group == "." {
			return k
		}
		group = path.Dir(group)
	}
}

// Sources opens several sources, and each dataset among them once. It is not safe for concurrent use.
type Sources struct {
	datasets map[Address]*Dataset
	others   []Source
}

// Dataset returns the one at an address's path.
func (s *Sources) Dataset(ctx context.Context, a Address) (d *Dataset, err error) {
	a.Key, a.InDataset, a.Decode = "", false, false
	if d = s.datasets[a]; d != nil {
		return d, nil
	} else if d, err = OpenDataset(ctx, a); err != nil {
		return nil, err
	} else if s.datasets == nil {
		s.datasets = map[Address]*Dataset{}
	}
	s.datasets[a] = d
	return d, nil
}

// Open is the function Open, and also takes a key of a dataset. The source is closed with the others.
func (s *Sources) Open(ctx context.Context, a Address) (Source, error) {
	if _, every := a.EveryKey(); every {
		return nil, fmt.Errorf("%v stands for every key, and one tensor is needed here", a)
	} else if !a.InDataset {
		source, err := Open(ctx, a)
		if err == nil {
			s.others = append(s.others, source)
		}
		return source, err
	}
	d, err := s.Dataset(ctx, a)
	if err != nil {
		return nil, err
	}
	k := d.byName[a.Key]
	if k == nil {
		return nil, fmt.Errorf("%s has no key %.200q", a.Path, a.Key)
	}
	return d.open(ctx, k, d.usualFiles(k), a.Decode)
}

// Close closes all that is open.
func (s *Sources) Close() error {
	return errors.Join(closeAll(s.others), closeAll(slices.Collect(maps.Values(s.datasets))))
}
