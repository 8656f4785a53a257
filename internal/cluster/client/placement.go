package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/lang"
)

var errNoCluster = fault.Refusef("only a cluster has workers to move blocks between; give --server")

// Retire asks for a worker's stored blocks to be moved to the others, and for it to stop then. That goes on without the
// session, also after any restart.
func (s *Session) Retire(ctx context.Context, worker string) error {
	if s.bus == nil {
		return errNoCluster
	}
	workers, err := s.bus.Alive(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(workers, func(w wire.Worker) bool { return w.ID == worker })
	switch {
	case i < 0:
		err = s.checkIsHolder(ctx, worker, workers)
	case workers[i].HostsNATS:
		err = fault.Refusef("worker %s hosts the cluster's NATS, so it cannot be stopped", worker)
	case len(wire.Takers(slices.Delete(workers, i, i+1))) == 0:
		err = fault.Refusef("worker %s is the last one, so there is nowhere to move its blocks", worker)
	}
	if err == nil {
		_, err = s.records.Moves.Put(ctx, worker, job.MoveRequest{Asked: time.Now().UTC()}, kv.Any)
	}
	if err == nil {
		s.wakeRetiring(worker)
	}
	return err
}

func (s *Session) wakeRetiring(worker string) {
	s.bus.Tell(wire.SubjectCommands(worker), wire.Command{Verb: wire.Retire}) // or else it notices a little later
}

// checkIsHolder refuses the ID of a worker that is not running, unless some tensor has blocks there.
func (s *Session) checkIsHolder(ctx context.Context, worker string, running []wire.Worker) error {
	versions, err := s.records.Catalog.Described(ctx)
	if err != nil {
		return err
	}
	for _, version := range versions {
		if m, err := s.records.Catalog.Manifest(ctx, version); err == nil && slices.Contains(m.Holders.Workers(), worker) {
			return nil
		}
	}
	var ids []string
	for _, w := range running {
		ids = append(ids, w.ID)
	}
	return fault.Refusef("there is no worker %.40q%s; submit workers lists them: %w", worker, lang.Suggest(worker, ids), kv.ErrMissing)
}

// Unretire lets a worker that has not left yet stay. The blocks that have moved stay where they are.
func (s *Session) Unretire(ctx context.Context, worker string) error {
	if s.bus == nil {
		return errNoCluster
	}
	if asked, err := s.records.Moves.IDs(ctx); err != nil {
		return err
	} else if worker == job.Rebalance || !slices.Contains(asked, worker) {
		return fault.Refusef("worker %.40q is not retiring: %w", worker, kv.ErrMissing)
	}
	defer s.wakeRetiring(worker)
	return s.records.Moves.Delete(ctx, worker, kv.Any)
}

// Rebalance asks for the stored blocks to be evened out over the workers. That goes on without the session.
func (s *Session) Rebalance(ctx context.Context) error {
	if s.bus == nil {
		return errNoCluster
	}
	_, err := s.records.Moves.Put(ctx, job.Rebalance, job.MoveRequest{Asked: time.Now().UTC()}, kv.Any)
	return err
}

// movePatience is how long the cause that stops a move may take to pass, as it does when a worker restarts.
const movePatience = 15 * time.Second

// AwaitMove waits until a worker has retired, or with job.Rebalance until the blocks are even. It gives notice of how
// much is left.
func (s *Session) AwaitMove(ctx context.Context, id string) error {
	var left int64
	for fine := time.Now(); wire.Sleep(ctx, wire.Heartbeat/10); {
		request, _, err := s.records.Moves.Get(ctx, id)
		switch {
		case errors.Is(err, kv.ErrMissing) || request.Done:
			return nil
		case err == nil && request.Error == "":
			fine = time.Now()
		case time.Since(fine) < movePatience:
		case err != nil:
			return err
		default:
			return fmt.Errorf("%s (the cluster keeps trying)", request.Error)
		}
		if request.Left != left && request.Left > 0 {
			s.Notice(Bytes(request.Left) + " left to move")
		}
		left = request.Left
	}
	return ctx.Err()
}
