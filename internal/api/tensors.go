package api

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"outcore/internal/cluster/client"
)

// TensorPath is the input of a route that names a stored tensor.
type TensorPath struct {
	Name string `path:"name" doc:"The tensor's name, percent-encoded. One @ before it is dropped."`
}

func (p TensorPath) name() string { return strings.TrimPrefix(p.Name, "@") }

type tensorList struct {
	Tensors []client.Tensor `json:"tensors"`
}

type listInput struct {
	Temporary bool `query:"temporary" doc:"List the tensors of leases too."`
}

type infoInput struct {
	Source string `query:"source" required:"true" doc:"A path, or @NAME."`
}

type removal struct {
	Removed []string `json:"removed"`
}

type verifyRequest struct {
	Names []string `json:"names,omitempty" doc:"With none, every stored tensor is checked."`
}

type verdictList struct {
	Tensors []client.Verdict `json:"tensors"`
}

func (s *Server) addTensorRoutes() {
	route(s, huma.Operation{OperationID: "list-tensors", Method: http.MethodGet, Path: "/tensors", Summary: "List the stored tensors"}, s.listTensors)
	route(s, huma.Operation{
		OperationID: "describe-source", Method: http.MethodGet, Path: "/info", Summary: "Describe a file or a stored tensor",
		Responses: answersEither[client.Tensor, client.Dataset](s),
	}, s.describeSource)
	route(s, huma.Operation{OperationID: "remove-tensor", Method: http.MethodDelete, Path: "/tensors/{name}", Summary: "Delete a stored tensor"}, s.removeTensor)
	route(s, huma.Operation{
		OperationID: "verify-tensors", Method: http.MethodPost, Path: "/verify", Summary: "Check every checksum of stored tensors",
		Description: "A damaged tensor is no error: its verdict says so.",
	}, s.verifyTensors)
}

func (s *Server) listTensors(ctx context.Context, in *listInput) (*reply[tensorList], error) {
	tensors, err := s.session.List(ctx)
	if !in.Temporary {
		tensors = slices.DeleteFunc(tensors, func(t client.Tensor) bool { return client.IsLeased(t.Name) })
	}
	return replyWith(tensorList{tensors}, err)
}

func (s *Server) describeSource(ctx context.Context, in *infoInput) (*reply[any], error) {
	return replyWith(s.session.Describe(ctx, in.Source))
}

func (s *Server) removeTensor(ctx context.Context, in *TensorPath) (*reply[removal], error) {
	names := []string{in.name()}
	return replyWith(removal{names}, s.session.Remove(ctx, names))
}

func (s *Server) verifyTensors(ctx context.Context, in *struct{ Body *verifyRequest }) (*reply[verdictList], error) {
	var names []string
	if in.Body != nil {
		for _, name := range in.Body.Names {
			names = append(names, TensorPath{name}.name())
		}
	}
	verdicts, err := s.session.Verify(ctx, names)
	if slices.ContainsFunc(verdicts, func(v client.Verdict) bool { return v.Damaged > 0 }) {
		err = ctx.Err()
	}
	return replyWith(verdictList{verdicts}, err)
}
