package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"outcore/internal/base/fault"
	"outcore/internal/base/host"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/cluster/worker"
)

// errReplaced says that a stored input was replaced between planning and submitting.
var errReplaced = errors.New("a stored input keeps being replaced")

// Job is a submitted job.
type Job struct {
	ID       string
	Warnings []string
	unlock   func() // of a job that runs alone
}

// Submit plans a request and records it as a job. A cluster starts on it at once; alone, Run does.
func (s *Session) Submit(ctx context.Context, request Request, detach bool) (j *Job, err error) {
	for range 5 {
		if j, err = s.submit(ctx, request, detach); !errors.Is(err, errReplaced) {
			break
		}
	}
	return j, err
}

func (s *Session) submit(ctx context.Context, request Request, detach bool) (*Job, error) {
	p, err := s.Plan(ctx, request)
	if err == nil {
		err = errors.Join(p.Spec.Check(p.Plan), s.makeRoom(ctx, p))
	}
	if err == nil {
		err = s.checkDisk(p)
	}
	if err != nil {
		return nil, fault.Refuse(err)
	}
	for _, o := range p.Spec.Outputs {
		if o.File != nil && o.Version != "" && s.service != nil {
			return nil, fault.Refusef("%v is %w of every worker; write a stored tensor, and download that", o, ErrNotShared)
		} else if detach && o.File != nil && o.Version != "" {
			return nil, fault.Refusef("with --detach, nobody would fetch %v; write a stored tensor, or a file under the workers' --share", o)
		}
	}
	for name, input := range p.Spec.Inputs {
		if input.File != nil && !p.shared(input.File) {
			m, unpin, err := s.upload(ctx, p, input, job.Output{})
			if err != nil {
				return nil, err
			}
			defer unpin()
			uploaded := job.Stored(input.Label, m)
			uploaded.Layout.Encoding, uploaded.Layout.Dimensions = input.Layout.Encoding, input.Layout.Dimensions
			uploaded.Description, uploaded.Variables, uploaded.OfKey = input.Description, input.Variables, input.OfKey
			p.Spec.Inputs[name] = uploaded
		}
	}
	j := &Job{ID: p.ID, Warnings: p.Warnings, unlock: func() {}}
	if s.bus == nil {
		if j.unlock, err = s.lock(ctx, j.ID, time.Second); err != nil {
			return nil, err
		}
	}
	if err = s.claim(ctx, request.Key, j.ID); err == nil {
		err = s.records.Create(ctx, j.ID, p.Spec)
	}
	if err == nil {
		err = s.checkNames(ctx, j.ID, p.Spec)
	}
	if err != nil {
		j.unlock()
		return nil, errors.Join(err, s.unclaim(ctx, request.Key, j.ID))
	}
	s.wake(j.ID)
	return j, nil
}

// checkNames makes sure that no stored input was swept before the job's record protected it.
func (s *Session) checkNames(ctx context.Context, id string, spec job.Spec) error {
	for _, input := range spec.Inputs {
		if name, stored := strings.CutPrefix(input.Label, "@"); stored {
			if m, err := s.records.Catalog.Lookup(ctx, name); err != nil || m.Version != input.Version {
				_, err = s.records.Move(ctx, id, job.Cancelled, job.Running)
				return errors.Join(errReplaced, err)
			}
		}
	}
	return nil
}

// busOf returns the bus of the scheduler that runs a job, or nil if this process cannot reach that.
func (s *Session) busOf(id string) *wire.Bus {
	if s.engine.owns(id) {
		return s.engine.bus
	}
	return s.bus
}

func (s *Session) wake(id string) {
	if s.engine.owns(id) {
		s.engine.bus.Tell(wire.SubjectWake, id)
	} else if s.bus != nil {
		s.bus.Tell(wire.SubjectWake, id)
		_ = s.bus.Conn.FlushTimeout(wire.Heartbeat) // the scheduler looks for jobs by itself too
	}
}

// Release lets another process take a job up.
func (j *Job) Release() { j.unlock() }

// Run sees a job to its end, and returns its record. If the context ends first, the job can be resumed.
func (s *Session) Run(ctx context.Context, j *Job) (job.Record, error) {
	defer j.unlock()
	if s.bus == nil {
		return s.runAlone(ctx, j.ID)
	}
	r, err := s.Wait(ctx, j.ID)
	if ctx.Err() != nil {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), wire.TTL)
		defer cancel()
		_, _ = s.records.Move(brief, j.ID, job.Interrupted, job.Running) // in any other state it needs no pause
		s.wake(j.ID)
	}
	return r, err
}

// Resume takes up a job that has been interrupted.
func (s *Session) Resume(ctx context.Context, id string) (j *Job, err error) {
	r, _, err := s.records.Get(ctx, id)
	if err != nil {
		return nil, err
	} else if r.State == job.Failed || r.State == job.Cancelled {
		return nil, fault.Refusef("job %s is %s, and its files are gone; run it again", id, r.State)
	}
	j = &Job{ID: id, unlock: func() {}}
	if s.bus == nil {
		if j.unlock, err = s.lock(ctx, id, time.Second); err != nil {
			return nil, fault.Refuse(err)
		}
	} else if r.State == job.Interrupted {
		_, err = s.records.Move(ctx, id, job.Running, job.Interrupted)
		s.wake(id)
	}
	return j, err
}

// Follow returns a job's record once it has ended, or waits for a client. It fetches no results.
func (s *Session) Follow(ctx context.Context, id string) (job.Record, error) {
	return s.follow(ctx, s.busOf(id), id)
}

// Wait waits for a job that something else runs, and fetches its results if they are for this client's files.
func (s *Session) Wait(ctx context.Context, id string) (job.Record, error) {
	r, err := s.Follow(ctx, id)
	if err == nil && r.State == job.Computed {
		if err = s.deliver(ctx, &r); err == nil {
			r, err = s.follow(ctx, s.bus, id)
		}
	}
	return r, outcome(r, err)
}

// outcome returns how a job that has been waited for ended.
func outcome(r job.Record, err error) error {
	switch {
	case err != nil || r.State == job.Done:
		return err
	case r.State == job.Failed:
		return r.Failure()
	case r.State == job.Interrupted:
		return fmt.Errorf("job %s was interrupted; go on with: submit resume %[1]s", r.ID)
	}
	return fmt.Errorf("job %s was %s", r.ID, r.State)
}

// abandonAfter is how long a client waits on a cluster that has no worker, or does not answer.
const abandonAfter = time.Minute

// follow returns a job's record once no scheduler has more to do for it. The bus may be nil.
func (s *Session) follow(ctx context.Context, bus *wire.Bus, id string) (job.Record, error) {
	news, interval := make(chan wire.Update, 64), wire.Heartbeat/5
	if bus != nil && job.IsID(id) {
		subscription, err := wire.Listen(bus, wire.SubjectUpdates(id), func(n wire.Update) {
			select {
			case news <- n:
			default:
			}
		})
		if err != nil {
			return job.Record{}, err
		}
		defer subscription.Unsubscribe() //nolint:errcheck // the connection may be closed
		interval = wire.Heartbeat
	}
	polls := time.NewTicker(interval)
	defer polls.Stop()
	for attended := time.Now(); ; {
		r, past, err := s.record(ctx, id, bus != nil)
		if past && err == nil || r.State == job.Interrupted || r.State == job.Computed || errors.Is(err, kv.ErrMissing) || errors.Is(err, kv.ErrDamaged) {
			return r, err
		} else if bus == nil {
			s.Progress(r.Progress)
		}
		if err == nil && s.bus != nil {
			if ids, _ := s.bus.Workers.IDs(ctx); len(ids) == 0 {
				err = errors.New("no worker is running")
			}
		}
		if err == nil {
			attended = time.Now()
		} else if r.State.Ended() {
			return r, nil
		} else if time.Since(attended) > abandonAfter {
			return r, fmt.Errorf("%w; job %s goes on when the cluster is back, and \"submit wait %[2]s\" follows it", err, id)
		}
		for waiting := true; waiting; {
			select {
			case <-ctx.Done():
				return r, ctx.Err()
			case <-polls.C:
				waiting = false
			case n := <-news:
				if waiting = !n.Changed; waiting {
					s.Progress(n.Progress)
				}
			}
		}
	}
}

// record returns a job. Outside a cluster, one that no process attends to is interrupted, or is cleaned up after.
func (s *Session) record(ctx context.Context, id string, attended bool) (r job.Record, past bool, err error) {
	if r, past, err = s.records.Get(ctx, id); err != nil || past || attended || s.bus != nil {
		return r, past, err
	}
	unlock, err := s.lock(ctx, id, 0)
	if err != nil {
		return r, false, nil // its process has the lock
	}
	defer unlock()
	if err := s.settle(ctx, id); err != nil {
		return r, false, err
	}
	if r, past, err = s.records.Get(ctx, id); r.State == job.Running {
		r.State = job.Interrupted
	}
	return r, past, err
}

// Status is a job and the disk that it holds.
type Status struct {
	job.Record
	Disk int64
}

// Status describes a job.
func (s *Session) Status(ctx context.Context, id string) (Status, error) {
	r, past, err := s.record(ctx, id, false)
	status := Status{Record: r}
	if err != nil || past {
		return status, err
	}
	for _, draft := range r.Drafts() {
		status.Disk += host.Usage(draft.Temporary())
	}
	if s.bus == nil {
		status.Disk += worker.Usage(&r, s.jobFolder(&r), s.tensors.Local)
		return status, nil
	}
	workers, err := s.Workers(ctx)
	for _, w := range workers {
		brief, cancel := context.WithTimeout(ctx, 2*wire.Heartbeat)
		answer, _ := s.bus.Send(brief, w.ID, wire.Command{Verb: wire.Usage, Job: id}) // one that is down is left out
		status.Disk += answer.Bytes
		cancel()
	}
	return status, err
}

// Jobs describes the unfinished jobs and the latest that have ended, oldest first.
func (s *Session) Jobs(ctx context.Context) ([]Status, error) {
	records, err := s.records.All(ctx)
	all := make([]Status, len(records))
	for i, r := range records {
		if all[i].Record = r; !r.State.Ended() {
			status, failed := s.Status(ctx, r.ID)
			all[i], err = status, errors.Join(err, failed)
		}
	}
	return all, err
}

// Cancel ends a job and frees its files.
func (s *Session) Cancel(ctx context.Context, id string) error {
	r, past, err := s.records.Get(ctx, id)
	if errors.Is(err, kv.ErrDamaged) && !past { // without a record, its files are swept
		return s.records.Open.Delete(ctx, id, kv.Any)
	} else if err != nil || r.State == job.Cancelled {
		return err
	} else if past {
		return fault.Refusef("job %s is %s", id, r.State)
	}
	if _, err := s.records.Move(ctx, id, job.Cancelled, job.Running, job.Interrupted, job.Computed); err != nil {
		return err
	}
	s.wake(id)
	for _, o := range r.Spec.Outputs {
		if o.File != nil && o.Version != "" {
			err = errors.Join(err, s.delivery(&r, o).Discard(ctx))
		}
	}
	_, failed := s.Follow(ctx, id)
	return errors.Join(err, failed)
}
