package client

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/execute"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
	"outcore/internal/cluster/worker"
	"outcore/scheduler"
)

// service is what a session has that serves many requests at once, in the process of a worker.
type service struct {
	worker *worker.Worker
	log    *slog.Logger
	// buffers counts the bytes of elements that wait for a client's connection.
	buffers *semaphore.Weighted
	// readers are small slots in which downloads read, so that they do not queue behind tasks.
	readers  execute.Slots
	planning *semaphore.Weighted

	ctx        context.Context // ends with the session
	stop       func()
	background sync.WaitGroup
	cleanups   []func()
}

const (
	// planners is how many requests are planned at once.
	planners = 2
	// freeBytes is a buffer too small to count: a connection takes as much.
	freeBytes = 32 << 10
)

func newService(w *worker.Worker, log *slog.Logger) *service {
	const leastBuffers, mostBuffers, readers = 8 << 20, 128 << 20, 2
	v := &service{
		worker: w, log: log, readers: make(execute.Slots, readers), planning: semaphore.NewWeighted(planners),
		buffers: semaphore.NewWeighted(min(max(w.Budget.Memory/16, leastBuffers), mostBuffers)),
	}
	for range readers {
		v.readers <- &execute.Slot{} // it gets its memory when it is first used
	}
	v.ctx, v.stop = context.WithCancel(context.Background())
	return v
}

func (v *service) close() {
	v.stop()
	v.background.Wait()
	for _, cleanup := range slices.Backward(v.cleanups) {
		cleanup()
	}
}

// reserve waits until some bytes can be buffered within the budget.
func (v *service) reserve(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes <= freeBytes {
		return func() {}, nil
	}
	return sync.OnceFunc(func() { v.buffers.Release(bytes) }), v.buffers.Acquire(ctx, bytes)
}

// turnToPlan waits until there is memory to plan a request. A command, which has no service, always has.
func (v *service) turnToPlan(ctx context.Context) (done func(), err error) {
	if v == nil {
		return func() {}, nil
	}
	return func() { v.planning.Release(1) }, v.planning.Acquire(ctx, 1)
}

// onlySelf returns the service's own worker, if it is one of some, or else all of them.
func (v *service) onlySelf(workers []wire.Worker) []wire.Worker {
	if i := slices.IndexFunc(workers, func(w wire.Worker) bool { return w.ID == v.worker.Tensors.Self }); i >= 0 {
		return workers[i : i+1]
	}
	return workers
}

// InWorker returns a session for the requests that a member of a cluster serves. It opens only what that shares.
func InWorker(w *worker.Worker, store, server string) *Session {
	s := &Session{
		Options: Options{
			Store: store, Server: server, Memory: w.Budget.Memory, Device: worker.Choice{Mode: "auto"}, Confined: true, Shares: w.Shares,
			Progress: func(job.Progress) {}, Notice: func(message string) { w.Log.Warn(message) },
		},
		budget: w.Budget, records: w.Records, tensors: w.Tensors, bus: w.Bus, service: newService(w, w.Log),
	}
	s.service.background.Go(s.maintain)
	return s
}

// Serve opens a store, and keeps NATS, a scheduler and a worker running for the jobs that are started in the session.
// Other processes can use the store meanwhile.
func Serve(ctx context.Context, o Options, log *slog.Logger) (_ *Session, err error) {
	s, err := Open(ctx, o)
	if err != nil {
		return nil, err
	}
	s.Device.Warn = func(cause string) { log.Warn(cause) }
	device, err := s.Device.Open()
	if err != nil {
		return nil, err
	}
	id := job.NewID()
	unlock, err := s.lock(ctx, id, time.Second)
	if err != nil {
		return nil, err
	}
	bus, stopNATS, err := s.hostNATS(ctx, id)
	if err != nil {
		unlock()
		return nil, err
	}
	w, err := s.startWorker(bus, s.budget, device, log)
	if err != nil {
		stopNATS()
		unlock()
		return nil, err
	}
	s.engine, s.service = &engine{bus: bus, jobs: map[string]*Job{}}, newService(w, log)
	s.service.cleanups = []func(){unlock, stopNATS, s.engine.releaseAll, func() { _ = w.Stop() }}
	s.service.background.Go(func() {
		scheduler.Run(s.service.ctx, scheduler.Config{Bus: bus, Books: s.records, Own: s.engine.ids, Leading: &w.Scheduling, Log: log})
	})
	s.service.background.Go(s.maintain)
	return s, nil
}

// Worker returns the worker in whose process a service runs.
func (s *Session) Worker() *worker.Worker { return s.service.worker }

// maintain clears away what other processes leave behind, for as long as the service runs.
func (s *Session) maintain() {
	const tidyInterval = 30 * time.Second
	ctx := s.service.ctx
	var tidied time.Time
	for wire.Sleep(ctx, wire.Heartbeat) {
		var err error
		if s.engine != nil {
			s.tensors.Local.CloseDropped()
		}
		if time.Since(tidied) < tidyInterval {
			continue
		} else if tidied = time.Now(); s.engine != nil {
			err = s.tidy(ctx)
		} else if err = s.removeSpools(ctx); s.service.worker.Scheduling.Load() {
			err = errors.Join(err, s.reapLeases(ctx))
		}
		if err != nil && ctx.Err() == nil && !wire.NotUp(err) {
			s.service.log.Warn("cleaning up failed", "error", err)
		}
	}
}

// removeSpools deletes the uploads that a worker was receiving when it was killed.
func (s *Session) removeSpools(ctx context.Context) error {
	entries, _ := os.ReadDir(s.ownScratch()) // there may never have been one
	var err error
	for _, entry := range entries {
		if _, spool := os.Stat(s.spoolMark(entry.Name())); spool == nil {
			err = errors.Join(err, s.removeOrphan(ctx, entry.Name()))
		}
	}
	return err
}

// engine is the scheduler's side of a service that works alone: the jobs whose locks it holds.
type engine struct {
	bus  *wire.Bus
	mu   sync.Mutex
	jobs map[string]*Job
}

func (e *engine) ids() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Keys(e.jobs))
}

// owns reports whether there is an engine, and it runs a job.
func (e *engine) owns(id string) bool {
	if e == nil {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.jobs[id] != nil
}

func (e *engine) adopt(j *Job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.jobs[j.ID] = j
}

func (e *engine) release(id string) {
	e.mu.Lock()
	j := e.jobs[id]
	delete(e.jobs, id)
	e.mu.Unlock()
	if j != nil {
		j.unlock()
	}
}

func (e *engine) releaseAll() {
	for _, id := range e.ids() {
		e.release(id)
	}
}

// Start submits a job to a service, which runs it whether or not anybody waits.
func (s *Session) Start(ctx context.Context, request Request) (*Job, error) {
	for {
		if j, err := s.claimed(ctx, request.Key); j != nil || err != nil {
			return j, err
		}
		j, err := s.Submit(ctx, request, true)
		if errors.Is(err, errClaimed) {
			continue
		} else if err != nil {
			return nil, err
		}
		s.attend(j)
		if err := s.checkLeases(ctx, request.Outputs); errors.Is(err, ErrNoLease) { // it has ended since the job was planned
			return nil, errors.Join(err, s.Cancel(ctx, j.ID))
		}
		return j, nil
	}
}

// Continue has a service take up a job that has been interrupted.
func (s *Session) Continue(ctx context.Context, id string) error {
	r, _, err := s.records.Get(ctx, id)
	if err != nil || r.State == job.Done || r.State == job.Running && s.engine.owns(id) {
		return err
	}
	if err = s.checkFiles(&r.Spec); err == nil && s.engine != nil {
		err = s.service.worker.Fits(&r.Spec)
	}
	if err != nil {
		return fault.Refusef("%w; go on with: submit resume %s", err, id)
	}
	j, err := s.Resume(ctx, id)
	if err == nil {
		s.attend(j)
	}
	return err
}

// attend has the engine, if there is one, run a job to its end. If the session ends first, the job can be resumed.
func (s *Session) attend(j *Job) {
	if s.engine == nil {
		return
	}
	s.engine.adopt(j)
	s.wake(j.ID)
	go func() {
		if _, _ = s.follow(s.service.ctx, s.engine.bus, j.ID); s.service.ctx.Err() == nil {
			s.engine.release(j.ID)
		}
	}()
}

// CancelOwn cancels the jobs that the session's engine runs.
func (s *Session) CancelOwn(ctx context.Context) {
	var all sync.WaitGroup
	for _, id := range s.engine.ids() {
		all.Go(func() { _ = s.Cancel(ctx, id) }) // it may have ended meanwhile
	}
	all.Wait()
}
