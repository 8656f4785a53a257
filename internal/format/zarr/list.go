package zarr

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"outcore/internal/format"
	"outcore/internal/format/objects"
)

const (
	maxDepth   = 32
	maxMembers = 50000
)

// member is an array or a group in a group.
type member struct {
	key string
	node
}

// walk returns all that is below a group, each group before what it holds. Where the bucket cannot be listed, it goes by
// consolidated metadata.
func walk(ctx context.Context, bucket objects.Bucket, group string) (members []member, err error) {
	for groups := []string{group}; len(groups) > 0; groups = groups[1:] {
		names, err := bucket.List(ctx, groups[0])
		if err != nil && groups[0] == group {
			if keys := consolidatedKeys(ctx, bucket, group); keys != nil {
				return findEach(ctx, bucket, group, keys)
			}
		}
		if err != nil {
			return nil, err
		}
		found, err := findEach(ctx, bucket, groups[0], slices.DeleteFunc(names, isReserved))
		if members = append(members, found...); err != nil {
			return nil, err
		}
		for _, m := range found {
			if m.group {
				groups = append(groups, m.key)
			}
			if len(members) > maxMembers || strings.Count(m.key, "/") > maxDepth {
				return nil, fmt.Errorf("it has more than %d arrays and groups, or they lie more than %d deep; name a group in it", maxMembers, maxDepth)
			}
		}
	}
	return members, nil
}

// isReserved reports whether a name cannot be that of an array or a group.
func isReserved(name string) bool {
	return slices.Contains([]string{zarrJSON, zArray, zGroup, zAttrs, zMetadata}, name) || strings.HasPrefix(name, ".outcore-")
}

// findEach returns those of some keys in a group that are arrays or groups.
func findEach(ctx context.Context, bucket objects.Bucket, group string, keys []string) ([]member, error) {
	members := make([]member, len(keys))
	var reads errgroup.Group
	reads.SetLimit(8)
	for i, key := range keys {
		reads.Go(func() error {
			n, err := findNode(ctx, bucket, path.Join(group, key))
			if err == nil {
				members[i] = member{path.Join(group, key), n}
			} else if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
	}
	err := reads.Wait()
	return slices.DeleteFunc(members, func(m member) bool { return m.key == "" }), err
}

// consolidatedKeys returns the members that a group's consolidated metadata lists, or nil.
func consolidatedKeys(ctx context.Context, bucket objects.Bucket, group string) (keys []string) {
	n, err := findNode(ctx, bucket, group)
	if err != nil {
		return nil
	}
	c, _ := consolidatedIn(ctx, bucket, group, n.version()) // the error of listing says more
	if c == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(c.entries)) {
		if n.version() == 2 {
			key = path.Dir(key)
		}
		if key != "." && fs.ValidPath(key) {
			keys = append(keys, key)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// groupAttributes returns a group's own.
func groupAttributes(ctx context.Context, bucket objects.Bucket, n node) (jsonObject, error) {
	if n.version() == 3 {
		var m struct{ Attributes jsonObject }
		err := format.DecodeJSON(n.metadata, &m)
		return m.Attributes, err
	}
	attributes, err := getObject(ctx, bucket, path.Join(path.Dir(n.document), zAttrs))
	if errors.Is(err, objects.ErrDeniedOrAbsent) {
		err = nil
	}
	return attributes, err
}

// openGroup is a group, and the arrays of it that are known.
type openGroup struct {
	format.Container
	bucket objects.Bucket
	arrays []member
}

func newOpenGroup(ctx context.Context, bucket objects.Bucket, remote bool) *openGroup {
	g := &openGroup{bucket: bucket}
	g.Closer, g.Attributes, g.Text = io.NopCloser(nil), map[string]format.Attributes{}, g.text
	g.Open = func(i int) (format.Source, error) { return g.arrays[i].open(ctx, bucket, remote) }
	return g
}

// add takes a member, if it is an array.
func (g *openGroup) add(m member) {
	if !m.group {
		g.arrays, g.Keys = append(g.arrays, m), append(g.Keys, m.key)
	}
}

func (g *openGroup) text(ctx context.Context, i int) (*format.Text, error) {
	m := g.arrays[i]
	a, err := m.parse()
	if err != nil || a.text == nil {
		return nil, nil //nolint:nilerr // opening it as numbers says what it is
	}
	description, err := m.describe(ctx, g.bucket, a)
	if err != nil {
		return nil, err
	}
	values, err := a.readText(ctx, g.bucket, m.key)
	return &format.Text{Shape: a.shape, Values: values, Description: description}, err
}

func list(ctx context.Context, a format.Address) (*format.Container, error) {
	bucket, root, err := nodeAt(ctx, a.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoMetadata
	} else if err != nil {
		return nil, err
	} else if !root.group {
		return nil, format.ErrNoKeys
	}
	members, err := walk(ctx, bucket, "")
	g := newOpenGroup(ctx, bucket, a.Remote())
	for _, m := range append(members, member{"", root}) {
		if g.add(m); m.group && err == nil {
			g.Attributes[m.key], err = groupAttributes(ctx, bucket, m.node)
		}
	}
	return &g.Container, err
}

// unlisted opens the group at an address, or the one around the array there, and finds its arrays as they are asked for.
func unlisted(ctx context.Context, a format.Address) (*format.Container, error) {
	bucket, n, err := nodeAt(ctx, a.Path)
	if err == nil && !n.group {
		if bucket, n, err = nodeAt(ctx, parentOf(a.Path)); parentOf(a.Path) == "" || err != nil || !n.group {
			err = format.ErrNoKeys // what lies above need not even be readable
		}
	}
	if err != nil {
		return nil, err
	}
	g := newOpenGroup(ctx, bucket, a.Remote())
	g.Find = func(key string) (int, bool) {
		n, err := findNode(ctx, bucket, key)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, objects.ErrDeniedOrAbsent) || n.group {
			return 0, false
		}
		n.unreadable = err
		g.add(member{key, n})
		return len(g.Keys) - 1, true
	}
	return &g.Container, nil
}
