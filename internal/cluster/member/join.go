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

	"outcore/internal/base/host"
	"outcore/internal/cluster/durable"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/format/objects"
)

// joinPatience is how long a worker waits for a NATS cluster to elect its leaders.
const joinPatience = 30 * time.Second

// join sets up the cluster's streams if it is the first, and returns the cluster's ID.
func (n *node) join(ctx context.Context) (cluster string, err error) {
	var records kv.Store
	for deadline := time.Now().Add(joinPatience); ; {
		if err = n.bus.Create(ctx, n.Replicas); err == nil {
			records, err = n.bus.Records(ctx, true)
		}
		if err == nil {
			break
		} else if n.bus.Conn.ConnectedClusterName() == "" || time.Now().After(deadline) || !wire.Sleep(ctx, wire.Beat/2) {
			return "", fmt.Errorf("%w; the NATS server needs JetStream, and as many nodes as --replicas", err)
		}
	}
	n.books = job.NewBooks(records)
	workers, err := n.bus.Alive(ctx)
	for _, w := range workers {
		err = errors.Join(err, w.CheckProtocol())
	}
	if err != nil {
		return "", err
	}
	if cluster, err = n.identify(ctx, kv.Table[string]{Store: records, Kind: "cluster"}); err == nil && !job.IsID(cluster) {
		err = fmt.Errorf("the cluster's ID %.40q is damaged", cluster)
	}
	return cluster, err
}

// identify returns the cluster's ID. A cluster whose NATS has lost everything gets its ID and its catalog back from
// the durable copy. Without one it gets a new ID, so that workers leave the blocks of the old one alone.
func (n *node) identify(ctx context.Context, ids kv.Table[string]) (string, error) {
	var claimed string
	if n.Durable != "" {
		bucket, err := objects.At(n.Durable)
		if n.durable = (&durable.Copy{Bucket: bucket}); err == nil {
			claimed, err = n.durable.Cluster(ctx)
		}
		if err != nil {
			return "", fmt.Errorf("--durable: %w", err)
		}
	}
	id, _, err := ids.Get(ctx, "id")
	if errors.Is(err, kv.ErrMissing) {
		if claimed != "" {
			n.Log.Info("restoring the catalog from durable storage")
			if err := n.durable.Restore(ctx, n.books.Catalog); err != nil {
				return "", err
			}
		}
		if _, err = ids.Put(ctx, "id", cmp.Or(claimed, job.NewID()), kv.Absent); err == nil || errors.Is(err, kv.ErrConflict) {
			id, _, err = ids.Get(ctx, "id")
		}
	}
	switch {
	case err != nil || n.durable == nil || claimed == id:
		return id, err
	case claimed != "":
		return "", fmt.Errorf("--durable %s belongs to the cluster %s, and this is %s", n.Durable, claimed, id)
	}
	return id, n.durable.Claim(ctx, id)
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
