package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/execute"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/spill"
	"outcore/internal/format"
	"outcore/store"
)

// errStale says that a task is of a job that has ended here, or from a scheduler that has been replaced.
var errStale error = &wire.Failure{Message: "the job has moved on", Unreachable: true}

// openJob is one job's plan and open files in a worker.
type openJob struct {
	w        *Worker
	id       string
	spec     job.Spec
	restarts int
	opened   time.Time
	ctx      context.Context
	cancel   func()
	epoch    atomic.Int64
	plan     atomic.Pointer[derivedPlan]
	// spare ends when the job is sealed. Any task that is still here then has lost its race with another worker.
	spare   atomic.Pointer[stoppable]
	inputs  *execute.Inputs
	sinks   execute.Sinks
	scratch *spill.Scratch
	// busy is held for reading by each task, and for writing to change the plan, to seal or to close.
	busy sync.RWMutex

	mu     sync.Mutex
	moves  [2]int64 // the epoch and count of moves that places is good for
	places map[int]store.Holders

	// These belong to the worker's lock.
	work       job.Work
	stageNames map[int]string // of the stages that it has run tasks of
}

type stoppable struct {
	ctx  context.Context
	stop func()
}

// derivedPlan is a plan that is known to be the scheduler's.
type derivedPlan struct {
	*exec.Plan
	fingerprint string
	facts       int // how many it was derived with
}

func (w *Worker) scratchOf(r *job.Record) string {
	if w.Alone {
		return filepath.Join(cmp.Or(r.Spec.Scratch, w.Scratch), r.ID)
	}
	return filepath.Join(w.Scratch, r.ID)
}

func (w *Worker) open(r *job.Record) (*openJob, error) {
	j := &openJob{w: w, id: r.ID, spec: r.Spec, restarts: r.Restarts, opened: time.Now(), stageNames: map[int]string{}}
	j.ctx, j.cancel = context.WithCancel(w.ctx)
	var err error
	if j.inputs, err = execute.OpenInputs(j.ctx, &j.spec, w.Records.Catalog, w.Tensors); err != nil {
		j.cancel()
		return nil, err
	}
	if j.scratch, err = spill.Open(w.scratchOf(r)); err != nil {
		j.cancel()
		j.inputs.Close()
		return nil, fmt.Errorf("making room for spills: %w", err)
	}
	return j, nil
}

func (j *openJob) close() {
	j.cancel()
	j.busy.Lock()
	defer j.busy.Unlock()
	_ = j.sinks.Close()
	j.flushBlocks()
	j.inputs.Close()
	j.scratch.Close()
}

// flushBlocks waits for the blocks that are on their way to the disk, so that the journal has their tasks.
func (j *openJob) flushBlocks() {
	plan := j.plan.Load()
	for i := 0; plan != nil && i < len(plan.Stages); i++ {
		if stage := plan.Stages[i]; stage.Role == exec.Outputs && j.spec.Outputs[stage.Index].Version != "" {
			m := j.spec.Manifest(stage)
			for tile := range m.Shards { // the first tiles are in one shard each
				_ = j.w.Tensors.Local.Pending(&m, tile).Flush() // a task whose write fails is not in the journal
			}
		}
	}
}

// prepare plans the job with the facts so far, and lists the tasks that this worker has finished of that plan.
func (j *openJob) prepare(r *job.Record) (reply wire.Reply, err error) {
	plan := j.plan.Load()
	if overtaken := r.Epoch < j.epoch.Load() || plan != nil && len(r.Facts) < plan.facts; overtaken {
		return reply, errStale
	}
	j.epoch.Store(r.Epoch)
	if spare := j.spare.Load(); spare == nil || spare.ctx.Err() != nil {
		ctx, stop := context.WithCancel(j.ctx)
		j.spare.Store(&stoppable{ctx, stop})
	}
	if plan == nil || plan.fingerprint != r.Plan {
		if plan, err = j.replan(r); err != nil {
			return reply, err
		}
	}
	reply.Finished = map[int][][2]int64{}
	for _, stage := range plan.Stages {
		if stage.Leader() != stage { // the journal has its tasks under its leader
			continue
		}
		finished := j.scratch.Finished(stage.ID)
		for _, member := range stage.Together() {
			if member.Role == exec.Outputs && !j.recover(member, finished) {
				finished, err = nil, errors.Join(err, j.forget(stage.ID))
			}
		}
		var runs [][2]int64
		for _, task := range finished {
			if last := len(runs) - 1; last >= 0 && runs[last][1] == task {
				runs[last][1]++
			} else {
				runs = append(runs, [2]int64{task, task + 1})
			}
		}
		if runs != nil {
			reply.Finished[stage.ID] = runs
		}
	}
	return reply, err
}

// replan derives the job's plan, and takes it up if it is the one that the record names.
func (j *openJob) replan(r *job.Record) (*derivedPlan, error) {
	plan, _, err := j.spec.Compile(r.Facts)
	if err != nil {
		return nil, err
	}
	derived := exec.FingerprintOf(plan)
	if derived.Plan != r.Plan {
		return nil, fault.Refusef("worker %s plans the job differently from the scheduler (%.8s, and not %.8s); run one build of outcore everywhere",
			j.w.Tensors.Self, derived.Plan, r.Plan)
	}
	for i := range derived.Stages {
		derived.Stages[i] += fmt.Sprint("-", r.Restarts)
	}
	j.busy.Lock()
	defer j.busy.Unlock()
	if err := j.scratch.Adopt(derived.Stages); err != nil {
		j.plan.Store(nil)
		return nil, fmt.Errorf("writing the job's journal: %w", err)
	}
	j.w.mu.Lock()
	clear(j.stageNames) // their numbers may stand for other stages now
	j.w.mu.Unlock()
	j.plan.Store(&derivedPlan{plan, derived.Plan, len(r.Facts)})
	return j.plan.Load(), nil
}

// together returns the stages that run together with one, the leader first.
func (j *openJob) together(stage int) (ids []int) {
	plan := j.plan.Load()
	if plan == nil || stage < 0 || stage >= len(plan.Stages) {
		return []int{stage}
	}
	for _, member := range plan.Stages[stage].Together() {
		ids = append(ids, member.ID)
	}
	return ids
}

// forget deletes the spills and the finished tasks of a stage, and of those that run together with it.
func (j *openJob) forget(stage int) (err error) {
	for _, id := range j.together(stage) {
		err = errors.Join(err, j.scratch.Forget(id))
	}
	return err
}

// recover opens again what finished tasks wrote of an output, perhaps in an earlier process. It reports false if that
// is gone.
func (j *openJob) recover(stage *exec.Stage, finished []int64) bool {
	if j.spec.Outputs[stage.Index].Version == "" {
		return len(finished) == 0 || j.spec.Draft(j.id, stage).Started(j.ctx)
	}
	m := j.spec.Manifest(stage)
	if slices.ContainsFunc(finished, func(tile int64) bool { return j.w.Tensors.Local.Recover(&m, tile) != nil }) {
		_ = j.w.Tensors.Local.Drop(m.Version) // if this fails, so will the tasks, with the cause
		return false
	}
	return true
}

// seal syncs what this worker wrote of the outputs.
func (j *openJob) seal() (err error) {
	if spare := j.spare.Load(); spare != nil {
		spare.stop()
	}
	j.busy.Lock()
	defer j.busy.Unlock()
	plan := j.plan.Load()
	if plan == nil {
		return errStale
	}
	var drafts []format.Draft
	for _, stage := range plan.Stages {
		if stage.Role != exec.Outputs {
			continue
		}
		if version := j.spec.Outputs[stage.Index].Version; version != "" {
			err = errors.Join(err, j.w.Tensors.Local.Seal(version))
		} else if draft := j.spec.Draft(j.id, stage); stage.Tasks() > 0 && !draft.Started(j.ctx) {
			err = errors.Join(err, fmt.Errorf("%s, which was to become %s, has been deleted", draft.Temporary(), draft.Path))
		} else {
			drafts = append(drafts, draft)
		}
	}
	return errors.Join(err, j.sinks.Sync(j.ctx, drafts))
}
