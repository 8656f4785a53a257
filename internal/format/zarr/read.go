// Package zarr reads and writes arrays of Zarr versions 2 and 3, in folders and in S3, alone and in groups.
package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"outcore/internal/format"
	"outcore/internal/format/objects"
)

func init() {
	format.Register(format.Codec{Open: openSource, List: list, Unlisted: unlisted, Folder: writer{}}, format.ZarrEnding)
}

var errNoMetadata = errors.New("there is no Zarr array there: it has no zarr.json, .zarray or .zgroup; any other format is known by its ending")

func openSource(ctx context.Context, a format.Address) (format.Source, error) {
	bucket, err := objects.At(a.Path)
	if err != nil {
		return nil, err
	}
	key := strings.Trim(a.Key, "/")
	if key != "" && !fs.ValidPath(key) {
		return nil, fmt.Errorf("%q is not the key of an array", key)
	}
	n, err := findNode(ctx, bucket, key)
	if errors.Is(err, fs.ErrNotExist) && key == "" {
		return nil, errNoMetadata
	} else if !errors.Is(err, fs.ErrNotExist) && !n.group {
		n.unreadable = err
		return member{key, n}.open(ctx, bucket, a.Remote())
	}
	group := key
	if key = ""; err != nil {
		group, key = "", group
	}
	members, err := walk(ctx, bucket, group)
	if err != nil {
		return nil, err
	}
	g := newOpenGroup(ctx, bucket, a.Remote())
	for _, m := range members {
		g.add(m)
	}
	return format.Choose(key, g.Keys, g.Open)
}

// open opens an array of numbers.
func (m member) open(ctx context.Context, bucket objects.Bucket, remote bool) (format.Source, error) {
	a, err := m.array()
	if err != nil {
		return nil, err
	}
	description, err := m.describe(ctx, bucket, a)
	chunks := a.chunks(bucket, m.key, remote)
	chunks.Stored.Encoding = description.Encoding(a.dtype)
	return &source{chunks, ctx, bucket, m.document, description}, err
}

func (m member) describe(ctx context.Context, bucket objects.Bucket, a *array) (format.Description, error) {
	o, err := m.outline(ctx, bucket)
	if errors.Is(err, objects.ErrDeniedOrAbsent) { // an array need not have .zattrs
		err = nil
	}
	return o.describe(m.version(), a), err
}

type source struct {
	*format.Chunks
	ctx         context.Context
	bucket      objects.Bucket
	document    string
	description format.Description
}

func (z *source) Description() format.Description { return z.description }

// Stamp covers the metadata. A chunk is checked when it is read.
func (z *source) Stamp() (string, error) {
	document, err := z.bucket.Open(z.ctx, z.document)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(document.Size(), document.Modified().UnixNano()), document.Close()
}

func (z *source) Close() error { return nil }
