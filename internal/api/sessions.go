package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"outcore/chunk"
	"outcore/internal/api/graphs"
	"outcore/internal/base/fault"
	"outcore/internal/cluster/client"
	"outcore/internal/cluster/report"
	"outcore/internal/exec"
	"outcore/internal/expr"
	"outcore/internal/format"
	"outcore/internal/lang/calls"
	"outcore/internal/plan/small"
)

// A session is a logical graph that a client builds one call at a time, as the Python package does.

// SessionInput is a source to open, or a temporary tensor to declare.
type SessionInput struct {
	Source string      `json:"source" doc:"A path or @NAME."`
	DType  chunk.DType `json:"dtype,omitempty" doc:"With the shape, it declares a temporary tensor that need not be there yet."`
	Shape  chunk.Shape `json:"shape,omitempty"`
}

// SessionCall is a call, and the facts that an earlier try asked for.
type SessionCall struct {
	calls.Call
	Learnt []graphs.Fact `json:"learnt,omitempty"`
}

// SessionResult is the answer to an input or a call.
type SessionResult struct {
	Result any            `json:"result,omitempty" doc:"Each tensor in it has a value, a dtype and a shape."`
	Chunk  chunk.Shape    `json:"chunk,omitempty" doc:"Of a source that is kept in chunks."`
	Needs  []calls.Tensor `json:"needs,omitempty" doc:"In the place of a result: values to compute, and to repeat the call with."`
}

// SessionValues are some of a session's values.
type SessionValues struct {
	Values []int64 `json:"values"`
}

// SessionSources are some paths and @NAMEs.
type SessionSources struct {
	Sources []string `json:"sources"`
}

// SessionSettings are those of a Program.
type SessionSettings struct {
	Matmul string `json:"matmul,omitempty" enum:"float32,float64"`
	Device string `json:"device,omitempty" enum:"auto,cpu,gpu"`
}

// SessionEvaluation asks for the elements of some values, if they are little work.
type SessionEvaluation struct {
	SessionValues
	SessionSettings
	Effort string `json:"effort,omitempty" enum:"brief,instant" doc:"With instant, only values that read no source and take about a millisecond."`
}

// SessionJob is some values and where they go.
type SessionJob struct {
	SessionSettings
	Outputs []SessionOutput `json:"outputs"`
	Verbose bool            `json:"verbose,omitempty" doc:"For an explanation."`
}

// SessionOutput is where a value goes.
type SessionOutput struct {
	Value int64       `json:"value"`
	Place string      `json:"place" doc:"A path or @NAME."`
	Chunk chunk.Shape `json:"chunk,omitempty"`

	Zarr        *format.ZarrOptions `json:"zarr,omitempty"`
	Description *format.Description `json:"description,omitempty" doc:"Its labels, in the place of those that it would inherit."`
}

// SessionExplanation is what "submit explain" prints, with and without --json.
type SessionExplanation struct {
	Plan report.Explanation `json:"plan"`
	Text string             `json:"text"`
}

func (s *Server) addSessionRoutes() {
	all := graphs.NewRegistry(s.session)
	route(s, huma.Operation{
		OperationID: "hold-session", Method: http.MethodPost, Path: "/sessions", Summary: "Start a graph that is built one call at a time",
		Description: "As POST /leases, whose `lease` is the session's ID. The session ends when the connection closes.", Responses: answers(eventsType),
	}, s.holdLease(all.Begin))
	sessionRoute(s, all, "inputs", huma.Operation{Summary: "Give a source a value in a session"}, openInput)
	sessionRoute(s, all, "dataset", huma.Operation{Summary: "Describe every key of a file, a group or a pattern"},
		func(ctx context.Context, _ *graphs.Graph, body SessionInput) (*reply[client.Dataset], error) {
			return replyWith(s.session.Dataset(ctx, body.Source))
		})
	sessionRoute(s, all, "calls", huma.Operation{Summary: "Apply a function, and answer with its result's shape and dtype"}, applyCall)
	sessionRoute(s, all, "release", huma.Operation{
		Summary: "End the use of some values", Description: "Answers with the temporary tensors that no value needs any more, which it has deleted.",
	}, func(ctx context.Context, g *graphs.Graph, body SessionValues) (*reply[SessionSources], error) {
		freed, err := g.Release(ctx, body.Values)
		return replyWith(SessionSources{freed}, err)
	})
	sessionRoute(s, all, "sources", huma.Operation{Summary: "List the sources that some values are computed from"},
		func(_ context.Context, g *graphs.Graph, body SessionValues) (*reply[SessionSources], error) {
			nodes, err := g.Nodes(body.Values)
			return replyWith(SessionSources{g.Sources(nodes)}, err)
		})
	sessionRoute(s, all, "evaluate", huma.Operation{
		Summary: "Answer with some values, if they need no job", Description: "As POST /compute, or 204 if they do.", Responses: answers(npyType),
	}, s.evaluateValues)
	sessionRoute(s, all, "jobs", huma.Operation{Summary: "Write some values, as one job", Responses: answersEither[Submitted, JobStatus](s)},
		func(ctx context.Context, g *graphs.Graph, body SessionJob) (*reply[any], error) {
			request, err := body.request(g)
			if err != nil {
				return nil, err
			}
			return s.startJob(ctx, request, 0)
		})
	sessionRoute(s, all, "explain", huma.Operation{Summary: "Show what writing some values would do and need"}, s.explainValues)
}

// sessionRoute defines a route below a session's path. Its handler checks the body, as a call's arguments have no schema.
func sessionRoute[B, O any](s *Server, all *graphs.Registry, name string, op huma.Operation, handler func(context.Context, *graphs.Graph, B) (*O, error)) {
	op.OperationID, op.Method, op.Path, op.SkipValidateBody = "session-"+name, http.MethodPost, "/sessions/{id}/"+name, true
	route(s, op, func(ctx context.Context, in *struct {
		ID   string `path:"id" doc:"The session's ID."`
		Body B
	}) (*O, error) {
		g := all.Find(in.ID)
		if g == nil {
			return nil, problemf(http.StatusConflict, "the session %.40q has ended, and its arrays are gone; make them again", in.ID)
		}
		return handler(ctx, g, in.Body)
	})
}

func openInput(ctx context.Context, g *graphs.Graph, body SessionInput) (*reply[SessionResult], error) {
	if body.DType != 0 {
		result, err := g.Declare(body.Source, exec.Layout{DType: body.DType, Shape: body.Shape})
		return replyWith(SessionResult{Result: result}, err)
	}
	result, layout, err := g.Open(ctx, body.Source)
	return replyWith(SessionResult{Result: result, Chunk: layout.Cell}, err)
}

func applyCall(ctx context.Context, g *graphs.Graph, body SessionCall) (*reply[SessionResult], error) {
	result, err := g.Call(ctx, body.Call, body.Learnt)
	if needs, ok := errors.AsType[*calls.Needs](err); ok {
		return replyWith(SessionResult{Needs: needs.Facts}, nil)
	}
	return replyWith(SessionResult{Result: result}, err)
}

// request returns one that has no outputs yet, and the name in it of each node.
func (settings SessionSettings) request(g *graphs.Graph, nodes []*expr.Node) (client.Request, []string, error) {
	graph, names, sources, err := g.Program(nodes)
	if err != nil {
		return client.Request{}, nil, err
	}
	request, err := Program{Graph: graph, Sources: sources, Matmul: settings.Matmul, Device: settings.Device}.request()
	return request, names, err
}

func (j SessionJob) request(g *graphs.Graph) (client.Request, error) {
	values := make([]int64, len(j.Outputs))
	for i, o := range j.Outputs {
		if err := checkChunk(o.Chunk, 0); err != nil {
			return client.Request{}, err
		}
		values[i] = o.Value
	}
	nodes, err := g.Nodes(values)
	if err != nil {
		return client.Request{}, err
	}
	request, names, err := j.SessionSettings.request(g, nodes)
	for i, name := range names {
		o := j.Outputs[i]
		request.Outputs = append(request.Outputs, client.Destination{Name: name, Place: o.Place, Chunk: o.Chunk, Zarr: o.Zarr, Description: o.Description})
	}
	return request, err
}

func (s *Server) explainValues(ctx context.Context, g *graphs.Graph, body SessionJob) (*reply[SessionExplanation], error) {
	request, err := body.request(g)
	if err != nil {
		return nil, err
	}
	planned, err := s.session.Plan(ctx, request)
	if err != nil {
		return nil, fault.Refuse(err)
	}
	plan := report.Explain(planned, body.Verbose)
	return replyWith(SessionExplanation{plan, plan.Text(body.Verbose)}, nil)
}

func (s *Server) evaluateValues(ctx context.Context, g *graphs.Graph, body SessionEvaluation) (*huma.StreamResponse, error) {
	nodes, err := g.Nodes(body.Values)
	if err != nil {
		return nil, err
	}
	computed, err := s.evaluateNodes(ctx, g, nodes, body)
	if err != nil {
		return nil, err
	}
	return stream(func(w http.ResponseWriter) error {
		if computed == nil {
			w.WriteHeader(http.StatusNoContent)
			return nil
		}
		defer computed.Close()
		setWarnings(w, computed.Warnings)
		return s.logged(ctx, writeNPY(w, computed.Streams...))
	}), nil
}

// evaluateNodes returns nil if the nodes take more than the effort that is asked for.
func (s *Server) evaluateNodes(ctx context.Context, g *graphs.Graph, nodes []*expr.Node, body SessionEvaluation) (*client.Computed, error) {
	if elements, err := small.Evaluate(ctx, nodes); err != nil {
		return nil, fault.Refuse(err)
	} else if elements != nil {
		return client.InMemory(nodes, elements), nil
	} else if body.Effort == "instant" {
		return nil, nil
	}
	request, names, err := body.request(g, nodes)
	if err != nil {
		return nil, err
	}
	return s.session.Evaluate(ctx, request, names)
}
