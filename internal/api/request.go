package api

import (
	"encoding/json"
	"maps"
	"slices"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/cluster/client"
	"outcore/internal/format"
	"outcore/internal/lang"
)

// Program is a program or a logical graph, and what its names stand for.
//
// Its routes set SkipValidateBody, as huma would decode a graph into many times its size. So request checks it.
type Program struct {
	Program    string                     `json:"program,omitempty" doc:"The text of a program." example:"sort(x)"`
	Graph      json.RawMessage            `json:"graph,omitempty" doc:"A logical graph, in the place of a program."`
	Sources    map[string]string          `json:"sources,omitempty" doc:"The path or @NAME of each input. A name that nothing binds is the stored tensor of that name."`
	Parameters map[string]json.RawMessage `json:"parameters,omitempty" doc:"A value for each of some names: a number, or the text of a literal as --set takes it."`
	Matmul     string                     `json:"matmul,omitempty" enum:"float32,float64" doc:"The type in which products of float32 multiply."`
	Device     string                     `json:"device,omitempty" enum:"auto,cpu,gpu" doc:"Where kernels run."`
}

func (p Program) request() (r client.Request, err error) {
	if string(p.Graph) == "null" {
		p.Graph = nil
	}
	switch {
	case (p.Program == "") == (p.Graph == nil):
		return r, fault.Refusef(`give either a "program" or a "graph"`)
	case !slices.Contains([]string{"", "float32", "float64"}, p.Matmul):
		return r, fault.Refusef(`"matmul" %.80q is neither float32 nor float64`, p.Matmul)
	case !slices.Contains([]string{"", "auto", "cpu", "gpu"}, p.Device):
		return r, fault.Refusef(`"device" %.80q is not one of auto, cpu and gpu`, p.Device)
	}
	r = client.Request{
		Program: p.Program, Graph: p.Graph, Sources: p.Sources, Parameters: map[string]string{}, Float32Products: p.Matmul == "float32", Device: p.Device,
	}
	for name, source := range p.Sources {
		if !lang.IsName(name) && p.Graph == nil || source == "" {
			return r, fault.Refusef(`%.80q: %.80q in "sources" is not a name and its path or @NAME`, name, source)
		}
	}
	for name, value := range p.Parameters {
		if !lang.IsName(name) {
			return r, fault.Refusef(`%.80q in "parameters" is not a name`, name)
		} else if p.Sources[name] != "" {
			return r, fault.Refusef("the name %s is bound twice", name)
		}
		r.Parameters[name] = literal(value)
	}
	return r, nil
}

// literal returns a parameter's text. A string holds that, and JSON's numbers and lists are literals as they are.
func literal(value json.RawMessage) (text string) {
	if constant := map[string]string{"true": "True", "false": "False", "null": "None"}[string(value)]; constant != "" {
		return constant
	} else if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// JobRequest is a program and where its results go.
type JobRequest struct {
	Program
	Outputs    map[string]string  `json:"outputs,omitempty" doc:"The path or @NAME for each of some assigned names; the empty name is the last value. With none, the last value is reported, in brief."`
	Chunk      chunk.Shape        `json:"chunk,omitempty" doc:"The shape of the blocks of stored outputs."`
	ChunkBytes int64              `json:"chunk_bytes,omitempty" doc:"Their size, in the place of a shape."`
	Zarr       format.ZarrOptions `json:"zarr,omitzero" required:"false" doc:"How Zarr outputs are written."`
}

func (j JobRequest) request() (client.Request, error) {
	r, err := j.Program.request()
	if err == nil {
		err = checkChunk(j.Chunk, j.ChunkBytes)
	}
	r.Chunk, r.ChunkBytes, r.Zarr = j.Chunk, j.ChunkBytes, j.Zarr
	for _, name := range slices.Sorted(maps.Keys(j.Outputs)) {
		r.Outputs = append(r.Outputs, client.Destination{Name: name, Place: j.Outputs[name]})
	}
	return r, err
}

func checkChunk(shape chunk.Shape, bytes int64) error {
	if bytes < 0 || slices.ContainsFunc(shape, func(n int64) bool { return n < 1 }) {
		return fault.Refusef("the lengths and the size of a chunk must be positive")
	}
	return nil
}
