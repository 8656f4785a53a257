package scheduler

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/wire"
)

// answerAll has the workers other than one answer all that they are sent.
func (s simulation) answerAll(except string) {
	for {
		i := slices.IndexFunc(s.outbox, func(d delivery) bool { return d.to.ID != except })
		if i < 0 {
			return
		}
		s.now = s.now.Add(10 * time.Millisecond)
		s.answer(i, nil)
	}
}

func TestASlowWorkersTasksAlsoRunElsewhereAndTheFirstResultCounts(t *testing.T) {
	for _, racing := range []bool{true, false} {
		s := simulate(2, 1)
		r := s.startPlan("a", func(_ int, task int64) string { return []string{"w0", "w1"}[task/10] }, 0, []*stage{{tasks: 20, racing: racing}})
		for range 4 {
			s.answerAll("w1")
			s.pass(300 * time.Millisecond)
		}
		require.Len(t, s.outbox, 2, "those of the slow worker")
		require.Equal(t, racing, r.current == nil)
		for len(s.outbox) > 0 {
			_, counted := s.answer(0, nil)
			require.Equal(t, !racing, counted)
		}
		require.Zero(t, s.workers["w1"].load())
		require.Zero(t, r.running)
		require.Empty(t, r.twins)
	}
}

func TestATaskThatIsLateAwayFromItsInputAlsoRunsBesideIt(t *testing.T) {
	s := simulate(6, 1)
	home := func(_ int, task int64) string { return fmt.Sprint("w", task) }
	r := s.startPlan("a", home, 0, []*stage{{tasks: 6, racing: true}})
	s.answerAll("w0")
	r.home = func(int, int64) string { return "w4" }
	s.pass(time.Second)
	require.Len(t, s.outbox, 2)
	require.Equal(t, "w4", s.outbox[1].to.ID)
}

func TestATaskThatRunsTwiceOutlivesEitherWorker(t *testing.T) {
	for _, lost := range []string{"w0", "w1"} {
		s := simulate(2, 1)
		r := s.startPlan("a", nil, 0, []*stage{{tasks: 2, racing: true}})
		s.answerAll("w1")
		s.pass(time.Second)
		require.Len(t, r.twins, 1)
		s.remove(s.workers[lost])
		s.answerAll(lost)
		require.Nil(t, r.current)
		require.Zero(t, r.running)
	}
}

func TestAWorkerWithANearlyFullDiskGetsTasksOnlyIfNoOtherCan(t *testing.T) {
	s := simulate(2, 1)
	s.workers["w0"].Full = true
	s.start("a", func(int, int64) string { return "w0" }, 50)
	d, _ := s.answer(0, nil)
	s.answerAll("w0")
	require.Equal(t, "w1", d.to.ID)
	require.Empty(t, s.outbox)

	s.workers["w1"].Full = true
	s.start("b", nil, 50)
	require.Len(t, s.outbox, 4)
}

func TestAJobGoesOnWithoutAWorkerThatIsCutOffFromOthers(t *testing.T) {
	for dismissed, cutOff := range map[string][]string{"w1": {"w1"}, "w0": {"w1", "w2"}} {
		s := simulate(3, 1)
		r := s.start("a", nil, 3, 600)
		for turn := 0; r.current != nil && r.failure == nil; turn++ {
			var failure *wire.Failure
			if d := s.outbox[0]; d.task.Stage == 1 && slices.Contains(cutOff, d.to.ID) && slices.Contains(r.stages[0].holders, s.workers["w0"].number) {
				failure = &wire.Failure{Message: "no route", Unreachable: true, Peer: "w0"}
			}
			s.answer(0, failure)
			s.pass(100*time.Millisecond, "w0", "w1", "w2")
		}
		require.NoError(t, r.failure)
		require.Len(t, r.members, 2)
		require.False(t, r.members[s.workers[dismissed]])
	}
}
