package kv_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
)

func TestBothStoresCompareAndSet(t *testing.T) {
	ctx := t.Context()
	bus, stop, err := wire.Host(t.TempDir(), "", wire.Access{})
	require.NoError(t, err)
	defer stop()
	stream, err := bus.Records(ctx, true)
	require.NoError(t, err)
	for _, store := range []kv.Store{kv.Folder(t.TempDir()), stream} {
		counters := kv.Table[int]{Store: store, Kind: "counter"}
		first, err := counters.Put(ctx, "a", 0, kv.Absent)
		require.NoError(t, err)
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for added := 0; added < 5; {
					n, at, _ := counters.Get(ctx, "a")
					if _, err := counters.Put(ctx, "a", n+1, at); !errors.Is(err, kv.ErrConflict) {
						added++
					}
				}
			})
		}
		writers.Wait()
		all, err := counters.All(ctx)
		require.NoError(t, err)
		require.Equal(t, []int{20}, all)

		require.ErrorIs(t, counters.Delete(ctx, "a", first), kv.ErrConflict)
		require.NoError(t, counters.Delete(ctx, "a", kv.Any))
		_, _, err = counters.Get(ctx, "a")
		require.ErrorIs(t, err, kv.ErrMissing)
		_, err = counters.Put(ctx, "a", 1, kv.Absent)
		require.NoError(t, err)
	}
}
