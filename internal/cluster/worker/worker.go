// Package worker takes tasks from NATS and runs them, keeps their results on its own disk, and serves those to other
// workers. A command that runs on its own has one inside it.
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"outcore/internal/base/host"
	"outcore/internal/cluster/execute"
	"outcore/internal/cluster/fetch"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec/budget"
	"outcore/store"
)

// Config is what a worker is made of.
type Config struct {
	Bus     *wire.Bus
	Records *job.Records
	Tensors *fetch.Tensors // Self is the worker's ID
	Budget  budget.Budget
	Device  Device
	Scratch string // the folder that has a folder for each job
	Cluster string // the ID of the cluster that its blocks belong to
	URL     string // at which its Holder methods are served
	Store   string // where "submit dashboard" finds its link
	// Shares are the folders under which it opens paths. Alone, it opens any, and does not clean up after other jobs.
	Shares []string
	Alone  bool
	Log    *slog.Logger
}

// Worker is a running worker.
type Worker struct {
	Config
	// Scheduling says that this process holds the scheduler's lease.
	Scheduling atomic.Bool

	instance   string
	slots      execute.Slots
	tables     tables
	ctx        context.Context
	stop       func()
	draining   atomic.Bool
	lastBeat   atomic.Int64
	lastServed atomic.Pointer[store.Manifest]
	opening    sync.Mutex // keeps two commands from opening one job twice
	inbox      chan wire.Task
	results    *wire.Batcher[wire.Result]
	holding    holding
	adopting   atomic.Int32
	retirement retirement

	mu      sync.Mutex
	jobs    map[string]*openJob
	waiting map[wire.TaskID]int // how often each task is in the inbox
	running map[wire.TaskID]bool
	total   job.Work
	byStage map[string]job.Work
	samples []sample // of total, at the latest heartbeats
}

// Start starts a worker, and returns once it has announced itself.
func Start(config Config) (*Worker, error) {
	slots, err := execute.NewSlots(config.Budget.Slots, config.Budget.Task)
	if err != nil {
		return nil, err
	}
	if err := config.Device.start(config.Budget); err != nil {
		slots.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	w := &Worker{
		Config: config, instance: job.NewID(), slots: slots, ctx: ctx,
		jobs: map[string]*openJob{}, waiting: map[wire.TaskID]int{}, running: map[wire.TaskID]bool{}, byStage: map[string]job.Work{},
		inbox: make(chan wire.Task, inboxTasks*config.Budget.Slots), results: wire.NewBatcher[wire.Result](config.Bus, wire.SubjectResults),
		holding: newHolding(), retirement: retirement{asked: make(chan struct{}, 1), done: make(chan struct{})},
	}
	if w.Tensors.Damaged = w.holding.report; !w.Alone {
		_ = w.Tensors.Local.DropIncoming() // or else the next adoption does
	}
	commands, err := wire.Serve(w.Bus, wire.SubjectCommands(w.Tensors.Self), w.perform)
	tasks, failed := wire.Listen(w.Bus, wire.SubjectTasks(w.instance), w.receive)
	if err = errors.Join(err, failed, w.beat(false)); err != nil {
		cancel()
		return nil, err
	}
	var loops sync.WaitGroup
	for slot := range config.Budget.Slots {
		loops.Go(func() { w.runTasks(slot) })
	}
	loops.Go(func() { w.results.Run(ctx) })
	loops.Go(w.beatAlways)
	if !w.Alone {
		loops.Go(w.reconcileAlways)
		loops.Go(w.mendAlways)
		loops.Go(w.retireWhenAsked)
	}
	w.stop = func() {
		_, _ = commands.Unsubscribe(), tasks.Unsubscribe()
		cancel()
		loops.Wait()
		w.Device.close()
	}
	return w, nil
}

// Drain takes no more tasks, and waits until no job needs what this worker holds, or the context ends.
func (w *Worker) Drain(ctx context.Context) {
	w.draining.Store(true)
	_ = w.beat(false)
	for w.Stats().Jobs > 0 && wire.Sleep(ctx, 50*time.Millisecond) {
		if others, err := w.Bus.Alive(ctx); err == nil && w.Stats().Running == 0 &&
			!slices.ContainsFunc(others, func(other wire.Worker) bool { return !other.Draining }) {
			return // nobody is left to finish the jobs
		}
	}
}

// Stop stops the tasks and leaves the cluster. What the worker holds stays on its disk.
func (w *Worker) Stop() error {
	w.stop()
	for _, id := range w.openJobs() {
		w.close(id, "left")
	}
	w.slots.Close()
	_ = w.beat(true) // or else it is missed a little later
	return w.Tensors.Local.Close()
}

func (w *Worker) openJobs() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.jobs))
}

var (
	errOutOfTouch = errors.New("out of touch with NATS")
	errCannotSave = errors.New("the NATS server in this worker cannot write its records; its disk may be full")
)

// Health returns nil if the cluster has heard from this worker lately, and any NATS server in it can write. The error
// names no path, as it is shown without a token.
func (w *Worker) Health() error {
	if wire.HostFault(w.Bus) != nil {
		return errCannotSave
	} else if time.Since(time.Unix(0, w.lastBeat.Load())) >= wire.TTL {
		return errOutOfTouch
	}
	return nil
}

func (w *Worker) beat(gone bool) error {
	name, _ := os.Hostname()
	disk, _ := host.DiskOf(w.Scratch)
	beat := wire.Worker{
		ID: w.Tensors.Self, Instance: w.instance, Protocol: job.Protocol, Host: name, URL: w.URL, Store: w.Store,
		Memory: w.Budget.Memory, Slots: w.Budget.Slots, Budget: int64(w.Budget.Task), Device: w.Device.Kind(), Always: w.Device.Always,
		Card:   w.Device.Sizes(w.Budget.Slots),
		Shares: w.Shares, Durable: w.Tensors.Durable != nil, FreeDisk: disk.Free, Full: w.nearlyFull(), Load: w.load(disk),
		Scheduler: w.Scheduling.Load(), HostsNATS: w.Bus.URL != "", Draining: w.draining.Load() || w.retirement.begun.Load(), Gone: gone,
		Adopting: w.adopting.Load() > 0,
	}
	w.mu.Lock()
	beat.Running = slices.AppendSeq(slices.Collect(maps.Keys(w.running)), maps.Keys(w.waiting))
	w.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), 2*wire.Heartbeat)
	defer cancel()
	_, err := w.Bus.Workers.Put(ctx, beat.ID, beat, kv.Any)
	if err == nil {
		w.lastBeat.Store(time.Now().UnixNano())
	}
	return err
}

// nearlyFull reports whether the disk of the blocks, or that of the spills, has less than a twentieth free, and less than 8 GiB.
func (w *Worker) nearlyFull() bool {
	return slices.ContainsFunc([]string{w.Scratch, w.Store}, func(folder string) bool {
		disk, err := host.DiskOf(cmp.Or(folder, w.Scratch))
		return err == nil && disk.Free < min(disk.Size/20, 8<<30)
	})
}

// beatAlways sends heartbeats, and logs when its trouble with NATS begins, changes and ends.
func (w *Worker) beatAlways() {
	var logged string
	for wire.Sleep(w.ctx, wire.Heartbeat) {
		err := w.beat(false)
		if err != nil {
			ctx, cancel := context.WithTimeout(w.ctx, 2*wire.Heartbeat)
			_ = w.Bus.Restore(ctx) // the next heartbeat shows whether it helped
			cancel()
		}
		if err != nil && !w.Bus.Conn.IsConnected() {
			err = cmp.Or(wire.Advise(w.Bus.Conn.LastError()), errOutOfTouch)
		}
		switch trouble := cmp.Or(wire.HostFault(w.Bus), err); {
		case trouble == nil && logged != "":
			w.Log.Info("NATS is back")
			logged = ""
		case trouble != nil && trouble.Error() != logged:
			w.Log.Warn("waiting for NATS", "error", trouble)
			logged = trouble.Error()
		}
	}
}
