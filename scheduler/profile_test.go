package scheduler

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
)

// finish lets some time pass, and has the first task that was sent report that it read for a quarter of that.
func (s simulation) finish(took time.Duration) {
	d := s.outbox[0]
	s.outbox, s.now = s.outbox[1:], s.now.Add(took)
	s.result(wire.Result{
		TaskID: d.task.TaskID, Worker: d.to.ID, Instance: d.to.Instance, Traffic: job.Traffic{Read: 10, Written: 4}, Spilled: 3,
		Times: job.Times{Reading: took.Seconds() / 4, Computing: took.Seconds() * 3 / 4},
	})
}

func saved(p *profile) (r job.Record) {
	p.save(&r)
	return r
}

func TestEachStageHasItsOwnTimeAndWork(t *testing.T) {
	s := simulate(1, 1)
	r := s.start("a", nil, 2, 1)
	s.finish(time.Second)
	s.answer(0, &wire.Failure{Message: "once"})
	s.finish(time.Second)
	s.finish(4 * time.Second)
	first := job.Work{Tasks: 2, Retries: 1, Traffic: job.Traffic{Read: 20, Written: 8}, Spilled: 6, Times: job.Times{Reading: 0.5, Computing: 1.5}}
	second := job.Work{Tasks: 1, Traffic: job.Traffic{Read: 10, Written: 4}, Spilled: 3, Times: job.Times{Reading: 1, Computing: 3}}
	record := saved(r.profile)
	require.Equal(t, []job.StageWork{
		{Stage: 1, Seconds: 2, Work: first, Workers: []job.WorkerWork{{Worker: "w0", Work: first}}},
		{Stage: 2, Seconds: 4, Work: second, Workers: []job.WorkerWork{{Worker: "w0", Work: second}}},
	}, record.Profile.Stages)
	require.Equal(t, 6.0, record.Profile.Seconds)
	spans := record.Timeline.Lanes[0].Spans
	require.EqualValues(t, 1, spans[1].Failed)
	require.Equal(t, job.Span{Start: 2e6, End: 6e6, Stage: 2, Tasks: 1, Reading: 1e6, Computing: 3e6}, spans[3])

	resumed := newProfile(record.Profile, record.Timeline)
	resumed.advance(s.now.Add(time.Hour))
	require.Equal(t, record, saved(resumed), "the time in which a job is interrupted does not count")
}

func TestWhatALostWorkerHadCountsAsItsRetries(t *testing.T) {
	s := simulate(1, 1)
	r := s.start("a", nil, 4, 1)
	s.finish(time.Second)
	s.outbox = nil
	s.remove(s.workers["w0"])
	s.join("w1", 1)
	for len(s.outbox) > 0 {
		s.finish(time.Second)
	}
	workers := saved(r.profile).Profile.Stages[0].Workers
	require.Equal(t, []int64{1, 3, 4, 0}, []int64{workers[0].Tasks, workers[0].Retries, workers[1].Tasks, workers[1].Retries})
}

func TestAProfileStaysSmallAndAddsUp(t *testing.T) {
	const stages, workers, slow = 3000, 1000, 1234
	p, now := newProfile(job.Profile{}, new(job.Timeline)), time.Unix(0, 0)
	for i := range stages * 10 {
		result := wire.Result{TaskID: wire.TaskID{Stage: i / 10}, Worker: fmt.Sprint("worker", i%workers), Times: job.Times{Computing: 1.0 / 3}}
		p.sent(result.Stage, now)
		if now = now.Add(time.Second / 3); result.Stage == slow {
			now = now.Add(time.Second)
		}
		p.settled(result.Stage, now)
		p.attempted(result, now)
	}
	record := saved(p)
	text, err := json.Marshal(record)
	require.NoError(t, err)
	require.Less(t, len(text), 64<<10)
	require.True(t, slices.ContainsFunc(record.Profile.Stages, func(s job.StageWork) bool { return s.Stage == slow+1 }))
	require.Equal(t, "2952 other stages", record.Profile.Stages[len(record.Profile.Stages)-1].Name)
	tasksOf := func(workers []job.WorkerWork) (tasks int64) {
		for _, w := range workers {
			tasks += w.Tasks
		}
		return tasks
	}
	for _, profile := range []job.Profile{record.Profile, saved(newProfile(record.Profile, new(job.Timeline))).Profile} {
		var tasks int64
		for _, s := range profile.Stages {
			if tasks += s.Tasks; s.Stage > 0 {
				require.Equal(t, s.Tasks, tasksOf(s.Workers))
			}
		}
		require.EqualValues(t, stages*10, tasks)
		require.Equal(t, tasks, tasksOf(profile.Workers))
	}
}

func TestTheForecastCoversTheWholeJob(t *testing.T) {
	s := simulate(1, 1)
	r := s.start("a", nil, 10, 10, 10)
	for i, weight := range []float64{1, 3, 1} { // the last is slower than its weight says
		r.stages[i].taskWeight = weight
	}
	var f forecast
	f.update(r, s.now)
	require.Zero(t, f.fraction)
	require.Zero(t, f.left)
	for task := range 30 {
		before := f.fraction
		s.finish([]time.Duration{1, 3, 5}[task/10] * time.Second)
		f.update(r, s.now)
		require.Greater(t, f.fraction, before)
		if want, checked := map[int][2]float64{4: {0.1, 45}, 14: {0.5, 25}}[task]; checked {
			require.InDeltaSlice(t, want[:], []float64{f.fraction, f.left}, 1e-6)
		} else if task == 24 {
			require.InDelta(t, 25, f.left, 1e-6)
		}
	}
	require.InDelta(t, 1, f.fraction, 1e-9)
}

func TestAPlanThatWillGrowHasNoEnd(t *testing.T) {
	s := simulate(1, 1)
	r := s.start("a", nil, 2)
	r.partial, r.stages[0].taskWeight = true, 1
	var f forecast
	for f.update(r, s.now); len(s.outbox) > 0; f.update(r, s.now) {
		s.finish(time.Second)
	}
	require.InDelta(t, 0.5, f.fraction, 1e-9)
	require.Zero(t, f.left)
}
