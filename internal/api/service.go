package api

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"outcore/internal/cluster/report"
)

// Service describes the server.
type Service struct {
	Version  string   `json:"version"`
	Cluster  bool     `json:"cluster" doc:"Whether this is a worker of a cluster, and not the embedded service."`
	Worker   string   `json:"worker" doc:"The ID of the worker that answers."`
	Folder   string   `json:"folder" doc:"What relative paths are relative to."`
	Shares   []string `json:"shares" doc:"The folders and URLs under which it opens paths."`
	Confined bool     `json:"confined" doc:"Whether it opens only those."`
	Memory   int64    `json:"memory" doc:"Its budget, in bytes."`
}

type workerList struct {
	Workers []report.Worker `json:"workers"`
}

func (s *Server) addServiceRoutes() {
	route(s, huma.Operation{OperationID: "describe-service", Method: http.MethodGet, Path: "/service", Summary: "Describe this server"}, s.describeService)
	route(s, huma.Operation{OperationID: "list-workers", Method: http.MethodGet, Path: "/workers", Summary: "List the running workers"}, s.listWorkers)
	const goesOn = "It answers at once, and the work goes on in the cluster."
	route(s, huma.Operation{
		OperationID: "retire-worker", Method: http.MethodPost, Path: "/workers/{id}/retire", Summary: "Move a worker's blocks to the others, and stop it",
		Description: goesOn, DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, in *struct {
		ID string `path:"id" doc:"The worker's ID."`
	}) (*struct{}, error) {
		return nil, s.session.Retire(ctx, in.ID)
	})
	route(s, huma.Operation{
		OperationID: "rebalance", Method: http.MethodPost, Path: "/rebalance", Summary: "Even out the stored blocks over the workers",
		Description: goesOn, DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, _ *struct{}) (*struct{}, error) { return nil, s.session.Rebalance(ctx) })

	description := sync.OnceValues(func() (json.RawMessage, error) { return json.Marshal(s.api.OpenAPI()) })
	route(s, huma.Operation{OperationID: "describe-api", Method: http.MethodGet, Path: "/openapi.json", Summary: "Describe these routes"},
		func(context.Context, *struct{}) (*reply[json.RawMessage], error) { return replyWith(description()) })
}

func (s *Server) describeService(context.Context, *struct{}) (*reply[Service], error) {
	folder, _ := os.Getwd() // it may have been deleted
	return replyWith(Service{
		Version: s.version, Cluster: s.session.Server != "", Worker: s.session.Worker().Tensors.Self, Folder: folder,
		Shares: append([]string{}, s.session.Shares...), Confined: s.session.Confined, Memory: s.session.Memory,
	}, nil)
}

func (s *Server) listWorkers(ctx context.Context, _ *struct{}) (*reply[workerList], error) {
	alive, err := s.session.Workers(ctx)
	list := workerList{Workers: []report.Worker{}}
	for _, w := range alive {
		list.Workers = append(list.Workers, report.NewWorker(w))
	}
	return replyWith(list, err)
}
