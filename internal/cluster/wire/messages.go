// Package wire is how clients, the scheduler and workers talk over NATS: the streams, the subjects and the messages.
// Blocks never travel this way.
package wire

import (
	"fmt"
	"slices"
	"time"

	"outcore/internal/cluster/job"
	"outcore/internal/exec"
	"outcore/store"
)

const (
	// Heartbeat is how often a worker says that it is alive, and the scheduler renews its lease.
	Heartbeat = time.Second
	// TTL is how long a heartbeat or the lease counts.
	TTL = 6 * time.Second
)

// Worker is a heartbeat.
type Worker struct {
	// ID names the worker's folder, and Instance this run of the process.
	ID       string `json:"id"`
	Instance string `json:"instance"`
	Protocol int    `json:"protocol"`
	Host     string `json:"host"`
	URL      string `json:"url,omitempty"` // of its blocks and its API
	Store    string `json:"store,omitempty"`

	Memory int64  `json:"memory"`
	Slots  int    `json:"slots"`
	Budget int64  `json:"task_bytes"`
	Device string `json:"device"`
	// Always says that it sends its device every kernel of a job that allows one.
	Always   bool      `json:"always,omitempty"`
	Card     exec.Card `json:"card,omitzero"`
	Shares   []string  `json:"shares,omitempty"` // the folders under which it opens paths
	Durable  bool      `json:"durable"`
	FreeDisk int64     `json:"free_disk"`
	// Full says that its disk is nearly full.
	Full bool `json:"full,omitempty"`
	Load

	Scheduler bool `json:"scheduler"`
	HostsNATS bool `json:"hosts_nats,omitempty"`
	Adopting  bool `json:"adopting,omitempty"`
	Draining  bool `json:"draining,omitempty"`
	Gone      bool `json:"gone,omitempty"`
	// Running has the tasks that it has received and not finished.
	Running []TaskID `json:"running,omitempty"`
}

// Load is a worker's use of its machine.
type Load struct {
	Resident int64 `json:"resident_bytes"` // of its process, or 0 if the system does not say
	Disk     int64 `json:"disk_bytes"`     // the size of the disk that FreeDisk is of
	// The rates are of the tasks that ended in the last few seconds.
	ReadRate  int64 `json:"bytes_read_per_second"`
	WriteRate int64 `json:"bytes_written_per_second"`
	TasksDone int64 `json:"tasks_done"`
}

// CheckProtocol refuses a worker that would not understand this process.
func (w Worker) CheckProtocol() error {
	if w.Protocol != job.Protocol {
		return fmt.Errorf("worker %s on %s speaks protocol version %d, and this program speaks %d; run one release of outcore everywhere",
			w.ID, w.Host, w.Protocol, job.Protocol)
	}
	return nil
}

// Takers returns the workers that are given new blocks: those that are not draining, and that have room if any does.
func Takers(workers []Worker) []Worker {
	staying := slices.DeleteFunc(slices.Clone(workers), func(w Worker) bool { return w.Draining })
	if roomy := slices.DeleteFunc(slices.Clone(staying), func(w Worker) bool { return w.Full }); len(roomy) > 0 {
		return roomy
	}
	return staying
}

// TaskID names a task.
type TaskID struct {
	Job    string `json:"job"`
	Stage  int    `json:"stage"`
	Number int64  `json:"number"`
}

// Task asks a worker to run a task of a job that it has prepared.
type Task struct {
	TaskID
	Epoch int64  `json:"epoch"`
	Plan  string `json:"plan"` // the fingerprint of the plan that it is a task of
	// Moves counts the times that pieces of the job's spills have been lost, so that a worker asks again where they are.
	Moves int64 `json:"moves"`
}

// Result is the outcome of a task.
type Result struct {
	TaskID
	job.Traffic
	job.Times
	Spilled  int64    `json:"bytes_spilled,omitempty"`
	Slot     int      `json:"slot,omitempty"`
	Plan     string   `json:"plan"` // of its Task
	Worker   string   `json:"worker"`
	Instance string   `json:"instance"`
	Device   string   `json:"device,omitempty"`
	Elements []byte   `json:"elements,omitempty"` // of a fact or a report
	Failure  *Failure `json:"failure,omitempty"`
}

// Failure is an error that can travel, and what the scheduler can do about it.
type Failure struct {
	Message string `json:"message"`
	// Unreachable says that another process did not answer: the task is worth trying again after a while.
	Unreachable bool `json:"unreachable,omitempty"`
	// NeedsCard says that the job has to be planned again without a card.
	NeedsCard bool `json:"needs_card,omitempty"`
	// Peer is the worker that did not answer, if it was one.
	Peer string `json:"peer,omitempty"`
	// Lost is a piece of a spill that is damaged or gone, and has to be computed again.
	Lost *TaskID `json:"lost,omitempty"`
}

func (f *Failure) Error() string { return f.Message }

// Verb is what a Command asks for.
type Verb string

// What the scheduler, and a client that uploads, ask of a worker.
const (
	Prepare Verb = "prepare" // plan the job, open its files, and say which of its tasks you have finished
	Forget  Verb = "forget"  // delete the spills of Stages
	Seal    Verb = "seal"    // sync what you wrote of the job's outputs, or of Version
	Publish Verb = "publish" // give the job's files their names
	Pause   Verb = "pause"   // stop the job's tasks and keep their results
	Discard Verb = "discard" // delete the drafts of a job that begins again
	Release Verb = "release" // delete what is left of the ended job
	Drop    Verb = "drop"    // delete Version
	Usage   Verb = "usage"   // say how much disk the job holds
	Adopt   Verb = "adopt"   // copy the tiles of Version that Move names, and become their holder
	Trim    Verb = "trim"    // free the tiles of Version that others now hold
	Retire  Verb = "retire"  // look whether you have been asked to retire
)

// Command is a request to one worker.
type Command struct {
	Verb    Verb   `json:"verb"`
	Job     string `json:"job,omitempty"`
	Epoch   int64  `json:"epoch,omitempty"`
	Stage   int    `json:"stage,omitempty"` // counts if Stages is empty
	Stages  []int  `json:"stages,omitempty"`
	Version string `json:"version,omitempty"`
	Move    *Move  `json:"move,omitempty"`
}

// Move is the tiles from From up to To, which Holder has.
type Move struct {
	Holder string `json:"holder"`
	From   int64  `json:"from"`
	To     int64  `json:"to"`
}

// AllStages returns the stages that a command is about.
func (c Command) AllStages() []int {
	if len(c.Stages) == 0 {
		return []int{c.Stage}
	}
	return c.Stages
}

// Reply is a worker's reply to a Command.
type Reply struct {
	// Finished has, for each stage, runs of tasks as pairs of a first and one past the last.
	Finished map[int][][2]int64 `json:"finished,omitempty"`
	Bytes    int64              `json:"bytes,omitempty"`
}

// Locations answers a worker that asks, with a TaskID, who holds the pieces of a stage.
type Locations struct {
	Holders store.Holders `json:"holders"`
}

// Update tells a job's clients of its progress, or that its record is worth reading again.
type Update struct {
	Progress job.Progress `json:"progress"`
	Changed  bool         `json:"changed,omitempty"`
}

// The subjects. Every part that varies is an ID that outcore made.
const (
	prefix = "outcore."
	// SubjectLocate takes a TaskID and answers Locations.
	SubjectLocate = prefix + "locate"
	// SubjectWake tells the scheduler that the job with the given ID has a new record.
	SubjectWake = prefix + "wake"
	// SubjectSweep asks the scheduler to sweep the catalog, and answers when it has.
	SubjectSweep = prefix + "sweep"
	// SubjectHeartbeats carries every heartbeat.
	SubjectHeartbeats = prefix + "live.worker.*"
	// SubjectResults carries every Result, in batches.
	SubjectResults = prefix + "results"
)

// SubjectTasks carries the tasks of one instance of a worker, in batches.
func SubjectTasks(instance string) string { return prefix + "tasks." + instance }

// SubjectCommands takes a worker's commands.
func SubjectCommands(worker string) string { return prefix + "order." + worker }

// SubjectUpdates carries each Update of a job.
func SubjectUpdates(id string) string { return prefix + "news." + id }
