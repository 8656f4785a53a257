package execute_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/execute"
	"outcore/internal/cluster/job"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	_ "outcore/internal/format/formats"
	"outcore/internal/testkit/fakes3"
	"outcore/ops"
)

const budget = 160 << 20

// prepared is a job of one stage over the source x.
type prepared struct {
	plan   *exec.Plan
	inputs *execute.Inputs
	slots  execute.Slots
}

func prepare(t *testing.T, program, source string) prepared {
	address, err := format.Parse(source)
	require.NoError(t, err)
	opened, err := format.Open(t.Context(), address)
	require.NoError(t, err)
	stamp, err := opened.Stamp()
	require.NoError(t, err)
	spec := &job.Spec{
		Program: program, Budget: budget, Outputs: []job.Output{{File: &format.Address{Path: "unused.npy"}}},
		Inputs: map[string]job.Input{"x": {Label: "x", Layout: opened.Layout(), File: &address, Stamp: stamp}},
	}
	require.NoError(t, opened.Close())
	var p prepared
	p.plan, _, err = ops.Compile(spec.Request(nil))
	require.NoError(t, err)
	require.Len(t, p.plan.Stages, 1)
	p.inputs, err = execute.OpenInputs(t.Context(), spec, nil, nil)
	require.NoError(t, err)
	t.Cleanup(p.inputs.Close)
	p.slots, err = execute.NewSlots(1, budget)
	require.NoError(t, err)
	t.Cleanup(p.slots.Close)
	return p
}

// run returns the tiles one after another, and what their tasks read.
func (p prepared) run(t *testing.T) (elements []int32, read int64, err error) {
	stage := p.plan.Stages[0]
	for number := int64(0); number < stage.Tasks() && err == nil; number++ {
		err = p.slots.Use(t.Context(), func(slot *execute.Slot) error {
			task := &execute.Task{Plan: p.plan, Stage: stage, Number: number, Inputs: p.inputs, Slot: slot}
			defer func() { read += task.Traffic.Read }()
			return task.Compute(t.Context(), func(tile strided.Array) error {
				elements = append(elements, strided.As[int32](tile.Data)...)
				return nil
			})
		})
	}
	return elements, read, err
}

func arange(n int) []byte {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return strided.BytesOf(numbers)
}

func requireSteps(t *testing.T, elements []int32, count, first, step int) {
	t.Helper()
	require.Len(t, elements, count)
	for i, e := range elements {
		if int(e) != first+i*step {
			require.Equal(t, first+i*step, int(e), "element %d", i)
		}
	}
}

func TestGapsThatAreReadThroughAreCounted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.raw")
	require.NoError(t, os.WriteFile(path, arange(1e6), 0o666))
	for step, want := range map[int]int64{10: 4e6, 10000: 400} {
		elements, read, err := prepare(t, fmt.Sprintf("x[::%d]", step), path+":int32[1000000]").run(t)
		require.NoError(t, err)
		requireSteps(t, elements, 1e6/step, 0, step)
		require.InEpsilon(t, want, read, 0.001)
	}
}

func TestASourceThatShrinksFailsItsTask(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.raw")
	require.NoError(t, os.WriteFile(path, arange(2e6), 0o666))
	p := prepare(t, "x", path+":int32[2000000]")
	require.NoError(t, os.Truncate(path, 1000))
	_, _, err := p.run(t)
	require.ErrorContains(t, err, "x has changed since the job began")
}

// together holds back the requests for data until some are under way at once, and reports whether they ever were.
func together(server *fakes3.Server, requests int64) (met func() bool) {
	var waiting atomic.Int64
	var late atomic.Bool
	gate := make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet {
			if waiting.Add(1) == requests {
				open()
			}
			select {
			case <-gate:
			case <-time.After(5 * time.Second):
				late.Store(true)
				open()
			}
		}
		next.ServeHTTP(w, r)
	})
	return func() bool { return !late.Load() }
}

func TestAFileInS3IsFetchedAheadAndOnce(t *testing.T) {
	server := fakes3.Start(t)
	server.Use(t)
	const n = 10_000_000
	server.Put("x.raw", arange(n))
	p := prepare(t, "x[12345:] + 1", fmt.Sprintf("s3://bucket/x.raw:int32[%d]", n))
	met := together(server, 3)
	elements, read, err := p.run(t)
	require.NoError(t, err)
	requireSteps(t, elements, n-12345, 12346, 1)
	require.True(t, met())
	require.EqualValues(t, 4*(n-12345), read)
}

func TestChunksInS3AreFetchedAheadAndOnce(t *testing.T) {
	server := fakes3.Start(t)
	server.Use(t)
	server.Put("x.zarr/.zarray", []byte(`{"zarr_format":2,"shape":[30000],"chunks":[1000],"dtype":"<i4","order":"C","fill_value":0}`))
	for i, all := 0, arange(30000); i < 30; i++ {
		server.Put(fmt.Sprint("x.zarr/", i), all[4000*i:][:4000])
	}
	p := prepare(t, "x[2000:]", "s3://bucket/x.zarr")
	met := together(server, 6)
	server.Requests()
	elements, read, err := p.run(t)
	require.NoError(t, err)
	requireSteps(t, elements, 28000, 2000, 1)
	require.True(t, met())
	require.EqualValues(t, 4*28000, read)
	require.Equal(t, 28, strings.Count(strings.Join(server.Requests(), " "), "GET"))

	server.Delete("x.zarr/20")
	server.Misbehave(server.NoListing)
	_, _, err = p.run(t)
	require.ErrorContains(t, err, "chunk 20", "a request that fails ahead fails the read that wanted it")
}

func TestASlotSurvivesAPanic(t *testing.T) {
	slots, err := execute.NewSlots(1, 1<<20)
	require.NoError(t, err)
	defer slots.Close()
	require.ErrorContains(t, slots.Use(t.Context(), func(*execute.Slot) error { panic("oops") }), "oops")
	require.NoError(t, slots.Use(t.Context(), func(*execute.Slot) error { return nil }))
}
