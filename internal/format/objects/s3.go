package objects

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
)

// s3 is the objects under a prefix of a bucket.
type s3 struct {
	*client
	prefix string
}

func openS3(address string) (Bucket, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(address, "s3://"), "/")
	c, err := clientOf(bucket)
	if err != nil {
		return nil, err
	}
	return s3{c, strings.Trim(prefix, "/")}, nil
}

func (s s3) name(key string) string {
	if key == "." {
		return s.prefix
	}
	return path.Join(s.prefix, key)
}

// under returns the prefix of the objects below a key.
func (s s3) under(key string) string { return strings.TrimPrefix(s.name(key)+"/", "/") }

// denial is S3's refusal of a request.
type denial struct{ error }

func (denial) Is(target error) bool { return target == fs.ErrPermission }

// ErrDeniedOrAbsent is S3's answer for an object that may not be read, and for a missing one where listing is not allowed.
var ErrDeniedOrAbsent error = denial{errors.New("access is denied, or it does not exist: without the permission s3:ListBucket, " +
	"S3 does not say which; check the name and the keys, and allow s3:GetObject and s3:ListBucket")}

// explain says which object a failure concerns, and for a denial which permission the request needed.
func (s s3) explain(key, permission string, err error) error {
	if err == nil {
		return nil
	}
	switch response := responseOf(err); {
	case response.StatusCode == http.StatusNotFound && response.Code != minio.NoSuchBucket:
		err = fs.ErrNotExist
	case response.StatusCode == http.StatusPreconditionFailed:
		err = errChanged
	case response.Code == minio.AccessDenied && permission == mayGet:
		err = ErrDeniedOrAbsent
	case response.Code == minio.AccessDenied:
		err = denial{fmt.Errorf("access is denied; check the keys, and allow %s", permission)}
	}
	return fmt.Errorf("s3://%s/%s: %w", s.bucket, s.name(key), err)
}

const (
	mayGet    = "s3:GetObject"
	mayPut    = "s3:PutObject"
	mayList   = "s3:ListBucket"
	mayDelete = "s3:ListBucket and s3:DeleteObject"
)

func (s s3) Put(ctx context.Context, key string, data []byte) error {
	return s.explain(key, mayPut, s.do(ctx, func(ctx context.Context, core *minio.Core) (bool, error) {
		_, err := core.Client.PutObject(ctx, s.bucket, s.name(key), bytes.NewReader(data), int64(len(data)),
			minio.PutObjectOptions{DisableMultipart: true, DisableContentSha256: true, SendContentMd5: true})
		return false, err
	}))
}

// list returns the full names of up to about limit objects under a prefix that come after a name. Unless it is
// recursive, all in a folder are one name that ends in a slash.
func (s s3) list(ctx context.Context, prefix, after string, recursive bool, limit int) (names []string, err error) {
	err = s.do(ctx, func(ctx context.Context, core *minio.Core) (progress bool, _ error) {
		// A listing fails between pages, so the next attempt goes on after the greatest name so far.
		start := after
		for object := range core.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: prefix, StartAfter: start, Recursive: recursive}) {
			if object.Err != nil {
				return progress, object.Err
			}
			if start == "" || object.Key != start {
				names, after, progress = append(names, object.Key), max(after, object.Key), true
			}
			if len(names) == limit {
				break
			}
		}
		return progress, nil
	})
	return names, err
}

const unlimited = -1

func (s s3) List(ctx context.Context, key string) (names []string, err error) {
	listed, err := s.list(ctx, s.under(key), "", false, unlimited)
	if err != nil {
		return nil, s.explain(key, mayList, err)
	}
	for _, name := range listed {
		// Consoles mark a folder with an empty object "folder/", and Hadoop with "folder_$folder$".
		if name = strings.TrimSuffix(strings.TrimPrefix(name, s.under(key)), "/"); name != "" && !strings.HasSuffix(name, "_$folder$") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// deleteBatch is the most objects that one request deletes.
const deleteBatch = 1000

func (s s3) Remove(ctx context.Context, key string) error { return s.RemoveEach(ctx, key) }

func (s s3) RemoveEach(ctx context.Context, keys ...string) error {
	if len(keys) == 0 {
		return nil
	}
	err := s.explain(keys[0], mayDelete, s.remove(ctx, keys))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s s3) remove(ctx context.Context, keys []string) error {
	folders, err := s.foldersAmong(ctx, keys)
	if err != nil {
		return err
	}
	for _, prefix := range folders {
		for after, more := "", true; more; {
			names, err := s.list(ctx, prefix, after, true, deleteBatch)
			if err == nil && len(names) > 0 {
				after, err = slices.Max(names), s.delete(ctx, names)
			}
			if more = len(names) == deleteBatch; err != nil {
				return err
			}
		}
	}
	var names []string
	for _, key := range keys {
		if name := s.name(key); name != "" {
			names = append(names, name)
		}
	}
	for batch := range slices.Chunk(names, deleteBatch) {
		if err := s.delete(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// foldersAmong returns the prefixes of those keys that may have objects under them. For many keys, listing the folders
// that they are in takes fewer requests than listing each.
func (s s3) foldersAmong(ctx context.Context, keys []string) (prefixes []string, err error) {
	const few = 4
	parents, wanted := map[string]bool{}, map[string]bool{}
	for _, key := range keys {
		if len(keys) <= few || key == "" {
			prefixes = append(prefixes, s.under(key))
		} else {
			parents[s.under(path.Dir(key))], wanted[s.under(key)] = true, true
		}
	}
	for parent := range parents {
		names, err := s.list(ctx, parent, "", false, unlimited)
		if err != nil {
			return nil, err
		}
		prefixes = append(prefixes, slices.DeleteFunc(names, func(name string) bool { return !wanted[name] })...)
	}
	return prefixes, nil
}

// delete deletes some objects by their full names, in one request where the server can.
func (s s3) delete(ctx context.Context, names []string) error {
	if len(names) > 1 {
		if err := s.deleteTogether(ctx, names); responseOf(err).StatusCode != http.StatusNotImplemented {
			return err
		}
	}
	for _, name := range names {
		err := s.do(ctx, func(ctx context.Context, core *minio.Core) (bool, error) {
			return false, core.RemoveObject(ctx, s.bucket, name, minio.RemoveObjectOptions{})
		})
		if err != nil && responseOf(err).Code != minio.NoSuchKey {
			return err
		}
	}
	return nil
}

func (s s3) deleteTogether(ctx context.Context, names []string) error {
	return s.do(ctx, func(ctx context.Context, core *minio.Core) (progress bool, failure error) {
		objects := make([]minio.ObjectInfo, len(names))
		for i, name := range names {
			objects[i].Key = name
		}
		results, err := core.RemoveObjectsWithIter(ctx, s.bucket, slices.Values(objects), minio.RemoveObjectsOptions{})
		if err != nil {
			return false, err
		}
		var left []string // the answer may be a success that lists failures
		for result := range results {
			if result.Err != nil && result.ObjectName == "" {
				return false, result.Err
			} else if result.Err != nil && responseOf(result.Err).Code != minio.NoSuchKey {
				left, failure = append(left, result.ObjectName), result.Err
			}
		}
		progress, names = len(left) < len(names), left
		return progress, failure
	})
}
