package kv

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"
)

// Bucket keeps each record under the key KIND.ID of a JetStream key-value bucket on disk. It reads from the bucket's
// leader, so never a stale value.
//
// After a crash, NATS may bring back any message that it had dropped or purged. So nothing here depends on a message
// being gone: a deletion is a marker, which hides the revisions before it, and Compact purges markers only once a
// checkpoint hides those too.
type Bucket struct {
	js     jetstream.JetStream
	values jetstream.KeyValue
	stream jetstream.Stream // that the bucket is made of
	prefix string           // of its subjects

	mu    sync.Mutex
	cache *cache
}

// cache is what has been read of a bucket since the connection was last made. It is brought up to date before each use.
type cache struct {
	reconnects uint64
	checkpoint atomic.Pointer[checkpoint]

	mu    sync.Mutex
	kinds map[string]*index
}

// index is the latest revision of each ID of one kind, up to a revision.
type index struct {
	upTo      uint64
	revisions map[string]uint64
}

// BucketConfig returns the stream of a bucket. It is made as a stream because jetstream.KeyValueConfig cannot turn off
// direct reads, which any replica may answer.
func BucketConfig(name string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: "KV_" + name, Subjects: []string{"$KV." + name + ".>"}, MaxMsgsPerSubject: 1,
		Discard: jetstream.DiscardNew, AllowRollup: true, DenyDelete: true, AllowDirect: false,
	}
}

// OpenBucket opens a bucket that was made from BucketConfig. If there is none, the error is jetstream.ErrStreamNotFound.
func OpenBucket(ctx context.Context, js jetstream.JetStream, name string) (*Bucket, error) {
	config := BucketConfig(name)
	stream, err := js.Stream(ctx, config.Name)
	if err != nil {
		return nil, err
	}
	values, err := js.KeyValue(ctx, name)
	return &Bucket{js: js, values: values, stream: stream, prefix: strings.TrimSuffix(config.Subjects[0], ">")}, err
}

// cached returns the cache. It is a new one after a reconnection, as the server may have lost its disk meanwhile.
func (b *Bucket) cached() *cache {
	b.mu.Lock()
	defer b.mu.Unlock()
	if reconnects := b.js.Conn().Stats().Reconnects; b.cache == nil || b.cache.reconnects != reconnects {
		b.cache = &cache{reconnects: reconnects, kinds: map[string]*index{}}
		b.cache.checkpoint.Store(&checkpoint{})
	}
	return b.cache
}

func key(kind, id string) string { return kind + "." + id }

func isMarker(message *jetstream.RawStreamMsg) bool { return message.Header.Get("KV-Operation") != "" }

// entry is the state of a key.
type entry struct {
	value []byte
	at    Revision // Absent if there is no record
	last  uint64   // of its latest message, even one that is hidden, or 0
}

func (b *Bucket) read(ctx context.Context, key string) (entry, error) {
	message, err := b.stream.GetLastMsgForSubject(ctx, b.prefix+key)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return entry{}, nil
	} else if err != nil {
		return entry{}, err
	} else if isMarker(message) {
		return entry{last: message.Sequence}, nil
	}
	c, err := b.checkpoint(ctx)
	if err != nil {
		return entry{}, err
	} else if c.hides(message.Sequence) {
		// It has come back, or else it was replaced between the two requests.
		if again, err := b.stream.GetLastMsgForSubject(ctx, b.prefix+key); err == nil && again.Sequence != message.Sequence {
			return entry{}, errOvertaken
		} else if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return entry{}, err
		}
		return entry{last: message.Sequence}, nil
	}
	return entry{message.Data, Revision(message.Sequence), message.Sequence}, nil
}

// Get returns a record.
func (b *Bucket) Get(ctx context.Context, kind, id string) ([]byte, Revision, error) {
	var now entry
	err := persist(ctx, func(ctx context.Context, _ bool) (err error) {
		now, err = b.read(ctx, key(kind, id))
		return err
	})
	if err == nil && now.at == Absent {
		err = ErrMissing
	}
	return now.value, now.at, err
}

// Put writes a record.
func (b *Bucket) Put(ctx context.Context, kind, id string, value []byte, at Revision) (Revision, error) {
	var written uint64
	err := persist(ctx, func(ctx context.Context, again bool) (err error) {
		if at == Any {
			written, err = b.values.Put(ctx, key(kind, id), value)
			return err
		}
		now, err := b.read(ctx, key(kind, id))
		switch {
		case err != nil:
			return err
		case now.at == at:
			if written, err = b.values.Update(ctx, key(kind, id), value, now.last); isConflict(err) {
				return errOvertaken
			}
			return err
		case again && now.at != Absent && bytes.Equal(now.value, value): // an earlier attempt arrived, and its answer did not
			written = now.last
			return nil
		}
		return ErrConflict
	})
	return Revision(written), err
}

// Delete removes a record.
func (b *Bucket) Delete(ctx context.Context, kind, id string, at Revision) error {
	sent := false
	return persist(ctx, func(ctx context.Context, _ bool) error {
		now, err := b.read(ctx, key(kind, id))
		switch {
		case err != nil:
			return err
		case now.at == Absent && (sent || at == Any || at == Absent):
			return nil
		case now.at != at && at != Any:
			return ErrConflict
		}
		if err = b.values.Delete(ctx, key(kind, id), jetstream.LastRevision(now.last)); isConflict(err) {
			return errOvertaken
		}
		sent = true // and it may have arrived, even if no answer comes
		return err
	})
}

// List returns the IDs of a kind. It reads only what has been written to them since the last time.
func (b *Bucket) List(ctx context.Context, kind string) ([]string, error) {
	cache := b.cached()
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.kinds[kind] == nil {
		cache.kinds[kind] = &index{revisions: map[string]uint64{}}
	}
	known := cache.kinds[kind]
	c, err := b.scan(ctx, key(kind, "*"), known.upTo, func(key string, message *jetstream.RawStreamMsg) {
		id := strings.TrimPrefix(key, kind+".")
		if known.upTo, known.revisions[id] = message.Sequence, message.Sequence; isMarker(message) {
			delete(known.revisions, id)
		}
	})
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(known.revisions, func(_ string, revision uint64) bool { return c.hides(revision) })
	return slices.Collect(maps.Keys(known.revisions)), nil
}

// scan calls do for each message after a revision whose key matches a pattern, in order. It returns a checkpoint that
// was the latest both before and after the scan found its end.
func (b *Bucket) scan(ctx context.Context, pattern string, after uint64, do func(string, *jetstream.RawStreamMsg)) (*checkpoint, error) {
	for before := b.cached().checkpoint.Load(); ; {
		var (
			message *jetstream.RawStreamMsg
			c       *checkpoint
		)
		err := persist(ctx, func(ctx context.Context, _ bool) (err error) {
			if message, err = b.next(ctx, pattern, after); err == nil && message == nil {
				c, err = b.checkpoint(ctx)
			}
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case message != nil:
			after = message.Sequence
			do(strings.TrimPrefix(message.Subject, b.prefix), message)
		case c.revision == before.revision:
			return c, nil
		default:
			before = c
		}
	}
}

// next returns the first message after a revision whose key matches a pattern, or nil.
func (b *Bucket) next(ctx context.Context, pattern string, after uint64) (*jetstream.RawStreamMsg, error) {
	message, err := b.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(b.prefix+pattern))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return message, err
}

// Last returns the revision of the latest write to any record.
func (b *Bucket) Last(ctx context.Context) (Revision, error) {
	info, err := b.stream.Info(ctx)
	if err != nil {
		return Absent, err
	}
	return Revision(info.State.LastSeq), nil
}

// Append writes a record if nothing at all has been written since the revision last.
func (b *Bucket) Append(ctx context.Context, kind, id string, value []byte, last Revision) (Revision, error) {
	ack, err := b.js.Publish(ctx, b.prefix+key(kind, id), value, jetstream.WithExpectLastSequence(uint64(last)))
	if isConflict(err) {
		return Absent, ErrConflict
	} else if err != nil {
		return Absent, err
	}
	return Revision(ack.Sequence), nil
}
