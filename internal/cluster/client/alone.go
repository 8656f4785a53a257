package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"outcore/internal/base/fault"
	"outcore/internal/base/host"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/cluster/worker"
	"outcore/internal/exec/budget"
	"outcore/internal/format"
	"outcore/scheduler"
)

// Outside a cluster, each job is run by the process that holds the lock on its file in the store's scratch folder.

func (s *Session) ownScratch() string { return filepath.Join(s.Store, "scratch") }

func (s *Session) scratchFolder(spec *job.Spec) string { return cmp.Or(spec.Scratch, s.ownScratch()) }

func (s *Session) jobFolder(r *job.Record) string {
	return filepath.Join(s.scratchFolder(&r.Spec), r.ID)
}

func (s *Session) natsFolder(id string) string { return filepath.Join(s.ownScratch(), id+".nats") }

// lock takes a job's lock, or fails after a wait. Unlocking a job that has no open record removes the file.
func (s *Session) lock(ctx context.Context, id string, wait time.Duration) (unlock func(), err error) {
	if err := os.MkdirAll(s.ownScratch(), 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.ownScratch(), id+".lock"))
	for deadline := time.Now().Add(wait); ; time.Sleep(10 * time.Millisecond) {
		if locked, err := lock.TryLock(); err != nil {
			return nil, err
		} else if locked && !removed(lock) {
			break
		} else if _ = lock.Unlock(); !time.Now().Before(deadline) {
			return nil, fmt.Errorf("job %s is running in another process", id)
		}
	}
	return sync.OnceFunc(func() {
		if _, _, err := s.records.Open.Get(context.WithoutCancel(ctx), id); errors.Is(err, kv.ErrMissing) {
			_ = os.Remove(lock.Path())
		}
		_ = lock.Close()
	}), nil
}

// removed reports whether a lock is on a file that its last holder has removed, and so keeps nobody out.
func removed(lock *flock.Flock) bool {
	held, err := lock.Stat()
	named, failed := os.Stat(lock.Path())
	return err != nil || failed != nil || !os.SameFile(held, named)
}

// runAlone starts NATS, a worker and a scheduler for one job, whose lock the caller holds.
func (s *Session) runAlone(ctx context.Context, id string) (job.Record, error) {
	r, past, err := s.records.Get(ctx, id)
	if err != nil || past {
		return r, outcome(r, err)
	}
	shares, err := budget.Divide(s.Memory, s.Threads, r.Spec.Budget)
	if err != nil {
		return r, fault.Refuse(err)
	}
	shares.Enforce()
	device, err := s.device(r.Spec.Device)
	if err != nil {
		return r, fault.Refuse(err)
	}
	bus, stopNATS, err := s.hostNATS(ctx, id)
	if err != nil {
		return r, err
	}
	defer stopNATS()
	log := slog.New(noticeHandler{s.Notice})
	w, err := s.startWorker(bus, shares, device, slog.New(slog.DiscardHandler))
	if err != nil {
		_, _ = s.records.Move(ctx, id, job.Cancelled, job.Running) // the next command clears it away
		return r, err
	}
	scheduling, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		scheduler.Run(scheduling, scheduler.Config{Bus: bus, Books: s.records, Only: id, Stuck: stop, Leading: &w.Scheduling, Log: log})
	})
	if r, err = s.follow(scheduling, bus, id); err != nil && ctx.Err() == nil && scheduling.Err() != nil {
		err = fmt.Errorf("%w; once that is put right, go on with: submit resume %s", context.Cause(scheduling), id)
	}
	stop(nil)
	running.Wait()
	_ = w.Stop() // it has sealed all that counts
	return r, outcome(r, err)
}

// hostNATS starts a NATS server that opens no port. The caller holds the lock of the ID, which names its folder.
func (s *Session) hostNATS(ctx context.Context, id string) (bus *wire.Bus, stop func(), err error) {
	bus, stopServer, err := wire.Host(s.natsFolder(id), "", wire.Access{})
	if err != nil {
		return nil, nil, errors.Join(err, os.RemoveAll(s.natsFolder(id)))
	}
	stop = func() {
		stopServer()
		_ = os.RemoveAll(s.natsFolder(id)) // or else the next command does
	}
	if err := bus.Create(ctx, 1); err != nil {
		stop()
		return nil, nil, err
	}
	return bus, stop, nil
}

func (s *Session) startWorker(bus *wire.Bus, shares budget.Budget, device worker.Device, log *slog.Logger) (*worker.Worker, error) {
	return worker.Start(worker.Config{
		Bus: bus, Records: s.records, Tensors: s.tensors, Budget: shares, Device: device, Scratch: s.ownScratch(), Shares: s.Shares, Alone: true, Log: log,
	})
}

// noticeHandler passes the warnings of a scheduler on to the user.
type noticeHandler struct{ notice func(string) }

func (noticeHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
func (h noticeHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h noticeHandler) WithGroup(string) slog.Handler      { return h }

func (h noticeHandler) Handle(_ context.Context, r slog.Record) error {
	for attribute := range r.Attrs {
		r.Message += ": " + attribute.Value.String()
	}
	h.notice(r.Message)
	return nil
}

// tidy finishes or clears away what killed commands have left, except for jobs that can be resumed.
func (s *Session) tidy(ctx context.Context) error {
	ids, err := s.records.Open.IDs(ctx)
	for _, id := range ids {
		if _, _, failed := s.record(ctx, id, false); !errors.Is(failed, kv.ErrMissing) {
			err = errors.Join(err, failed)
		}
	}
	names, failed := host.List(s.ownScratch())
	for _, name := range names {
		if id, _, _ := strings.Cut(name, "."); job.IsID(id) && !slices.Contains(ids, id) {
			err = errors.Join(err, s.removeOrphan(ctx, id))
		}
	}
	return errors.Join(err, failed, s.reapLeases(ctx), s.sweep(ctx))
}

// removeOrphan deletes the scratch files of a job that has no open record and no process.
func (s *Session) removeOrphan(ctx context.Context, id string) error {
	unlock, err := s.lock(ctx, id, 0)
	if err != nil {
		return nil // its process has the lock
	}
	defer unlock()
	if _, _, err := s.records.Open.Get(ctx, id); !errors.Is(err, kv.ErrMissing) {
		return err
	}
	return errors.Join(os.RemoveAll(s.natsFolder(id)), os.RemoveAll(filepath.Join(s.ownScratch(), id)))
}

// settle does for a job without a process what its scheduler would have done next, short of computing. The caller
// holds its lock.
func (s *Session) settle(ctx context.Context, id string) error {
	r, past, err := s.records.Get(ctx, id)
	if err != nil || past {
		return err
	}
	switch {
	case r.State == job.Committing:
		if err = format.Publish(ctx, r.Publication()...); fault.IsRefusal(err) { // a destination has changed meanwhile
			s.Notice(fmt.Sprintf("job %s is cancelled: %v", id, err))
			r, err = s.records.Move(ctx, id, job.Cancelled, job.Committing)
			break
		}
		if err == nil {
			_, err = s.records.Name(ctx, &r)
		}
		if err == nil {
			r, err = s.records.Move(ctx, id, job.Done, job.Committing)
		}
	case !r.State.Ended() && time.Since(r.Updated) > job.Expiry:
		r, err = s.records.Move(ctx, id, job.Cancelled, r.State)
	}
	if err != nil || !r.State.Ended() {
		return err
	}
	err = errors.Join(os.RemoveAll(s.jobFolder(&r)), os.RemoveAll(s.natsFolder(id)))
	for _, draft := range r.Drafts() {
		err = errors.Join(err, draft.Discard(ctx))
	}
	if err = errors.Join(err, s.sweep(ctx)); err != nil {
		return err
	}
	return s.records.Archive(ctx, r)
}

// makeRoom makes the scratch folder, and cancels the interrupted jobs that a new one repeats.
func (s *Session) makeRoom(ctx context.Context, p *Planned) error {
	if s.bus != nil {
		return nil
	}
	ids, _ := s.records.Open.IDs(ctx)
	same := func(a, b job.Output) bool { return a.String() == b.String() }
	for _, id := range slices.DeleteFunc(ids, s.engine.owns) {
		r, _, err := s.records.Get(ctx, id)
		if err != nil { // tidy has reported any that cannot be read
			continue
		}
		sameProgram := r.Spec.Program == p.Spec.Program && bytes.Equal(r.Spec.Graph, p.Spec.Graph) && maps.Equal(r.Spec.Parameters, p.Spec.Parameters)
		if len(p.Spec.Outputs) == 0 && !sameProgram || !slices.EqualFunc(r.Spec.Outputs, p.Spec.Outputs, same) {
			continue
		}
		if r, _, err := s.record(ctx, r.ID, false); err == nil && r.State == job.Interrupted && s.Cancel(ctx, r.ID) == nil {
			s.Notice(fmt.Sprintf("cancelled the interrupted job %s, which this one replaces", r.ID))
		}
	}
	return os.MkdirAll(s.scratchFolder(&p.Spec), 0o777)
}
