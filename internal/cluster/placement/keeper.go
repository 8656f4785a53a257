// Package placement decides which worker should hold which stored tiles, and has them moved: away from workers that
// retire or are lost, and on request evenly over all.
//
// It keeps nothing that it cannot learn again from the requests and the manifests, and a worker checks each move against
// the manifest. So it may be killed at any point, and two that run at once do no harm.
package placement

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
)

// Keeper moves tiles while its process is the scheduler.
type Keeper struct {
	Bus     *wire.Bus
	Records *job.Records
	Leading *atomic.Bool
	// RepairAfter, if not 0, is how long a worker is down before others take its tiles from the durable copy.
	RepairAfter time.Duration
	Log         *slog.Logger

	absent map[string]time.Time // since when each holder has been seen to be down
	// settledFor has the instances of the workers that were running when a round last found nothing to watch.
	settledFor []string
}

const (
	// roundBytes is about the most that a worker is given in one round, after which progress is recorded.
	roundBytes = 4 << 30
	// moveLimit bounds one move.
	moveLimit = time.Hour
	// doneLife is how long the request for a worker that is down waits for that worker to come back and leave.
	doneLife = 24 * time.Hour
)

// Run works until the context ends.
func (k *Keeper) Run(ctx context.Context) {
	for pause := wire.Heartbeat; wire.Sleep(ctx, pause); {
		if pause = wire.Heartbeat; !k.Leading.Load() {
			k.absent, k.settledFor = nil, nil
		} else if moved, err := k.round(ctx); err != nil && ctx.Err() == nil {
			k.Log.Warn("moving blocks failed", "error", err)
			pause = 3 * wire.Heartbeat
		} else if moved {
			pause = 0
		}
	}
}

// cluster is what a round starts from.
type cluster struct {
	requests map[string]job.MoveRequest
	alive    map[string]wire.Worker
	takers   []wire.Worker
}

func (k *Keeper) look(ctx context.Context) (c cluster, err error) {
	c = cluster{requests: map[string]job.MoveRequest{}, alive: map[string]wire.Worker{}}
	ids, err := k.Records.Moves.IDs(ctx)
	for _, id := range ids {
		switch request, at, failed := k.Records.Moves.Get(ctx, id); {
		case failed == nil && !request.Done:
			c.requests[id] = request
		case failed == nil && time.Since(request.Asked) > doneLife:
			_ = k.Records.Moves.Delete(ctx, id, at) // or else in the next round
		}
	}
	if err != nil || len(c.requests) == 0 && k.RepairAfter == 0 {
		return c, err
	}
	workers, err := k.Bus.Alive(ctx)
	for _, w := range workers {
		if c.alive[w.ID] = w; !slices.Contains(ids, w.ID) {
			c.takers = append(c.takers, w)
		}
	}
	c.takers = wire.Takers(c.takers)
	return c, err
}

// round plans the moves that are wanted, makes some of them, and reports whether it made any.
func (k *Keeper) round(ctx context.Context) (moved bool, err error) {
	c, err := k.look(ctx)
	var instances []string
	for _, w := range c.alive {
		instances = append(instances, w.Instance)
	}
	if slices.Sort(instances); err != nil || len(c.requests) == 0 && slices.Equal(instances, k.settledFor) {
		return false, err
	}
	moves, stuck, err := k.plan(ctx, c)
	if err != nil {
		return false, err
	}
	if k.settledFor = nil; len(k.absent) == 0 && len(moves) == 0 {
		k.settledFor = instances
	}
	made, err := k.perform(ctx, moves)
	for id := range c.requests {
		var left int64
		for _, m := range moves {
			if !made[m] && (m.Holder == id || id == job.Rebalance) {
				left += m.bytes
			}
		}
		_, running := c.alive[id]
		k.report(ctx, id, left, errors.Join(stuck[id], err), !running && len(made) == 0)
	}
	return len(made) > 0, err
}

// plan returns the moves, and for each retiring worker why some of its tiles cannot move, if they cannot.
func (k *Keeper) plan(ctx context.Context, c cluster) (moves []move, stuck map[string]error, err error) {
	settled, err := k.Records.Settled(ctx)
	if err != nil {
		return nil, nil, err
	}
	_, even := c.requests[job.Rebalance]
	p, absent, stuck := planner{takers: c.takers, even: even, odd: map[string]int64{}}, map[string]time.Time{}, map[string]error{}
	for _, version := range slices.Sorted(maps.Keys(settled)) {
		m, err := k.Records.Catalog.Manifest(ctx, version)
		if kv.Unavailable(err) {
			return nil, nil, err
		} else if err != nil { // it has been deleted, or is damaged
			continue
		}
		leaving := map[string]bool{}
		for _, holder := range m.Holders.Workers() {
			_, retires := c.requests[holder]
			_, running := c.alive[holder]
			if !running && m.Durable {
				if absent[holder] = k.absent[holder]; absent[holder].IsZero() {
					absent[holder] = time.Now()
				}
			}
			lost := !running && m.Durable && k.RepairAfter > 0 && time.Since(absent[holder]) > k.RepairAfter
			if retires && !running && !m.Durable {
				stuck[holder] = fmt.Errorf("worker %s is down, and has the only copy of some blocks; start it, or remove their tensors", holder)
			} else if retires && len(c.takers) == 0 {
				stuck[holder] = errors.New("no other worker is there to take its blocks")
			} else {
				leaving[holder] = retires || lost
			}
		}
		moves = append(moves, p.plan(m, func(holder string) bool { return leaving[holder] })...)
	}
	k.absent = absent
	return moves, stuck, nil
}

// perform has each worker take its first moves, one after another. It leaves out the errors that will pass.
func (k *Keeper) perform(ctx context.Context, moves []move) (made map[move]bool, err error) {
	queues, bytes := map[string][]move{}, map[string]int64{}
	for _, m := range moves {
		if bytes[m.to] < roundBytes {
			queues[m.to], bytes[m.to] = append(queues[m.to], m), bytes[m.to]+m.bytes
		}
	}
	var (
		all sync.WaitGroup
		mu  sync.Mutex
	)
	made = map[move]bool{}
	for _, queue := range queues {
		all.Go(func() {
			for _, m := range queue {
				failed := k.send(ctx, m.to, wire.Command{Verb: wire.Adopt, Version: m.version, Move: &m.Move})
				if failed != nil && wire.FailureOf(failed).Unreachable {
					return
				}
				mu.Lock()
				if failed == nil {
					made[m] = true
				} else {
					err = fmt.Errorf("moving blocks from worker %s to %s: %w", m.Holder, m.to, failed)
				}
				mu.Unlock()
			}
		})
	}
	all.Wait()
	trimmed := map[[2]string]bool{}
	for m := range made {
		if which := [2]string{m.Holder, m.version}; !trimmed[which] {
			trimmed[which] = true
			k.Log.Info("moved blocks", "version", m.version, "from", m.Holder)
			_ = k.send(ctx, m.Holder, wire.Command{Verb: wire.Trim, Version: m.version}) // or else it does so by itself
		}
	}
	return made, err
}

// send gives a worker a command. It stops waiting once the worker's heartbeats have shown no adoption for a while, as the
// command, the answer or the worker is then lost.
func (k *Keeper) send(ctx context.Context, worker string, c wire.Command) error {
	ctx, cancel := context.WithTimeout(ctx, moveLimit)
	defer cancel()
	go func() {
		defer cancel()
		for busy := time.Now(); time.Since(busy) < wire.TTL/2 && wire.Sleep(ctx, wire.Heartbeat); {
			if beat, _, _ := k.Bus.Workers.Get(ctx, worker); beat.Adopting {
				busy = time.Now()
			}
		}
	}()
	_, err := k.Bus.Send(ctx, worker, c)
	return err
}

// report records how far a request has got. If nothing is left of it and nobody else will end it, it ends it.
func (k *Keeper) report(ctx context.Context, id string, left int64, failure error, mayEnd bool) {
	request, at, err := k.Records.Moves.Get(ctx, id)
	if err != nil {
		return
	}
	now := job.MoveRequest{Asked: request.Asked, Left: left, Done: mayEnd && left == 0 && failure == nil}
	if failure != nil {
		now.Error = failure.Error()
	}
	if now.Done && id == job.Rebalance { // the next round makes up for any error
		_ = k.Records.Moves.Delete(ctx, id, at)
	} else if now != request {
		_, _ = k.Records.Moves.Put(ctx, id, now, at)
	}
}
