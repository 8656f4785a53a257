package scheduler

import (
	"time"

	"outcore/chunk"
	"outcore/internal/exec"
)

// forecast estimates how much of a job is done, and when it will end. A stage that has finished tasks is expected to keep
// their pace. Any other is priced by its bytes, at the pace of the job so far.
type forecast struct {
	fraction float64 // never falls, though the estimate of what is left may rise
	left     float64 // seconds, or 0 if that is not known
	made     time.Time
	// The job's clock and its tasks' busy time: at the first estimate, and when the latter was last seen to grow.
	first, latest struct{ seconds, busy float64 }
}

// taskOverhead is the price of a task that moves nothing, in bytes.
const taskOverhead = 256 << 10

// taskWeight returns about how many bytes a task of a stage reads, generates and writes, given what the stage reads.
func taskWeight(planned *exec.Stage, read float64) float64 {
	if planned.Tasks() == 0 {
		return 0
	}
	bytes := read
	for _, member := range planned.Together() {
		bytes += member.Written()
	}
	elements, _ := planned.Sources(0, func(string, chunk.Region) {}, func(int, int64, int64) {})
	return taskOverhead + bytes/float64(planned.Tasks()) + 4*elements
}

// update estimates again, unless it has just done so. It takes time in proportion to the plan.
func (f *forecast) update(r *run, now time.Time) {
	if !r.started || now.Sub(f.made) < updateInterval/2 {
		return
	}
	var busy, weighed float64
	for _, s := range r.stages {
		work := r.profile.stage(s.id)
		busy, weighed = busy+work.Busy(), weighed+float64(work.Tasks)*s.taskWeight
	}
	pace := 1e-9 // seconds a byte
	if busy > 0 && weighed > 0 {
		pace = busy / weighed
	}
	var total, left float64
	for _, s := range r.stages {
		each := s.taskWeight * pace
		if work := r.profile.stage(s.id); work.Tasks > 0 {
			each = work.Busy() / float64(work.Tasks)
		}
		if total += each * float64(s.tasks); s.needed {
			left += each * float64(s.tasks-s.done)
		}
	}
	if r.partial { // as much again may follow
		left, total = left+total, 2*total
	}
	seconds := r.profile.advance(now)
	switch gained := busy - f.latest.busy; {
	case f.made.IsZero():
		f.first.seconds, f.first.busy = seconds, busy
		if f.latest = f.first; total > 0 {
			f.fraction = max(f.fraction, 1-left/total)
		}
	case gained > 0:
		f.fraction += (1 - f.fraction) * gained / (gained + left)
		f.latest.seconds, f.latest.busy = seconds, busy
	}
	if f.made, f.left = now, 0; f.latest.busy > f.first.busy && !r.partial {
		slots := (f.latest.busy - f.first.busy) / (f.latest.seconds - f.first.seconds) // at work, on average
		f.left = left / slots
	}
}
