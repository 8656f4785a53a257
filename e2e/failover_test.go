package e2e

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/wire"
	"outcore/internal/testkit/rig"
)

// longSort is an external sort with ties, and with more tasks in its long stages than a scene has workers.
const (
	longInput = "random.integers(10**6, size=9 * 10**6, seed=1)"
	longSort  = "argsort(" + longInput + ")"
)

var (
	reference     string
	referenceOnce sync.Once
)

// undisturbed returns the digest of longSort's result from a command on its own.
func undisturbed(t *testing.T) string {
	referenceOnce.Do(func() {
		p := newPlace(t)
		p.ok("run", longSort, "-o", "out.npy")
		reference = p.digest("out.npy")
	})
	return reference
}

func natsOptions(t *testing.T, token string) *server.Options {
	return &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, Authorization: token}
}

func startNATS(t *testing.T, options *server.Options) *server.Server {
	s, err := server.NewServer(options)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	require.True(t, s.ReadyForConnections(time.Minute))
	return s
}

// scene is three workers on NATS servers of the test's own, so that any worker can be killed.
type scene struct {
	place
	workers rig.Cluster
	bus     *wire.Bus
	stopped *atomic.Pointer[time.Time] // when disturb stopped its victim
}

func newScene(t *testing.T, urls string, flags ...string) scene {
	s := scene{place: newPlace(t).with("OUTCORE_SERVER=" + urls), stopped: new(atomic.Pointer[time.Time])}
	for i := range 3 {
		s.workers = append(s.workers, s.worker(fmt.Sprint("worker", i), flags...))
	}
	var err error
	s.bus, err = wire.Connect(urls, wire.Access{})
	require.NoError(t, err)
	t.Cleanup(s.bus.Conn.Close)
	return s
}

// disturb runs a program that has longSort's result, and calls do once a worker has spilled its first run. The job is
// then sure to be unfinished, because do runs while that worker is stopped.
func (s scene) disturb(program string, victim *rig.Worker, do func()) {
	stop := sync.OnceFunc(func() {
		victim.Signal(syscall.SIGSTOP)
		s.stopped.Store(new(time.Now()))
	})
	_, err := wire.Listen(s.bus, wire.SubjectResults, func(r wire.Result) {
		if r.Worker == victim.ID && r.Written > 1<<20 {
			stop()
		}
	})
	require.NoError(s.t, err)
	require.NoError(s.t, s.bus.Conn.Flush())
	id := s.report("run", program, "-o", "@out", "--detach").Job
	s.eventually("the victim has spilled a run", func() bool { return s.stopped.Load() != nil })
	require.Equal(s.t, "running", s.report("status", id).State)
	do()
	victim.Signal(syscall.SIGCONT)
	s.eventually("the client gets through", func() bool { return s.Submit("wait", id).Status != 2 })
	s.ok("wait", id)
	s.ok("export", "@out", "out.npy")
	require.Equal(s.t, undisturbed(s.t), s.digest("out.npy"))
}

// logTakeover reports how long it is until the tasks of a killed worker are running elsewhere, which a task with a
// later epoch or a lost piece shows.
func (s scene) logTakeover(victim *rig.Worker) {
	killed := *s.stopped.Load()
	var moved atomic.Bool
	_, err := wire.Listen(s.bus, wire.SubjectTasks("*"), func(task wire.Task) {
		if time.Since(killed) > wire.TTL/2 && (task.Epoch > 1 || task.Moves > 0) {
			moved.Store(true)
		}
	})
	require.NoError(s.t, err)
	s.eventually("its tasks are sent to others", moved.Load)
	s.t.Logf("the tasks of worker %s ran elsewhere after %.1f s", victim.ID, time.Since(killed).Seconds())
}

// byRole returns the scheduler, or a worker that is not.
func (s scene) byRole(scheduler bool) (found *rig.Worker) {
	s.eventually("there is a scheduler", func() bool {
		leaders := 0
		for _, w := range s.workers {
			leads := metric(s.t, w, "outcore_scheduler") == 1
			if leaders += map[bool]int{true: 1}[leads]; leads == scheduler {
				found = w
			}
		}
		return leaders == 1
	})
	return found
}

func loneScene(t *testing.T, flags ...string) scene {
	t.Parallel()
	return newScene(t, startNATS(t, natsOptions(t, "")).ClientURL(), flags...)
}

func TestASortSurvives(t *testing.T) {
	t.Parallel()
	for role, scheduler := range map[string]bool{"a worker": false, "the scheduler": true} {
		t.Run("SIGKILL of "+role, func(t *testing.T) {
			s := loneScene(t)
			victim := s.byRole(scheduler)
			s.disturb(longSort, victim, func() {
				victim.End(syscall.SIGKILL)
				s.logTakeover(victim)
			})
		})
		t.Run(role+" paused past its lease", func(t *testing.T) {
			s := loneScene(t)
			victim := s.byRole(scheduler)
			s.disturb(longSort, victim, func() {
				s.eventually("the others go on without it", func() bool {
					listed := s.ok("workers")
					return !strings.Contains(listed, victim.ID) && strings.Contains(listed, "scheduler")
				})
			})
		})
	}
	t.Run("a worker draining", func(t *testing.T) {
		s := loneScene(t)
		victim := s.byRole(true)
		s.disturb(longSort, victim, func() {
			victim.Signal(syscall.SIGTERM)
			require.Zero(t, victim.End(syscall.SIGCONT))
		})
	})
	t.Run("a worker joining", func(t *testing.T) {
		s := loneScene(t)
		var late *rig.Worker
		s.disturb(longSort, s.byRole(false), func() {
			late = s.worker("late")
			s.eventually("it has taken the job up", func() bool { return metric(t, late, "outcore_jobs") == 1 })
		})
		require.Positive(t, metric(t, late, "outcore_tasks_done_total"))
	})
	t.Run("the loss of a worker's folder with a durable copy", func(t *testing.T) {
		s := loneScene(t, "--durable", t.TempDir())
		s.ok("run", longInput, "-o", "@x")
		victim := s.byRole(false)
		s.disturb("argsort(x)", victim, func() {
			victim.End(syscall.SIGKILL)
			require.NoError(t, os.RemoveAll(victim.Store))
		})
	})
	t.Run("a restart of NATS", func(t *testing.T) {
		t.Parallel()
		options := natsOptions(t, "")
		nats := startNATS(t, options)
		s := newScene(t, nats.ClientURL())
		s.disturb(longSort, s.byRole(false), func() {
			nats.Shutdown()
			nats.WaitForShutdown()
			startNATS(t, options.Clone()) // which now has the port that was chosen
		})
	})
	t.Run("the loss of one of three NATS nodes", func(t *testing.T) {
		t.Parallel()
		nodes, urls := startNATSCluster(t)
		s := newScene(t, urls)
		s.disturb(longSort, s.byRole(false), func() {
			for _, node := range nodes {
				if node.JetStreamIsStreamLeader("$G", "KV_outcore-records") {
					node.Shutdown()
					return
				}
			}
			t.Fatal("no node leads the records")
		})
	})
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func startNATSCluster(t *testing.T) (nodes []*server.Server, urls string) {
	var routes []*url.URL
	for range 3 {
		routes = append(routes, &url.URL{Scheme: "nats", Host: freeAddress(t)})
	}
	for i, route := range routes {
		options, port := natsOptions(t, ""), int(netip.MustParseAddrPort(route.Host).Port())
		options.ServerName, options.Routes, options.Cluster = fmt.Sprint("node", i), routes, server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}
		nodes = append(nodes, startNATS(t, options))
		urls += "," + nodes[i].ClientURL()
	}
	return nodes, urls[1:]
}
