package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// A group that gets every key of a dataset may get thousands. Its consolidated metadata is therefore not edited for each:
// it is removed first, which sends readers to the arrays' own, and made anew at the end.

// wholeGroups returns the paths of the groups that get a dataset's attributes, with those, and of all the others around
// its drafts.
func wholeGroups(drafts []draft) map[string]jsonObject {
	groups := map[string]jsonObject{}
	for _, d := range drafts {
		for _, group := range d.Zarr.Groups() {
			if _, seen := groups[group]; !seen && d.Zarr.EveryKey {
				groups[group] = nil
			}
		}
		if d.Group == nil {
			continue
		}
		for name, attributes := range d.Group.Attributes {
			if name == "" {
				groups[d.Group.Path] = attributes
			} else if fs.ValidPath(name) && !slices.ContainsFunc(strings.Split(name, "/"), isReserved) {
				groups[d.Group.Path+"/"+name] = attributes
			}
		}
	}
	return groups
}

// beginDataset removes the consolidated metadata of some groups, which it returns, and gives them their attributes.
func (d draft) beginDataset(ctx context.Context, groups map[string]jsonObject) (had []string, err error) {
	for _, group := range slices.Sorted(maps.Keys(groups)) { // each after those around it
		if err := d.sibling(group + "/any").makeGroups(ctx); err != nil {
			return nil, err
		}
		wasConsolidated, err := d.resetGroup(ctx, group, groups[group])
		if err != nil {
			return nil, fmt.Errorf("writing the metadata of %s: %w", group, err)
		} else if wasConsolidated {
			had = append(had, group)
		}
	}
	return had, nil
}

func (d draft) resetGroup(ctx context.Context, group string, added jsonObject) (wasConsolidated bool, err error) {
	bucket, n, err := nodeAt(ctx, group)
	if err != nil {
		return false, err
	}
	attributes, err := groupAttributes(ctx, bucket, n)
	c, failed := readConsolidated(ctx, group, d.version())
	if err = errors.Join(err, failed); err != nil || c == nil && added == nil {
		return false, err
	}
	merged := jsonObject{}
	maps.Copy(merged, attributes)
	maps.Copy(merged, added)
	if d.version() == 2 {
		return c != nil, errors.Join(bucket.Remove(ctx, zMetadata), d.putMetadata(ctx, group, zAttrs, merged))
	}
	var document jsonObject
	if err := format.DecodeJSON(n.metadata, &document); err != nil {
		return false, err
	}
	delete(document, consolidatedField)
	document["attributes"] = jsonOf(merged)
	return c != nil, d.putMetadata(ctx, group, zarrJSON, document)
}

// consolidate copies the metadata of all that is below a group into the group's. It leaves out metadata that would be too
// large to read.
func (d draft) consolidate(ctx context.Context, group string) error {
	bucket, err := objects.At(group)
	if err != nil {
		return err
	}
	c := &consolidated{name: zMetadata, holder: objectOf(object{"zarr_consolidated_format": 1}), entries: jsonObject{}}
	members, err := walk(ctx, bucket, "")
	if d.version() == 2 {
		members = append(members, member{})
	} else if err == nil {
		c.name, c.holder = zarrJSON, objectOf(object{"kind": "inline", "must_understand": false})
		c.document, err = getObject(ctx, bucket, zarrJSON)
		delete(c.document, consolidatedField)
	}
	for i := 0; i < len(members) && err == nil; i++ {
		_, err = c.setEntries(ctx, group, members[i].key, d.version())
	}
	if data, _ := format.EncodeJSON(c.whole()); err == nil && len(data) <= format.MaxMetadata { // writing it reports an error
		err = d.putMetadata(ctx, group, c.name, c.whole())
	}
	if err != nil {
		return fmt.Errorf("consolidating the metadata of %s: %w", group, err)
	}
	return nil
}

// WritableKeys settles only the first array of each group by itself, as that reads all the group's metadata.
func (writer) WritableKeys(ctx context.Context, group format.Address, keys []string) ([]format.Address, error) {
	addresses, settled := make([]format.Address, len(keys)), map[string]format.Address{}
	for i, key := range keys {
		a, place := group, *group.Zarr
		a.Key, a.Zarr = key, &place
		first, known := settled[path.Dir(key)]
		own := format.Address{Path: parentOf(first.Path) + "/" + path.Base(key)}
		var err error
		if known && fs.ValidPath(key) && !isReserved(path.Base(key)) && own.Target() == own.Path {
			a.Path, a.Key, a.Format, place = own.Path, "", first.Format, *first.Zarr
			place.Member = path.Join(path.Dir(place.Member), path.Base(key))
			err = settleKeys(ctx, &a)
		} else if err = a.Writable(ctx); err == nil && a.Zarr.Group == "" {
			err = fmt.Errorf("cannot write %s: it leads out of its group", a.Path)
		} else {
			settled[path.Dir(key)] = a
		}
		if err != nil {
			return nil, err
		}
		a.Zarr.EveryKey, addresses[i] = true, a
	}
	return addresses, nil
}
