package scheduler

import (
	"time"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
)

// maxShares is the most pairs of a stage and a worker that are told apart. Later pairs count for job.OtherWorkers.
const maxShares = 1 << 13

// profile keeps account of where a job's time goes. Like the machine, it does no input or output and reads no clock.
type profile struct {
	// seconds is the job's own clock, which shows how long it has computed. It was last set at the time read.
	seconds float64
	read    time.Time

	stages   []*stageProfile // by ID
	unlisted job.StageWork   // of stages that an earlier scheduler did not list, or that the plan no longer has
	workers  map[string]*job.Work
	shares   int
	timeline *job.Timeline
	attempts int64 // that the timeline has been given
}

type stageProfile struct {
	job.StageWork
	workers  map[string]*job.Work
	underWay int
	since    float64 // when underWay was last 0
}

// newProfile returns a profile that goes on from a saved one.
func newProfile(saved job.Profile, timeline *job.Timeline) *profile {
	p := &profile{seconds: saved.Seconds, workers: map[string]*job.Work{}, timeline: timeline}
	for _, w := range saved.Workers {
		p.workers[w.Worker] = &w.Work
	}
	for _, listed := range saved.Stages {
		workers := listed.Workers
		listed.Workers, listed.Planned = nil, 0 // the plan says it again
		if listed.Stage < 1 {
			p.unlisted = listed
			continue
		}
		s := p.stage(listed.Stage - 1)
		s.StageWork = listed
		for _, w := range workers {
			s.workers[w.Worker] = &w.Work
		}
	}
	return p
}

func (p *profile) stage(id int) *stageProfile {
	for len(p.stages) <= id {
		p.stages = append(p.stages, &stageProfile{StageWork: job.StageWork{Stage: len(p.stages) + 1}, workers: map[string]*job.Work{}})
	}
	return p.stages[id]
}

// truncate follows a plan that has replaced all its stages but the first few.
func (p *profile) truncate(kept int) {
	kept = min(kept, len(p.stages))
	for _, s := range p.stages[kept:] {
		s.Planned = 0
		p.unlisted.Include(s.StageWork)
	}
	p.stages = p.stages[:kept]
}

// advance moves the job's clock on, and returns what it shows.
func (p *profile) advance(now time.Time) float64 {
	if !p.read.IsZero() {
		p.seconds += now.Sub(p.read).Seconds()
	}
	p.read = now
	return p.seconds
}

// sent notes that a task of a stage is under way, and settled that it no longer is.
func (p *profile) sent(stage int, now time.Time) {
	s := p.stage(stage)
	if s.underWay++; s.underWay == 1 {
		s.since = p.advance(now)
	}
}

func (p *profile) settled(stage int, now time.Time) {
	s := p.stage(stage)
	if s.underWay--; s.underWay == 0 {
		s.Seconds += p.advance(now) - s.since
	}
}

// retried notes that a task that a worker had or had finished must run again.
func (p *profile) retried(stage int, worker string) { p.add(stage, worker, job.Work{Retries: 1}) }

// attempted notes a task that has just finished or failed. Only the time of a failure counts.
func (p *profile) attempted(result wire.Result, now time.Time) {
	micro := func(seconds float64) int64 { return int64(seconds * 1e6) }
	work, end := job.Work{Times: result.Times}, p.advance(now)
	span := job.Span{
		Start: micro(max(end-work.Busy(), 0)), End: micro(end), Stage: result.Stage + 1,
		Reading: micro(work.Reading), Computing: micro(work.Computing), Writing: micro(work.Writing),
	}
	if result.Failure == nil {
		work.Tasks, work.Traffic, work.Spilled, span.Tasks = 1, result.Traffic, result.Spilled, 1
	} else {
		work.Retries, span.Failed = 1, 1
	}
	p.add(result.Stage, result.Worker, work)
	p.timeline.Add(result.Worker, result.Slot, span)
	p.attempts++
}

func (p *profile) add(stage int, worker string, work job.Work) {
	credit := func(workers map[string]*job.Work, worker string) {
		if workers[worker] == nil {
			workers[worker] = new(job.Work)
		}
		workers[worker].Add(work)
	}
	s := p.stage(stage)
	s.Add(work)
	credit(p.workers, worker)
	if s.workers[worker] == nil {
		if p.shares++; p.shares > maxShares {
			worker = job.OtherWorkers
		}
	}
	credit(s.workers, worker)
}

// save writes the profile into a job's record, with its timeline if that is short.
func (p *profile) save(r *job.Record) {
	var stages []job.StageWork
	for _, s := range p.stages {
		work := s.StageWork
		if s.underWay > 0 {
			work.Seconds += p.seconds - s.since
		}
		if work.Planned > 0 || work.Tasks > 0 {
			stages = append(stages, work)
		}
	}
	workersOf := func(number int) map[string]*job.Work {
		if number == 0 {
			return nil
		}
		return p.stages[number-1].workers
	}
	r.Profile, r.Timeline = job.NewProfile(p.seconds, job.LongestStages(stages, p.unlisted), workersOf, p.workers), nil
	if p.timeline.Short() {
		r.Timeline = p.timeline.Clone()
	}
}
