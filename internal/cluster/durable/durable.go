// Package durable keeps a second copy of a cluster's stored tensors in a shared folder or in S3: each block as the
// object blocks/VERSION/NUMBER, each name with its manifest under names/, and the cluster's ID as cluster.
package durable

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"outcore/internal/base/paged"
	"outcore/internal/cluster/kv"
	"outcore/internal/exec/strided"
	"outcore/internal/format/objects"
	"outcore/store"
)

// Copy is a cluster's durable storage.
type Copy struct{ Bucket objects.Bucket }

// wholeBytes is the largest block that is fetched in one request.
const wholeBytes = 5 << 20

func blockKey(version string, n int64) string { return fmt.Sprintf("blocks/%s/%d", version, n) }

func labelsKey(version string) string { return "blocks/" + version + "/labels" }

// Put copies an encoded block.
func (c *Copy) Put(ctx context.Context, version string, n int64, block []byte) error {
	if err := c.Bucket.Put(ctx, blockKey(version, n), block); err != nil {
		return fmt.Errorf("writing the durable copy: %w", err)
	}
	return nil
}

// Read calls do with a reader of a block's elements. If much of it is wanted, it is fetched in one request.
func (c *Copy) Read(ctx context.Context, version string, n int64, wanted int64, do func(*paged.Reader) error) error {
	object, err := c.Bucket.Open(ctx, blockKey(version, n))
	if err != nil {
		return err
	}
	defer object.Close()
	from := io.ReaderAt(object)
	if object.Size() <= wholeBytes && wanted > object.Size()/4 {
		block := make([]byte, object.Size())
		if err := strided.ReadFull(object, block, 0); err != nil {
			return err
		}
		from = bytes.NewReader(block)
	}
	reader, err := paged.Open(from, object.Size(), n)
	if err != nil {
		return err
	}
	return do(reader)
}

// Drop deletes a version's blocks.
func (c *Copy) Drop(ctx context.Context, version string) error {
	return c.Bucket.Remove(ctx, "blocks/"+version)
}

type entry struct {
	Name     string         `json:"name"`
	Manifest store.Manifest `json:"manifest"`
}

// Mirror makes the copy of a name agree with the catalog.
func (c *Copy) Mirror(ctx context.Context, catalog *store.Catalog, name string) error {
	key := fmt.Sprintf("names/%x", sha256.Sum256([]byte(name)))
	m, err := catalog.Lookup(ctx, name)
	if errors.Is(err, store.ErrNoTensor) {
		return c.Bucket.Remove(ctx, key)
	} else if err != nil {
		return err
	}
	var labels json.RawMessage
	if err = catalog.Labels(ctx, m.Version, &labels); err == nil && labels != nil {
		err = c.Bucket.Put(ctx, labelsKey(m.Version), labels)
	}
	if err != nil {
		return err
	}
	data, err := json.Marshal(entry{name, *m})
	if err != nil {
		return err
	}
	return c.Bucket.Put(ctx, key, data)
}

// Cluster returns the ID of the cluster that this copy belongs to, or "" if it has none yet.
func (c *Copy) Cluster(ctx context.Context) (string, error) {
	id, err := objects.Get(ctx, c.Bucket, "cluster", 64)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return strings.TrimSpace(string(id)), err
}

// Claim records which cluster this copy belongs to.
func (c *Copy) Claim(ctx context.Context, id string) error {
	return c.Bucket.Put(ctx, "cluster", []byte(id+"\n"))
}

// Restore puts every name that has a copy into a catalog that has been lost.
func (c *Copy) Restore(ctx context.Context, catalog *store.Catalog) error {
	keys, err := c.Bucket.List(ctx, "names")
	for i := 0; i < len(keys) && err == nil; i++ {
		if strings.HasPrefix(keys[i], ".") {
			continue
		}
		var e entry
		var data []byte
		if data, err = objects.Get(ctx, c.Bucket, "names/"+keys[i], 1<<20); err == nil {
			err = json.Unmarshal(data, &e)
		}
		if err == nil {
			err = e.Manifest.Check()
		}
		if err == nil {
			err = c.restoreLabels(ctx, catalog, e.Manifest.Version)
		}
		if err == nil {
			err = errors.Join(catalog.Describe(ctx, e.Manifest), catalog.Commit(ctx, e.Name, e.Manifest.Version, kv.Absent))
		}
		if err != nil {
			err = fmt.Errorf("restoring names/%s: %w", keys[i], err)
		}
	}
	return err
}

func (c *Copy) restoreLabels(ctx context.Context, catalog *store.Catalog, version string) error {
	const mostBytes = 256 << 20
	labels, err := objects.Get(ctx, c.Bucket, labelsKey(version), mostBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return catalog.Label(ctx, version, json.RawMessage(labels))
}
