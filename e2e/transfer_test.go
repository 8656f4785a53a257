package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// saboteur stands in front of a worker's port, and spoils the nth transfer through it.
type saboteur struct {
	target atomic.Pointer[url.URL]
	spoil  func(body []byte) []byte
	left   atomic.Int64
}

func (s *saboteur) body(r io.ReadCloser) io.ReadCloser {
	data, _ := io.ReadAll(r)
	if len(data) > 0 && s.left.Add(-1) == -1 {
		data = s.spoil(data)
	}
	return io.NopCloser(bytes.NewReader(data))
}

// behind starts a worker whose blocks all pass through a saboteur.
func (p place) behind(s *saboteur) {
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.SetURL(s.target.Load()); r.In.Method == http.MethodPut {
				r.Out.Body = s.body(r.Out.Body)
			}
		},
		ModifyResponse: func(r *http.Response) error {
			r.Body, r.ContentLength = s.body(r.Body), -1
			r.Header.Del("Content-Length")
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	p.t.Cleanup(proxy.Close)
	own := freeAddress(p.t)
	s.target.Store(&url.URL{Scheme: "http", Host: own})
	p.worker("behind", "--http", own, "--advertise", proxy.Listener.Addr().String())
}

// TestEveryTransferCanBeSpoiled damages each transfer of an upload, a sort and a download in turn.
func TestEveryTransferCanBeSpoiled(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func([]byte) []byte{
		"a flipped bit": func(body []byte) []byte { body[len(body)/2] ^= 8; return body },
		"a cut":         func(body []byte) []byte { return body[:len(body)/2] },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alone, s := newPlace(t), &saboteur{spoil: spoil}
			alone.ok("run", "x = random.normal(size=(1500, 1500), seed=1); y = sort(x + x.T)[::-1]", "-o", "x=x.npy", "-o", "y=want.npy")
			p, _ := alone.cluster(1)
			p.behind(s)
			for n, reached := int64(0), true; reached; n += int64(*stride) {
				s.left.Store(n)
				done := p.Submit("run", "sort(x + x.T)[::-1]", "x=x.npy", "-o", "out.npy")
				if reached = s.left.Load() < 0; done.Status == 0 {
					require.Equal(t, p.digest("want.npy"), p.digest("out.npy"), "transfer %d", n)
				} else {
					require.True(t, reached, done.Stderr)
					require.Regexp(t, `^submit: (uploading x.npy|writing .*out.npy)`, done.Stderr)
				}
				require.True(t, reached || n > 0, "nothing passed the saboteur")
			}
		})
	}
}
