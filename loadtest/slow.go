package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"outcore/internal/testkit/network"
)

// slowHosts measures a sort on slow links, and jobs beside a slow worker.
func slowHosts(s *settings) error {
	answers, err := s.answers(sortProgram)
	if err == nil && s.wants("links") {
		err = s.onHosts(func(v *site) error { return v.slowLinks(answers[sortProgram]) })
	}
	if err == nil && s.wants("straggler") {
		err = s.onHosts(func(v *site) error { return v.slowWorker(answers[sortProgram]) })
	}
	return err
}

// withoutCopies leaves out the durable copy, which on one machine would be a second write to the same disk.
var withoutCopies = []string{"--durable", ""}

// timeSort returns the median seconds of a sort from store to store, and the bytes that it moves.
func (v *site) timeSort() (seconds float64, moved int64, err error) {
	times := row{Measures: map[string]*measure{}}
	for range v.runs {
		done, err := v.submit("run", sortProgram, "-o", "@y")
		if err != nil {
			return 0, 0, err
		}
		times.add("sort", done)
		var job struct{ Job string }
		if done.JSON(&job) == nil {
			fmt.Fprint(os.Stderr, v.rig.Submit("status", job.Job).Stdout) // where the time went
		}
	}
	return times.Measures["sort"].Seconds, times.Measures["sort"].Moved, nil
}

func (v *site) slowLinks(want string) error {
	const bytesPerSecond = 40e6 / 8
	if err := v.composeUp(workerHosts, withoutCopies...); err != nil {
		return err
	} else if _, err := v.submit("run", v.randomInput(), "-o", "@x"); err != nil {
		return err
	}
	var undelayed float64
	for _, delay := range []time.Duration{0, 20 * time.Millisecond} {
		v.Set(network.Conditions{BytesPerSecond: bytesPerSecond, Delay: delay})
		seconds, moved, err := v.timeSort()
		if err != nil {
			return err
		}
		undelayed = cmp.Or(undelayed, seconds)
		fmt.Printf("a sort on links of %.0f Mbit/s with %v of delay each way: %.1f s, %.2f times that without; its elements fill %.0f%% of the links\n",
			bytesPerSecond*8/1e6, delay, seconds, seconds/undelayed, 100*float64(moved)/workerHosts/bytesPerSecond/seconds)
	}
	v.Set(network.Conditions{})
	return v.checkStored("y", want)
}

// slowWorker compares three workers with the same three and a fourth that runs only a tenth of the time: first with the
// input on the three, and then with a quarter of it on the fourth.
func (v *site) slowWorker(want string) error {
	const slow = workerHosts - 1
	if err := v.composeUp(slow, withoutCopies...); err != nil {
		return err
	} else if _, err := v.submit("run", v.randomInput(), "-o", "@x"); err != nil {
		return err
	}
	alone, _, err := v.timeSort()
	if err = cmp.Or(err, v.startWorker(slow, withoutCopies...)); err != nil {
		return err
	}
	fmt.Printf("a sort on three workers: %.1f s\n", alone)
	for _, holds := range []string{"none", "a quarter"} {
		end := throttle(v.workers[slow], 0.1)
		seconds, _, err := v.timeSort()
		if end(); err != nil {
			return err
		}
		fmt.Printf("with a slow fourth that holds %s of the input: %.1f s, %.2f times that\n", holds, seconds, seconds/alone)
		if err := cmp.Or(v.checkStored("y", want), v.rig.Submit("rebalance").Err()); err != nil {
			return err
		}
	}
	return nil
}
