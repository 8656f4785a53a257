package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
)

// JobBrief is as much of a job as a line of a list shows.
type JobBrief struct {
	Job      string       `json:"job"`
	State    job.State    `json:"state"`
	Program  string       `json:"program" doc:"Its first 200 characters."`
	Created  time.Time    `json:"created"`
	Updated  time.Time    `json:"updated"`
	Progress job.Progress `json:"progress,omitzero"`
	job.Traffic
	Error string `json:"error,omitempty" doc:"Its first 200 characters."`
}

func newJobBrief(r *job.Record) JobBrief {
	brief := JobBrief{
		Job: r.ID, State: r.State, Program: fmt.Sprintf("%.200s", r.Spec.Program), Created: r.Created, Updated: r.Updated,
		Traffic: r.Summary.Traffic, Error: fmt.Sprintf("%.200s", r.Error),
	}
	if !r.State.Ended() {
		brief.Progress = r.Progress
	}
	return brief
}

// Activity lists jobs for those who ask every second. It reads the record of a job that has been cleaned up after only
// once, as that never changes, and measures no disks.
type Activity struct {
	Session *Session

	mu   sync.Mutex
	past map[string]JobBrief
}

// Jobs returns the unfinished jobs and the latest others, oldest first. One whose record is damaged shows as failed.
func (a *Activity) Jobs(ctx context.Context) ([]JobBrief, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	open, past, err := a.Session.records.IDs(ctx)
	if err != nil {
		return nil, err
	}
	all, stillPast := []JobBrief{}, map[string]JobBrief{}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(open, past)))) {
		brief, isPast := a.past[id]
		if !isPast {
			var r job.Record
			r, isPast, err = a.Session.record(ctx, id, false)
			switch {
			case errors.Is(err, kv.ErrMissing): // it has just been forgotten
				continue
			case errors.Is(err, kv.ErrDamaged):
				r = job.Record{ID: id, State: job.Failed, Error: err.Error()}
			case err != nil:
				return nil, err
			}
			brief = newJobBrief(&r)
		}
		if all = append(all, brief); isPast {
			stillPast[id] = brief
		}
	}
	a.past = stillPast
	slices.SortStableFunc(all, func(a, b JobBrief) int { return a.Created.Compare(b.Created) })
	return all, nil
}
