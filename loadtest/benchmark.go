package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"outcore/internal/base/host"
	"outcore/internal/testkit/rig"
)

//go:embed peers.py
var peersScript string

var peers = []string{"numpy", "dask", "duckdb"}

// wanted returns whether a job is to run, and with which peers.
func (s *settings) wanted(name string) (bool, []string) {
	var chosen []string
	for _, entry := range s.jobs {
		if job, peer, one := strings.Cut(entry, "/"); job == name && one {
			chosen = append(chosen, peer)
		} else if job == name {
			return true, peers
		}
	}
	if len(s.jobs) == 0 {
		return true, peers
	}
	return chosen != nil, chosen
}

func benchmark(s *settings) error {
	var workers rig.Cluster
	if s.workers > 0 {
		var err error
		if workers, s.rig, err = s.rig.Cluster(s.workers, "--share", s.rig.Dir); err != nil {
			return err
		}
		defer workers.Kill()
	}
	var rows []row
	var made string
	for _, j := range benchJobs {
		run, chosen := s.wanted(j.name)
		if !run {
			continue
		}
		if j.input != made {
			if err := s.makeInput(j.input); err != nil {
				return err
			}
			made = j.input
		}
		r, err := s.time(j, chosen)
		if err = errors.Join(err, s.holdToBudget(workers)); err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		rows = append(rows, r)
		fmt.Fprintln(os.Stderr, r.progress())
	}
	if len(rows) == 0 {
		return fmt.Errorf("there is no job among %v", s.jobs)
	}
	return s.report(rows)
}

func (s *settings) holdToBudget(workers rig.Cluster) error {
	for _, w := range workers {
		if w.Peak() > s.budget {
			return fmt.Errorf("a worker's peak of %d MiB is above the budget", w.Peak()>>20)
		}
	}
	return nil
}

// makeInput replaces the input, in all its forms.
func (s *settings) makeInput(input string) error {
	s.remove("x.*")
	_, err := s.submit("run", s.recipe(input), "-o", "x.npy")
	for _, b := range s.builds(0) {
		if err == nil && s.stored {
			_, err = b.submit("import", "x.npy", "@x")
		}
	}
	if err == nil && input == "volume" {
		_, err = s.submit("run", "x", "x=x.npy", "-o", "x.zarr", "--chunk", "128,128,128")
	}
	return err
}

// time runs a job in turn with its floor and its peers, so that a slow spell of the machine hits them all.
func (s *settings) time(j benchJob, chosen []string) (row, error) {
	r := row{Job: j.name, Program: s.program(j), Measures: map[string]*measure{}}
	in, out, flags := "x.npy", "out.npy", []string{}
	if j.input == "volume" {
		in, out, flags = "x.zarr", "out.zarr", []string{"--chunk", "128,128,128"}
	} else if j.chunk {
		flags = []string{"--chunk", fmt.Sprintf("%d,%d", s.rows(), max(1<<20/s.rows(), 1))}
	}
	numpy := newNumPy(r.Program)
	for run := range s.runs {
		var bytes int64
		for _, b := range s.builds(run) {
			s.settle(s.fills(j), in)
			done, err := b.submit(append([]string{"run", r.Program, "x=" + in, "-o", out}, flags...)...)
			if err = errors.Join(err, b.check(j, out, run == 0 && err == nil)); err != nil {
				return r, err
			}
			if r.add(b.label("file"), done); !j.scans {
				bytes = host.Usage(s.path(out))
			}
			s.remove("out.*")
			if s.stored && j.input != "volume" {
				if done, err = b.timeStored(j, flags, run == 0); err != nil {
					return r, err
				}
				r.add(b.label("store"), done)
			}
		}
		done, err := s.floor(j, in, bytes)
		if err != nil {
			return r, err
		}
		r.add("floor", done)
		for _, peer := range chosen {
			if done, able, err := s.peer(peer, j, numpy); err != nil {
				return r, fmt.Errorf("%s: %w", peer, err)
			} else if able {
				r.add(peer, done)
			}
		}
	}
	return r, nil
}

// fills returns about how much memory a job fills, with the page cache.
func (s *settings) fills(j benchJob) float64 {
	if j.scans || j.input == "tenth" {
		return 4.5 * s.size
	}
	return 10 * s.size
}

func (s *settings) timeStored(j benchJob, flags []string, check bool) (ran, error) {
	args := append([]string{"run", s.program(j), "-o", "@out"}, flags...)
	if j.name == "import" {
		args = []string{"import", "x.npy", "@out"}
	}
	s.settle(s.fills(j), s.label("store")+"/tensors", "worker*/clusters/*/tensors")
	done, err := s.submit(args...)
	if err = errors.Join(err, s.check(j, "@out", check && err == nil), s.rig.Submit("rm", "@out").Err()); err != nil {
		return done, err
	}
	s.remove("out.*")
	return done, nil
}

// check checks a result, if asked to.
func (s *settings) check(j benchJob, result string, asked bool) error {
	self, err := os.Executable()
	if !asked || err != nil {
		return err
	}
	if result != "out.npy" {
		if _, err := s.submit("run", "x", "x="+result, "-o", "out.npy"); err != nil {
			return err
		}
	}
	return rig.Begin(exec.Command(self, "check", j.name, s.path("x.npy"), s.path("out.npy")))().Err()
}

// floor times reading an input, and then writing and syncing some bytes.
func (s *settings) floor(j benchJob, input string, bytes int64) (done ran, err error) {
	defer s.remove("out.*")
	s.settle(s.fills(j), input)
	started := time.Now()
	s.eachFile(drain, input)
	if bytes > 0 {
		file, err := os.Create(s.path("out.bin"))
		for ; err == nil && bytes > 0; bytes -= int64(len(buffer)) {
			_, err = file.Write(buffer)
		}
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			return done, err
		}
	}
	done.Seconds = time.Since(started).Seconds()
	return done, nil
}

// peer times a peer, if Python has it and it has the operation.
func (s *settings) peer(peer string, j benchJob, numpy *contender) (done ran, able bool, err error) {
	const unable = 3
	if s.python == "" {
		return done, false, nil
	}
	prepared := s.runPython(nil, peersScript, "prepare", peer, j.name, s.rig.Dir)
	if prepared.Status == unable {
		return done, false, nil
	} else if prepared.Status != 0 {
		return done, false, prepared.Err()
	}
	unix.Sync()
	run := func(variables ...string) (ran, error) {
		defer s.remove("out.*")
		s.settle(s.fills(j), strings.TrimSpace(prepared.Stdout))
		return s.timePython(variables, peersScript, "run", peer, j.name, s.rig.Dir)
	}
	if peer == "duckdb" {
		done, err = run()
	} else { // Dask's sort is NumPy's
		done, err = numpy.time(run)
	}
	return done, err == nil, err
}
