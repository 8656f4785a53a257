package wire

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
)

func TestInsistAsksAgainAfterALostAnswer(t *testing.T) {
	bus := hostBus(t)
	asked := 0
	_, err := bus.Conn.Subscribe("question", func(m *nats.Msg) {
		if asked++; asked > 1 {
			_ = m.Respond(Encode(envelope[int]{Value: 7}))
		}
	})
	require.NoError(t, err)
	answer, err := Insist[int](t.Context(), bus, "question", nil, 100*time.Millisecond)
	require.NoError(t, err)
	require.Equal(t, 7, answer)
}

func TestInsistEndsWhenWhoeverWasAskedIsGone(t *testing.T) {
	bus := hostBus(t)
	_, err := bus.Conn.Subscribe("question", func(m *nats.Msg) { _ = m.Sub.Unsubscribe() })
	require.NoError(t, err)
	_, err = Insist[int](t.Context(), bus, "question", nil, 100*time.Millisecond)
	require.ErrorContains(t, err, "no responders")
	require.True(t, FailureOf(err).Unreachable)
}

func TestInsistEndsWhenNATSIsGone(t *testing.T) {
	address := freeAddress(t)
	stop := hostAt(t, address, "token")
	conn, err := nats.Connect("nats://"+address, nats.Token("token"))
	require.NoError(t, err)
	defer conn.Close()
	stop()
	_, err = Insist[int](t.Context(), &Bus{Conn: conn}, "question", nil, 100*time.Millisecond)
	require.Error(t, err)
	require.True(t, FailureOf(err).Unreachable)
}
