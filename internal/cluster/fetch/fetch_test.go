package fetch_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/cluster/durable"
	"outcore/internal/cluster/fetch"
	"outcore/internal/cluster/peer"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec/strided"
	"outcore/internal/format/objects"
	"outcore/internal/testkit/localbus"
	"outcore/store"
)

// halfHere returns arange(8) in four blocks, all with a durable copy. The last two are on a worker that is down.
func halfHere(t *testing.T) (*fetch.Tensors, *store.Manifest) {
	bus := localbus.Start(t)
	peers, err := peer.NewClient(bus, wire.Access{})
	require.NoError(t, err)
	bucket, err := objects.At(t.TempDir())
	require.NoError(t, err)
	tensors := &fetch.Tensors{Self: "here", Local: store.OpenBlocks(t.TempDir()), Peers: peers, Bus: bus, Durable: &durable.Copy{Bucket: bucket}}
	t.Cleanup(func() { _ = tensors.Local.Close() })
	m := store.NewManifest("v", chunk.Uint8, chunk.Shape{8}, chunk.Shape{2}, chunk.Shape{4})
	m.Holders, m.Durable = store.Holders{}.Add("here").Add("down"), true
	for n := range int64(4) {
		elements := strided.Dense([]byte{byte(2 * n), byte(2*n + 1)}, 1, m.Chunk)
		block, err := store.EncodeBlock(make([]byte, store.BlockRoom(2)), m.DType, n, elements)
		require.NoError(t, err)
		require.NoError(t, tensors.Durable.Put(t.Context(), m.Version, n, block))
		if n < 2 {
			require.NoError(t, tensors.Local.Put(&m, n, block))
		}
	}
	require.NoError(t, tensors.Local.Seal(m.Version))
	return tensors, &m
}

func read(t *testing.T, tensors *fetch.Tensors, m *store.Manifest, start, count int64) ([]byte, error) {
	got := make([]byte, count)
	_, err := tensors.Read(t.Context(), m, chunk.Region{chunk.Range(start, count)}, strided.Dense(got, 1, chunk.Shape{count}), make([]byte, strided.BounceBytes))
	return got, err
}

func TestTheDurableCopyStandsInForAWorkerOrADisk(t *testing.T) {
	tensors, m := halfHere(t)
	for _, lost := range []bool{false, true} {
		if lost {
			require.NoError(t, tensors.Local.Drop(m.Version))
		}
		got, err := read(t, tensors, m, 1, 6)
		require.NoError(t, err)
		require.Equal(t, []byte{1, 2, 3, 4, 5, 6}, got)
		remark, err := tensors.Verify(t.Context(), m, 0)
		require.NoError(t, err)
		require.Equal(t, lost, remark != "", remark)
	}
	require.NoError(t, tensors.Durable.Drop(t.Context(), m.Version))
	_, err := read(t, tensors, m, 0, 1)
	require.ErrorContains(t, err, "and its durable copy")
}

func TestWithOneCopyOnlyTheBlocksOfALostWorkerFail(t *testing.T) {
	tensors, m := halfHere(t)
	m.Durable = false
	got, err := read(t, tensors, m, 1, 3)
	require.NoError(t, err)
	require.Equal(t, []byte{1, 2, 3}, got)
	_, err = read(t, tensors, m, 1, 4)
	require.ErrorContains(t, err, "its only copy is on a worker that is lost or down: worker down")
	require.True(t, wire.FailureOf(err).Unreachable)
}

func TestVerifyNoticesALostDurableCopy(t *testing.T) {
	tensors, m := halfHere(t)
	require.NoError(t, tensors.Durable.Drop(t.Context(), m.Version))
	remark, err := tensors.Verify(t.Context(), m, 1)
	require.NoError(t, err)
	require.Contains(t, remark, "block 1 is whole, but its durable copy is not")
}
