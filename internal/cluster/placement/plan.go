package placement

import (
	"cmp"
	"slices"

	"outcore/internal/cluster/wire"
	"outcore/store"
)

// moveBytes is about the most that is moved in one step, and so the most that a kill makes to be copied again.
const moveBytes = 1 << 30

// move is a step that a worker is to take.
type move struct {
	wire.Move
	version, to string
	bytes       int64
}

// planner decides which tiles go where, one tensor after another. Each tensor is spread over the takers in proportion
// to their slots, since tasks go where their input is.
type planner struct {
	takers []wire.Worker
	// even says that takers give up the tiles above their share too.
	even bool
	// odd has the bytes that each taker is given beyond whole shares. It spreads the tensors that have few tiles.
	odd map[string]int64
}

// plan returns the moves that take all tiles from the holders that are leaving.
func (p *planner) plan(m *store.Manifest, leaving func(holder string) bool) (moves []move) {
	if len(m.Holders) == 0 || len(p.takers) == 0 {
		return nil
	}
	held := map[string]int64{}
	var start, movable int64
	for _, run := range m.Holders {
		held[run.Worker] += run.End - start
		if leaving(run.Worker) || slices.ContainsFunc(p.takers, func(w wire.Worker) bool { return w.ID == run.Worker }) {
			movable += run.End - start
		}
		start = run.End
	}
	tileBytes := max(m.Bytes()/start, 1)
	lack := p.shares(movable, tileBytes, held)
	for id := range lack {
		lack[id] -= held[id]
	}
	for i, run := range slices.Backward(m.Holders) {
		from := int64(0)
		if i > 0 {
			from = m.Holders[i-1].End
		}
		if !leaving(run.Worker) {
			if !p.even {
				continue
			}
			from = max(from, run.End+min(lack[run.Worker], 0))
			lack[run.Worker] += run.End - from
		}
		for from < run.End {
			to := slices.MaxFunc(p.takers, func(a, b wire.Worker) int { return cmp.Compare(lack[a.ID], lack[b.ID]) }).ID
			count := max(min(run.End-from, lack[to], moveBytes/tileBytes), 1)
			moves = append(moves, move{wire.Move{Holder: run.Worker, From: from, To: from + count}, m.Version, to, count * tileBytes})
			from, lack[to] = from+count, lack[to]-count
		}
	}
	return moves
}

// shares divides some tiles among the takers. Those that are left over go to the takers with the least such bytes, or
// stay where they are if that is nearly as good.
func (p *planner) shares(tiles, tileBytes int64, held map[string]int64) map[string]int64 {
	var slots int64
	for _, w := range p.takers {
		slots += int64(w.Slots)
	}
	shares, left := map[string]int64{}, tiles
	for _, w := range p.takers {
		shares[w.ID] = tiles * int64(w.Slots) / slots
		left -= shares[w.ID]
	}
	burden := func(w wire.Worker) float64 {
		bytes := float64(p.odd[w.ID])
		if held[w.ID] > shares[w.ID] {
			bytes -= float64(tileBytes) / 2
		}
		return bytes / float64(w.Slots)
	}
	takers := slices.SortedStableFunc(slices.Values(p.takers), func(a, b wire.Worker) int { return cmp.Compare(burden(a), burden(b)) })
	for _, w := range takers[:left] {
		shares[w.ID]++
		p.odd[w.ID] += tileBytes
	}
	return shares
}
