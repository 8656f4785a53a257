package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"outcore/internal/base/fault"
	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// xarray opens a group only if each of its arrays names all its dimensions, and each name has one length, there and in
// the groups above.

// namer names the dimensions of a job's arrays, one after another, and finds places for their variables.
type namer struct {
	// groups has the arrays of each group that has been looked at, by name, without those that are being replaced.
	groups map[string]map[string]outline
	// replaced has the paths of the drafts, and offered those of the variables of whole datasets.
	replaced, offered map[string]bool

	// read has the arrays that have been compared with a variable, by path.
	read map[string]*format.Variable

	variables []placed
	warnings  []string
}

func newNamer(drafts []draft) *namer {
	n := &namer{groups: map[string]map[string]outline{}, replaced: map[string]bool{}, offered: map[string]bool{}, read: map[string]*format.Variable{}}
	for _, d := range drafts {
		if !d.inGroup() {
			continue
		}
		n.replaced[d.place()] = true
		for _, v := range d.Variables {
			n.offered[beside(parentOf(d.place()), v.Name)] = d.Zarr.EveryKey
		}
		for i := 0; d.Group != nil && i < len(d.Group.Variables); i++ {
			n.offered[beside(d.Group.Path, d.Group.Variables[i].Name)] = true
		}
	}
	return n
}

// place returns the path of a draft in a group, with any link to it followed.
func (d draft) place() string { return d.Zarr.Group + "/" + d.Zarr.Member }

func (n *namer) warn(text string, args ...any) {
	const most = 20
	if len(n.warnings) < most {
		n.warnings = append(n.warnings, fmt.Sprintf(text, args...))
	}
}

func (n *namer) arraysOf(ctx context.Context, group string) (map[string]outline, error) {
	if arrays, known := n.groups[group]; known {
		return arrays, nil
	}
	bucket, err := objects.At(group)
	if err != nil {
		return nil, err
	}
	names, err := bucket.List(ctx, "")
	if err != nil {
		return nil, err
	}
	outlines := make([]outline, len(names))
	var reads errgroup.Group
	reads.SetLimit(8)
	for i, name := range names {
		if n.replaced[group+"/"+name] || isReserved(name) {
			continue
		}
		reads.Go(func() error {
			node, err := findNode(ctx, bucket, name)
			if err == nil {
				outlines[i], err = node.outline(ctx, bucket)
				outlines[i].attributes = nil // they may be large
			}
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, errNoArray) {
				return nil
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, fmt.Errorf("reading the other arrays of %s: %w", group, err)
	}
	// A dataset's variable replaces the array of its name, unless one that stays has a dimension of that.
	needed := map[string]bool{}
	for i, o := range outlines {
		for _, dimension := range o.dimensions {
			needed[dimension] = needed[dimension] || !n.offered[group+"/"+names[i]]
		}
	}
	n.groups[group] = map[string]outline{}
	for i, o := range outlines {
		stays := !n.offered[group+"/"+names[i]] || slices.ContainsFunc(o.dimensions, func(name string) bool { return needed[name] })
		if o.shape != nil && stays {
			n.groups[group][names[i]] = o
		}
	}
	return n.groups[group], nil
}

// inherited returns a draft's own names, or those of the array that it replaces if it has none of them.
func inherited(rank int, old, own []string) []string {
	if len(old) == rank && old != nil && !slices.ContainsFunc(own, func(name string) bool { return name != "" && slices.Contains(old, name) }) {
		return slices.Clone(old)
	} else if len(own) == rank {
		return slices.Clone(own)
	}
	return nil
}

// lengthsAround returns the length that each dimension has to have in a draft's group, and the other arrays there. A
// name that had several lengths before the job, as in the levels of an image pyramid, is not bound to any.
func (n *namer) lengthsAround(ctx context.Context, d draft, old outline) (bound map[string]int64, siblings map[string]outline, err error) {
	bound = map[string]int64{}
	before, several := maps.Collect(old.lengths), map[string]bool{}
	for level, group := range slices.Backward(d.Zarr.Groups()) {
		arrays, err := n.arraysOf(ctx, group)
		if err != nil {
			return nil, nil, err
		} else if level == len(d.Zarr.Groups())-1 {
			siblings = arrays
		}
		lengths := map[string]int64{}
		for _, o := range arrays {
			for name, length := range o.lengths {
				if lengths[name] = length; o.fresh {
					continue
				} else if known, found := before[name]; found && known != length {
					several[name] = true
				}
				before[name] = length
			}
		}
		for name, length := range lengths {
			if _, nearer := bound[name]; !nearer && !several[name] {
				bound[name] = length
			}
		}
	}
	return bound, siblings, nil
}

// lengths yields each dimension's name and length.
func (o outline) lengths(yield func(string, int64) bool) {
	for axis, name := range o.dimensions {
		if !yield(name, o.shape[axis]) {
			return
		}
	}
}

// name returns a draft's description as it is published.
func (n *namer) name(ctx context.Context, d draft) (format.Description, error) {
	description := d.Description
	old, err := oldArray(ctx, d.Address)
	if description.Dimensions = inherited(len(d.Shape), old.dimensions, description.Dimensions); err != nil || !d.inGroup() {
		return description, err
	}
	if description.Dimensions, err = n.dimensions(ctx, d, description.Dimensions, old); err != nil {
		return description, err
	}
	coordinates, err := n.placeVariables(ctx, d, description.Dimensions)
	description.Attributes = n.tied(d, description, old, coordinates)
	return description, err
}

// dimensions returns those of a draft in its group, given the names that it would like.
func (n *namer) dimensions(ctx context.Context, d draft, wanted []string, old outline) ([]string, error) {
	lengths, siblings, err := n.lengthsAround(ctx, d, old)
	if err != nil {
		return nil, err
	}
	own, shape, names := d.Zarr.Name(), d.Shape, make([]string, len(d.Shape))
	copy(names, wanted)
	for _, o := range siblings {
		if axis := slices.Index(o.dimensions, own); axis >= 0 && slices.Equal(shape, o.shape[axis:axis+1]) {
			names[0] = own
		} else if axis >= 0 && (old.dimensions == nil || !slices.Equal(shape, old.shape)) {
			return nil, fault.Refusef("%q is a dimension of length %d in its group, and an array of that name has to be its coordinate, "+
				"not of shape %v; choose another name, or replace in one job all the arrays that have that dimension", own, o.shape[axis], shape)
		}
	}
	fits := func(name string, axis int) bool {
		length, known := lengths[name]
		sibling, isArray := siblings[name]
		i := slices.IndexFunc(d.Variables, func(v format.Variable) bool { return v.Name == name })
		disagrees := i >= 0 && sibling.variable != nil && !sibling.variable.Same(d.Variables[i])
		return name != "" && (!known || length == shape[axis]) && (!isArray || len(sibling.shape) > 0) && !disagrees
	}
	for axis, wanted := range names {
		for attempt := 0; !fits(names[axis], axis); attempt++ {
			names[axis] = fmt.Sprintf("%s_dim_%d%s", own, axis, strings.Repeat("_", attempt))
		}
		if length, known := lengths[wanted]; known && length != shape[axis] {
			n.warn("%s: axis %d has length %d, which %q does not have in its group, so it is named %q", d.Path, axis, shape[axis], wanted, names[axis])
		} else if wanted != "" && wanted != names[axis] {
			n.warn("%s: axis %d has other coordinates than %q has in its group, so it is named %q", d.Path, axis, wanted, names[axis])
		}
		lengths[names[axis]] = shape[axis]
	}
	siblings[own] = outline{shape: shape, dimensions: names, fresh: true}
	return names, nil
}
