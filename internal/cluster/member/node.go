// Package member is the worker command: one member of a cluster, which runs tasks, serves its blocks, stands ready to be
// the scheduler, and may host NATS.
package member

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/durable"
	"outcore/internal/cluster/fetch"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/peer"
	"outcore/internal/cluster/wire"
	"outcore/internal/cluster/worker"
	"outcore/internal/exec/budget"
	"outcore/internal/format/objects"
	"outcore/scheduler"
	"outcore/store"
)

// Config is the worker command's settings.
type Config struct {
	Store, Scratch string
	Listen, Server string // of NATS: one is empty
	HTTP           string // where blocks are served; empty for any port of the address that NATS is reached by
	Advertise      string // the host, or host and port, at which others reach that
	Durable        string
	Shares         []string
	Replicas       int
	Access         wire.Access
	Memory         int64
	Threads        int
	Device         worker.Choice
	Drain          time.Duration
	Log            *slog.Logger
}

type node struct {
	Config
	cleanups []func()
	bus      *wire.Bus
	bucket   *kv.Bucket
	books    *job.Books
	durable  *durable.Copy
	worker   *worker.Worker
}

func (n *node) atExit(do func()) { n.cleanups = append(n.cleanups, do) }

// Run serves until the context ends, and then drains.
func Run(ctx context.Context, config Config) error {
	n := &node{Config: config}
	defer func() {
		for i := len(n.cleanups) - 1; i >= 0; i-- {
			n.cleanups[i]()
		}
	}()
	if err := n.start(ctx); err != nil && ctx.Err() != nil {
		return nil //nolint:nilerr // it was told to stop while it waited
	} else if err != nil {
		return fault.Refuse(err)
	}
	scheduling, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		scheduler.Run(scheduling, scheduler.Config{Bus: n.bus, Books: n.books, Durable: n.durable, Leading: &n.worker.Scheduling, Log: n.Log})
	})
	running.Go(func() { n.compactAlways(scheduling) })
	<-ctx.Done()
	n.Log.Info("draining")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), n.Drain)
	defer cancel()
	n.worker.Drain(draining)
	stop()
	running.Wait()
	return n.worker.Stop()
}

func (n *node) start(ctx context.Context) error {
	shares, err := budget.Divide(n.Memory, n.Threads, 0)
	if err != nil {
		return err
	}
	shares.Enforce()
	device, err := n.Device.Open()
	if err != nil {
		return err
	}
	if err := errors.Join(n.resolveShares(), n.claimStore()); err != nil {
		return err
	}
	if err := n.connect(ctx); err != nil {
		return err
	}
	listener, url, err := n.listen()
	if err != nil {
		return err
	}
	n.atExit(func() { _ = listener.Close() })
	cluster, err := n.join(ctx)
	if err != nil {
		return err
	}
	folder := filepath.Join(n.Store, "clusters", cluster)
	id, err := identity(folder)
	if err != nil {
		return err
	}
	scratch := filepath.Join(folder, "scratch")
	if n.Scratch != "" {
		scratch = filepath.Join(n.Scratch, "outcore-"+id)
	}
	peers, err := peer.NewClient(n.bus, n.Access)
	if err = errors.Join(err, os.MkdirAll(scratch, 0o777)); err != nil {
		return err
	}
	n.Log = n.Log.With("worker", id)
	n.worker, err = worker.Start(worker.Config{
		Bus: n.bus, Books: n.books, Budget: shares, Device: device, Cluster: cluster, Scratch: scratch, URL: url, Shares: n.Shares, Log: n.Log,
		Tensors: &fetch.Tensors{Self: id, Local: store.OpenBlocks(filepath.Join(folder, "tensors")), Peers: peers, Bus: n.bus, Durable: n.durable},
	})
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: n.routes(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(n.Log.Handler(), slog.LevelDebug),
	}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	n.atExit(func() { _ = server.Close() })
	n.Log.Info("ready", "server", cmp.Or(n.bus.URL, wire.Redact(n.Server)), "url", url, "cluster", cluster, "device", device.Kind(), "slots", shares.Slots, "memory", n.Memory)
	return nil
}

func (n *node) resolveShares() error {
	for i, share := range n.Shares {
		if objects.IsS3(share) {
			continue
		}
		absolute, err := filepath.Abs(share)
		if err == nil {
			n.Shares[i], err = filepath.EvalSymlinks(absolute)
		}
		if err != nil {
			return fmt.Errorf("--share: %w", err)
		}
	}
	return nil
}

// claimStore makes this the only worker in its store.
func (n *node) claimStore() error {
	if err := store.Prepare(n.Store); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(n.Store, "worker.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another worker is using the store %s; give each its own --store", n.Store)
	}
	n.atExit(func() { _ = lock.Close() })
	return nil
}

func (n *node) connect(ctx context.Context) (err error) {
	stop := func() { n.bus.Conn.Close() }
	if n.Listen != "" {
		n.bus, stop, err = wire.Host(filepath.Join(n.Store, "nats"), n.Listen, n.Access)
	} else {
		err = n.await(ctx, func() (err error) {
			n.bus, err = wire.Connect(n.Server, n.Access)
			return err
		})
	}
	if err == nil {
		n.atExit(stop)
	}
	return err
}

// listen opens the port for blocks, and returns the URL that others are to use.
func (n *node) listen() (listener net.Listener, url string, err error) {
	if n.HTTP == "" {
		host, _, _ := net.SplitHostPort(cmp.Or(n.Listen, n.bus.Conn.LocalAddr()))
		n.HTTP = net.JoinHostPort(host, "0")
	}
	config, err := n.Access.ServerTLS()
	if err = errors.Join(err, n.Access.CheckListen(n.HTTP)); err == nil {
		listener, err = net.Listen("tcp", n.HTTP)
	}
	if err != nil {
		return nil, "", err
	}
	bound := listener.Addr().(*net.TCPAddr)
	host, port := bound.IP.String(), fmt.Sprint(bound.Port)
	if bound.IP.IsUnspecified() {
		if host, _, _ = net.SplitHostPort(n.bus.Conn.LocalAddr()); n.Listen != "" {
			host, _ = os.Hostname()
		}
	}
	address := n.Advertise
	if _, _, noPort := net.SplitHostPort(address); noPort != nil {
		address = net.JoinHostPort(cmp.Or(n.Advertise, host), port)
	}
	if config != nil {
		return tls.NewListener(listener, config), "https://" + address, nil
	}
	return listener, "http://" + address, nil
}
