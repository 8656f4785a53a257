package main

import (
	"errors"
	"fmt"
	"slices"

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
