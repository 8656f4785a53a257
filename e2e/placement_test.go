package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/rig"
)

const (
	spread      = `random.uniform(size=4 * 10**7, dtype="float32", seed=1)`
	spreadBytes = 160e6
)

// allocated returns the disk that a worker's blocks take.
func allocated(w *rig.Worker) (bytes float64) {
	logs, _ := filepath.Glob(w.Store + "/clusters/*/tensors/*/*/*.vlog")
	for _, log := range logs {
		if info, err := os.Stat(log); err == nil {
			bytes += 512 * float64(info.Sys().(*syscall.Stat_t).Blocks)
		}
	}
	return bytes
}

func (p place) requireSpreadIsWhole() {
	require.Equal(p.t, "True", p.value("all(x == "+spread+")"))
	require.NotContains(p.t, p.ok("verify"), "durable")
}

func TestRebalancingFillsANewWorkerAndRetiringEmptiesOne(t *testing.T) {
	t.Parallel()
	p, workers := newPlace(t).cluster(2)
	p.ok("run", spread, "-o", "@x")
	p.fails(2, "hosts the cluster's NATS", "retire", workers[0].ID)
	p.fails(2, "there is no worker", "retire", "../x")
	p.fails(2, "is not retiring", "retire", "--cancel", workers[1].ID)
	p.fails(2, "only a cluster", "rebalance", "--server", "")

	workers = append(workers, p.worker("new"))
	p.ok("rebalance")
	for _, w := range workers {
		require.InEpsilon(t, spreadBytes/3, allocated(w), 0.4)
	}
	beside := p.report("run", "sort(x)", "-o", "@sorted", "--detach").Job
	p.ok("retire", workers[1].ID)
	<-workers[1].Ended()
	require.Zero(t, workers[1].End(syscall.SIGKILL))
	require.Zero(t, allocated(workers[1]))
	p.ok("wait", beside)
	require.Equal(t, "True", p.value("all(sorted == sort(x))"))
	p.requireSpreadIsWhole()
}

func TestRetiringSurvivesAKillAtAnyTime(t *testing.T) {
	t.Parallel()
	p, workers := newPlace(t).cluster(2)
	p.ok("run", spread, "-o", "@x")
	taker := p.worker("taker")
	p.ok("retire", workers[1].ID, "--detach")
	for turn, ended := 0, false; !ended; turn++ {
		require.Less(t, turn, 60)
		p.eventually("blocks are on their way, or the worker has left", func() bool {
			select {
			case <-workers[1].Ended():
				ended = true
			default:
			}
			return ended || allocated(workers[1]) == 0 || len(p.files("*/clusters/*/tensors/.incoming")) > 0
		})
		time.Sleep(time.Duration(turn) * 40 * time.Millisecond)
		if turn%2 == 0 {
			taker.End(syscall.SIGKILL)
			taker = p.worker("taker")
		} else if allocated(workers[1]) > 0 && workers[1].End(syscall.SIGKILL) != 0 {
			workers[1] = p.worker("worker1")
		}
	}
	require.NoError(t, os.RemoveAll(workers[1].Store))
	p.requireSpreadIsWhole()
}

func TestLostAndDamagedCopiesAreMadeAgainUnasked(t *testing.T) {
	t.Parallel()
	p, workers := newPlace(t).cluster(2, "--durable", "durable", "--repair-after", "1s")
	p.ok("run", spread, "-o", "@x")
	p.flip("worker0/clusters/*/tensors/*/0/000001.vlog")
	workers[1].End(syscall.SIGKILL)
	p.eventually("every block has both its copies", func() bool {
		verdict := p.Submit("verify")
		return allocated(workers[0]) > spreadBytes && verdict.Status == 0 && !strings.Contains(verdict.Stdout+verdict.Stderr, "durable")
	})
	require.NoError(t, os.RemoveAll(p.path("durable/blocks")))
	require.Equal(t, "True", p.value("all(x == "+spread+")"))
}
