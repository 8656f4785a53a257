package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"outcore/internal/exec"
	"outcore/internal/expr"
	"outcore/internal/lang"
)

// A request with keys runs its program once for each, in a scope of its own, into one graph. So what the runs have in
// common is computed once, and their facts are asked for together.

// keyRun is one such run.
type keyRun struct {
	key string
	// all has the dimensions of every input, and own those of the inputs that this run has named.
	all, own map[string]bool
	// first is the first of its own inputs that it has named, and last its last value.
	first string
	last  value
	// lacks is the dimension for want of which the key is passed through, or is empty.
	lacks string
}

// input returns the name of the input that a program's name stands for.
func (r *keyRun) input(s *scope, name string) string {
	if layout, has := s.request.Inputs[exec.KeyedName(name, r.key)]; has {
		name = exec.KeyedName(name, r.key)
		if r.first == "" {
			r.first = name
		}
		for _, dimension := range layout.Dimensions {
			r.own[dimension] = true
		}
	}
	return name
}

// isOtherKeysDimension reports whether the value names a dimension that other keys have, and this run's key has not.
// Among several axes it is ignored, as in xarray.
func (v value) isOtherKeysDimension() bool {
	name, _ := v.data.(string)
	r := v.s.each
	return r != nil && r.first != "" && name != "" && r.all[name] && !r.own[name]
}

// otherKeysDimension is the error of a run that is given only such dimensions for an axis.
type otherKeysDimension struct {
	error
	name string
}

// runEach is run for a request with keys.
func (s *scope) runEach() (value, error) {
	here := value{s: s}
	if s.request.Graph != nil {
		return here, errors.New("a graph is made for one shape, and cannot run for every key; give a program")
	}
	dimensions, runs := map[string]bool{}, map[string]*scope{}
	for _, layout := range s.request.Inputs {
		for _, name := range layout.Dimensions {
			dimensions[name] = true
		}
	}
	var lasts []value
	for _, key := range s.request.Keys {
		run := *s
		run.variables, run.each = map[string]value{}, &keyRun{key: key, all: dimensions, own: map[string]bool{}}
		run.request.Seed += xxhash.Sum64String(key)
		if err := run.runKey(); err != nil {
			return here, fmt.Errorf("for the key %.200q: %w", key, err)
		}
		runs[key], lasts = &run, append(lasts, run.each.last)
	}
	s.warnings = passedThrough(s.request.Keys, runs)
	if len(s.request.Outputs) == 0 {
		return here.whenKnown(lasts, func(known []value) any { return s.report(here.of(printout(known)), s.request.Keys) }), nil
	}
	values := make([]value, len(s.request.Outputs))
	for i, output := range s.request.Outputs {
		var err error
		switch run := runs[output.Key]; {
		case output.Copy != "":
			values[i] = here.of(nil)
		case run == nil:
			err = fmt.Errorf("an output is for the key %.200q, which the job does not have", output.Key)
		case run.each.lacks != "":
			values[i] = run.each.last
		default:
			values[i], err = run.valueOf(output, run.each.last)
		}
		if err != nil {
			return here, err
		}
	}
	return here.whenKnown(values, func(known []value) any { return s.outputs(s.withCopies(known)) }), nil
}

// runKey runs the program. If that works along a dimension which the key does not have, its value is the key as it is.
func (s *scope) runKey() (err error) {
	r := s.each
	defer func() {
		if lacking, is := errors.AsType[otherKeysDimension](err); is {
			r.lacks, r.last, err = lacking.name, value{s: s}.asKept(r.first), nil
		}
	}()
	defer lang.Catch(&err)
	r.last, _, err = s.runText()
	return err
}

// asKept returns an input with its elements as they are kept.
func (v value) asKept(name string) value {
	layout, _, err := v.s.input(name)
	if v.check(err); layout == nil {
		v.fail("the job has no input %.200q", name)
		return v
	}
	input := expr.Input{Tensor: expr.Tensor{DType: layout.DType, Shape: layout.Shape}, Name: name, Packed: true}
	return v.of(v.s.g.Named(name, input).WithDimensions(layout.Dimensions))
}

// passedThrough returns a warning if any key is.
func passedThrough(keys []string, runs map[string]*scope) []string {
	passed := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return runs[key].each.lacks == "" })
	if len(passed) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the program works along %.60q, so the %d keys without that dimension stay as they are: %.60q",
		runs[passed[0]].each.lacks, len(passed), passed[:min(len(passed), 10)])}
}

// withCopies fills in the values of the outputs that copy an input.
func (s *scope) withCopies(values []value) []value {
	type dimension struct{ output, name string }
	taken := map[dimension]expr.Positions{} // by the first result that has it
	for i, output := range s.request.Outputs {
		if x, is := values[i].data.(*expr.Node); is {
			for _, a := range x.Axes {
				if d := (dimension{output.Name, a.Name}); taken[d] == nil && len(a.Positions) > 0 {
					taken[d] = a.Positions[0]
				}
			}
		}
	}
	for i, output := range s.request.Outputs {
		if output.Copy == "" {
			continue
		}
		x := values[i].asKept(output.Copy).tensor()
		for axis, name := range x.Dimensions() {
			if positions := taken[dimension{output.Name, name}]; positions != nil {
				x = s.follow(x, axis, positions)
			}
		}
		values[i] = values[i].of(x)
	}
	return values
}

// follow takes the positions along an axis that a result has taken along its own of that name.
func (s *scope) follow(x *expr.Node, axis int, positions expr.Positions) *expr.Node {
	var pieces []*expr.Node
	for _, run := range positions {
		if run.Input != positions[0].Input || s.layouts[run.Input].Shape[run.Axis] != x.Shape[axis] {
			s.warnings = append(s.warnings, fmt.Sprintf("the results have %.60q from other sources, which the keys that pass through do not follow", x.Axes[axis].Name))
			return x
		}
		origin, dims := make([]int64, x.Rank()), expr.Dims(x)
		origin[axis], dims[axis] = run.Start, expr.Dim{Len: run.Count, From: axis, Step: run.Step}
		pieces = append(pieces, s.g.View("", x, origin, dims))
	}
	if len(pieces) == 1 {
		return pieces[0]
	}
	return s.g.Add(expr.Concat{Axis: axis}, pieces...)
}
