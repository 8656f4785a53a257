package scheduler

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/wire"
)

// randomPlan returns stages that each read some of the spills before them.
func randomPlan(rng *rand.Rand) []*stage {
	stages := make([]*stage, 1+rng.IntN(8))
	for i := range stages {
		s := &stage{tasks: rng.Int64N(20), spill: i < len(stages)-1 && rng.IntN(4) > 0}
		if s.spill {
			s.taskBytes = 1
		}
		for id, earlier := range stages[:i] {
			if earlier.spill && rng.IntN(2) == 0 {
				s.after = append(s.after, id)
			}
		}
		stages[i] = s
	}
	return stages
}

// consistent compares what a run keeps up to date with what follows from its results.
func (s simulation) consistent(r *run) error {
	read := map[int]bool{}
	var first *stage
	for _, stage := range slices.Backward(r.stages) {
		needed := !stage.complete() && (!stage.spill || read[stage.id])
		ready := needed
		if needed {
			first = stage
			for _, id := range stage.after {
				read[id], ready = true, ready && r.stages[id].complete()
			}
		}
		_, listed := r.position(stage)
		if stage.ready() != ready || listed && !ready {
			return fmt.Errorf("stage %d is ready: %v, and listed: %v; it should be ready: %v", stage.id, stage.ready(), listed, ready)
		}
		if slices.ContainsFunc(stage.holders, func(holder int32) bool { return holder > 0 && s.numbered[holder] == nil }) {
			return fmt.Errorf("stage %d counts a result that a dead worker has", stage.id)
		}
	}
	if first != r.current {
		return fmt.Errorf("the current stage is %v, and should be %v", r.current, first)
	}
	return r.failure
}

func TestEveryJobEndsWhateverIsLost(t *testing.T) {
	for seed := range uint64(300) {
		rng, s := rand.New(rand.NewPCG(seed, 0)), simulate(3, 2)
		var runs []*run
		for i := range 1 + rng.IntN(4) {
			var home func(int, int64) string
			if stretch := rng.Int64N(12); stretch > 0 {
				home = func(stage int, task int64) string { return fmt.Sprint("w", (int64(stage+i)+task/stretch)%4) }
			}
			runs = append(runs, s.startPlan(fmt.Sprint("job", i), home, float64(rng.IntN(40)), randomPlan(rng)))
		}
		damaged := map[wire.TaskID]bool{}
		for step := 0; slices.ContainsFunc(runs, func(r *run) bool { return r.current != nil }); step++ {
			require.Less(t, step, 20000, "seed %d hangs", seed)
			ids := slices.Sorted(maps.Keys(s.workers))
			someone := s.workers[ids[rng.IntN(len(ids))]]
			switch luck := rng.IntN(40); {
			case len(s.outbox) == 0:
				s.pass(wire.Heartbeat, ids...)
			case luck == 0 && step < 300: // a worker dies, and comes back without its disk
				s.remove(someone)
				s.join(someone.ID, 2)
			case luck == 1 && step < 300: // a worker drains while another joins
				beat := someone.Worker
				beat.Draining = true
				s.beat(beat)
				s.join(fmt.Sprint("new", step), 2)
			case luck == 2: // a message is lost
				s.outbox = s.outbox[1:]
			case luck == 3: // a task finds a piece of its input damaged
				task := s.outbox[0].task
				if after := s.find(task.Job).stages[task.Stage].after; len(after) > 0 {
					if piece := (wire.TaskID{Job: task.Job, Stage: after[0]}); !damaged[piece] {
						damaged[piece] = true
						s.answer(0, &wire.Failure{Message: "damaged", Lost: &piece})
					}
				}
			default:
				s.answer(rng.IntN(len(s.outbox)), nil)
			}
			for _, r := range runs {
				require.NoError(t, s.consistent(r), "seed %d, step %d, %s", seed, step, r.id)
			}
		}
	}
}

func TestAWorkerIsGivenUpWhileTwoJobsHaveTasksPlacedWithIt(t *testing.T) {
	s := simulate(2, 1)
	home := func(int, int64) string { return "w1" }
	a, b := s.start("a", home, 10), s.start("b", home, 10)
	s.remove(s.workers["w1"])
	for len(s.outbox) > 0 {
		s.answer(0, nil)
	}
	require.Nil(t, a.current)
	require.Nil(t, b.current)
}

func TestIndependentStagesFillFreeSlotsInOrder(t *testing.T) {
	s := simulate(1, 3)
	s.startPlan("a", nil, 0, []*stage{{tasks: 1, spill: true}, {tasks: 9, after: []int{0}}, {tasks: 2}, {tasks: 9}})
	sent := func() (stages []int) {
		for _, d := range s.outbox {
			stages = append(stages, d.task.Stage)
		}
		return stages
	}
	require.Equal(t, []int{0, 2, 2, 3, 3}, sent())
	s.answer(0, nil)
	s.answer(0, nil)
	require.Equal(t, []int{2, 3, 3, 1, 1}, sent(), "an earlier stage goes first once its input is complete")
}

func TestStagesThatRunAheadTakeBoundedScratch(t *testing.T) {
	const tasks, limit = 10, 4
	var stages []*stage
	for chain := range 20 {
		stages = append(stages, &stage{tasks: tasks, spill: true, taskBytes: 1}, &stage{tasks: 1, after: []int{2 * chain}})
	}
	rng, s := rand.New(rand.NewPCG(1, 0)), simulate(8, 8)
	r := s.startPlan("a", nil, limit, stages)
	var peak int64
	for r.current != nil {
		s.answer(rng.IntN(len(s.outbox)), nil)
		var held int64
		for _, stage := range stages {
			held += stage.done * int64(stage.taskBytes)
		}
		peak = max(peak, held)
	}
	require.EqualValues(t, tasks+limit, peak)
	require.Len(t, r.forget, 20)
}

// BenchmarkManyStages should take as long for a stage whatever their number.
func BenchmarkManyStages(b *testing.B) {
	for _, count := range []int{2000, 20000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				var stages []*stage
				for chain := range count / 2 {
					stages = append(stages, &stage{tasks: 3, spill: true, taskBytes: 1}, &stage{tasks: 1, after: []int{2 * chain}})
				}
				s := simulate(4, 4)
				for r := s.startPlan("a", func(int, int64) string { return "w0" }, 1e6, stages); r.current != nil; {
					s.answer(0, nil)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/stage")
		})
	}
}
