package job

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"outcore/internal/cluster/kv"
)

const (
	maxSpans = 3000
	maxLanes = 48
	// inlineSpans is the most spans of a timeline that is kept in its job's record. A longer one has a record of its
	// own, which would cost a short job too many writes.
	inlineSpans = 32
)

// Timeline says when each worker ran a job's tasks. Its times are microseconds on the clock of Profile.Seconds. It has a
// span for each task until those are too many, and then merges neighbours, so its size is bounded.
type Timeline struct {
	// Grain is the length of the intervals within which spans that end together are merged. It is 0 while none is.
	Grain int64 `json:"grain"`
	// ByWorker says that the slots are too many for a lane each, so that a lane is a worker and its spans overlap.
	ByWorker bool   `json:"by_worker,omitempty"`
	Lanes    []Lane `json:"lanes"`
}

// Lane is the spans of a slot or a worker, in the order of their ends.
type Lane struct {
	Worker string `json:"worker"` // or OtherWorkers
	Slot   int    `json:"slot"`   // of a worker's lane, the highest
	Spans  []Span `json:"spans"`
}

// Span is a task, or several neighbours.
type Span struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Stage is the number, from 1, of the stage that took most of it.
	Stage     int   `json:"stage"`
	Tasks     int64 `json:"tasks"`
	Failed    int64 `json:"failed,omitempty"` // attempts, which Tasks leaves out
	Reading   int64 `json:"reading"`
	Computing int64 `json:"computing"`
	Writing   int64 `json:"writing"`
}

func (s Span) busy() int64 { return s.Reading + s.Computing + s.Writing }

// Add adds a span, which ends no sooner than those before it.
func (t *Timeline) Add(worker string, slot int, s Span) {
	lane := t.lane(worker, slot)
	if last := len(lane.Spans) - 1; last >= 0 && !t.ByWorker { // results take varying times to arrive
		s.Start = min(max(s.Start, lane.Spans[last].End), s.End)
	}
	lane.Spans = t.append(lane.Spans, s)
	if t.spans() > maxSpans {
		t.coarsen(s.End)
	}
}

// append appends a span, or merges it into the last.
func (t *Timeline) append(spans []Span, s Span) []Span {
	if len(spans) == 0 || t.Grain == 0 || spans[len(spans)-1].End/t.Grain != s.End/t.Grain {
		return append(spans, s)
	}
	last := &spans[len(spans)-1]
	if s.busy() > last.busy() {
		last.Stage = s.Stage
	}
	last.Start, last.End = min(last.Start, s.Start), s.End
	last.Tasks, last.Failed = last.Tasks+s.Tasks, last.Failed+s.Failed
	last.Reading, last.Computing, last.Writing = last.Reading+s.Reading, last.Computing+s.Computing, last.Writing+s.Writing
	return spans
}

func (t *Timeline) spans() (count int) {
	for _, lane := range t.Lanes {
		count += len(lane.Spans)
	}
	return count
}

// coarsen doubles the grain until a quarter of the room for spans is free.
func (t *Timeline) coarsen(end int64) {
	for t.spans() > maxSpans*3/4 {
		t.Grain = max(2*t.Grain, end/maxSpans, 1)
		for i, lane := range t.Lanes {
			merged := lane.Spans[:0]
			for _, s := range lane.Spans {
				merged = t.append(merged, s)
			}
			t.Lanes[i].Spans = merged
		}
	}
}

// lane returns the lane of a slot, which it makes if need be.
func (t *Timeline) lane(worker string, slot int) *Lane {
	for i := range t.Lanes {
		if lane := &t.Lanes[i]; lane.Worker == worker && (lane.Slot == slot || t.ByWorker) {
			lane.Slot = max(lane.Slot, slot)
			return lane
		}
	}
	switch {
	case len(t.Lanes) < maxLanes || worker == OtherWorkers:
		t.Lanes = append(t.Lanes, Lane{Worker: worker, Slot: slot})
		return &t.Lanes[len(t.Lanes)-1]
	case t.ByWorker:
		return t.lane(OtherWorkers, slot)
	}
	slots := t.Lanes
	t.Lanes, t.ByWorker = nil, true
	for _, old := range slots {
		lane := t.lane(old.Worker, old.Slot)
		lane.Spans = append(lane.Spans, old.Spans...)
		slices.SortStableFunc(lane.Spans, func(a, b Span) int { return cmp.Compare(a.End, b.End) })
	}
	return t.lane(worker, slot)
}

// Clone returns a copy that shares nothing, with its lanes in the order of their workers and slots.
func (t *Timeline) Clone() *Timeline {
	clone := &Timeline{t.Grain, t.ByWorker, append([]Lane{}, t.Lanes...)}
	for i, lane := range clone.Lanes {
		clone.Lanes[i].Spans = slices.Clone(lane.Spans)
	}
	slices.SortFunc(clone.Lanes, func(a, b Lane) int { return cmp.Or(cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.Slot, b.Slot)) })
	return clone
}

// Short reports whether the timeline belongs in its job's record.
func (t *Timeline) Short() bool { return t.spans() <= inlineSpans }

// Timeline returns a job's timeline, which is empty if the job has none.
func (s *Records) Timeline(ctx context.Context, r *Record) (*Timeline, error) {
	if r.Timeline != nil {
		return r.Timeline.Clone(), nil
	} else if len(r.Profile.Stages) == 0 {
		return new(Timeline).Clone(), nil
	}
	t, _, err := s.timelines.Get(ctx, r.ID)
	if errors.Is(err, kv.ErrMissing) {
		err = nil
	}
	return t.Clone(), err
}

// SaveTimeline keeps a timeline that is not Short, for as long as its job is remembered.
func (s *Records) SaveTimeline(ctx context.Context, id string, t *Timeline) error {
	_, err := s.timelines.Put(ctx, id, *t, kv.Any)
	return err
}
