package kv_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
)

// hostVariable makes the test program a NATS server on the folder that it names, until its input ends.
const hostVariable = "OUTCORE_TEST_HOST_NATS"

func TestMain(m *testing.M) {
	if os.Getenv(hostVariable) == "" {
		os.Exit(m.Run())
	}
	bus, stop, err := wire.Host(os.Getenv(hostVariable), "127.0.0.1:0", wire.Access{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(bus.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
	stop()
}

// process is a NATS server that can be killed, and a bucket in it.
type process struct {
	*kv.Bucket
	bus     *wire.Bus
	command *exec.Cmd
	input   io.Closer
}

func startProcess(t *testing.T, folder string) *process {
	p := &process{command: exec.Command(os.Args[0])}
	p.command.Env, p.command.Stderr = append(os.Environ(), hostVariable+"="+folder), os.Stderr
	output, err := p.command.StdoutPipe()
	require.NoError(t, err)
	p.input, err = p.command.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.command.Start())
	t.Cleanup(p.kill)
	url, _, err := bufio.NewReader(output).ReadLine()
	require.NoError(t, err)
	p.bus, err = wire.Connect(string(url), wire.Access{})
	require.NoError(t, err)
	_, err = p.bus.JS.CreateStream(t.Context(), kv.BucketConfig("model"))
	require.NoError(t, err)
	p.Bucket, err = kv.OpenBucket(t.Context(), p.bus.JS, "model")
	require.NoError(t, err)
	return p
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	p.stop()
}

func (p *process) stop() {
	_ = p.input.Close()
	_ = p.command.Wait()
	if p.bus != nil {
		p.bus.Conn.Close()
	}
}

type version struct {
	value []byte
	at    kv.Revision
}

// model is what a bucket should hold.
type model map[string]version

const modelKeys = 12

// change is a put, or with no value a deletion.
type change struct {
	id    string
	value []byte
	at    kv.Revision
}

func (m model) randomChange(rng *rand.Rand, step int) change {
	c := change{id: fmt.Sprint("k", rng.IntN(1+rng.IntN(modelKeys)))}
	if rng.IntN(3) > 0 {
		c.value = fmt.Append(nil, step)
	}
	if c.value != nil && rng.IntN(4) == 0 { // so that NATS fills, compacts and deletes files
		c.value = append(c.value, make([]byte, rng.IntN(900<<10))...)
	}
	c.at = []kv.Revision{kv.Any, m[c.id].at, m[c.id].at, m[c.id].at + 1}[rng.IntN(4)]
	return c
}

func (c change) apply(ctx context.Context, store kv.Store) (kv.Revision, error) {
	if c.value == nil {
		return kv.Absent, store.Delete(ctx, "kind", c.id, c.at)
	}
	return store.Put(ctx, "kind", c.id, c.value, c.at)
}

func (m model) allows(c change) bool { return c.at == kv.Any || c.at == m[c.id].at }

func (m model) apply(c change, at kv.Revision) {
	if m[c.id] = (version{c.value, at}); c.value == nil {
		delete(m, c.id)
	}
}

func (m model) check(t *testing.T, store kv.Store, step int) {
	ids, err := store.List(t.Context(), "kind")
	require.NoError(t, err)
	require.ElementsMatch(t, slices.Collect(maps.Keys(m)), ids, "step %d", step)
	for i := range modelKeys {
		id := fmt.Sprint("k", i)
		value, at, err := store.Get(t.Context(), "kind", id)
		if m[id].value == nil {
			require.ErrorIs(t, err, kv.ErrMissing, "step %d: %s has come back", step, id)
		}
		require.Equal(t, m[id].at, at, "step %d: %s", step, id)
		require.True(t, bytes.Equal(m[id].value, value), "step %d: %s", step, id)
	}
}

func TestTheRecordsMatchAModelThroughKillsAndRestarts(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			rng, folder, m := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), model{}
			p := startProcess(t, folder)
			for step := range 300 {
				c := m.randomChange(rng, step)
				switch luck := rng.IntN(70); luck {
				case 0:
					p.stop()
				case 1, 2:
					p.kill()
				case 5, 6, 7, 8:
					require.NoError(t, p.Compact(t.Context(), 0))
					m.check(t, p, step)
					continue
				case 3, 4: // it is killed during a change, which then either has happened or has not
					ctx, cancel := context.WithCancel(t.Context())
					var changing sync.WaitGroup
					var err error
					changing.Go(func() { _, err = c.apply(ctx, p) })
					changing.Go(func() { _ = p.Compact(ctx, 0) })
					time.Sleep(time.Duration(rng.IntN(2000)) * time.Microsecond)
					p.kill()
					cancel()
					changing.Wait()
					p = startProcess(t, folder)
					value, at, _ := p.Get(t.Context(), "kind", c.id)
					if happened := bytes.Equal(value, c.value); m.allows(c) && (err == nil || happened) {
						m.apply(c, at)
					}
					m.check(t, p, step)
					continue
				default:
					at, err := c.apply(t.Context(), p)
					if m.allows(c) {
						require.NoError(t, err, "step %d", step)
						m.apply(c, at)
					} else {
						require.ErrorIs(t, err, kv.ErrConflict, "step %d", step)
					}
					continue
				}
				p = startProcess(t, folder)
				m.check(t, p, step)
			}
			require.NoError(t, p.Compact(t.Context(), 0))
			m.check(t, p, -1)
			stream, err := p.bus.JS.Stream(t.Context(), "KV_model")
			require.NoError(t, err)
			require.EqualValues(t, len(m)+1, stream.CachedInfo().State.Msgs, "only the records and the checkpoint stay")
			require.False(t, stream.CachedInfo().Config.AllowDirect, "a replica would answer reads")
		})
	}
}

func TestAListSeesADeletionWhoseMarkerIsGone(t *testing.T) {
	ctx, p := t.Context(), startProcess(t, t.TempDir())
	other, err := kv.OpenBucket(ctx, p.bus.JS, "model")
	require.NoError(t, err)
	for _, id := range []string{"deleted", "kept"} {
		_, err = p.Put(ctx, "kind", id, []byte(id), kv.Absent)
		require.NoError(t, err)
	}
	ids, err := other.List(ctx, "kind")
	require.NoError(t, err)
	require.Len(t, ids, 2)
	require.NoError(t, errors.Join(p.Delete(ctx, "kind", "deleted", kv.Any), p.Compact(ctx, 0)))
	ids, err = other.List(ctx, "kind")
	require.NoError(t, err)
	require.Equal(t, []string{"kept"}, ids)
}

func TestCompactionHidesNoRecordThatIsBeingWritten(t *testing.T) {
	ctx, p := t.Context(), startProcess(t, t.TempDir())
	_, err := p.Put(ctx, "kind", "always", []byte("0"), kv.Absent)
	require.NoError(t, err)
	busy, stop := context.WithCancel(ctx)
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	for _, repeat := range []func(){
		func() { _ = p.Compact(busy, 0) },
		func() { _ = p.Compact(busy, 0) },
		func() { _, _ = p.Put(busy, "kind", "always", []byte("1"), kv.Any) },
	} {
		others.Go(func() {
			for busy.Err() == nil {
				repeat()
			}
		})
	}
	for range 100 {
		at, err := p.Put(ctx, "kind", "sometimes", []byte("1"), kv.Absent)
		require.NoError(t, err)
		ids, err := p.List(ctx, "kind")
		require.NoError(t, err)
		require.ElementsMatch(t, []string{"always", "sometimes"}, ids)
		_, _, err = p.Get(ctx, "kind", "always")
		require.NoError(t, err)
		require.NoError(t, p.Delete(ctx, "kind", "sometimes", at))
	}
}
