package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"outcore/internal/base/host"
	"outcore/internal/testkit/network"
	"outcore/internal/testkit/rig"
)

var soakPrograms = []string{sortProgram, "argsort(x[::2])", `sort(pad(x.reshape(1000, -1), 9, "wrap"), axis=0)`, "cumsum(x[x > 0].astype('int32'))"}

const soakClients = 3

// soaking is a site under a soak. Its first worker hosts NATS.
type soaking struct {
	*site
	answers map[string]string
	over    atomic.Bool

	mu     sync.Mutex
	counts map[string]int
}

// soak disturbs a cluster at random while several clients run jobs, check their results and remove them. Every job has to
// end with the answer of an undisturbed command, no removed name may come back, and no disk may stay in use.
func soak(s *settings) error {
	answers, err := s.answers(append(soakPrograms, "x")...)
	if err != nil {
		return err
	}
	return s.onHosts(func(v *site) (err error) {
		k := &soaking{site: v, answers: answers, counts: map[string]int{}}
		for v.useNATSOn(0); len(v.workers) < workerHosts && err == nil; {
			err = k.start(len(v.workers))
		}
		if err == nil {
			_, err = v.submit("run", v.randomInput(), "-o", "@x")
		}
		if err != nil {
			return err
		}
		began := time.Now()
		var all errgroup.Group
		for client := range soakClients {
			all.Go(func() error { return k.untilOver(func(turn int) error { return k.runJob(client, turn) }) })
		}
		rng := rand.New(rand.NewPCG(1, 1))
		all.Go(func() error {
			return k.untilOver(func(int) error {
				if s.duration > 0 && time.Since(began) > s.duration || s.duration == 0 && k.count("kills", 0) >= s.kills {
					k.over.Store(true)
				}
				time.Sleep(time.Duration(rng.ExpFloat64() * float64(3*time.Second)))
				return errors.Join(v.holdToBudget(v.workers), k.disturbOnce(rng))
			})
		})
		if err = all.Wait(); err == nil {
			err = errors.Join(v.checkStored("x", answers["x"]), v.rig.Submit("verify").Err(), v.rig.Submit("rm", "@x").Err(), k.awaitEmptyDisks())
		}
		if err == nil {
			fmt.Printf("%v in %v: every result is right, no removed name came back, and no disk leaked\n", k.counts, time.Since(began).Round(time.Second))
		}
		return err
	})
}

func (k *soaking) untilOver(do func(turn int) error) (err error) {
	defer k.over.Store(true)
	for turn := 0; !k.over.Load() && err == nil; turn++ {
		err = do(turn)
	}
	return err
}

func (k *soaking) count(what string, more int) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.counts[what] += more
	return k.counts[what]
}

func (k *soaking) start(host int) error {
	flags := []string{"--threads", "1", "--repair-after", "20s", "--advertise", network.Address(host).String()}
	if host == 0 {
		flags = append(flags, "--listen", "0.0.0.0:4222")
	}
	return k.startWorker(host, flags...)
}

// disturbOnce does one thing to the cluster.
func (k *soaking) disturbOnce(rng *rand.Rand) error {
	i := 1 + rng.IntN(workerHosts-1)
	switch dice := rng.IntN(20); {
	case dice < 2:
		k.count("partitions", 1)
		k.Isolate(k.Hosts[i])
	case dice < 4:
		k.count("one-way partitions", 1)
		k.Block(k.Hosts[i], k.Hosts[1+i%(workerHosts-1)])
	case dice < 6:
		return k.retire(i, rng)
	case dice < 8:
		k.count("rebalances", 1)
		return k.insist("rebalance", "--detach").Err()
	default:
		return k.kill(i, rng)
	}
	time.Sleep(time.Duration(rng.Float64() * float64(15*time.Second)))
	k.Heal()
	return nil
}

// kill kills a worker and starts it again, at times without its folder. At times it takes the one with NATS instead.
func (k *soaking) kill(i int, rng *rand.Rand) error {
	if k.count("kills", 1); rng.IntN(6) == 0 {
		i = 0
		k.count("kills of the NATS host", 1)
	}
	if k.workers[i].End(syscall.SIGKILL); i > 0 && rng.IntN(12) == 0 {
		k.count("lost disks", 1)
		if err := os.RemoveAll(k.workers[i].Store); err != nil {
			return err
		}
	}
	return k.start(i)
}

// retire retires a worker, kills some worker meanwhile, and starts a new one on its host.
func (k *soaking) retire(i int, rng *rand.Rand) error {
	k.count("retirements", 1)
	id := k.workers[i].ID
	asked := k.insist("retire", id, "--detach")
	// After a partition or a restart of NATS, a worker is not known until it has connected again.
	for deadline := time.Now().Add(time.Minute); strings.Contains(asked.Stderr, "there is no worker") && time.Now().Before(deadline); {
		time.Sleep(time.Second)
		asked = k.insist("retire", id, "--detach")
	}
	if err := asked.Err(); err != nil {
		return err
	}
	time.Sleep(time.Duration(rng.Float64() * float64(2*time.Second)))
	victim := rng.IntN(workerHosts)
	killed := k.workers[victim].End(syscall.SIGKILL) != 0
	if killed { // and had not retired yet
		k.count("kills", 1)
		if err := k.start(victim); err != nil {
			return err
		} else if victim == i { // it may have been about to leave, and so have ended the request; or it may have left by now
			k.rig.Submit("retire", id, "--detach")
		}
	}
	select {
	case <-k.workers[i].Ended():
	case <-time.After(k.rig.Patience):
		return fmt.Errorf("worker %s does not retire", id)
	}
	return errors.Join(os.RemoveAll(k.workers[i].Store), k.start(i))
}

// insist repeats a command for as long as it loses its connection, as it may when NATS is killed.
func (k *soaking) insist(args ...string) (done rig.Outcome) {
	for range 5 {
		done = k.rig.Submit(append(args, "--json")...)
		if done.Status == 0 || !slices.ContainsFunc([]string{"nats:", "NATS", "JetStream", "deadline exceeded"}, func(cause string) bool { return strings.Contains(done.Stderr, cause) }) {
			break
		}
		k.count("commands repeated", 1)
	}
	return done
}

// runJob stores a result under a new name, checks it and removes it. It also checks that no earlier name is back.
func (k *soaking) runJob(client, turn int) error {
	program, prefix := soakPrograms[(client+turn)%len(soakPrograms)], fmt.Sprintf("client%d-", client)
	name := fmt.Sprint(prefix, turn)
	var (
		job    struct{ Job string }
		check  ran
		listed struct{ Tensors []struct{ Name string } }
	)
	err := k.insist("run", program, "-o", "@"+name, "--detach").JSON(&job)
	if err == nil {
		err = k.insist("wait", job.Job).Err()
	}
	if err == nil {
		err = errors.Join(k.insist("run", digest, "y=@"+name).JSON(&check), k.insist("ls").JSON(&listed))
	}
	if err != nil || check.Results[0].Text != k.answers[program] {
		return errors.Join(fmt.Errorf("job %s (%s) hung, failed or is wrong", job.Job, program), err)
	}
	for _, tensor := range listed.Tensors {
		if strings.HasPrefix(tensor.Name, prefix) && tensor.Name != name {
			return fmt.Errorf("@%s has come back", tensor.Name)
		}
	}
	if removed := k.insist("rm", "@"+name); removed.Status != 0 && !strings.Contains(removed.Stderr, "there is no stored tensor") {
		return removed.Err()
	}
	fmt.Fprintf(os.Stderr, "job %d is right after %d kills\n", k.count("jobs", 1), k.count("kills", 0))
	return nil
}

// awaitEmptyDisks waits until the workers and the durable copy hold no block and no spill, in a hidden folder either.
func (k *soaking) awaitEmptyDisks() error {
	var left []string
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		left = nil
		for _, pattern := range []string{"worker*/clusters/*/tensors/*", "worker*/clusters/*/scratch/*", "durable/blocks/*"} {
			paths, _ := filepath.Glob(k.path(pattern)) // the pattern is valid
			left = append(left, paths...)
		}
		if left == nil {
			return nil
		}
	}
	return fmt.Errorf("%d folders have leaked, such as %s of %d bytes", len(left), left[0], host.Usage(left[0]))
}
