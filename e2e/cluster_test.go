package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/rig"
)

// cluster starts workers of one thread, the first with NATS, and returns a place whose commands use them.
func (p place) cluster(count int, flags ...string) (place, rig.Cluster) {
	workers, clustered, err := p.Cluster(count, append(flags, "--threads", "1")...)
	require.NoError(p.t, err)
	p.t.Cleanup(workers.Kill)
	return place{clustered, p.t}, workers
}

// worker starts one more worker, which joins the place's cluster unless its flags say otherwise.
func (p place) worker(store string, flags ...string) *rig.Worker {
	w, err := p.Worker(store, append(flags, "--threads", "1")...)
	require.NoError(p.t, err)
	p.t.Cleanup(rig.Cluster{w}.Kill)
	return w
}

func get(t *testing.T, client *http.Client, method, url, token string) (int, string) {
	request, err := http.NewRequest(method, url, strings.NewReader("{}"))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func metric(t *testing.T, w *rig.Worker, name string) float64 {
	_, text := get(t, http.DefaultClient, "GET", w.URL+"/metrics", "")
	value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (.*)`).FindStringSubmatch(text)[1], 64)
	require.NoError(t, err)
	return value
}

func TestTasksGoToTheirInput(t *testing.T) {
	t.Parallel()
	p, workers := newPlace(t).cluster(3)
	p.ok("run", "random.uniform(size=(12000, 3000), dtype='f4', seed=1)", "-o", "x.npy", "--server", "")
	p.ok("import", "x.npy", "@x")
	r := p.report("run", "pad(x, 8, 'reflect')", "-o", "@padded")
	require.Len(t, r.Summary.Workers, 3)
	require.Less(t, r.Summary.Moved, int64(12000*3000*4/6), "only a tile at each border has its input on two workers")
	require.Equal(t, "True", p.value("all(padded[8:-8, 8:-8] == x)", "x=x.npy"))
	require.Positive(t, metric(t, workers[2], "outcore_tasks_done_total"))
	p.ok("verify")
	p.ok("rm", "@x", "@padded")
	require.Empty(t, p.files("worker*/clusters/*/tensors/*"))
	require.Empty(t, p.files("worker*/clusters/*/scratch/*"))
}

func TestASmallJobPassesALargeOneWhichCanBeCancelled(t *testing.T) {
	t.Parallel()
	p, _ := newPlace(t).cluster(2)
	large := p.report("run", "random.normal(size=10**12).sum()", "--detach").Job
	require.Equal(t, "45", p.value("arange(10).sum()"))
	require.Equal(t, "running", p.report("status", large).State)
	p.ok("cancel", large)
	p.fails(1, "cancelled", "wait", large)
	require.Empty(t, p.files("worker*/clusters/*/scratch/*"))
	p.fails(2, "nobody would fetch", "run", "1", "-o", "x.npy", "--detach")
	p.fails(1, "index 7 is out of bounds", "run", "take(arange(3), arange(1) + 7)")
}

func TestWorkersOpenOnlySharedPaths(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	require.NoError(t, os.Mkdir(p.path("shared"), 0o777))
	p.ok("run", "arange(9)", "-o", "shared/x.npy", "-o", "private.npy")
	require.NoError(t, os.Symlink("../private.npy", p.path("shared/link.npy")))
	p, _ = p.cluster(2, "--share", p.path("shared"))
	p.ok("wait", p.report("run", "x * 2", "x=shared/x.npy", "-o", "shared/y.npy", "--detach").Job)
	require.Equal(t, "72", p.value("y.sum()", "y=shared/y.npy"))
	p.fails(2, "nobody would fetch", "run", "1", "-o", "shared/link.npy", "--detach")
	p.fails(2, "nobody would fetch", "run", "1", "-o", "shared/../elsewhere.npy", "--detach")
}

func TestALostBlockNamesItsTensorAndWorker(t *testing.T) {
	t.Parallel()
	p, workers := newPlace(t).cluster(2)
	p.ok("run", "arange(10**7)", "-o", "@x")
	require.Zero(t, workers[1].End(syscall.SIGTERM))
	require.Regexp(t, `@x .* 1 \(down: worker `+workers[1].ID, p.ok("ls"))
	p.fails(1, "reading @x: its only copy is on a worker that is lost or down: worker "+workers[1].ID, "run", "x.sum()")
	p.worker("worker1")
	require.Equal(t, "49999995000000", p.value("x.sum()"))
}

func testDurable(p place, durable string) {
	p, workers := p.cluster(2, "--durable", durable)
	p.ok("run", "arange(10**7)", "-o", "@x", "-o", "@gone")
	p.ok("rm", "@gone")
	require.Regexp(p.t, `@x .* 2\n`, p.ok("ls"))
	workers.Kill()
	for _, w := range workers {
		require.NoError(p.t, os.RemoveAll(w.Store))
	}
	p, _ = p.cluster(1, "--durable", durable, "--repair-after", "0") // so that the durable copy stays the only one
	require.NotContains(p.t, p.ok("ls"), "@gone")
	require.Equal(p.t, "49999995000000", p.value("x.sum()"))
	p.ok("export", "@x", "x.npy")
	require.Equal(p.t, "9999999", p.value("x[-1]", "x=x.npy", "--server", ""))
	require.Contains(p.t, p.ok("verify"), "its durable copy is whole")
}

func TestADurableFolderOutlivesEveryWorkerAndNATS(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	testDurable(p, p.path("durable"))
}

func TestADurableCopyStandsInForADamagedBlock(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p, _ = p.cluster(1, "--durable", p.path("durable"))
	p.ok("run", "arange(10**5)", "-o", "@x")
	p.flip("worker0/clusters/*/tensors/*/0/*.vlog")
	require.Contains(t, p.ok("verify"), "1 with one copy left")
	require.Eventually(t, func() bool { return strings.Contains(p.Submit("verify").Stdout, " ok\n") }, time.Minute, 50*time.Millisecond,
		"the worker mends a block that it finds damaged")
	p.ok("run", "x", "-o", "@x")
	p.flip("worker0/clusters/*/tensors/*/0/*.vlog")
	require.Equal(t, "4999950000", p.value("x.sum()"))
	p.ok("run", "x", "-o", "@x")
	require.Contains(t, p.ok("verify"), " ok\n")
	p.flip("worker0/clusters/*/tensors/*/0/*.vlog")
	p.flip("durable/blocks/*/0")
	p.fails(1, "reading @x", "run", "x.sum()")
}

// TestTheComposeFilesWorkers starts the worker commands of docker-compose.yml as local processes, with its paths in the
// test's folder and its addresses on loopback.
func TestTheComposeFilesWorkers(t *testing.T) {
	t.Parallel()
	compose, err := rig.ReadCompose("../docker-compose.yml")
	require.NoError(t, err)
	p := newPlace(t)
	nats := startNATS(t, natsOptions(t, "secret"))
	for name, value := range compose.Services["worker"].Environment {
		local := map[string]string{"OUTCORE_SERVER": nats.ClientURL(), "OUTCORE_TOKEN": "secret", "OUTCORE_MEMORY": "128MiB"}[name]
		require.NotEmpty(t, local, "%s=%s", name, value)
		p = p.with(name + "=" + local)
	}
	for i, service := range []string{"worker", "worker", "gpu-worker"} {
		command := compose.Services[service].Command
		require.Equal(t, "worker", command[0])
		local := strings.NewReplacer("/durable", p.path("durable"), "0.0.0.0:8222", "127.0.0.1:0").Replace(strings.Join(command[1:], "\n"))
		status, _ := get(t, http.DefaultClient, "GET", p.worker(fmt.Sprint("replica", i), strings.Split(local, "\n")...).URL+"/healthz", "")
		require.Equal(t, http.StatusOK, status)
	}
	require.Equal(t, 4, strings.Count(p.ok(compose.Services["submit"].Command...), "\n"))
	require.Len(t, p.report("run", "arange(10**7)", "-o", "@x").Summary.Workers, 3)
}
