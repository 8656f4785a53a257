package worker

import (
	"errors"
	"time"

	"outcore/internal/cluster/wire"
)

// inboxTasks is how many tasks may wait for each slot. A scheduler sends far fewer, but so may the ones before it have.
const inboxTasks = 16

// receive puts a task in the inbox. If that is full, the next heartbeat shows that the task is lost.
func (w *Worker) receive(task wire.Task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case w.inbox <- task:
		w.waiting[task.TaskID]++
	default:
	}
}

// runTasks runs one task at a time.
func (w *Worker) runTasks(slot int) {
	for idle := time.Now(); ; idle = time.Now() {
		select {
		case <-w.ctx.Done():
			return
		case task := <-w.inbox:
			w.handle(task, slot, idle)
		}
	}
}

// handle runs a task in a slot that has been idle since some time.
func (w *Worker) handle(task wire.Task, slot int, idle time.Time) {
	w.mu.Lock()
	if w.waiting[task.TaskID]--; w.waiting[task.TaskID] == 0 {
		delete(w.waiting, task.TaskID)
	}
	j, duplicate := w.jobs[task.Job], w.running[task.TaskID]
	w.running[task.TaskID] = true
	w.mu.Unlock()
	if duplicate {
		return
	}
	result := wire.Result{TaskID: task.TaskID, Plan: task.Plan, Worker: w.Tensors.Self, Instance: w.instance, Slot: slot}
	err := errStale
	if j != nil && !w.retirement.leaving.Load() {
		result.Waiting = min(time.Since(idle), time.Since(j.opened)).Seconds()
		err = j.run(task, &result)
	}
	if err != nil {
		result.Failure = wire.FailureOf(err)
	}
	if !errors.Is(err, errStale) {
		defer w.results.Add(result)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.running, task.TaskID)
	w.count(j, &result, err)
}
