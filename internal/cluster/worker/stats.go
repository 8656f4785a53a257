package worker

import (
	"errors"
	"log/slog"
	"maps"
	"time"

	"outcore/internal/base/host"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
)

// Stats counts what a worker has done.
type Stats struct {
	job.Traffic
	job.Times
	Done, Failed  int64
	Running, Jobs int
}

// Stats returns the counts so far.
func (w *Worker) Stats() Stats {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Stats{
		Traffic: w.total.Traffic, Times: w.total.Times, Done: w.total.Tasks, Failed: w.total.Retries, Running: len(w.running), Jobs: len(w.jobs),
	}
}

// maxStageNames is how many names of stages a worker tells apart. Later ones count as otherStages.
const (
	maxStageNames = 100
	otherStages   = "other"
)

// StageWork returns what the worker has done, by the names of the stages. Its retries are the attempts that failed here.
func (w *Worker) StageWork() map[string]job.Work {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.byStage)
}

// count adds a task's outcome to the worker's counts and to those of its job, which may be nil. The caller holds w.mu.
func (w *Worker) count(j *openJob, result *wire.Result, err error) {
	work := job.Work{Traffic: result.Traffic, Spilled: result.Spilled, Times: result.Times}
	if err == nil {
		work.Tasks = 1
	} else if !errors.Is(err, errStale) {
		work.Retries = 1
		w.Log.Warn("task failed", "job", result.Job, "stage", result.Stage, "task", result.Number, "error", err)
	}
	if w.total.Add(work); j == nil {
		return
	}
	j.work.Add(work)
	name, started := j.stageNames[result.Stage]
	if !started {
		return
	} else if _, known := w.byStage[name]; !known && len(w.byStage) >= maxStageNames {
		name = otherStages
	}
	work.Add(w.byStage[name])
	w.byStage[name] = work
}

// noteStage logs the first task that this worker runs of a stage.
func (j *openJob) noteStage(plan *derivedPlan, id int) {
	j.w.mu.Lock()
	defer j.w.mu.Unlock()
	if _, started := j.stageNames[id]; !started {
		j.stageNames[id] = job.StageName(plan.Stages[id])
		j.w.Log.Info("stage started", "job", j.id, "stage", id+1, "stages", len(plan.Stages), "name", j.stageNames[id], "tasks", plan.Stages[id].Tasks())
	}
}

// logEnd logs this worker's part in a job that it has closed.
func (j *openJob) logEnd(state string) {
	j.w.mu.Lock()
	work := j.work
	j.w.mu.Unlock()
	seconds := func(key string, value float64) slog.Attr { return slog.Float64(key, float64(int64(value*1e3))/1e3) }
	j.w.Log.Info("job ended here", "job", j.id, "state", state, seconds("seconds", time.Since(j.opened).Seconds()),
		"tasks", work.Tasks, "failed", work.Retries, "bytes_read", work.Read, "bytes_written", work.Written,
		seconds("reading", work.Reading), seconds("computing", work.Computing), seconds("writing", work.Writing), seconds("waiting", work.Waiting))
}

// sample is a worker's counts at some time.
type sample struct {
	at   time.Time
	work job.Work
}

// rateWindow is how many heartbeats a worker's rates are averaged over.
const rateWindow = 3

// load returns what a heartbeat says of the worker's use of its machine.
func (w *Worker) load(disk host.Disk) wire.Load {
	load := wire.Load{Resident: host.Resident(), Disk: disk.Size}
	w.mu.Lock()
	defer w.mu.Unlock()
	now := sample{time.Now(), w.total}
	w.samples = append(w.samples[max(len(w.samples)-rateWindow, 0):], now)
	then := w.samples[0]
	if seconds := now.at.Sub(then.at).Seconds(); seconds > 0 {
		load.ReadRate = int64(float64(now.work.Read-then.work.Read) / seconds)
		load.WriteRate = int64(float64(now.work.Written-then.work.Written) / seconds)
	}
	load.TasksDone = now.work.Tasks
	return load
}
