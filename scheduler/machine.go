package scheduler

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
)

const (
	// maxAttempts is how often a task may fail. One that cannot reach a worker is instead tried every retryDelay, until
	// maxUnreachable has passed in which no worker was given up. By then that worker is not merely restarting.
	maxAttempts    = 3
	maxUnreachable = 20 * time.Second
	retryDelay     = 2 * time.Second
	// lossTime is how long after sending a task it is sent again, if its worker does not list it.
	lossTime = 4 * time.Second
)

// machine decides which worker runs which task. It does no input or output and reads no clock: its methods take
// events and leave what is to be sent in its outbox. It is not safe for concurrent use.
type machine struct {
	now      time.Time
	workers  map[string]*worker
	numbered map[int32]*worker
	joined   int32
	runs     []*run
	turns    int64
	outbox   []delivery
}

type delivery struct {
	to   *worker
	task wire.Task
}

// worker is one stay of a worker in the cluster. One that is given up and comes back is a new one.
type worker struct {
	wire.Worker
	number  int32
	seen    time.Time
	running map[wire.TaskID]time.Time // when each was sent
	// beaten has the tasks that it is still busy with, though another worker has finished them.
	beaten map[wire.TaskID]bool
	left   chan struct{}
}

func (w *worker) load() int { return len(w.running) + len(w.beaten) }

func (w *worker) hasFreeSlot() bool { return w.load() < w.Slots }

func newMachine(now time.Time) *machine {
	return &machine{now: now, workers: map[string]*worker{}, numbered: map[int32]*worker{}}
}

// beat takes a heartbeat.
func (m *machine) beat(beat wire.Worker) {
	w := m.workers[beat.ID]
	if w != nil {
		same := w.Instance == beat.Instance
		left, restarted := same && beat.Gone, !same && !beat.Gone
		if left || restarted {
			m.remove(w)
			w = nil
		}
	}
	if beat.Gone || beat.CheckProtocol() != nil {
		return
	}
	if w == nil {
		m.joined++
		w = &worker{number: m.joined, running: map[wire.TaskID]time.Time{}, beaten: map[wire.TaskID]bool{}, left: make(chan struct{})}
		m.workers[beat.ID], m.numbered[w.number] = w, w
	}
	changed := beat.Draining != w.Draining || beat.Full != w.Full
	w.Worker, w.seen = beat, m.now
	maps.DeleteFunc(w.beaten, func(id wire.TaskID, _ bool) bool { return !slices.Contains(beat.Running, id) })
	for id, sent := range w.running {
		if m.now.Sub(sent) > lossTime && !slices.Contains(beat.Running, id) {
			r := m.settle(w, id)
			r.profile.retried(id.Stage, w.ID)
			r.retry(id, m.now)
		}
	}
	if changed {
		m.replanAll()
	}
	m.fill(w)
}

// remove gives a worker up, with all that it has computed.
func (m *machine) remove(w *worker) {
	delete(m.workers, w.ID)
	delete(m.numbered, w.number)
	close(w.left)
	for _, r := range m.runs {
		m.dismiss(r, w)
	}
	m.replanAll()
}

// dismiss takes a worker off a job, with all that it has computed of that. The job has to be replanned.
func (m *machine) dismiss(r *run, w *worker) {
	for id := range w.running {
		if id.Job == r.id {
			m.settle(w, id).profile.retried(id.Stage, w.ID)
		}
	}
	delete(r.members, w)
	clear(r.unreachable)
	for _, s := range r.stages {
		for task, holder := range s.holders {
			if holder == w.number && r.lose(s, int64(task)) {
				r.profile.retried(s.id, w.ID)
			}
		}
	}
}

// tick lets time pass.
func (m *machine) tick() {
	for _, w := range m.workers {
		if m.now.Sub(w.seen) > wire.TTL {
			m.remove(w)
		}
	}
	m.fillAll()
	m.backUp()
}

func (m *machine) find(id string) *run {
	if i := slices.IndexFunc(m.runs, func(r *run) bool { return r.id == id }); i >= 0 {
		return m.runs[i]
	}
	return nil
}

// add takes a job up. None of its tasks is sent until it is started.
func (m *machine) add(r *run) { m.runs = append(m.runs, r) }

// suspend stops a job, so that its plan can change. Its workers have to be enrolled again.
func (m *machine) suspend(r *run) {
	for _, w := range m.workers {
		for id := range w.running {
			if id.Job == r.id {
				m.settle(w, id)
			}
		}
	}
	r.started, r.current, r.sendable = false, nil, nil
	r.moves++
	clear(r.members)
	clear(r.failures)
	clear(r.unreachable)
	clear(r.cuts)
}

// drop forgets a job.
func (m *machine) drop(r *run) {
	m.suspend(r)
	m.runs = slices.DeleteFunc(m.runs, func(other *run) bool { return other == r })
	m.tick()
}

// enrol makes a worker one of a job's, and takes note of the tasks that it has finished.
func (m *machine) enrol(r *run, w *worker, finished map[int][][2]int64) {
	if m.numbered[w.number] == nil {
		return
	}
	r.members[w] = true
	found := false
	for _, s := range r.stages {
		for _, tasks := range finished[s.id] {
			for task := max(tasks[0], 0); task < min(tasks[1], s.tasks); task++ {
				found = s.finish(task, w.number) || found
			}
		}
	}
	if found {
		r.survey()
	}
}

// settle takes a task off a worker, and returns its job.
func (m *machine) settle(w *worker, id wire.TaskID) *run {
	delete(w.running, id)
	r := m.find(id.Job)
	r.running--
	r.profile.settled(id.Stage, m.now)
	if _, twice := r.twins[id]; twice { // the other is still under way
		delete(r.twins, id)
	} else if s := r.stages[id.Stage]; s.holders[id.Number] == underWay {
		s.holders[id.Number] = missing
	}
	return r
}

// result takes the outcome of a task. It reports whether the task was finished by it.
func (m *machine) result(result wire.Result) bool {
	w, r, id := m.workers[result.Worker], m.find(result.Job), result.TaskID
	if w == nil || w.Instance != result.Instance {
		return false
	}
	defer m.fill(w)
	if w.beaten[id] {
		delete(w.beaten, id)
		return false
	} else if r == nil || !r.members[w] || result.Plan != r.plan ||
		id.Stage < 0 || id.Stage >= len(r.stages) || id.Number < 0 || id.Number >= r.stages[id.Stage].tasks {
		return false
	}
	s, twins := r.stages[id.Stage], r.twins[id]
	sent, expected := w.running[id]
	if expected {
		m.settle(w, id)
	}
	if result.Failure != nil {
		if expected {
			r.profile.attempted(result, m.now)
			m.failed(r, w, id, result.Failure)
		}
		return false
	}
	if !s.finish(id.Number, w.number) {
		return false
	}
	r.profile.attempted(result, m.now)
	m.beatTwins(id, twins)
	if delete(r.unreachable, id); expected {
		s.timed(w, m.now.Sub(sent))
	}
	if s.inline {
		s.elements = result.Elements
	}
	if s.complete() {
		r.completed(s)
		m.fillAll()
	}
	return true
}

func (m *machine) failed(r *run, w *worker, id wire.TaskID, failure *wire.Failure) {
	spent, delay := false, time.Duration(0)
	blame := func(blamed wire.TaskID) bool {
		r.failures[blamed]++
		return r.failures[blamed] >= maxAttempts
	}
	switch lost := failure.Lost; {
	case lost != nil && lost.Stage >= 0 && lost.Stage < id.Stage && lost.Number >= 0 && lost.Number < r.stages[lost.Stage].tasks:
		// Many tasks may trip over one piece, so it is the piece that has a limited number of chances.
		s := r.stages[lost.Stage]
		if holder := m.name(s.holders[lost.Number]); r.lose(s, lost.Number) {
			r.profile.retried(s.id, holder)
			spent = blame(*lost)
			m.replan(r)
		}
	case failure.NeedsCard:
		r.fail(exec.ErrNeedsCard)
	case failure.Unreachable && m.avoidCut(r, w, m.workers[failure.Peer]):
		m.replan(r)
	case failure.Unreachable:
		r.unreachable[id] = cmp.Or(r.unreachable[id], m.now)
		spent, delay = m.now.Sub(r.unreachable[id]) >= maxUnreachable, retryDelay
	default:
		spent = blame(id)
	}
	if spent {
		r.fail(errors.New(failure.Message))
	}
	r.retry(id, m.now.Add(delay))
}

// replan works out afresh what a job is to do, and sends what it can.
func (m *machine) replan(r *run) {
	r.survey()
	m.fillAll()
}

// replanAll replans every job. It surveys them all before it sends anything, since a free slot may go to any of them.
func (m *machine) replanAll() {
	for _, r := range m.runs {
		r.survey()
	}
	m.fillAll()
}

func (m *machine) fillAll() {
	for _, w := range m.workers {
		m.fill(w)
	}
}

// fill sends a worker tasks until it has half as many again as it has slots, so that it need not wait for the network.
// Each goes to the job with the fewest under way, and among those to the one that has waited longest.
func (m *machine) fill(w *worker) {
	for !w.Draining && w.load() < w.Slots+(w.Slots+1)/2 {
		if len(m.runs) > 1 {
			slices.SortFunc(m.runs, func(a, b *run) int { return cmp.Or(cmp.Compare(a.running, b.running), cmp.Compare(a.turn, b.turn)) })
		}
		if !slices.ContainsFunc(m.runs, func(r *run) bool { return m.send(r, w) }) {
			return
		}
	}
}

func (m *machine) send(r *run, w *worker) bool {
	s, task := r.next(w, m.now)
	if s == nil {
		return false
	}
	s.holders[task] = underWay
	m.deliver(r, w, wire.TaskID{Job: r.id, Stage: s.id, Number: task})
	return true
}

func (m *machine) deliver(r *run, w *worker, id wire.TaskID) {
	m.turns++
	delete(w.beaten, id)
	w.running[id] = m.now
	r.running, r.turn = r.running+1, m.turns
	r.profile.sent(id.Stage, m.now)
	m.outbox = append(m.outbox, delivery{w, wire.Task{TaskID: id, Epoch: r.epoch, Plan: r.plan, Moves: r.moves}})
}

// holders returns who has each task's result.
func (m *machine) holders(s *stage) (holders wire.Locations) {
	for _, number := range s.holders {
		holders.Holders = holders.Holders.Add(m.name(number))
	}
	return holders
}

func (m *machine) name(number int32) string {
	if w := m.numbered[number]; w != nil {
		return w.ID
	}
	return ""
}
