package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/cpu"

	"outcore/internal/testkit/rig"
)

// runPython runs a script in the suite's folder. It does not see the variables that would hold NumPy or OpenBLAS to
// other kernels than they would choose.
func (s *settings) runPython(variables []string, script string, args ...string) rig.Outcome {
	command := exec.Command(s.python, append([]string{"-c", script}, args...)...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OPENBLAS_") || strings.HasPrefix(v, "NPY_") })
	command.Dir, command.Env = s.rig.Dir, append(inherited, variables...)
	return rig.Begin(command)()
}

// timePython runs a script that prints its own time, which leaves out Python's start and imports.
func (s *settings) timePython(variables []string, script string, args ...string) (done ran, err error) {
	if done.Outcome = s.runPython(variables, script, args...); done.Status != 0 {
		return done, done.Err()
	}
	done.Seconds, err = strconv.ParseFloat(strings.TrimSpace(done.Stdout), 64)
	return done, err
}

// forPackage returns the variables with which the Python package runs the build that is measured, in the suite's folder.
func (s *settings) forPackage() []string {
	return append([]string{"OUTCORE_SUBMIT=" + filepath.Join(s.rig.Bin, "submit"), "OUTCORE_STORE=" + s.path("store")}, s.rig.Env...)
}

//go:embed package.py
var packageScript string

// pythonPackage measures what the Python package costs beyond its service.
func pythonPackage(s *settings) error {
	if s.python == "" {
		return errors.New("--python must name a Python in which outcore is installed")
	}
	done := ran{Outcome: s.runPython(s.forPackage(), packageScript, strconv.FormatInt(int64(s.size), 10))}
	fmt.Printf("%sthe service's peak: %d MiB of %d\n", done.Stdout, done.Peak>>20, s.budget>>20)
	return cmp.Or(done.Err(), s.checkPeak(done))
}

// contender is the sets of variables with which a peer may be at its best for a program.
type contender struct{ candidates [][]string }

var sorts = regexp.MustCompile(`sort|topk|median|percentile`)

// newNumPy returns NumPy, whose AVX-512 sort is several times slower than its AVX2 one on some processors.
func newNumPy(program string) *contender {
	if sorts.MatchString(program) && cpu.X86.HasAVX512 {
		return &contender{[][]string{nil, {"NPY_DISABLE_CPU_FEATURES=X86_V4 AVX512_ICL AVX512_SPR"}}}
	}
	return &contender{[][]string{nil}}
}

// time returns the fastest run among the candidates, and keeps that one for the next time.
func (n *contender) time(run func(variables ...string) (ran, error)) (ran, error) {
	runs := make([]ran, len(n.candidates))
	for i, variables := range n.candidates {
		var err error
		if runs[i], err = run(variables...); err != nil {
			return ran{}, err
		}
	}
	fastest := slices.MinFunc(runs, func(a, b ran) int { return cmp.Compare(a.Seconds, b.Seconds) })
	i := slices.IndexFunc(runs, func(r ran) bool { return r.Seconds == fastest.Seconds })
	n.candidates = n.candidates[i : i+1]
	return fastest, nil
}
