package scheduler

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
)

func TestASweepThatTheEndOfTheLeaseCutsShortIsLeftToTheNextScheduler(t *testing.T) {
	bus, stop, err := wire.Host(t.TempDir(), "", wire.Access{})
	require.NoError(t, err)
	defer stop()
	records, err := bus.Records(t.Context(), true)
	require.NoError(t, err)
	term, end := context.WithCancel(t.Context())
	end()
	l := &leader{Config: Config{Bus: bus, Books: job.NewRecords(records)}, ctx: term}
	_, err = l.sweepOnRequest(struct{}{})
	require.Error(t, err)
	require.True(t, wire.FailureOf(err).Unreachable)
}
