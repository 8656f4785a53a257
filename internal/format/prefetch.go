package format

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"outcore/chunk"
)

// Prefetcher is a Source that can be read ahead of a task, so that a disk or S3 is busy while the task computes. The
// regions are guesses: reading ahead changes no result, and reports no error.
type Prefetcher interface {
	// Warm brings a region of local files into the page cache. It is safe for concurrent use.
	Warm(ctx context.Context, r chunk.Region)
	// Expect tells a workspace the requests to S3 that reading a region through it will make.
	Expect(r chunk.Region, w *Workspace)
}

// Prefetched is a source that can be read ahead.
type Prefetched interface {
	Source
	Prefetcher
}

// Request is something that a task will fetch from S3.
type Request struct {
	Key   any   // tells it from every other
	Bytes int64 // about how many its answer holds
	Do    func(ctx context.Context) (any, error)
}

const (
	// MostExpected bounds the requests that a task lists ahead.
	MostExpected = 4096
	mostRequests = 8 // at once, for one task
	// Answers wait on the Go heap. They may take this share of the size of the task's cache.
	waitingShare = 4
	mostWaiting  = 64 << 20
)

// prefetch is a task's requests. They are made in order, as far ahead as there is room for their answers.
type prefetch struct {
	ctx     context.Context
	stop    func()
	pending map[any]*expected
	queue   []*expected // not yet made
	room    int64
	waiting int // made and not yet asked for
	running sync.WaitGroup
}

type expected struct {
	Request
	// turn is its place in its source's list, as a fraction. A task goes through its sources side by side.
	turn   float64
	done   chan struct{} // nil until it is made
	answer any
	err    error
}

func (w *Workspace) roomAhead() int64 { return min(w.CacheBytes()/waitingShare, mostWaiting) }

// Expect lists requests in the order in which the task will want their answers.
func (w *Workspace) Expect(requests []Request) {
	p := &w.ahead
	for i, r := range requests {
		if p.pending[r.Key] == nil && r.Bytes <= w.roomAhead() && len(p.queue) < MostExpected {
			if p.pending == nil {
				p.pending = map[any]*expected{}
			}
			p.pending[r.Key] = &expected{Request: r, turn: float64(i) / float64(len(requests))}
			p.queue = append(p.queue, p.pending[r.Key])
		}
	}
}

// Prefetch starts on the expected requests. Stop ends those that the task has not used, and frees their answers.
func (w *Workspace) Prefetch(ctx context.Context) (stop func()) {
	p := &w.ahead
	p.ctx, p.stop = context.WithCancel(ctx)
	p.room = w.roomAhead()
	slices.SortStableFunc(p.queue, func(a, b *expected) int { return cmp.Compare(a.turn, b.turn) })
	p.advance()
	return func() {
		p.stop()
		p.running.Wait()
		w.ahead, w.wanted, w.runs, w.fetched = prefetch{}, nil, nil, nil
	}
}

func (p *prefetch) advance() {
	for ; len(p.queue) > 0 && p.waiting < mostRequests; p.queue = p.queue[1:] {
		e := p.queue[0]
		if p.pending[e.Key] == nil { // the task has fetched it itself
			continue
		} else if e.Bytes > p.room {
			return
		}
		p.room, p.waiting, e.done = p.room-e.Bytes, p.waiting+1, make(chan struct{})
		p.running.Go(func() {
			defer close(e.done)
			e.answer, e.err = e.Do(p.ctx)
		})
	}
}

// Fetch returns the answer to a request, which may have been made ahead.
func (w *Workspace) Fetch(ctx context.Context, r Request) (any, error) {
	p := &w.ahead
	e := p.pending[r.Key]
	if delete(p.pending, r.Key); e == nil || e.done == nil {
		return r.Do(ctx)
	}
	<-e.done
	p.room, p.waiting = p.room+e.Bytes, p.waiting-1
	p.advance()
	return e.answer, e.err
}
