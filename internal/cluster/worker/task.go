package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"outcore/internal/base/meter"
	"outcore/internal/base/paged"
	"outcore/internal/cluster/execute"
	"outcore/internal/cluster/peer"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/store"
)

// run computes a task, writes its result, and notes it in the journal.
func (j *openJob) run(task wire.Task, result *wire.Result) error {
	j.busy.RLock()
	defer j.busy.RUnlock()
	plan := j.plan.Load()
	spare := j.spare.Load()
	if spare == nil || spare.ctx.Err() != nil || plan == nil || task.Plan != plan.fingerprint || task.Epoch < j.epoch.Load() {
		return errStale
	}
	if task.Stage < 0 || task.Stage >= len(plan.Stages) || task.Number < 0 || task.Number >= plan.Stages[task.Stage].Tasks() {
		return fmt.Errorf("the plan has no task %d in stage %d", task.Number, task.Stage)
	}
	j.mu.Lock()
	if moves := [2]int64{task.Epoch, task.Moves}; moves != j.moves {
		j.moves, j.places = moves, map[int]store.Holders{}
	}
	j.mu.Unlock()
	j.noteStage(plan, task.Stage)
	ctx, asked := spare.ctx, time.Now()
	if j.writesFile(plan.Stages[task.Stage]) { // its writes may go on after it, and it never runs twice at once
		ctx = j.ctx
	}
	err := j.w.slots.Use(ctx, func(slot *execute.Slot) error {
		waited := result.Waiting + time.Since(asked).Seconds()
		t := &execute.Task{Plan: plan.Plan, Stage: plan.Stages[task.Stage], Number: task.Number, Inputs: j.inputs, Spills: j.readSpill, Slot: slot}
		defer func() {
			result.Spilled, result.Times = t.Spilled, t.Times
			result.Waiting = waited
		}()
		t.Offload = j.w.offload(slot, t.Stage, j.spec.Device)
		inline := t.Stage.Role == exec.Probes || t.Stage.Role == exec.Reports
		err := t.Compute(ctx, func(tile strided.Array) error {
			if inline {
				result.Elements = slices.Clone(tile.Data)
				return nil
			}
			return j.write(t, tile)
		})
		if result.Traffic, result.Device = t.Traffic, j.w.deviceOf(t); err != nil || inline {
			return err
		}
		return t.Written(func() error { return j.scratch.Finish(task.Stage, task.Number) })
	})
	if ctx.Err() != nil {
		return errStale
	}
	return err
}

func (j *openJob) writesFile(stage *exec.Stage) bool {
	return slices.ContainsFunc(stage.Together(), func(s *exec.Stage) bool { return s.Role == exec.Outputs && j.spec.Outputs[s.Index].Version == "" })
}

func (j *openJob) write(t *execute.Task, tile strided.Array) (err error) {
	if t.Stage.Role == exec.Spills {
		if err = j.scratch.Write(t.Stage.ID, t.Number, tile.Data); err != nil {
			err = fmt.Errorf("writing a spill: %w", err)
		}
		return err
	}
	output := j.spec.Outputs[t.Stage.Index]
	if output.Version != "" {
		m := j.spec.Manifest(t.Stage)
		m.Durable = output.Tensor != ""
		err = t.WriteBlocks(&m, tile, func(n int64, block []byte) error { return j.w.Put(j.ctx, &m, n, block) })
		t.Await(j.w.Tensors.Local.Pending(&m, t.Number))
		if err == nil && output.OfKey() && t.Stage.Tasks() == 1 { // thousands could not stay open
			err = j.w.Tensors.Local.Seal(m.Version)
		}
	} else {
		err = j.sinks.Use(j.ctx, j.spec.Draft(j.id, t.Stage), func(sink format.Sink) error { return t.WriteFile(sink, tile) })
	}
	if err != nil {
		return fmt.Errorf("writing %v: %w", output, err)
	}
	return nil
}

// readSpill reads from this disk the pieces that it has, and the others from their workers.
func (j *openJob) readSpill(ctx context.Context, stage int, parts []exec.Part, bounce []byte) (moved int64, err error) {
	remote, leader := map[string][]exec.Part{}, j.together(stage)[0]
	for _, part := range parts {
		holder, err := j.holder(ctx, leader, part.Piece)
		if err == nil && holder == j.w.Tensors.Self {
			err = j.readPiece(ctx, stage, part, bounce)
		} else if err == nil && j.plan.Load().Stages[stage].IsTable() {
			var fetched int64
			fetched, err = j.readTable(ctx, holder, stage, part, bounce)
			moved += fetched
		} else if err == nil {
			remote[holder], moved = append(remote[holder], part), moved+part.To.Len()*part.To.Size
		}
		if err != nil {
			return moved, err
		}
	}
	return moved, peer.FromEach(remote, bounce, func(holder string, parts []exec.Part, bounce []byte) error {
		return j.fetch(ctx, holder, stage, parts, bounce)
	})
}

// fetch reads parts of a spill from the worker that has them.
func (j *openJob) fetch(ctx context.Context, holder string, stage int, parts []exec.Part, bounce []byte) error {
	if err := j.w.Tensors.Peers.Read(ctx, holder, peer.Set{Job: j.id, Stage: stage}, parts, bounce); err != nil {
		return fmt.Errorf("reading a spill: %w", err)
	}
	return nil
}

// readTable reads part of a table that another worker has.
func (j *openJob) readTable(ctx context.Context, holder string, stage int, part exec.Part, bounce []byte) (moved int64, err error) {
	plan := j.plan.Load()
	j.mu.Lock()
	key := tableKey{j.id, plan.fingerprint, j.moves, stage, part.Piece}
	j.mu.Unlock()
	s := plan.Stages[stage]
	return j.w.tables.read(key, s.Box(part.Piece).Shape().Size()*s.Node.Size(), part, func(whole exec.Part) error {
		return j.fetch(ctx, holder, stage, []exec.Part{whole}, bounce)
	})
}

// holder returns the worker that the scheduler counts as having a piece.
func (j *openJob) holder(ctx context.Context, stage int, piece int64) (string, error) {
	if j.w.Alone {
		return j.w.Tensors.Self, nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.places[stage].Of(piece) == "" {
		ctx, cancel := context.WithTimeout(ctx, wire.TTL)
		defer cancel()
		reply, err := wire.Ask[wire.Locations](ctx, j.w.Bus, wire.SubjectLocate, wire.TaskID{Job: j.id, Stage: stage})
		if j.places[stage] = reply.Holders; err != nil || reply.Holders.Of(piece) == "" {
			return "", &wire.Failure{Message: fmt.Sprintf("no worker is known to have piece %d of stage %d", piece, stage), Unreachable: true}
		}
	}
	return j.places[stage].Of(piece), nil
}

func (j *openJob) readPiece(ctx context.Context, stage int, part exec.Part, bounce []byte) error {
	err := j.scratch.Read(stage, part.Piece, func(r *paged.Reader) error {
		return strided.Read(r.Metered(meter.Of(ctx)), part.To, part.From, bounce)
	})
	if err == nil {
		return nil
	}
	return &wire.Failure{
		Message: fmt.Sprintf("reading piece %d of the spill of stage %d: %v", part.Piece, stage+1, err),
		Lost:    &wire.TaskID{Job: j.id, Stage: j.together(stage)[0], Number: part.Piece},
	}
}
