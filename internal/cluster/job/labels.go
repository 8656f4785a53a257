package job

import (
	"context"
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/expr"
	"outcore/internal/format"
	"outcore/store"
)

// A result's labels follow from its inputs', by its provenance: which of their indices its own stand for, and whether it
// only moves their elements.

// Describe returns the names of an output's axes, and the attributes of the inputs whose very elements it holds.
func (s *Spec) Describe(output int, p expr.Provenance) (d format.Description) {
	if given := s.Outputs[output].Description; given != nil {
		return *given
	}
	var first *exec.Encoding
	for i, name := range p.Holds {
		input, bound := s.Inputs[name]
		if !bound { // it stands for the decoded values of another
			input = Input{Description: s.Inputs[exec.SourceName(name)].Description.Decoded()}
		}
		if i == 0 {
			d, first = input.Description, input.Layout.Encoding
		} else if format.SameEncoding(input.Layout.Encoding, first) {
			d = d.Common(input.Description)
		} else {
			d = format.Description{}
		}
	}
	d.Dimensions = expr.Names(p.Axes)
	return d
}

// Labels returns an output's description and variables. It warns of a dimension whose coordinates its inputs disagree on.
func (s *Spec) Labels(output int, p expr.Provenance) (labels format.Labels, warnings []string) {
	labels.Description = s.Describe(output, p)
	if o := s.Outputs[output]; o.Description != nil || o.Tensor == "" && !o.File.Chunked() {
		return labels, nil
	}
	from, disputed := map[string]string{}, map[string]bool{}
	for _, origin := range p.Origins {
		origin.Input = exec.SourceName(origin.Input)
		for _, i := range s.Inputs[origin.Input].Variables {
			v, follows := follower{s, p}.follow(origin, s.Variables[i])
			earlier := slices.IndexFunc(labels.Variables, func(other format.Variable) bool { return other.Name == v.Name })
			switch {
			case !follows || disputed[v.Name]:
			case earlier < 0:
				from[v.Name], labels.Variables = origin.Input, append(labels.Variables, v)
			case !slices.Equal(v.Dimensions, labels.Variables[earlier].Dimensions) || !v.Same(labels.Variables[earlier]):
				disputed[v.Name], labels.Variables = true, slices.Delete(labels.Variables, earlier, earlier+1)
				if slices.Contains(labels.Dimensions, v.Name) {
					warnings = append(warnings, fmt.Sprintf("%s and %s have different coordinates along %q; their elements are paired by position, and the result has none",
						s.Inputs[from[v.Name]].Label, s.Inputs[origin.Input].Label, v.Name))
				}
			}
		}
	}
	return labels, warnings
}

// follower cuts the variables of a result's inputs as the program has cut those.
type follower struct {
	spec *Spec
	expr.Provenance
}

// follow reports false for a variable with a dimension whose indices the result does not keep.
func (f follower) follow(origin expr.Origin, v format.Variable) (_ format.Variable, follows bool) {
	names := expr.Names(f.Axes)
	for axis := len(v.Dimensions) - 1; axis >= 0; axis-- {
		name := v.Dimensions[axis]
		inputAxis := slices.Index(f.spec.Inputs[origin.Input].Layout.Dimensions, name)
		if inputAxis < 0 || name == "" {
			continue
		} else if v.Shape[axis] != f.spec.Inputs[origin.Input].Layout.Shape[inputAxis] {
			return v, false
		}
		if index, picked := origin.Picked[inputAxis]; picked && !slices.Contains(names, name) && index < v.Shape[axis] {
			v = v.Pick(axis, index)
		} else if v, follows = f.take(origin.Input, v, axis); !follows {
			return v, false
		}
	}
	return v, len(v.Shape) > 0 || !slices.Contains(names, v.Name)
}

// positions returns the one way in which the result has the indices of an input along a dimension, or nil.
func (f follower) positions(input, dimension string) (found expr.Positions) {
	for _, a := range f.Axes {
		for _, p := range a.Positions {
			if a.Name != dimension || !slices.ContainsFunc(p, func(r expr.Run) bool { return r.Input == input }) {
				continue
			} else if found != nil {
				return nil
			}
			found = p
		}
	}
	return found
}

// take returns a variable of an input at the result's positions along an axis, which may lie in other inputs too.
func (f follower) take(input string, v format.Variable, axis int) (_ format.Variable, follows bool) {
	var pieces []format.Variable
	var names []string
	var size int64
	for _, run := range f.positions(input, v.Dimensions[axis]) {
		whole, has := v, true
		if run.Input != input {
			whole, has = f.counterpart(run.Input, v, axis)
		}
		span := chunk.Span{Start: run.Start, Step: run.Step, Count: run.Count}
		if !has || span.Count > 0 && max(span.Start, span.Last()) >= whole.Shape[axis] {
			return v, false
		}
		piece := whole.Slice(axis, span)
		if size += piece.Bytes() - piece.Description.Bytes(); size > format.MaxVariable {
			return v, false
		}
		pieces, names = append(pieces, piece), append(names, run.Input)
	}
	if pieces == nil {
		return v, false
	}
	joined, err := format.Concatenate(context.Background(), names, pieces, axis)
	return joined, err == nil
}

// counterpart returns another input's variable that is like one whose axes after some axis have been followed.
func (f follower) counterpart(input string, like format.Variable, axis int) (v format.Variable, has bool) {
	for _, i := range f.spec.Inputs[input].Variables {
		if v = f.spec.Variables[i]; v.Name != like.Name || !slices.Equal(v.Dimensions, like.Dimensions) {
			continue
		}
		for later := axis + 1; later < len(v.Shape); later++ {
			if p := f.positions(input, v.Dimensions[later]); len(p) == 1 && max(p[0].Start, p[0].Start+(p[0].Count-1)*p[0].Step) < v.Shape[later] {
				v = v.Slice(later, chunk.Span{Start: p[0].Start, Step: p[0].Step, Count: p[0].Count})
			} else if p != nil {
				return v, false
			}
		}
		return v, true
	}
	return v, false
}

// Labelled gives the draft of an output all that is published with it.
func (s *Spec) Labelled(d format.Draft, output int, p expr.Provenance) (_ format.Draft, warnings []string) {
	labels, warnings := s.Labels(output, p)
	if d.Variables = labels.Variables; s.Outputs[output].Group > 0 {
		d.Group = &s.Groups[s.Outputs[output].Group-1]
	}
	return d, warnings
}

// Publication is Drafts for a job that is committing, with all that is published with them.
func (r *Record) Publication() (drafts []format.Draft) {
	for i, o := range r.Spec.Outputs {
		if o.Version == "" && o.File != nil {
			drafts = append(drafts, r.Labelled(i, *o.File))
		}
	}
	return drafts
}

// Labelled returns the draft of a computed output at an address, with all that is published with it.
func (r *Record) Labelled(output int, a format.Address) format.Draft {
	var p expr.Provenance
	if output < len(r.Results) {
		p = r.Results[output].Provenance
	}
	d, _ := r.Spec.Labelled(format.Draft{Address: a, Job: r.ID}, output, p)
	return d
}

// StoreLabels gives a pending version, which is a stored output's, the labels that it has.
func (s *Spec) StoreLabels(ctx context.Context, catalog *store.Catalog, version string, stage *exec.Stage) error {
	if s.Outputs[stage.Index].Tensor == "" {
		return nil
	}
	labels, _ := s.Labels(stage.Index, stage.Provenance)
	if labels.Dimensions == nil && len(labels.Attributes) == 0 && labels.FillValue == nil && labels.Variables == nil {
		return nil
	}
	return catalog.Label(ctx, version, labels)
}
