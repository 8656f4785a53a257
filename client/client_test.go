package client_test

import (
	"bytes"
	"context"
	"errors"
	"image/png"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/client"
	"outcore/internal/cluster/member"
	"outcore/internal/cluster/worker"
)

// TestMain starts the service that the tests and the examples call.
func TestMain(m *testing.M) {
	store, err := os.MkdirTemp("", "outcore-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(store)
	ctx, stop := context.WithCancel(context.Background())
	config := member.Config{
		Store: store, HTTP: "127.0.0.1:0", Memory: 256 << 20, Threads: 2, Device: worker.Choice{Mode: "cpu"}, Log: slog.New(slog.DiscardHandler),
	}
	config.Ready = func(e member.Endpoint) {
		defer stop()
		if err := errors.Join(os.Setenv("OUTCORE_URL", e.URL), os.Setenv("OUTCORE_TOKEN", e.Token)); err != nil {
			log.Fatal(err)
		}
		m.Run()
	}
	if err := member.Serve(ctx, config); err != nil {
		log.Fatal(err)
	}
}

func connect() *client.Client {
	return client.New(os.Getenv("OUTCORE_URL")+"/", os.Getenv("OUTCORE_TOKEN")+"\n")
}

func request(program string) client.Request {
	return client.Request{Program: client.Program{Text: program}}
}

func TestItLinksOnlyTheStandardLibrary(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	require.NoError(t, err)
	require.Equal(t, []string{"outcore/client"}, strings.Fields(string(out)))
}

func roundTrip[T client.Element](t *testing.T, dtype string, data ...T) {
	for _, a := range []client.Array[T]{{Shape: []int64{1, 2}, Data: data}, {Data: data[:1]}, {Shape: []int64{0}, Data: []T{}}} {
		stored, err := client.Put(t.Context(), connect(), dtype, a)
		require.NoError(t, err)
		require.Equal(t, dtype, stored.DType)
		back, err := client.Get[T](t.Context(), connect(), dtype, "")
		require.NoError(t, err)
		require.Equal(t, a, back)
	}
}

func TestEveryKindOfElementComesBack(t *testing.T) {
	roundTrip(t, "bool", true, false)
	roundTrip[int8](t, "int8", -128, 127)
	roundTrip[uint64](t, "uint64", 1<<64-1, 0)
	roundTrip(t, "float64", -0.1, 1e300)
	roundTrip[complex64](t, "complex64", 1+2i, -3i)
}

func TestAWrongTypeOrShapeIsAnError(t *testing.T) {
	_, err := client.Compute[float32](t.Context(), connect(), client.Program{Text: "arange(3)"})
	require.ErrorContains(t, err, `"i8", and not float32`)
	_, err = client.Put(t.Context(), connect(), "short", client.Array[int8]{Shape: []int64{3}, Data: []int8{1}})
	require.ErrorContains(t, err, "has 3 elements, and the data has 1")
}

func TestAnyNameIsKeptAsItIs(t *testing.T) {
	c := connect()
	for _, name := range []string{"..", "a/../b", "@at", "what? #1 100%", "größe"} {
		_, err := client.Put(t.Context(), c, name, client.Array[int8]{Data: []int8{1}})
		require.NoError(t, err)
		described, err := c.Info(t.Context(), "@"+name)
		require.NoError(t, err)
		require.Equal(t, name, described.Name)
		all, err := c.Tensors(t.Context())
		require.NoError(t, err)
		require.Contains(t, all, *described)
		require.NoError(t, c.Remove(t.Context(), name))
		failure, _ := errors.AsType[*client.Error](c.Remove(t.Context(), name))
		require.Equal(t, "not_found", failure.Code)
	}
}

func TestAJobIsFollowedAndCancelled(t *testing.T) {
	c, ctx := connect(), t.Context()
	id, err := c.Submit(ctx, request("random.normal(size=10**12).sum()"))
	require.NoError(t, err)
	j, err := c.Follow(ctx, id, func(p client.Progress) {
		require.Equal(t, 1, p.Stage)
		require.NoError(t, c.Cancel(ctx, id))
	})
	require.ErrorContains(t, err, "is cancelled")
	now, err := c.Status(ctx, id)
	require.NoError(t, err)
	require.Equal(t, []client.State{client.Cancelled, client.Cancelled}, []client.State{j.State, now.State})
	require.ErrorContains(t, c.Resume(ctx, id), "run it again")
	all, err := c.Jobs(ctx)
	require.NoError(t, err)
	require.Equal(t, id, all[len(all)-1].ID)
}

func TestAFailedJobIsAnError(t *testing.T) {
	j, err := connect().Run(t.Context(), request("arange(3)[arange(5)]"))
	require.Equal(t, client.Failed, j.State)
	require.ErrorAs(t, err, new(*client.Error))
	require.ErrorContains(t, err, "out of bounds")
}

func TestPlansPlotsAndWorkers(t *testing.T) {
	c, ctx := connect(), t.Context()
	plan, err := c.Explain(ctx, request("ones((4, 5)).sum(0)"))
	require.NoError(t, err)
	require.Equal(t, []int64{5}, plan.Results[0].Shape)
	picture, err := c.Plot(ctx, client.Program{Text: "arange(100) % 7"}, true)
	require.NoError(t, err)
	_, err = png.Decode(bytes.NewReader(picture))
	require.NoError(t, err)
	workers, err := c.Workers(ctx)
	require.NoError(t, err)
	require.EqualValues(t, 256<<20, workers[0].Memory)
}

func TestASubmissionIsTriedAgainUnderOneKey(t *testing.T) {
	var keys []string
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if keys = append(keys, r.Header.Get("Idempotency-Key")); len(keys) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if len(keys) == 2 {
			_, _ = w.Write([]byte(`{"job": "j"}`))
		} else {
			http.Error(w, "<html>", http.StatusBadGateway)
		}
	}))
	defer busy.Close()
	id, err := client.New(busy.URL, "").Submit(t.Context(), request("1"))
	require.NoError(t, err)
	require.Equal(t, "j", id)
	require.NotEmpty(t, keys[0])
	require.Equal(t, keys[0], keys[1])
	_, err = client.New(busy.URL, "").Jobs(t.Context())
	require.ErrorContains(t, err, "answered 502 Bad Gateway")
}
