package worker

import (
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/store"
)

// A worker retires for as long as the records have a request under its ID, so it goes on after a restart. It takes no
// new tasks, the keeper (package placement) moves its tiles away, and it leaves once nothing needs what it has.

type retirement struct {
	begun atomic.Bool
	// leaving makes it refuse even the tasks that are on their way, while it looks whether it can go.
	leaving     atomic.Bool
	asked, done chan struct{}
}

func (r *retirement) wake() {
	select {
	case r.asked <- struct{}{}:
	default:
	}
}

// Retired is closed once the worker has retired, and should be stopped.
func (w *Worker) Retired() <-chan struct{} { return w.retirement.done }

func (w *Worker) retireWhenAsked() {
	for {
		_, _, err := w.Records.Moves.Get(w.ctx, w.Tensors.Self)
		if asked := err == nil; (asked || errors.Is(err, kv.ErrMissing)) && w.retirement.begun.Swap(asked) != asked {
			w.Log.Info("retirement", "asked", asked)
			_ = w.beat(false)
		} else if asked && w.tryToLeave() {
			close(w.retirement.done)
			return
		}
		pause := 10 * wire.Heartbeat // in case the command that wakes it is lost
		if w.retirement.begun.Load() || !errors.Is(err, kv.ErrMissing) {
			pause = wire.Heartbeat / 2
		}
		select {
		case <-w.ctx.Done():
			return
		case <-w.retirement.asked:
		case <-time.After(pause):
		}
	}
}

// tryToLeave deletes the request, and all that the worker has, if nothing needs that any more.
func (w *Worker) tryToLeave() (left bool) {
	if w.servesJobs() {
		return false
	}
	w.retirement.leaving.Store(true)
	defer func() { w.retirement.leaving.Store(left) }()
	if w.servesJobs() || w.reconcile() != nil {
		return false
	}
	w.holding.mu.Lock() // an adoption that began before the request is over by then
	defer w.holding.mu.Unlock()
	versions, err := w.Tensors.Local.Versions()
	for _, version := range versions {
		id, _, _ := strings.Cut(version, "-")
		if r, _, _ := w.Records.Get(w.ctx, id); r.State == job.Interrupted { // it computes them again if it is resumed
			err = errors.Join(err, w.Tensors.Local.Drop(version))
		} else if store.IsVersion(version) {
			return false
		}
	}
	return err == nil && w.Records.Moves.Delete(w.ctx, w.Tensors.Self, kv.Any) == nil
}

// servesJobs reports whether a task is running here, or a running job has spills here.
func (w *Worker) servesJobs() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, j := range w.jobs {
		if j.scratch.HasFinished() {
			return true
		}
	}
	return len(w.running) > 0
}
