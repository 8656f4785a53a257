package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"outcore/internal/testkit/network"
	"outcore/internal/testkit/rig"
)

const (
	sortProgram    = "sort(x)"
	stencilProgram = `ndimage.laplace(x.reshape(1000, -1).T)`
	// partitionTime is long enough for a worker to be given up, and for the scheduler's lease to expire.
	partitionTime = 10 * time.Second
)

// A fault begins while a job runs. It may be over when it returns, or last until the job has ended.
var faultKinds = []struct {
	name  string
	begin func(v *site) error
}{
	{"partition", func(v *site) error { return v.cutOff(false) }},
	{"one-way", func(v *site) error {
		v.Block(v.Hosts[1], v.Hosts[2])
		return nil
	}},
	{"scheduler", func(v *site) error { return v.cutOff(true) }},
	{"loss", func(v *site) error {
		v.Set(network.Conditions{BytesPerSecond: v.size / 5, Loss: 0.01})
		return nil
	}},
	{"retire", func(v *site) error {
		if err := v.rig.Submit("retire", v.workers[3].ID).Err(); err != nil {
			return err
		}
		<-v.workers[3].Ended()
		return nil
	}},
}

// cutOff isolates the scheduler, or another worker, for a while.
func (v *site) cutOff(scheduler bool) error {
	var listed struct {
		Workers []struct {
			ID        string
			Scheduler bool
		}
	}
	if err := v.rig.Submit("workers", "--json").JSON(&listed); err != nil {
		return err
	}
	for _, w := range listed.Workers {
		if w.Scheduler == scheduler {
			v.Isolate(v.Hosts[slices.IndexFunc(v.workers, func(its *rig.Worker) bool { return its.ID == w.ID })])
			time.Sleep(partitionTime)
			v.Heal()
			return nil
		}
	}
	return errors.New("there is no scheduler")
}

// faults checks that a sort and a stencil give the bytes of an undisturbed run under each kind of fault.
func faults(s *settings) error {
	answers, err := s.answers(sortProgram, stencilProgram)
	for _, kind := range faultKinds {
		if err != nil || !s.wants(kind.name) {
			continue
		}
		err = s.onHosts(func(v *site) error {
			began := time.Now()
			if err := v.disturb(answers, kind.begin); err != nil {
				return fmt.Errorf("%s: %w", kind.name, err)
			}
			fmt.Printf("%s: the sort and the stencil are right, after %.0f s\n", kind.name, time.Since(began).Seconds())
			return nil
		})
	}
	return err
}

// disturb runs some programs at once, and begins a fault when their data is on the move.
func (v *site) disturb(answers map[string]string, begin func(*site) error) error {
	if err := v.composeUp(workerHosts); err != nil {
		return err
	} else if _, err := v.submit("run", v.randomInput(), "-o", "@x"); err != nil {
		return err
	}
	v.Set(network.Conditions{BytesPerSecond: v.size / 5}) // so that each job takes some seconds
	quiet, jobs := v.received(), map[string]string{}
	for program := range answers {
		var job struct{ Job string }
		if err := v.rig.Submit("run", program, "-o", "@"+program, "--detach", "--json").JSON(&job); err != nil {
			return err
		}
		jobs[program] = job.Job
	}
	for deadline := time.Now().Add(time.Minute); v.received()-quiet < int64(v.size)/2; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("the jobs move no data")
		}
	}
	for program, id := range jobs {
		var status struct{ State string }
		if err := v.rig.Submit("status", id, "--json").JSON(&status); err != nil || status.State != "running" {
			return errors.Join(fmt.Errorf("%s is %s before the fault", program, status.State), err)
		}
	}
	err := begin(v)
	for program, id := range jobs {
		if failed := v.rig.Submit("wait", id).Err(); failed != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", program, failed))
		}
	}
	v.Heal()
	v.Set(network.Conditions{})
	for program, want := range answers {
		err = errors.Join(err, v.checkStored(program, want))
	}
	return err
}

// received returns the bytes that have reached the workers.
func (v *site) received() (bytes int64) {
	for _, h := range v.Hosts[:workerHosts] {
		bytes += h.Received.Load()
	}
	return bytes
}
