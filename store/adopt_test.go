package store_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/base/paged"
	"outcore/internal/exec/strided"
	"outcore/store"
)

func TestAVersionMayBeDroppedWhileItsTilesArrive(t *testing.T) {
	m := store.NewManifest("v", chunk.Int64, chunk.Shape{2}, chunk.Shape{1}, chunk.Shape{1})
	blocks := store.OpenBlocks(t.TempDir())
	require.NoError(t, blocks.Adopt(&m, 0, 2, func(n int64, put func([]byte) error) error {
		return errors.Join(put(encode(t, n, 7)), blocks.Drop("v"))
	}))
	require.NoError(t, blocks.Drop("v"))
	versions, err := blocks.Versions()
	require.NoError(t, err)
	require.Empty(t, versions)
}

func TestTilesComeAndGo(t *testing.T) {
	const tiles, length = 6, 20000
	m := store.NewManifest("v", chunk.Int64, chunk.Shape{2 * tiles * length}, chunk.Shape{length}, chunk.Shape{2 * length})
	m.Holders = store.Holders{{Worker: "here", End: 4}, {Worker: "there", End: tiles}}
	block := func(n int64) []byte { return encode(t, n, slices.Repeat([]int64{n + 1}, length)...) }
	folder := t.TempDir()
	blocks := store.OpenBlocks(folder)
	for n := range int64(8) {
		require.NoError(t, blocks.Put(&m, n, block(n)))
	}
	require.NoError(t, blocks.Seal("v"))
	rng := rand.New(rand.NewPCG(1, 1))
	for step := range 24 {
		from := rng.Int64N(tiles)
		to, worker := from+1+rng.Int64N(tiles-from), []string{"here", "there"}[rng.IntN(2)]
		if breaks := step%3 == 0; worker == "here" {
			err := blocks.Adopt(&m, from, to, func(n int64, put func([]byte) error) error {
				if breaks && n == 2*to-1 {
					return errors.New("cut off")
				}
				return put(block(n))
			})
			if require.Equal(t, breaks, err != nil); breaks {
				continue
			}
		}
		m.Holders = m.Holders.With(worker, from, to)
		require.NoError(t, blocks.Trim(&m, "here"))
		if step%2 == 0 {
			require.NoError(t, blocks.Close())
			blocks = store.OpenBlocks(folder)
		}
		for n := range int64(2 * tiles) {
			var last [1]int64
			err := blocks.Read(&m, n, func(r *paged.Reader) error { return strided.ReadFull(r, strided.BytesOf(last[:]), 8*(length-1)) })
			held := m.Holders.Of(n/2) == "here"
			require.Equal(t, held, blocks.Whole(&m, n/2), "step %d, block %d", step, n)
			require.True(t, err == nil && last[0] == n+1 || err != nil && !held, "step %d, block %d: %v", step, n, err)
		}
	}
	require.NoError(t, blocks.Close())
}
