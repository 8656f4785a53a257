// Package ops gives programs their meaning. Each operation checks its arguments, works out its result's shape and
// type as NumPy does, and builds the nodes that compute it.
//
// Inside the package a fault in the program is a panic with a *lang.Error, which Compile returns.
package ops

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/exec"
	"outcore/internal/exec/view"
	"outcore/internal/lang"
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
}

// Output is a result to be written.
type Output struct {
	Name string // an assigned name, or empty for the program's last value
	// Blocks says that it is kept in chunks: of shape Chunk if that has its rank, or else of about ChunkBytes.
	Blocks     bool
	Chunk      chunk.Shape
	ChunkBytes int64
	// Sketch, if not empty, is the kind of reduction for a picture that is written in place of the result.
	Sketch string
}

// Result describes an output, or a part of the reported value.
type Result struct {
	Name  string      `json:"name,omitempty"`
	DType chunk.DType `json:"dtype,omitempty"`
	Shape chunk.Shape `json:"shape"`
	// Edge, if not 0, is how many elements at each end of a longer axis are reported.
	Edge int64 `json:"edge,omitempty"`
	// Text stands for a reported value that is not a tensor.
	Text string `json:"text,omitempty"`
}

// Compile plans a request. The plan's stages that report or output have the index of their result. A partial plan
// has no results yet.
func Compile(request Request) (_ *exec.Plan, _ []Result, err error) {
	defer fault.Contain(&err)
	statements, err := lang.Parse(request.Program)
	if err != nil {
		return nil, nil, err
	}
	s := newScope(request)
	s.b.Float32Products = request.Float32Products
	targets, results, err := s.run(statements)
	if errors.Is(err, exec.ErrUnknown) {
		targets, results = nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	plan, err := s.b.Plan(targets)
	return plan, results, err
}

func (s *scope) run(statements []lang.Statement) (targets []exec.Target, results []Result, err error) {
	defer lang.Catch(&err)
	var last value
	for _, statement := range statements {
		last = s.eval(statement.Value)
		for _, target := range statement.Targets {
			s.assign(target, last)
		}
	}
	if len(s.request.Outputs) == 0 {
		targets, results = s.report(last, statements[len(statements)-1].Targets)
	}
	for _, output := range s.request.Outputs {
		v, assigned := s.variables[output.Name]
		if output.Name == "" {
			v = last
		} else if !assigned {
			return nil, nil, fmt.Errorf("the program assigns nothing to the output %q%s", output.Name,
				lang.Suggest(output.Name, slices.Collect(maps.Keys(s.variables))))
		}
		if parts := tensorsIn(v); len(parts) > 0 {
			v.fail("this is %d tensors, and an output takes one; name them, as in \"a, b = ...\" with -o a=... -o b=...", len(parts))
		}
		x := v.tensor()
		target := exec.Target{Node: x, Blocks: output.Blocks, ChunkBytes: output.ChunkBytes}
		if output.Sketch != "" {
			target.Node = sketchOf(v, output.Sketch)
		} else if output.Blocks && len(output.Chunk) == x.Rank() {
			target.Chunk = output.Chunk
		}
		targets, results = append(targets, target), append(results, Result{Name: output.Name, DType: x.DType, Shape: x.Shape})
	}
	return targets, results, nil
}

// tensorsIn returns the items of a tuple or list that holds a tensor.
func tensorsIn(v value) []value {
	if items, _ := v.items(); slices.ContainsFunc(items, value.isTensor) {
		return items
	}
	return nil
}

const (
	// As in NumPy, a tensor of more than printAll elements is printed by printEdge elements at each end of each axis.
	printAll  = 1000
	printEdge = 3
	// reportBytes is the most that all reported elements take, as they travel in one message.
	reportBytes = 256 << 10
	maxReports  = 16
)

// report returns what is printed of a value, and computes no more of it than that.
func (s *scope) report(last value, names []*lang.Expr) (targets []exec.Target, results []Result) {
	parts := tensorsIn(last)
	if parts == nil {
		parts = []value{last}
	} else if len(names) > 0 {
		names = names[0].Items
	}
	if len(parts) > maxReports {
		last.fail("this is %d tensors, and at most %d can be printed", len(parts), maxReports)
	}
	for i, part := range parts {
		result, shown := Result{Text: part.String()}, s.b.Constant(chunk.Bool, chunk.Shape{0}, nil)
		if x, ok := part.data.(*exec.Node); ok {
			result, shown = Result{DType: x.DType, Shape: x.Shape}, x
			for edge := int64(printEdge); x.Shape.Size() > printAll; edge-- {
				if edge == 0 {
					part.fail("this has too many axes to print; write it to a file with -o")
				}
				if result.Edge, shown = edge, view.Edges(s.b, x, edge); shown.Bytes() <= reportBytes/int64(len(parts)) {
					break
				}
			}
		}
		if len(names) == len(parts) {
			result.Name = names[i].Text
		}
		targets, results = append(targets, exec.Target{Node: shown, Report: true}), append(results, result)
	}
	return targets, results
}
