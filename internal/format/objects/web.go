package objects

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
)

var (
	// ErrNoListing is the error of List on a web server.
	ErrNoListing = errors.New("a web server cannot list what it has, so the URL must name one file or array")
	// ErrReadOnly is the error of a write to a web server.
	ErrReadOnly = errors.New("a URL can only be read")
)

// web is the objects under a URL. Its query, which may be a signature, goes with every request.
type web struct {
	*endpoint
	base *url.URL
}

// endpoints has the endpoint for each origin, and webTransport all their connections.
var (
	endpoints    sync.Map
	webTransport = sync.OnceValue(func() *http.Transport {
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.DisableCompression, transport.MaxIdleConnsPerHost = true, 64
		return transport
	})
)

func openWeb(address string) (Bucket, error) {
	base, err := ParseURL(address)
	if err != nil {
		return nil, err
	}
	e, _ := endpoints.LoadOrStore(origin(base), &endpoint{base.Host, usualPatience, &watchedTransport{inner: webTransport()}})
	return web{e.(*endpoint), base}, nil
}

func (w web) url(key string) *url.URL {
	u := *w.base
	if key != "" && key != "." {
		u.Path, u.RawPath = path.Join("/", u.Path, key), strings.TrimRight(u.EscapedPath(), "/")+(&url.URL{Path: path.Join("/", key)}).EscapedPath()
	}
	return &u
}

func (web) Put(context.Context, string, []byte) error      { return ErrReadOnly }
func (web) Remove(context.Context, string) error           { return ErrReadOnly }
func (web) RemoveEach(context.Context, ...string) error    { return ErrReadOnly }
func (web) List(context.Context, string) ([]string, error) { return nil, ErrNoListing }

// Open asks for the first byte, since a signed URL is often good for GET alone. Only if that gives no size does it try HEAD.
func (w web) Open(ctx context.Context, key string) (Object, error) {
	if o, err := fetch(ctx, w, key, 1); !errors.Is(err, errNoSize) {
		return o, err
	}
	o := &remoteObject{server: w, ctx: ctx, key: key}
	err := w.retry(ctx, func(ctx context.Context) (bool, error) {
		response, err := w.send(ctx, http.MethodHead, w.url(key), "")
		if err != nil {
			return false, err
		}
		if o.version = webVersion(response); o.size < 0 {
			err = errNoSize
		}
		return false, errors.Join(err, response.Body.Close())
	})
	if err != nil {
		return nil, w.explainGet(key, err)
	}
	return o, nil
}

func webVersion(response *http.Response) version {
	modified, _ := http.ParseTime(response.Header.Get("Last-Modified")) // it need not be given
	return version{response.Header.Get("ETag"), response.ContentLength, modified}
}

// download sends no If-Match, which a weak ETag would always fail. The ETag of each answer is compared anyway.
func (w web) download(ctx context.Context, key string, try func(get getter) (bool, error)) error {
	return w.retry(ctx, func(ctx context.Context) (bool, error) {
		return try(func(byteRange, _ string) (*answer, error) {
			response, err := w.send(ctx, http.MethodGet, w.url(key), byteRange)
			if err != nil {
				return nil, err
			} else if response.StatusCode == http.StatusPartialContent || response.ContentLength >= 0 {
				return newAnswer(ctx, response.Body, response.Header, webVersion(response))
			}
			defer response.Body.Close()
			data, err := io.ReadAll(io.LimitReader(response.Body, mostUnranged+1)) // only its end tells its size
			if err != nil {
				return nil, err
			} else if response.ContentLength = int64(len(data)); len(data) > mostUnranged {
				return nil, fmt.Errorf("%w, and does not give the size; copy the file to a disk", errRange)
			}
			return newAnswer(ctx, io.NopCloser(bytes.NewReader(data)), response.Header, webVersion(response))
		})
	})
}

// send makes a request, follows redirects, and returns an answer that has the object's bytes.
func (w web) send(ctx context.Context, method string, u *url.URL, byteRange string) (*http.Response, error) {
	const mostRedirects = 10
	if !mayRequest(u) {
		return nil, errors.New("it is not under a --share")
	}
	request, err := http.NewRequestWithContext(ctx, method, u.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"User-Agent": {"outcore"}, "Accept-Encoding": {"identity"}}
	if byteRange != "" {
		request.Header.Set("Range", "bytes="+byteRange)
	}
	var refusal error
	client := http.Client{Transport: w.transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		switch next.Header.Del("Referer"); { // that would show the query to another server
		case !IsURL(next.URL.String()):
			refusal = fmt.Errorf("it redirects to a URL of the scheme %.20q", next.URL.Scheme)
		case !mayRequest(next.URL):
			refusal = fmt.Errorf("it redirects to %.300s, which is not under a --share", withoutQuery(next.URL))
		case len(earlier) > mostRedirects:
			refusal = fmt.Errorf("it redirects more than %d times", mostRedirects)
		}
		return refusal
	}}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); refusal != nil {
		return nil, refusal
	} else if ok {
		failed.URL, _, _ = strings.Cut(failed.URL, "?")
		return nil, failed
	}
	if encoding := response.Header.Get("Content-Encoding"); response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent {
		err = statusError(response.StatusCode)
	} else if encoding != "" && encoding != "identity" {
		err = fmt.Errorf("the server sends it with the Content-Encoding %.40q, in which it cannot be read in parts; copy it to a disk", encoding)
	}
	if err != nil {
		_, _ = io.CopyN(io.Discard, response.Body, 16<<10) // so that the connection serves again
		return nil, errors.Join(err, response.Body.Close())
	}
	return response, nil
}

// statusError is a web server's refusal of a request.
type statusError int

func (s statusError) Error() string {
	text := fmt.Sprintf("the server answers %d %s", int(s), http.StatusText(int(s)))
	if s == http.StatusForbidden {
		text += ", as some do for what does not exist"
	}
	return text
}

func (s statusError) Is(target error) bool {
	switch s {
	case http.StatusNotFound, http.StatusGone:
		return target == fs.ErrNotExist
	case http.StatusForbidden:
		return target == fs.ErrPermission || target == ErrDeniedOrAbsent
	}
	return s == http.StatusUnauthorized && target == fs.ErrPermission
}

// explainGet leaves the URL of a single file to the caller, who names it.
func (w web) explainGet(key string, err error) error {
	if err == nil || key == "" {
		return err
	}
	return fmt.Errorf("%s: %w", withoutQuery(w.url(key)), err)
}
