package scheduler

import (
	"cmp"
	"slices"
	"time"

	"outcore/internal/cluster/wire"
)

// A worker has a free slot only when no task is waiting for it, as near a stage's end. It then also runs a task that is
// overdue elsewhere, and the first result counts.

// A task is overdue after twice its stage's pace, and at least leastOverdue; or after blindOverdue if no task of the
// stage has ended yet.
const (
	leastOverdue = 250 * time.Millisecond
	blindOverdue = 10 * time.Second
)

func (s *stage) overdue() time.Duration { return max(cmp.Or(2*s.pace, blindOverdue), leastOverdue) }

type straggler struct {
	id   wire.TaskID
	on   *worker
	sent time.Time
}

// backUp sends overdue tasks to idle workers, the oldest first. A worker that is late itself gets none.
func (m *machine) backUp() {
	var (
		late []straggler
		idle []*worker
	)
	for _, w := range m.workers {
		punctual := len(w.beaten) == 0
		for id, sent := range w.running {
			r := m.find(id.Job)
			if s := r.stages[id.Stage]; m.now.Sub(sent) > s.overdue() {
				if punctual = false; s.racing && s.ready() && s.holders[id.Number] == underWay && r.twins[id] == nil && r.failure == nil {
					late = append(late, straggler{id, w, sent})
				}
			}
		}
		if punctual && w.hasFreeSlot() {
			idle = append(idle, w)
		}
	}
	slices.SortFunc(late, func(a, b straggler) int { return a.sent.Compare(b.sent) })
	for _, task := range late {
		r := m.find(task.id.Job)
		if i := r.helperFor(task.id, idle); i >= 0 {
			helper := idle[i]
			r.twins[task.id] = []*worker{task.on, helper}
			m.deliver(r, helper, task.id)
			if idle = slices.Delete(idle, i, i+1); helper.hasFreeSlot() {
				idle = append(idle, helper)
			}
		}
	}
}

// helperFor returns which of some workers should also run a task, or -1. The one that has its input comes first, as the
// task may be late only because that is slow to fetch.
func (r *run) helperFor(id wire.TaskID, idle []*worker) int {
	first := slices.IndexFunc(idle, r.admits)
	if first < 0 {
		return -1
	}
	home := r.home(id.Stage, id.Number)
	return max(first, slices.IndexFunc(idle, func(w *worker) bool { return w.ID == home && r.admits(w) }))
}

// beatTwins stops waiting for the workers that still run a task that is finished.
func (m *machine) beatTwins(id wire.TaskID, twins []*worker) {
	for _, w := range twins {
		if _, running := w.running[id]; running {
			m.settle(w, id)
			w.beaten[id] = true
		}
	}
}
