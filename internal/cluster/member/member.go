// Package member is the worker command: one member of a cluster, which runs tasks, serves its blocks, stands ready to be
// the scheduler, and may host NATS. It is also "submit serve", which serves the same API with no cluster.
package member

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/client"
	"outcore/internal/cluster/durable"
	"outcore/internal/cluster/fetch"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/peer"
	"outcore/internal/cluster/placement"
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
	RepairAfter    time.Duration // how long a worker is down before its blocks are made again from the durable copy
	Log            *slog.Logger

	Version string
	// Private makes Serve answer one client, which has the token: it opens any path, tells nobody where it is, and
	// cancels its jobs when it ends.
	Private bool
	// Patience, if not 0, is the time that the API gives a slow client.
	Patience time.Duration
	// Ready, if not nil, is called once the API is served.
	Ready func(Endpoint)
}

type member struct {
	Config
	cleanups []func()
	bus      *wire.Bus
	bucket   *kv.Bucket
	records  *job.Records
	durable  *durable.Copy
	worker   *worker.Worker
	closeAPI func() // returns once no request uses the worker
}

func (m *member) atExit(do func()) { m.cleanups = append(m.cleanups, do) }

func (m *member) cleanUp() {
	for _, cleanup := range slices.Backward(m.cleanups) {
		cleanup()
	}
}

// Run serves until the worker has retired, or until the context ends, and then drains.
func Run(ctx context.Context, config Config) error {
	m := &member{Config: config}
	defer m.cleanUp()
	if err := m.start(ctx); err != nil && ctx.Err() != nil {
		return nil // it was told to stop while it waited
	} else if err != nil {
		return fault.Refuse(err)
	}
	scheduling, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		scheduler.Run(scheduling, scheduler.Config{Bus: m.bus, Books: m.records, Durable: m.durable, Leading: &m.worker.Scheduling, Log: m.Log})
	})
	running.Go(func() { m.compactAlways(scheduling) })
	keeper := placement.Keeper{Bus: m.bus, Records: m.records, Leading: &m.worker.Scheduling, Log: m.Log}
	if m.durable != nil {
		keeper.RepairAfter = m.RepairAfter
	}
	running.Go(func() { keeper.Run(scheduling) })
	select {
	case <-m.worker.Retired():
		m.Log.Info("retired")
	case <-ctx.Done():
		m.Log.Info("draining")
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.Drain)
		defer cancel()
		m.worker.Drain(draining)
	}
	m.closeAPI()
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
	m.Device.Warn = func(cause string) { m.Log.Warn(cause) }
	device, err := m.Device.Open()
	if err != nil {
		return err
	}
	device.Find() // its heartbeats say whether it has a card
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
		Bus: m.bus, Records: m.records, Budget: shares, Device: device, Cluster: cluster, Scratch: scratch, URL: url, Store: m.Store, Shares: m.Shares, Log: m.Log,
		Tensors: &fetch.Tensors{Self: id, Local: store.OpenBlocks(filepath.Join(folder, "tensors")), Peers: peers, Bus: m.bus,
			Durable: m.durable, Catalog: m.records.Catalog},
	})
	if err != nil {
		return err
	}
	endpoint, err := m.endpoint(url)
	if err != nil {
		m.Log.Warn("nobody can use this worker's API", "error", err)
	}
	endpoint.NATS = cmp.Or(m.bus.URL, wire.Redact(m.Server))
	session := client.InWorker(m.worker, folder, endpoint.NATS)
	m.atExit(session.Close)
	routes := m.monitoringRoutes()
	peer.Handle(routes, m.worker, m.Access.Token)
	m.serveHTTP(listener, session, endpoint, routes)
	m.Log.Info("ready", "server", endpoint.NATS, "url", url, "cluster", cluster, "device", device.Kind(), "slots", shares.Slots, "memory", m.Memory)
	return nil
}

// resolveShares makes the shared folders absolute, and keeps the process from requesting any URL that is not shared.
func (m *member) resolveShares() error {
	for i, share := range m.Shares {
		if objects.IsURL(share) {
			if _, err := objects.ParseURL(share); err != nil {
				return fmt.Errorf("--share: %w", err)
			}
		}
		if objects.IsRemote(share) {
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
	if !m.Private {
		objects.ConfineURLs(m.Shares)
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
	name, _, _ := net.SplitHostPort(m.bus.Conn.LocalAddr())
	if m.Listen != "" {
		name, _ = os.Hostname()
	}
	return m.listenAs(name)
}

// listenAs opens the port. Its URL has a name for this machine if it is open on every address.
func (m *member) listenAs(name string) (listener net.Listener, url string, err error) {
	config, err := m.Access.ServerTLS()
	if err = errors.Join(err, m.Access.CheckListen(m.HTTP)); err == nil {
		listener, err = net.Listen("tcp", m.HTTP)
	}
	if err != nil {
		return nil, "", err
	}
	opened := listener
	m.atExit(func() { _ = opened.Close() })
	bound := listener.Addr().(*net.TCPAddr)
	host, port := bound.IP.String(), fmt.Sprint(bound.Port)
	if bound.IP.IsUnspecified() {
		host = name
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
