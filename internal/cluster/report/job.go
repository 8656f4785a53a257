package report

import (
	"time"

	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
)

// Job is a job and how far it has come.
type Job struct {
	Job        string            `json:"job"`
	State      job.State         `json:"state"`
	Program    string            `json:"program"`
	Sources    map[string]string `json:"sources,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Outputs    []job.Place       `json:"outputs,omitempty"`
	Created    time.Time         `json:"created"`
	Updated    time.Time         `json:"updated"`
	Expires    time.Time         `json:"expires,omitzero"`
	Progress   job.Progress      `json:"progress,omitzero"`
	Disk       int64             `json:"disk_bytes"`
	Summary    job.Summary       `json:"summary"`
	// Stages and Workers say where the time went.
	Stages  []job.StageWork  `json:"stages"`
	Workers []job.WorkerWork `json:"workers,omitempty"`
	Results []Result         `json:"results"`
	Error   string           `json:"error,omitempty"`
}

// NewJob describes a job.
func NewJob(s client.Status) Job {
	status := Job{
		Job: s.ID, State: s.State, Program: s.Spec.Program, Created: s.Created, Updated: s.Updated, Disk: s.Disk,
		Summary: s.Summary, Results: Results(s.Record), Error: s.Error,
		Parameters: s.Spec.Parameters, Stages: append([]job.StageWork{}, s.Profile.Stages...), Workers: s.Profile.Workers,
	}
	status.Sources, status.Outputs = s.Spec.Places()
	if !s.State.Ended() {
		status.Progress = s.Progress
	}
	if s.State == job.Interrupted || s.State == job.Computed {
		status.Expires = s.Updated.Add(job.Expiry)
	}
	return status
}
