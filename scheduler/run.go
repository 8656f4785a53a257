package scheduler

import (
	"cmp"
	"slices"
	"time"

	"outcore/internal/cluster/job"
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
	after []int // the stages that it reads, which all come before it
	// spill says that only other stages need it, and inline that its result comes to the scheduler.
	spill, inline bool
	// racing says that two workers may run one of its tasks at once, as each keeps its own result.
	racing     bool
	taskBytes  float64 // of scratch disk, that each task takes
	bytes      float64 // that it reads or writes, whichever is more
	taskWeight float64 // for the forecast

	holders  []int32
	done     int64
	elements []byte
	pace     time.Duration // from sending a task to its result, lately

	// What run.survey works out, and run.completed keeps up to date.
	needed     bool     // it is incomplete, and is either no spill or read by a stage that is needed
	readers    []*stage // the stages that read it and were needed at the survey
	unread     int      // how many of those are still needed
	blockers   int      // how many of the stages that it reads are incomplete
	aheadBytes float64  // its part of run.aheadBytes
	backlog    *backlog // nil until its tasks are shared out
}

func (s *stage) complete() bool { return s.done == s.tasks }

// ready reports whether the stage's tasks should run now.
func (s *stage) ready() bool { return s.needed && s.blockers == 0 }

func (s *stage) finish(task int64, holder int32) bool {
	if s.holders[task] > 0 {
		return false
	}
	s.holders[task] = holder
	s.done++
	return true
}

// run is a job that is being scheduled. It works on every stage that is needed and whose inputs are complete, earlier
// stages first. So a lost result, however early, is computed again by the same steps as the first time.
type run struct {
	id     string
	epoch  int64
	plan   string // its fingerprint
	stages []*stage
	// partial says that the plan will grow, and so that no spill is known to be finished with.
	partial bool
	// home returns the worker that has most of a task's input, or "".
	home func(stage int, task int64) string
	// changed is signalled when the job is complete, has failed, or has spills to forget.
	changed chan struct{}
	// aheadLimit bounds aheadBytes, the scratch disk that the stages after current take. That is all the disk that the
	// job needs beyond what it would with one stage at a time.
	aheadLimit, aheadBytes float64

	started     bool
	members     map[*worker]bool
	current     *stage   // the first stage that is needed, or nil if the plan is complete
	sendable    []*stage // the ready stages that may have tasks to send, in order
	failures    map[wire.TaskID]int
	unreachable map[wire.TaskID]time.Time // since when a task has failed to reach a worker
	twins       map[wire.TaskID][]*worker // the two workers of each task that runs twice
	cuts        map[cut]time.Time         // since when each has been seen
	running     int
	turn        int64
	moves       int64
	forget      []int
	failure     error
	profile     *profile
}

func newRun(id string, epoch int64) *run {
	return &run{
		id: id, epoch: epoch, changed: make(chan struct{}, 1), members: map[*worker]bool{},
		twins: map[wire.TaskID][]*worker{}, cuts: map[cut]time.Time{},
		failures: map[wire.TaskID]int{}, unreachable: map[wire.TaskID]time.Time{}, profile: newProfile(job.Profile{}, new(job.Timeline)),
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

// survey works out afresh which stages are needed and ready, and takes back all tasks that were shared out and not
// sent. It takes time in proportion to the plan, and follows any change but a ready stage's progress.
func (r *run) survey() {
	if !r.started {
		return
	}
	for _, s := range r.stages {
		s.readers, s.unread, s.blockers, s.aheadBytes, s.backlog = nil, 0, 0, 0, nil
	}
	r.current, r.sendable, r.aheadBytes = nil, nil, 0
	for _, s := range slices.Backward(r.stages) {
		s.needed = !s.complete() && (!s.spill || s.unread > 0)
		if !s.needed {
			r.forgetIfUnread(s)
			continue
		}
		r.current = s
		for _, id := range s.after {
			input := r.stages[id]
			input.readers = append(input.readers, s)
			input.unread++
			if !input.complete() {
				s.blockers++
			}
		}
	}
	for _, s := range r.stages {
		if s.ready() {
			r.sendable = append(r.sendable, s)
		}
		if r.current != nil && s.id > r.current.id {
			r.countAhead(s, s.taskBytes*float64(s.done))
		}
	}
	r.signal()
}

// completed follows a stage's last result. For a ready stage it touches only the stage's neighbours.
func (r *run) completed(s *stage) {
	if !r.started || !s.ready() { // the result was under way when the stage lost an input, or its readers
		r.survey()
		return
	}
	s.needed, s.backlog = false, nil
	r.unlist(s)
	for _, reader := range s.readers {
		reader.blockers--
		if reader.ready() {
			r.list(reader)
		}
	}
	for _, id := range s.after {
		r.stages[id].unread--
		r.forgetIfUnread(r.stages[id])
	}
	later := r.stages[r.current.id:]
	r.current = nil
	for _, next := range later {
		r.countAhead(next, -next.aheadBytes)
		if next.needed {
			r.current = next
			break
		}
	}
	r.signal()
}

// forgetIfUnread gives up a spill that nothing needs any more.
func (r *run) forgetIfUnread(s *stage) {
	if !s.spill || s.unread > 0 || s.done == 0 || r.partial {
		return
	}
	for task := range s.tasks {
		r.lose(s, task)
	}
	r.countAhead(s, -s.aheadBytes)
	r.forget = append(r.forget, s.id)
}

func (r *run) countAhead(s *stage, bytes float64) {
	s.aheadBytes += bytes
	r.aheadBytes += bytes
}

// position returns where a stage is or would be in sendable.
func (r *run) position(s *stage) (int, bool) {
	return slices.BinarySearchFunc(r.sendable, s.id, func(other *stage, id int) int { return cmp.Compare(other.id, id) })
}

func (r *run) list(s *stage) {
	if i, listed := r.position(s); !listed {
		r.sendable = slices.Insert(r.sendable, i, s)
	}
}

func (r *run) unlist(s *stage) {
	if i, listed := r.position(s); listed {
		r.sendable = slices.Delete(r.sendable, i, i+1)
	}
}

// retry has a task sent again once it is due.
func (r *run) retry(id wire.TaskID, due time.Time) {
	if s := r.stages[id.Stage]; s.backlog != nil { // otherwise it will be shared out with the stage's other tasks
		s.backlog.retries = append(s.backlog.retries, retry{id.Number, due})
		r.list(s)
	}
}

// admits reports whether a worker is given the job's tasks. One with a nearly full disk is, only if no other can be.
func (r *run) admits(w *worker) bool {
	if w.Full {
		for other := range r.members {
			if !other.Full && !other.Draining {
				return false
			}
		}
	}
	return r.members[w] && !w.Draining
}

// lookAhead is how many stages with unsent tasks are searched for one that suits a worker.
const lookAhead = 64

// next takes a task for a worker, from the earliest stage that has one for it. It returns a nil stage if none has.
func (r *run) next(w *worker, now time.Time) (*stage, int64) {
	if !r.started || !r.admits(w) || r.failure != nil {
		return nil, 0
	}
	for i := 0; i < min(len(r.sendable), lookAhead); {
		s := r.sendable[i]
		ahead := s != r.current && s.spill
		if ahead && r.aheadBytes+s.taskBytes > r.aheadLimit {
			i++
			continue
		}
		if s.backlog == nil {
			s.backlog = r.share(s)
		}
		task, found := s.take(w, now)
		if s.backlog.empty() {
			r.unlist(s)
		} else if !found && !w.hasFreeSlot() {
			break // once it has one, it may be able to help with this stage
		} else {
			i++
		}
		if found {
			if ahead {
				r.countAhead(s, s.taskBytes)
			}
			return s, task
		}
	}
	return nil, 0
}
