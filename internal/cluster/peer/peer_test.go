package peer_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/peer"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/localbus"
	"outcore/store"
)

// holder has piece 0 of every set, and has lost all others.
type holder struct{ piece, received []byte }

func (h *holder) ReadParts(_ context.Context, set peer.Set) (func(exec.Part, []byte) error, error) {
	return func(p exec.Part, bounce []byte) error {
		if p.Piece != 0 {
			return &wire.Failure{Message: "it is gone", Lost: &wire.TaskID{Job: set.Job, Stage: set.Stage, Number: p.Piece}}
		}
		return strided.Read(bytes.NewReader(h.piece), p.To, p.From, bounce)
	}, nil
}

func (h *holder) Receive(_ context.Context, _ *store.Manifest, _, _ int64, block io.Reader) (err error) {
	h.received, err = io.ReadAll(block)
	return err
}

func (*holder) Verify(context.Context, string, int64) (string, error) {
	return "", errors.New("block 3 is damaged")
}

var shape = chunk.Shape{600, 500} // several frames of int64

// serve starts the worker "w", whose answers pass through a filter, and returns a client with a token.
func serve(t *testing.T, token string, filter func(answer []byte) []byte) (*holder, *peer.Client) {
	elements := make([]int64, shape.Size())
	for i := range elements {
		elements[i] = int64(i)
	}
	h, mux := &holder{piece: strided.BytesOf(elements)}, http.NewServeMux()
	peer.Handle(mux, h, "right")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		recorded := httptest.NewRecorder()
		mux.ServeHTTP(recorded, r)
		w.WriteHeader(recorded.Code)
		_, _ = w.Write(filter(recorded.Body.Bytes()))
	}))
	t.Cleanup(server.Close)
	bus := localbus.Start(t)
	_, err := bus.Workers.Put(t.Context(), "w", wire.Worker{ID: "w", URL: server.URL}, kv.Any)
	require.NoError(t, err)
	client, err := peer.NewClient(bus, wire.Access{Token: token})
	require.NoError(t, err)
	return h, client
}

func unchanged(answer []byte) []byte { return answer }

// read returns every other column of a piece.
func read(t *testing.T, client *peer.Client, worker string, piece int64) ([]int64, error) {
	region := chunk.Region{chunk.Range(0, shape[0]), {Start: 1, Step: 2, Count: shape[1] / 2}}
	got := make([]int64, region.Shape().Size())
	part := exec.Part{Piece: piece, From: strided.Dense(nil, 8, shape).Box(region), To: strided.Dense(strided.BytesOf(got), 8, region.Shape())}
	return got, client.Read(t.Context(), worker, peer.Set{Job: "job", Stage: 2}, []exec.Part{part}, make([]byte, strided.BounceBytes))
}

func TestOnlyTheElementsWantedTravel(t *testing.T) {
	travelled := 0
	_, client := serve(t, "right", func(answer []byte) []byte {
		travelled += len(answer)
		return answer
	})
	got, err := read(t, client, "w", 0)
	require.NoError(t, err)
	for i, element := range got {
		require.EqualValues(t, 2*i+1, element)
	}
	require.InEpsilon(t, 8*len(got), travelled, 0.001)
}

func TestAFailureSaysWhatCanBeDoneAboutIt(t *testing.T) {
	_, client := serve(t, "right", unchanged)
	_, err := read(t, client, "w", 4)
	require.Equal(t, &wire.TaskID{Job: "job", Stage: 2, Number: 4}, wire.FailureOf(err).Lost)
	_, err = read(t, client, "absent", 0)
	require.True(t, wire.FailureOf(err).Unreachable)
	_, err = client.Verify(t.Context(), "w", "v", 3)
	require.EqualError(t, err, "worker w: block 3 is damaged")

	_, client = serve(t, "wrong", unchanged)
	_, err = read(t, client, "w", 0)
	require.ErrorContains(t, err, "the token is missing or wrong")
	require.False(t, wire.FailureOf(err).Unreachable)
}

func TestASpoiledAnswerIsWorthAnotherTry(t *testing.T) {
	for name, spoil := range map[string]func([]byte) []byte{
		"cut short": func(answer []byte) []byte { return answer[:len(answer)/2] },
		"flipped": func(answer []byte) []byte {
			answer[1000] ^= 1
			return answer
		},
	} {
		_, client := serve(t, "right", spoil)
		_, err := read(t, client, "w", 0)
		require.Error(t, err, name)
		require.True(t, wire.FailureOf(err).Unreachable, name)
	}
}

func TestOnlyABlockOfTheManifestIsReceived(t *testing.T) {
	h, client := serve(t, "right", unchanged)
	m := store.NewManifest("v", chunk.Int8, chunk.Shape{4}, chunk.Shape{2}, chunk.Shape{2})
	require.NoError(t, client.Send(t.Context(), "w", &m, 1, []byte("last")))
	require.ErrorContains(t, client.Send(t.Context(), "w", &m, 2, []byte("beyond")), "malformed")
	require.Equal(t, "last", string(h.received))
}
