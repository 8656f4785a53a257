// Package client is what the submit command does: it plans jobs, hands them to a cluster or runs one inside the
// process, follows them, and looks after stored tensors.
package client

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"outcore/internal/cluster/fetch"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/peer"
	"outcore/internal/cluster/wire"
	"outcore/internal/cluster/worker"
	"outcore/internal/exec/budget"
	"outcore/store"
)

// Options say where a session works, and with what.
type Options struct {
	Store   string
	Scratch string // empty for the store's own
	Server  string // empty to work alone
	Access  wire.Access
	Memory  int64
	Threads int
	Device  worker.Choice
	// Confined keeps sources and destinations under the folders in Shares.
	Confined bool
	Shares   []string
	// Progress, if not nil, is told how a job or a transfer gets on.
	Progress func(job.Progress)
	// Notice, if not nil, is told what the user should know of while waiting.
	Notice func(string)
}

// Session is an open store, or a connection to a cluster.
type Session struct {
	Options
	budget  budget.Budget
	records *job.Records
	tensors *fetch.Tensors
	bus     *wire.Bus // nil when alone
	service *service  // nil in a command
	engine  *engine   // nil unless it is a service that works alone
	devices *sync.Map // those of a command that works alone, by mode
}

// Open opens a session. Alone, it first clears away what killed commands have left.
func Open(ctx context.Context, o Options) (s *Session, err error) {
	s = &Session{Options: o, devices: new(sync.Map)}
	if s.budget, err = budget.Divide(o.Memory, o.Threads, 0); err != nil {
		return nil, err
	}
	s.budget.Enforce()
	if s.Progress == nil {
		s.Progress = func(job.Progress) {}
	}
	if s.Notice == nil {
		s.Notice = func(string) {}
	}
	if o.Server != "" {
		if err = s.connect(ctx); err != nil {
			s.Close()
			return nil, err
		}
		return s, nil
	}
	if err := store.Prepare(o.Store); err != nil {
		return nil, err
	}
	s.records = job.NewRecords(kv.Folder(filepath.Join(o.Store, "catalog")))
	s.tensors = &fetch.Tensors{Self: "local", Local: store.OpenBlocks(filepath.Join(o.Store, "tensors"))}
	if err := s.tidy(ctx); err != nil {
		s.Notice("cleaning up the store: " + err.Error())
	}
	return s, nil
}

// Reporting returns the same session with another function to tell of progress.
func (s *Session) Reporting(progress func(job.Progress)) *Session {
	same := *s
	same.Progress = progress
	return &same
}

// patience is how long a command waits for a cluster to come up.
const patience = 10 * time.Second

// await repeats an attempt while the cluster is not up, and says once what it waits for.
func (s *Session) await(ctx context.Context, attempt func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	said := false
	err := wire.Await(limited, func() error { return attempt(limited) }, func(err error) {
		if !said {
			s.Notice(fmt.Sprintf("waiting up to %v for the cluster: %v", patience, err))
			said = true
		}
	})
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (s *Session) connect(ctx context.Context) error {
	var values kv.Store
	err := s.await(ctx, func(ctx context.Context) (err error) {
		if s.bus == nil {
			s.bus, err = wire.Connect(s.Server, s.Access)
		}
		if err == nil {
			err = s.bus.Find(ctx)
		}
		if err == nil {
			err = wire.CheckWorkers(ctx, s.bus)
		}
		if err == nil {
			values, err = s.bus.Records(ctx, false)
		}
		return err
	})
	if err != nil {
		return err
	}
	peers, err := peer.NewClient(s.bus, s.Access)
	s.records = job.NewRecords(values)
	s.tensors = &fetch.Tensors{Peers: peers, Bus: s.bus, Catalog: s.records.Catalog}
	return err
}

// takers returns the workers that take new jobs, once there is one.
func (s *Session) takers(ctx context.Context) (workers []wire.Worker, err error) {
	err = s.await(ctx, func(ctx context.Context) (err error) {
		workers, err = s.bus.Alive(ctx)
		if workers = wire.Takers(workers); err == nil && len(workers) == 0 {
			err = fmt.Errorf("%w is running at %s", wire.ErrNoWorker, wire.Redact(s.Server))
		}
		return err
	})
	return workers, err
}

// Close ends the session.
func (s *Session) Close() {
	if s.service != nil {
		s.service.close()
	} else if s.bus != nil {
		s.bus.Conn.Close()
	} else if s.tensors != nil {
		_ = s.tensors.Local.Close()
	}
}

// Workers returns a cluster's workers, or the one inside a service.
func (s *Session) Workers(ctx context.Context) ([]wire.Worker, error) {
	if s.engine != nil {
		return s.engine.bus.Alive(ctx)
	} else if s.bus == nil {
		return nil, nil
	}
	return s.bus.Alive(ctx)
}

// sweep deletes the versions that nothing refers to.
func (s *Session) sweep(ctx context.Context) error {
	if s.bus == nil {
		return s.records.Sweep(ctx, s.tensors.Local.Drop, nil)
	}
	_, err := wire.Insist[struct{}](ctx, s.bus, wire.SubjectSweep, struct{}{}, wire.TTL)
	if err != nil && wire.FailureOf(err).Unreachable {
		return nil // the next scheduler starts with a sweep
	}
	return err
}
