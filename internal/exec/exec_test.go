package exec

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
)

func span(start, count int64) chunk.Region { return chunk.Region{chunk.Range(start, count)} }

func TestAnArenaIsAlignedAndLastInFirstOut(t *testing.T) {
	a := Arena{buf: make([]byte, 4*Align)}
	a.Take(1)
	mark := a.Mark()
	require.Len(t, a.Take(Align+1), Align+1)
	require.EqualValues(t, Align, a.Free())
	require.Panics(t, func() { a.Take(Align + 1) })
	a.Release(mark)
	require.EqualValues(t, 3*Align, a.Free())
}

func TestRegionsClusterOnlyWhereThatSavesReading(t *testing.T) {
	hulls := func(regions ...chunk.Region) (hulls []chunk.Region) {
		for _, c := range clusters(regions) {
			hulls = append(hulls, c.hull)
		}
		return hulls
	}
	require.Equal(t, []chunk.Region{span(0, 102)}, hulls(span(0, 100), span(2, 100), span(1, 100)))
	require.ElementsMatch(t, []chunk.Region{span(0, 101), span(9999, 1)}, hulls(span(9999, 1), span(0, 99), span(1, 100)))
	require.Equal(t, []chunk.Region{span(0, 25)}, hulls(span(0, 10), span(15, 10), span(10, 5)))
}

func TestShortGapsCountAsRead(t *testing.T) {
	b := NewBuilder(64 << 20)
	narrow := b.Input("narrow", Layout{DType: chunk.Float32, Shape: chunk.Shape{1000, 4}})
	wide := b.Input("wide", Layout{DType: chunk.Float32, Shape: chunk.Shape{1000, 100000}})
	column := chunk.Region{chunk.Range(0, 1000), chunk.Range(1, 1)}
	require.EqualValues(t, 16000, narrow.bytesFor(column))
	require.EqualValues(t, 4000, wide.bytesFor(column))
	require.EqualValues(t, 1200, wide.bytesFor(chunk.Region{chunk.Range(0, 1), {Start: 0, Step: 3, Count: 100}}))
}

func TestAPlanHasOnlyWhatIsReadAndKeepsItsStart(t *testing.T) {
	b := NewBuilder(1 << 20)
	x := b.Input("x", Layout{DType: chunk.Int64, Shape: chunk.Shape{1}})
	first := b.Spill(x)
	b.Spill(b.Constant(chunk.Int64, chunk.Shape{5}, make([]byte, 8)))
	require.Len(t, b.Append([]*Stage{b.Probe(first)}), 2)

	output, err := b.Output(Target{Node: first})
	require.NoError(t, err)
	require.Equal(t, []*Stage{output}, b.Append([]*Stage{output}))
	require.Equal(t, []int{0}, output.After)
	require.Len(t, b.Plan(false).Stages, 3)
}

func TestAChunkLargerThanATaskIsRefusedUnlessItCanBeStreamed(t *testing.T) {
	unpack := func(cell chunk.Shape) error {
		b := NewBuilder(1 << 20)
		output, err := b.Output(Target{Node: b.Input("x", Layout{DType: chunk.Int64, Shape: chunk.Shape{4000, 4000}, Cell: cell, Packed: true})})
		require.NoError(t, err)
		return b.UnpackOnce([]*Stage{output}, false)
	}
	require.NoError(t, unpack(chunk.Shape{1000, 4000}))
	require.ErrorAs(t, unpack(chunk.Shape{1000, 1000}), new(LargeChunkError))
}
