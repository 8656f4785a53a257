package api

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/report"
)

// Submitted is a job that has been recorded.
type Submitted struct {
	Job      string   `json:"job" doc:"Its ID."`
	Warnings []string `json:"warnings,omitempty"`
}

// JobStatus is what "submit status --json" prints, with the job's failure in the form of every error.
type JobStatus struct {
	report.Job
	Failure  *Problem `json:"failure,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

type jobList struct {
	Jobs []report.Job `json:"jobs" doc:"Oldest first."`
}

// JobPath is the input of a route that names a job.
type JobPath struct {
	ID string `path:"id" doc:"The job's ID."`
}

// Waiting is the input of a route that can wait for a job.
type Waiting struct {
	Wait string `query:"wait" example:"30s" doc:"How long to wait for the job's end before answering. Above 5m it counts as 5m."`
}

func (w Waiting) duration() (time.Duration, error) {
	if w.Wait == "" {
		return 0, nil
	}
	text := w.Wait
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, problemf(http.StatusBadRequest, "wait=%.40q is not a time such as 30s", w.Wait)
	}
	return min(d, maxWait), nil
}

type submitInput struct {
	Waiting
	Key  string `header:"Idempotency-Key" maxLength:"256" doc:"A text of the client's choice. A request that repeats it gives the same job."`
	Body JobRequest
}

type statusInput struct {
	JobPath
	Waiting
}

func (s *Server) addJobRoutes() {
	route(s, huma.Operation{
		OperationID: "submit-job", Method: http.MethodPost, Path: "/jobs", Summary: "Run a program", SkipValidateBody: true,
		Description: "The job goes on whether or not the client stays. With `wait`, the answer is the job's status.",
		Responses:   answersEither[Submitted, JobStatus](s),
	}, s.submitJob)
	route(s, huma.Operation{OperationID: "list-jobs", Method: http.MethodGet, Path: "/jobs", Summary: "List the unfinished jobs and the latest others"}, s.listJobs)
	route(s, huma.Operation{OperationID: "get-job", Method: http.MethodGet, Path: "/jobs/{id}", Summary: "Describe a job, or wait for it"}, s.getJob)
	route(s, huma.Operation{
		OperationID: "follow-job", Method: http.MethodGet, Path: "/jobs/{id}/events", Summary: "Follow a job", Responses: answers(eventsType),
		Description: "Sends the event `status`, then `progress` while the job runs, then `status` again, and closes.",
	}, s.followJob)
	route(s, huma.Operation{OperationID: "cancel-job", Method: http.MethodPost, Path: "/jobs/{id}/cancel", Summary: "End a job and free its disk"},
		s.changeJob(s.session.Cancel))
	route(s, huma.Operation{OperationID: "resume-job", Method: http.MethodPost, Path: "/jobs/{id}/resume", Summary: "Go on with an interrupted job"},
		s.changeJob(s.session.Continue))
}

func (s *Server) submitJob(ctx context.Context, in *submitInput) (*reply[any], error) {
	wait, err := in.duration()
	if err != nil {
		return nil, err
	}
	request, err := in.Body.request()
	if err != nil {
		return nil, err
	}
	if in.Key != "" {
		canonical, _ := json.Marshal(in.Body) // it came from JSON
		request.Key = client.NewKey(in.Key, canonical)
	}
	return s.startJob(ctx, request, wait)
}

// startJob submits a job. It answers with a Submitted, or with a JobStatus if it is to wait.
func (s *Server) startJob(ctx context.Context, request client.Request, wait time.Duration) (*reply[any], error) {
	j, err := s.session.Start(ctx, request)
	if err != nil {
		return nil, err
	} else if wait == 0 {
		return replyWith[any](Submitted{j.ID, j.Warnings}, nil)
	}
	status, err := s.status(ctx, j.ID, wait)
	if status.Warnings == nil {
		status.Warnings = j.Warnings
	}
	return replyWith[any](status, err)
}

// status describes a job, once it has ended or some time has passed.
func (s *Server) status(ctx context.Context, id string, wait time.Duration) (JobStatus, error) {
	if wait > 0 {
		waiting, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		_, _ = s.session.Follow(waiting, id) // what keeps it from following keeps the status from being read too
	}
	found, err := s.session.Status(ctx, id)
	if err != nil {
		return JobStatus{}, err
	}
	status := JobStatus{Job: report.NewJob(found)}
	if found.State == job.Failed {
		status.Failure = problemOf(found.Failure(), false)
	} else if found.State == job.Done && len(found.Facts) > 0 { // its plan was not whole when it was submitted
		status.Warnings = client.Warnings(found.Record)
	}
	return status, nil
}

func (s *Server) getJob(ctx context.Context, in *statusInput) (*reply[JobStatus], error) {
	wait, err := in.duration()
	if err != nil {
		return nil, err
	}
	return replyWith(s.status(ctx, in.ID, wait))
}

func (s *Server) listJobs(ctx context.Context, _ *struct{}) (*reply[jobList], error) {
	all, err := s.session.Jobs(ctx)
	list := jobList{Jobs: make([]report.Job, len(all))}
	for i, status := range all {
		list.Jobs[i] = report.NewJob(status)
	}
	if err != nil && len(all) > 0 { // one damaged record does not hide the others
		s.log.Warn("listing jobs", "error", err)
		err = nil
	}
	return replyWith(list, err)
}

// changeJob returns a handler that cancels or resumes a job. What its state does not allow is a conflict.
func (s *Server) changeJob(change func(ctx context.Context, id string) error) func(context.Context, *JobPath) (*reply[JobStatus], error) {
	return func(ctx context.Context, in *JobPath) (*reply[JobStatus], error) {
		if err := change(ctx, in.ID); fault.IsRefusal(err) && statusOf(err, true) == http.StatusUnprocessableEntity {
			return nil, problemf(http.StatusConflict, "%v", err)
		} else if err != nil {
			return nil, err
		}
		return replyWith(s.status(ctx, in.ID, 0))
	}
}

// progressInterval is the least time between two events of progress.
const progressInterval = 100 * time.Millisecond

func (s *Server) followJob(ctx context.Context, in *JobPath) (*huma.StreamResponse, error) {
	first, err := s.status(ctx, in.ID, 0)
	if err != nil {
		return nil, err
	}
	return stream(func(w http.ResponseWriter) error {
		events := newEvents(w)
		if err := events.send("status", first); err != nil || first.State.Ended() {
			return err
		} else if err := s.sendProgress(ctx, events, in.ID); err != nil {
			return err
		}
		last, err := s.status(ctx, in.ID, 0)
		if err != nil {
			return events.send("error", problemOf(err, true))
		}
		return events.send("status", last)
	}), nil
}

// sendProgress sends a job's progress for as long as it runs. A slow client misses some, and holds nothing up.
func (s *Server) sendProgress(ctx context.Context, events events, id string) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	var latest atomic.Pointer[job.Progress]
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = s.session.Reporting(func(p job.Progress) { latest.Store(&p) }).Follow(ctx, id) // the last status tells
	}()
	defer func() {
		cancel()
		<-ended
	}()
	ticks := time.NewTicker(progressInterval)
	defer ticks.Stop()
	for sent := time.Now(); err == nil; {
		select {
		case <-ended:
			return ctx.Err()
		case <-ticks.C:
		}
		if progress := latest.Swap(nil); progress != nil {
			sent, err = time.Now(), events.send("progress", progress)
		} else if time.Since(sent) > keepAliveInterval {
			sent, err = time.Now(), events.keepAlive()
		}
	}
	return err
}
