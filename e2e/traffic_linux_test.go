package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/rig"
)

type traffic struct {
	Summary struct {
		Read  int64 `json:"bytes_read"`
		Moved int64 `json:"bytes_moved"`
	}
}

// reads runs a job, and returns the bytes that its summary says it read, and those that the kernel says it did.
func (p place) reads(args ...string) (summary, kernel int64) {
	submit := p.Command("submit", append([]string{"run", "--json"}, args...)...)
	shell := exec.Command("sh", append([]string{"-c", `"$@" && cat /proc/$$/io >&2`, "sh"}, submit.Args...)...)
	shell.Dir, shell.Env = submit.Dir, submit.Env
	done := rig.Begin(shell)()
	_, counts, found := strings.Cut(done.Stderr, "rchar:")
	if !found && strings.Contains(done.Stderr, "/io") {
		p.t.Skip("this kernel does not count a process's reads")
	}
	var report traffic
	require.NoError(p.t, done.JSON(&report))
	_, err := fmt.Sscan(counts, &kernel)
	require.NoError(p.t, err)
	return report.Summary.Read, kernel
}

func TestTheSummaryCountsWhatTheKernelDelivered(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.ok("run", "x = random.integers(0, 9, (3000, 4000), dtype='int32'); y = x; z = x", "-o", "x=x.npy", "-o", "y=x.zarr", "-o", "z=@x")
	for name, args := range map[string][]string{
		"gaps":              {"x[:, ::7].sum()", "x=x.npy"},
		"compressed chunks": {"x.sum()", "x=x.zarr"},
		"checksummed pages": {"x[:, 5].sum()"},
		"spills":            {"sort(x, axis=None)", "x=x.npy", "-o", "sorted.npy"},
	} {
		summary, kernel := p.reads(args...)
		require.Greater(t, summary, int64(4<<20), name)
		require.InDelta(t, kernel, summary, 512<<10, name)
	}
}

func TestTheSummaryCountsWhatOtherWorkersRead(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	workers, onCluster, err := p.Cluster(2)
	require.NoError(t, err)
	defer workers.Kill()
	p = place{onCluster, t}
	const bytes = 4000 * 4000 * 4
	p.ok("run", "random.integers(0, 9, (4000, 4000), dtype='int32')", "-o", "@x")
	var report traffic
	p.json(&report, "run", "x[:, ::40]", "-o", "out.npy")
	require.Greater(t, report.Summary.Moved, int64(0))
	require.InEpsilon(t, bytes, report.Summary.Read, 0.1, "every page is read, though a fortieth of it travels")
}
