package kv

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// Stream keeps each record as the one message of the subject PREFIX.KIND.ID; its revision is the message's sequence
// number. It reads from the stream's leader. It is for streams in memory: one on disk would bring deleted records back
// after a crash.
type Stream struct {
	JS     jetstream.JetStream
	Stream jetstream.Stream
	Prefix string
}

func (s Stream) subject(kind, id string) string { return s.Prefix + "." + kind + "." + id }

// Get returns a record.
func (s Stream) Get(ctx context.Context, kind, id string) ([]byte, Revision, error) {
	message, err := s.Stream.GetLastMsgForSubject(ctx, s.subject(kind, id))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, Absent, ErrMissing
	} else if err != nil {
		return nil, Absent, err
	}
	return message.Data, Revision(message.Sequence), nil
}

// Put writes a record.
func (s Stream) Put(ctx context.Context, kind, id string, value []byte, at Revision) (Revision, error) {
	var options []jetstream.PublishOpt
	if at != Any {
		options = append(options, jetstream.WithExpectLastSequencePerSubject(uint64(at)))
	}
	ack, err := s.JS.Publish(ctx, s.subject(kind, id), value, options...)
	if isConflict(err) {
		return Absent, ErrConflict
	} else if err != nil {
		return Absent, err
	}
	return Revision(ack.Sequence), nil
}

// Delete removes a record. It purges the subject only up to the revision, so a later write survives.
func (s Stream) Delete(ctx context.Context, kind, id string, at Revision) error {
	options := []jetstream.StreamPurgeOpt{jetstream.WithPurgeSubject(s.subject(kind, id))}
	if at == Any {
		return s.Stream.Purge(ctx, options...)
	}
	if _, now, err := s.Get(ctx, kind, id); err != nil && !errors.Is(err, ErrMissing) {
		return err
	} else if now != at {
		return ErrConflict
	}
	return s.Stream.Purge(ctx, append(options, jetstream.WithPurgeSequence(uint64(at)+1))...)
}

// List returns the IDs of a kind.
func (s Stream) List(ctx context.Context, kind string) (ids []string, err error) {
	info, err := s.Stream.Info(ctx, jetstream.WithSubjectFilter(s.subject(kind, "*")))
	if err != nil {
		return nil, err
	}
	for subject := range info.State.Subjects {
		ids = append(ids, strings.TrimPrefix(subject, s.subject(kind, "")))
	}
	return ids, nil
}
