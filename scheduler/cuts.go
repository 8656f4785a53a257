package scheduler

import (
	"cmp"
	"time"
)

// cut is a worker that cannot reach another, though both reach NATS and so neither is given up.
type cut struct{ from, to *worker }

// cutPatience is how long a cut may take to heal. A worker that is killed is given up sooner.
const cutPatience = 8 * time.Second

// avoidCut notes that a worker could not reach a peer, which is nil if it is not running. If that has lasted, it takes
// one of the two off the job and reports true: the peer if others cannot reach it either, and else the worker.
func (m *machine) avoidCut(r *run, w, peer *worker) bool {
	if peer == nil || peer == w {
		return false
	}
	since := cmp.Or(r.cuts[cut{w, peer}], m.now)
	if r.cuts[cut{w, peer}] = since; m.now.Sub(since) < cutPatience {
		return false
	}
	dismissed := w
	for other := range r.cuts {
		if other.to == peer && other.from != w {
			dismissed = peer
		}
	}
	for other := range r.members {
		if other != dismissed && r.members[dismissed] && !other.Draining {
			m.dismiss(r, dismissed)
			return true
		}
	}
	return false
}
