package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func onGPU(r report) (tasks int64) {
	for device, count := range r.Summary.Devices {
		if strings.HasPrefix(device, "gpu") {
			tasks += count
		}
	}
	return tasks
}

func TestEachKernelRunsOnTheGPUAndGivesTheSameBytes(t *testing.T) {
	t.Parallel()
	needs(t, "OUTCORE_GPU_LIBRARY", "a build of the GPU library")
	p := newPlace(t)
	p.ok("run", "random.normal(size=(2000, 1500), dtype='f4', seed=1)", "-o", "@x")
	for _, program := range []string{"pad(x, 9, 'reflect')", "repeat(x, 2, 1)", "x[::-1, 1::2]", "argsort(x)", "sort(x, None)", "topk(x, 9, None)[1]"} {
		require.Zero(t, onGPU(p.report("run", program, "-o", "cpu.npy", "--device", "cpu")))
		require.Positive(t, onGPU(p.report("run", program, "-o", "gpu.npy", "--device", "gpu", "--gpu-memory", "96MiB")), program)
		require.Equal(t, p.digest("cpu.npy"), p.digest("gpu.npy"), program)
	}
	require.Contains(t, p.ok("explain", "sort(x)", "--device", "gpu"), " gpu ")
}

func TestTheHostBuildIsNeverChosenAndAFaultFallsBackToTheCPU(t *testing.T) {
	t.Parallel()
	if !strings.Contains(needs(t, "OUTCORE_GPU_LIBRARY", "the host build"), "_host") {
		t.Skip("only the host build simulates faults")
	}
	p, program := newPlace(t), "sort(x)"
	p.ok("run", "random.normal(size=(2000, 4000), seed=1)", "-o", "@x")
	require.Zero(t, onGPU(p.report("run", program, "-o", "auto.npy")))
	r := p.with("OUTCORE_GPU_HOST_FAULT=3").report("run", program, "-o", "faulty.npy", "--device", "gpu", "--threads", "1")
	require.Positive(t, r.Summary.Devices["cpu"])
	require.Positive(t, onGPU(r))
	require.Equal(t, p.digest("auto.npy"), p.digest("faulty.npy"))
}

func TestACPUWorkerAndAGPUWorkerShareASort(t *testing.T) {
	t.Parallel()
	needs(t, "OUTCORE_GPU_LIBRARY", "a build of the GPU library")
	p, _ := newPlace(t).cluster(1, "--device", "cpu")
	p.fails(2, "no worker in the cluster has a GPU", "run", "1", "--device", "gpu")
	accelerated := p.worker("accelerated", "--device", "gpu")
	r := p.report("run", longSort, "-o", "out.npy")
	require.Len(t, r.Summary.Workers, 2)
	require.Positive(t, onGPU(r))
	require.Equal(t, undisturbed(t), p.digest("out.npy"))
	r = p.report("run", "sort(arange(9)[::-1])", "--device", "gpu")
	require.Equal(t, map[string]int64{accelerated.ID: 1}, r.Summary.Workers)
}
