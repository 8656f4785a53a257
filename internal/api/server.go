// Package api is the HTTP API, which "submit serve" and every worker serve. Each route is defined once, and both its
// handler and its OpenAPI description come from that. The routes only translate: a client.Session does the work.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/sync/semaphore"

	"outcore/internal/cluster/client"
)

// prefix is what the path of every route starts with.
const prefix = "/api/v1"

// Config is what a Server is made of.
type Config struct {
	// Session is one that serves: from client.Serve or client.InWorker.
	Session *client.Session
	// Token is what each request has to bear, or else the token of a link that was made from it.
	Token   string
	Version string
	Log     *slog.Logger
	// Patience, if not 0, stands in the place of the time that a slow client is given.
	Patience time.Duration
}

// Server answers the routes under /api, and the dashboard's pages.
type Server struct {
	session  *client.Session
	tokens   []string
	version  string
	log      *slog.Logger
	patience time.Duration

	api    huma.API
	routes *http.ServeMux
	// mux has the paths outside /api, which need no token and so must give no data.
	mux *http.ServeMux

	requests *semaphore.Weighted // in progress
	bodies   *semaphore.Weighted // bytes of JSON that those hold
	drawing  sync.Mutex          // a picture takes some megabytes to draw

	ctx  context.Context // ends when the server is closed
	stop func()
}

// New returns a server.
func New(config Config) *Server {
	s := &Server{
		session: config.Session, tokens: []string{config.Token, linkToken(config.Token)}, version: config.Version, log: config.Log,
		patience: config.Patience, routes: http.NewServeMux(), mux: http.NewServeMux(),
		requests: semaphore.NewWeighted(maxRequests), bodies: semaphore.NewWeighted(maxHeldBodyBytes),
	}
	if s.patience == 0 {
		s.patience = defaultPatience
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.api = newAPI(s.routes, config.Version)
	s.addRoutes()
	return s
}

// Close cuts off the requests in progress, and returns once none uses the session.
func (s *Server) Close() {
	s.stop()
	_ = s.requests.Acquire(context.Background(), maxRequests) // that context never ends
}

// ServeHTTP answers a request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range safetyHeaders {
		w.Header().Set(name, value)
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	patient := newExchange(w, r.WithContext(ctx), s.patience)
	defer context.AfterFunc(s.ctx, func() {
		cancel()
		patient.cutOff()
	})()
	w, r = patient, patient.request
	if !strings.HasPrefix(r.URL.Path, "/api/") {
		s.mux.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	if problem := s.admit(r); problem != nil {
		problem.write(w)
		return
	}
	defer s.requests.Release(1)
	if _, pattern := s.routes.Handler(r); pattern == "" {
		s.noRoute(w, r).write(w)
		return
	}
	s.routes.ServeHTTP(w, r)
}

// admit checks where a request comes from, and counts it among those in progress.
func (s *Server) admit(r *http.Request) *Problem {
	switch {
	case fromAnotherOrigin(r):
		return problemf(http.StatusForbidden, "a page of another origin may not use this API")
	case !bears(r, s.tokens):
		return problemf(http.StatusUnauthorized, `the token is missing or wrong; send the header "Authorization: Bearer TOKEN"`)
	case s.ctx.Err() != nil:
		return problemf(http.StatusServiceUnavailable, "the server is stopping")
	case !s.requests.TryAcquire(1):
		return problemf(http.StatusServiceUnavailable, "%d requests are in progress, which is the limit; try again", maxRequests)
	}
	return nil
}

// noRoute says why no route takes a request.
func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) *Problem {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := s.routes.Handler(withMethod(r, method)); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return problemf(http.StatusNotFound, "there is no route %.80q; %s/openapi.json lists them", r.URL.Path, prefix)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return problemf(http.StatusMethodNotAllowed, "%.80q takes %s, and not %.20s", r.URL.Path, strings.Join(allowed, " or "), r.Method)
}

func withMethod(r *http.Request, method string) *http.Request {
	other := *r
	other.Method = method
	return &other
}
