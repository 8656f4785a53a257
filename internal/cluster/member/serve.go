package member

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"outcore/internal/api"
	"outcore/internal/base/fault"
	"outcore/internal/cluster/client"
)

// Endpoint is where the API is served.
type Endpoint struct {
	URL   string
	Token string
	// TokenFile is where a token that was made up is kept.
	TokenFile string
	Shares    []string
	// NATS is the URL of a worker's NATS server.
	NATS string
}

// Serve is the embedded service: it serves the API at config.HTTP over a local store, until the context ends. The jobs
// that are running then can be resumed, unless it is private.
func Serve(ctx context.Context, config Config) error {
	m := &member{Config: config}
	defer m.cleanUp()
	session, err := m.startService(ctx)
	if err != nil {
		return fault.Refuse(err)
	}
	<-ctx.Done()
	m.closeAPI()
	if m.Private {
		session.CancelOwn(context.WithoutCancel(ctx))
	}
	return nil
}

func (m *member) startService(ctx context.Context) (*client.Session, error) {
	if err := m.resolveShares(); err != nil {
		return nil, err
	}
	hostname, _ := os.Hostname()
	listener, url, err := m.listenAs(hostname)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	session, err := client.Serve(ctx, client.Options{
		Store: m.Store, Scratch: m.Scratch, Memory: m.Memory, Threads: m.Threads, Device: m.Device, Confined: !m.Private, Shares: m.Shares,
		Notice: func(message string) { m.Log.Warn(message) },
	}, m.Log)
	if err != nil {
		return nil, err
	}
	m.atExit(session.Close)
	m.worker = session.Worker()
	endpoint, err := m.endpoint(url)
	if err != nil {
		return nil, err
	}
	m.serveHTTP(listener, session, endpoint, m.monitoringRoutes())
	return session, nil
}

// endpoint settles the API's token. With an error, that is one that nobody can learn.
func (m *member) endpoint(url string) (e Endpoint, err error) {
	if e = (Endpoint{URL: url, Token: m.Access.Token, Shares: m.Shares}); e.Token == "" {
		if e.Token, e.TokenFile, err = api.KeptToken(m.Store); err != nil {
			e.Token = api.NewToken()
		}
	}
	return e, err
}

// serveHTTP serves the API, the dashboard and some routes for programs.
func (m *member) serveHTTP(listener net.Listener, session *client.Session, e Endpoint, routes *http.ServeMux) {
	service := api.New(api.Config{Session: session, Token: e.Token, Version: m.Version, Log: m.Log, Patience: m.Patience})
	mux := http.NewServeMux()
	mux.Handle("/", service)
	if !m.Private {
		for _, pattern := range []string{"/v1/", "/healthz", "/metrics"} {
			mux.Handle(pattern, api.NotForPages(routes, m.Access.Token == ""))
		}
		if withdraw, err := api.Announce(m.Store, api.Link(e.URL, e.Token)); err == nil {
			m.atExit(withdraw)
		} else {
			m.Log.Warn("submit dashboard will not find this server", "error", err)
		}
	}
	server := api.NewHTTPServer(mux, m.Log)
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	m.closeAPI = service.Close
	m.atExit(func() {
		brief, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond) // for the last answers to leave
		defer cancel()
		_ = errors.Join(server.Shutdown(brief), server.Close())
	})
	if m.Ready != nil {
		m.Ready(e)
	}
}
