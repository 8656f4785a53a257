// Package scheduler turns jobs into tasks and sends them to workers over NATS.
//
// Scheduling is a role that one worker at a time holds by a lease. All that a scheduler knows it can learn again: the
// jobs from their records, the workers from their heartbeats, and the finished tasks by asking the workers. So any
// worker can take over, and a lost message costs only time. Taking a job up raises the epoch in its record, which
// fences off the scheduler before.
package scheduler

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

	"github.com/nats-io/nats.go"

	"outcore/internal/cluster/durable"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
)

// Config is what a scheduler works with.
type Config struct {
	Bus     *wire.Bus
	Books   *job.Records  // the catalog and the jobs
	Durable *durable.Copy // nil if the cluster has none
	// Only, if not empty, is the one job to run, outside any cluster.
	Only string
	// Own, if not nil, lists the jobs to run, outside any cluster. Other processes run the store's other jobs.
	Own func() []string
	// Stuck is told why the Only job cannot go on, when not even its failure can be recorded.
	Stuck func(error)
	// Leading is kept true while this scheduler holds the lease.
	Leading *atomic.Bool
	Log     *slog.Logger
}

func (c Config) alone() bool { return c.Only != "" || c.Own != nil }

// maxActive is how many jobs share the workers. Later ones wait for one of these to end.
const maxActive = 32

// Run schedules whenever it can get the lease, until the context ends.
func Run(ctx context.Context, config Config) {
	leases := kv.Table[string]{Store: config.Bus.Live, Kind: "lease"}
	renew := func(ctx context.Context, at kv.Revision) (kv.Revision, error) {
		ctx, cancel := context.WithTimeout(ctx, 2*wire.Heartbeat)
		defer cancel()
		return leases.Put(ctx, "scheduler", "held", at)
	}
	for ok := true; ok; ok = wire.Sleep(ctx, wire.Heartbeat/2) {
		at, err := renew(ctx, kv.Absent)
		if err != nil {
			continue
		}
		config.Log.Info("scheduling")
		config.Leading.Store(true)
		term, end := context.WithCancelCause(ctx)
		var leading sync.WaitGroup
		leading.Go(func() { end(lead(term, config)) })
		for wire.Sleep(term, wire.Heartbeat) {
			if renewed, err := renew(context.WithoutCancel(ctx), at); err == nil {
				at = renewed
			} else {
				end(fmt.Errorf("renewing the lease: %w", err))
			}
		}
		end(nil)
		leading.Wait()
		config.Leading.Store(false)
		config.Log.Info("no longer scheduling", "cause", context.Cause(term))
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), wire.Heartbeat)
		_ = leases.Delete(brief, "scheduler", at) // or else it expires
		cancel()
	}
}

// leader is one term of a scheduler.
type leader struct {
	Config
	ctx           context.Context
	wake          chan struct{}
	sweeping      sync.Mutex
	failedDrivers atomic.Int32

	mu      sync.Mutex
	machine *machine
	drivers map[string]*driver
}

// step runs a function on the machine, and sends the tasks that result.
func (l *leader) step(do func(m *machine)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.machine.now = time.Now()
	do(l.machine)
	batches := map[*worker][]wire.Task{}
	for _, d := range l.machine.outbox {
		batches[d.to] = append(batches[d.to], d.task)
	}
	for w, tasks := range batches {
		wire.TellInBatches(l.Bus, wire.SubjectTasks(w.Instance), tasks) // heartbeats show any that are lost
	}
	l.machine.outbox = l.machine.outbox[:0]
}

func lead(ctx context.Context, config Config) error {
	l := &leader{Config: config, ctx: ctx, wake: make(chan struct{}, 1), machine: newMachine(time.Now()), drivers: map[string]*driver{}}
	stop, err := l.listen()
	defer stop()
	if err != nil {
		return err
	}
	var drivers sync.WaitGroup
	defer drivers.Wait()
	ticks := time.NewTicker(wire.Heartbeat / 4)
	defer ticks.Stop()
	var scanned time.Time
	for ctx.Err() == nil {
		if time.Since(scanned) > 5*wire.Heartbeat {
			scanned = time.Now()
			l.scan(&drivers)
		}
		select {
		case <-ctx.Done():
		case <-l.wake:
			scanned = time.Time{}
		case <-ticks.C:
			l.step((*machine).tick)
		}
	}
	return nil
}

func (l *leader) rescan() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// listen subscribes to all that a scheduler hears, and learns who is there.
func (l *leader) listen() (stop func(), err error) {
	var stops []func()
	keep := func(s *nats.Subscription, failed error) {
		if err = errors.Join(err, failed); failed == nil {
			stops = append(stops, func() { _ = s.Unsubscribe() })
		}
	}
	beat := func(w wire.Worker) { l.step(func(m *machine) { m.beat(w) }) }
	keep(wire.Listen(l.Bus, wire.SubjectHeartbeats, beat))
	keep(wire.Listen(l.Bus, wire.SubjectWake, l.woken))
	keep(wire.Serve(l.Bus, wire.SubjectLocate, l.locate))
	keep(wire.Serve(l.Bus, wire.SubjectSweep, l.sweepOnRequest))
	keep(wire.ListenInBatches(l.Bus, wire.SubjectResults, l.takeResults))
	workers, unknown := l.Bus.Alive(l.ctx)
	for _, w := range workers {
		beat(w)
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}, errors.Join(err, unknown)
}

func (l *leader) woken(id string) {
	l.step(func(*machine) {
		if d := l.drivers[id]; d != nil {
			d.stale.Store(true)
			d.run.signal()
		}
	})
	l.rescan()
}

func (l *leader) takeResults(batch []wire.Result) {
	l.step(func(m *machine) {
		for _, result := range batch {
			if m.result(result) {
				l.drivers[result.Job].count(result)
			}
		}
	})
}

func (l *leader) locate(id wire.TaskID) (answer wire.Locations, err error) {
	l.step(func(m *machine) {
		if r := m.find(id.Job); r != nil && id.Stage >= 0 && id.Stage < len(r.stages) {
			answer = m.holders(r.stages[id.Stage])
		}
	})
	return answer, nil
}

// scan starts a driver for each job that needs one.
func (l *leader) scan(drivers *sync.WaitGroup) {
	ids, err := []string{l.Only}, error(nil)
	if l.Own != nil {
		ids = l.Own()
	} else if l.Only == "" {
		ids, err = l.Books.Open.IDs(l.ctx)
		drivers.Go(func() { l.warn("sweeping", l.sweep()) })
	}
	l.warn("listing jobs", err)
	slices.Sort(ids)
	for _, id := range ids {
		l.mu.Lock()
		skip := l.drivers[id] != nil || len(l.drivers) >= maxActive
		l.mu.Unlock()
		if skip {
			continue
		}
		r, _, err := l.Books.Open.Get(l.ctx, id)
		waits := r.State == job.Interrupted || r.State == job.Computed
		if err != nil || waits && time.Since(r.Updated) < job.Expiry {
			continue
		}
		d := &driver{leader: l, record: r, run: newRun(id, 0)}
		l.step(func(*machine) { l.drivers[id] = d })
		drivers.Go(func() {
			err := d.drive()
			if err != nil && l.Only != "" && l.failedDrivers.Add(1) >= maxAttempts {
				l.Stuck(err)
			}
			if l.warn("driving job "+id, err); err != nil {
				wire.Sleep(l.ctx, wire.Heartbeat) // then the next driver takes it from its record
			}
			l.step(func(*machine) { delete(l.drivers, id) })
			l.rescan()
		})
	}
}

func (l *leader) warn(doing string, err error) {
	if err != nil && l.ctx.Err() == nil {
		l.Log.Warn(doing+" failed", "error", err)
	}
}

// send gives workers a command, all at once, and calls then with each one's answer. It gives up on a worker that leaves.
func (l *leader) send(workers []*worker, c wire.Command, limit time.Duration, then func(*worker, wire.Reply, error)) {
	var all sync.WaitGroup
	l.mu.Lock()
	for _, w := range workers {
		id := w.ID
		all.Go(func() {
			ctx, cancel := context.WithTimeout(l.ctx, limit)
			defer cancel()
			go func() {
				select {
				case <-w.left:
					cancel()
				case <-ctx.Done():
				}
			}()
			reply, err := l.Bus.Send(ctx, id, c)
			l.step(func(*machine) { then(w, reply, err) })
		})
	}
	l.mu.Unlock()
	all.Wait()
}

// broadcast gives every worker a command that it will make up for by itself if it misses it.
func (l *leader) broadcast(c wire.Command) (failed error) {
	var workers []*worker
	l.step(func(m *machine) { workers = slices.Collect(maps.Values(m.workers)) })
	l.send(workers, c, time.Minute, func(_ *worker, _ wire.Reply, err error) { failed = errors.Join(failed, err) })
	return failed
}

// sweepOnRequest answers as if it were gone when the lease ends meanwhile, as the next scheduler starts with a sweep.
func (l *leader) sweepOnRequest(struct{}) (struct{}, error) {
	err := l.sweep()
	if err != nil && l.ctx.Err() != nil {
		err = &wire.Failure{Message: "the scheduler has stopped", Unreachable: true}
	}
	return struct{}{}, err
}

// sweep deletes the versions that nothing refers to, and brings the durable copy of the catalog up to date.
func (l *leader) sweep() error {
	l.sweeping.Lock()
	defer l.sweeping.Unlock()
	var changed func(name string) error
	if l.Durable != nil {
		changed = func(name string) error { return l.Durable.Mirror(l.ctx, l.Books.Catalog, name) }
	}
	return l.Books.Sweep(l.ctx, func(version string) error {
		if err := l.broadcast(wire.Command{Verb: wire.Drop, Version: version}); l.alone() {
			return err // no worker stays on to make up for it, so the version must stay pending
		} else if l.warn("deleting blocks", err); l.Durable != nil {
			return l.Durable.Drop(l.ctx, version)
		}
		return nil
	}, changed)
}
