package objects

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

type s3 struct {
	client         minio.Core
	bucket, prefix string
}

// openS3 takes its endpoint, region and keys from the AWS variables and credentials file. With no keys it is
// anonymous; it never asks an instance metadata service.
func openS3(address string) (Bucket, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(address, "s3://"), "/")
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be a URL such as https://host:port")
	}
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if anonymous := strings.ToLower(os.Getenv("AWS_NO_SIGN_REQUEST")); anonymous == "yes" || anonymous == "true" || anonymous == "1" {
		providers = nil
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(providers), Secure: endpoint.Scheme != "http", MaxRetries: 5,
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return s3{*client, bucket, strings.Trim(prefix, "/")}, nil
}

func (s s3) name(key string) string { return path.Join(s.prefix, key) }

// under returns the prefix of the objects below a key.
func (s s3) under(key string) string { return strings.TrimPrefix(s.name(key)+"/", "/") }

func (s s3) explain(key string, err error) error {
	if err == nil {
		return nil
	}
	if response := minio.ToErrorResponse(err); response.StatusCode == http.StatusNotFound && response.Code != minio.NoSuchBucket {
		err = fs.ErrNotExist
	}
	return fmt.Errorf("s3://%s/%s: %w", s.bucket, s.name(key), err)
}

type s3Object struct {
	s3
	ctx  context.Context
	key  string
	info minio.ObjectInfo
}

func (s s3) Open(ctx context.Context, key string) (Object, error) {
	info, err := s.client.StatObject(ctx, s.bucket, s.name(key), minio.StatObjectOptions{})
	if err != nil {
		return nil, s.explain(key, err)
	}
	return s3Object{s, ctx, key, info}, nil
}

func (o s3Object) Size() int64         { return o.info.Size }
func (o s3Object) Modified() time.Time { return o.info.LastModified }
func (o s3Object) Close() error        { return nil }

// ReadAt reads a range of the version that was opened. The client retries a request; this retries a broken body.
func (o s3Object) ReadAt(p []byte, offset int64) (n int, err error) {
	want := int(max(min(int64(len(p)), o.info.Size-offset), 0))
	for attempt := 0; n < want; attempt++ {
		if attempt == 3 {
			return n, o.explain(o.key, err)
		}
		var options minio.GetObjectOptions
		if err := errors.Join(options.SetRange(offset+int64(n), offset+int64(want)-1), options.SetMatchETag(o.info.ETag)); err != nil {
			return n, o.explain(o.key, err)
		}
		body, _, _, failed := o.client.GetObject(o.ctx, o.bucket, o.name(o.key), options)
		if failed != nil {
			return n, o.explain(o.key, failed)
		}
		var more int
		more, err = io.ReadFull(body, p[n:want])
		n += more
		_ = body.Close()
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (s s3) Put(ctx context.Context, key string, data []byte) error {
	_, err := s.client.Client.PutObject(ctx, s.bucket, s.name(key), bytes.NewReader(data), int64(len(data)),
		minio.PutObjectOptions{DisableMultipart: true, DisableContentSha256: true, SendContentMd5: true})
	return s.explain(key, err)
}

func (s s3) List(ctx context.Context, key string) (names []string, err error) {
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.under(key)}) {
		if object.Err != nil {
			return nil, s.explain(key, object.Err)
		}
		names = append(names, path.Base(object.Key))
	}
	return names, nil
}

func (s s3) Remove(ctx context.Context, key string) error {
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.under(key), Recursive: true}) {
		if object.Err == nil {
			object.Err = s.client.RemoveObject(ctx, s.bucket, object.Key, minio.RemoveObjectOptions{})
		}
		if object.Err != nil {
			return s.explain(key, object.Err)
		}
	}
	err := s.explain(key, s.client.RemoveObject(ctx, s.bucket, s.name(key), minio.RemoveObjectOptions{}))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
