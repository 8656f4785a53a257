// Package rig builds the two commands and runs them as real processes, for tests and for the load test. All that it
// starts listens on loopback, or on a host of package network.
package rig

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Raced reports whether this program was built with the race detector.
func Raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Build builds the commands into a folder, with the race detector if this program has it. It has to be called from
// inside the module.
func Build(bin string) error {
	if out, err := exec.Command("go", "build", fmt.Sprint("-race=", Raced()), "-o", bin+"/", "outcore/cmd/...").CombinedOutput(); err != nil {
		return fmt.Errorf("building the commands: %w\n%s", err, out)
	}
	return nil
}

// Rig is where the commands are, and where and with what variables they run.
type Rig struct {
	Bin, Dir string
	Env      []string
	// Enter, if not nil, goes before each command, to run it on a host.
	Enter []string
	// Patience, if not 0, is the time after which Submit takes a command to be hung, and has it print its stacks.
	Patience time.Duration
}

// With returns a rig with more variables.
func (r Rig) With(variables ...string) Rig {
	r.Env = slices.Concat(r.Env, variables)
	return r
}

// Command returns one of the commands, or the program at an absolute path. It sees none of the user's own outcore or AWS settings.
func (r Rig) Command(name string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.Bin, name)
	}
	words := slices.Concat(r.Enter, []string{name}, args)
	command := exec.Command(words[0], words[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "AWS_") || strings.HasPrefix(v, "OUTCORE_") && !strings.HasPrefix(v, "OUTCORE_GPU_LIBRARY=")
	})
	command.Dir, command.Env = r.Dir, slices.Concat(inherited, []string{"OUTCORE_STORE=" + filepath.Join(r.Dir, "store"), "GORACE=halt_on_error=1 atexit_sleep_ms=0"}, r.Env)
	return command
}

// Outcome is how a command ended.
type Outcome struct {
	Stdout, Stderr string
	Status         int
	Seconds        float64
	Peak           int64 // resident bytes
}

// Err returns an error unless the command succeeded.
func (o Outcome) Err() error {
	if o.Status != 0 {
		return fmt.Errorf("exit status %d: %s", o.Status, strings.TrimSpace(o.Stderr))
	}
	return nil
}

// JSON decodes what a successful command printed.
func (o Outcome) JSON(document any) error {
	if err := o.Err(); err != nil {
		return err
	}
	return json.Unmarshal([]byte(o.Stdout), document)
}

// Begin starts a command, and returns a function that waits for it.
func Begin(command *exec.Cmd) (wait func() Outcome) {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	started := time.Now()
	if err := command.Start(); err != nil {
		return func() Outcome { return Outcome{Stderr: err.Error(), Status: -1} }
	}
	return sync.OnceValue(func() Outcome {
		_ = command.Wait() // the status tells
		state := command.ProcessState
		return Outcome{stdout.String(), stderr.String(), state.ExitCode(), time.Since(started).Seconds(), state.SysUsage().(*syscall.Rusage).Maxrss << 10}
	})
}

// Submit runs the submit command.
func (r Rig) Submit(args ...string) Outcome {
	command := r.Command("submit", args...)
	wait := Begin(command)
	if r.Patience > 0 && command.Process != nil {
		defer time.AfterFunc(r.Patience, func() { _ = command.Process.Signal(syscall.SIGQUIT) }).Stop()
	}
	return wait()
}

// Worker is a running worker command.
type Worker struct {
	ID     string `json:"worker"`
	Server string `json:"server"`
	URL    string `json:"url"`
	Store  string `json:"-"`

	command *exec.Cmd
	ended   chan struct{}
	mu      sync.Mutex
	log     strings.Builder
}

// Worker starts a worker with a store of some name, and returns when it is ready.
func (r Rig) Worker(store string, args ...string) (*Worker, error) {
	w := &Worker{Store: filepath.Join(r.Dir, store), ended: make(chan struct{})}
	w.command = r.Command("worker", slices.Concat(args, []string{"--json", "--store", w.Store})...)
	stderr, err := w.command.StderrPipe()
	if err == nil {
		err = w.command.Start()
	}
	if err != nil {
		return nil, err
	}
	ready := make(chan error, 1)
	go func() {
		defer close(w.ended)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			w.mu.Lock()
			w.log.WriteString(lines.Text() + "\n")
			w.mu.Unlock()
			if strings.Contains(lines.Text(), `"msg":"ready"`) {
				ready <- json.Unmarshal(lines.Bytes(), w)
			}
		}
		_ = w.command.Wait()
	}()
	select {
	case err := <-ready:
		return w, err
	case <-w.ended:
		return nil, fmt.Errorf("the worker ended with status %d: %s", w.command.ProcessState.ExitCode(), w.Log())
	}
}

// Log returns what the worker has logged.
func (w *Worker) Log() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

// Signal sends the worker a signal.
func (w *Worker) Signal(signal syscall.Signal) { _ = w.command.Process.Signal(signal) }

// End sends a signal, waits for the worker to end, and returns its exit status.
func (w *Worker) End(signal syscall.Signal) int {
	w.Signal(signal)
	<-w.ended
	return w.command.ProcessState.ExitCode()
}

// Ended is closed when the worker's process has ended.
func (w *Worker) Ended() <-chan struct{} { return w.ended }

// Peak returns the most bytes that the running worker has had resident.
func (w *Worker) Peak() int64 { return PeakOf(w.command.Process.Pid) }

// PeakOf returns the most bytes that a process has had resident, or 0 once it has ended.
func PeakOf(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); match != nil {
		kib, _ := strconv.ParseInt(string(match[1]), 10, 64)
		return kib << 10
	}
	return 0
}

// Cluster is some workers, of which the first hosts NATS.
type Cluster []*Worker

// Cluster starts workers with the same flags, and returns a rig whose commands use them.
func (r Rig) Cluster(count int, args ...string) (Cluster, Rig, error) {
	var cluster Cluster
	for where := []string{"--listen", "127.0.0.1:0"}; len(cluster) < count; where = []string{"--server", cluster[0].Server} {
		w, err := r.Worker(fmt.Sprint("worker", len(cluster)), slices.Concat(where, args)...)
		if err != nil {
			cluster.Kill()
			return nil, r, err
		}
		cluster = append(cluster, w)
	}
	return cluster, r.With("OUTCORE_SERVER=" + cluster[0].Server), nil
}

// Kill kills the workers.
func (c Cluster) Kill() {
	for _, w := range c {
		w.End(syscall.SIGKILL)
	}
}
