package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"outcore/internal/cluster/wire"
)

// A task's holder is the number of the worker that has its result, or one of these.
const (
	missing  = 0
	underWay = -1
)

// stage is the state of one stage's tasks.
type stage struct {
	id    int
	tasks int64
	after []int
	// spill says that only other stages need it, and inline that its result comes to the scheduler.
	spill, inline bool

	holders  []int32
	done     int64
	elements []byte
	pace     time.Duration // from sending a task to its result, lately
}

func (s *stage) complete() bool { return s.done == s.tasks }

func (s *stage) finish(task int64, holder int32) bool {
	if s.holders[task] > 0 {
		return false
	}
	s.holders[task] = holder
	s.done++
	return true
}

// run is a job that is being scheduled. It works on one stage at a time: the first that is needed and not complete.
// So a lost result, however early, is computed again by the same steps as the first time.
type run struct {
	id     string
	epoch  int64
	stages []*stage
	// partial says that the plan will grow, and so that no spill is known to be finished with.
	partial bool
	// home returns the worker that has most of a task's input, or "".
	home func(stage int, task int64) string
	// changed is signalled when the job is complete, has failed, or has spills to forget.
	changed chan struct{}

	started bool
	members map[*worker]*queue
	current *stage
	queued  int64 // tasks in the members' queues
	placed  bool  // the queues follow the input
	retries []retry
	strikes map[wire.TaskID]int
	cutOff  map[wire.TaskID]time.Time // since when a task has failed to reach a worker
	running int
	turn    int64
	moves   int64
	forget  []int
	failure error
}

type retry struct {
	task int64
	due  time.Time
}

func newRun(id string, epoch int64) *run {
	return &run{
		id: id, epoch: epoch, changed: make(chan struct{}, 1), members: map[*worker]*queue{},
		strikes: map[wire.TaskID]int{}, cutOff: map[wire.TaskID]time.Time{},
	}
}

func (r *run) signal() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *run) fail(err error) {
	r.failure = cmp.Or(r.failure, err)
	r.signal()
}

// lose forgets a task's result, and reports whether it had one.
func (r *run) lose(s *stage, task int64) bool {
	if s.inline || s.holders[task] <= 0 {
		return false
	}
	s.holders[task] = missing
	s.done--
	r.moves++
	return true
}

func (r *run) retry(id wire.TaskID, due time.Time) {
	if r.current != nil && r.current.id == id.Stage { // another stage's tasks are shared out when its turn comes
		r.retries = append(r.retries, retry{id.Number, due})
	}
}

// advance returns the stage to work on, or nil, and gives up the spills that nothing needs any more.
func (r *run) advance() (first *stage) {
	read := make([]bool, len(r.stages))
	for _, s := range slices.Backward(r.stages) {
		switch {
		case (read[s.id] || !s.spill) && !s.complete():
			first = s
			for _, id := range s.after {
				read[id] = true
			}
		case s.spill && !read[s.id] && s.done > 0 && !r.partial:
			for task := range s.tasks {
				r.lose(s, task)
			}
			r.forget = append(r.forget, s.id)
		}
	}
	r.signal()
	return first
}

// homeGroups bounds the tasks of a stage whose homes are worked out. The others go with their neighbours.
const homeGroups = 8192

// share queues a stage's missing tasks: each with the worker that has its input, and the rest in even stretches, so
// that neighbouring tiles end up together.
func (r *run) share(s *stage) {
	r.current, r.retries, r.queued, r.placed = s, nil, 0, false
	byID := map[string]*queue{}
	for w, q := range r.members {
		if *q = (queue{}); !w.Draining {
			byID[w.ID] = q
		}
	}
	if s == nil || len(byID) == 0 {
		return
	}
	var homeless queue
	group := s.tasks/homeGroups + 1
	for first := int64(0); first < s.tasks; first += group {
		q := &homeless
		if len(byID) > 1 {
			if home := byID[r.home(s.id, min(first+group/2, s.tasks-1))]; home != nil {
				q, r.placed = home, true
			}
		}
		for task := first; task < min(first+group, s.tasks); task++ {
			if s.holders[task] == missing {
				q.push(task, task+1)
				r.queued++
			}
		}
	}
	workers := slices.SortedFunc(maps.Keys(r.members), func(a, b *worker) int { // the idlest is last, and gets the odd ones
		return cmp.Or(cmp.Compare(len(b.running)-b.Slots, len(a.running)-a.Slots), cmp.Compare(b.number, a.number))
	})
	workers = slices.DeleteFunc(workers, func(w *worker) bool { return w.Draining })
	var slots int64
	for _, w := range workers {
		slots += int64(w.Slots)
	}
	for _, w := range workers {
		homeless.giveTail(r.members[w], homeless.count*int64(w.Slots)/max(slots, 1))
		slots -= int64(w.Slots)
	}
}

// stealAfter is how long a worker's queue must promise to take before others fetch its input to help.
const stealAfter = 3 * time.Second

// next takes a task for a worker.
func (r *run) next(w *worker, now time.Time) (int64, bool) {
	q := r.members[w]
	if q == nil || r.current == nil || r.failure != nil {
		return 0, false
	}
	for {
		var task int64
		if i := slices.IndexFunc(r.retries, func(t retry) bool { return !t.due.After(now) }); i >= 0 {
			task = r.retries[i].task
			r.retries = slices.Delete(r.retries, i, i+1)
		} else if q.count > 0 || r.queued > 0 && len(w.running) < w.Slots && r.steal(q) {
			task = q.pop()
			r.queued--
		} else {
			return 0, false
		}
		if r.current.holders[task] == missing {
			return task, true
		}
	}
}

// steal moves the far half of the longest queue to an empty one.
func (r *run) steal(to *queue) bool {
	var victim *worker
	from := to
	for w, q := range r.members {
		if q.count > from.count {
			victim, from = w, q
		}
	}
	if r.placed && time.Duration(from.count)*r.current.pace/time.Duration(victim.Slots+1) < stealAfter {
		return false
	}
	from.giveTail(to, (from.count+1)/2)
	return true
}

// queue is tasks in order, as runs of a first and one past the last.
type queue struct {
	runs  [][2]int64
	count int64
}

func (q *queue) push(from, to int64) {
	if last := len(q.runs) - 1; last >= 0 && q.runs[last][1] == from {
		q.runs[last][1] = to
	} else {
		q.runs = append(q.runs, [2]int64{from, to})
	}
	q.count += to - from
}

func (q *queue) pop() int64 {
	task := q.runs[0][0]
	if q.runs[0][0]++; q.runs[0][0] == q.runs[0][1] {
		q.runs = q.runs[1:]
	}
	q.count--
	return task
}

// giveTail moves the last n tasks to the end of another queue.
func (q *queue) giveTail(to *queue, n int64) {
	var tail [][2]int64
	for q.count -= n; n > 0; {
		last := &q.runs[len(q.runs)-1]
		taken := min(n, last[1]-last[0])
		tail = append(tail, [2]int64{last[1] - taken, last[1]})
		if last[1], n = last[1]-taken, n-taken; last[0] == last[1] {
			q.runs = q.runs[:len(q.runs)-1]
		}
	}
	for _, run := range slices.Backward(tail) {
		to.push(run[0], run[1])
	}
}
