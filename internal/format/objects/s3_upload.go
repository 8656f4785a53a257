package objects

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

const (
	leastPart   = 16 << 20
	mostParts   = 10_000 // as S3 allows
	partsAtOnce = 4
)

// upload is an object that is being written in parts.
type upload struct {
	s3
	id string
}

func beginUpload(ctx context.Context, address string) (u upload, err error) {
	bucket, err := openS3(address)
	if err != nil {
		return u, err
	}
	u.s3 = bucket.(s3)
	return u, u.explain("", mayPut, u.do(ctx, func(ctx context.Context, core *minio.Core) (_ bool, err error) {
		u.id, err = core.NewMultipartUpload(ctx, u.bucket, u.prefix, minio.PutObjectOptions{})
		return false, err
	}))
}

// abort frees the parts. If it fails, they stay unseen until the bucket's lifecycle rules remove them.
func (u upload) abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	_ = u.do(ctx, func(ctx context.Context, core *minio.Core) (bool, error) {
		return false, core.AbortMultipartUpload(ctx, u.bucket, u.prefix, u.id)
	})
}

// CheckUpload reports whether the object at an s3:// address may be written, and changes nothing.
func CheckUpload(ctx context.Context, address string) error {
	u, err := beginUpload(ctx, address)
	if err == nil {
		u.abort(ctx)
	}
	return err
}

// Upload writes the object at an s3:// address, whole or not at all. It holds none of it in memory.
func Upload(ctx context.Context, address string, from io.ReaderAt, size int64) error {
	u, err := beginUpload(ctx, address)
	if err != nil {
		return err
	}
	each := max(leastPart, size/mostParts+1)
	parts := make([]minio.CompletePart, max((size+each-1)/each, 1))
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := int64(0); i < int64(len(parts)) && sending.Err() == nil; i++ {
		parts[i].PartNumber = int(i) + 1
		group.Go(func() error { return u.send(sending, &parts[i], from, i*each, min(each, size-i*each)) })
	}
	if err = group.Wait(); err == nil {
		err = u.do(ctx, func(ctx context.Context, core *minio.Core) (bool, error) {
			_, err := core.CompleteMultipartUpload(ctx, u.bucket, u.prefix, u.id, parts, minio.PutObjectOptions{})
			return false, err
		})
	}
	if err != nil {
		u.abort(ctx)
	}
	return u.explain("", mayPut, err)
}

func (u upload) send(ctx context.Context, part *minio.CompletePart, from io.ReaderAt, offset, size int64) error {
	hash := md5.New()
	if _, err := io.Copy(hash, io.NewSectionReader(from, offset, size)); err != nil {
		return err
	}
	options := minio.PutObjectPartOptions{Md5Base64: base64.StdEncoding.EncodeToString(hash.Sum(nil)), DisableContentSha256: true}
	return u.do(ctx, func(ctx context.Context, core *minio.Core) (bool, error) {
		sent, err := core.PutObjectPart(ctx, u.bucket, u.prefix, u.id, part.PartNumber, io.NewSectionReader(from, offset, size), size, options)
		part.ETag = sent.ETag
		return false, err
	})
}
