package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"outcore/internal/api/dashboard"
	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/report"
)

type activity struct {
	Jobs []client.JobBrief `json:"jobs" doc:"Oldest first."`
}

type placement struct {
	Workers []client.Share `json:"workers"`
}

// addWatchingRoutes adds the dashboard, and the routes that are there mainly for it.
func (s *Server) addWatchingRoutes() {
	dashboard.Register(s.mux)
	jobs := &client.Activity{Session: s.session}
	route(s, huma.Operation{
		OperationID: "list-activity", Method: http.MethodGet, Path: "/activity", Summary: "List the jobs in brief",
		Description: "It costs little enough to be asked every second.",
	}, func(ctx context.Context, _ *struct{}) (*reply[activity], error) {
		all, err := jobs.Jobs(ctx)
		return replyWith(activity{all}, err)
	})
	route(s, huma.Operation{
		OperationID: "get-timeline", Method: http.MethodGet, Path: "/jobs/{id}/timeline", Summary: "Say when each worker ran a job's tasks",
		Description: "Times are microseconds for which the job has computed. Neighbouring tasks are merged as far as it takes to leave 3,000 spans.",
	}, s.getTimeline)
	route(s, huma.Operation{OperationID: "get-plan", Method: http.MethodGet, Path: "/jobs/{id}/plan", Summary: "Explain a job"}, s.getPlan)
	route(s, huma.Operation{
		OperationID: "get-placement", Method: http.MethodGet, Path: "/tensors/{name}/placement", Summary: "Say how much of a stored tensor each worker has",
	}, s.getPlacement)
}

func (s *Server) getTimeline(ctx context.Context, in *JobPath) (*reply[*job.Timeline], error) {
	return replyWith(s.session.Timeline(ctx, in.ID))
}

func (s *Server) getPlan(ctx context.Context, in *JobPath) (*reply[report.Explanation], error) {
	planned, err := s.session.PlanOf(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return replyWith(report.Explain(planned, true), nil)
}

func (s *Server) getPlacement(ctx context.Context, in *TensorPath) (*reply[placement], error) {
	shares, err := s.session.Placement(ctx, in.name())
	return replyWith(placement{shares}, err)
}
