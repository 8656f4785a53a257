// Package zarr reads and writes arrays of Zarr versions 2 and 3, in folders and in S3, alone and in groups.
package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"outcore/internal/format"
	"outcore/internal/format/objects"
)

func init() { format.Register(format.Codec{Open: openSource, Folder: writer{}}, format.ZarrEnding) }

const (
	maxDepth  = 8
	maxArrays = 10000
)

// listArrays adds the keys of the arrays in a group and in the groups inside it.
func listArrays(ctx context.Context, bucket objects.Bucket, group string, keys *[]string) error {
	names, err := bucket.List(ctx, group)
	for i := 0; i < len(names) && err == nil && len(*keys) < maxArrays; i++ {
		key := path.Join(group, names[i])
		switch n, failed := findNode(ctx, bucket, key); {
		case errors.Is(failed, fs.ErrNotExist):
		case failed != nil:
			err = failed
		case !n.group:
			*keys = append(*keys, key)
		case strings.Count(key, "/") < maxDepth:
			err = listArrays(ctx, bucket, key, keys)
		}
	}
	return err
}

func openSource(ctx context.Context, a format.Address) (format.Source, error) {
	bucket, err := objects.At(a.Path)
	if err != nil {
		return nil, err
	}
	key := strings.Trim(a.Key, "/")
	open := func(key string, n node, err error) (format.Source, error) {
		if err != nil {
			return nil, err
		}
		array, err := n.array()
		if err != nil {
			return nil, err
		}
		outline, err := n.outline(ctx, bucket)
		if errors.Is(err, objects.ErrDeniedOrAbsent) { // an array need not have .zattrs
			err = nil
		}
		description := outline.describe(n.version(), array)
		chunks := array.chunks(bucket, key, a.Remote())
		chunks.Stored.Encoding = description.Encoding(array.dtype)
		return &source{chunks, ctx, bucket, n.document, description}, err
	}
	n, err := findNode(ctx, bucket, key)
	if key != "" && !fs.ValidPath(key) {
		return nil, fmt.Errorf("%q is not the key of an array", key)
	} else if errors.Is(err, fs.ErrNotExist) && key == "" {
		return nil, errors.New("there is no Zarr array there: it has no zarr.json, .zarray or .zgroup")
	} else if !errors.Is(err, fs.ErrNotExist) && !n.group {
		return open(key, n, err)
	}
	group, keys := key, []string{}
	if key = ""; err != nil {
		group, key = "", group
	}
	if err := listArrays(ctx, bucket, group, &keys); err != nil {
		return nil, err
	}
	return format.Choose(key, keys, func(i int) (format.Source, error) {
		n, err := findNode(ctx, bucket, keys[i])
		return open(keys[i], n, err)
	})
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
