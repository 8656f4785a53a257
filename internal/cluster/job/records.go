package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/kv"
	"outcore/store"
)

const (
	// MaxOpen is the most jobs that may be unfinished at once, and kept how many ended ones are remembered.
	MaxOpen = 1000
	kept    = 200
	// servedLife is the least time for which an ended job of the HTTP API is remembered, however many end after it.
	servedLife = time.Minute
	// pinLife is how long a pin outlives a client that has died.
	pinLife = time.Minute
)

// ErrTooMany says that no job can be created until one ends.
var ErrTooMany = errors.New("jobs are unfinished, which is the limit")

// Records are the catalog and the jobs of a store or a cluster.
type Records struct {
	Catalog *store.Catalog
	// Open holds the jobs that still have files, and past those that have been cleaned up after. Read from there,
	// a large job has only an outline of its spec, and no results.
	Open, past kv.Table[Record]
	pins       kv.Table[pin]
	timelines  kv.Table[Timeline]
	Claims     kv.Table[Claim]
	Leases     kv.Table[Lease]
	// Moves has a request for each worker that is to retire, by its ID, and perhaps one under Rebalance.
	Moves kv.Table[MoveRequest]
	pages kv.Pages
}

// pin keeps a version from being swept while a client reads or writes it outside a job.
type pin struct {
	ID, Version string
	Expires     time.Time
}

// Claim ties an idempotency key to the job that it made. It is deleted with that job's record.
type Claim struct {
	Job     string `json:"job"`
	Request string `json:"request"` // a hash
}

// Lease stands for a client's temporary tensors. In a cluster they are deleted if it expires.
type Lease struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires"`
}

// Rebalance is the ID of the request to even out the stored blocks.
const Rebalance = "rebalance"

// MoveRequest asks for stored blocks to be moved, and says how far that has got.
type MoveRequest struct {
	Asked time.Time `json:"asked"`
	// Left is the bytes that have yet to move, and Error why some could not at the last try.
	Left  int64  `json:"bytes_left"`
	Error string `json:"error,omitempty"`
	// Done says that a worker that is down holds nothing any more.
	Done bool `json:"done,omitempty"`
}

// NewRecords returns the records in a store of keys and values.
func NewRecords(records kv.Store) *Records {
	return &Records{store.NewCatalog(records), kv.Table[Record]{Store: records, Kind: "job"},
		kv.Table[Record]{Store: records, Kind: "past"}, kv.Table[pin]{Store: records, Kind: "pin"},
		kv.Table[Timeline]{Store: records, Kind: "timeline"},
		kv.Table[Claim]{Store: records, Kind: "claim"}, kv.Table[Lease]{Store: records, Kind: "lease"},
		kv.Table[MoveRequest]{Store: records, Kind: "move"}, kv.Pages{Store: records, Kind: "jobpage"}}
}

// Create records a new job.
func (s *Records) Create(ctx context.Context, id string, spec Spec) error {
	if open, err := s.Open.IDs(ctx); err != nil {
		return err
	} else if len(open) >= MaxOpen {
		return fault.Refusef("%d %w; wait for some, or cancel them", len(open), ErrTooMany)
	}
	now := time.Now().UTC()
	return s.put(ctx, s.Open, &Record{ID: id, Protocol: Protocol, Spec: spec, State: Running, Created: now, Updated: now}, kv.Absent)
}

// Get returns a job, and whether it has been cleaned up after.
func (s *Records) Get(ctx context.Context, id string) (r Record, past bool, err error) {
	if err = kv.ErrMissing; IsID(id) {
		if r, _, err = s.get(ctx, s.Open, id); errors.Is(err, kv.ErrMissing) {
			r, _, err = s.get(ctx, s.past, id)
			past = true
		}
	}
	if errors.Is(err, kv.ErrMissing) {
		err = fault.Refusef("there is no job %.40q: %w", id, err)
	}
	return r, past, err
}

// All returns every job, oldest first, and only the outline of a large one.
func (s *Records) All(ctx context.Context) ([]Record, error) {
	open, err := s.Open.All(ctx)
	past, failed := s.past.All(ctx)
	all := slices.Concat(past, open)
	slices.SortStableFunc(all, func(a, b Record) int { return a.Created.Compare(b.Created) })
	return slices.CompactFunc(all, func(a, b Record) bool { return a.ID == b.ID }), errors.Join(err, failed)
}

// IDs lists the open jobs, and the latest of those that have been cleaned up after. A job may be in both.
func (s *Records) IDs(ctx context.Context) (open, past []string, err error) {
	open, err = s.Open.IDs(ctx)
	past, failed := s.past.IDs(ctx)
	slices.Sort(past)
	return open, past[max(len(past)-kept, 0):], errors.Join(err, failed)
}

// Change applies a function to an open job's record, again if another process wrote it meanwhile.
func (s *Records) Change(ctx context.Context, id string, change func(*Record) error) (Record, error) {
	for {
		r, at, err := s.get(ctx, s.Open, id)
		if err == nil {
			err = change(&r)
		}
		if err == nil {
			r.Updated = time.Now().UTC()
			err = s.put(ctx, s.Open, &r, at)
		}
		if !errors.Is(err, kv.ErrConflict) {
			return r, err
		}
	}
}

// Move takes an open job from one of some states to another.
func (s *Records) Move(ctx context.Context, id string, to State, from ...State) (Record, error) {
	return s.Change(ctx, id, func(r *Record) error {
		if !slices.Contains(from, r.State) {
			return fault.Refusef("job %s is %s", id, r.State)
		}
		r.State = to
		return nil
	})
}

// Name gives a committing job's stored results their names, and returns the job's next state. It can be repeated.
func (s *Records) Name(ctx context.Context, r *Record) (State, error) {
	next := Done
	for i, o := range r.Spec.Outputs {
		if o.Tensor != "" {
			if err := s.Catalog.Commit(ctx, o.Tensor, o.Version, r.Results[i].Since); err != nil {
				return r.State, fmt.Errorf("committing @%s: %w", o.Tensor, err)
			}
		} else if o.Version != "" {
			next = Computed
		}
	}
	return next, nil
}

// Archive moves an ended job, whose files are gone, to the past.
func (s *Records) Archive(ctx context.Context, r Record) error {
	if err := s.put(ctx, s.past, &r, kv.Any); err != nil {
		return err
	}
	return errors.Join(s.forgetOldest(ctx, r.ID), s.Open.Delete(ctx, r.ID, kv.Any), s.sweepPages(ctx))
}

// forgetOldest deletes the ended jobs beyond the number that is kept, but not one whose client may be about to ask for it.
func (s *Records) forgetOldest(ctx context.Context, latest string) error {
	const mostSpared = 4 // the jobs after these have most likely ended later still
	ids, err := s.past.IDs(ctx)
	slices.Sort(ids)
	spared := 0
	for _, id := range ids[:max(len(ids)-kept, 0)] {
		r, _, _ := s.past.Get(ctx, id) // one that cannot be read is deleted too
		if id == latest || r.Spec.Served && time.Since(r.Updated) < servedLife {
			if spared++; spared == mostSpared {
				break
			}
			continue
		}
		if r.Spec.Key != "" {
			err = errors.Join(err, s.Claims.Delete(ctx, r.Spec.Key, kv.Any))
		}
		err = errors.Join(err, s.timelines.Delete(ctx, id, kv.Any), s.past.Delete(ctx, id, kv.Any), s.dropPages(ctx, r))
	}
	return err
}

// Pin keeps a version from being swept until release is called.
func (s *Records) Pin(ctx context.Context, version string) (release func(), err error) {
	id := NewID()
	renew := func() error {
		_, err := s.pins.Put(ctx, id, pin{id, version, time.Now().Add(pinLife)}, kv.Any)
		return err
	}
	if err := renew(); err != nil {
		return nil, err
	}
	stop := make(chan struct{})
	go func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(pinLife / 4):
				_ = renew() // there are two more chances
			}
		}
	}()
	return func() {
		stop <- struct{}{}
		_ = s.pins.Delete(context.WithoutCancel(ctx), id, kv.Any) // or else it expires
	}, nil
}

// Settled returns the versions whose blocks may be moved: those that are described, and that no job will describe again.
func (s *Records) Settled(ctx context.Context) (map[string]bool, error) {
	described, err := s.Catalog.Described(ctx) // first, as a job's record is there before its versions are
	settled := map[string]bool{}
	for _, version := range described {
		settled[version] = true
	}
	jobs, failed := s.Open.All(ctx)
	for _, r := range jobs {
		if r.State == Running || r.State == Interrupted {
			failed = errors.Join(failed, s.fill(ctx, &r))
			for _, o := range r.Spec.Outputs {
				delete(settled, o.Version)
			}
		}
	}
	return settled, errors.Join(err, failed)
}

// Sweep deletes the versions that have no name and that no job or client uses.
func (s *Records) Sweep(ctx context.Context, drop, changed func(string) error) error {
	return s.Catalog.Sweep(ctx, store.Sweeper{Drop: drop, Changed: changed, InUse: func() (map[string]bool, error) {
		used := map[string]bool{}
		pins, err := s.pins.All(ctx) // first, as a client hands a version over to its job
		for _, p := range pins {
			if time.Now().Before(p.Expires) {
				used[p.Version] = true
			} else {
				err = errors.Join(err, s.pins.Delete(ctx, p.ID, kv.Any))
			}
		}
		jobs, failed := s.Open.All(ctx)
		for _, r := range jobs {
			failed = errors.Join(failed, s.fill(ctx, &r))
			for _, version := range r.Versions() {
				used[version] = used[version] || !r.State.Ended()
			}
		}
		return used, errors.Join(err, failed)
	}})
}
