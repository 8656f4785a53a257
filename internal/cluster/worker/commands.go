package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"outcore/internal/base/fault"
	"outcore/internal/base/host"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/format"
	"outcore/store"
)

func (w *Worker) perform(c wire.Command) (reply wire.Reply, err error) {
	if c.Job == "" {
		return reply, w.performOnStore(c)
	}
	// The record, not the command, says what is true of a job, so a scheduler that has been replaced can do no harm.
	r, _, err := w.Records.Get(w.ctx, c.Job)
	if err != nil {
		return reply, &wire.Failure{Message: err.Error(), Unreachable: true}
	}
	w.mu.Lock()
	j := w.jobs[c.Job]
	w.mu.Unlock()
	switch {
	case c.Verb == wire.Usage:
		reply.Bytes = Usage(&r, w.scratchOf(&r), w.Tensors.Local)
	case c.Verb == wire.Release && (r.State.Ended() || r.State == job.Computed):
		err = w.release(&r)
	case c.Verb == wire.Pause && (r.State == job.Interrupted || r.Plan == ""):
		w.close(c.Job, "paused")
	case c.Epoch != r.Epoch:
		err = errStale
	case c.Verb == wire.Discard && r.State == job.Running && r.Plan == "":
		err = w.discardDrafts(&r)
	case c.Verb == wire.Prepare && r.State == job.Running && r.Plan != "":
		return w.prepare(&r)
	case c.Verb == wire.Publish && r.State == job.Committing:
		for _, draft := range r.Drafts() {
			err = errors.Join(err, w.allowed(&draft.Address))
		}
		if err == nil {
			err = format.Publish(w.ctx, r.Publication()...)
		}
	case c.Verb == wire.Forget && j != nil:
		for _, stage := range c.AllStages() {
			err = errors.Join(err, j.forget(stage))
		}
	case c.Verb == wire.Seal && j != nil:
		err = j.seal()
	default:
		err = errStale
	}
	return reply, err
}

func (w *Worker) performOnStore(c wire.Command) error {
	switch {
	case c.Verb == wire.Retire:
		w.retirement.wake()
		return nil
	case !store.IsVersion(c.Version):
		return errors.New("malformed command")
	case c.Verb == wire.Seal:
		return w.Tensors.Local.Seal(c.Version)
	case c.Verb == wire.Adopt && c.Move != nil:
		return w.adopt(c.Version, *c.Move)
	case c.Verb == wire.Trim:
		return w.trim(c.Version)
	}
	return w.dropIfUndescribed(c.Version)
}

// Usage returns the disk that a job's spills and unfinished stored outputs take.
func Usage(r *job.Record, scratch string, blocks *store.Blocks) int64 {
	bytes := host.Usage(scratch)
	for _, o := range r.Spec.Outputs {
		if o.Version != "" {
			bytes += host.Usage(blocks.Folder(o.Version))
		}
	}
	return bytes
}

// allowed checks that a worker may open a file.
func (w *Worker) allowed(a *format.Address) error {
	if a == nil || w.Alone || a.Staging == "" && a.Under(w.Shares) {
		return nil
	}
	return fault.Refusef("worker %s does not share %s", w.Tensors.Self, a.Path)
}

// Fits reports whether the worker has the device and the memory for a job's tasks.
func (w *Worker) Fits(spec *job.Spec) error {
	if spec.Device == "gpu" {
		w.Device.Find()
	}
	switch {
	case spec.Device == "gpu" && (w.Device.cards == nil || w.Device.found.Load() == nil):
		return fault.Refusef("the job needs a GPU, and worker %s has none", w.Tensors.Self)
	case spec.Budget > w.Budget.Task:
		return fault.Refusef("worker %s has %d bytes for a task, and the job's need %d", w.Tensors.Self, w.Budget.Task, spec.Budget)
	}
	return nil
}

func (w *Worker) accepts(r *job.Record) (err error) {
	if r.Protocol != job.Protocol {
		return fault.Refusef("job %s is of protocol version %d, and this outcore speaks %d; run it again", r.ID, r.Protocol, job.Protocol)
	} else if err := w.Fits(&r.Spec); err != nil {
		return err
	}
	for _, input := range r.Spec.Inputs {
		err = errors.Join(err, w.allowed(input.File))
	}
	for _, o := range r.Spec.Outputs {
		if o.Version == "" {
			err = errors.Join(err, w.allowed(o.File))
		}
	}
	return errors.Join(err, r.Spec.Validate())
}

func (w *Worker) prepare(r *job.Record) (reply wire.Reply, err error) {
	w.opening.Lock()
	defer w.opening.Unlock()
	w.mu.Lock()
	j := w.jobs[r.ID]
	w.mu.Unlock()
	if j != nil && j.restarts < r.Restarts { // its outputs are no longer those that are open here
		w.closeLocked(r.ID, "restarted")
		j = nil
	}
	if j == nil {
		if err = w.accepts(r); err == nil {
			j, err = w.open(r)
		}
		if err != nil {
			return reply, err
		}
		w.mu.Lock()
		w.jobs[r.ID] = j
		w.mu.Unlock()
		w.Log.Info("job started", "job", r.ID)
	}
	return j.prepare(r)
}

// close stops a job's tasks and closes its files. The state is for the log.
func (w *Worker) close(id, state string) {
	w.opening.Lock()
	defer w.opening.Unlock()
	w.closeLocked(id, state)
}

// closeLocked is close for a caller that holds w.opening.
func (w *Worker) closeLocked(id, state string) {
	w.mu.Lock()
	j := w.jobs[id]
	delete(w.jobs, id)
	w.mu.Unlock()
	if j != nil {
		j.close()
		j.logEnd(state)
	}
}

// release deletes what is left of a job that needs no more computing.
func (w *Worker) release(r *job.Record) error {
	w.close(r.ID, string(r.State))
	err := errors.Join(host.RemoveAll(w.scratchOf(r)), w.discardDrafts(r))
	for _, o := range r.Spec.Outputs {
		if store.IsVersion(o.Version) {
			err = errors.Join(err, w.dropIfUndescribed(o.Version))
		}
	}
	return err
}

// discardDrafts deletes those of a job's half-written files that this worker may open.
func (w *Worker) discardDrafts(r *job.Record) (err error) {
	for _, draft := range r.Drafts() {
		if w.allowed(&draft.Address) == nil {
			err = errors.Join(err, draft.Discard(w.ctx))
		}
	}
	return err
}

// dropIfUndescribed deletes this worker's blocks of a version, unless its manifest counts on them.
func (w *Worker) dropIfUndescribed(version string) error {
	m, err := w.Records.Catalog.Manifest(w.ctx, version)
	if errors.Is(err, kv.ErrMissing) {
		return w.Tensors.Local.Drop(version)
	} else if err != nil {
		return err
	} else if !w.Alone && !w.holdsAny(m) {
		return w.trim(version)
	}
	return w.Tensors.Local.Seal(version) // in case a late task opened it again
}

// reconcileAlways deletes what this worker holds of jobs and versions that ended while it was not listening.
func (w *Worker) reconcileAlways() {
	for {
		if err := w.reconcile(); err != nil && w.ctx.Err() == nil {
			w.Log.Warn("cleaning up failed", "error", err)
		}
		if !wire.Sleep(w.ctx, 30*time.Second) {
			return
		}
	}
}

func (w *Worker) reconcile() error {
	// Records that NATS has lost and another worker has begun anew know none of this worker's blocks.
	if id, _, err := (kv.Table[string]{Store: w.Records.Open.Store, Kind: "cluster"}).Get(w.ctx, "id"); err != nil {
		return fmt.Errorf("reading the cluster's ID: %w", err)
	} else if id != w.Cluster {
		return fmt.Errorf("the records are now those of the cluster %s, and not of %s; restart this worker", id, w.Cluster)
	}
	ids, err := host.List(w.Scratch)
	for _, id := range ids {
		switch r, _, failed := w.Records.Get(w.ctx, id); {
		case errors.Is(failed, kv.ErrMissing) && job.IsID(id):
			w.close(id, "forgotten")
			err = errors.Join(err, os.RemoveAll(filepath.Join(w.Scratch, id)))
		case failed == nil && (r.State.Ended() || r.State == job.Computed):
			err = errors.Join(err, w.release(&r))
		}
	}
	versions, failed := w.Tensors.Local.Versions()
	known, unknown := w.Records.Catalog.Known(w.ctx)
	settled, unsettled := w.Records.Settled(w.ctx)
	if failed = errors.Join(failed, unknown, unsettled); failed != nil {
		return fmt.Errorf("listing versions: %w", failed)
	}
	for _, version := range versions {
		if settled[version] {
			err = errors.Join(err, w.trim(version))
		} else if !known[version] && store.IsVersion(version) {
			err = errors.Join(err, w.dropIfUndescribed(version))
		}
	}
	return err
}
