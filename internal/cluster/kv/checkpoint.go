package kv

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

const checkpointKey = "checkpoint"

// checkpoint lists the revisions that were current when a bucket had been written up to some point. Any other message
// up to there is of a record that has been replaced or deleted.
type checkpoint struct {
	revision uint64 // its own, or 0 if the bucket has none
	upTo     uint64
	current  []uint64 // in order
}

func (c *checkpoint) hides(revision uint64) bool {
	_, current := slices.BinarySearch(c.current, revision)
	return revision <= c.upTo && !current
}

// encode returns upTo, and then the step to each current revision from the one before, as varints.
func (c *checkpoint) encode() []byte {
	data, previous := binary.AppendUvarint(nil, c.upTo), uint64(0)
	for _, revision := range c.current {
		data, previous = binary.AppendUvarint(data, revision-previous), revision
	}
	return data
}

func decodeCheckpoint(revision uint64, data []byte) (*checkpoint, error) {
	c, previous := &checkpoint{revision: revision}, uint64(0)
	var width int
	for c.upTo, width = binary.Uvarint(data); width > 0 && width < len(data); {
		var step uint64
		data = data[width:]
		step, width = binary.Uvarint(data)
		previous += step
		c.current = append(c.current, previous)
	}
	if width <= 0 || c.upTo >= revision || previous > c.upTo {
		return nil, fmt.Errorf("the checkpoint of the records %w", ErrDamaged)
	}
	return c, nil
}

// checkpoint returns the latest checkpoint. It is fetched only if it is new.
func (b *Bucket) checkpoint(ctx context.Context) (*checkpoint, error) {
	cache := b.cached()
	known := cache.checkpoint.Load()
	message, err := b.next(ctx, checkpointKey, known.revision)
	if message == nil {
		return known, err
	}
	latest, err := decodeCheckpoint(message.Sequence, message.Data)
	if err == nil {
		cache.checkpoint.CompareAndSwap(known, latest)
	}
	return latest, err
}

// Compact purges the markers of deleted records, if the keys have grown by slack and a sixteenth since the last time.
// Any process may call it at any time.
func (b *Bucket) Compact(ctx context.Context, slack int) error {
	old, err := b.checkpoint(ctx)
	if err != nil {
		return err
	}
	info, err := b.stream.Info(ctx)
	if err != nil || info.State.Msgs < uint64(len(old.current)*17/16+slack) {
		return err
	}
	var next checkpoint
	latest, markers := map[string]uint64{}, map[uint64]bool{}
	old, err = b.scan(ctx, ">", 0, func(key string, message *jetstream.RawStreamMsg) {
		next.upTo, latest[key], markers[message.Sequence] = message.Sequence, message.Sequence, isMarker(message)
	})
	if err != nil || uint64(len(latest)) < info.State.Msgs { // then another process is purging keys
		return err
	}
	delete(latest, checkpointKey)
	maps.DeleteFunc(latest, func(_ string, revision uint64) bool {
		current := !markers[revision] && !old.hides(revision)
		if current {
			next.current = append(next.current, revision)
		}
		return current
	})
	slices.Sort(next.current)
	if _, err := b.values.Update(ctx, checkpointKey, next.encode(), old.revision); isConflict(err) {
		return nil // another process is at it
	} else if err != nil {
		return err
	}
	for key, revision := range latest { // up to the revision only, as the key may have been written again
		if err := b.stream.Purge(ctx, jetstream.WithPurgeSubject(b.prefix+key), jetstream.WithPurgeSequence(revision+1)); err != nil {
			return err
		}
	}
	return nil
}
