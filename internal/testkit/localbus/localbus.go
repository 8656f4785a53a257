// Package localbus gives a test a real NATS server inside its own process, with a cluster's streams and no port.
package localbus

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/wire"
)

// Start returns a connection to a server that lasts as long as the test.
func Start(t *testing.T) *wire.Bus {
	bus, stop, err := wire.Host(t.TempDir(), "", wire.Access{})
	require.NoError(t, err)
	t.Cleanup(stop)
	require.NoError(t, bus.Create(t.Context(), 1))
	return bus
}
