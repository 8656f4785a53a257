// Package execute runs one task: it reads the task's inputs, computes its tile, and writes that to an output. Workers
// run their tasks with it, and so does a client that streams its files to or from a cluster.
package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"outcore/chunk"
	"outcore/internal/base/direct"
	"outcore/internal/base/fault"
	"outcore/internal/base/host"
	"outcore/internal/base/meter"
	"outcore/internal/cluster/fetch"
	"outcore/internal/cluster/job"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/store"
)

// Slot is the memory in which one task at a time runs.
type Slot struct {
	Memory []byte
	format.Workspace
	// Device is nil until a task has used one. It may have pinned parts of Memory.
	Device interface{ Unpin() }
	count  int64 // of the slots in its pool
	// meter counts the reads of its tasks. A stream that one task opens may be read on by the next.
	meter   meter.Meter
	warming atomic.Int64 // the goroutines that read ahead for it
}

// Slots is a pool of slots. Taking one is how a task reserves its memory.
type Slots chan *Slot

// NewSlots returns a pool of slots for tasks of a budget.
func NewSlots(count int, budget exec.Budget) (Slots, error) {
	slots := make(Slots, count)
	for range count {
		memory, err := host.Allocate(int64(budget))
		if err != nil {
			return nil, fmt.Errorf("reserving memory for tasks: %w", err)
		}
		slots <- &Slot{Memory: memory, count: int64(count), Workspace: format.Workspace{Bounce: make([]byte, strided.BounceBytes)}}
	}
	return slots, nil
}

// Use calls do with a slot, once one is free.
func (s Slots) Use(ctx context.Context, do func(*Slot) error) (err error) {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case slot := <-s:
		defer func() { s <- slot }()
		defer fault.Contain(&err)
		return do(slot)
	}
}

// Close frees the slots, once they are all back.
func (s Slots) Close() {
	for range cap(s) {
		host.Free((<-s).Memory)
	}
}

// Inputs are a job's inputs, open for reading. They are safe for concurrent use.
type Inputs struct {
	spec      *job.Spec
	tensors   *fetch.Tensors
	manifests map[string]*store.Manifest
	files     map[string]format.Source
	opened    format.Sources
	// watched names the files that every task checks. One for a key is checked only by the tasks that read it.
	watched []string
	// shared counts the reads that an open file makes with its own context. They go to the next task that asks.
	shared meter.Meter
	// hasLocal and hasRemote say where the files are.
	hasLocal, hasRemote bool
}

// OpenInputs opens a job's inputs, and checks that its files are as they were.
func OpenInputs(ctx context.Context, of *job.Spec, catalog *store.Catalog, tensors *fetch.Tensors) (*Inputs, error) {
	in := &Inputs{spec: of, tensors: tensors, manifests: map[string]*store.Manifest{}, files: map[string]format.Source{}}
	ctx = meter.With(ctx, &in.shared)
	defer in.shared.Take() // a header is no task's
	for name, spec := range of.Inputs {
		var err error
		if spec.File == nil {
			if in.manifests[name], err = catalog.Manifest(ctx, spec.Version); err != nil {
				err = fmt.Errorf("tensor %s: %w", spec.Label, err)
			}
		} else if source, failed := in.opened.Open(ctx, *spec.File); failed == nil {
			if in.files[name] = source; !spec.OfKey {
				in.watched = append(in.watched, name)
			}
			in.hasLocal, in.hasRemote = in.hasLocal || !spec.File.Remote(), in.hasRemote || spec.File.Remote()
		} else {
			err = failed
		}
		if err != nil {
			in.Close()
			return nil, err
		}
	}
	if err := in.Unchanged(); err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// Unchanged checks that no file has been written since the job was submitted.
func (in *Inputs) Unchanged() error { return in.unchanged(slices.Collect(maps.Keys(in.files))) }

func (in *Inputs) unchanged(names []string) error {
	for _, name := range names {
		if stamp, err := in.files[name].Stamp(); err != nil || stamp != in.spec.Inputs[name].Stamp {
			return errors.Join(fmt.Errorf("%s has changed since the job began", in.spec.Inputs[name].Label), err)
		}
	}
	return nil
}

// Close closes the files.
func (in *Inputs) Close() { _ = in.opened.Close() }

// SpillReader reads parts of a job's spills, and returns the bytes that came from other workers.
type SpillReader func(ctx context.Context, stage int, parts []exec.Part, bounce []byte) (moved int64, err error)

// Task is one run of a task.
type Task struct {
	Plan    *exec.Plan
	Stage   *exec.Stage
	Number  int64
	Inputs  *Inputs
	Spills  SpillReader
	Slot    *Slot
	Offload exec.Offload
	Traffic job.Traffic
	Spilled int64     // the part of Traffic.Written that went to scratch
	Times   job.Times // but for Waiting, which a task cannot know
	began   time.Time
	reading context.Context // has the meter
	writing []direct.Background
	keys    []string // the inputs for keys that it has read from files
	// DeviceFault is why the task was done again on the CPU.
	DeviceFault error

	ctx context.Context
}

// Compute computes the task's tile of each stage that runs together with its own, and hands it to emit. The tile is in
// the slot, and Stage is the tile's for as long as that call lasts.
func (t *Task) Compute(ctx context.Context, emit func(tile strided.Array) error) error {
	t.ctx, t.Slot.Since = ctx, t.Inputs.spec.Began
	t.Slot.Reset(t.Slot.Memory[t.Plan.Budget:t.Inputs.spec.Budget])
	t.began = time.Now()
	defer func() { t.Times.Computing = max(t.seconds()-t.Times.Reading-t.Times.Writing, 0) }()
	defer t.readAhead(ctx)()
	return t.compute(ctx, emit)
}

// seconds returns the time since the task began. It reads only the monotonic clock, which is the quicker.
func (t *Task) seconds() float64 { return time.Since(t.began).Seconds() }

// charge adds the time since a reading of seconds to one of the task's Times.
func (t *Task) charge(to *float64, since float64) { *to += t.seconds() - since }

func (t *Task) compute(ctx context.Context, emit func(tile strided.Array) error) error {
	err := t.Plan.RunTogether(ctx, t.Stage, t.Number, t.Slot.Memory, t, &t.Offload, func(s *exec.Stage, tile strided.Array) error {
		if changed := t.unchanged(); changed != nil {
			return changed
		}
		if t.Stage = s; s.Role == exec.Spills || s.Role == exec.Outputs {
			t.Traffic.Written += int64(len(tile.Data))
		}
		if s.Role == exec.Spills {
			t.Spilled += int64(len(tile.Data))
		}
		defer t.charge(&t.Times.Writing, t.seconds())
		return emit(tile)
	})
	if errors.Is(err, exec.ErrDevice) {
		t.Offload, t.DeviceFault = exec.Offload{}, err
		return t.compute(ctx, emit)
	} else if err != nil { // a source that has changed explains more than what came of it
		return cmp.Or(t.unchanged(), err)
	}
	return nil
}

func (t *Task) unchanged() error { return t.Inputs.unchanged(slices.Concat(t.Inputs.watched, t.keys)) }

// metered calls read, and adds to the task's traffic the bytes that it got from disks and the network.
func (t *Task) metered(read func(ctx context.Context) (moved int64, err error)) error {
	if t.reading == nil {
		t.reading = meter.With(t.ctx, &t.Slot.meter)
	}
	defer t.charge(&t.Times.Reading, t.seconds())
	moved, err := read(t.reading)
	t.Traffic.Add(job.Traffic{Read: t.Slot.meter.Take() + t.Inputs.shared.Take(), Moved: moved})
	return err
}

// ReadInput implements exec.IO.
func (t *Task) ReadInput(name string, r chunk.Region, dst strided.Array) error {
	err := t.metered(func(ctx context.Context) (int64, error) {
		if source := t.Inputs.files[name]; source != nil {
			if t.Inputs.spec.Keys != nil && !slices.Contains(t.keys, name) {
				t.keys = append(t.keys, name)
			}
			return 0, source.Read(ctx, r, dst, &t.Slot.Workspace)
		}
		return t.Inputs.tensors.Read(ctx, t.Inputs.manifests[name], r, dst, t.Slot.Bounce)
	})
	if err != nil {
		return fmt.Errorf("reading %s: %w", t.Inputs.spec.Inputs[name].Label, err)
	}
	return nil
}

// ReadSpill implements exec.IO.
func (t *Task) ReadSpill(stage int, parts []exec.Part) error {
	return t.metered(func(ctx context.Context) (int64, error) { return t.Spills(ctx, stage, parts, t.Slot.Bounce) })
}

// scratch returns the slot's memory beyond the tile, which is free once that is computed.
func (t *Task) scratch() []byte { return t.Slot.Memory[t.Plan.Budget.Tile():t.Plan.Budget] }

// WriteFile writes the tile to a file.
func (t *Task) WriteFile(sink format.Sink, tile strided.Array) error {
	if background, ok := sink.(direct.Background); ok {
		t.Await(background)
	}
	return sink.Write(t.ctx, t.Stage.Box(t.Number), tile, t.scratch())
}

// Await makes Written wait for some writes too.
func (t *Task) Await(writes direct.Background) { t.writing = append(t.writing, writes) }

// Written calls record once the task's tiles would outlive this process. That may be after it has returned, so that the
// next task is computed while the disk takes this one's tile.
func (t *Task) Written(record func() error) error {
	defer t.charge(&t.Times.Writing, t.seconds())
	if len(t.writing) == 1 && len(t.Stage.Together()) == 1 {
		return t.writing[0].After(record)
	}
	for _, sink := range t.writing { // its record also vouches for its spills, which other tasks are about to read
		if err := sink.Flush(); err != nil {
			return err
		}
	}
	return record()
}

// WriteBlocks cuts the tile into encoded blocks, and hands each to put.
func (t *Task) WriteBlocks(m *store.Manifest, tile strided.Array, put func(n int64, block []byte) error) error {
	if m.Chunk.Size()*tile.Size > t.Plan.Budget.Block() { // a large block's copies for other machines need the memory that the task is done with
		if t.Slot.Device != nil { // the card would go on using the pages that are given up
			t.Slot.Device.Unpin()
		}
		host.Release(t.Slot.Memory[t.Plan.Budget.Tile():])
	}
	for o := range m.Blocks().Overlaps(t.Stage.Box(t.Number)) {
		block, err := store.EncodeBlock(t.scratch(), m.DType, o.Cell, tile.Box(o.InRegion))
		if err = errors.Join(err, t.ctx.Err()); err == nil {
			err = put(o.Cell, block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
