package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/kv"
	"outcore/internal/exec"
)

// streamLive is in memory. What it holds is said again if it is lost.
const streamLive = "OUTCORE_LIVE"

// Bus is a connection to a cluster's NATS.
type Bus struct {
	Conn *nats.Conn
	JS   jetstream.JetStream
	URL  string // at which others reach the server, if this process hosts it
	// Live holds heartbeats and the lease, each for TTL.
	Live    kv.Store
	Workers kv.Table[Worker]

	replicas int
	hosted   *embedded // nil unless this process hosts a cluster's server
}

// NewBus wraps a connection. Call Create or Find next.
func NewBus(conn *nats.Conn) (*Bus, error) {
	js, err := jetstream.New(conn)
	return &Bus{Conn: conn, JS: js}, err
}

// Create makes the stream of a running cluster if it is missing. With 0 replicas, a NATS cluster gets three.
func (b *Bus) Create(ctx context.Context, replicas int) error {
	if b.replicas = replicas; replicas == 0 && b.Conn.ConnectedClusterName() != "" {
		b.replicas = 3
	}
	if err := b.Restore(ctx); err != nil {
		return err
	}
	return b.Find(ctx)
}

// Restore makes the stream in memory again, as is needed after a lone NATS server restarts.
func (b *Bus) Restore(ctx context.Context) error {
	return b.create(ctx, jetstream.StreamConfig{
		Name: streamLive, Subjects: []string{prefix + "live.>"}, MaxMsgsPerSubject: 1, MaxAge: TTL, Storage: jetstream.MemoryStorage,
	})
}

func (b *Bus) create(ctx context.Context, config jetstream.StreamConfig) error {
	config.Replicas = b.replicas
	if _, err := b.JS.CreateStream(ctx, config); err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return fmt.Errorf("creating the JetStream stream %s: %w", config.Name, err)
	}
	return nil
}

// Find finds the streams of a cluster that a worker has set up.
func (b *Bus) Find(ctx context.Context) error {
	stream, err := b.JS.Stream(ctx, streamLive)
	if err != nil {
		return b.explain(err, "the workers")
	}
	b.Live = kv.Stream{JS: b.JS, Stream: stream, Prefix: prefix + "live"}
	b.Workers = kv.Table[Worker]{Store: b.Live, Kind: "worker"}
	return nil
}

// explain says why something was not found in JetStream.
func (b *Bus) explain(err error, what string) error {
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, kv.ErrMissing) {
		return fmt.Errorf("%w has joined the NATS server at %s; start one with worker --server", ErrNoWorker, b.Conn.ConnectedUrlRedacted())
	}
	return fmt.Errorf("asking JetStream at %s for %s: %w", b.Conn.ConnectedUrlRedacted(), what, err)
}

// CheckWorkers refuses a cluster in which a worker of another protocol version is running.
func CheckWorkers(ctx context.Context, b *Bus) error {
	workers, err := b.Alive(ctx)
	for _, w := range workers {
		err = errors.Join(err, w.CheckProtocol())
	}
	return err
}

// Alive returns the workers that are running, by ID.
func (b *Bus) Alive(ctx context.Context) ([]Worker, error) {
	workers, err := b.Workers.All(ctx)
	slices.SortFunc(workers, func(a, b Worker) int { return strings.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(workers, func(w Worker) bool { return w.Gone }), err
}

// Encode returns a message's bytes.
func Encode(message any) []byte {
	data, err := json.Marshal(message)
	if err != nil {
		panic(err) // every message is plain data
	}
	return data
}

// Tell publishes a message that may be lost.
func (b *Bus) Tell(subject string, message any) { _ = b.Conn.Publish(subject, Encode(message)) }

// Listen calls do for each message on a subject, in order, and skips any that is malformed.
func Listen[T any](b *Bus, subject string, do func(T)) (*nats.Subscription, error) {
	return ListenInBatches(b, subject, func(batch []T) {
		for _, message := range batch {
			do(message)
		}
	})
}

type envelope[T any] struct {
	Value       T      `json:"value"`
	Error       string `json:"error,omitempty"`
	Refused     bool   `json:"refused,omitempty"`
	Unreachable bool   `json:"unreachable,omitempty"`
}

// Serve answers each request on a subject in its own goroutine.
func Serve[Q, A any](b *Bus, subject string, answer func(Q) (A, error)) (*nats.Subscription, error) {
	try := func(data []byte) (value A, err error) {
		defer fault.Contain(&err)
		var question Q
		if err := json.Unmarshal(data, &question); err != nil {
			return value, fmt.Errorf("malformed request: %w", err)
		}
		return answer(question)
	}
	return b.Conn.Subscribe(subject, func(m *nats.Msg) {
		go func() {
			value, err := try(m.Data)
			r := envelope[A]{Value: value, Refused: fault.IsRefusal(err)}
			if err != nil {
				r.Error, r.Unreachable = err.Error(), FailureOf(err).Unreachable
			}
			_ = m.Respond(Encode(r)) // whoever asked will ask again
		}()
	})
}

// Ask sends a request and waits for its answer, until the context ends. No answer is a Failure that is Unreachable.
func Ask[A any](ctx context.Context, b *Bus, subject string, question any) (A, error) {
	var r envelope[A]
	m, err := b.Conn.RequestWithContext(ctx, subject, Encode(question))
	if err != nil {
		return r.Value, &Failure{Message: fmt.Sprintf("no answer on %s: %v", subject, err), Unreachable: true}
	}
	if err = json.Unmarshal(m.Data, &r); err == nil && r.Error != "" {
		if err = (&Failure{Message: r.Error, Unreachable: r.Unreachable}); r.Refused {
			err = fault.Refuse(err)
		}
	}
	return r.Value, err
}

// Insist is Ask for a request that may take any time and does no harm if repeated. An answer is lost with whoever was to
// give it, and with NATS, so it asks again after each round of silence, for as long as it is connected and someone listens.
func Insist[A any](ctx context.Context, b *Bus, subject string, question any, round time.Duration) (A, error) {
	for {
		brief, cancel := context.WithTimeout(ctx, round)
		answer, err := Ask[A](brief, b, subject, question)
		silent := err != nil && brief.Err() != nil
		if cancel(); !silent || ctx.Err() != nil || !b.Conn.IsConnected() {
			return answer, err
		}
	}
}

// Send sends a worker a command, and waits for its reply.
func (b *Bus) Send(ctx context.Context, worker string, c Command) (Reply, error) {
	return Ask[Reply](ctx, b, SubjectCommands(worker), c)
}

// Order is Send, under the name by which other modules reach it through scheduler.Config.
func (b *Bus) Order(ctx context.Context, worker string, c Command) (Reply, error) {
	return b.Send(ctx, worker, c)
}

// FailureOf returns an error as a Failure, with what any Failure inside it says.
func FailureOf(err error) *Failure {
	var f Failure
	if inner, ok := errors.AsType[*Failure](err); ok {
		f = *inner
	}
	f.Message, f.NeedsCard = err.Error(), f.NeedsCard || errors.Is(err, exec.ErrNeedsCard)
	return &f
}

// Sleep waits, and reports false if the context ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
