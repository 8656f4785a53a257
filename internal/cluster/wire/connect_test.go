package wire

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
)

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func hostAt(t *testing.T, address, token string) (stop func()) {
	_, stop, err := Host(t.TempDir(), address, Access{Token: token})
	require.NoError(t, err)
	t.Cleanup(stop)
	return stop
}

func TestOnlyAServerThatIsNotUpIsWaitedFor(t *testing.T) {
	address := freeAddress(t)
	_, err := Connect(address, Access{})
	require.True(t, NotUp(err), err)
	hostAt(t, address, "right")
	for name, attempt := range map[string]struct {
		url    string
		access Access
	}{
		"a wrong token": {address, Access{Token: "wrong"}}, "a missing file": {address, Access{Credentials: t.TempDir() + "/none"}},
		"a server without TLS": {"tls://" + address, Access{Token: "right"}}, "no URL": {"nats://[", Access{}}, "no port": {"127.0.0.1:99999", Access{}},
	} {
		_, err := Connect(attempt.url, attempt.access)
		require.Error(t, err, name)
		require.False(t, NotUp(err), "%s: %v", name, err)
	}
}

func TestAwaitEndsWithWhatItWaitedFor(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	attempts := 0
	err := Await(ctx, func() error {
		if attempts++; attempts == 1 {
			return ErrNoWorker
		}
		cancel()
		return ctx.Err()
	}, func(error) {})
	require.ErrorIs(t, err, ErrNoWorker)
}

func TestAConnectionOutlivesAuthenticationErrors(t *testing.T) {
	address := freeAddress(t)
	stop := hostAt(t, address, "right")
	refusals := make(chan struct{}, 100)
	bus, err := Connect(address, Access{Token: "right"}, nats.ReconnectErrHandler(func(_ *nats.Conn, err error) {
		if errors.Is(err, nats.ErrAuthorization) {
			refusals <- struct{}{}
		}
	}))
	require.NoError(t, err)
	defer bus.Conn.Close()
	stop()
	stop = hostAt(t, address, "other")
	require.Eventually(t, func() bool { return len(refusals) > 2 }, time.Minute, 10*time.Millisecond)
	stop()
	hostAt(t, address, "right")
	require.Eventually(t, bus.Conn.IsConnected, time.Minute, 10*time.Millisecond)
}
