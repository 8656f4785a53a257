// Package apitest serves the HTTP API inside a test, on loopback: the embedded service, or a cluster.
package apitest

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/member"
	"outcore/internal/cluster/worker"
)

// Service is a running server.
type Service struct {
	member.Endpoint
	// Folder is the one that it shares, and Store its store.
	Folder, Store string
	// Others are the other workers of its cluster.
	Others []*Service
	// Stop stops it before the test ends.
	Stop func()
}

// Option changes a server's settings.
type Option func(*member.Config)

// Embedded starts what "submit serve" does.
func Embedded(t testing.TB, options ...Option) *Service {
	return start(t, member.Serve, member.Config{HTTP: "127.0.0.1:0", Shares: []string{folder(t)}}, options)
}

// Cluster starts some workers that share a folder and a token, and returns the first.
func Cluster(t testing.TB, workers int, options ...Option) *Service {
	config := member.Config{Listen: "127.0.0.1:0", Shares: []string{folder(t)}}
	config.Access.Token = "the-token-of-the-cluster"
	first := start(t, member.Run, config, options)
	config.Listen, config.Server = "", first.NATS
	for range workers - 1 {
		first.Others = append(first.Others, start(t, member.Run, config, options))
	}
	return first
}

func folder(t testing.TB) string {
	path, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return path
}

func start(t testing.TB, run func(context.Context, member.Config) error, config member.Config, options []Option) *Service {
	ready, ended := make(chan member.Endpoint, 1), make(chan error, 1)
	config.Store, config.Memory, config.Threads, config.Device = t.TempDir(), 512<<20, 2, worker.Choice{Mode: "cpu"}
	config.Log, config.Drain, config.Ready = slog.New(slog.DiscardHandler), time.Millisecond, func(e member.Endpoint) { ready <- e }
	for _, option := range options {
		option(&config)
	}
	s := &Service{Folder: config.Shares[0], Store: config.Store}
	ctx, cancel := context.WithCancel(context.Background())
	go func() { ended <- run(ctx, config) }()
	s.Stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-ended)
	})
	select {
	case s.Endpoint = <-ready:
		t.Cleanup(s.Stop)
	case err := <-ended:
		t.Fatalf("the server did not start: %v", err)
	}
	return s
}
