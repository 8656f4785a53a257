package member

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"outcore/internal/base/host"
	"outcore/internal/cluster/durable"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/format/objects"
)

// joinPatience is how long a worker waits for a NATS cluster that answers to have enough nodes for its streams.
const joinPatience = 30 * time.Second

// await repeats an attempt for as long as NATS is not up, and says so now and then.
func (m *member) await(ctx context.Context, attempt func() error) error {
	var said time.Time
	return wire.Await(ctx, attempt, func(err error) {
		if time.Since(said) > 10*time.Second {
			said = time.Now()
			m.Log.Warn("waiting for NATS", "error", err)
		}
	})
}

// join sets up the cluster's streams if it is the first, and returns the cluster's ID.
func (m *member) join(ctx context.Context) (cluster string, err error) {
	if err := m.setUp(ctx, func() error { return m.bus.Create(ctx, m.Replicas) }); err != nil {
		return "", err
	}
	if err := m.await(ctx, func() error { return wire.CheckWorkers(ctx, m.bus) }); err != nil {
		return "", err
	}
	var values kv.Store
	err = m.setUp(ctx, func() (err error) {
		values, err = m.bus.Records(ctx, true)
		return err
	})
	if err != nil {
		return "", err
	}
	m.records, m.bucket = job.NewRecords(values), values.(*kv.Bucket)
	if cluster, err = m.identify(ctx, kv.Table[string]{Store: values, Kind: "cluster"}); err == nil && !job.IsID(cluster) {
		err = fmt.Errorf("the cluster's ID %.40q is damaged", cluster)
	}
	return cluster, err
}

// setUp makes streams. It waits for a NATS cluster, whose nodes may still be starting.
func (m *member) setUp(ctx context.Context, create func() error) error {
	err := m.await(ctx, func() error {
		for deadline := time.Now().Add(joinPatience); ; {
			err := create()
			lone := m.bus.Conn.IsConnected() && m.bus.Conn.ConnectedClusterName() == ""
			if lone && errors.Is(err, nats.ErrNoResponders) {
				return jetstream.ErrJetStreamNotEnabled
			}
			mayGetNodes := err != nil && !lone && !wire.NotUp(err)
			if !mayGetNodes || time.Now().After(deadline) || !wire.Sleep(ctx, wire.Heartbeat/2) {
				return err
			}
		}
	})
	if err != nil {
		return fmt.Errorf("%w; the NATS server needs JetStream, and as many nodes as --replicas", err)
	}
	return nil
}

// compactAlways keeps deleted records from piling up, while this worker is the scheduler.
func (m *member) compactAlways(ctx context.Context) {
	const slack = 128
	for wire.Sleep(ctx, 2*wire.Heartbeat) {
		if !m.worker.Scheduling.Load() {
			continue
		}
		if err := m.bucket.Compact(ctx, slack); err != nil && !wire.NotUp(err) && ctx.Err() == nil {
			m.Log.Warn("purging deleted records failed", "error", err)
		}
	}
}

// identify returns the cluster's ID. A cluster whose NATS has lost everything gets its ID and its catalog back from
// the durable copy. Without one it gets a new ID, so that workers leave the blocks of the old one alone.
func (m *member) identify(ctx context.Context, ids kv.Table[string]) (string, error) {
	var claimed string
	if m.Durable != "" {
		bucket, err := objects.At(m.Durable)
		if m.durable = (&durable.Copy{Bucket: bucket}); err == nil {
			claimed, err = m.durable.Cluster(ctx)
		}
		if err != nil {
			return "", fmt.Errorf("--durable: %w", err)
		}
	}
	id, _, err := ids.Get(ctx, "id")
	if errors.Is(err, kv.ErrMissing) {
		if claimed != "" {
			m.Log.Info("restoring the catalog from durable storage")
			if err := m.durable.Restore(ctx, m.records.Catalog); err != nil {
				return "", err
			}
		}
		if _, err = ids.Put(ctx, "id", cmp.Or(claimed, job.NewID()), kv.Absent); err == nil || errors.Is(err, kv.ErrConflict) {
			id, _, err = ids.Get(ctx, "id")
		}
	}
	switch {
	case err != nil || m.durable == nil || claimed == id:
		return id, err
	case claimed != "":
		return "", fmt.Errorf("--durable %s belongs to the cluster %s, and this is %s", m.Durable, claimed, id)
	}
	return id, m.durable.Claim(ctx, id)
}

// identity returns the worker's ID, which is kept with its blocks: a worker that has lost them is a new one.
func identity(folder string) (string, error) {
	path := filepath.Join(folder, "worker")
	text, err := os.ReadFile(path)
	if id := strings.TrimSpace(string(text)); job.IsID(id) {
		return id, nil
	} else if host.IgnoreMissing(err) != nil || err == nil {
		return "", errors.Join(fmt.Errorf("%s does not hold a worker's ID", path), err)
	}
	id := job.NewID()
	if err := host.MakeFolder(folder); err != nil {
		return "", err
	}
	return id, host.WriteWhole(path, path+".new", []byte(id+"\n"))
}
