package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/base/host"
	"outcore/internal/cluster/client"
	"outcore/internal/testkit/rig"
)

// paused starts a command, and stops it once files match a pattern. It polls, so the files have to stay until the job
// ends, as a partition's pieces do; a sample's are gone within milliseconds.
func (p place) paused(pattern string, args ...string) (*exec.Cmd, func() rig.Outcome) {
	command := p.Command("submit", args...)
	wait := rig.Begin(command)
	hung := time.AfterFunc(p.Patience, func() { proceed(command, syscall.SIGQUIT) })
	p.t.Cleanup(func() {
		hung.Stop()
		_ = command.Process.Kill()
	})
	p.eventually("there is "+pattern, func() bool { return len(p.files(pattern)) > 0 })
	require.NoError(p.t, command.Process.Signal(syscall.SIGSTOP))
	return command, wait
}

func proceed(command *exec.Cmd, signals ...syscall.Signal) {
	for _, signal := range append(signals, syscall.SIGCONT) {
		_ = command.Process.Signal(signal)
	}
}

// midSort is a piece that the partition stage of longSort spills when it is well under way.
const midSort = "2/3"

func (p place) lastJob() report {
	var listed struct{ Jobs []report }
	p.json(&listed, "jobs")
	return listed.Jobs[len(listed.Jobs)-1]
}

func TestASortResumesFromItsFinishedTasks(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		signal        syscall.Signal
		output, until string
	}{
		"interrupted in its partition":   {syscall.SIGINT, "out.npy", "store/scratch/*/" + midSort},
		"killed in its partition":        {syscall.SIGKILL, "out.npy", "store/scratch/*/" + midSort},
		"killed while it writes a store": {syscall.SIGKILL, "@out", "store/tensors/*/*/*.vlog"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			whole := p.report("run", longSort, "-o", "whole.npy").Summary.Tasks
			command, wait := p.paused(test.until, "run", longSort, "-o", test.output)
			proceed(command, test.signal)
			done, job := wait(), p.lastJob()
			if test.signal == syscall.SIGINT {
				require.Equal(t, 130, done.Status)
				require.Contains(t, done.Stderr, "submit resume "+job.Job)
			}
			require.Equal(t, "interrupted", job.State)
			require.Greater(t, job.Disk, int64(1<<20))
			require.NoFileExists(t, p.path("out.npy"))
			require.Less(t, p.report("resume", job.Job).Summary.Tasks-job.Summary.Tasks, whole-2)
			if test.output == "@out" {
				p.ok("export", "@out", "out.npy")
			}
			require.Equal(t, undisturbed(t), p.digest("out.npy"))
			require.Empty(t, p.files("store/scratch/*"))
		})
	}
}

// A smaller budget in the record stands for a build that plans differently: it changes every tile and block.
func TestAJobThatIsPlannedDifferentlyBeginsAgain(t *testing.T) {
	t.Parallel()
	for output, until := range map[string]string{"@out": "store/tensors/*/*/*.vlog", "out.zarr": ".outcore-*/c/*", "out.npy": "store/scratch/*/" + midSort} {
		p := newPlace(t)
		command, wait := p.paused(until, "run", "y = "+longSort+"; y[y >= 0]", "-o", output)
		proceed(command, syscall.SIGKILL)
		wait()
		id := p.lastJob().Job
		path := p.path("store/catalog/job", id+".json")
		record, err := os.ReadFile(path)
		require.NoError(t, err)
		record = regexp.MustCompile(`"budget":\d+`).ReplaceAll(record, []byte(`"budget":12000000`))
		record = regexp.MustCompile(`"facts":\[\d+`).ReplaceAll(record, []byte(`"facts":[5`))
		require.NoError(t, os.WriteFile(path, record, 0o666))
		done := p.Submit("resume", id)
		require.NoError(t, done.Err())
		require.Contains(t, done.Stderr, "begins again")
		p.ok("run", "x", "x="+output, "-o", "copy.npy")
		require.Equal(t, undisturbed(t), p.digest("copy.npy"), output)
		require.LessOrEqual(t, len(p.files("store/tensors/*")), 1)
		require.Empty(t, p.files(".outcore-*"))
	}
}

func TestResumingALargeWriteKeepsTheBudget(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	command := p.Command("submit", "run", "arange(6 * 10**7)", "-o", "@x", "--threads", "1")
	wait := rig.Begin(command)
	p.eventually("half is written", func() bool { return host.Usage(p.path("store/tensors")) > 200<<20 })
	proceed(command, syscall.SIGKILL)
	wait()
	id := p.lastJob().Job
	w := p.Command("submit", "resume", id)
	resumed, peak := rig.Begin(w), make(chan int64)
	go func() { // the child's own count starts from that of this process
		var most int64
		for now := int64(1); now > 0; time.Sleep(time.Millisecond) {
			now = rig.PeakOf(w.Process.Pid)
			most = max(most, now)
		}
		peak <- most
	}()
	require.NoError(t, resumed().Err())
	if most := <-peak; !rig.Raced() {
		require.LessOrEqual(t, most, int64(128<<20))
	}
	require.Equal(t, "True", p.value("all(x == arange(6 * 10**7))"))
	var length int64
	for _, log := range p.files("store/tensors/*/*/*.vlog") {
		info, err := os.Stat(p.path(log))
		require.NoError(t, err)
		length += info.Size()
	}
	require.InEpsilon(t, 48e7, length, 0.1)
}

func TestAClusterPausesAnInterruptedJob(t *testing.T) {
	t.Parallel()
	p, workers := newPlace(t).cluster(1)
	command, wait := p.paused("worker0/clusters/*/scratch/*/"+midSort, "run", longSort, "-o", "out.npy")
	proceed(command, syscall.SIGINT)
	require.Equal(t, 130, wait().Status)
	p.eventually("the worker lets go", func() bool { return metric(t, workers[0], "outcore_jobs") == 0 })
	job, before := p.lastJob(), metric(t, workers[0], "outcore_tasks_done_total")
	require.Equal(t, "interrupted", job.State)
	require.Positive(t, job.Disk)
	p.ok("resume", job.Job)
	require.Equal(t, undisturbed(t), p.digest("out.npy"))
	resumed := metric(t, workers[0], "outcore_tasks_done_total") - before
	require.Less(t, int64(resumed), p.report("run", longSort, "-o", "@again").Summary.Tasks-2)
}

func TestCancelExpiryAndARerunFreeAnInterruptedJob(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	for _, free := range []func(id string){
		func(id string) { p.ok("cancel", id) },
		func(string) { p.ok("run", "1", "-o", "out.npy") },
		func(id string) {
			path := p.path("store/catalog/job", id+".json")
			record, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, regexp.MustCompile(`"updated":"\d{4}`).ReplaceAll(record, []byte(`"updated":"2001`)), 0o666))
			p.ok("ls")
		},
	} {
		command, wait := p.paused(".outcore-*", "run", longSort, "-o", "out.npy", "--scratch", "elsewhere")
		proceed(command, syscall.SIGKILL)
		wait()
		id := p.lastJob().Job
		require.NotEmpty(t, p.files("elsewhere/*/"+midSort))
		free(id)
		require.Equal(t, "cancelled", p.report("status", id).State)
		require.Empty(t, slices.Concat(p.files(".outcore-*"), p.files("elsewhere/*"), p.files("store/scratch/*")))
	}
}

func TestAJobKeepsItsVersionWhileOtherCommandsUseTheStore(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.ok("run", longInput, "-o", "@x")
	command, wait := p.paused("store/scratch/*/2/0", "run", "y = argsort(x); z = x * 1", "-o", "y=out.npy", "-o", "z=@z")
	p.ok("run", "x[:5]", "-o", "@x")
	p.ok("rm", "@x")
	require.Equal(t, "running", p.lastRunning())
	require.NotEmpty(t, p.files("store/tensors/*"))
	proceed(command)
	require.NoError(t, wait().Err())
	require.Equal(t, undisturbed(t), p.digest("out.npy"))
	require.Equal(t, "True", p.value("all(z == "+longInput+")"))
	require.Len(t, p.files("store/tensors/*"), 1)
}

func (p place) lastRunning() string {
	return regexp.MustCompile(`running|interrupted`).FindString(p.ok("jobs"))
}

func TestASourceThatChangesFailsTheJob(t *testing.T) {
	t.Parallel()
	rewrite := func(path string) error {
		data, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(path, data, 0o666))
	}
	for _, test := range []struct {
		source, part string
		change       func(path string) error
	}{
		{"x.npy", "x.npy", rewrite}, {"x.zarr", "x.zarr/c/5", rewrite}, {"x.zarr", "x.zarr/c/5", os.Remove}, {"x.zarr", "x.zarr/c", os.RemoveAll},
	} {
		p := newPlace(t)
		p.ok("run", longInput, "-o", test.source, "--chunk", "400000")
		command, wait := p.paused("store/scratch/*/2/0", "run", "y = "+longSort+"; z = x + y.max()", "x="+test.source, "-o", "y=out.npy", "-o", "z=@z")
		require.NoError(t, test.change(p.path(test.part)))
		proceed(command)
		done := wait()
		require.Equal(t, 1, done.Status, test.part)
		require.Contains(t, done.Stderr, "has changed since the job began")
		require.Empty(t, p.files("*out*"))
	}
}

func TestADamagedSpillIsComputedAgain(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	command, wait := p.paused("store/scratch/*/"+midSort, "run", longSort, "-o", "out.npy", "--threads", "1")
	pieces := p.files("store/scratch/*/2/[0-2]")
	p.flip(pieces[0])
	require.NoError(t, os.Truncate(p.path(pieces[1]), 1000))
	require.NoError(t, os.Remove(p.path(pieces[2])))
	proceed(command)
	require.NoError(t, wait().Err())
	require.Equal(t, undisturbed(t), p.digest("out.npy"))
}

func TestDamageToAStoredTensorIsAnErrorThatNamesIt(t *testing.T) {
	t.Parallel()
	flip := func(share int) func(path string, data []byte) error {
		return func(path string, data []byte) error {
			data[len(data)*share/100] ^= 4
			return os.WriteFile(path, data, 0o666)
		}
	}
	damages := []func(string, []byte) error{
		flip(1), flip(50), flip(98),
		func(path string, data []byte) error { return os.Truncate(path, int64(len(data)/2)) },
		func(path string, _ []byte) error { return os.Truncate(path, 0) },
		func(path string, _ []byte) error { return os.Remove(path) },
	}
	p := newPlace(t)
	p.ok("run", "arange(10**5)", "-o", "@x", "--chunk", "30000")
	for _, pattern := range []string{"tensors/*/0/*.vlog", "tensors/*/0/*.sst", "tensors/*/0/MANIFEST", "tensors/*/0/SEAL", "tensors/*/0/KEYREGISTRY", "catalog/version/*"} {
		path := p.path(p.files("store/" + pattern)[0])
		whole, err := os.ReadFile(path)
		require.NoError(t, err)
		for i, damage := range damages {
			require.NoError(t, damage(path, slices.Clone(whole)))
			done := p.Submit("run", "x.sum()")
			if done.Status == 0 { // the bit is in something that nothing reads
				require.Contains(t, done.Stdout, "4999950000", "%s, damage %d", pattern, i)
				require.False(t, strings.HasSuffix(pattern, "vlog"), "damage %d went unseen", i)
			} else {
				require.Regexp(t, `^submit: .*@x`, done.Stderr, "%s, damage %d", pattern, i)
				require.NotContains(t, done.Stderr, "goroutine ")
				p.fails(1, "tensor @x is damaged", "verify")
			}
			require.NoError(t, os.WriteFile(path, whole, 0o666))
		}
	}
	p.ok("verify")
}

func TestAFullDiskIsAMessage(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.smallDisk()
	p = p.with("OUTCORE_STORE=" + p.path("small/store"))
	p.ok("run", "arange(9)", "-o", "@x")
	p.fails(2, "the job needs 382 MiB", "run", "zeros(5 * 10**7)", "-o", "@x")
	p.fails(2, "--scratch", "run", "sort(arange(3 * 10**7))[-1]")
	require.Equal(t, "29999999", p.value("sort(arange(3 * 10**7))[-1]", "--scratch", "roomy"))

	for pattern, program := range map[string]string{
		"small/store/tensors/*/1/*.vlog": "random.normal(size=2 * 10**7)", "small/store/scratch/*/2/0": "argsort(random.normal(size=6 * 10**6))",
	} {
		command, wait := p.paused(pattern, "run", program, "-o", "@x")
		p.fillDisk()
		proceed(command)
		done := wait()
		require.Equal(t, 1, done.Status, done.Stderr)
		require.Contains(t, done.Stderr, "no space left on device")
		require.NoError(t, os.Remove(p.path("small/ballast")))
		require.Equal(t, "36", p.value("x.sum()"))
	}
	p.fillDisk()
	p.ok("rm", "@x")
	require.Empty(t, p.files("small/store/tensors/*"))
}

func TestAWorkerLevelsOffOverAThousandJobs(t *testing.T) {
	t.Parallel()
	p, workers := newPlace(t).cluster(1)
	session, err := client.Open(t.Context(), client.Options{Server: workers[0].Server, Memory: 1 << 34, Threads: 1})
	require.NoError(t, err)
	defer session.Close()
	run := func(jobs int) (levels []float64) {
		var clients sync.WaitGroup
		for c := range 4 {
			clients.Go(func() {
				for i := range jobs / 4 {
					request := client.Request{Program: "sort(arange(99))[arange(99) % 2 == 0]"}
					if i%10 == 0 {
						request.Outputs = []client.Destination{{Place: fmt.Sprint("@x", c)}}
					}
					j, err := session.Submit(t.Context(), request, false)
					if err == nil {
						_, err = session.Run(t.Context(), j)
					}
					if err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		clients.Wait()
		for _, name := range []string{"process_open_fds", "go_goroutines", "go_memstats_next_gc_bytes"} {
			levels = append(levels, metric(t, workers[0], name))
		}
		return append(levels, float64(len(p.files("worker0/clusters/*/*/*"))))
	}
	early, late := run(200), run(map[bool]int{true: 200, false: 800}[testing.Short()])
	for i, slack := range []float64{10, 20, 32 << 20, 2} {
		require.Less(t, late[i], early[i]+slack, "measure %d", i)
	}
}

func TestTheGoldenStoreOpens(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	require.NoError(t, os.CopyFS(p.path("store"), os.DirFS("testdata/store-format-1")))
	p.ok("verify")
	require.Equal(t, "True", p.value("all(grid == arange(35).reshape(5, 7)) & all(x == [1 + 2j, -3j]) & (half == 1.5) & (none.shape[1] == 3)", "x=@größe/ü"))
	require.Regexp(t, `@grid +int16 +\(5, 7\).*\n@größe/ü +complex64.*\n@half +bfloat16 +\(\).*\n@none +bool +\(0, 3\)`, p.ok("ls"))

	manifest := p.path(p.files("store/catalog/version/*")[0])
	data, err := os.ReadFile(manifest)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(manifest, []byte(strings.Replace(string(data), `"format":1`, `"format":2`, 1)), 0o666))
	p.fails(1, "format 2, and this outcore reads up to format 1", "verify")
	require.NoError(t, os.WriteFile(p.path("store/OUTCORE"), []byte("outcore store, format 2\n"), 0o666))
	p.fails(2, "format 2, and this outcore reads up to format 1", "ls")
}
