package kv

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// isConflict reports whether JetStream refused a write because another came first, or is under way.
func isConflict(err error) bool {
	refused, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refused.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence ||
		refused.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

const (
	// attemptTime is how long a request waits for its answer, and patience how long it is repeated for.
	attemptTime = 5 * time.Second
	patience    = 15 * time.Second
)

var errOvertaken = errors.New("another write to the record came first")

// Unavailable reports whether an error says only that JetStream is not answering at present.
func Unavailable(err error) bool {
	for _, passing := range []error{
		errOvertaken, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse,
		nats.ErrReconnectBufExceeded, nats.ErrConnectionReconnecting, nats.ErrDisconnected,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	const noLeader jetstream.ErrorCode = 10008 // "JetStream system temporarily unavailable"
	refused, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refused.ErrorCode == noLeader
}

// persist repeats an attempt while NATS restarts or elects a leader, or other writes overtake it. It tells the
// attempt whether an earlier one went unanswered, and so may have taken effect.
func persist(ctx context.Context, attempt func(ctx context.Context, again bool) error) error {
	deadline, again := time.Now().Add(patience), false
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second/4) {
		brief, cancel := context.WithTimeout(ctx, attemptTime)
		err := attempt(brief, again)
		cancel()
		if !Unavailable(err) || ctx.Err() != nil {
			return err
		} else if time.Now().After(deadline) {
			return fmt.Errorf("NATS has not answered for %v; it may be down, or its disk full: %w", patience, err)
		}
		again = again || !errors.Is(err, errOvertaken)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
