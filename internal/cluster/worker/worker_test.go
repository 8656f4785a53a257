package worker

import (
	"log/slog"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/cluster/fetch"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/budget"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/localbus"
	"outcore/store"
)

// scene is a worker, for which the test stands in as the scheduler of the job "job".
type scene struct {
	*Worker
	t      *testing.T
	record job.Record
}

func newScene(t *testing.T) *scene {
	s, values := &scene{t: t}, kv.Folder(t.TempDir())
	_, err := kv.Table[string]{Store: values, Kind: "cluster"}.Put(t.Context(), "id", "ours", kv.Absent)
	require.NoError(t, err)
	config := Config{
		Bus: localbus.Start(t), Records: job.NewRecords(values), Tensors: &fetch.Tensors{Self: "w", Local: store.OpenBlocks(t.TempDir())},
		Budget: budget.Budget{Slots: 1, Task: 1 << 20}, Scratch: t.TempDir(), Cluster: "ours", Alone: true, Log: slog.New(slog.DiscardHandler),
	}
	spec := job.Spec{Program: "arange(10**5)", Budget: 1 << 20, Outputs: []job.Output{{Tensor: "x", Version: "job-0"}}}
	require.NoError(t, config.Records.Create(t.Context(), "job", spec))
	s.Worker, err = Start(config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Stop() })
	s.change(func(*job.Record) {})
	return s
}

// change changes the job's record, and gives it the fingerprint of its plan if it has none.
func (s *scene) change(do func(*job.Record)) {
	var err error
	s.record, err = s.Records.Change(s.t.Context(), "job", func(r *job.Record) error {
		do(r)
		plan, _, err := r.Spec.Compile(r.Facts)
		if r.Plan == "" && err == nil {
			r.Plan = exec.FingerprintOf(plan).Plan
		}
		return err
	})
	require.NoError(s.t, err)
}

func (s *scene) prepare() (map[int][][2]int64, error) {
	reply, err := s.Bus.Send(s.t.Context(), "w", wire.Command{Verb: wire.Prepare, Job: "job", Epoch: s.record.Epoch})
	return reply.Finished, err
}

func (s *scene) finished() map[int][][2]int64 {
	finished, err := s.prepare()
	require.NoError(s.t, err)
	return finished
}

func (s *scene) run(number, epoch int64, plan string) error {
	s.mu.Lock()
	j := s.jobs["job"]
	s.mu.Unlock()
	return j.run(wire.Task{TaskID: wire.TaskID{Job: "job", Number: number}, Epoch: epoch, Plan: plan}, &wire.Result{})
}

func TestAWorkerThatPlansDifferentlyRunsNothing(t *testing.T) {
	s := newScene(t)
	s.change(func(r *job.Record) { r.Plan = "another" })
	_, err := s.prepare()
	require.ErrorContains(t, err, "worker w plans the job differently")
	require.True(t, fault.IsRefusal(err))
	require.ErrorIs(t, s.run(0, 0, "another"), errStale)
}

func TestATaskOfAnotherPlanOrAnEarlierSchedulerIsNotRun(t *testing.T) {
	s := newScene(t)
	s.change(func(r *job.Record) { r.Epoch = 2 })
	require.Empty(t, s.finished())
	require.ErrorIs(t, s.run(0, 2, "another"), errStale)
	require.ErrorIs(t, s.run(0, 1, s.record.Plan), errStale)
	require.ErrorContains(t, s.run(99, 2, s.record.Plan), "the plan has no task 99")
	require.Empty(t, s.finished())
}

func TestFinishedTasksOutliveTheProcessButNotARestartOfTheJob(t *testing.T) {
	s := newScene(t)
	require.Empty(t, s.finished())
	for number := range int64(2) {
		require.NoError(t, s.run(number, 0, s.record.Plan))
	}
	require.NoError(t, s.Stop())
	var err error
	s.Worker, err = Start(s.Config)
	require.NoError(t, err)
	require.Equal(t, map[int][][2]int64{0: {{0, 2}}}, s.finished())

	s.change((*job.Record).Restart) // as if this worker had missed the command to pause
	require.Empty(t, s.finished())
	require.NoError(t, s.run(0, 0, s.record.Plan))
	require.DirExists(t, s.Tensors.Local.Folder(s.record.Spec.Outputs[0].Version))
}

func TestOnlyItsOwnClustersRecordsMakeAWorkerDeleteBlocks(t *testing.T) {
	s := newScene(t)
	m := store.NewManifest("unknown", chunk.Uint8, chunk.Shape{1}, chunk.Shape{1}, chunk.Shape{1})
	block, err := store.EncodeBlock(make([]byte, store.BlockRoom(1)), m.DType, 0, strided.Dense([]byte{1}, 1, m.Shape))
	require.NoError(t, err)
	require.NoError(t, s.Tensors.Local.Put(&m, 0, block))
	s.Cluster = "lost"
	require.ErrorContains(t, s.reconcile(), "restart this worker")
	require.DirExists(t, s.Tensors.Local.Folder(m.Version))
	s.Cluster = "ours"
	require.NoError(t, s.reconcile())
	require.NoDirExists(t, s.Tensors.Local.Folder(m.Version))
}

func TestAWorkerLogsAJobsStartStagesAndEnd(t *testing.T) {
	s := newScene(t)
	var log strings.Builder
	s.Log = slog.New(slog.NewTextHandler(&log, nil))
	s.finished()
	for number := range int64(2) {
		require.NoError(t, s.run(number, 0, s.record.Plan))
	}
	s.change(func(r *job.Record) { r.State = job.Cancelled })
	require.NoError(t, s.release(&s.record))
	require.Regexp(t, `^.*"job started" job=job\n.*"stage started" job=job stage=1 stages=1 name=\w+.*\n.*"job ended here" job=job state=cancelled .*\n$`, log.String())
}

func TestAHeartbeatHasTheWorkersLoad(t *testing.T) {
	s := newScene(t)
	s.mu.Lock()
	s.count(nil, &wire.Result{Traffic: job.Traffic{Read: 1 << 30}}, nil)
	s.mu.Unlock()
	require.NoError(t, s.beat(false))
	workers, err := s.Bus.Alive(t.Context())
	require.NoError(t, err)
	w := workers[0]
	require.Greater(t, w.Disk, w.FreeDisk)
	require.Positive(t, w.ReadRate)
	require.Equal(t, []int64{0, 1}, []int64{w.WriteRate, w.TasksDone})
	require.Equal(t, runtime.GOOS == "linux", w.Resident > 1<<20)
}
