package scheduler

import (
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
)

// simulation is a machine and workers that do as a test says.
type simulation struct{ *machine }

func simulate(workers, slots int) simulation {
	s := simulation{newMachine(time.Unix(0, 0))}
	for i := range workers {
		s.join(fmt.Sprint("w", i), slots)
	}
	return s
}

func (s simulation) join(id string, slots int) {
	s.beat(wire.Worker{ID: id, Instance: id, Protocol: job.Protocol, Slots: slots})
	for _, r := range slices.Clone(s.runs) {
		s.enrol(r, s.workers[id], nil)
		s.replan(r)
	}
}

// start adds a job whose stages each read the spill of the one before.
func (s simulation) start(id string, home func(int, int64) string, tasks ...int64) *run {
	var stages []*stage
	for i, count := range tasks {
		stages = append(stages, &stage{tasks: count, spill: i < len(tasks)-1, after: []int{i - 1}[:min(i, 1)]})
	}
	return s.startPlan(id, home, 0, stages)
}

// startPlan adds a job of any stages, which it numbers.
func (s simulation) startPlan(id string, home func(int, int64) string, aheadLimit float64, stages []*stage) *run {
	r := newRun(id, 1)
	r.stages, r.aheadLimit = stages, aheadLimit
	for i, stage := range stages {
		stage.id, stage.holders = i, make([]int32, stage.tasks)
	}
	if r.home, r.started = home, true; home == nil {
		r.home = func(int, int64) string { return "" }
	}
	s.add(r)
	for _, w := range s.workers {
		s.enrol(r, w, nil)
	}
	s.replan(r)
	return r
}

// answer takes the ith task that has been sent, and has its worker report on it.
func (s simulation) answer(i int, failure *wire.Failure) (delivery, bool) {
	d := s.outbox[i]
	s.outbox = slices.Delete(s.outbox, i, i+1)
	return d, s.result(wire.Result{TaskID: d.task.TaskID, Worker: d.to.ID, Instance: d.to.Instance, Failure: failure})
}

// pass lets time pass, in which some workers say that they run nothing.
func (s simulation) pass(d time.Duration, beating ...string) {
	s.now = s.now.Add(d)
	for _, id := range beating {
		s.beat(s.workers[id].Worker)
	}
	s.tick()
}

func TestASilentWorkersTasksMoveAfterItsLife(t *testing.T) {
	s := simulate(2, 1)
	r := s.start("a", nil, 2)
	s.answer(slices.IndexFunc(s.outbox, func(d delivery) bool { return d.to.ID == "w0" }), nil)
	s.pass(wire.TTL, "w0")
	require.Len(t, s.outbox, 1)
	s.pass(wire.Heartbeat, "w0")
	_, counted := s.answer(0, nil)
	require.False(t, counted, "a worker that has been given up is not believed")
	d, counted := s.answer(0, nil)
	require.True(t, counted)
	require.Equal(t, "w0", d.to.ID)
	require.Nil(t, r.current)
}

func TestRetriesThatComeEarlyDoNotUseUpAnUnreachableWorkersTime(t *testing.T) {
	s := simulate(1, 1)
	r := s.start("a", nil, 1)
	for range 100 {
		s.answer(0, &wire.Failure{Message: "restarting", Unreachable: true})
		s.replan(r) // as when a worker joins
		require.NoError(t, r.failure)
	}
	s.answer(0, nil)
	require.Nil(t, r.current)
}

func TestAFailingTaskEndsItsJobWithItsCause(t *testing.T) {
	for attempts, failure := range map[int]wire.Failure{maxAttempts: {Message: "bad"}, int(maxUnreachable/retryDelay) + 1: {Message: "bad", Unreachable: true}} {
		s := simulate(1, 1)
		r := s.start("a", nil, 1)
		for range attempts {
			require.NoError(t, r.failure)
			s.answer(0, &failure)
			s.pass(retryDelay, "w0")
		}
		require.EqualError(t, r.failure, "bad")
		require.Empty(t, s.outbox)
	}
}

func TestOnlyALostPieceIsComputedAgain(t *testing.T) {
	s := simulate(1, 1)
	s.start("a", nil, 3, 1)
	for range 3 {
		s.answer(0, nil)
	}
	lost := wire.TaskID{Job: "a", Stage: 0, Number: 1}
	s.answer(0, &wire.Failure{Message: "damaged", Lost: &lost})
	require.Len(t, s.outbox, 1)
	d, _ := s.answer(0, nil)
	require.Equal(t, lost, d.task.TaskID)
	require.Equal(t, 1, s.outbox[0].task.Stage)
}

func TestJobsShareWorkersEvenly(t *testing.T) {
	s := simulate(2, 2)
	s.start("large", nil, 100000)
	small, answered := s.start("small", nil, 20), 0
	for ; small.current != nil; answered++ {
		s.answer(0, nil)
	}
	require.Less(t, answered, 2*20+2*6)
}

func TestTasksStayAtHomeUnlessHelpPays(t *testing.T) {
	for pace, helped := range map[time.Duration]bool{time.Millisecond: false, time.Second: true} {
		s, workers := simulate(2, 1), map[string]bool{}
		for r := s.start("a", func(int, int64) string { return "w1" }, 50); r.current != nil; {
			d, _ := s.answer(0, nil)
			workers[d.to.ID] = true
			s.pass(pace, "w0", "w1")
		}
		require.Equal(t, helped, workers["w0"], "with tasks of %v", pace)
	}
}

// BenchmarkAMillionTasks drives 1,000 workers of 8 slots. It encodes each task and decodes each result, as a scheduler
// does, and leaves out NATS.
func BenchmarkAMillionTasks(b *testing.B) {
	const tasks = 1000000
	var before, during runtime.MemStats
	for b.Loop() {
		runtime.GC()
		runtime.ReadMemStats(&before)
		s := simulate(1000, 8)
		r := s.start("a", func(_ int, task int64) string { return fmt.Sprint("w", task/1000) }, tasks)
		for done := 1; r.current != nil; done++ {
			d, result := s.outbox[0], wire.Result{}
			s.outbox = s.outbox[1:]
			require.NotEmpty(b, wire.Encode(d.task))
			require.NoError(b, json.Unmarshal(wire.Encode(wire.Result{TaskID: d.task.TaskID, Worker: d.to.ID, Instance: d.to.Instance}), &result))
			if s.result(result); done%8000 == 0 { // a second has passed, if a task takes one
				for _, w := range s.workers {
					beat := w.Worker
					beat.Running = slices.Collect(maps.Keys(w.running))
					s.beat(beat)
				}
				s.pass(time.Second)
			}
			if done == tasks/2 {
				runtime.GC()
				runtime.ReadMemStats(&during)
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N)/tasks, "µs/task")
	b.ReportMetric(float64(during.HeapAlloc-before.HeapAlloc)/(1<<20), "MiB")
}
