package job

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"outcore/internal/exec"
)

// Times splits the time of the slots that ran some tasks, in seconds. With several slots it adds up to more than the
// clock shows.
type Times struct {
	// Reading is from disks, S3 and other workers, with decompression.
	Reading   float64 `json:"reading_seconds"`
	Computing float64 `json:"computing_seconds"`
	// Writing is of spills and outputs, with compression.
	Writing float64 `json:"writing_seconds"`
	// Waiting is how long a slot stood idle before a task came: for the scheduler, or for an earlier stage to end.
	Waiting float64 `json:"waiting_seconds"`
}

// Busy returns the time in which tasks ran.
func (t Times) Busy() float64 { return t.Reading + t.Computing + t.Writing }

// Work is what some tasks did, and how long they took.
type Work struct {
	Tasks int64 `json:"tasks"` // that finished
	// Retries counts the tasks that had to run again: they failed, or they or their results were lost.
	Retries int64 `json:"retries"`
	Traffic
	Spilled int64 `json:"bytes_spilled"` // the part of Written that went to scratch
	Times
}

// Add adds other to w.
func (w *Work) Add(other Work) {
	w.Tasks, w.Retries, w.Spilled = w.Tasks+other.Tasks, w.Retries+other.Retries, w.Spilled+other.Spilled
	w.Traffic.Add(other.Traffic)
	w.Times = Times{w.Reading + other.Reading, w.Computing + other.Computing, w.Writing + other.Writing, w.Waiting + other.Waiting}
}

// microseconds rounds seconds, so that they take few digits.
func microseconds(seconds float64) float64 { return math.Round(seconds*1e6) / 1e6 }

func (w *Work) round() {
	w.Times = Times{microseconds(w.Reading), microseconds(w.Computing), microseconds(w.Writing), microseconds(w.Waiting)}
}

// OtherWorkers stands in the place of an ID for all the workers that are not listed.
const OtherWorkers = "others"

// WorkerWork is one worker's part of some work.
type WorkerWork struct {
	Worker string `json:"worker"`
	Work
}

// StageWork is the work of a stage, with the stages that share its scan.
type StageWork struct {
	// Stage is its number in the plan, from 1. The entry with 0 sums up the stages that are not listed.
	Stage int    `json:"stage"`
	Name  string `json:"name"`
	// Seconds is how long any of its tasks was under way. Stages may overlap.
	Seconds float64 `json:"seconds"`
	Planned int64   `json:"tasks_planned"`
	Work
	Workers []WorkerWork `json:"workers,omitempty"`
}

// StageName names what the tasks of a stage do, which compute the other stages of its scan too.
func StageName(stage *exec.Stage) string {
	const most = 3
	var names []string
	for _, member := range stage.Together() {
		if name := member.Name(); !slices.Contains(names, name) {
			if names = append(names, name); len(names) > most {
				names[most] = "..."
				break
			}
		}
	}
	return strings.Join(names, "; ")
}

// Profile says where a job's time went. Its size is bounded, whatever the numbers of stages and workers.
type Profile struct {
	// Seconds is how long the job has computed, without the time in which it was interrupted.
	Seconds float64      `json:"seconds"`
	Stages  []StageWork  `json:"stages"`
	Workers []WorkerWork `json:"workers,omitempty"`
}

const (
	// A profile lists the longest maxStages stages and the busiest maxWorkers workers. The stages share maxStageWorkers
	// entries for their own busiest workers.
	maxStages       = 48
	maxWorkers      = 32
	maxStageWorkers = 128
)

// LongestStages returns the stages that a profile lists, in their order and without their workers. Its last entry sums
// up the others and those in unlisted, if they amount to anything.
func LongestStages(stages []StageWork, unlisted StageWork) []StageWork {
	slices.SortStableFunc(stages, func(a, b StageWork) int { return cmp.Compare(b.Seconds, a.Seconds) })
	listed := min(len(stages), maxStages)
	for _, s := range stages[listed:] {
		unlisted.Include(s)
	}
	if unlisted.Name = "other stages"; len(stages) > listed {
		unlisted.Name = fmt.Sprintf("%d other stages", len(stages)-listed)
	}
	stages = slices.Clone(stages[:listed])
	slices.SortFunc(stages, func(a, b StageWork) int { return cmp.Compare(a.Stage, b.Stage) })
	if unlisted.Planned > 0 || unlisted.Tasks > 0 {
		stages = append(stages, unlisted)
	}
	for i := range stages {
		stages[i].Seconds = microseconds(stages[i].Seconds)
		stages[i].round()
	}
	return stages
}

// Include adds another stage's time and work to s.
func (s *StageWork) Include(other StageWork) {
	s.Seconds, s.Planned = s.Seconds+other.Seconds, s.Planned+other.Planned
	s.Add(other.Work)
}

// NewProfile returns the profile of stages from LongestStages. workersOf returns each worker's part of a stage, by the
// stage's number, and workers has their parts of the whole job.
func NewProfile(seconds float64, stages []StageWork, workersOf func(stage int) map[string]*Work, workers map[string]*Work) Profile {
	for i, s := range stages {
		stages[i].Workers = busiest(workersOf(s.Stage), min(maxStageWorkers/len(stages), maxWorkers))
	}
	return Profile{microseconds(seconds), stages, busiest(workers, maxWorkers)}
}

// busiest returns some workers by ID, and then the sum of the less busy ones.
func busiest(all map[string]*Work, most int) (listed []WorkerWork) {
	others := WorkerWork{Worker: OtherWorkers}
	for id, work := range all {
		if id == OtherWorkers {
			others.Work = *work
		} else {
			listed = append(listed, WorkerWork{id, *work})
		}
	}
	if len(listed) > most {
		slices.SortFunc(listed, func(a, b WorkerWork) int {
			return cmp.Or(cmp.Compare(b.Busy(), a.Busy()), cmp.Compare(a.Worker, b.Worker))
		})
		for _, w := range listed[most:] {
			others.Add(w.Work)
		}
		listed = slices.Clone(listed[:most])
	}
	slices.SortFunc(listed, func(a, b WorkerWork) int { return cmp.Compare(a.Worker, b.Worker) })
	if others.Work != (Work{}) {
		listed = append(listed, others)
	}
	for i := range listed {
		listed[i].round()
	}
	return listed
}
