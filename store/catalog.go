package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"outcore/internal/base/paged"
	"outcore/internal/cluster/kv"
)

// ErrNoTensor says that no stored tensor has a name.
var ErrNoTensor = errors.New("there is no stored tensor")

const maxNameBytes = 255

// CheckName reports whether text can name a tensor. A name is never part of a path or a subject.
func CheckName(name string) error {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%.80q cannot name a tensor: a name is 1 to %d bytes of text with no control characters", name, maxNameBytes)
	}
	return nil
}

func nameID(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:40] }

// binding ties a name to a version. As a pending mark, it has the name that the version had or may get, if any.
type binding struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Catalog holds the names and manifests of a store or a cluster. It is safe for concurrent use.
type Catalog struct {
	names, pending kv.Table[binding]
	manifests      kv.Table[Manifest]
	labels         kv.Table[kv.Blob]
	labelPages     kv.Pages
}

// NewCatalog returns the catalog in some records. Pending marks are stored under the kind "limbo".
func NewCatalog(records kv.Store) *Catalog {
	return &Catalog{kv.Table[binding]{Store: records, Kind: "name"}, kv.Table[binding]{Store: records, Kind: "limbo"},
		kv.Table[Manifest]{Store: records, Kind: "version"}, kv.Table[kv.Blob]{Store: records, Kind: "labels"}, kv.Pages{Store: records, Kind: "labelpage"}}
}

// Manifest returns a version's manifest.
func (c *Catalog) Manifest(ctx context.Context, version string) (*Manifest, error) {
	m, _, err := c.manifest(ctx, version)
	return m, err
}

func (c *Catalog) manifest(ctx context.Context, version string) (*Manifest, kv.Revision, error) {
	m, at, err := c.manifests.Get(ctx, version)
	if m.Format > format {
		return nil, at, m.Check()
	} else if err != nil {
		return nil, at, fmt.Errorf("reading its manifest: %w", err)
	}
	if m.Checksum != m.checksum() || m.Version != version {
		return nil, at, fmt.Errorf("%w: its manifest has the wrong checksum", paged.ErrDamaged)
	}
	return &m, at, m.Check()
}

// Described lists the versions that have a manifest.
func (c *Catalog) Described(ctx context.Context) ([]string, error) { return c.manifests.IDs(ctx) }

// Reassign writes a version's manifest again with the holders that change returns, which may be called several times.
// No earlier Reassign can take effect after this one has succeeded.
func (c *Catalog) Reassign(ctx context.Context, version string, change func(*Manifest) (Holders, error)) (*Manifest, error) {
	for {
		m, at, err := c.manifest(ctx, version)
		if err == nil {
			m.Holders, err = change(m)
		}
		if err == nil {
			m.Checksum = m.checksum()
			_, err = c.manifests.Put(ctx, version, *m, at)
		}
		if !errors.Is(err, kv.ErrConflict) {
			return m, err
		}
	}
}

// Lookup returns the manifest of the version that has a name.
func (c *Catalog) Lookup(ctx context.Context, name string) (*Manifest, error) {
	for previous := ""; ; {
		n, _, err := c.names.Get(ctx, nameID(name))
		if errors.Is(err, kv.ErrMissing) {
			return nil, fmt.Errorf("%w @%s", ErrNoTensor, name)
		}
		var m *Manifest
		if err == nil {
			m, err = c.Manifest(ctx, n.Version)
		}
		if err == nil {
			return m, nil
		} else if !errors.Is(err, kv.ErrMissing) || n.Version == previous {
			return nil, fmt.Errorf("tensor @%s: %w", name, err)
		}
		previous = n.Version // it may have been replaced between the two reads
	}
}

// Names returns the names in order, and an error for any that cannot be read.
func (c *Catalog) Names(ctx context.Context) ([]string, error) {
	all, err := c.names.All(ctx)
	names := make([]string, len(all))
	for i, n := range all {
		names[i] = n.Name
	}
	slices.Sort(names)
	return names, err
}

// Begin marks a version as pending, before any of it is written. Whoever writes it must keep it in use until then.
func (c *Catalog) Begin(ctx context.Context, name, version string) error {
	_, err := c.pending.Put(ctx, version, binding{name, version}, kv.Any)
	return err
}

// Describe writes the manifest of a version whose blocks are synced.
func (c *Catalog) Describe(ctx context.Context, m Manifest) error {
	m.Created = cmp.Or(m.Created, time.Now().UTC().Truncate(time.Second))
	m.Checksum = m.checksum()
	_, err := c.manifests.Put(ctx, m.Version, m, kv.Any)
	return err
}

// Revision returns what Commit needs to know of a name as it is now.
func (c *Catalog) Revision(ctx context.Context, name string) (kv.Revision, error) {
	_, at, err := c.names.Store.Get(ctx, c.names.Kind, nameID(name))
	if errors.Is(err, kv.ErrMissing) {
		err = nil
	}
	return at, err
}

// Commit gives a name to a described version, unless the name has been written since a revision: this commit then
// counts as the earlier of the two. So a commit can be repeated, however late, and undoes nothing.
func (c *Catalog) Commit(ctx context.Context, name, version string, since kv.Revision) error {
	if at, err := c.Revision(ctx, name); err != nil || at != since {
		return err
	}
	_, err := c.Manifest(ctx, version)
	if err == nil {
		_, err = c.retire(ctx, name)
	}
	if err == nil {
		_, err = c.names.Put(ctx, nameID(name), binding{name, version}, since)
	}
	if errors.Is(err, kv.ErrConflict) {
		return nil
	}
	return err
}

// retire marks the version that has a name, if any, as pending, and returns the name's revision.
func (c *Catalog) retire(ctx context.Context, name string) (kv.Revision, error) {
	old, at, err := c.names.Get(ctx, nameID(name))
	switch {
	case errors.Is(err, kv.ErrMissing):
		return kv.Absent, nil
	case at != kv.Absent && !IsVersion(old.Version): // a damaged name can still be replaced
		return at, nil
	case err != nil:
		return at, err
	}
	// The mark has its own ID, so that a sweep that clears an earlier mark of the version does not clear this one.
	_, err = c.pending.Put(ctx, old.Version+"-retired", binding{name, old.Version}, kv.Any)
	return at, err
}

// Remove takes a name away. The next sweep deletes its version.
func (c *Catalog) Remove(ctx context.Context, name string) error {
	for {
		at, err := c.retire(ctx, name)
		if err != nil {
			return err
		} else if at == kv.Absent {
			return fmt.Errorf("%w @%s", ErrNoTensor, name)
		}
		if err := c.names.Delete(ctx, nameID(name), at); !errors.Is(err, kv.ErrConflict) {
			return err
		}
	}
}

// Sweeper is what a sweep needs from its surroundings.
type Sweeper struct {
	// InUse returns the versions that jobs and clients use. A reader says so first, and then checks that the version
	// still has its name; a sweep looks in the other order, so one of them notices the other.
	InUse func() (map[string]bool, error)
	// Changed, if not nil, is told of each name that may have been written or removed.
	Changed func(name string) error
	// Drop deletes a version's blocks.
	Drop func(version string) error
}

// Sweep deletes the pending versions that have no name and are not in use.
func (c *Catalog) Sweep(ctx context.Context, s Sweeper) error {
	ids, err := c.pending.IDs(ctx)
	if err != nil || len(ids) == 0 {
		return err
	}
	// A writer may name its version and then end, so what is in use is read both before and after the names.
	before, err := s.InUse()
	if err != nil {
		return err
	}
	nameless := map[string]string{}
	for _, id := range ids {
		mark, _, failed := c.pending.Get(ctx, id)
		var now binding
		if failed == nil && mark.Name != "" {
			if now, _, failed = c.names.Get(ctx, nameID(mark.Name)); errors.Is(failed, kv.ErrMissing) {
				failed = nil
			}
			if failed == nil && s.Changed != nil {
				failed = s.Changed(mark.Name)
			}
		}
		switch {
		case failed != nil:
		case now.Version != mark.Version && !before[mark.Version] && IsVersion(mark.Version):
			nameless[id] = mark.Version
		case now.Version == mark.Version && id == mark.Version: // a mark of retirement stays: the name is about to go
			failed = c.pending.Delete(ctx, id, kv.Any)
		}
		if !errors.Is(failed, kv.ErrMissing) {
			err = errors.Join(err, failed)
		}
	}
	after, failed := s.InUse()
	for id, version := range nameless {
		if failed == nil && !after[version] {
			err = errors.Join(err, c.drop(ctx, s, id, version))
		}
	}
	return errors.Join(err, failed)
}

func (c *Catalog) drop(ctx context.Context, s Sweeper, mark, version string) error {
	if err := c.manifests.Delete(ctx, version, kv.Any); err != nil {
		return err
	}
	if err := errors.Join(c.dropLabels(ctx, version), s.Drop(version)); err != nil {
		return err
	}
	return c.pending.Delete(ctx, mark, kv.Any)
}

// Known returns the versions that are described or being written.
func (c *Catalog) Known(ctx context.Context) (map[string]bool, error) {
	marks, err := c.pending.IDs(ctx) // first, as a version stops being pending only after it is described
	described, failed := c.Described(ctx)
	known := map[string]bool{}
	for _, version := range slices.Concat(marks, described) {
		known[version] = true
	}
	return known, errors.Join(err, failed)
}
