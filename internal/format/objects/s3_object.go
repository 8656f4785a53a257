package objects

import (
	"context"

	"github.com/minio/minio-go/v7"
)

func (s s3) Open(ctx context.Context, key string) (Object, error) {
	o := &remoteObject{server: s, ctx: ctx, key: key}
	err := s.do(ctx, func(ctx context.Context, core *minio.Core) (bool, error) {
		info, err := core.StatObject(ctx, s.bucket, s.name(key), minio.StatObjectOptions{})
		if o.version = versionOf(info); err == nil && o.size < 0 {
			err = errNoSize
		}
		return false, err
	})
	if err != nil {
		return nil, s.explainGet(key, err)
	}
	return o, nil
}

func versionOf(info minio.ObjectInfo) version {
	return version{info.ETag, info.Size, info.LastModified}
}

func (s s3) explainGet(key string, err error) error { return s.explain(key, mayGet, err) }

func (s s3) download(ctx context.Context, key string, try func(get getter) (bool, error)) error {
	return s.do(ctx, func(ctx context.Context, core *minio.Core) (bool, error) {
		return try(func(byteRange, etag string) (*answer, error) {
			var options minio.GetObjectOptions
			if options.Set("Range", "bytes="+byteRange); etag != "" {
				options.Set("If-Match", `"`+etag+`"`)
			}
			body, info, header, err := core.GetObject(ctx, s.bucket, s.name(key), options)
			if err != nil {
				return nil, err
			}
			return newAnswer(ctx, body, header, versionOf(info))
		})
	})
}
