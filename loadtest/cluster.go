package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"time"

	"outcore/internal/testkit/rig"
)

func findJob(name string) benchJob {
	return benchJobs[slices.IndexFunc(benchJobs, func(j benchJob) bool { return j.name == name })]
}

// onCluster runs a function with a new cluster, and holds its workers to the budget.
func (s *settings) onCluster(count int, do func(s *settings, workers rig.Cluster) error, flags ...string) (err error) {
	inner := *s
	workers, clustered, err := s.rig.Cluster(count, flags...)
	if inner.rig = clustered; err != nil {
		return err
	}
	defer s.remove("worker*")
	defer workers.Kill()
	return errors.Join(do(&inner, workers), s.holdToBudget(workers))
}

func cluster(s *settings) error {
	err := s.onCluster(3, func(s *settings, workers rig.Cluster) error {
		for _, j := range []benchJob{findJob("sort"), findJob("pad")} {
			if err := s.makeInput(j.input); err != nil {
				return err
			}
			done, err := s.timeStored(j, nil, true)
			if err != nil {
				return err
			}
			fmt.Printf("%s on 3 workers: %.1f s; moved %.2f%% of the result's bytes; the workers' peaks are %d, %d and %d MiB\n", j.name,
				done.Seconds, 100*float64(done.Summary.Moved)/(4*s.size), workers[0].Peak()>>20, workers[1].Peak()>>20, workers[2].Peak()>>20)
		}
		return nil
	})
	program := fmt.Sprintf("topk(random.normal(size=%d, seed=1), 10)[1]", int64(s.size))
	times, answers := row{Measures: map[string]*measure{}}, map[string]bool{}
	for run := 0; run < 2*s.runs && err == nil; run++ {
		err = s.onCluster(1+run%2, func(s *settings, _ rig.Cluster) error {
			done, err := s.submit("run", program)
			if times.add(fmt.Sprint(1+run%2), done); err == nil {
				answers[done.Results[0].Text] = true
			}
			return err
		}, "--threads", "1")
	}
	if err != nil {
		return err
	} else if len(answers) != 1 {
		return errors.New("one worker and two give different answers")
	}
	one, two := times.Measures["1"].Seconds, times.Measures["2"].Seconds
	fmt.Printf("%s: %.2f s on one worker of one thread, %.2f s on two: %.2f times as fast\n", program, one, two, one/two)
	return nil
}

// soak kills and restarts workers, the one with NATS among them, while jobs run. Every job has to end, and with the
// answer that an undisturbed command gives.
func soak(s *settings) error {
	const patience = 5 * time.Minute
	programs := []string{"sort(x)", "argsort(x[::2])", `sort(pad(x.reshape(1000, -1), 9, "wrap"), axis=0)`, "cumsum(x[x > 0].astype('int32'))"}
	digest := "y = y.ravel(); sum((y * 1e4).astype('int64') * arange(y.size))"
	recipe, answers := fmt.Sprintf(`random.normal(size=%d, dtype="float32", seed=1)`, int64(s.size)/1000*1000), map[string]string{}
	for _, program := range programs {
		done, err := s.submit("run", "x = "+recipe+"; y = "+program+"; "+digest)
		if err != nil {
			return err
		}
		answers[program] = done.Results[0].Text
	}
	flags := []string{"--threads", "1", "--durable", s.path("durable")}
	return s.onCluster(3, func(s *settings, workers rig.Cluster) error {
		if _, err := s.submit("run", recipe, "-o", "@x"); err != nil {
			return err
		}
		rng, kills, jobs := rand.New(rand.NewPCG(1, 1)), 0, 0
		var peak int64
		for ; kills < s.kills; jobs++ {
			var job struct{ Job string }
			program := programs[jobs%len(programs)]
			if err := s.rig.Submit("run", program, "-o", "@y", "--detach", "--json").JSON(&job); err != nil {
				return err
			}
			waiter := s.rig.Command("submit", "wait", job.Job)
			wait, ended := rig.Begin(waiter), make(chan struct{})
			hung := time.AfterFunc(patience, func() { _ = waiter.Process.Kill() })
			go func() { wait(); close(ended) }()
			for running := true; running; {
				select {
				case <-ended:
					running = false
				case <-time.After(time.Duration(rng.ExpFloat64() * float64(500*time.Millisecond))):
					for _, w := range workers {
						peak = max(peak, w.Peak())
					}
					if err := errors.Join(s.holdToBudget(workers), s.restart(workers, rng, flags)); err != nil {
						return err
					}
					kills++
				}
			}
			hung.Stop()
			done, err := s.submit("run", digest)
			if err = errors.Join(wait().Err(), err); err != nil || done.Results[0].Text != answers[program] {
				return errors.Join(fmt.Errorf("after %d kills, job %s (%s) hung, failed or is wrong", kills, job.Job, program), err)
			}
			fmt.Fprintf(os.Stderr, "job %d is right after %d kills\n", jobs+1, kills)
		}
		fmt.Printf("%d kills during %d jobs: every result is right, no job hung, and the highest peak is %d MiB\n", kills, jobs, peak>>20)
		return nil
	}, flags...)
}

// restart kills a worker and starts it again, at times without its folder.
func (s *settings) restart(workers rig.Cluster, rng *rand.Rand, flags []string) error {
	i, where := 1+rng.IntN(len(workers)-1), []string{"--server", workers[0].Server}
	if rng.IntN(10) == 0 {
		i, where = 0, []string{"--listen", workers[0].Server[len("nats://"):]}
	}
	if workers[i].End(syscall.SIGKILL); i > 0 && rng.IntN(20) == 0 {
		if err := os.RemoveAll(workers[i].Store); err != nil {
			return err
		}
	}
	w, err := s.rig.Worker(fmt.Sprint("worker", i), append(where, flags...)...)
	if err == nil {
		workers[i] = w
	}
	return err
}
