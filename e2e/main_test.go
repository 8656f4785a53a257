// Package e2e tests the two commands as real processes, with real NATS and real badger.
package e2e

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/rig"
)

var (
	bin    string
	stride = flag.Int("stride", 5, "break every nth operation on files and every nth transfer, and not each one")
)

func TestMain(m *testing.M) {
	err := flag.Set("test.parallel", fmt.Sprint(max(runtime.NumCPU(), 4))) // many tests wait for a lease to expire
	if err != nil {
		log.Fatal(err)
	}
	if bin, err = os.MkdirTemp("", "outcore-bin-"); err == nil {
		err = rig.Build(bin)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(bin)
	m.Run()
}

// place is a folder in which a test runs commands.
type place struct {
	rig.Rig
	t *testing.T
}

func newPlace(t *testing.T) place {
	return place{rig.Rig{Bin: bin, Dir: t.TempDir(), Env: []string{"OUTCORE_MEMORY=128MiB"}, Patience: 2 * time.Minute}, t}
}

func (p place) with(variables ...string) place { return place{p.With(variables...), p.t} }

func (p place) path(parts ...string) string { return filepath.Join(p.Dir, filepath.Join(parts...)) }

// ok runs a command that has to succeed, and returns what it printed.
func (p place) ok(args ...string) string {
	p.t.Helper()
	done := p.Submit(args...)
	require.NoError(p.t, done.Err(), "submit %.300q", args)
	return done.Stdout
}

// fails runs a command that has to end with a status and a message.
func (p place) fails(status int, message string, args ...string) {
	p.t.Helper()
	done := p.Submit(args...)
	require.Equal(p.t, status, done.Status, "submit %.300q: %s", args, done.Stderr)
	require.Contains(p.t, done.Stderr, message)
	require.NotContains(p.t, done.Stderr, "goroutine ")
}

func (p place) json(document any, args ...string) {
	p.t.Helper()
	require.NoError(p.t, p.Submit(append(args, "--json")...).JSON(document))
}

// report is what run, status and wait print as JSON.
type report struct {
	Job, State string
	Disk       int64 `json:"disk_bytes"`
	Results    []struct{ Text string }
	Summary    struct {
		Tasks   int64
		Moved   int64            `json:"bytes_moved"`
		Workers map[string]int64 `json:"tasks_by_worker"`
		Devices map[string]int64 `json:"tasks_by_device"`
	}
}

func (p place) report(args ...string) (r report) {
	p.t.Helper()
	p.json(&r, args...)
	return r
}

// value returns a program's printed result.
func (p place) value(args ...string) string {
	p.t.Helper()
	return p.report(append([]string{"run"}, args...)...).Results[0].Text
}

func (p place) digest(name string) string {
	p.t.Helper()
	file, err := os.Open(p.path(name))
	require.NoError(p.t, err)
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	require.NoError(p.t, err)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// files returns the files under the place whose paths, from there, match a pattern.
func (p place) files(pattern string) []string {
	matches, err := fs.Glob(os.DirFS(p.Dir), pattern)
	require.NoError(p.t, err)
	return matches
}

// flip changes a bit in the middle of the first file that matches a pattern.
func (p place) flip(pattern string) {
	path := p.path(p.files(pattern)[0])
	data, err := os.ReadFile(path)
	require.NoError(p.t, err)
	data[len(data)/2] ^= 1
	require.NoError(p.t, os.WriteFile(path, data, 0o666))
}

func (p place) eventually(what string, condition func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		require.True(p.t, time.Now().Before(deadline), "waited too long until %s", what)
	}
}

func needs(t *testing.T, variable, what string) string {
	if os.Getenv(variable) == "" {
		t.Skipf("%s is not set to %s; .ci/run sets it", variable, what)
	}
	return os.Getenv(variable)
}
