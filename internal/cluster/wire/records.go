package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/store"
)

// The records are in a key-value bucket, which counts once it has the record layout.ready. The first release kept
// them in a plain stream, from which they are moved in steps that any worker can repeat, also beside another:
//
//  1. The cluster's ID in the old stream is made one that the first release refuses, and the stream is sealed. A worker
//     of that release would otherwise delete the blocks of every tensor that the stream does not know.
//  2. The records are copied, and last layout.ready is written. Each write holds only if the one before was the bucket's
//     latest, so a slow copier cannot bring back what has been deleted since.
//  3. The old stream is replaced by one that holds only the refusal.
const (
	bucketRecords = "outcore-records"
	streamOld     = "OUTCORE_RECORDS"
	// refusal follows the ID in the old stream, or else noID. The first release prints 40 characters of it.
	refusal = " needs a newer outcore"
	noID    = "this cluster"
)

// Records returns the cluster's catalog and job records. A worker creates them, or moves them from where the first
// release kept them; it must first have checked that no worker of that release is running.
func (b *Bus) Records(ctx context.Context, create bool) (kv.Store, error) {
	if create {
		if err := b.create(ctx, kv.BucketConfig(bucketRecords)); err != nil {
			return nil, err
		}
	}
	bucket, err := kv.OpenBucket(ctx, b.JS, bucketRecords)
	if err == nil && create {
		err = b.upgrade(ctx, bucket)
	} else if err == nil {
		_, _, err = bucket.Get(ctx, "layout", "ready")
	}
	if err != nil {
		return nil, b.explain(err, "the records")
	}
	return bucket, nil
}

// upgrade takes the steps above. It starts again whenever another worker gets in its way.
func (b *Bus) upgrade(ctx context.Context, bucket *kv.Bucket) error {
	for {
		err := b.tryUpgrade(ctx, bucket)
		const sealed jetstream.ErrorCode = 10109
		refused, _ := errors.AsType[*jetstream.APIError](err)
		overtaken := errors.Is(err, kv.ErrConflict) || errors.Is(err, kv.ErrMissing) || errors.Is(err, jetstream.ErrStreamNotFound) ||
			errors.Is(err, jetstream.ErrNoStreamResponse) || refused != nil && refused.ErrorCode == sealed
		if !overtaken || !Sleep(ctx, Heartbeat/10) {
			return err
		}
	}
}

func (b *Bus) tryUpgrade(ctx context.Context, bucket *kv.Bucket) error {
	last, err := bucket.Last(ctx) // before looking for layout.ready, so that no copy can follow that
	if err != nil {
		return err
	}
	old, id, err := b.sealOld(ctx)
	if err != nil {
		return err
	}
	if _, _, err = bucket.Get(ctx, "layout", "ready"); errors.Is(err, kv.ErrMissing) {
		err = copyRecords(ctx, old, id, bucket, last)
	}
	if err != nil || id == noID {
		return err
	}
	if err := b.JS.DeleteStream(ctx, streamOld); err != nil {
		return err
	}
	_, _, err = b.sealOld(ctx)
	return err
}

// sealOld takes the first step, and returns the old stream and the cluster's ID in it, or noID.
func (b *Bus) sealOld(ctx context.Context) (old kv.Stream, id string, err error) {
	if err := b.create(ctx, jetstream.StreamConfig{Name: streamOld, Subjects: []string{prefix + "records.>"}, MaxMsgsPerSubject: 1}); err != nil {
		return old, "", err
	}
	stream, err := b.JS.Stream(ctx, streamOld)
	if err != nil {
		return old, "", err
	}
	old = kv.Stream{JS: b.JS, Stream: stream, Prefix: prefix + "records"}
	ids := kv.Table[string]{Store: old, Kind: "cluster"}
	id, at, err := ids.Get(ctx, "id")
	if errors.Is(err, kv.ErrMissing) {
		id, err = noID, nil
	}
	id, refuses := strings.CutSuffix(id, refusal)
	if err == nil && !refuses {
		_, err = ids.Put(ctx, "id", id+refusal, at)
	}
	if config := stream.CachedInfo().Config; err == nil && !config.Sealed {
		config.Sealed, config.DenyDelete, config.DenyPurge = true, true, true // as NATS makes it, so that it can be repeated
		_, err = b.JS.UpdateStream(ctx, config)
	}
	return old, id, err
}

// copier takes the second step.
type copier struct {
	old    kv.Stream
	bucket *kv.Bucket
	last   kv.Revision                 // of the bucket
	moved  map[kv.Revision]kv.Revision // what each revision of the old stream has become
}

func copyRecords(ctx context.Context, old kv.Stream, cluster string, bucket *kv.Bucket, last kv.Revision) error {
	c := &copier{old, bucket, last, map[kv.Revision]kv.Revision{kv.Absent: kv.Absent}}
	for _, kind := range []string{"version", "limbo", "pin", "name", "past", "job"} { // a job refers to its names' revisions
		ids, err := old.List(ctx, kind)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if err := c.copy(ctx, kind, id); err != nil {
				return fmt.Errorf("moving the %s record %s: %w", kind, id, err)
			}
		}
	}
	if cluster != noID {
		if _, err := c.put(ctx, "cluster", "id", Encode(cluster)); err != nil {
			return err
		}
	}
	_, err := c.put(ctx, "layout", "ready", Encode(true))
	return err
}

func (c *copier) copy(ctx context.Context, kind, id string) error {
	value, at, err := c.old.Get(ctx, kind, id)
	if err != nil {
		return err
	}
	if deleted, err := c.wasDeleted(ctx, kind, id, value); deleted || err != nil {
		return err
	}
	if kind == "job" {
		value = c.translate(value)
	}
	c.moved[at], err = c.put(ctx, kind, id, value)
	return err
}

// put writes a record, unless an earlier attempt has.
func (c *copier) put(ctx context.Context, kind, id string, value []byte) (kv.Revision, error) {
	copied, at, err := c.bucket.Get(ctx, kind, id)
	if err == nil && bytes.Equal(copied, value) {
		return at, nil
	} else if err != nil && !errors.Is(err, kv.ErrMissing) {
		return kv.Absent, err
	}
	c.last, err = c.bucket.Append(ctx, kind, id, value, c.last)
	return c.last, err
}

// wasDeleted recognises a record that the old stream brought back after a crash: a name whose version is gone, or an
// open job that has also ended.
func (c *copier) wasDeleted(ctx context.Context, kind, id string, value []byte) (bool, error) {
	var (
		name  struct{ Version string }
		ended job.Record
	)
	switch {
	case kind == "name" && json.Unmarshal(value, &name) == nil && store.IsVersion(name.Version):
		_, _, err := c.old.Get(ctx, "version", name.Version)
		if errors.Is(err, kv.ErrMissing) {
			return true, nil
		}
		return false, err
	case kind == "job":
		past, _, err := c.old.Get(ctx, "past", id)
		if errors.Is(err, kv.ErrMissing) {
			return false, nil
		}
		return err == nil && json.Unmarshal(past, &ended) == nil && ended.State.Ended(), err
	}
	return false, nil
}

// translate gives a job that is committing the new revisions of the names that it is about to replace.
func (c *copier) translate(value []byte) []byte {
	var r job.Record
	if json.Unmarshal(value, &r) != nil || r.State != job.Committing {
		return value
	}
	for i, result := range r.Results {
		since, unchanged := c.moved[result.Since]
		if !unchanged {
			since = kv.Any - 1 // which no name has
		}
		r.Results[i].Since = since
	}
	return Encode(r)
}
