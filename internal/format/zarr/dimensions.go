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

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/format/objects"
)

// xarray opens a group only if each of its arrays names all its dimensions, and each name has one length, there and in
// the groups above.

// namer names the dimensions of a job's arrays, one after another.
type namer struct {
	// groups has the arrays of each group that has been looked at, by name, without those that are being replaced.
	groups map[string]map[string]outline
	// replaced has the paths of those.
	replaced map[string]bool
}

func newNamer(drafts []draft) *namer {
	n := &namer{map[string]map[string]outline{}, map[string]bool{}}
	for _, d := range drafts {
		if d.inGroup() {
			n.replaced[d.Zarr.Group+"/"+d.Zarr.Member] = true
		}
	}
	return n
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
		if n.replaced[group+"/"+name] || strings.HasPrefix(name, ".outcore-") {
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
	n.groups[group] = map[string]outline{}
	for i, o := range outlines {
		if o.shape != nil {
			n.groups[group][names[i]] = o
		}
	}
	return n.groups[group], nil
}

// inherited returns the names of the array that is replaced, or else those of a source.
func inherited(rank int, old, source []string) []string {
	for _, names := range [][]string{old, source} {
		if names != nil && len(names) == rank {
			return slices.Clone(names)
		}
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

// name returns the dimensions of a draft of some shape, and a warning for each name that it cannot keep.
func (n *namer) name(ctx context.Context, d draft, shape chunk.Shape, old outline) (names, warnings []string, err error) {
	if names = inherited(len(shape), old.dimensions, d.Description.Dimensions); !d.inGroup() {
		return names, nil, nil
	}
	lengths, siblings, err := n.lengthsAround(ctx, d, old)
	if err != nil {
		return nil, nil, err
	}
	own := d.Zarr.Name()
	if names == nil {
		names = make([]string, len(shape))
	}
	for _, o := range siblings {
		if axis := slices.Index(o.dimensions, own); axis >= 0 && slices.Equal(shape, o.shape[axis:axis+1]) {
			names[0] = own
		} else if axis >= 0 && (old.dimensions == nil || !slices.Equal(shape, old.shape)) {
			return nil, nil, fault.Refusef("%q is a dimension of length %d in its group, and an array of that name has to be its coordinate, "+
				"not of shape %v; choose another name, or replace in one job all the arrays that have that dimension", own, o.shape[axis], shape)
		}
	}
	fits := func(name string, axis int) bool {
		length, known := lengths[name]
		sibling, isArray := siblings[name]
		return name != "" && (!known || length == shape[axis]) && (!isArray || len(sibling.shape) > 0)
	}
	for axis, wanted := range names {
		for attempt := 0; !fits(names[axis], axis); attempt++ {
			names[axis] = fmt.Sprintf("%s_dim_%d%s", own, axis, strings.Repeat("_", attempt))
		}
		if wanted != "" && wanted != names[axis] {
			warnings = append(warnings, fmt.Sprintf("%s: axis %d has length %d, which %q does not have in its group, so it is named %q",
				d.Path, axis, shape[axis], wanted, names[axis]))
		}
		lengths[names[axis]] = shape[axis]
	}
	siblings[own] = outline{shape: shape, dimensions: names, fresh: true}
	return names, warnings, nil
}
