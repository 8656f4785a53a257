// Package job describes jobs and keeps their records. A job's spec is its program and what the program's names stand
// for. The client, the scheduler and each worker derive the plan from it, so no plan is ever sent: only its fingerprint.
package job

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/exec"
	"outcore/internal/format"
	_ "outcore/internal/format/formats" // for their endings
	"outcore/ops"
	"outcore/store"
)

// Protocol is the version of the messages, of where a cluster keeps its records, and of what the bytes of spills mean.
// Processes that differ in it refuse each other, and a job of an earlier version begins again. A change to planning
// needs no new version, as a plan's fingerprint shows it.
const Protocol = 2

// MaxTasks is the most tasks in a stage that a scheduler keeps track of.
const MaxTasks = 1 << 25

// Spec is all that decides a job's plan.
type Spec struct {
	Program string `json:"program"`
	// Graph, if not nil, is the JSON form of a logical graph, in the place of Program.
	Graph json.RawMessage `json:"graph,omitempty"`
	// Parameters has the text of a literal for each of some names.
	Parameters map[string]string `json:"parameters,omitempty"`
	Inputs     map[string]Input  `json:"inputs,omitempty"`
	Outputs    []Output          `json:"outputs,omitempty"`
	// Keys, if any, has the program run once for each, and Each is then what the user has called their sources and outputs.
	Keys []string `json:"keys,omitempty"`
	Each *Each    `json:"each,omitempty"`
	// Variables are those that go with the inputs, and Groups what the destinations of whole datasets get besides.
	Variables []format.Variable `json:"variables,omitempty"`
	Groups    []format.Group    `json:"groups,omitempty"`
	Budget    exec.Budget       `json:"budget"`
	Seed      uint64            `json:"seed"`
	Device    string            `json:"device"`
	// Float32Products lets products of float32 multiply in float32.
	Float32Products bool `json:"float32_products,omitempty"`
	// Card is the sizes of the GPU that its sorts are planned for.
	Card exec.Card `json:"card,omitzero"`
	// Scratch is the folder for the spills of a job outside a cluster, if not the store's.
	Scratch string `json:"scratch,omitempty"`
	// Began is when the inputs were first looked at.
	Began time.Time `json:"began"`
	// Served says that the job came through the HTTP API, and Key is the ID of its idempotency key's Claim, if any.
	Served bool   `json:"served,omitempty"`
	Key    string `json:"key,omitempty"`
}

// Input is a version of a stored tensor, or a file as it was when the job was submitted.
type Input struct {
	Label   string          `json:"label"` // what the user calls it
	Layout  exec.Layout     `json:"layout"`
	Version string          `json:"version,omitempty"`
	File    *format.Address `json:"file,omitempty"`
	Stamp   string          `json:"stamp,omitempty"`
	// Description is what its file says of it, for the outputs to inherit.
	Description format.Description `json:"description,omitzero"`
	// Variables are indices of the spec's.
	Variables []int `json:"variables,omitempty"`
	// OfKey says that it is one key of a source that stands for them all.
	OfKey bool `json:"of_key,omitempty"`
}

// Each has the sources and destinations that stand for every key.
type Each struct {
	Sources map[string]string `json:"sources"`
	Outputs []Place           `json:"outputs,omitempty"`
}

// Place is where the value of a name goes, or with no name the program's last value.
type Place struct {
	Name        string `json:"name,omitempty"`
	Destination string `json:"destination"`
}

// Places returns the sources by name and the outputs, as the user gave them.
func (s *Spec) Places() (sources map[string]string, outputs []Place) {
	sources = map[string]string{}
	if s.Each != nil {
		maps.Copy(sources, s.Each.Sources)
		outputs = slices.Clone(s.Each.Outputs)
	}
	for name, input := range s.Inputs {
		if !input.OfKey {
			sources[name] = input.Label
		}
	}
	for _, o := range s.Outputs {
		if !o.OfKey() {
			outputs = append(outputs, Place{o.Name, o.String()})
		}
	}
	return sources, outputs
}

// Stored returns the input that is a stored tensor.
func Stored(label string, m *store.Manifest) Input {
	return Input{Label: label, Version: m.Version, Layout: exec.Layout{DType: m.DType, Shape: m.Shape, Cell: m.Chunk}}
}

// Output is where a result goes. With a Version it is stored, under the name Tensor or, if it has a File too, until
// the client has fetched it into that. With only a File, the workers write it.
type Output struct {
	Name       string          `json:"name,omitempty"`
	Tensor     string          `json:"tensor,omitempty"`
	Version    string          `json:"version,omitempty"`
	File       *format.Address `json:"file,omitempty"`
	Chunk      chunk.Shape     `json:"chunk,omitempty"`
	ChunkBytes int64           `json:"chunk_bytes,omitempty"`
	Sketch     string          `json:"sketch,omitempty"`
	// Key and Copy are as in ops.Output. Group, if not 0, is the number of the spec's group that is published with it.
	Key   string `json:"key,omitempty"`
	Copy  string `json:"copy,omitempty"`
	Group int    `json:"group,omitempty"`
	// Description, if not nil, stands in the place of all the labels that it would inherit.
	Description *format.Description `json:"description,omitempty"`
}

// OfKey reports whether it is one key of a destination that takes them all.
func (o Output) OfKey() bool { return o.Key != "" || o.Copy != "" }

// String returns what the user calls the destination.
func (o Output) String() string {
	if o.File != nil {
		return o.File.String()
	}
	return "@" + o.Tensor
}

// Request returns what to compile.
func (s *Spec) Request(facts []int64) ops.Request {
	r := ops.Request{Program: s.Program, Graph: s.Graph, Parameters: s.Parameters, Inputs: map[string]exec.Layout{}, Budget: s.Budget, Seed: s.Seed, Facts: facts}
	r.Float32Products, r.Card, r.Keys = s.Float32Products, s.Card, s.Keys
	for name, input := range s.Inputs {
		if r.Inputs[name] = input.Layout; input.Layout.Packed { // the rest of a task's memory holds unpacked parts
			r.Budget = s.Budget * 3 / 5
		}
	}
	for _, o := range s.Outputs {
		r.Outputs = append(r.Outputs, ops.Output{
			Name: o.Name, Blocks: o.Version != "" || o.File.Chunked(), Chunk: o.Chunk, ChunkBytes: o.ChunkBytes, Sketch: o.Sketch,
			Key: o.Key, Copy: o.Copy,
		})
	}
	return r
}

// Manifest describes the version that an output stage writes.
func (s *Spec) Manifest(stage *exec.Stage) store.Manifest {
	return store.NewManifest(s.Outputs[stage.Index].Version, stage.Node.DType, stage.Node.Shape, stage.Chunk, stage.Grid.Cell)
}

// Draft describes the file that an output stage of a job writes.
func (s *Spec) Draft(id string, stage *exec.Stage) format.Draft {
	return format.Draft{
		Address: *s.Outputs[stage.Index].File, Job: id, DType: stage.Node.DType, Shape: stage.Node.Shape, Chunk: stage.Chunk,
		Description: s.Describe(stage.Index, stage.Provenance),
	}
}

// Validate reports whether a spec has the form that a client gives it.
func (s *Spec) Validate() error {
	valid := s.Budget >= 1<<20 && !slices.ContainsFunc(s.Variables, func(v format.Variable) bool { return !v.Valid() })
	for _, input := range s.Inputs {
		valid = valid && (input.File != nil || store.IsVersion(input.Version)) && input.Layout.Valid() &&
			!slices.ContainsFunc(input.Variables, func(i int) bool { return i < 0 || i >= len(s.Variables) })
	}
	for _, o := range s.Outputs {
		valid = valid && (store.IsVersion(o.Version) || o.Version == "" && o.File != nil) &&
			o.Group >= 0 && o.Group <= len(s.Groups) && o.ChunkBytes >= 0 && !slices.ContainsFunc(o.Chunk, func(n int64) bool { return n < 1 })
	}
	if !valid {
		return fault.Refusef("the job is malformed: its budget, an input or an output is not valid")
	}
	return nil
}

// Check reports whether a plan of this spec can be run.
func (s *Spec) Check(plan *exec.Plan) error {
	for _, stage := range plan.Stages {
		if stage.Tasks() > MaxTasks {
			return fmt.Errorf("the stage %q has %d tasks, which is above the limit of %d", stage.Name(), stage.Tasks(), MaxTasks)
		}
	}
	return nil
}
