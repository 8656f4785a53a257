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

type member struct {
	Config
	cleanups []func()
	bus      *wire.Bus
	bucket   *kv.Bucket
	records  *job.Records
	durable  *durable.Copy
	worker   *worker.Worker
}

func (m *member) atExit(do func()) { m.cleanups = append(m.cleanups, do) }

// Run serves until the context ends, and then drains.
func Run(ctx context.Context, config Config) error {
	m := &member{Config: config}
	defer func() {
		for i := len(m.cleanups) - 1; i >= 0; i-- {
			m.cleanups[i]()
		}
	}()
	if err := m.start(ctx); err != nil && ctx.Err() != nil {
		return nil //nolint:nilerr // it was told to stop while it waited
	} else if err != nil {
		return fault.Refuse(err)
	}
	scheduling, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		scheduler.Run(scheduling, scheduler.Config{Bus: m.bus, Books: m.records, Durable: m.durable, Leading: &m.worker.Scheduling, Log: m.Log})
	})
	running.Go(func() { m.compactAlways(scheduling) })
	<-ctx.Done()
	m.Log.Info("draining")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.Drain)
	defer cancel()
	m.worker.Drain(draining)
	stop()
	running.Wait()
	return m.worker.Stop()
}

func (m *member) start(ctx context.Context) error {
	shares, err := budget.Divide(m.Memory, m.Threads, 0)
	if err != nil {
		return err
	}
	shares.Enforce()
	device, err := m.Device.Open()
	if err != nil {
		return err
	}
	if err := errors.Join(m.resolveShares(), m.claimStore()); err != nil {
		return err
	}
	if err := m.connect(ctx); err != nil {
		return err
	}
	listener, url, err := m.listen()
	if err != nil {
		return err
	}
	m.atExit(func() { _ = listener.Close() })
	cluster, err := m.join(ctx)
	if err != nil {
		return err
	}
	folder := filepath.Join(m.Store, "clusters", cluster)
	id, err := identity(folder)
	if err != nil {
		return err
	}
	scratch := filepath.Join(folder, "scratch")
	if m.Scratch != "" {
		scratch = filepath.Join(m.Scratch, "outcore-"+id)
	}
	peers, err := peer.NewClient(m.bus, m.Access)
	if err = errors.Join(err, os.MkdirAll(scratch, 0o777)); err != nil {
		return err
	}
	m.Log = m.Log.With("worker", id)
	m.worker, err = worker.Start(worker.Config{
		Bus: m.bus, Records: m.records, Budget: shares, Device: device, Cluster: cluster, Scratch: scratch, URL: url, Shares: m.Shares, Log: m.Log,
		Tensors: &fetch.Tensors{Self: id, Local: store.OpenBlocks(filepath.Join(folder, "tensors")), Peers: peers, Bus: m.bus, Durable: m.durable},
	})
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: m.routes(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(m.Log.Handler(), slog.LevelDebug),
	}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	m.atExit(func() { _ = server.Close() })
	m.Log.Info("ready", "server", cmp.Or(m.bus.URL, wire.Redact(m.Server)), "url", url, "cluster", cluster, "device", device.Kind(), "slots", shares.Slots, "memory", m.Memory)
	return nil
}

func (m *member) resolveShares() error {
	for i, share := range m.Shares {
		if objects.IsS3(share) {
			continue
		}
		absolute, err := filepath.Abs(share)
		if err == nil {
			m.Shares[i], err = filepath.EvalSymlinks(absolute)
		}
		if err != nil {
			return fmt.Errorf("--share: %w", err)
		}
	}
	return nil
}

// claimStore makes this the only worker in its store.
func (m *member) claimStore() error {
	if err := store.Prepare(m.Store); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(m.Store, "worker.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another worker is using the store %s; give each its own --store", m.Store)
	}
	m.atExit(func() { _ = lock.Close() })
	return nil
}

func (m *member) connect(ctx context.Context) (err error) {
	stop := func() { m.bus.Conn.Close() }
	if m.Listen != "" {
		m.bus, stop, err = wire.Host(filepath.Join(m.Store, "nats"), m.Listen, m.Access)
	} else {
		err = m.await(ctx, func() (err error) {
			m.bus, err = wire.Connect(m.Server, m.Access)
			return err
		})
	}
	if err == nil {
		m.atExit(stop)
	}
	return err
}

// listen opens the port for blocks, and returns the URL that others are to use.
func (m *member) listen() (listener net.Listener, url string, err error) {
	if m.HTTP == "" {
		host, _, _ := net.SplitHostPort(cmp.Or(m.Listen, m.bus.Conn.LocalAddr()))
		m.HTTP = net.JoinHostPort(host, "0")
	}
	config, err := m.Access.ServerTLS()
	if err = errors.Join(err, m.Access.CheckListen(m.HTTP)); err == nil {
		listener, err = net.Listen("tcp", m.HTTP)
	}
	if err != nil {
		return nil, "", err
	}
	bound := listener.Addr().(*net.TCPAddr)
	host, port := bound.IP.String(), fmt.Sprint(bound.Port)
	if bound.IP.IsUnspecified() {
		if host, _, _ = net.SplitHostPort(m.bus.Conn.LocalAddr()); m.Listen != "" {
			host, _ = os.Hostname()
		}
	}
	address := m.Advertise
	if _, _, noPort := net.SplitHostPort(address); noPort != nil {
		address = net.JoinHostPort(cmp.Or(m.Advertise, host), port)
	}
	if config != nil {
		return tls.NewListener(listener, config), "https://" + address, nil
	}
	return listener, "http://" + address, nil
}
