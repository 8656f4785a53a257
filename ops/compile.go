// Package ops gives programs their meaning. It holds NumPy's rules: each operation checks its arguments, works out its
// result's shape and type as NumPy does, and adds the nodes of that to a logical graph. Compile then has it planned.
//
// Inside the package a fault in the program is a panic with a *lang.Error, which Compile returns.
package ops

import (
	"encoding/json"
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
	"outcore/internal/lang"
	"outcore/internal/plan"
)

// Request is a program and all else that decides its plan. Equal requests give equal plans.
type Request struct {
	Program string
	Inputs  map[string]exec.Layout
	// Lookup, if not nil, is asked for a name that nothing else binds. If it has none, it returns the names it has.
	Lookup func(name string) (found *exec.Layout, others []string, err error)
	// Outputs are the results wanted. With none, the program's last value is reported, in brief.
	Outputs []Output
	Budget  exec.Budget
	Seed    uint64  // for random tensors that name none
	Facts   []int64 // the values that earlier, partial plans of this request computed
	// Float32Products lets a product of float32 multiply in float32 within blocks of its inner axis, as NumPy does.
	Float32Products bool
	// Card, if not zero, has sorts sized for a GPU. A task whose card is not there then fails with exec.ErrNeedsCard.
	Card exec.Card
	// Graph, if not nil, is the JSON form of a logical graph, which stands in the place of Program.
	Graph json.RawMessage
	// Parameters has the text of a literal for each of some names, which the program finds assigned.
	Parameters map[string]string
	// KeepGraph asks for the plan's Graph.
	KeepGraph bool
	// Without names passes of the planner to turn off.
	Without []string
	// Keys, if any, has the program run once for each. There a name stands for the input NAME:KEY, if there is one.
	Keys []string
}

// Output is a result to be written.
type Output struct {
	Name string // an assigned name, or empty for the program's last value
	// Blocks says that it is kept in chunks: of shape Chunk if that has its rank, or else of about ChunkBytes. With
	// both, they are a multiple of Chunk that has about ChunkBytes.
	Blocks     bool
	Chunk      chunk.Shape
	ChunkBytes int64
	// Sketch, if not empty, is the kind of reduction for a picture that is written in place of the result.
	Sketch string
	// Key says from which run of the program it comes, if the request has Keys.
	Key string
	// Copy, if not empty, is an input that is written in the place of a value. It is sliced as the outputs of Name are.
	Copy string
}

// Result describes an output, or a part of the reported value.
type Result struct {
	Name  string      `json:"name,omitempty"`
	DType chunk.DType `json:"dtype,omitempty"`
	Shape chunk.Shape `json:"shape"`
	// Dimensions names each axis, or is nil. An axis without a name has an empty one.
	Dimensions []string `json:"dimensions,omitempty"`
	// Edge, if not 0, is how many elements at each end of a longer axis are reported.
	Edge int64 `json:"edge,omitempty"`
	// Text stands for a reported value that is not a tensor.
	Text string `json:"text,omitempty"`
}

// Compile plans a request. The plan's stages that report or output have the index of their result. A partial plan
// has no results yet.
func Compile(request Request) (_ *exec.Plan, _ []Result, err error) {
	defer fault.Contain(&err)
	defer expr.Catch(&err)
	defer lang.Catch(&err)
	s := newScope(request)
	planner, err := plan.New(s.g, plan.Config{
		Budget: request.Budget, Float32Products: request.Float32Products, Card: request.Card, Without: request.Without,
		Layout: func(name string) exec.Layout { return s.layouts[name] },
	})
	if err != nil {
		return nil, nil, err
	}
	wanted, err := s.run()
	if err != nil {
		return nil, nil, err
	}
	wanted, known, err := s.resolve(wanted, planner)
	if err != nil {
		return nil, nil, err
	} else if !known {
		s.warnOfPacking(planner, nil)
		return planner.Partial(), nil, nil
	}
	return s.finish(planner, wanted.data.(outcome))
}

// outcome is what a request asks for, with a target for each result.
type outcome struct {
	targets []plan.Target
	results []Result
	// values are the results as tensors of the program, before any is cut down to be shown.
	values []expr.Output
}

func (s *scope) finish(planner *plan.Planner, o outcome) (*exec.Plan, []Result, error) {
	s.warnOfPacking(planner, o.targets)
	for _, warning := range s.warnings {
		planner.Warn("%s", warning)
	}
	for i, target := range o.targets {
		o.targets[i].Node = target.Node.Bare()
	}
	p, err := planner.Finish(o.targets)
	for i := 0; err == nil && i < len(p.Stages); i++ {
		if stage := p.Stages[i]; stage.Role == exec.Outputs && s.request.Outputs[stage.Index].Sketch == "" {
			stage.Provenance = expr.ProvenanceOf(o.values[stage.Index].Node, s.decoded)
		}
	}
	if err == nil && s.request.KeepGraph && o.values != nil {
		p.Graph, err = expr.Marshal(o.values)
	}
	return p, o.results, err
}

// run evaluates the program, and returns its outcome, which may be pending.
func (s *scope) run() (value, error) {
	evaluate := s.runText
	if s.request.Keys != nil {
		return s.runEach()
	} else if s.request.Graph != nil {
		evaluate = s.runGraph
	}
	last, names, err := evaluate()
	if err != nil {
		return last, err
	} else if len(s.request.Outputs) == 0 {
		return last.whenKnown([]value{last}, func(known []value) any { return s.report(known[0], names) }), nil
	}
	values := make([]value, len(s.request.Outputs))
	for i, output := range s.request.Outputs {
		if values[i], err = s.valueOf(output, last); err != nil {
			return last, err
		}
	}
	return last.whenKnown(values, func(known []value) any { return s.outputs(known) }), nil
}

// valueOf returns an output's value, once the program has run.
func (s *scope) valueOf(output Output, last value) (value, error) {
	v, assigned := s.variables[output.Name]
	if output.Name == "" {
		return last, nil
	} else if !assigned {
		return v, fmt.Errorf("the program assigns nothing to the output %q%s", output.Name, lang.Suggest(output.Name, keys(s.variables)))
	}
	return v, nil
}

// outputs returns the outcome of a request that has outputs, given the value of each.
func (s *scope) outputs(values []value) (o outcome) {
	for i, output := range s.request.Outputs {
		v := values[i]
		if parts := tensorsIn(v); len(parts) > 0 {
			v.fail("this is %d tensors, and an output takes one; name them, as in \"a, b = ...\" with -o a=... -o b=...", len(parts))
		}
		x := v.tensor()
		target := plan.Target{Node: x, Blocks: output.Blocks, ChunkBytes: output.ChunkBytes}
		if output.Sketch != "" {
			target.Node = sketchOf(v, output.Sketch)
		} else if output.Blocks && len(output.Chunk) == x.Rank() {
			if target.Chunk = output.Chunk; output.ChunkBytes > 0 {
				target.Chunk = strided.Fit(x.Shape, output.Chunk, max(output.ChunkBytes/x.Size(), output.Chunk.Size()))
			}
		}
		o.targets, o.results = append(o.targets, target), append(o.results, Result{Name: output.Name, DType: x.DType, Shape: x.Shape, Dimensions: x.Dimensions()})
		o.values = append(o.values, expr.Output{Name: output.Name, Node: x})
	}
	return o
}

// tensorsIn returns the items of a tuple or list that holds a tensor.
func tensorsIn(v value) []value {
	if items, _ := v.items(); slices.ContainsFunc(items, value.isTensor) {
		return items
	}
	return nil
}
