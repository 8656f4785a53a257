package execute

import (
	"context"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/base/meter"
	"outcore/internal/exec"
	"outcore/internal/format"
)

// mostWarming keeps a slot from reading further ahead when the disk is already behind.
const mostWarming = 2

// readAhead starts on the files that the task reads, and on those of the task that is likely to follow it in its slot.
// The function that it returns is called when the task has read all that it will.
func (t *Task) readAhead(ctx context.Context) (stop func()) {
	if slot, stage := t.Slot, t.Stage; t.Inputs.hasLocal && slot.warming.Load() < mostWarming {
		slot.warming.Add(1)
		go func() {
			defer slot.warming.Add(-1)
			t.Inputs.warm(ctx, stage, t.Number, t.Number+slot.count)
		}()
	}
	if !t.Inputs.hasRemote {
		return func() {}
	}
	t.Inputs.eachRegion(t.Stage, t.Number, func(source format.Prefetcher, r chunk.Region) { source.Expect(r, &t.Slot.Workspace) })
	end := t.Slot.Prefetch(meter.With(ctx, &t.Slot.meter))
	return func() {
		end()
		t.Traffic.Read += t.Slot.meter.Take() + t.Inputs.shared.Take() // what was fetched in vain
	}
}

func (in *Inputs) warm(ctx context.Context, stage *exec.Stage, tasks ...int64) {
	defer fault.Contain(new(error)) // the task itself will meet the fault, and report it
	for _, task := range tasks {
		if task < stage.Tasks() {
			in.eachRegion(stage, task, func(source format.Prefetcher, r chunk.Region) { source.Warm(ctx, r) })
		}
	}
}

// mostRegions bounds the regions that are read ahead for one task.
const mostRegions = 64

// eachRegion calls do with about the regions of files that a task reads.
func (in *Inputs) eachRegion(stage *exec.Stage, task int64, do func(format.Prefetcher, chunk.Region)) {
	regions := 0
	stage.Sources(task, func(name string, r chunk.Region) {
		source, able := in.files[name].(format.Prefetcher)
		if able && regions < mostRegions && within(r, in.spec.Inputs[name].Layout.Shape) {
			regions++
			do(source, r)
		}
	}, func(int, int64, int64) {})
}

// within reports whether a guessed region has elements, and lies in a shape.
func within(r chunk.Region, shape chunk.Shape) bool {
	for axis, s := range r {
		if s.Count < 1 || s.Start < 0 || s.Last() >= shape[axis] {
			return false
		}
	}
	return true
}
