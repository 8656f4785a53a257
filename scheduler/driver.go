package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/format"
)

// errMoved says that another process has changed a job's record: a client, or a later scheduler.
var errMoved = errors.New("the job's record has changed")

// jobError is why a job fails, as opposed to a fault of the scheduler's own, after which the job is taken up again.
type jobError struct{ error }

func (e jobError) Unwrap() error { return e.error }

const (
	updateInterval = 100 * time.Millisecond
	saveInterval   = 2 * time.Second
	// slowCommand bounds a command that waits for a disk.
	slowCommand = time.Hour
)

// driver takes one job from its record to its end. The fields of its run, summary and forecast belong to the
// leader's lock.
type driver struct {
	*leader
	record   job.Record
	run      *run
	summary  job.Summary
	forecast forecast
	saving   sync.WaitGroup // the timeline
	compiled
	asked map[*worker]error // the workers that have been told to prepare, and why any would not
	stale atomic.Bool       // a client has written the record
}

func (d *driver) drive() (err error) {
	defer fault.Contain(&err)
	defer d.Bus.Tell(wire.SubjectUpdates(d.record.ID), wire.Update{Changed: true})
	err = d.save(func(r *job.Record) {
		if r.Epoch++; r.State == job.Interrupted || r.State == job.Computed { // it has expired
			r.State = job.Cancelled
		}
	})
	if err == nil && d.record.State == job.Running {
		err = d.compute()
	}
	if errors.Is(err, exec.ErrNeedsCard) && d.record.Spec.Card.Lane > 0 { // the next driver takes it up
		d.Log.Warn(fmt.Sprintf("job %s has no GPU that can hold its sort, so it begins again with one that spills", d.record.ID))
		d.saving.Wait()
		return d.save(func(r *job.Record) {
			r.Spec.Card.Lane = 0
			r.Restart()
		})
	}
	if err == nil && d.record.State == job.Committing {
		err = d.commit()
	}
	if failure, ok := errors.AsType[jobError](err); ok && d.ctx.Err() == nil {
		err = d.save(func(r *job.Record) { r.Fail(failure) })
	}
	d.saving.Wait()
	if errors.Is(err, errMoved) {
		if d.record, _, err = d.Books.Get(d.ctx, d.record.ID); d.record.Epoch == d.run.epoch {
			d.saveAccounts(&d.record) // for the archive
		}
	}
	if err != nil {
		return err
	}
	d.Log.Info("job "+string(d.record.State), "job", d.record.ID, "error", d.record.Error)
	switch state := d.record.State; {
	case state == job.Interrupted:
		d.warn("pausing", d.broadcast(wire.Command{Verb: wire.Pause, Job: d.record.ID}))
	case state == job.Computed:
		d.warn("deleting scratch files", d.broadcast(wire.Command{Verb: wire.Release, Job: d.record.ID}))
	case state.Ended():
		d.warn("deleting scratch files", d.broadcast(wire.Command{Verb: wire.Release, Job: d.record.ID}))
		d.warn("sweeping", d.sweep())
		return d.Books.Archive(d.ctx, d.record)
	}
	return nil
}

// save changes the record, unless another process has changed its state or epoch.
func (d *driver) save(change func(*job.Record)) error {
	saved, err := d.Books.Change(d.ctx, d.record.ID, func(r *job.Record) error {
		if r.State != d.record.State || r.Epoch != d.record.Epoch {
			return errMoved
		}
		d.saveAccounts(r)
		change(r)
		return nil
	})
	if err == nil {
		d.record = saved
	}
	return err
}

// compute runs the job's plans, each with more facts than the last, until its results are synced.
func (d *driver) compute() error {
	if d.record.Protocol > job.Protocol {
		return jobError{fault.Refusef("job %s is of protocol version %d, and this outcore speaks %d; run it again", d.record.ID, d.record.Protocol, job.Protocol)}
	} else if err := d.record.Spec.Validate(); err != nil {
		return jobError{err}
	}
	d.resumeAccounts()
	defer d.keepTimeline(&d.saving)()
	d.step(func(m *machine) {
		d.run.epoch = d.record.Epoch
		m.add(d.run)
	})
	defer d.step(func(m *machine) { m.drop(d.run) })
	for err := d.takeUp(); ; err = d.grow() {
		if err == nil {
			err = d.await()
		}
		if err != nil {
			return err
		} else if !d.plan.Partial {
			return d.seal()
		}
	}
}

// prepareWorkers has every worker that is new to the job prepare it.
func (d *driver) prepareWorkers() error {
	var fresh []*worker
	d.step(func(m *machine) {
		for _, w := range m.workers {
			if _, asked := d.asked[w]; !asked {
				fresh = append(fresh, w)
			}
		}
	})
	if len(fresh) == 0 {
		return nil
	}
	d.send(fresh, d.command(wire.Prepare), 5*time.Minute, func(w *worker, reply wire.Reply, err error) {
		if err == nil || !wire.FailureOf(err).Unreachable {
			d.asked[w] = err
		}
		if fault.IsRefusal(err) && !d.alone() {
			d.Log.Info("a worker declines a job", "job", d.record.ID, "reason", err)
		}
		if err == nil {
			d.machine.enrol(d.run, w, reply.Finished)
		}
	})
	d.step(func(m *machine) {
		d.run.started = true
		m.replan(d.run)
	})
	return d.ctx.Err()
}

func (d *driver) command(verb wire.Verb) wire.Command {
	return wire.Command{Verb: verb, Job: d.record.ID, Epoch: d.record.Epoch}
}

// refusal returns why no worker runs the job, if all that there are have declined it.
func (d *driver) refusal(m *machine) (err error) {
	for _, w := range m.workers {
		if err = d.asked[w]; err == nil {
			return nil
		}
	}
	return err
}

// await waits until every stage that is needed is complete.
func (d *driver) await() error {
	updates := time.NewTicker(updateInterval)
	defer updates.Stop()
	for saved := time.Now(); ; {
		err := d.prepareWorkers()
		var (
			complete bool
			forget   []int
			members  []*worker
			progress job.Progress
		)
		d.step(func(m *machine) {
			r := d.run
			complete, forget, r.forget = r.started && r.current == nil && len(r.members) > 0, r.forget, nil
			if failure := errors.Join(r.failure, d.refusal(m)); failure != nil {
				err = jobError{failure}
			}
			if len(forget) > 0 {
				members = slices.Collect(maps.Keys(r.members))
			}
			progress = d.progress(m.now)
		})
		if err != nil || complete {
			return err
		}
		if len(forget) > 0 {
			c := d.command(wire.Forget)
			c.Stages = forget
			d.send(members, c, slowCommand, func(*worker, wire.Reply, error) {}) // at worst it stays until the job ends
		}
		if progress.Stage > 0 {
			d.Bus.Tell(wire.SubjectUpdates(d.record.ID), wire.Update{Progress: progress})
		}
		if d.stale.Swap(false) || time.Since(saved) > saveInterval {
			if err := d.save(func(r *job.Record) { r.Progress = progress }); errors.Is(err, errMoved) {
				return err
			}
			saved = time.Now()
		}
		select {
		case <-d.ctx.Done():
			return d.ctx.Err()
		case <-d.run.changed:
		case <-updates.C:
		}
	}
}

// seal has the workers sync the outputs, describes those that are stored, and marks the job as committing. If a worker
// is lost meanwhile, the next driver computes its share again.
func (d *driver) seal() (err error) {
	var writers []*worker
	results := make([]job.Result, len(d.results))
	holders, durable := make([]wire.Locations, len(d.results)), d.Durable != nil
	d.step(func(m *machine) {
		wrote := map[*worker]bool{}
		for _, planned := range d.plan.Stages {
			s := d.run.stages[planned.Leader().ID]
			if planned.Role == exec.Reports {
				results[planned.Index].Elements = s.elements
			} else if planned.Role == exec.Outputs {
				if holders[planned.Index] = m.holders(s); d.record.Spec.Outputs[planned.Index].File != nil {
					results[planned.Index].Provenance = planned.Provenance
				}
				for _, id := range holders[planned.Index].Holders.Workers() {
					wrote[m.workers[id]] = true
				}
			}
		}
		for w := range d.run.members {
			if wrote[w] || len(wrote) == 0 && len(writers) == 0 {
				writers, durable = append(writers, w), durable && w.Durable
			}
		}
		if d.run.current != nil || len(writers) == 0 {
			err = errors.New("a worker was lost")
		}
	})
	if err == nil {
		err = d.mustSend(writers, wire.Seal)
	}
	for _, planned := range d.plan.Stages {
		if err != nil || planned.Role != exec.Outputs || d.record.Spec.Outputs[planned.Index].Version == "" {
			continue
		}
		name, m := d.record.Spec.Outputs[planned.Index].Tensor, d.record.Spec.Manifest(planned)
		if !d.alone() {
			m.Holders, m.Durable = holders[planned.Index].Holders, durable && name != ""
		}
		if err = d.save(func(*job.Record) {}); err == nil { // a scheduler that has been replaced stops here
			err = d.record.Spec.StoreLabels(d.ctx, d.Books.Catalog, m.Version, planned)
		}
		if err == nil {
			err = d.Books.Catalog.Describe(d.ctx, m)
		}
		if err == nil {
			results[planned.Index].Since, err = d.Books.Catalog.Revision(d.ctx, name)
		}
	}
	if err != nil {
		return err
	}
	for i, result := range d.results {
		results[i].Result = result
	}
	return d.save(func(r *job.Record) { r.State, r.Results, r.Progress = job.Committing, results, job.Progress{} })
}

// mustSend gives a command on which the job depends. A worker that answers with an error fails the job.
func (d *driver) mustSend(workers []*worker, verb wire.Verb) (failed error) {
	d.send(workers, d.command(verb), slowCommand, func(_ *worker, _ wire.Reply, err error) {
		if err != nil && !wire.FailureOf(err).Unreachable {
			failed = jobError{fmt.Errorf("finishing the outputs: %w", err)}
		} else if failed == nil {
			failed = err
		}
	})
	return failed
}

// sendForDrafts has one worker that can open the job's files, if it writes any, do something to their drafts.
func (d *driver) sendForDrafts(verb wire.Verb) error {
	drafts := d.record.Drafts()
	if len(drafts) == 0 {
		return nil
	}
	var chosen *worker
	d.step(func(m *machine) {
		for _, w := range m.workers {
			unshared := func(draft format.Draft) bool { return !draft.Under(w.Shares) }
			if chosen == nil || !slices.ContainsFunc(drafts, unshared) {
				chosen = w
			}
		}
	})
	if chosen == nil {
		return fmt.Errorf("there is no worker to %s the job's files", verb)
	}
	return d.mustSend([]*worker{chosen}, verb)
}

// commit gives the outputs their names. It can be repeated.
func (d *driver) commit() error {
	if err := d.sendForDrafts(wire.Publish); err != nil {
		return err
	}
	next, err := d.Books.Name(d.ctx, &d.record)
	if err != nil {
		return err
	}
	return d.save(func(r *job.Record) { r.State = next })
}
