package scheduler_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/scheduler"
)

// simulateWorker joins a worker with a connection of its own, which sends heartbeats and finishes each task at once.
func simulateWorker(ctx context.Context, b *testing.B, all *sync.WaitGroup, url, id string, done *atomic.Int64) {
	bus, err := wire.Connect(url, wire.Access{})
	require.NoError(b, err)
	b.Cleanup(bus.Conn.Close)
	require.NoError(b, bus.Find(ctx))
	results := wire.NewBatcher[wire.Result](bus, wire.SubjectResults)
	_, err = wire.Serve(bus, wire.SubjectCommands(id), func(wire.Command) (wire.Reply, error) { return wire.Reply{}, nil })
	require.NoError(b, err)
	_, err = wire.Listen(bus, wire.SubjectTasks(id), func(task wire.Task) {
		done.Add(1)
		results.Add(wire.Result{TaskID: task.TaskID, Plan: task.Plan, Worker: id, Instance: id, Times: job.Times{Computing: 0.1}})
	})
	require.NoError(b, err)
	all.Go(func() { results.Run(ctx) })
	all.Go(func() {
		for ok := true; ok; ok = wire.Sleep(ctx, wire.Heartbeat) {
			_, _ = bus.Workers.Put(ctx, id, wire.Worker{ID: id, Instance: id, Protocol: job.Protocol, Slots: 8}, kv.Any)
		}
	})
}

// BenchmarkThroughNATS runs a job of about a million tasks from its record to its end, on 1,000 simulated workers. They
// share this process with the NATS server and the scheduler.
func BenchmarkThroughNATS(b *testing.B) {
	bus, stopNATS, err := wire.Host(b.TempDir(), "127.0.0.1:0", wire.Access{})
	require.NoError(b, err)
	defer stopNATS()
	require.NoError(b, bus.Create(b.Context(), 1))
	ctx, stop := context.WithCancel(b.Context())
	var (
		all  sync.WaitGroup
		done atomic.Int64
	)
	defer all.Wait()
	defer stop()
	for i := range 1000 {
		simulateWorker(ctx, b, &all, bus.URL, fmt.Sprint("w", i), &done)
	}
	records := job.NewRecords(kv.Folder(b.TempDir()))
	all.Go(func() {
		scheduler.Run(ctx, scheduler.Config{Bus: bus, Books: records, Leading: new(atomic.Bool), Log: slog.New(slog.DiscardHandler)})
	})
	for b.Loop() {
		id := job.NewID()
		output := job.Output{Tensor: "x", Version: id + "-0"}
		require.NoError(b, records.Create(ctx, id, job.Spec{Program: `ones(4 * 10**12, "float32")`, Budget: 128 << 20, Outputs: []job.Output{output}}))
		bus.Tell(wire.SubjectWake, id)
		r := job.Record{State: job.Running}
		for ; r.State == job.Running || r.State == job.Committing; time.Sleep(20 * time.Millisecond) {
			r, _, _ = records.Get(ctx, id)
		}
		require.Equal(b, job.Done, r.State, r.Error)
	}
	b.ReportMetric(float64(done.Load())/b.Elapsed().Seconds(), "tasks/s")
}
