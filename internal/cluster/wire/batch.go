package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"github.com/nats-io/nats.go"
)

// Tasks and results go as plain NATS messages, each of which is a batch of JSON documents on lines of their own. None is
// stored or acknowledged: a worker's heartbeat lists the tasks that it has, so the scheduler notices any loss.

// batchBytes is the size beyond which a batch is not added to. A document is smaller than the rest of NATS's limit.
const batchBytes = 128 << 10

// TellInBatches publishes some messages that may be lost.
func TellInBatches[T any](b *Bus, subject string, messages []T) {
	var batch []byte
	for i, message := range messages {
		if batch = append(append(batch, Encode(message)...), '\n'); len(batch) > batchBytes || i == len(messages)-1 {
			_ = b.Conn.Publish(subject, batch)
			batch = batch[:0]
		}
	}
}

// ListenInBatches calls do for each batch on a subject, in order, without any message that is malformed.
func ListenInBatches[T any](b *Bus, subject string, do func([]T)) (*nats.Subscription, error) {
	return b.Conn.Subscribe(subject, func(m *nats.Msg) {
		var batch []T
		for line := range bytes.Lines(m.Data) {
			var message T
			if json.Unmarshal(line, &message) == nil {
				batch = append(batch, message)
			}
		}
		do(batch)
	})
}

// Batcher publishes messages as soon as it can, and together those that have come meanwhile.
type Batcher[T any] struct {
	bus     *Bus
	subject string
	wake    chan struct{}

	mu      sync.Mutex
	pending []T
}

// NewBatcher returns one for a subject. It publishes while Run runs.
func NewBatcher[T any](b *Bus, subject string) *Batcher[T] {
	return &Batcher[T]{bus: b, subject: subject, wake: make(chan struct{}, 1)}
}

// Add has a message published.
func (b *Batcher[T]) Add(message T) {
	b.mu.Lock()
	b.pending = append(b.pending, message)
	b.mu.Unlock()
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// Run publishes until the context ends.
func (b *Batcher[T]) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-b.wake:
		}
		b.mu.Lock()
		batch := b.pending
		b.pending = nil
		b.mu.Unlock()
		TellInBatches(b.bus, b.subject, batch)
	}
}
