package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"outcore/internal/base/meter"
)

var (
	errChanged = errors.New("it has changed since it was opened")
	errNoSize  = errors.New("the server does not give its size")
)

// mostUnranged is the most bytes that are passed over to reach a range, on a server that sends whole objects.
const mostUnranged = 16 << 20

// server is a bucket whose objects are read by HTTP requests for ranges.
type server interface {
	Bucket
	// download repeats an attempt to read an object while its failure may pass.
	download(ctx context.Context, key string, try func(get getter) (progress bool, err error)) error
	// explainGet says which object a failed read concerns.
	explainGet(key string, err error) error
}

// getter requests a range, as in "0-99", of the version of an object that has an ETag, or of any.
type getter func(byteRange, etag string) (*answer, error)

// version tells an object from those that had its name before.
type version struct {
	etag     string
	size     int64 // or -1
	modified time.Time
}

// remoteObject is the version of an object that was there when it was opened.
type remoteObject struct {
	version
	server server
	ctx    context.Context
	key    string
	held   []byte // what came with the request that opened it
	heldAt int64
}

// fetch opens an object with a request for its first n bytes, or its last -n. It fails with errNoSize if that will not do.
func fetch(ctx context.Context, s server, key string, n int64) (Object, error) {
	o, got, byteRange := &remoteObject{server: s, ctx: ctx, key: key}, 0, fmt.Sprintf("0-%d", n-1)
	if n < 0 {
		byteRange = fmt.Sprint(n)
	}
	err := s.download(ctx, key, func(get getter) (bool, error) {
		a, err := get(byteRange, "")
		if statusOf(err) == http.StatusRequestedRangeNotSatisfiable { // it is empty
			return false, errNoSize
		} else if err != nil {
			return false, err
		}
		defer a.Close()
		if o.version = a.version; a.size < 0 {
			return false, errNoSize
		}
		if o.held = make([]byte, min(max(n, -n), a.size)); n < 0 {
			o.heldAt = a.size - int64(len(o.held))
		}
		if n < 0 && o.heldAt-a.start > mostUnranged { // some servers honour only ranges that count from the start
			return true, nil
		} else if got, err = a.read(o.held, o.heldAt); got > 0 && mayPass(err) {
			return true, nil
		}
		return false, err
	})
	if err == nil {
		_, err = o.request(o.held[got:], o.heldAt+int64(got))
	}
	if err != nil {
		return nil, s.explainGet(key, err)
	}
	return o, nil
}

func (o *remoteObject) Size() int64         { return o.size }
func (o *remoteObject) Modified() time.Time { return o.modified }
func (o *remoteObject) Close() error        { return nil }

func (o *remoteObject) ReadAt(p []byte, offset int64) (n int, err error) {
	wanted := p[:max(min(int64(len(p)), o.size-offset), 0)]
	if at := offset - o.heldAt; at >= 0 && at < int64(len(o.held)) {
		n = copy(wanted, o.held[at:])
	}
	more, err := o.request(wanted[n:], offset+int64(n))
	if n += more; err == nil && n < len(p) {
		return n, io.EOF
	}
	return n, o.server.explainGet(o.key, err)
}

// request fills p from an offset. After an answer that breaks off, it asks for the rest.
func (o *remoteObject) request(p []byte, offset int64) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	err = o.server.download(o.ctx, o.key, func(get getter) (bool, error) {
		a, err := get(fmt.Sprintf("%d-%d", offset+int64(n), offset+int64(len(p))-1), o.etag)
		if err != nil {
			return false, err
		}
		defer a.Close()
		if a.size >= 0 && a.size != o.size || a.etag != o.etag || o.etag == "" && !a.modified.Equal(o.modified) {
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
	version
	meter *meter.Meter
	start int64
}

// newAnswer takes a body, and the version that it is of if it is the whole object.
func newAnswer(ctx context.Context, body io.ReadCloser, header http.Header, whole version) (*answer, error) {
	a := &answer{ReadCloser: body, version: whole, meter: meter.Of(ctx)}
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
