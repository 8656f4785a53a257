package cuda

import (
	"sync"

	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
)

// heldLane is the one sorted lane that a card holds for the tasks that each want a part of it.
type heldLane struct {
	sync.Mutex
	room    int64
	session *Session // nil if it holds none
	key     any
	// earlier has the keys of the last lanes. One that comes back often is taking turns with another.
	earlier []any
}

const (
	// laneSlack is what a sort takes besides the lane and one copy of it, at most, as a share and in bytes.
	laneShare, laneSlack = 8, 1 << 20
	// A lane is not loaded again if it has been mostLoads times among the last rememberedLoads.
	mostLoads, rememberedLoads = 3, 16
)

// LaneBytes returns the size of the longest lane that can be held in some room.
func LaneBytes(room int64) int64 { return max(room-laneSlack, 0) * laneShare / (2*laneShare + 1) }

// AllowLane lets the card take some bytes, besides those of its sessions, for a lane.
func (c *Card) AllowLane(room int64) {
	c.lane.Lock()
	defer c.lane.Unlock()
	c.lane.room = room
	c.lane.drop()
}

func (h *heldLane) drop() {
	if h.session != nil {
		h.session.Close()
	}
	h.session, h.key = nil, nil
}

// ReadSorted implements exec.LaneSorter.
func (s *Session) ReadSorted(l exec.Lane, rank int64, dst kernel.Words) (bool, error) {
	h := &s.card.lane
	h.Lock()
	defer h.Unlock()
	if h.key != l.Key {
		if held, err := s.load(l); !held {
			h.drop()
			return false, err
		}
	}
	return s.get(h.session, rank, dst)
}

// load makes the card hold a lane in the place of another.
func (s *Session) load(l exec.Lane) (bool, error) {
	h, bytes, loads := &s.card.lane, l.Length*l.Buffer.Width, 0
	for _, key := range h.earlier {
		if key == l.Key {
			loads++
		}
	}
	if bytes > LaneBytes(h.room) || loads >= mostLoads {
		return false, nil
	}
	h.drop()
	if h.session, _ = s.card.session(2*bytes + bytes/laneShare + laneSlack); h.session == nil { // another process has the memory
		return false, nil
	}
	h.key, h.earlier = l.Key, append(h.earlier[max(len(h.earlier)-rememberedLoads, 0):], l.Key)
	return s.sortIn(h.session, l)
}

// sortIn has a new session hold a lane, sorted.
func (s *Session) sortIn(holder *Session, l exec.Lane) (bool, error) {
	var before, after uint64
	width, unchecked := l.Buffer.Width, func() bool { return true }
	ran, err := s.call("sort", nil, func(t *text) int32 { return s.card.hold(holder.handle, l.Length*width, t) }, unchecked)
	for at := int64(0); at < l.Length && ran; at += l.Buffer.Len() {
		piece := l.Buffer.Slice(0, min(l.Buffer.Len(), l.Length-at))
		if err := l.Fill(at, piece); err != nil {
			return false, err
		}
		before += checksum(piece)
		ran, err = s.call("sort", [][]byte{piece.Data}, func(t *text) int32 {
			return s.card.put(holder.handle, at*width, piece.Data, int64(len(piece.Data)), t)
		}, unchecked)
	}
	if !ran {
		return false, err
	}
	return s.call("sort", nil, func(t *text) int32 { return s.card.sortHeld(holder.handle, l.Length, width, &after, t) }, func() bool { return after == before })
}

// get reads a part of the lane that a session holds, with the word before it to check the order across parts.
func (s *Session) get(holder *Session, rank int64, dst kernel.Words) (bool, error) {
	before := kernel.Words{Data: make([]byte, min(rank, 1)*dst.Width), Width: dst.Width}
	return s.call("sort", [][]byte{dst.Data}, func(t *text) int32 {
		return max(s.card.get(holder.handle, (rank-before.Len())*dst.Width, before.Data, int64(len(before.Data)), t),
			s.card.get(holder.handle, rank*dst.Width, dst.Data, int64(len(dst.Data)), t))
	}, func() bool { return isSorted(dst, dst.Len()) && (rank == 0 || !dst.At(0).Less(before.At(0))) })
}
