package scheduler

import (
	"cmp"
	"slices"
	"time"
)

// backlog is the tasks of one stage that have yet to be sent.
type backlog struct {
	queues  map[*worker]*queue
	queued  int64 // tasks in all the queues
	placed  bool  // the queues follow the input
	retries []retry
}

type retry struct {
	task int64
	due  time.Time
}

func (b *backlog) empty() bool { return b.queued == 0 && len(b.retries) == 0 }

func (b *backlog) queueOf(w *worker) *queue {
	if b.queues[w] == nil {
		b.queues[w] = &queue{}
	}
	return b.queues[w]
}

// homeGroups bounds the tasks of a stage whose homes are worked out. The others go with their neighbours.
const homeGroups = 8192

// share queues a stage's missing tasks: each with the worker that has its input, and the rest in even stretches, so
// that neighbouring tiles end up together. The run must admit some worker.
func (r *run) share(s *stage) *backlog {
	b := &backlog{queues: map[*worker]*queue{}}
	var (
		workers []*worker
		slots   int64
	)
	byID := map[string]*worker{}
	for w := range r.members {
		if r.admits(w) {
			workers, byID[w.ID] = append(workers, w), w
			slots += int64(w.Slots)
		}
	}
	var homeless queue
	group := s.tasks/homeGroups + 1
	for first := int64(0); first < s.tasks; first += group {
		q := &homeless
		if len(workers) > 1 {
			if home := byID[r.home(s.id, min(first+group/2, s.tasks-1))]; home != nil {
				q, b.placed = b.queueOf(home), true
			}
		}
		for task := first; task < min(first+group, s.tasks); task++ {
			if s.holders[task] == missing {
				q.push(task, task+1)
				b.queued++
			}
		}
	}
	slices.SortFunc(workers, func(a, b *worker) int { // the idlest is last, and gets the odd ones
		return cmp.Or(cmp.Compare(b.load()-b.Slots, a.load()-a.Slots), cmp.Compare(b.number, a.number))
	})
	for _, w := range workers {
		if count := homeless.count * int64(w.Slots) / max(slots, 1); count > 0 {
			homeless.giveTail(b.queueOf(w), count)
		}
		slots -= int64(w.Slots)
	}
	return b
}

// take takes a task for a worker from the stage's backlog.
func (s *stage) take(w *worker, now time.Time) (int64, bool) {
	b := s.backlog
	for {
		var task int64
		if i := slices.IndexFunc(b.retries, func(t retry) bool { return !t.due.After(now) }); i >= 0 {
			task = b.retries[i].task
			b.retries = slices.Delete(b.retries, i, i+1)
		} else if q := b.queueOf(w); q.count > 0 || w.hasFreeSlot() && b.steal(q, s.pace, now) {
			task = q.pop()
			b.queued--
		} else {
			return 0, false
		}
		if s.holders[task] == missing {
			return task, true
		}
	}
}

// timed notes how long a worker took from being sent a task to its result.
func (s *stage) timed(w *worker, took time.Duration) {
	smoothed := func(pace time.Duration) time.Duration { return cmp.Or(pace, took)*7/8 + took/8 }
	if s.pace = smoothed(s.pace); s.backlog != nil {
		q := s.backlog.queueOf(w)
		q.pace = smoothed(q.pace)
	}
}

// Others fetch a worker's input to help it if its queue promises to take stealAfter, or if it is slowFactor times slower.
const (
	stealAfter = 3 * time.Second
	slowFactor = 3
)

// steal moves the far half of the longest queue to an empty one, and reports whether it did.
func (b *backlog) steal(to *queue, pace time.Duration, now time.Time) bool {
	if b.queued == 0 {
		return false
	}
	var victim *worker
	from := to
	for w, q := range b.queues {
		if q.count > from.count {
			victim, from = w, q
		}
	}
	if victim == nil {
		return false
	}
	theirs, ours := cmp.Or(from.pace, pace), cmp.Or(to.pace, pace)
	for _, sent := range victim.running {
		theirs = max(theirs, now.Sub(sent))
	}
	lasts := time.Duration(from.count) * theirs / time.Duration(victim.Slots+1)
	if slow := ours > 0 && theirs > max(slowFactor*ours, leastOverdue); b.placed && lasts < stealAfter && !slow {
		return false
	}
	from.giveTail(to, (from.count+1)/2)
	return true
}
