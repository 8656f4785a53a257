package member

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/testkit/localbus"
)

func join(t *testing.T, bus *wire.Bus, durable string) (string, error) {
	m := &member{Config: Config{Durable: durable, Log: slog.New(slog.DiscardHandler)}, bus: bus}
	return m.join(t.Context())
}

func TestAClusterKeepsItsIDAsLongAsItsRecordsOrItsDurableCopy(t *testing.T) {
	id := func(bus *wire.Bus, durable string) string {
		id, err := join(t, bus, durable)
		require.NoError(t, err)
		return id
	}
	bus, other, durable := localbus.Start(t), localbus.Start(t), t.TempDir()
	first := id(bus, durable)
	require.Equal(t, first, id(bus, ""))
	require.Equal(t, first, id(localbus.Start(t), durable))
	require.NotEqual(t, first, id(other, ""))
	_, err := join(t, other, durable)
	require.ErrorContains(t, err, "belongs to the cluster "+first)
}

func TestTheRecordsAreLeftAloneWhileAnotherReleaseRuns(t *testing.T) {
	bus := localbus.Start(t)
	_, err := bus.Workers.Put(t.Context(), "old", wire.Worker{ID: "old", Protocol: job.Protocol - 1}, kv.Any)
	require.NoError(t, err)
	_, err = join(t, bus, "")
	require.ErrorContains(t, err, "speaks protocol version")
	_, err = bus.Records(t.Context(), false)
	require.ErrorIs(t, err, wire.ErrNoWorker)
}

func TestAWorkersIDIsKeptWithItsBlocks(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "cluster")
	first, err := identity(folder)
	require.NoError(t, err)
	again, err := identity(folder)
	require.NoError(t, err)
	require.Equal(t, first, again)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "worker"), []byte("../x"), 0o666))
	_, err = identity(folder)
	require.ErrorContains(t, err, "does not hold a worker's ID")
}

func TestAStoreTakesOneWorkerAtATime(t *testing.T) {
	config := Config{Store: t.TempDir()}
	first, second := &member{Config: config}, &member{Config: config}
	require.NoError(t, first.claimStore())
	require.ErrorContains(t, second.claimStore(), "another worker is using the store")
	first.cleanups[0]()
	require.NoError(t, second.claimStore())
	second.cleanups[0]()
}
