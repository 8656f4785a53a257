package graphs

import (
	"sync"
	"sync/atomic"

	"outcore/internal/cluster/client"
	"outcore/internal/lang/calls"
)

// shareOfMemory is the part of a service's budget that all its graphs may take together.
const shareOfMemory = 16

// Registry has a service's graphs.
type Registry struct {
	session *client.Session
	graphs  sync.Map // by their leases' IDs
	bytes   atomic.Int64
}

// NewRegistry returns one without graphs.
func NewRegistry(session *client.Session) *Registry { return &Registry{session: session} }

// Begin adds the graph of a lease, and returns the function that removes it.
func (r *Registry) Begin(lease *client.Lease) (end func()) {
	g := newGraph(r, lease)
	r.graphs.Store(lease.ID, g)
	return func() {
		r.graphs.Delete(lease.ID)
		g.mu.Lock()
		defer g.mu.Unlock()
		r.bytes.Add(-g.counted)
		g.ended = true
	}
}

// Find returns the graph of a lease, or nil.
func (r *Registry) Find(id string) *Graph {
	found, _ := r.graphs.Load(id)
	g, _ := found.(*Graph)
	return g
}

func (r *Registry) checkRoom() error {
	if limit := r.session.Memory / shareOfMemory; r.bytes.Load() > limit {
		return calls.MemoryError.Errorf("the service's lazy arrays take over %s to describe, which is the limit for its memory; "+
			"persist an array that a long loop has made, or give the service more memory", client.Bytes(limit))
	}
	return nil
}
