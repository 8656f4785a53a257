package wire

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/store"
)

func hostBus(t *testing.T) *Bus {
	bus, stop, err := Host(t.TempDir(), "", Access{})
	require.NoError(t, err)
	t.Cleanup(stop)
	return bus
}

func oldStream(t *testing.T, bus *Bus) kv.Stream {
	stream, err := bus.JS.Stream(t.Context(), streamOld)
	require.NoError(t, err)
	return kv.Stream{JS: bus.JS, Stream: stream, Prefix: "outcore.records"}
}

// releasedCluster returns a server with records as the first release kept them. A job is committing @x, which still
// has the version that it had then; @late, which has been replaced since; and @fresh, which is new.
func releasedCluster(t *testing.T) *Bus {
	ctx, bus := t.Context(), hostBus(t)
	_, err := bus.JS.CreateStream(ctx, jetstream.StreamConfig{Name: streamOld, Subjects: []string{"outcore.records.>"}, MaxMsgsPerSubject: 1})
	require.NoError(t, err)
	old := oldStream(t, bus)
	records := job.NewRecords(old)
	revision := func(name string) kv.Revision {
		at, err := records.Catalog.Revision(ctx, name)
		require.NoError(t, err)
		return at
	}
	write := func(name, version string) {
		require.NoError(t, records.Catalog.Describe(ctx, store.NewManifest(version, chunk.Bool, chunk.Shape{}, chunk.Shape{}, chunk.Shape{})))
		if name != "" {
			require.NoError(t, records.Catalog.Commit(ctx, name, version, revision(name)))
		}
	}
	write("x", "x1")
	write("late", "late1")
	committing := job.Record{ID: "committing", State: job.Committing}
	for _, name := range []string{"x", "late", "fresh"} {
		write("", name+"2")
		committing.Spec.Outputs = append(committing.Spec.Outputs, job.Output{Tensor: name, Version: name + "2"})
		committing.Results = append(committing.Results, job.Result{Since: revision(name)})
	}
	write("late", "late3")
	write("removed", "removed1") // it and the next job are as a crash brought them back
	require.NoError(t, old.Delete(ctx, "version", "removed1", kv.Any))
	require.NoError(t, records.Archive(ctx, job.Record{ID: "cancelled", State: job.Cancelled}))
	require.NoError(t, records.Create(ctx, "cancelled", job.Spec{}))
	_, err = records.Open.Put(ctx, committing.ID, committing, kv.Absent)
	require.NoError(t, err)
	_, err = old.Put(ctx, "cluster", "id", []byte(`"cluster1"`+"\n"), kv.Absent)
	require.NoError(t, err)
	return bus
}

func requireUpgraded(t *testing.T, bus *Bus) {
	ctx := t.Context()
	bucket, err := bus.Records(ctx, false)
	require.NoError(t, err)
	id, _, err := kv.Table[string]{Store: bucket, Kind: "cluster"}.Get(ctx, "id")
	require.NoError(t, err)
	require.Equal(t, "cluster1", id)

	records := job.NewRecords(bucket)
	open, err := records.Open.All(ctx)
	require.NoError(t, err)
	require.Len(t, open, 1)
	_, err = records.Name(ctx, &open[0])
	require.NoError(t, err)
	names, err := records.Catalog.Names(ctx)
	require.NoError(t, err)
	versions := map[string]string{}
	for _, name := range names {
		m, err := records.Catalog.Lookup(ctx, name)
		require.NoError(t, err)
		versions[name] = m.Version
	}
	require.Equal(t, map[string]string{"x": "x2", "late": "late3", "fresh": "fresh2"}, versions)
	requireClosedToTheFirstRelease(t, bus)
}

func requireClosedToTheFirstRelease(t *testing.T, bus *Bus) {
	old := oldStream(t, bus)
	require.EqualValues(t, 1, old.Stream.CachedInfo().State.Msgs)
	ids := kv.Table[string]{Store: old, Kind: "cluster"}
	id, _, err := ids.Get(t.Context(), "id")
	require.NoError(t, err)
	require.False(t, job.IsID(id))
	_, err = ids.Put(t.Context(), "id", "other", kv.Any)
	require.ErrorContains(t, err, "sealed")
}

func TestAnUpgradeCanStopAfterAnyRequest(t *testing.T) {
	bus := releasedCluster(t)
	for allowed := 0; ; allowed++ {
		ctx, cancel := context.WithCancel(t.Context())
		answered := 0
		js, err := jetstream.New(bus.Conn, jetstream.WithClientTrace(&jetstream.ClientTrace{RequestSent: func(string, []byte) {
			if answered++; answered > allowed {
				cancel()
			}
		}}))
		require.NoError(t, err)
		_, err = (&Bus{Conn: bus.Conn, JS: js}).Records(ctx, true)
		if cancel(); err == nil {
			require.Greater(t, allowed, 30)
			break
		}
		require.ErrorIs(t, err, context.Canceled)
		if records, err := bus.Records(t.Context(), false); err == nil {
			ids, err := records.List(t.Context(), "job")
			require.NoError(t, err)
			require.Len(t, ids, 1, "a client sees all the records or none")
		} else {
			require.ErrorIs(t, err, ErrNoWorker)
		}
	}
	requireUpgraded(t, bus)
}

func TestWorkersCanUpgradeAtOnce(t *testing.T) {
	bus := releasedCluster(t)
	var workers sync.WaitGroup
	failures := make([]error, 4)
	for i := range failures {
		workers.Go(func() { _, failures[i] = bus.Records(t.Context(), true) })
	}
	workers.Wait()
	require.NoError(t, errors.Join(failures...))
	requireUpgraded(t, bus)
}

func TestASlowCopierBringsNothingBack(t *testing.T) {
	ctx, bus := t.Context(), releasedCluster(t)
	require.NoError(t, bus.create(ctx, kv.BucketConfig(bucketRecords)))
	bucket, err := kv.OpenBucket(ctx, bus.JS, bucketRecords)
	require.NoError(t, err)
	old, id, err := bus.sealOld(ctx)
	require.NoError(t, err)
	require.NoError(t, copyRecords(ctx, old, id, bucket, 0))
	catalog := store.NewCatalog(bucket)
	require.NoError(t, catalog.Remove(ctx, "x"))
	require.ErrorIs(t, copyRecords(ctx, old, id, bucket, 0), kv.ErrConflict)
	_, err = catalog.Lookup(ctx, "x")
	require.ErrorIs(t, err, store.ErrNoTensor)
}

func TestANewClusterIsClosedToTheFirstRelease(t *testing.T) {
	bus := hostBus(t)
	_, err := bus.Records(t.Context(), false)
	require.ErrorIs(t, err, ErrNoWorker)
	records, err := bus.Records(t.Context(), true)
	require.NoError(t, err)
	_, _, err = records.Get(t.Context(), "cluster", "id")
	require.ErrorIs(t, err, kv.ErrMissing)
	requireClosedToTheFirstRelease(t, bus)
}
