package client

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/execute"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/ops"
)

// Computed is the results of a request, on their way to a client.
type Computed struct {
	Results []ops.Result
	// Streams has the elements of each result, or of its sketch.
	Streams  []*Stream
	Warnings []string
	release  func()
}

// Close frees the results.
func (c *Computed) Close() {
	for _, stream := range c.Streams {
		stream.Close()
	}
	c.release()
}

// ResultsAt returns a request whose outputs are the values of some names, as tensors whose names have a prefix.
func ResultsAt(request Request, names []string, prefix string) Request {
	request.Outputs = make([]Destination, len(names))
	for i, name := range names {
		request.Outputs[i] = Destination{Name: name, Place: fmt.Sprint("@", prefix, i)}
	}
	return request
}

// Compute gives the values of some names of a program, where "" is its last value. What is too much for Evaluate runs
// as a job, which is cancelled if the context ends.
func (s *Session) Compute(ctx context.Context, request Request, names []string) (*Computed, error) {
	if c, err := s.Evaluate(ctx, request, names); c != nil || err != nil {
		return c, err
	}
	lease, err := s.NewLease(ctx)
	if err != nil {
		return nil, err
	}
	c := &Computed{release: lease.End}
	if err := s.computeInJob(ctx, ResultsAt(request, names, lease.Prefix), c); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (s *Session) computeInJob(ctx context.Context, request Request, c *Computed) error {
	j, err := s.Start(ctx, request)
	if err != nil {
		return err
	}
	r, err := s.Wait(ctx, j.ID)
	if err != nil {
		return err
	}
	if c.Warnings = j.Warnings; len(r.Facts) > 0 {
		c.Warnings = Warnings(r)
	}
	for i, o := range r.Spec.Outputs {
		stream, err := s.Download(ctx, o.Tensor, "")
		if err != nil {
			return err
		}
		c.Results, c.Streams = append(c.Results, r.Results[i].Result), append(c.Streams, stream)
	}
	return nil
}

// The most that Evaluate takes on. The planner sizes a task to take a fraction of a second.
const (
	briefWritten    = 4 << 20 // bytes of spills and results, which it keeps in memory
	briefRead       = 64 << 20
	briefStageTasks = 4
	briefTasks      = 1024
)

// errNotBrief says that an evaluation is to be left to a job.
var errNotBrief = errors.New("it is too much to do without a job")

// Evaluate is Compute for a request that is little work: it runs the tasks one by one in a service's slots, and writes
// nothing to disk. It returns nil for any other request.
func (s *Session) Evaluate(ctx context.Context, request Request, names []string) (*Computed, error) {
	p, err := s.Plan(ctx, ResultsAt(request, names, "result-"))
	if err != nil {
		return nil, fault.Refuse(err)
	}
	e := &evaluation{s: s, p: p, release: func() {}}
	if err = e.run(ctx); err == nil {
		return &Computed{Results: p.Results, Streams: e.streams(), Warnings: p.Warnings, release: e.release}, nil
	}
	if e.release(); fault.IsRefusal(err) {
		return nil, err
	}
	// Nothing kept the inputs from being replaced meanwhile. A job does, so only its failure counts.
	return nil, ctx.Err()
}

// evaluation runs a plan with its spills and results in memory.
type evaluation struct {
	s       *Session
	p       *Planned
	inputs  *execute.Inputs
	facts   []int64
	tasks   int64
	room    int64 // for what the present plan has yet to write
	release func()
	spills  map[[2]int64][]byte
	answers map[int]int64
	results map[int]strided.Array
}

func (e *evaluation) run(ctx context.Context) (err error) {
	if err := e.admit(ctx); err != nil {
		return err
	}
	if e.inputs, err = execute.OpenInputs(ctx, &e.p.Spec, e.s.records.Catalog, e.s.tensors); err != nil {
		return err
	}
	defer e.inputs.Close()
	for {
		if err := e.runPlan(ctx); err != nil || !e.p.Plan.Partial {
			return err
		}
		known := len(e.facts)
		for answer, asked := e.answers[known]; asked; answer, asked = e.answers[len(e.facts)] {
			e.facts = append(e.facts, answer)
		}
		if len(e.facts) == known {
			return errNotBrief
		}
		if e.p.Plan, e.p.Results, err = e.p.Spec.Compile(e.facts); err != nil {
			return fault.Refuse(err)
		}
		e.p.Warnings = e.p.Plan.Warnings
		if err := e.admit(ctx); err != nil {
			return err
		}
	}
}

// admit checks that the present plan is brief, and reserves its memory.
func (e *evaluation) admit(ctx context.Context) error {
	var read, written float64
	for _, stage := range e.p.Plan.Stages {
		if e.tasks += min(stage.Tasks(), briefTasks); stage.Tasks() > briefStageTasks || e.tasks > briefTasks {
			return errNotBrief
		}
		r, w := stage.Traffic()
		read, written = read+r, written+w
	}
	if read > briefRead || written > briefWritten || e.p.Spec.Device == "gpu" || e.p.Spec.Budget > e.s.budget.Task {
		return errNotBrief
	}
	e.release()
	e.room = max(int64(written*1.25), freeBytes) // it is an estimate
	release, err := e.s.service.reserve(ctx, e.room)
	if err == nil {
		e.release = release
	}
	return err
}

func (e *evaluation) runPlan(ctx context.Context) error {
	e.spills, e.answers, e.results = map[[2]int64][]byte{}, map[int]int64{}, map[int]strided.Array{}
	return e.s.service.worker.Slots().Use(ctx, func(slot *execute.Slot) error {
		for _, stage := range e.p.Plan.Stages {
			if answered := stage.Role == exec.Probes && stage.Index < len(e.facts); answered || stage.Leader() != stage {
				continue
			}
			for number := range stage.Tasks() {
				task := &execute.Task{Plan: e.p.Plan, Stage: stage, Number: number, Inputs: e.inputs, Spills: e.readSpill, Slot: slot}
				if err := task.Compute(ctx, func(tile strided.Array) error { return e.keep(task.Stage, number, tile) }); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (e *evaluation) keep(stage *exec.Stage, task int64, tile strided.Array) error {
	if e.room -= int64(len(tile.Data)); e.room < 0 {
		return errNotBrief
	}
	switch stage.Role {
	case exec.Spills:
		e.spills[[2]int64{int64(stage.ID), task}] = slices.Clone(tile.Data)
	case exec.Probes:
		var answer [8]byte
		copy(answer[:], tile.Data)
		e.answers[stage.Index] = int64(binary.LittleEndian.Uint64(answer[:]))
	default:
		if _, begun := e.results[stage.Index]; !begun {
			e.results[stage.Index] = strided.Dense(make([]byte, stage.Node.Bytes()), tile.Size, stage.Node.Shape)
		}
		strided.Copy(e.results[stage.Index].Box(stage.Box(task)), tile)
	}
	return nil
}

func (e *evaluation) readSpill(_ context.Context, stage int, parts []exec.Part, bounce []byte) (_ int64, err error) {
	for i := 0; i < len(parts) && err == nil; i++ {
		err = strided.Read(bytes.NewReader(e.spills[[2]int64{int64(stage), parts[i].Piece}]), parts[i].To, parts[i].From, bounce)
	}
	return 0, err
}

func (e *evaluation) streams() []*Stream {
	streams := make([]*Stream, len(e.p.Results))
	for _, stage := range e.p.Plan.Stages {
		if stage.Role == exec.Outputs {
			streams[stage.Index] = &Stream{DType: stage.Node.DType, Shape: stage.Node.Shape, unread: e.results[stage.Index].Data}
		}
	}
	return streams
}
