// Package graphs keeps the logical graphs that clients build one call at a time, with the sources that they read. A graph
// lives as long as its lease, and makes the requests that compute its values.
package graphs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/client"
	"outcore/internal/exec"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
	"outcore/ops"
	"outcore/store"
)

// Graph is one client's graph. It is safe for concurrent use.
type Graph struct {
	all    *Registry
	prefix string // of its temporary tensors, with the @

	mu       sync.Mutex
	calls    calls.Session
	inputs   map[string]*input // by their names in the graph
	bySource map[string]string // the name of the latest input of each source
	named    int
	counted  int64 // its footprint, as the registry knows it
	ended    bool
}

type input struct {
	source  string
	layout  exec.Layout
	decoded *exec.Layout // of a pattern whose files are not all packed alike
}

func newGraph(all *Registry, lease *client.Lease) *Graph {
	g := &Graph{all: all, prefix: "@" + lease.Prefix, inputs: map[string]*input{}, bySource: map[string]string{}}
	g.calls = ops.NewSession(func(name string) (*exec.Layout, []string, error) {
		if in := g.inputs[g.baseName(name)]; in != nil && g.inputs[name] == nil {
			return in.decoded, nil, nil
		} else if in != nil {
			return &in.layout, nil, nil
		}
		return nil, nil, nil
	})
	return g
}

// baseName returns the name of the input that a node's name stands for, decoded or not.
func (g *Graph) baseName(name string) string {
	if g.inputs[name] == nil {
		for base := range g.inputs {
			if name == exec.DecodedName(base) {
				return base
			}
		}
	}
	return name
}

// Open returns the result that is a source, and how that is kept.
func (g *Graph) Open(ctx context.Context, source string) (any, exec.Layout, error) {
	layout, err := g.all.session.Layout(ctx, source, false)
	in := &input{source: source, layout: layout}
	if err == nil && layout.Encoding != nil && layout.Encoding.Decoded == 0 {
		in.decoded = new(exec.Layout)
		*in.decoded, err = g.all.session.Layout(ctx, source, true)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrNoTensor) {
		return nil, layout, fault.Refuse(calls.FileNotFoundError.Errorf("%w", err))
	} else if errors.Is(err, client.ErrNotShared) {
		return nil, layout, err
	} else if err != nil {
		return nil, layout, fault.Refuse(calls.ValueError.Errorf("%w", err))
	}
	result, err := g.add(in)
	return result, layout, err
}

// Declare returns the result that is a temporary tensor, which need only be there when a job reads it.
func (g *Graph) Declare(source string, layout exec.Layout) (any, error) {
	if !strings.HasPrefix(source, g.prefix) {
		return nil, fault.Refusef("%.80q is not one of the session's temporary tensors, which start with %s", source, g.prefix)
	}
	return g.add(&input{source: source, layout: layout})
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// add gives an input a name that its client can recognise in a message, unless an equal one has a name.
func (g *Graph) add(in *input) (any, error) {
	return g.grow(func() (any, error) {
		name := g.bySource[in.source]
		if !reflect.DeepEqual(g.inputs[name], in) {
			stem := strings.Trim(notInName.ReplaceAllString(path.Base(in.source), "_"), "_")
			if strings.HasPrefix(in.source, g.prefix) {
				stem = "kept"
			}
			g.named++
			name = fmt.Sprintf("%.40s_%d", stem, g.named)
			g.inputs[name], g.bySource[in.source] = in, name
		}
		return g.calls.Input(name)
	})
}

// Fact is the bits of a value that a call has asked for.
type Fact struct {
	Value int64 `json:"value"`
	Bits  int64 `json:"bits,string" doc:"Its one element of eight bytes, taken as an int64."`
}

// Call applies a function, as calls.Session does, given what earlier tries have asked for.
func (g *Graph) Call(ctx context.Context, c calls.Call, learnt []Fact) (any, error) {
	return g.grow(func() (any, error) {
		for _, fact := range learnt {
			if err := g.calls.Learn(fact.Value, fact.Bits); err != nil {
				return nil, err
			}
		}
		return g.calls.Call(ctx, c)
	})
}

// grow runs what adds to the graph, if there is memory for that. Its error is a refusal with an exception.
func (g *Graph) grow(add func() (any, error)) (result any, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.recount()
	if err = g.all.checkRoom(); err == nil {
		result, err = add()
	}
	if err != nil {
		return nil, fault.Refuse(calls.ExceptionOf(err).Errorf("%w", err))
	}
	return result, nil
}

func (g *Graph) recount() {
	if footprint := g.calls.Footprint(); !g.ended {
		g.all.bytes.Add(footprint - g.counted)
		g.counted = footprint
	}
}

// Release ends the use of some values, and frees all that no other is computed from. It returns the temporary tensors
// among that, which it has deleted.
func (g *Graph) Release(ctx context.Context, values []int64) (freed []string, err error) {
	freed = g.forget(values)
	for _, source := range freed {
		if failed := g.all.session.Remove(ctx, []string{source[1:]}); !errors.Is(failed, store.ErrNoTensor) { // it may never have been written
			err = errors.Join(err, failed)
		}
	}
	return freed, err
}

func (g *Graph) forget(values []int64) (temporary []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.recount()
	for _, value := range values {
		g.calls.Release(value)
	}
	live, temporary := g.calls.Collect(), []string{}
	for name, in := range g.inputs {
		if live[name] || live[exec.DecodedName(name)] {
			continue
		}
		if delete(g.inputs, name); g.bySource[in.source] == name {
			if delete(g.bySource, in.source); strings.HasPrefix(in.source, g.prefix) {
				temporary = append(temporary, in.source)
			}
		}
	}
	return temporary
}

// Nodes returns the node of each value. Nodes do not change, so they can be read while the graph grows.
func (g *Graph) Nodes(values []int64) ([]*expr.Node, error) {
	if len(values) == 0 {
		return nil, fault.Refusef("no value is named")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	nodes := make([]*expr.Node, len(values))
	for i, value := range values {
		var err error
		if nodes[i], err = g.calls.Node(value); err != nil {
			return nil, fault.Refuse(err)
		}
	}
	return nodes, nil
}

// bindings returns the source of each input that some nodes are computed from, by its name.
func (g *Graph) bindings(nodes []*expr.Node) map[string]string {
	g.mu.Lock()
	defer g.mu.Unlock()
	sources := map[string]string{}
	for _, n := range expr.Reachable(nodes, nil) {
		if op, ok := n.Op.(expr.Input); ok {
			if name := g.baseName(op.Name); g.inputs[name] != nil { // or else it was released meanwhile, and the job is refused
				sources[name] = g.inputs[name].source
			}
		}
	}
	return sources
}

// Sources returns those that some nodes are computed from.
func (g *Graph) Sources(nodes []*expr.Node) []string {
	return append([]string{}, slices.Sorted(maps.Values(g.bindings(nodes)))...)
}

// Program returns the JSON form of some nodes, with a name for each, and what the names of its inputs stand for.
func (g *Graph) Program(nodes []*expr.Node) (graph []byte, names []string, sources map[string]string, err error) {
	outputs := make([]expr.Output, len(nodes))
	for i, n := range nodes {
		outputs[i] = expr.Output{Name: fmt.Sprint("result", i), Node: n}
		names = append(names, outputs[i].Name)
	}
	if graph, err = expr.Marshal(outputs); len(graph) > expr.MaxBytes {
		err = fault.Refusef("the graph is above the limit of %d MiB for one job; persist an array on the way to this result", expr.MaxBytes>>20)
	}
	return graph, names, g.bindings(nodes), err
}
