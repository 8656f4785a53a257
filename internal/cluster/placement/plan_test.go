package placement

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/cluster/wire"
	"outcore/store"
)

func tensor(holders ...string) *store.Manifest {
	m := store.NewManifest("v", chunk.Int8, chunk.Shape{int64(len(holders)) << 28}, chunk.Shape{1 << 20}, chunk.Shape{1 << 28})
	for _, holder := range holders {
		m.Holders = m.Holders.Add(holder)
	}
	return &m
}

// apply plans and makes the moves of some tensors, and returns how many tiles moved.
func apply(t *testing.T, takers []wire.Worker, even bool, leaving string, tensors ...*store.Manifest) (moved int64) {
	p := planner{takers: takers, even: even, odd: map[string]int64{}}
	for _, m := range tensors {
		for _, move := range p.plan(m, func(holder string) bool { return holder == leaving }) {
			require.Equal(t, m.Holders, m.Holders.With(move.Holder, move.From, move.To))
			require.NotEqual(t, move.Holder, move.to)
			require.LessOrEqual(t, move.bytes, int64(moveBytes))
			m.Holders, moved = m.Holders.With(move.to, move.From, move.To), moved+move.To-move.From
		}
	}
	return moved
}

func held(worker string, tensors ...*store.Manifest) (count int64) {
	for _, m := range tensors {
		for tile := range m.Tiles().Len() {
			if m.Holders.Of(tile) == worker {
				count++
			}
		}
	}
	return count
}

func TestMovesAreTheFewestThatGiveEachWorkerItsShare(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var takers []wire.Worker
		slots := 0
		for i := range 1 + rng.IntN(5) {
			takers = append(takers, wire.Worker{ID: fmt.Sprint(i), Slots: 1 + rng.IntN(4)})
			slots += takers[i].Slots
		}
		holders := make([]string, 1+rng.IntN(60))
		for i := range holders {
			holders[i] = []string{"0", "leaving", "down", takers[rng.IntN(len(takers))].ID}[rng.IntN(4)]
		}
		m := tensor(holders...)
		leaving, down := held("leaving", m), held("down", m)
		require.Equal(t, leaving, apply(t, takers, false, "leaving", m), "seed %d", seed)
		require.Zero(t, held("leaving", m))

		apply(t, takers, true, "", m)
		require.Equal(t, down, held("down", m))
		for _, w := range takers {
			require.InDelta(t, float64(int64(len(holders))-down)*float64(w.Slots)/float64(slots), held(w.ID, m), 1, "seed %d", seed)
		}
		require.Zero(t, apply(t, takers, true, "", m), "seed %d", seed)
	}
}

func TestSmallTensorsAreSpreadToo(t *testing.T) {
	takers := []wire.Worker{{ID: "a", Slots: 1}, {ID: "b", Slots: 1}, {ID: "c", Slots: 2}}
	var tensors []*store.Manifest
	for range 40 {
		tensors = append(tensors, tensor("a"))
	}
	require.InDelta(t, 30, apply(t, takers, true, "", tensors...), 1)
	require.InDelta(t, 20, held("c", tensors...), 1)
	require.Zero(t, apply(t, takers, true, "", tensors...))
}
