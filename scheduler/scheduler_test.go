package scheduler_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/fetch"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/worker"
	"outcore/internal/exec/budget"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/localbus"
	"outcore/scheduler"
	"outcore/store"
)

// schedule runs a job from its record with one real worker, and returns the record that it ends with.
func schedule(t *testing.T, r job.Record) job.Record {
	bus, records, log := localbus.Start(t), job.NewRecords(kv.Folder(t.TempDir())), slog.New(slog.DiscardHandler)
	r.ID, r.State = "job", job.Running
	r.Spec = job.Spec{Program: "x = arange(100); a = x[x > 89]; b = x[x < 3]; a[a > 95].sum() + b.size", Budget: 1 << 20}
	_, err := records.Open.Put(t.Context(), r.ID, r, kv.Absent)
	require.NoError(t, err)
	w, err := worker.Start(worker.Config{
		Bus: bus, Records: records, Tensors: &fetch.Tensors{Self: "w", Local: store.OpenBlocks(t.TempDir())},
		Budget: budget.Budget{Slots: 2, Task: r.Spec.Budget}, Scratch: t.TempDir(), Alone: true, Log: log,
	})
	require.NoError(t, err)
	ctx, stop := context.WithCancelCause(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		scheduler.Run(ctx, scheduler.Config{Bus: bus, Books: records, Only: "job", Stuck: stop, Leading: &w.Scheduling, Log: log})
	})
	for past := false; !past && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		r, past, _ = records.Get(ctx, "job")
	}
	require.NoError(t, context.Cause(ctx))
	stop(nil)
	running.Wait()
	require.NoError(t, w.Stop())
	return r
}

func TestFactsCountOnlyWithThePlanThatAskedForThem(t *testing.T) {
	first := schedule(t, job.Record{Protocol: job.Protocol})
	require.ElementsMatch(t, []int64{10, 3, 4}, first.Facts)
	for name, test := range map[string]struct {
		record   job.Record
		restarts int
	}{
		"the same plan":              {job.Record{Protocol: job.Protocol, Plan: first.Plan, Facts: first.Facts}, 0},
		"another plan":               {job.Record{Protocol: job.Protocol, Plan: "another", Facts: []int64{3, 10, 1}}, 1},
		"facts that fit no plan":     {job.Record{Protocol: job.Protocol, Plan: "another", Facts: []int64{-1, -1, -1, -1}}, 1},
		"the first release":          {job.Record{Protocol: 1, Facts: []int64{3, 10}}, 1},
		"a restart that was cut off": {job.Record{Protocol: job.Protocol, Restarts: 1}, 1},
	} {
		r := schedule(t, test.record)
		require.Equal(t, job.Done, r.State, "%s: %s", name, r.Error)
		require.Equal(t, []int64{96 + 97 + 98 + 99 + 3}, strided.As[int64](r.Results[0].Elements), name)
		require.Equal(t, test.restarts, r.Restarts, name)
		require.Equal(t, first.Plan, r.Plan, name)
	}
}

func TestAJobOfALaterProtocolIsRefused(t *testing.T) {
	r := schedule(t, job.Record{Protocol: job.Protocol + 1})
	require.True(t, r.Refused)
	require.Contains(t, r.Error, "protocol version")
}

func TestTheStagesOfAGrowingPlanAccountForEveryTask(t *testing.T) {
	r := schedule(t, job.Record{Protocol: job.Protocol})
	var all job.StageWork
	for _, s := range r.Profile.Stages {
		require.NotEmpty(t, s.Name)
		require.Positive(t, s.Seconds)
		require.Equal(t, s.Planned, s.Tasks)
		all.Include(s)
	}
	require.Equal(t, r.Summary.Tasks, all.Tasks)
	require.Equal(t, r.Summary.Traffic, all.Traffic)
	require.Positive(t, all.Spilled)
	require.Positive(t, min(all.Reading, all.Computing, all.Writing, all.Waiting))
	require.Less(t, all.Busy(), 2*r.Profile.Seconds, "it has two slots")
	require.NotEmpty(t, r.Timeline.Lanes)
}
