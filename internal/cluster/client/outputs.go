package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"outcore/internal/cluster/job"
	"outcore/internal/exec"
	"outcore/internal/format"
	"outcore/store"
)

// output returns what a destination asks for. Its file has not been looked at.
func (s *Session) output(request Request, d Destination) (job.Output, error) {
	o := job.Output{Name: d.Name, Chunk: request.Chunk, ChunkBytes: request.ChunkBytes, Sketch: request.Sketch, Description: d.Description}
	if d.Chunk != nil {
		o.Chunk = d.Chunk
	}
	if o.Chunk != nil {
		o.ChunkBytes = 0
	}
	if name, stored := strings.CutPrefix(d.Place, "@"); stored {
		o.Tensor = name
		return o, store.CheckName(name)
	}
	address, err := format.Parse(d.Place)
	if address.Staging, o.File = s.staging(address), &address; err != nil || !address.Chunked() {
		return o, err
	}
	return o, askForZarr(&o, *cmp.Or(d.Zarr, &request.Zarr))
}

// askForZarr applies some options to an output. A shard is planned as a chunk is, and its own chunks are the writer's affair.
func askForZarr(o *job.Output, options format.ZarrOptions) error {
	place := &format.ZarrPlace{Version: options.Version, Codec: options.Codec, Sharded: options.Shard != nil || options.ShardBytes != 0}
	if o.File.Zarr = place; !place.Sharded {
		return nil
	}
	place.Inner, place.InnerBytes, o.ChunkBytes = o.Chunk, o.ChunkBytes, options.ShardBytes
	if options.ShardBytes < 0 || slices.ContainsFunc(options.Shard, func(n int64) bool { return n < 1 }) {
		return errors.New("the lengths and the size of a shard must be positive")
	} else if options.Shard == nil {
		return nil
	}
	for axis, length := range o.Chunk {
		if len(options.Shard) != len(o.Chunk) || options.Shard[axis]%length != 0 {
			return fmt.Errorf("a shard of %v is not a whole number of chunks of %v", options.Shard, o.Chunk)
		}
	}
	o.Chunk, o.ChunkBytes = options.Shard, 0
	return nil
}

// staging returns the folder in which a destination is written before it is uploaded, if it is.
func (s *Session) staging(a format.Address) string {
	switch {
	case !a.Uploads():
		return ""
	case s.bus == nil:
		return cmp.Or(s.Scratch, s.ownScratch())
	}
	return cmp.Or(s.Scratch, os.TempDir())
}

// addOutput adds the outputs of one destination, whose files are settled. Either the workers write all those or none.
func (b *binder) addOutput(d Destination, outputs ...job.Output) error {
	p, first := b.p, outputs[0]
	for _, other := range p.Spec.Outputs { // the keys of two destinations are the same, so the first stands for all
		if other.Tensor == first.Tensor && (first.File == nil || other.File != nil && other.File.Clashes(*first.File)) {
			return fmt.Errorf("%s is the destination of two outputs", d.Place)
		}
	}
	inPlace := first.File != nil && (b.s.bus == nil || !slices.ContainsFunc(outputs, func(o job.Output) bool { return !p.shared(o.File) }))
	for _, o := range outputs {
		if !inPlace {
			o.Version = fmt.Sprint(p.ID, "-", len(p.Spec.Outputs))
		}
		p.Spec.Outputs = append(p.Spec.Outputs, o)
	}
	return nil
}

// drafts returns those of a planned job, with their labels, and the warnings that those give.
func (p *Planned) drafts() (drafts []format.Draft, warnings []string) {
	stages := slices.DeleteFunc(slices.Clone(p.Plan.Stages), func(s *exec.Stage) bool { return s.Role != exec.Outputs })
	slices.SortFunc(stages, func(a, b *exec.Stage) int { return a.Index - b.Index }) // as they are published
	for _, stage := range stages {
		var d format.Draft
		if p.Spec.Outputs[stage.Index].File != nil {
			d = p.Spec.Draft(p.ID, stage)
		}
		d, more := p.Spec.Labelled(d, stage.Index, stage.Provenance)
		if warnings = append(warnings, more...); d.Path != "" {
			drafts = append(drafts, d)
		}
	}
	return drafts, warnings
}

// checkOutputs reports whether the destinations can hold the results, and adds the warnings of all that is planned.
func (p *Planned) checkOutputs(ctx context.Context) error {
	for i, result := range p.Results[:min(len(p.Results), len(p.Spec.Outputs))] {
		if d := p.Spec.Outputs[i].Description; d != nil && d.Dimensions != nil && len(d.Dimensions) != len(result.Shape) {
			return fmt.Errorf("%v has %d axes, and %d dimensions are named", p.Spec.Outputs[i], len(result.Shape), len(d.Dimensions))
		}
	}
	drafts, warnings := p.drafts()
	more, err := format.Check(ctx, drafts)
	p.Warnings = brief(slices.Concat(p.Plan.Warnings, p.Warnings, warnings, more))
	return err
}

// brief returns some warnings, or the first of very many.
func brief(warnings []string) []string {
	const most = 20
	if warnings = slices.Compact(warnings); len(warnings) <= most {
		return warnings
	}
	return append(warnings[:most:most], fmt.Sprintf("%d more warnings are left out", len(warnings)-most))
}

// wholePlan returns the plan that a job has come to once its data has been seen, or an empty one if that fails.
func wholePlan(r *job.Record) *exec.Plan {
	plan, _, err := r.Spec.Compile(r.Facts)
	if err != nil {
		return &exec.Plan{}
	}
	return plan
}

// Warnings returns those of the whole plan of a job that has ended.
func Warnings(r job.Record) []string {
	p := Planned{ID: r.ID, Spec: r.Spec, Plan: wholePlan(&r)}
	_, warnings := p.drafts()
	return brief(slices.Concat(p.Plan.Warnings, warnings))
}
