package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/store"
)

// Lease makes tensors temporary: those whose names start with its Prefix are deleted when it ends, and the jobs that
// write them are cancelled. If its process dies, another does that. Outside a cluster a lease lives by a lock, so that it
// outlasts a machine's sleep; in one, by being renewed.
type Lease struct {
	ID, Prefix string
	// End ends the lease.
	End func()
}

// ErrNoLease says that a temporary tensor cannot be written, as its lease has ended.
var ErrNoLease = errors.New("there is no lease")

const (
	leaseMark = "~lease-"
	leaseLife = time.Minute
)

// LeasePrefix returns what the names of a lease's tensors start with.
func LeasePrefix(id string) string { return leaseMark + id + "-" }

// IsLeased reports whether a name is that of a temporary tensor.
func IsLeased(name string) bool { return strings.HasPrefix(name, leaseMark) }

// NewLease begins a lease in a service.
func (s *Session) NewLease(ctx context.Context) (_ *Lease, err error) {
	id, unlock := job.NewID(), func() {}
	if s.bus == nil {
		if unlock, err = s.lock(ctx, id, time.Second); err != nil {
			return nil, err
		}
	}
	renew := func(ctx context.Context) error {
		_, err := s.records.Leases.Put(ctx, id, job.Lease{ID: id, Expires: time.Now().Add(leaseLife)}, kv.Any)
		return err
	}
	if err := renew(ctx); err != nil {
		unlock()
		return nil, err
	}
	held, stop := context.WithCancel(s.service.ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for s.bus != nil && wire.Sleep(held, leaseLife/6) {
			_ = renew(held) // there are more chances
		}
	})
	return &Lease{ID: id, Prefix: LeasePrefix(id), End: sync.OnceFunc(func() {
		stop()
		renewing.Wait()
		defer unlock()
		ctx, cancel := context.WithTimeout(s.service.ctx, leaseLife)
		defer cancel()
		if err := s.endLease(ctx, id); err != nil {
			s.service.log.Warn("deleting temporary tensors failed, and will be tried again", "error", err)
		}
	})}, nil
}

// endLease clears a lease away. Its record goes only once its tensors have, and a writer that saw the record in between
// is caught by the second round.
func (s *Session) endLease(ctx context.Context, id string) error {
	err := s.clearLease(ctx, id)
	if err == nil {
		err = s.records.Leases.Delete(ctx, id, kv.Any)
	}
	if err == nil {
		err = s.clearLease(ctx, id)
	}
	return errors.Join(err, s.sweep(ctx))
}

func (s *Session) clearLease(ctx context.Context, id string) (err error) {
	leased := func(name string) bool { return strings.HasPrefix(name, LeasePrefix(id)) }
	open, _ := s.records.Open.All(ctx) // one that cannot be read does not run
	for _, r := range open {
		if slices.ContainsFunc(r.Spec.Outputs, func(o job.Output) bool { return leased(o.Tensor) }) && s.Cancel(ctx, r.ID) != nil {
			_, _ = s.Follow(ctx, r.ID) // it is committing
		}
	}
	names, _ := s.records.Catalog.Names(ctx) // nor can such a name be one of these
	for _, name := range names {
		if !leased(name) {
			continue
		} else if failed := s.records.Catalog.Remove(ctx, name); !errors.Is(failed, store.ErrNoTensor) {
			err = errors.Join(err, failed)
		}
	}
	return errors.Join(err, ctx.Err())
}

// reapLeases ends the leases whose processes have died.
func (s *Session) reapLeases(ctx context.Context) error {
	leases, err := s.records.Leases.All(ctx)
	for _, lease := range leases {
		if s.bus != nil && time.Now().After(lease.Expires) {
			err = errors.Join(err, s.endLease(ctx, lease.ID))
		} else if s.bus != nil || !job.IsID(lease.ID) {
			continue
		} else if unlock, held := s.lock(ctx, lease.ID, 0); held == nil {
			err = errors.Join(err, s.endLease(ctx, lease.ID))
			unlock()
		}
	}
	return err
}

// checkLeases refuses destinations that are temporary tensors of a lease that has ended.
func (s *Session) checkLeases(ctx context.Context, destinations []Destination) error {
	for _, d := range destinations {
		rest, leased := strings.CutPrefix(d.Place, "@"+leaseMark)
		id, _, _ := strings.Cut(rest, "-")
		if !leased || !job.IsID(id) {
			continue
		}
		if _, _, err := s.records.Leases.Get(ctx, id); errors.Is(err, kv.ErrMissing) {
			return fault.Refuse(fmt.Errorf("%w %s: it has ended, and its tensors are gone", ErrNoLease, id))
		} else if err != nil {
			return err
		}
	}
	return nil
}
