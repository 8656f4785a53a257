package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"outcore/internal/base/fault"
	"outcore/internal/base/paged"
	"outcore/internal/cluster/execute"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/spill"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/ops"
	"outcore/store"
)

// transfer is a copy between a client's file and a cluster. It is planned like any job, and its tasks run here.
type transfer struct {
	s    *Session
	name string
	spec job.Spec
	plan *exec.Plan
	last *exec.Stage
}

func (s *Session) newTransfer(name string, from job.Input, to job.Output, budget exec.Budget) (*transfer, error) {
	to.Name, to.Sketch, to.Key, to.Copy, to.Group, from.Variables = "", "", "", "", 0, nil
	t := &transfer{s: s, name: name, spec: job.Spec{
		Program: "x", Inputs: map[string]job.Input{"x": from}, Outputs: []job.Output{to}, Budget: min(budget, s.budget.Task), Began: time.Now(),
	}}
	var err error
	if t.plan, _, err = ops.Compile(t.spec.Request(nil)); err != nil {
		return nil, fault.Refuse(err)
	}
	t.last = t.plan.Stages[len(t.plan.Stages)-1]
	return t, nil
}

// run computes each tile of the copy, and hands it to write.
func (t *transfer) run(ctx context.Context, write func(context.Context, *execute.Task, strided.Array) error) error {
	inputs, err := execute.OpenInputs(ctx, &t.spec, t.s.records.Catalog, t.s.tensors)
	if err != nil {
		return err
	}
	defer inputs.Close()
	var slots execute.Slots
	if t.s.service != nil {
		slots = t.s.service.worker.Slots()
	} else if slots, err = execute.NewSlots(t.s.budget.Slots, t.spec.Budget); err == nil {
		defer slots.Close()
	} else {
		return err
	}
	var scratch *spill.Scratch
	if len(t.plan.Stages) > 1 { // the file's layout is too far from the blocks'
		folder, err := os.MkdirTemp(t.s.Scratch, "outcore-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		if scratch, err = spill.Open(folder); err != nil {
			return err
		}
		defer scratch.Close()
	}
	spills := func(_ context.Context, stage int, parts []exec.Part, bounce []byte) (_ int64, err error) {
		for i := 0; i < len(parts) && err == nil; i++ {
			err = scratch.Read(stage, parts[i].Piece, func(r *paged.Reader) error { return strided.Read(r, parts[i].To, parts[i].From, bounce) })
		}
		return 0, err
	}
	for _, stage := range t.plan.Stages {
		err := t.runStage(ctx, stage, func(ctx context.Context, number int64) error {
			return slots.Use(ctx, func(slot *execute.Slot) error {
				task := &execute.Task{Plan: t.plan, Stage: stage, Number: number, Inputs: inputs, Spills: spills, Slot: slot}
				return task.Compute(ctx, func(tile strided.Array) error {
					if stage != t.last {
						return scratch.Write(stage.ID, number, tile.Data)
					}
					return write(ctx, task, tile)
				})
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *transfer) runStage(ctx context.Context, stage *exec.Stage, do func(context.Context, int64) error) error {
	var mu sync.Mutex
	progress := job.Progress{Stage: stage.ID + 1, Stages: len(t.plan.Stages), Name: t.name, Tasks: stage.Tasks(), Bytes: float64(stage.Node.Bytes())}
	tasks, running := errgroup.WithContext(ctx)
	tasks.SetLimit(t.s.budget.Slots)
	for number := int64(0); number < stage.Tasks() && running.Err() == nil; number++ {
		tasks.Go(func() error {
			err := do(running, number)
			mu.Lock()
			defer mu.Unlock()
			progress.Done++
			t.s.Progress(progress)
			return err
		})
	}
	return cmp.Or(tasks.Wait(), ctx.Err())
}

// upload spreads a file over the workers, as a version that stays until unpin is called or something else uses it.
func (s *Session) upload(ctx context.Context, p *Planned, from job.Input, to job.Output) (_ *store.Manifest, unpin func(), err error) {
	to.Version = job.NewID()
	t, err := s.newTransfer("upload", from, to, p.Spec.Budget)
	if err != nil {
		return nil, nil, err
	}
	workers := p.workers
	if s.service != nil { // two workers whose slots were all sending would wait for each other's to receive
		workers = s.service.onlySelf(workers)
	}
	m := t.spec.Manifest(t.last)
	unpin, err = s.writeVersion(ctx, workers, to.Tensor, &m, func() error {
		if to.Tensor != "" { // it is all that the job would do
			if err := p.Spec.StoreLabels(ctx, s.records.Catalog, m.Version, p.Plan.Stages[len(p.Plan.Stages)-1]); err != nil {
				return err
			}
		}
		return t.run(ctx, func(ctx context.Context, task *execute.Task, tile strided.Array) error {
			return task.WriteBlocks(&m, tile, func(n int64, block []byte) error { return s.putBlock(ctx, &m, n, block) })
		})
	})
	if err != nil {
		return nil, nil, fmt.Errorf("uploading %s: %w", from.Label, err)
	}
	return &m, unpin, nil
}

// writeVersion shares a version's tiles out among some workers, or none outside a cluster, has write put its blocks, and
// describes it. It stays until unpin is called or something else uses it. A failure leaves nothing.
func (s *Session) writeVersion(ctx context.Context, workers []wire.Worker, name string, m *store.Manifest, write func() error) (unpin func(), err error) {
	if unpin, err = s.records.Pin(ctx, m.Version); err != nil {
		return nil, err
	}
	if tiles := m.Tiles().Len(); len(workers) > 0 {
		m.Durable = !slices.ContainsFunc(workers, func(w wire.Worker) bool { return !w.Durable })
		for tile := range tiles {
			m.Holders = m.Holders.Add(workers[tile*int64(len(workers))/tiles].ID)
		}
	}
	if err = s.records.Catalog.Begin(ctx, name, m.Version); err == nil {
		err = write()
	}
	if err == nil && s.bus == nil {
		err = s.tensors.Local.Seal(m.Version)
	} else if err == nil {
		err = s.sealUpload(ctx, workers, m.Version, m.Holders)
	}
	if err == nil {
		err = s.records.Catalog.Describe(ctx, *m)
	}
	if err != nil {
		unpin()
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), wire.TTL)
		defer cancel()
		_ = s.sweep(brief) // or else a later one does
		return nil, err
	}
	return unpin, nil
}

// putBlock gives an encoded block to its holder.
func (s *Session) putBlock(ctx context.Context, m *store.Manifest, n int64, block []byte) error {
	if holder := m.Holders.Of(m.TileOf(n)); holder != "" && holder != s.tensors.Self {
		return s.tensors.Peers.Send(ctx, holder, m, n, block)
	}
	return s.service.worker.Put(ctx, m, n, block)
}

// sealUpload has the holders sync a version. One that has restarted meanwhile may have lost blocks.
func (s *Session) sealUpload(ctx context.Context, workers []wire.Worker, version string, holders store.Holders) error {
	var seals errgroup.Group
	for _, before := range workers {
		if slices.Contains(holders.Workers(), before.ID) {
			seals.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, 10*abandonAfter)
				defer cancel()
				if _, err := s.bus.Send(ctx, before.ID, wire.Command{Verb: wire.Seal, Version: version}); err != nil {
					return err
				}
				if now, _, err := s.bus.Workers.Get(ctx, before.ID); err != nil || now.Instance != before.Instance {
					return errors.Join(fmt.Errorf("worker %s was lost", before.ID), err)
				}
				return nil
			})
		}
	}
	return seals.Wait()
}

func (s *Session) delivery(r *job.Record, o job.Output) format.Draft {
	return format.Draft{Address: *o.File, Job: r.ID}
}

// download writes a version to the temporary file of a destination, and syncs it.
func (s *Session) download(ctx context.Context, id string, from job.Input, to job.Output) (err error) {
	to.Version = ""
	t, err := s.newTransfer("download", from, to, s.budget.Task)
	if err != nil {
		return err
	}
	draft := t.spec.Draft(id, t.last)
	sink, err := draft.Create(ctx)
	if err != nil {
		return errors.Join(err, draft.Discard(ctx))
	}
	err = t.run(ctx, func(_ context.Context, task *execute.Task, tile strided.Array) error {
		return task.WriteFile(sink, tile)
	})
	if err == nil {
		err = sink.Sync()
	}
	if err = errors.Join(err, sink.Close()); err != nil {
		return errors.Join(fmt.Errorf("writing %v: %w", to, err), draft.Discard(ctx))
	}
	return nil
}

// restart clears away an earlier attempt at a delivery, and returns the destination for the next. An array in S3 may
// have been replaced by then, so its keys are chosen again.
func (s *Session) restart(ctx context.Context, r *job.Record, o job.Output) (*format.Address, error) {
	address := *o.File
	if err := s.delivery(r, o).Discard(ctx); err != nil || !address.Remote() {
		return &address, err
	}
	return &address, address.Writable(ctx)
}

// publish gives downloaded drafts their names, or else leaves nothing of them.
func publish(ctx context.Context, drafts ...format.Draft) error {
	err := format.Publish(ctx, drafts...)
	if err != nil {
		for _, draft := range drafts {
			err = errors.Join(err, draft.Discard(ctx))
		}
	}
	return err
}

// deliver fetches the results that a cluster has computed for this client's files, and ends the job.
func (s *Session) deliver(ctx context.Context, r *job.Record) error {
	var drafts []format.Draft
	for i, o := range r.Spec.Outputs {
		if o.File == nil || o.Version == "" {
			continue
		}
		m, err := s.records.Catalog.Manifest(ctx, o.Version)
		if err == nil {
			o.File, err = s.restart(ctx, r, o)
		}
		if err == nil {
			o.Description = new(r.Spec.Describe(i, r.Results[i].Provenance))
			err = s.download(ctx, r.ID, job.Stored("the result", m), o)
		}
		if err != nil {
			return fmt.Errorf("%w; the cluster keeps the result, and \"submit resume %s\" tries again", err, r.ID)
		}
		drafts = append(drafts, r.Labelled(i, *o.File))
	}
	if err := publish(ctx, drafts...); err != nil {
		return fmt.Errorf("%w; the cluster keeps the result, and \"submit resume %s\" tries again", err, r.ID)
	}
	_, err := s.records.Move(ctx, r.ID, job.Done, job.Computed)
	s.wake(r.ID)
	return err
}

// Transfer does a request that only copies x between a client's file and a cluster, which needs no job. It returns nil
// for any other request.
func (s *Session) Transfer(ctx context.Context, request Request) (*job.Record, error) {
	if s.bus == nil {
		return nil, nil
	}
	p, err := s.Plan(ctx, request)
	if err == nil {
		err = s.checkDisk(p)
	}
	if err != nil {
		return nil, fault.Refuse(err)
	}
	from, to := p.Spec.Inputs["x"], p.Spec.Outputs[0]
	switch {
	case p.Spec.Keys != nil:
		return nil, nil
	case from.File != nil && !p.shared(from.File) && to.Tensor != "":
		err = s.importFile(ctx, p, from, to)
	case from.File == nil && to.File != nil && to.Version != "":
		var unpin func()
		if unpin, err = s.records.Pin(ctx, from.Version); err == nil {
			defer unpin()
			err = s.download(ctx, p.ID, from, to)
		}
		if err == nil {
			drafts, _ := p.drafts()
			err = publish(ctx, drafts...)
		}
	default:
		return nil, nil
	}
	for _, warning := range p.Warnings {
		s.Notice("warning: " + warning)
	}
	return &job.Record{Spec: p.Spec, State: job.Done, Results: []job.Result{{Result: p.Results[0]}}}, err
}

func (s *Session) importFile(ctx context.Context, p *Planned, from job.Input, to job.Output) error {
	m, unpin, err := s.upload(ctx, p, from, to)
	if err != nil {
		return err
	}
	return s.commit(ctx, to.Tensor, m.Version, unpin)
}

// commit gives a name to a version that has been written, and unpins it.
func (s *Session) commit(ctx context.Context, name, version string, unpin func()) error {
	since, err := s.records.Catalog.Revision(ctx, name)
	if err == nil {
		err = s.records.Catalog.Commit(ctx, name, version, since)
	}
	unpin()
	return errors.Join(err, s.sweep(ctx))
}
