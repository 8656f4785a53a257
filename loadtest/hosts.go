package main

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"outcore/internal/testkit/network"
	"outcore/internal/testkit/rig"
)

// workerHosts is how many of a site's hosts are for workers. One more is for NATS, and one for clients.
const workerHosts = 4

// site is a cluster on hosts of its own, with a token and TLS. Its settings run commands on the clients' host.
type site struct {
	*settings
	*network.Network
	compose rig.Compose
	workers rig.Cluster // by host
	stop    func()
}

const siteToken = "a-token-for-this-site"

// onHosts runs a function with a new site that has no processes yet. Where that cannot be made, it only says why.
func (s *settings) onHosts(do func(*site) error) error {
	compose, err := rig.ReadCompose(s.compose)
	if err != nil {
		return fmt.Errorf("--compose: %w", err)
	}
	hosts, err := network.New(workerHosts + 2)
	if err != nil {
		fmt.Println("skipped, as it needs Linux, nsenter and root:", err)
		return nil
	}
	defer hosts.Close()
	var addresses []net.IP
	for _, h := range hosts.Hosts {
		addresses = append(addresses, h.Address.AsSlice())
	}
	if err := s.rig.WriteCertificate(addresses...); err != nil {
		return err
	}
	inner := *s
	inner.rig = s.rig.With("OUTCORE_TOKEN="+siteToken, "OUTCORE_TLS_CA=cert", "OUTCORE_TLS_CERT=cert", "OUTCORE_TLS_KEY=key")
	inner.rig.Enter, inner.rig.Patience = hosts.Hosts[workerHosts+1].Enter(), 5*time.Minute
	v := &site{settings: &inner, Network: hosts, compose: compose, stop: func() {}}
	defer func() {
		v.workers.Kill()
		v.stop()
		for _, pattern := range []string{"worker*", "durable", "nats*"} {
			s.remove(pattern)
		}
	}()
	if err = do(v); err != nil {
		for i, w := range v.workers {
			fmt.Fprintf(os.Stderr, "the last warnings of worker %d (%s):\n%s", i, w.ID, lastWarnings(w.Log()))
		}
	}
	return errors.Join(err, s.holdToBudget(v.workers))
}

func lastWarnings(log string) string {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(log)), func(line string) bool { return strings.Contains(line, `"level":"INFO"`) })
	return strings.Join(lines[max(len(lines)-8, 0):], "")
}

// on returns a rig that runs commands on a host.
func (v *site) on(host int) rig.Rig {
	r := v.rig
	r.Enter = v.Hosts[host].Enter()
	return r
}

func (v *site) useNATSOn(host int) {
	v.rig = v.rig.With(fmt.Sprintf("OUTCORE_SERVER=tls://%s:4222", network.Address(host)))
}

// composeUp starts the compose file's NATS and some of its workers, each on its own host.
func (v *site) composeUp(workers int, flags ...string) error {
	self, err := os.Executable()
	config := strings.ReplaceAll(v.compose.Configs["nats"].Content, "/data", v.path("nats"))
	if err = errors.Join(err, os.WriteFile(v.path("nats.conf"), []byte(config), 0o666)); err != nil {
		return err
	}
	args := []string{"nats", "--tls", "--tlscert", "cert", "--tlskey", "key"}
	for _, word := range v.compose.Services["nats"].Command {
		if strings.HasPrefix(word, "${OUTCORE_TOKEN") {
			word = siteToken
		} else if strings.HasSuffix(word, ".conf") {
			word = "nats.conf"
		}
		args = append(args, word)
	}
	nats := v.on(workerHosts).Command(self, args...)
	wait := rig.Begin(nats)
	v.stop = func() {
		_ = nats.Process.Kill()
		wait()
	}
	for v.useNATSOn(workerHosts); len(v.workers) < workers && err == nil; {
		err = v.startWorker(len(v.workers), flags...)
	}
	return err
}

// startWorker runs the compose file's worker on a host, in the place of any that ran there.
func (v *site) startWorker(host int, flags ...string) error {
	args := slices.Concat(v.compose.Services["worker"].Command[1:], flags)
	args[slices.Index(args, "/durable")] = v.path("durable")
	w, err := v.on(host).Worker(fmt.Sprint("worker", host), args...) // which gives it a store of its own
	if err != nil {
		return err
	} else if host == len(v.workers) {
		v.workers = append(v.workers, w)
	}
	v.workers[host] = w
	return nil
}

// serveNATS is the nats-server command.
func serveNATS(args []string) error {
	options, err := server.ConfigureOptions(flag.NewFlagSet("nats", flag.ContinueOnError), args, nil, nil, nil)
	if err != nil {
		return err
	}
	nats, err := server.NewServer(options)
	if err == nil {
		nats.Start()
		nats.WaitForShutdown()
	}
	return err
}

// digest is a program's end that stands for all the bytes of y, in their order.
const digest = `y = y.ravel(); sum(y.view("int32").astype("int64") * (2 * arange(y.nbytes // 4) + 1))`

// randomInput returns the program that makes the input of the suites on hosts.
func (s *settings) randomInput() string {
	return fmt.Sprintf(`random.normal(size=%d, dtype="float32", seed=1)`, int64(s.size)/1000*1000)
}

// value returns what a program prints.
func (s *settings) value(args ...string) (string, error) {
	done, err := s.submit(append([]string{"run"}, args...)...)
	if err != nil {
		return "", err
	}
	return done.Results[0].Text, nil
}

// answers returns the digest of each of some programs of x, from a command that runs undisturbed and on its own.
func (s *settings) answers(programs ...string) (digests map[string]string, err error) {
	digests = map[string]string{}
	for _, program := range programs {
		if digests[program], err = s.value("x = " + s.randomInput() + "; y = " + program + "; " + digest); err != nil {
			return nil, err
		}
	}
	return digests, nil
}

// checkStored compares a stored tensor with a digest.
func (s *settings) checkStored(name, want string) error {
	got, err := s.value(digest, "y=@"+name)
	if err == nil && got != want {
		err = fmt.Errorf("@%s is wrong", name)
	}
	return err
}

// throttle lets a worker run for only a share of the time, until the function that it returns is called.
func throttle(w *rig.Worker, share float64) (end func()) {
	const period = 50 * time.Millisecond
	running, stop := time.Duration(share*float64(period)), make(chan struct{})
	go func() {
		for {
			w.Signal(syscall.SIGSTOP)
			time.Sleep(period - running)
			w.Signal(syscall.SIGCONT)
			select {
			case <-stop:
				return
			case <-time.After(running):
			}
		}
	}()
	return func() { stop <- struct{}{} }
}
