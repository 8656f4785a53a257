package report

import (
	"slices"

	"outcore/internal/cluster/wire"
)

// Worker is a running worker.
type Worker struct {
	ID        string   `json:"id"`
	Host      string   `json:"host"`
	URL       string   `json:"url"`
	Device    string   `json:"device"`
	Memory    int64    `json:"memory"`
	Slots     int      `json:"slots"`
	Running   int      `json:"running"`
	FreeDisk  int64    `json:"free_disk"`
	Shares    []string `json:"shares,omitempty"`
	Durable   bool     `json:"durable"`
	Scheduler bool     `json:"scheduler"`
	Draining  bool     `json:"draining"`
	Full      bool     `json:"full" doc:"Whether its disk is so nearly full that it gets no more blocks."`
	wire.Load
	// Jobs are those whose tasks it is running.
	Jobs []string `json:"jobs,omitempty"`
}

// NewWorker describes a worker by its heartbeat.
func NewWorker(w wire.Worker) Worker {
	var jobs []string
	for _, task := range w.Running {
		jobs = append(jobs, task.Job)
	}
	slices.Sort(jobs)
	return Worker{
		ID: w.ID, Host: w.Host, URL: w.URL, Device: w.Device, Memory: w.Memory, Slots: w.Slots, Running: min(len(w.Running), w.Slots),
		FreeDisk: w.FreeDisk, Shares: w.Shares, Durable: w.Durable, Scheduler: w.Scheduler, Draining: w.Draining, Full: w.Full,
		Load: w.Load, Jobs: slices.Compact(jobs),
	}
}
