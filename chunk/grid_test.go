package chunk

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCellsAreNumberedInCOrderAndCutShortAtTheEdges(t *testing.T) {
	g := Grid{Shape: Shape{5, 1 << 33}, Cell: Shape{2, 3 << 30}}
	require.Equal(t, Shape{3, 3}, g.Counts())
	require.Equal(t, Region{Range(0, 2), Range(3<<30, 3<<30)}, g.Box(1))
	require.Equal(t, Region{Range(4, 1), Range(6<<30, 2<<30)}, g.Box(8))
	for n := range g.Len() {
		require.Equal(t, n, g.Find(g.Box(n)))
	}
	require.Zero(t, Grid{Shape: Shape{4, 0}, Cell: Shape{1, 1}}.Len())
	require.EqualValues(t, 1, Grid{}.Len())
}

func TestOverlapsHoldEachElementOfAStridedRegionOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var g Grid
		var r Region
		for range 2 {
			length := 1 + rng.Int64N(20)
			span := Span{Start: rng.Int64N(length), Step: 1 + rng.Int64N(7)}
			span.Count = 1 + rng.Int64N((length-1-span.Start)/span.Step+1)
			g.Shape, g.Cell, r = append(g.Shape, length), append(g.Cell, 1+rng.Int64N(6)), append(r, span)
		}
		seen, previous := map[[2]int64]bool{}, int64(-1)
		for o := range g.Overlaps(r) {
			box := g.Box(o.Cell)
			require.Greater(t, o.Cell, previous)
			require.Equal(t, box.Shape(), o.Shape)
			require.Positive(t, o.InCell.Shape().Size())
			require.Equal(t, r.Sub(o.InRegion), box.Sub(o.InCell))
			for i := range o.InRegion[0].Count {
				for j := range o.InRegion[1].Count {
					at := [2]int64{o.InRegion[0].At(i), o.InRegion[1].At(j)}
					require.False(t, seen[at])
					seen[at] = true
				}
			}
			previous = o.Cell
		}
		require.Len(t, seen, int(r.Shape().Size()))
	}
}
