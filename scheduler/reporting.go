package scheduler

import (
	"maps"
	"math"
	"sync"
	"time"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
)

// count adds a finished task to the summary.
func (d *driver) count(result wire.Result) {
	d.summary.Add(result.Traffic)
	d.summary.Tasks++
	d.summary.Workers[result.Worker]++
	d.summary.Devices[result.Device]++
}

// resumeAccounts goes on from what the record says of the job's work so far.
func (d *driver) resumeAccounts() {
	timeline, err := d.Books.Timeline(d.ctx, &d.record)
	d.warn("reading the timeline of job "+d.record.ID, err)
	d.step(func(*machine) {
		d.summary = job.Summary{Traffic: d.record.Summary.Traffic, Tasks: d.record.Summary.Tasks, Workers: map[string]int64{}, Devices: map[string]int64{}}
		maps.Copy(d.summary.Workers, d.record.Summary.Workers)
		maps.Copy(d.summary.Devices, d.record.Summary.Devices)
		d.run.profile, d.forecast = newProfile(d.record.Profile, timeline), forecast{fraction: d.record.Progress.Fraction}
	})
}

// saveAccounts writes the job's work so far into a record.
func (d *driver) saveAccounts(r *job.Record) {
	d.step(func(*machine) {
		if d.summary.Tasks > 0 {
			r.Summary = d.summary
			r.Summary.Workers, r.Summary.Devices = maps.Clone(d.summary.Workers), maps.Clone(d.summary.Devices)
		}
		if len(d.run.profile.stages) > 0 {
			d.run.profile.save(r)
		}
	})
}

// progress returns where the job is. The caller holds the leader's lock.
func (d *driver) progress(now time.Time) job.Progress {
	s := d.run.current
	if s == nil {
		return job.Progress{}
	}
	d.forecast.update(d.run, now)
	return job.Progress{
		Stage: s.id + 1, Stages: len(d.run.stages), Name: d.run.profile.stage(s.id).Name, Done: s.done, Tasks: s.tasks, Bytes: s.bytes,
		Fraction: math.Floor(d.forecast.fraction*1e4) / 1e4, Left: math.Ceil(d.forecast.left*10) / 10,
	}
}

// keepTimeline saves the job's timeline now and then, if it is too long for the job's record. Calling finish has it
// saved once more, and saving waits for that.
func (d *driver) keepTimeline(saving *sync.WaitGroup) (finish func()) {
	id, finished := d.record.ID, make(chan struct{})
	saving.Go(func() {
		var saved int64
		for last := false; !last; {
			select {
			case <-finished:
				last = true
			case <-time.After(saveInterval):
			}
			var timeline *job.Timeline
			d.step(func(*machine) {
				if p := d.run.profile; p.attempts != saved && !p.timeline.Short() {
					timeline, saved = p.timeline.Clone(), p.attempts
				}
			})
			if timeline != nil {
				d.warn("saving the timeline of job "+id, d.Books.SaveTimeline(d.ctx, id, timeline))
			}
		}
	})
	return func() { close(finished) }
}
