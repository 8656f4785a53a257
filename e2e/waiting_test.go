package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/rig"
)

// begin starts a command, and returns once it has written a message.
func (p place) begin(message, name string, args ...string) *exec.Cmd {
	log, err := os.CreateTemp(p.Dir, "log")
	require.NoError(p.t, err)
	defer log.Close()
	command := p.Command(name, args...)
	command.Stderr = log
	require.NoError(p.t, command.Start())
	p.t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	p.eventually(name+" says "+message, func() bool {
		text, _ := os.ReadFile(log.Name())
		return strings.Contains(string(text), message)
	})
	return command
}

func TestWorkersAndClientsWaitForNATS(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	p := newPlace(t).with("OUTCORE_SERVER=nats://"+address, "OUTCORE_TOKEN=right")
	p.begin("waiting for NATS", "worker", "--store", "early")
	impatient := p.begin("waiting for NATS", "worker", "--store", "impatient")
	require.NoError(t, impatient.Process.Signal(syscall.SIGTERM))
	require.NoError(t, impatient.Wait())
	client := p.begin("waiting up to 10s for the cluster", "submit", "run", "arange(3)", "-o", "@x")
	p.worker("first", "--listen", address)
	require.NoError(t, client.Wait())
	p.eventually("the early worker joins", func() bool { return strings.Count(p.ok("workers"), "\n") == 3 })

	_, err := p.with("OUTCORE_TOKEN=wrong").Worker("stranger")
	require.ErrorContains(t, err, "status 2")
	require.ErrorContains(t, err, "missing or wrong")
	done := p.with("OUTCORE_TOKEN=wrong").Submit("ls")
	require.Equal(t, 2, done.Status)
	require.NotContains(t, done.Stderr, "waiting")
}

func TestAClientGivesUpAndSaysWhatItWaitedFor(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	nothing := rig.Begin(p.Command("submit", "ls", "--quiet", "--server", freeAddress(t)))
	p.fails(2, "no worker has joined", "ls", "--server", startNATS(t, natsOptions(t, "")).ClientURL())
	require.Equal(t, 2, nothing().Status)
	require.Contains(t, nothing().Stderr, "no servers available")
}

func TestAServerWithoutJetStreamIsRefused(t *testing.T) {
	t.Parallel()
	options := natsOptions(t, "")
	options.JetStream = false
	_, err := newPlace(t).Worker("worker", "--server", startNATS(t, options).ClientURL())
	require.ErrorContains(t, err, "needs JetStream")
}

func health(t *testing.T, w *rig.Worker) int {
	status, _ := get(t, http.DefaultClient, "GET", w.URL+"/healthz", "")
	return status
}

func TestAWorkerOutlivesAServerThatRefusesItsToken(t *testing.T) {
	t.Parallel()
	options := natsOptions(t, "right")
	nats := startNATS(t, options)
	p := newPlace(t).with("OUTCORE_SERVER="+nats.ClientURL(), "OUTCORE_TOKEN=right")
	w := p.worker("worker")
	restart := func(token string) {
		nats.Shutdown()
		nats.WaitForShutdown()
		options = options.Clone()
		options.Authorization = token
		nats = startNATS(t, options)
	}
	restart("other")
	p.eventually("it says what is wrong", func() bool {
		return strings.Contains(w.Log(), "missing or wrong") && health(t, w) == http.StatusServiceUnavailable
	})
	restart("right")
	require.Equal(t, "3", p.value("arange(3).sum()"))
	require.Equal(t, http.StatusOK, health(t, w))
}

// smallDisk mounts a filesystem of 200 MB as the folder "small", or skips the test.
func (p place) smallDisk() {
	require.NoError(p.t, os.Mkdir(p.path("small"), 0o777))
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", p.path("small")).CombinedOutput(); err != nil {
		p.t.Skipf("this machine does not allow a small filesystem: %v: %s", err, out)
	}
	p.t.Cleanup(func() { _ = exec.Command("umount", "-l", p.path("small")).Run() }) // removing the folder reports a failure
}

// fillDisk takes all that is free of the small disk.
func (p place) fillDisk() {
	require.Error(p.t, exec.Command("dd", "if=/dev/zero", "of="+p.path("small/ballast"), "bs=4k", "oflag=append", "conv=notrunc").Run())
}

func TestNATSRecoversFromAFullDisk(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.smallDisk()
	first := p.worker("small/first", "--listen", "127.0.0.1:0")
	p = p.with("OUTCORE_SERVER=" + first.Server)
	p.ok("run", "arange(9)", "-o", "@x", "-o", "@y")
	long := "arange(3).sum() # " + strings.Repeat("more than the rest of a page ", 500)

	p.fillDisk()
	require.NoError(t, os.Rename(p.path("small/first/nats/reserve"), p.path("small/spent")))
	waiting := rig.Begin(p.Command("submit", "run", long))
	p.eventually("it is unhealthy", func() bool { return health(t, first) == http.StatusServiceUnavailable })
	p.eventually("it says why", func() bool { return strings.Contains(first.Log(), "no space left on device") })
	require.Contains(t, p.ok("ls"), "@y")
	require.NoError(t, os.Remove(p.path("small/ballast")))
	require.NoError(t, waiting().Err())
	require.Equal(t, http.StatusOK, health(t, first))

	p.eventually("it has a reserve again", func() bool { return len(p.files("small/first/nats/reserve")) == 1 })
	p.fillDisk()
	require.Equal(t, "3", p.value(long), "the reserve makes room")
	p.ok("rm", "@y")
	require.NotContains(t, p.ok("ls"), "@y")
	require.Equal(t, "36", p.value("x.sum()"))
}

func TestDeletedRecordsStayDeletedAfterAKill(t *testing.T) {
	t.Parallel()
	p, workers := newPlace(t).cluster(1)
	p.ok("run", "arange(3)", "-o", "@x", "-o", "@gone")
	p.ok("run", "arange(4)", "-o", "@gone")
	p.ok("rm", "@gone")
	id := p.report("run", "random.normal(size=10**12).sum()", "-o", "@x", "--detach").Job
	p.ok("cancel", id)
	workers.Kill()
	p, _ = p.cluster(1)
	require.NotContains(t, p.ok("ls"), "@gone")
	require.Equal(t, "cancelled", p.report("status", id).State)
	require.Equal(t, "3", p.value("x.sum()"))
}
