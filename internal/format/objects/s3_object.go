package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"

	"outcore/internal/base/meter"
)

var errChanged = errors.New("it has changed since it was opened")

// mostUnranged is the most bytes that are passed over to reach a range, on a server that sends whole objects.
const mostUnranged = 16 << 20

// s3Object is the version of an object that was there when it was opened.
type s3Object struct {
	s3
	ctx      context.Context
	key      string
	etag     string
	size     int64
	modified time.Time
	held     []byte // what came with the request that opened it
	heldAt   int64
}

func (s s3) Open(ctx context.Context, key string) (Object, error) {
	o := &s3Object{s3: s, ctx: ctx, key: key}
	err := s.do(ctx, func(ctx context.Context, core *minio.Core) (bool, error) {
		info, err := core.StatObject(ctx, s.bucket, s.name(key), minio.StatObjectOptions{})
		if o.etag, o.size, o.modified = info.ETag, info.Size, info.LastModified; err == nil && o.size < 0 {
			err = errors.New("the server does not give its size")
		}
		return false, err
	})
	if err != nil {
		return nil, s.explain(key, mayGet, err)
	}
	return o, nil
}

var errNoSize = errors.New("the answer does not give the object's size")

// fetch opens an object with a request for its first n bytes, or its last -n.
func (s s3) fetch(ctx context.Context, key string, n int64) (Object, error) {
	o, got := &s3Object{s3: s, ctx: ctx, key: key}, 0
	err := s.do(ctx, func(ctx context.Context, core *minio.Core) (bool, error) {
		var options minio.GetObjectOptions
		if options.Set("Range", fmt.Sprintf("bytes=0-%d", n-1)); n < 0 {
			options.Set("Range", fmt.Sprintf("bytes=%d", n))
		}
		a, err := s.get(ctx, core, key, options)
		if err != nil {
			return false, err
		}
		defer a.Close()
		if a.size < 0 {
			return false, errNoSize
		}
		o.etag, o.size, o.modified = a.ETag, a.size, a.LastModified
		if o.held = make([]byte, min(max(n, -n), a.size)); n < 0 {
			o.heldAt = a.size - int64(len(o.held))
		}
		if got, err = a.read(o.held, o.heldAt); got > 0 && mayPass(err) {
			return true, nil
		}
		return false, err
	})
	if empty := responseOf(err).StatusCode == http.StatusRequestedRangeNotSatisfiable; empty || errors.Is(err, errNoSize) {
		return s.Open(ctx, key)
	}
	if err == nil {
		_, err = o.request(o.held[got:], o.heldAt+int64(got))
	}
	if err != nil {
		return nil, s.explain(key, mayGet, err)
	}
	return o, nil
}

func (o *s3Object) Size() int64         { return o.size }
func (o *s3Object) Modified() time.Time { return o.modified }
func (o *s3Object) Close() error        { return nil }

func (o *s3Object) ReadAt(p []byte, offset int64) (n int, err error) {
	wanted := p[:max(min(int64(len(p)), o.size-offset), 0)]
	if at := offset - o.heldAt; at >= 0 && at < int64(len(o.held)) {
		n = copy(wanted, o.held[at:])
	}
	more, err := o.request(wanted[n:], offset+int64(n))
	if n += more; err == nil && n < len(p) {
		return n, io.EOF
	}
	return n, o.explain(o.key, mayGet, err)
}

// request fills p from an offset. After an answer that breaks off, it asks for the rest.
func (o *s3Object) request(p []byte, offset int64) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	err = o.do(o.ctx, func(ctx context.Context, core *minio.Core) (bool, error) {
		var options minio.GetObjectOptions
		if options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset+int64(n), offset+int64(len(p))-1)); o.etag != "" {
			options.Set("If-Match", `"`+o.etag+`"`)
		}
		a, err := o.get(ctx, core, o.key, options)
		if err != nil {
			return false, err
		}
		defer a.Close()
		if a.size >= 0 && a.size != o.size || a.ETag != o.etag || o.etag == "" && !a.LastModified.Equal(o.modified) {
			return false, errChanged // a server that ignores one header may ignore the other
		}
		more, err := a.read(p[n:], offset+int64(n))
		n += more
		return more > 0, err
	})
	return n, err
}

// answer is the body of a GET, which may be another part of the object than was asked for.
type answer struct {
	io.ReadCloser
	minio.ObjectInfo
	meter *meter.Meter
	start int64
	size  int64 // of the whole object, or -1
}

func (s s3) get(ctx context.Context, core *minio.Core, key string, options minio.GetObjectOptions) (*answer, error) {
	body, info, header, err := core.GetObject(ctx, s.bucket, s.name(key), options)
	if err != nil {
		return nil, err
	}
	a := &answer{ReadCloser: body, ObjectInfo: info, size: info.Size, meter: meter.Of(ctx)}
	if part := header.Get("Content-Range"); part != "" {
		var last int64
		a.size = -1 // it may be given as *
		if n, _ := fmt.Sscanf(part, "bytes %d-%d/%d", &a.start, &last, &a.size); n < 2 {
			return nil, errors.Join(fmt.Errorf("%w: it calls its answer %.100q", errRange, part), body.Close())
		}
	}
	return a, nil
}

// read fills p from an offset of the object.
func (a *answer) read(p []byte, offset int64) (n int, err error) {
	skip := offset - a.start
	if skip < 0 || skip > mostUnranged {
		return 0, fmt.Errorf("%w: asked for byte %d on, it sent byte %d on; use another endpoint, or copy the object to a disk", errRange, offset, a.start)
	}
	if skip, err = io.CopyN(io.Discard, a, skip); err == nil {
		n, err = io.ReadFull(a, p)
	}
	a.meter.Add(skip + int64(n))
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // a failure of the network is already wrapped
		err = errBroken
	}
	return n, err
}
