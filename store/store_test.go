package store_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/base/paged"
	"outcore/internal/cluster/kv"
	"outcore/internal/exec/strided"
	"outcore/store"
)

func encode(t *testing.T, n int64, values ...int64) []byte {
	elements := strided.Dense(strided.BytesOf(values), 8, chunk.Shape{int64(len(values))})
	block, err := store.EncodeBlock(make([]byte, store.BlockRoom(8*elements.Len())), chunk.Int64, n, elements)
	require.NoError(t, err)
	return block
}

func TestABlockIsAnArrowStream(t *testing.T) {
	reader, err := ipc.NewReader(bytes.NewReader(encode(t, 0, 5, -6, 7)))
	require.NoError(t, err)
	require.True(t, reader.Next())
	require.Equal(t, []int64{5, -6, 7}, reader.Record().Column(0).(*array.FixedSizeList).ListValues().(*array.Int64).Int64Values())
	require.False(t, reader.Next())
}

func TestDescriptorsDoNotGrowWithTheTensorsRead(t *testing.T) {
	descriptors := func() int {
		open, err := os.ReadDir("/dev/fd")
		require.NoError(t, err)
		return len(open)
	}
	blocks, before := store.OpenBlocks(t.TempDir()), descriptors()
	defer blocks.Close()
	for i := range int64(100) {
		m := store.NewManifest(fmt.Sprint("v", i), chunk.Int64, chunk.Shape{1}, chunk.Shape{1}, chunk.Shape{1})
		require.NoError(t, blocks.Put(&m, 0, encode(t, 0, i)))
		require.NoError(t, blocks.Seal(m.Version))
		var got [1]int64
		require.NoError(t, blocks.Read(&m, 0, func(r *paged.Reader) error { return strided.ReadFull(r, strided.BytesOf(got[:]), 0) }))
		require.Equal(t, i, got[0])
	}
	require.Less(t, descriptors()-before, 150)
}

func TestASweepDropsOnlyWhatHasNoNameAndNoUser(t *testing.T) {
	ctx, catalog := t.Context(), store.NewCatalog(kv.Folder(t.TempDir()))
	write := func(version string) kv.Revision {
		require.NoError(t, catalog.Begin(ctx, "x", version))
		require.NoError(t, catalog.Describe(ctx, store.NewManifest(version, chunk.Bool, chunk.Shape{}, chunk.Shape{}, chunk.Shape{})))
		since, err := catalog.Revision(ctx, "x")
		require.NoError(t, err)
		return since
	}
	sweep := func(inUse string) (dropped []string) {
		require.NoError(t, catalog.Sweep(ctx, store.Sweeper{
			InUse: func() (map[string]bool, error) { return map[string]bool{inUse: true}, nil },
			Drop:  func(version string) error { dropped = append(dropped, version); return nil },
		}))
		return slices.Compact(slices.Sorted(slices.Values(dropped)))
	}
	first := write("first")
	require.Empty(t, sweep("first"))
	require.NoError(t, catalog.Commit(ctx, "x", "first", first))
	require.NoError(t, catalog.Commit(ctx, "x", "second", write("second")))
	require.NoError(t, catalog.Commit(ctx, "x", "first", first)) // a late repeat undoes nothing
	write("abandoned")
	require.Equal(t, []string{"abandoned"}, sweep("first"))
	require.Equal(t, []string{"first"}, sweep(""))
	m, err := catalog.Lookup(ctx, "x")
	require.NoError(t, err)
	require.Equal(t, "second", m.Version)
	require.NoError(t, catalog.Remove(ctx, "x"))
	require.Equal(t, []string{"second"}, sweep(""))
}
