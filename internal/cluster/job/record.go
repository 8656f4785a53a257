package job

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"outcore/internal/cluster/kv"
	"outcore/internal/expr"
	"outcore/internal/format"
	"outcore/ops"
)

// State is how far a job has come.
type State string

// The states of a job.
const (
	Running     State = "running"
	Interrupted State = "interrupted" // it keeps what it has computed, and can be resumed
	Committing  State = "committing"  // its results are synced, and only their names are missing
	Computed    State = "computed"    // it has results for its client to fetch
	Done        State = "done"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
)

// Ended reports whether a job in this state will do no more.
func (s State) Ended() bool { return s == Done || s == Failed || s == Cancelled }

// Expiry is how long a job that nobody attends to keeps its files.
const Expiry = 7 * 24 * time.Hour

// Record is a job.
type Record struct {
	ID       string    `json:"id"`
	Protocol int       `json:"protocol"`
	Spec     Spec      `json:"spec"`
	State    State     `json:"state"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	// Epoch counts the schedulers that have taken the job up. Workers ignore all but the latest.
	Epoch int64   `json:"epoch"`
	Facts []int64 `json:"facts,omitempty"`
	// Plan is the fingerprint of the plan that Spec and Facts give. While it is empty, none of the job's tasks runs.
	Plan string `json:"plan,omitempty"`
	// Restarts counts the times that the job has begun again, as another plan. No finished task outlives one.
	Restarts int `json:"restarts,omitempty"`

	Progress Progress `json:"progress"`
	Summary  Summary  `json:"summary"`
	Results  []Result `json:"results,omitempty"`
	Error    string   `json:"error,omitempty"`
	Refused  bool     `json:"refused,omitempty"`
	Fault    *Fault   `json:"fault,omitempty"`

	Profile Profile `json:"profile,omitzero"`
	// Timeline is nil if it is too long to be kept here. Records.Timeline finds it in either case.
	Timeline *Timeline `json:"timeline,omitempty"`

	Paged Paged `json:"paged,omitzero"`
	bulk  *bulk // that Spec has the parts of, if they are in pages
}

// Result is an output or a report.
type Result struct {
	ops.Result
	Elements []byte `json:"elements,omitempty"` // of a report
	// Since is the revision that a stored output's name had when the commit began.
	Since kv.Revision `json:"since,omitempty"`
	// Provenance is that of an output to a file, whose labels are worked out from it.
	Provenance expr.Provenance `json:"provenance,omitzero"`
}

// Progress is where a running job is.
type Progress struct {
	Stage  int    `json:"stage"` // from 1
	Stages int    `json:"stages"`
	Name   string `json:"name"`
	Done   int64  `json:"tasks_done"` // of this stage
	Tasks  int64  `json:"tasks"`
	// Bytes is about how much the whole stage reads or writes, whichever is more.
	Bytes float64 `json:"bytes"`
	// Fraction estimates how much of the whole job is done, and never falls. Left estimates the seconds until it ends, and
	// is 0 while those are not known.
	Fraction float64 `json:"fraction"`
	Left     float64 `json:"seconds_left,omitempty"`
}

// Share returns Fraction or, where no scheduler estimates that, the share that is done if all stages are equally long.
func (p Progress) Share() float64 {
	if p.Fraction > 0 || p.Tasks == 0 {
		return p.Fraction
	}
	return (float64(p.Stage-1) + float64(p.Done)/float64(p.Tasks)) / float64(p.Stages)
}

// Traffic counts bytes. Read is what disks and S3 delivered: with gaps and checksums, and before decompression. The
// others are of elements.
type Traffic struct {
	Read    int64 `json:"bytes_read"`
	Written int64 `json:"bytes_written"`
	Moved   int64 `json:"bytes_moved"` // from one worker to another
}

// Add adds other to t.
func (t *Traffic) Add(other Traffic) {
	t.Read, t.Written, t.Moved = t.Read+other.Read, t.Written+other.Written, t.Moved+other.Moved
}

// Summary is what a job's tasks have done.
type Summary struct {
	Traffic
	Tasks   int64            `json:"tasks"`
	Workers map[string]int64 `json:"tasks_by_worker,omitempty"`
	Devices map[string]int64 `json:"tasks_by_device,omitempty"`
}

// Restart takes a job back to its beginning. Its stored outputs get new versions, so that what the earlier plan wrote
// of them is swept, and can never mix with the new blocks. Its drafts are for the caller to discard.
func (r *Record) Restart() {
	r.Protocol, r.Plan, r.Facts, r.Progress = Protocol, "", nil, Progress{}
	r.Profile, r.Timeline = Profile{}, nil
	r.Restarts++
	r.Paged.Spec = nil // it changes
	r.Spec.Outputs = slices.Clone(r.Spec.Outputs)
	for i, o := range r.Spec.Outputs {
		if o.Version != "" {
			r.Spec.Outputs[i].Version = fmt.Sprintf("%s-%d-%d", r.ID, i, r.Restarts)
		}
	}
}

// Drafts returns the files that the job writes under temporary names.
func (r *Record) Drafts() (drafts []format.Draft) {
	for _, o := range r.Spec.Outputs {
		if o.Version == "" && o.File != nil {
			drafts = append(drafts, format.Draft{Address: *o.File, Job: r.ID})
		}
	}
	return drafts
}

// Versions returns the stored versions that the job reads or writes.
func (r *Record) Versions() (versions []string) {
	for _, input := range r.Spec.Inputs {
		versions = append(versions, input.Version)
	}
	for _, o := range r.Spec.Outputs {
		versions = append(versions, o.Version)
	}
	return versions
}

const randomLetters = 6

// NewID returns an ID that sorts after those of earlier seconds.
func NewID() string {
	return strconv.FormatInt(time.Now().Unix(), 36) + strings.ToLower(rand.Text()[:randomLetters])
}

var idPattern = regexp.MustCompile(`^[a-z0-9]{1,32}$`)

// IsID reports whether text has the form of an ID, and so is safe in a path or a subject.
func IsID(text string) bool { return idPattern.MatchString(text) }
