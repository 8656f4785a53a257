package api

import (
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/sync/semaphore"
)

// The limits. docs/api.md states them.
const (
	maxConnections = 1024
	maxRequests    = 512
	maxHeaderBytes = 16 << 10
	headerTime     = 10 * time.Second
	idleTime       = 2 * time.Minute

	// maxBodyBytes is the size of one body of JSON. All of them together may hold maxHeldBodyBytes, not counting the
	// first freeBodyBytes of each.
	maxBodyBytes     = 1 << 20
	maxHeldBodyBytes = 8 << 20
	freeBodyBytes    = 8 << 10

	// defaultPatience is the time in which a client has to send or take each stride of bytes.
	defaultPatience = time.Minute
	stride          = 512 << 10

	maxWait = 5 * time.Minute
)

// NewHTTPServer returns a server with the limits on connections and headers.
func NewHTTPServer(handler http.Handler, log *slog.Logger) *http.Server {
	open := &connections{all: map[net.Conn]bool{}, waiting: map[net.Conn]time.Time{}}
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: headerTime, IdleTimeout: idleTime, MaxHeaderBytes: maxHeaderBytes, ConnState: open.track,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
}

// connections keeps their number to the limit. One too many closes the one that has gone longest without a request, so
// that clients which only hold connections open keep nobody out.
type connections struct {
	mu      sync.Mutex
	all     map[net.Conn]bool
	waiting map[net.Conn]time.Time // since when
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, conn)
	switch state {
	case http.StateNew, http.StateIdle:
		c.all[conn], c.waiting[conn] = true, time.Now()
	case http.StateClosed, http.StateHijacked:
		delete(c.all, conn)
	}
	if state == http.StateNew && len(c.all) > maxConnections {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(c.waiting)), func(a, b net.Conn) int { return c.waiting[a].Compare(c.waiting[b]) })
		delete(c.all, oldest)
		delete(c.waiting, oldest)
		go oldest.Close() // with TLS, that writes
	}
}

// holdBody has a route read its body as JSON whatever its Content-Type, which "curl -d" gives wrongly, and counts the
// body against the limit until the request ends.
func (s *Server) holdBody(ctx huma.Context, next func(huma.Context)) {
	r, _ := humago.Unwrap(ctx)
	r.Header.Set("Content-Type", jsonType)
	body := &heldBody{ReadCloser: r.Body, all: s.bodies}
	defer func() { s.bodies.Release(body.held) }()
	r.Body = body
	next(ctx)
}

type heldBody struct {
	io.ReadCloser
	all        *semaphore.Weighted
	read, held int64
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	if more := b.read - freeBodyBytes - b.held; more > 0 {
		if !b.all.TryAcquire(more) {
			return 0, problemf(http.StatusServiceUnavailable, "the requests in progress hold %d MiB of JSON, which is the limit; try again", maxHeldBodyBytes>>20)
		}
		b.held += more
	}
	return n, err
}
