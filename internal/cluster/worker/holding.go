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

	"outcore/internal/base/fault"
	"outcore/internal/base/meter"
	"outcore/internal/base/paged"
	"outcore/internal/cluster/execute"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/peer"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/spill"
	"outcore/internal/exec/strided"
	"outcore/store"
)

// errStale says that a task is of a job that has ended here, or from a scheduler that has been replaced.
var errStale error = &wire.Failure{Message: "the job has moved on", Unreachable: true}

// holding is what a worker holds of one job.
type holding struct {
	w        *Worker
	id       string
	spec     job.Spec
	restarts int
	ctx      context.Context
	cancel   func()
	epoch    atomic.Int64
	plan     atomic.Pointer[derivedPlan]
	inputs   *execute.Inputs
	sinks    execute.Sinks
	scratch  *spill.Scratch
	// busy is held for reading by each task, and for writing to change the plan, to seal or to close.
	busy sync.RWMutex

	mu     sync.Mutex
	moves  [2]int64 // the epoch and count of moves that places is good for
	places map[int]store.Holders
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

func (w *Worker) open(r *job.Record) (*holding, error) {
	h := &holding{w: w, id: r.ID, spec: r.Spec, restarts: r.Restarts}
	h.ctx, h.cancel = context.WithCancel(w.ctx)
	var err error
	if h.inputs, err = execute.OpenInputs(h.ctx, &h.spec, w.Books.Catalog, w.Tensors); err != nil {
		h.cancel()
		return nil, err
	}
	if h.scratch, err = spill.Open(w.scratchOf(r)); err != nil {
		h.cancel()
		h.inputs.Close()
		return nil, fmt.Errorf("making room for spills: %w", err)
	}
	return h, nil
}

func (h *holding) close() {
	h.cancel()
	h.busy.Lock()
	defer h.busy.Unlock()
	_ = h.sinks.Close(false)
	h.inputs.Close()
	h.scratch.Close()
}

// prepare plans the job with the facts so far, and lists the tasks that this worker has finished of that plan.
func (h *holding) prepare(r *job.Record) (answer wire.Answer, err error) {
	plan := h.plan.Load()
	if overtaken := r.Epoch < h.epoch.Load() || plan != nil && len(r.Facts) < plan.facts; overtaken {
		return answer, errStale
	}
	h.epoch.Store(r.Epoch)
	if plan == nil || plan.fingerprint != r.Plan {
		if plan, err = h.replan(r); err != nil {
			return answer, err
		}
	}
	answer.Finished = map[int][][2]int64{}
	for _, stage := range plan.Stages {
		if stage.Leader() != stage { // the journal has its tasks under its leader
			continue
		}
		finished := h.scratch.Finished(stage.ID)
		for _, member := range stage.Together() {
			if member.Role == exec.Outputs && !h.recover(member, finished) {
				finished, err = nil, errors.Join(err, h.forget(stage.ID))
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
			answer.Finished[stage.ID] = runs
		}
	}
	return answer, err
}

// replan derives the job's plan, and takes it up if it is the one that the record names.
func (h *holding) replan(r *job.Record) (*derivedPlan, error) {
	plan, _, err := h.spec.Compile(r.Facts)
	if err != nil {
		return nil, err
	}
	derived := exec.FingerprintOf(plan)
	if derived.Plan != r.Plan {
		return nil, fault.Refusef("worker %s plans the job differently from the scheduler (%.8s, and not %.8s); run one build of outcore everywhere",
			h.w.Tensors.Self, derived.Plan, r.Plan)
	}
	for i := range derived.Stages {
		derived.Stages[i] += fmt.Sprint("-", r.Restarts)
	}
	h.busy.Lock()
	defer h.busy.Unlock()
	if err := h.scratch.Adopt(derived.Stages); err != nil {
		h.plan.Store(nil)
		return nil, fmt.Errorf("writing the job's journal: %w", err)
	}
	h.plan.Store(&derivedPlan{plan, derived.Plan, len(r.Facts)})
	return h.plan.Load(), nil
}

// together returns the stages that run together with one, the leader first.
func (h *holding) together(stage int) (ids []int) {
	plan := h.plan.Load()
	if plan == nil || stage < 0 || stage >= len(plan.Stages) {
		return []int{stage}
	}
	for _, member := range plan.Stages[stage].Together() {
		ids = append(ids, member.ID)
	}
	return ids
}

// forget deletes the spills and the finished tasks of a stage, and of those that run together with it.
func (h *holding) forget(stage int) (err error) {
	for _, id := range h.together(stage) {
		err = errors.Join(err, h.scratch.Forget(id))
	}
	return err
}

// recover opens again what finished tasks wrote of an output, perhaps in an earlier process. It reports false if that
// is gone.
func (h *holding) recover(stage *exec.Stage, finished []int64) bool {
	if h.spec.Outputs[stage.Index].Version == "" {
		return len(finished) == 0 || h.spec.Draft(h.id, stage).Started(h.ctx)
	}
	m := h.spec.Manifest(stage)
	if slices.ContainsFunc(finished, func(tile int64) bool { return h.w.Tensors.Local.Recover(&m, tile) != nil }) {
		_ = h.w.Tensors.Local.Drop(m.Version) // if this fails, so will the tasks, with the cause
		return false
	}
	return true
}

// seal syncs what this worker wrote of the outputs.
func (h *holding) seal() (err error) {
	h.busy.Lock()
	defer h.busy.Unlock()
	plan := h.plan.Load()
	if plan == nil {
		return errStale
	}
	for _, stage := range plan.Stages {
		if stage.Role != exec.Outputs {
			continue
		}
		if version := h.spec.Outputs[stage.Index].Version; version != "" {
			err = errors.Join(err, h.w.Tensors.Local.Seal(version))
		} else if draft := h.spec.Draft(h.id, stage); stage.Tasks() > 0 && !draft.Started(h.ctx) {
			err = errors.Join(err, fmt.Errorf("%s, which was to become %s, has been deleted", draft.Temporary(), draft.Path))
		} else {
			_, failed := h.sinks.Open(h.ctx, draft) // an empty tensor has no task to make its file
			err = errors.Join(err, failed)
		}
	}
	return errors.Join(err, h.sinks.Close(true))
}

func (h *holding) run(task wire.Task, result *wire.Result) error {
	h.busy.RLock()
	defer h.busy.RUnlock()
	plan := h.plan.Load()
	if h.ctx.Err() != nil || plan == nil || task.Plan != plan.fingerprint || task.Epoch < h.epoch.Load() {
		return errStale
	}
	if task.Stage < 0 || task.Stage >= len(plan.Stages) || task.Number < 0 || task.Number >= plan.Stages[task.Stage].Tasks() {
		return fmt.Errorf("the plan has no task %d in stage %d", task.Number, task.Stage)
	}
	h.mu.Lock()
	if moves := [2]int64{task.Epoch, task.Moves}; moves != h.moves {
		h.moves, h.places = moves, map[int]store.Holders{}
	}
	h.mu.Unlock()
	err := h.w.slots.Use(h.ctx, func(slot *execute.Slot) error {
		t := &execute.Task{Plan: plan.Plan, Stage: plan.Stages[task.Stage], Number: task.Number, Inputs: h.inputs, Spills: h.readSpill, Slot: slot}
		t.Offload = h.w.offload(slot, h.spec.Device)
		inline := t.Stage.Role == exec.Probes || t.Stage.Role == exec.Reports
		err := t.Compute(h.ctx, func(tile strided.Array) error {
			if inline {
				result.Elements = slices.Clone(tile.Data)
				return nil
			}
			return h.write(t, tile)
		})
		if result.Traffic, result.Device = t.Traffic, h.w.deviceOf(t); err != nil || inline {
			return err
		}
		return t.Written(func() error { return h.scratch.Finish(task.Stage, task.Number) })
	})
	if h.ctx.Err() != nil {
		return errStale
	}
	return err
}

func (h *holding) write(t *execute.Task, tile strided.Array) (err error) {
	if t.Stage.Role == exec.Spills {
		if err = h.scratch.Write(t.Stage.ID, t.Number, tile.Data); err != nil {
			err = fmt.Errorf("writing a spill: %w", err)
		}
		return err
	}
	output := h.spec.Outputs[t.Stage.Index]
	if output.Version != "" {
		m := h.spec.Manifest(t.Stage)
		m.Durable = output.Tensor != ""
		err = t.WriteBlocks(&m, tile, func(n int64, block []byte) error { return h.w.put(h.ctx, &m, n, block) })
	} else if sink, failed := h.sinks.Open(h.ctx, h.spec.Draft(h.id, t.Stage)); failed == nil {
		err = t.WriteFile(sink, tile)
	} else {
		err = failed
	}
	if err != nil {
		return fmt.Errorf("writing %v: %w", output, err)
	}
	return nil
}

// readSpill reads from this disk the pieces that it has, and the others from their workers.
func (h *holding) readSpill(ctx context.Context, stage int, parts []exec.Part, bounce []byte) (moved int64, err error) {
	remote, leader := map[string][]exec.Part{}, h.together(stage)[0]
	for _, part := range parts {
		holder, err := h.holder(ctx, leader, part.Piece)
		if err == nil && holder == h.w.Tensors.Self {
			err = h.readPiece(ctx, stage, part, bounce)
		} else if err == nil {
			remote[holder], moved = append(remote[holder], part), moved+part.To.Len()*part.To.Size
		}
		if err != nil {
			return moved, err
		}
	}
	for holder, parts := range remote {
		if err := h.w.Tensors.Peers.Read(ctx, holder, peer.Set{Job: h.id, Stage: stage}, parts, bounce); err != nil {
			return moved, fmt.Errorf("reading a spill: %w", err)
		}
	}
	return moved, nil
}

// holder returns the worker that the scheduler counts as having a piece.
func (h *holding) holder(ctx context.Context, stage int, piece int64) (string, error) {
	if h.w.Alone {
		return h.w.Tensors.Self, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.places[stage].Of(piece) == "" {
		ctx, cancel := context.WithTimeout(ctx, wire.Life)
		defer cancel()
		answer, err := wire.Ask[wire.Whereabouts](ctx, h.w.Bus, wire.SubjectLocate, wire.TaskID{Job: h.id, Stage: stage})
		if h.places[stage] = answer.Holders; err != nil || answer.Holders.Of(piece) == "" {
			return "", &wire.Failure{Message: fmt.Sprintf("no worker is known to have piece %d of stage %d", piece, stage), Unreachable: true}
		}
	}
	return h.places[stage].Of(piece), nil
}

func (h *holding) readPiece(ctx context.Context, stage int, part exec.Part, bounce []byte) error {
	err := h.scratch.Read(stage, part.Piece, func(r *paged.Reader) error {
		return strided.Read(r.Metered(meter.Of(ctx)), part.To, part.From, bounce)
	})
	if err == nil {
		return nil
	}
	return &wire.Failure{
		Message: fmt.Sprintf("reading piece %d of the spill of stage %d: %v", part.Piece, stage+1, err),
		Lost:    &wire.TaskID{Job: h.id, Stage: h.together(stage)[0], Number: part.Piece},
	}
}
