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

func onHostBuild(t *testing.T) place {
	if !strings.Contains(needs(t, "OUTCORE_GPU_LIBRARY", "the host build"), "_host") {
		t.Skip("only the host build simulates faults")
	}
	return newPlace(t)
}

func TestAWrongCardIsRefusedOrLeftAlone(t *testing.T) {
	t.Parallel()
	const large = `sort(random.normal(size=7 * 10**7, dtype="f4", seed=1))[::10**7]`
	p := onHostBuild(t).with("OUTCORE_GPU_HOST_AUTO=1")
	require.Regexp(t, `on the \w+.*: host build sorts at .*B/s with its transfers, and 2 threads at`, p.ok("explain", large, "--threads", "2"))
	wrong := p.with("OUTCORE_GPU_HOST_CORRUPT=1")
	wrong.fails(2, "self-test", "run", "1", "--device", "gpu")
	require.NotContains(t, wrong.Submit("run", "sort(arange(10**6))").Stderr, "self-test", "a small job opens no card")
	done := wrong.Submit("run", large)
	require.Contains(t, done.Stderr, "self-test")
	require.Equal(t, p.ok("run", large, "--device", "cpu"), done.Stdout)
}

func TestALaneIsSortedWholeOnTheCardOrElseByTheCPU(t *testing.T) {
	t.Parallel()
	p := onHostBuild(t).with("OUTCORE_MEMORY=128MiB", "OUTCORE_GPU_HOST_CARDS=2")
	p.ok("run", `random.normal(size=10**7, dtype="f4", seed=1)`, "-o", "@x")
	p.ok("run", "sort(x)", "-o", "cpu.npy")
	gpu := []string{"sort(x)", "-o", "gpu.npy", "--device", "gpu", "--gpu", "all"}
	require.Regexp(t, `sort on the card(?s:.*)scratch disk +0 B`, p.ok(append([]string{"explain"}, gpu...)...))
	for fault, onCard := range map[string]bool{"0": true, "9": false} {
		r := p.with("OUTCORE_GPU_HOST_FAULT=" + fault).report(append([]string{"run"}, gpu...)...)
		require.Equal(t, onCard, r.Summary.Devices["cpu"] == 0, "%v", r.Summary.Devices)
		require.Equal(t, p.digest("cpu.npy"), p.digest("gpu.npy"))
	}
	p.fails(2, "no usable GPU card 2", "run", "1", "--device", "gpu", "--gpu", "0,2")
}

func TestTheHostBuildIsNeverChosenAndAFaultFallsBackToTheCPU(t *testing.T) {
	t.Parallel()
	p, program := onHostBuild(t), "sort(x)"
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
