package zarr

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"outcore/internal/base/fault"
	"outcore/internal/base/host"
	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// parentOf returns the folder or S3 prefix above a path, or "" if there is none.
func parentOf(place string) string {
	i := strings.LastIndex(place, "/")
	if i <= 0 || place[:i+1] == "s3://" {
		return ""
	}
	return place[:i]
}

func hasZarrEnding(place string) bool { return strings.EqualFold(path.Ext(place), format.ZarrEnding) }

// findGroups returns the place of an array at a path. Its groups are those that exist around it, and the missing
// ones from there, or from the nearest name that ends in .zarr, down to it. Its version is 0 if none exists.
func findGroups(ctx context.Context, array string) (*format.ZarrPlace, error) {
	p := &format.ZarrPlace{}
	rooted := hasZarrEnding(array)
	for folder := parentOf(array); folder != ""; folder = parentOf(folder) {
		within := format.InZarr(folder)
		_, n, err := nodeAt(ctx, folder)
		switch {
		case err == nil && n.group && (p.Version == 0 || p.Version == n.version()):
			p.Group, p.Version = folder, n.version()
		case !within || err == nil && n.group:
			folder = "" // what lies above need not even be readable
		case err == nil:
			return nil, fmt.Errorf("%s is an array, and only a group can hold another", folder)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case !rooted && hasZarrEnding(folder):
			p.Group = folder
		}
		rooted = rooted || hasZarrEnding(folder)
	}
	if p.Group == "" {
		return p, nil
	}
	p.Member = array[len(p.Group)+1:]
	for name := range strings.SplitSeq(p.Member, "/") {
		if isReserved(name) {
			return nil, fmt.Errorf("%q cannot be the name of an array or a group", name)
		}
	}
	return p, nil
}

// putMetadata replaces a group's document in one step. Locally, what a kill leaves of the attempt is in the draft's
// temporary folder.
func (d draft) putMetadata(ctx context.Context, group, name string, document any) error {
	data, err := format.EncodeJSON(document)
	if err != nil {
		return err
	}
	bucket, err := objects.At(group)
	if err != nil {
		return err
	} else if d.Remote() {
		return bucket.Put(ctx, name, data)
	}
	target, temporary := format.Address{Path: filepath.Join(group, name)}.Target(), filepath.Join(d.Temporary(), "document")
	if err := errors.Join(host.MakeFolder(group), os.WriteFile(temporary, data, 0o666)); err != nil {
		return err
	}
	if replaced, err := os.Stat(target); err == nil {
		_ = os.Chmod(temporary, replaced.Mode().Perm()) // some filesystems have no modes
	}
	if err = host.Sync(temporary); err == nil {
		err = host.Rename(temporary, target)
	}
	if errors.Is(err, syscall.EXDEV) { // a link leads from the group to another filesystem
		return bucket.Put(ctx, name, data)
	}
	return err
}

// makeGroups makes those around the array that are missing.
func (d draft) makeGroups(ctx context.Context) error {
	for _, group := range d.Zarr.Groups() {
		_, n, err := nodeAt(ctx, group)
		switch {
		case err == nil && (!n.group || n.version() != d.version()):
			err = fault.Refusef("%s is no longer a Zarr group of version %d", group, d.version())
		case errors.Is(err, fs.ErrNotExist) && d.version() == 2:
			err = d.putMetadata(ctx, group, zGroup, map[string]any{"zarr_format": 2})
		case errors.Is(err, fs.ErrNotExist):
			err = d.putMetadata(ctx, group, zarrJSON, map[string]any{"zarr_format": 3, "node_type": "group", "attributes": jsonObject{}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// consolidated is a group's copy of the metadata of all that is below it. Readers trust it over the originals.
type consolidated struct {
	name string
	// entries is the field "metadata" of holder, which in version 3 is a field of document.
	document, holder, entries jsonObject
}

const consolidatedField = "consolidated_metadata"

// readConsolidated returns nil for a group that has none.
func readConsolidated(ctx context.Context, group string, version int) (*consolidated, error) {
	bucket, err := objects.At(group)
	if err != nil {
		return nil, err
	}
	c, err := consolidatedIn(ctx, bucket, "", version)
	if err != nil {
		return nil, fmt.Errorf("the consolidated metadata of %s cannot be kept up to date: %w", group, err)
	}
	return c, nil
}

func consolidatedIn(ctx context.Context, bucket objects.Bucket, group string, version int) (c *consolidated, err error) {
	c = &consolidated{name: zarrJSON}
	if version == 2 {
		c.name = zMetadata
	}
	if c.document, err = getObject(ctx, bucket, path.Join(group, c.name)); version == 2 {
		c.holder = c.document
	} else if field := c.document[consolidatedField]; field != nil {
		err = json.Unmarshal(field, &c.holder)
		delete(c.document, consolidatedField)
	}
	if err == nil && c.holder == nil {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal(c.holder["metadata"], &c.entries)
		delete(c.holder, "metadata")
	}
	if err != nil || c.entries == nil {
		return nil, errors.Join(errors.New("it cannot be read"), err)
	}
	return c, nil
}

// whole returns the document, with the entries in it.
func (c *consolidated) whole() map[string]any {
	with := func(object jsonObject, field string, value any) map[string]any {
		changed := map[string]any{field: value}
		for name, other := range object {
			changed[name] = other
		}
		return changed
	}
	if c.name == zMetadata {
		return with(c.holder, "metadata", c.entries)
	}
	return with(c.document, consolidatedField, with(c.holder, "metadata", c.entries))
}

// entryKeys returns the keys of a member's entries. The first says that there is an array.
func entryKeys(member string, version int) []string {
	if version == 2 {
		return []string{path.Join(member, zArray), path.Join(member, zAttrs), path.Join(member, zGroup)}
	}
	return []string{member}
}

// setEntries copies the metadata that a member of a group has now, if any, to the group's entries.
func (c *consolidated) setEntries(ctx context.Context, group, member string, version int) (changed bool, err error) {
	bucket, err := objects.At(group)
	if err != nil {
		return false, err
	}
	for _, key := range entryKeys(member, version) {
		name := key
		if version == 3 {
			name += "/" + zarrJSON
		}
		document, err := getObject(ctx, bucket, name)
		if err != nil {
			return false, err
		} else if document == nil {
			changed = c.remove(key) || changed
			continue
		} else if format.EqualJSON(document["node_type"], jsonOf("group")) { // its members are listed beside it
			document[consolidatedField] = json.RawMessage(`{"kind": "inline", "must_understand": false, "metadata": {}}`)
		}
		if entry := jsonOf(document); !format.EqualJSON(entry, c.entries[key]) {
			changed, c.entries[key] = true, entry
		}
	}
	return changed, nil
}

func (c *consolidated) remove(keys ...string) (changed bool) {
	for _, key := range keys {
		changed = changed || c.entries[key] != nil
		delete(c.entries, key)
	}
	return changed
}

func (c *consolidated) lists(member string, version int) bool {
	return slices.ContainsFunc(entryKeys(member, version), func(key string) bool { return c.entries[key] != nil })
}

// editConsolidated edits the consolidated metadata of each group around the array that has any. The edit is given the
// array's path from that group.
func (d draft) editConsolidated(ctx context.Context, edit func(c *consolidated, group, member string) (changed bool, err error)) error {
	for _, group := range d.Zarr.Groups() {
		c, err := readConsolidated(ctx, group, d.version())
		if err != nil {
			return err
		} else if c == nil {
			continue
		}
		changed, err := edit(c, group, (d.Zarr.Group + "/" + d.Zarr.Member)[len(group)+1:])
		if changed && err == nil {
			err = d.putMetadata(ctx, group, c.name, c.whole())
		}
		if err != nil {
			return fmt.Errorf("updating the consolidated metadata of %s: %w", group, err)
		}
	}
	return nil
}

// withdraw takes the array out of consolidated metadata, so that nobody reads its new chunks by its old metadata.
func (d draft) withdraw(ctx context.Context) error {
	return d.editConsolidated(ctx, func(c *consolidated, _, member string) (bool, error) {
		return c.remove(entryKeys(member, d.version())...), nil
	})
}

// announce puts the array that is at the destination now into consolidated metadata, with the groups that lead to it.
// Unless told to replace, it only undoes withdraw.
func (d draft) announce(ctx context.Context, replace bool) error {
	return d.editConsolidated(ctx, func(c *consolidated, group, member string) (bool, error) {
		if !replace && c.lists(member, d.version()) {
			return false, nil
		}
		changed, err := c.setEntries(ctx, group, member, d.version())
		for above := path.Dir(member); above != "." && err == nil && c.lists(member, d.version()); above = path.Dir(above) {
			if !c.lists(above, d.version()) {
				changed = true
				_, err = c.setEntries(ctx, group, above, d.version())
			}
		}
		return changed, err
	})
}
