package execute

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"outcore/internal/format"
)

// openFiles is the most output files that a job keeps open while no task writes them.
const openFiles = 16

// Sinks are a job's output files, each opened when it is written. They are safe for concurrent use.
type Sinks struct {
	mu   sync.Mutex
	open map[format.Address]*openSink
	idle []format.Address // of those that hold a file, from the one written longest ago
}

type openSink struct {
	create func() (format.Sink, error)
	users  int
}

// Use calls do with the sink of a draft.
func (s *Sinks) Use(ctx context.Context, d format.Draft, do func(format.Sink) error) error {
	s.mu.Lock()
	if s.open == nil {
		s.open = map[format.Address]*openSink{}
	}
	o := s.open[d.Address]
	if o == nil {
		o = &openSink{create: sync.OnceValues(func() (format.Sink, error) { return d.Create(ctx) })}
		s.open[d.Address] = o
	}
	o.users++
	s.idle = slices.DeleteFunc(s.idle, func(a format.Address) bool { return a == d.Address })
	s.mu.Unlock()
	sink, err := o.create()
	if err == nil {
		err = do(sink)
	}
	if unused := s.release(d.Address, o, sink); unused != nil {
		err = errors.Join(err, unused.Close())
	}
	return err
}

// release returns a sink that is to be closed, as too many are open, or nil.
func (s *Sinks) release(a format.Address, o *openSink, sink format.Sink) format.Sink {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.users--; o.users == 0 && sink == nil { // the next task tries again
		delete(s.open, a)
	} else if o.users == 0 && !a.Chunked() {
		s.idle = append(s.idle, a)
	}
	if len(s.idle) <= openFiles {
		return nil
	}
	oldest, _ := s.open[s.idle[0]].create() // it is open
	delete(s.open, s.idle[0])
	s.idle = s.idle[1:]
	return oldest
}

// Sync makes some drafts durable, and first creates any that no task has written. It closes all the sinks.
func (s *Sinks) Sync(ctx context.Context, drafts []format.Draft) error {
	var syncs errgroup.Group
	syncs.SetLimit(openFiles) // a disk commits together those that wait
	for _, d := range drafts {
		syncs.Go(func() error { return s.Use(ctx, d, format.Sink.Sync) })
	}
	return errors.Join(syncs.Wait(), s.Close())
}

// Close closes the sinks. None may be in use.
func (s *Sinks) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.open {
		sink, _ := o.create() // it is open
		err = errors.Join(err, sink.Close())
	}
	s.open, s.idle = nil, nil
	return err
}
