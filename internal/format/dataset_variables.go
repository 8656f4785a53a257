package format

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Carrier reads the variables that go with some sources, each once, until they fill its room.
type Carrier struct {
	// Room is the bytes that are left.
	Room int64
	// Variables are all that it has read. A source's are given as indices of them.
	Variables []Variable
	Warnings  []string

	known map[string]int // by file, key and name; -1 for one that does not fit
}

// Add takes a variable, if there is room for it, and returns its index or -1.
func (c *Carrier) Add(v Variable) int {
	if v.Bytes() > c.Room {
		return -1
	}
	c.Room, c.Variables = c.Room-v.Bytes(), append(c.Variables, v)
	return len(c.Variables) - 1
}

// carry returns the index of a key from some files, under a name, or -1 if there is no room for it.
func (c *Carrier) carry(ctx context.Context, d *Dataset, k *Key, files []int, name string) (int, error) {
	id := fmt.Sprintf("%q %q %q %v", d.path, k.Name, name, files)
	if i, seen := c.known[id]; seen {
		return i, nil
	} else if c.known == nil {
		c.known = map[string]int{}
	}
	c.known[id] = -1
	if err := errors.Join(k.Err, c.checkRoom(ctx, d, k, files)); err != nil {
		if errors.Is(err, errNoRoom) {
			err = nil
		}
		return -1, err
	}
	v, err := d.read(ctx, k, files, name)
	if err == nil {
		err = d.check(ctx, k, files)
	}
	if err == nil {
		c.known[id] = c.Add(v)
	}
	return c.known[id], err
}

var errNoRoom = errors.New("there is no room for it")

func (c *Carrier) checkRoom(ctx context.Context, d *Dataset, k *Key, files []int) error {
	if k.Err != nil || k.IsText() {
		return nil //nolint:nilerr // it takes no room, and reading it gives the error
	}
	source, err := d.open(ctx, k, files, false)
	if err == nil && source.Layout().Shape.Size() > min(c.Room, MaxVariable)/source.Layout().DType.Size() {
		return errNoRoom
	}
	return err
}

// Beside returns the variables that go with one tensor, which is at an address and has a description. What cannot be
// had is a warning.
func (c *Carrier) Beside(ctx context.Context, a Address, of Description) (indices []int) {
	codec := codecs[a.ending()]
	if codec.List == nil || of.Dimensions == nil && of.Text("coordinates") == "" {
		return nil
	}
	list := List
	if codec.Unlisted != nil && !a.InDataset {
		list = codec.Unlisted
	}
	d, err := listFiles(ctx, a, list)
	if err != nil {
		if !errors.Is(err, ErrNoKeys) && !errors.Is(err, fs.ErrNotExist) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s comes without its coordinates: %v", a, err))
		}
		return nil
	}
	defer d.Close()
	if a.InDataset && len(d.files) > 1 {
		err = d.survey(ctx)
	} else if len(of.Dimensions) > 0 { // such a pattern is joined along its first axis
		d.varying[of.Dimensions[0]] = true
	}
	if err != nil {
		return nil // opening the source has reported it
	}
	for _, k := range d.linked(ctx, path.Dir(strings.Trim(a.Key, "/")), of) {
		i, err := c.carry(ctx, d, k, d.usualFiles(k), path.Base(k.Name))
		if i >= 0 {
			indices = append(indices, i)
		} else if err != nil {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s comes without %q: %v", a, k.Name, err))
		} else {
			c.NoRoom(a.String(), k.Name)
		}
	}
	return indices
}

// NoRoom warns that a variable of a source is left out.
func (c *Carrier) NoRoom(source, name string) {
	c.Warnings = append(c.Warnings, fmt.Sprintf("%s comes without %q, which is too large to carry in this --memory", source, name))
}

// Passengers says how the keys of a group that are not data get to a destination.
type Passengers struct {
	// With has the variables that go with each key of data.
	With map[string][]int
	// Loose are those that go with none, by their keys in the group.
	Loose []Variable
	// Left are the keys that are too large to carry, or hold neither numbers nor strings.
	Left []*Key
}

// Within returns the variables among the keys that start with a prefix. Each goes with all data in its own group or
// below that has its dimensions, leaving aside those that no data has, as is usual with bounds.
func (c *Carrier) Within(ctx context.Context, d *Dataset, prefix string) (p Passengers, err error) {
	p.With = map[string][]int{}
	var data, others []*Key
	used := map[string]bool{}
	for _, k := range d.keys {
		if within := strings.HasPrefix(k.Name, prefix); within && k.Role == Data {
			data = append(data, k)
			for _, name := range k.Description.Dimensions {
				used[name] = true
			}
		} else if within || k.Role == Coordinate && strings.HasPrefix(prefix, groupPrefix(k.Name)) {
			others = append(others, k)
		}
	}
	for _, k := range others {
		if errors.Is(k.Err, ErrNotNumbers) {
			p.Left = append(p.Left, k)
			continue
		}
		group, goes, fits := groupPrefix(k.Name), false, true
		for _, with := range data {
			lacks := func(name string) bool { return used[name] && !slices.Contains(with.Description.Dimensions, name) }
			files := common(k.files, with.files)
			if !strings.HasPrefix(with.Name, group) || len(files) == 0 || slices.ContainsFunc(k.Description.Dimensions, lacks) {
				continue
			}
			levels := strings.Count(with.Name[max(len(group), len(prefix)):], "/")
			i, err := c.carry(ctx, d, k, files, strings.Repeat("../", levels)+path.Base(k.Name))
			if goes, fits = true, fits && i >= 0; err != nil {
				return p, err
			} else if i >= 0 {
				p.With[with.Name] = append(p.With[with.Name], i)
			}
		}
		if name, within := strings.CutPrefix(k.Name, prefix); within && !goes {
			i, err := c.carry(ctx, d, k, d.usualFiles(k), name)
			if fits = i >= 0; err != nil {
				return p, err
			} else if fits {
				p.Loose = append(p.Loose, c.Variables[i])
			}
		}
		if !fits {
			p.Left = append(p.Left, k)
		}
	}
	return p, nil
}

// groupPrefix returns what all the keys in a key's group start with.
func groupPrefix(key string) string { return key[:strings.LastIndex(key, "/")+1] }

// Text returns a key of strings, from all its files.
func (d *Dataset) Text(ctx context.Context, k *Key) (Variable, error) {
	return d.read(ctx, k, d.usualFiles(k), k.Name)
}
