package e2e

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"outcore/internal/testkit/files"
	"outcore/internal/testkit/rig"
)

// onFiles are the system calls that read, write or rename files. Those that take a descriptor count only for a file of
// the test's.
var onFiles = map[uint64]bool{
	unix.SYS_PREAD64: true, unix.SYS_WRITE: true, unix.SYS_PWRITE64: true, unix.SYS_FSYNC: true, unix.SYS_FTRUNCATE: true, unix.SYS_FALLOCATE: true,
	unix.SYS_MSYNC: false, unix.SYS_RENAMEAT: false, unix.SYS_RENAMEAT2: false, unix.SYS_UNLINKAT: false, unix.SYS_MKDIRAT: false,
}

// breakAt runs a command under ptrace, and at its nth operation on files kills it or has that one fail. It reports
// whether the command got so far.
func (p place) breakAt(n int, kill bool, args ...string) (done rig.Outcome, reached bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	messages, err := os.CreateTemp(bin, "stderr")
	require.NoError(p.t, err)
	defer messages.Close()
	command := p.Command("submit", args...)
	command.Stderr, command.SysProcAttr = messages, &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := command.Start(); err != nil {
		p.t.Skipf("this machine does not allow ptrace: %v", err)
	}
	defer command.Process.Release() //nolint:errcheck // it has been waited for below
	pid, failing := command.Process.Pid, 0
	for {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-pid, &status, unix.WALL, nil)
		if err == unix.EINTR {
			continue
		}
		require.NoError(p.t, err)
		if !status.Stopped() && thread == pid {
			text, _ := os.ReadFile(messages.Name())
			return rig.Outcome{Status: status.ExitStatus(), Stderr: string(text)}, n < 0
		}
		signal := status.StopSignal()
		var registers unix.PtraceRegs
		if signal == unix.SIGTRAP|0x80 && unix.PtraceGetRegs(thread, &registers) == nil {
			takesDescriptor, counts := onFiles[registers.Orig_rax]
			if entering := int64(registers.Rax) == -int64(unix.ENOSYS); thread == failing {
				registers.Rax, failing = ^uint64(unix.EIO)+1, 0
				_ = unix.PtraceSetRegs(thread, &registers)
			} else if entering && counts {
				if path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, registers.Rdi)); !takesDescriptor || strings.HasPrefix(path, p.Dir) {
					if n--; n == -1 && kill {
						_ = unix.Kill(pid, unix.SIGKILL)
					} else if n == -1 {
						registers.Orig_rax, failing = ^uint64(0), thread
						_ = unix.PtraceSetRegs(thread, &registers)
					}
				}
			}
		}
		if signal&^0x80 == unix.SIGTRAP || signal == unix.SIGSTOP {
			if signal = 0; thread == pid {
				_ = unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL)
			}
		}
		_ = unix.PtraceSyscall(thread, int(signal)) // a thread that has been killed cannot go on
	}
}

// TestEveryStepCanBeKilledOrFail breaks a command at each of its operations on files in turn. Afterwards each
// destination is its old or its new self, a command that said so has succeeded, and nothing is left behind.
func TestEveryStepCanBeKilledOrFail(t *testing.T) {
	t.Parallel()
	const old, fresh, absent = "[0 1 2]", "[2 1 0]", ""
	for name, test := range map[string]struct {
		args    []string
		results map[string]string
	}{
		"import": {[]string{"import", "new.npy", "@y"}, map[string]string{"@y": fresh, "@x": old}},
		"replace": {[]string{"run", "(x + x.sum() - 3)[::-1]", "-o", "@x", "-o", "x.npy", "-o", "x.zarr"},
			map[string]string{"@x": fresh, "x.npy": fresh, "x.zarr": fresh}},
		"rm": {[]string{"rm", "@x"}, map[string]string{"@x": absent}},
	} {
		for how, kill := range map[string]bool{"killed": true, "failing": false} {
			t.Run(name+" "+how, func(t *testing.T) {
				t.Parallel()
				before := newPlace(t)
				before.ok("run", "x = arange(3); y = x[::-1]", "-o", "x=@x", "-o", "x=x.npy", "-o", "x=x.zarr", "-o", "y=new.npy")
				for n, reached := 0, true; reached; n += *stride {
					p := newPlace(t)
					require.NoError(t, os.CopyFS(p.Dir, os.DirFS(before.Dir)))
					var done rig.Outcome
					done, reached = p.breakAt(n, kill, test.args...)
					require.NotRegexp(t, `goroutine |\.go:\d`, done.Stderr, "step %d", n)
					require.True(t, reached || done.Status == 0, done.Stderr)
					if job := p.lastJob(); job.State == "interrupted" && n%2 == 0 {
						done = p.Submit("resume", job.Job)
						require.NoError(t, done.Err(), "step %d", n)
					} else if job.State == "interrupted" {
						p.ok("cancel", job.Job)
					}
					for source, want := range test.results {
						read := p.Submit("run", "x", "x="+source)
						_, got, _ := strings.Cut(strings.TrimSpace(read.Stdout), "\n")
						require.True(t, read.Status == 0 || strings.Contains(read.Stderr, "no stored tensor"), "step %d: %s", n, read.Stderr)
						was := map[bool]string{true: absent, false: old}[source == "@y"]
						require.True(t, got == want || got == was && done.Status != 0, "step %d: %s is %q after status %d", n, source, got, done.Status)
					}
					require.Len(t, p.files("store/tensors/*"), len(p.files("store/catalog/name/*")), "step %d: %s%s", n, done.Stderr, p.files("store/catalog/*/*"))
					require.Empty(t, slices.Concat(p.files(".outcore-*"), p.files("store/scratch/*")), "step %d", n)
				}
			})
		}
	}
}

// TestEveryStepOfWritingAKeyCanBeKilledOrFail breaks a job that replaces an array of a group and two keys of a file.
// Even before the next command, consolidated metadata does not describe the wrong array.
func TestEveryStepOfWritingAKeyCanBeKilledOrFail(t *testing.T) {
	t.Parallel()
	before := newPlace(t)
	for name, contents := range packedGroup {
		files.Put(t, before.path(name), contents)
	}
	before.ok("run", "x", "x=d.zarr:t", "-o", "d.zarr/t", "-o", "t.arrow:a", "-o", "t.arrow:kept")
	for how, kill := range map[string]bool{"killed": true, "failing": false} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			for n, reached := 0, true; reached; n += *stride {
				p := newPlace(t)
				require.NoError(t, os.CopyFS(p.Dir, os.DirFS(before.Dir)))
				// The old array has a scale_factor, and the new one has none.
				listed := func() bool {
					consolidated, own := files.Get(t, p.path("d.zarr/.zmetadata")), files.Get(t, p.path("d.zarr/t/.zattrs"))
					found := strings.Contains(consolidated, "t/.zarray")
					require.True(t, !found || strings.Contains(consolidated, "scale_factor") == strings.Contains(own, "scale_factor"), "step %d", n)
					return found
				}
				var done rig.Outcome
				done, reached = p.breakAt(n, kill, "run", "arange(3.0)", "-o", "d.zarr/t", "-o", "t.arrow:a", "-o", "t.arrow:b")
				require.True(t, reached || done.Status == 0, done.Stderr)
				listed()
				if job := p.lastJob(); job.State == "interrupted" {
					p.ok("cancel", job.Job)
				}
				require.True(t, listed(), "step %d", n)
				sums := p.value("stack([nansum(decode(t)), a.sum(), kept.sum()])", "t=d.zarr:t", "a=t.arrow:a", "kept=t.arrow:kept")
				allowed := []string{"[ 3.  3. 12.]", "[ 3. 12. 12.]", "[ 1.5 12.  12. ]"}
				if done.Status == 0 {
					allowed = allowed[:1]
				}
				require.Contains(t, allowed, sums, "step %d", n)
				require.Empty(t, slices.Concat(p.files(".outcore-*"), p.files("d.zarr/.outcore-*"), p.files("d.zarr/t/.outcore-*")), "step %d: %s", n, done.Stderr)
			}
		})
	}
}
