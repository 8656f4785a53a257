package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/rig"
)

// TestTheBudgetHolds gives a worker with the least budget several jobs at once, each on more data than it may hold.
func TestTheBudgetHolds(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || rig.Raced() {
		t.Skip("the budget is kept on Linux, without the race detector")
	}
	p := newPlace(t)
	w := p.worker("worker", "--listen", "127.0.0.1:0", "--threads", "2", "--share", p.Dir)
	p = p.with("OUTCORE_SERVER=" + w.Server)
	places := []string{"@x", "x.npy", "x.zarr", "x.arrow", "x.safetensors"}
	for _, place := range places {
		p.ok("run", "random.integers(1000, size=(4500, 4000), seed=1) / 2", "-o", place)
	}
	var jobs sync.WaitGroup
	for i, program := range []string{
		"pad(x, 99, 'wrap').T", "sort(x, None)[::9]", "argsort(x, 0)[::9]", "topk(x, 10**6, None)[1]", "x[x > 400]",
		"cumsum(x, 0)[::9]", "nanpercentile(x, 9, 0)", "x[:300] @ x[:300].T", "take(x, arange(10**6) * 17)", "(x - x.mean(0)).std(1)",
	} {
		jobs.Go(func() {
			assert.NoError(t, p.Submit("run", program, "x="+places[i%len(places)], "-o", strings.Replace(places[(i+1)%len(places)], "x", fmt.Sprint("y", i), 1)).Err(), program)
		})
	}
	jobs.Wait()
	t.Logf("the peak is %d MiB", w.Peak()>>20)
	require.LessOrEqual(t, w.Peak(), int64(128<<20))
}
