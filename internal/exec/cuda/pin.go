package cuda

import (
	"os"
	"slices"

	"outcore/internal/base/host"
)

// A card reads and writes pinned memory directly. So the parts of a task's own memory that hold large buffers are pinned,
// and stay so for the next task. That takes no memory beyond the budget.

// leastPinned is the size below which a buffer is as quickly copied by the driver.
const leastPinned = 1 << 20

// UseArena lets the session pin parts of some memory from host.Allocate. Unpin has to come before any of it is released.
func (s *Session) UseArena(memory []byte) { s.arena = host.PagesOf(memory) }

// pin pins a buffer if it is large, or lies partly in pinned memory, which no transfer may.
func (s *Session) pin(buffer []byte) {
	wanted := host.PagesOf(buffer)
	if len(buffer) == 0 || wanted.From < s.arena.From || wanted.To > s.arena.To {
		return
	}
	page := uintptr(os.Getpagesize())
	wanted.From, wanted.To = wanted.From&^(page-1), (wanted.To+page-1)&^(page-1)
	overlaps := func(p host.Pages) bool { return p.From < wanted.To && wanted.From < p.To }
	covers := func(p host.Pages) bool { return p.From <= wanted.From && wanted.To <= p.To }
	if slices.ContainsFunc(s.pinned, covers) || len(buffer) < leastPinned && !slices.ContainsFunc(s.pinned, overlaps) {
		return
	}
	for i := slices.IndexFunc(s.pinned, overlaps); i >= 0; i = slices.IndexFunc(s.pinned, overlaps) {
		wanted = host.Pages{From: min(wanted.From, s.pinned[i].From), To: max(wanted.To, s.pinned[i].To)}
		s.unpin(s.pinned[i])
		s.pinned = slices.Delete(s.pinned, i, i+1)
	}
	if s.card.pin(s.handle, wanted.From, int64(wanted.To-wanted.From), new(text)) == done { // or else the driver copies it
		s.pinned = append(s.pinned, wanted)
	}
}

func (s *Session) unpin(p host.Pages) {
	if t := new(text); s.card.unpin(s.handle, p.From, t) != done { // the card may go on using pages that the process has given up
		_ = s.card.fault("unpinning memory: %v", t)
	}
}

// Unpin unpins all that the session has pinned.
func (s *Session) Unpin() {
	for _, p := range s.pinned {
		s.unpin(p)
	}
	s.pinned = nil
}
