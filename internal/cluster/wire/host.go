package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"outcore/internal/base/host"
	"outcore/internal/cluster/kv"
)

// Host starts a NATS server in this process, with its streams in a folder, and connects to it. With no address it
// opens no port. With one it is a cluster's server, and is restarted whenever it has failed to write.
func Host(folder, address string, a Access) (bus *Bus, stop func(), err error) {
	e := &embedded{reserve: kv.Reserve{Path: filepath.Join(folder, "reserve"), Bytes: 16 << 20, Step: 2 * probeBytes}}
	if e.options, err = serverOptions(folder, address, a); err != nil {
		return nil, nil, err
	}
	if address != "" {
		_ = e.makeRoom() // if there is none, the server says so
	}
	if err := e.start(); err != nil {
		return nil, nil, err
	}
	if bus, err = Connect("", Access{Token: a.Token}, nats.InProcessServer(e)); err != nil {
		e.server.Load().Shutdown()
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	if address != "" {
		bus.URL, bus.hosted = e.server.Load().ClientURL(), e
		e.options.Port = e.server.Load().Addr().(*net.TCPAddr).Port
		e.reserve.Fill()
		watching.Go(func() { e.watch(ctx) })
	}
	return bus, func() {
		cancel()
		watching.Wait()
		bus.Conn.Close()
		e.server.Load().Shutdown()
	}, nil
}

func serverOptions(folder, address string, a Access) (options *server.Options, err error) {
	options = &server.Options{
		JetStream: true, StoreDir: folder, SyncAlways: true, JetStreamMaxMemory: 1 << 30, JetStreamMaxStore: 1 << 40,
		DontListen: address == "", NoSigs: true, NoSystemAccount: address == "", Authorization: a.Token,
	}
	if address == "" {
		return options, nil
	}
	var port string
	if options.Host, port, err = net.SplitHostPort(address); err == nil {
		options.Port, err = strconv.Atoi(port)
	}
	if err == nil {
		options.TLSConfig, err = a.ServerTLS()
	}
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	return options, errors.Join(err, a.CheckListen(address))
}

// embedded is the NATS server in this process. Once one of its writes has failed, as on a full disk, a server refuses
// all others until it is restarted.
type embedded struct {
	options *server.Options
	reserve kv.Reserve
	server  atomic.Pointer[server.Server]
	log     atomic.Pointer[serverLog]
}

// InProcessConn connects to the present server, so that the connection outlives a restart.
func (e *embedded) InProcessConn() (net.Conn, error) { return e.server.Load().InProcessConn() }

func (e *embedded) start() error {
	s, err := server.NewServer(e.options.Clone())
	if err != nil {
		return fmt.Errorf("starting NATS: %w", err)
	}
	log := &serverLog{}
	s.SetLogger(log, false, false)
	s.Start()
	for ready := false; !ready; {
		ready = s.ReadyForConnections(time.Millisecond)
		if fatal := log.fatal.Load(); fatal != nil {
			s.Shutdown()
			return fmt.Errorf("starting NATS: %s", *fatal)
		}
	}
	e.server.Store(s)
	e.log.Store(log)
	return nil
}

// fault returns why the server cannot write, or nil if it can.
func (e *embedded) fault() error {
	if cause := e.log.Load().failedWrite.Load(); cause != nil {
		return fmt.Errorf("NATS cannot write to %s until there is room: %s", e.options.StoreDir, *cause)
	}
	return nil
}

// watch restarts a server that has a fault, as soon as its disk takes writes.
func (e *embedded) watch(ctx context.Context) {
	for Sleep(ctx, Heartbeat/2) {
		if e.fault() == nil {
			if health := e.server.Load().Healthz(nil); strings.Contains(health.Error, "write error") || !e.server.Load().JetStreamEnabled() {
				e.log.Load().failedWrite.CompareAndSwap(nil, &health.Error)
			}
		}
		if e.fault() == nil {
			e.reserve.Fill()
		} else if e.makeRoom() == nil {
			e.server.Load().Shutdown()
			e.server.Load().WaitForShutdown()
			if err := e.start(); err != nil { // the fault stays, so this is tried again
				e.log.Load().failedWrite.Store(new(err.Error()))
			}
		}
	}
}

// probeBytes is the room that a server is given to restart in.
const probeBytes = 1 << 20

// makeRoom checks that the disk takes a write, if need be after spending some of the reserve. It tries one, as a quota
// does not show in a disk's free space.
func (e *embedded) makeRoom() error {
	path := filepath.Join(e.options.StoreDir, "probe")
	probe := func() error {
		defer os.Remove(path)
		return errors.Join(os.WriteFile(path, make([]byte, probeBytes), 0o666), host.Sync(path))
	}
	if err := host.MakeFolder(e.options.StoreDir); err != nil {
		return err
	}
	err := probe()
	if err != nil && e.reserve.Spend() {
		err = probe()
	}
	return err
}

// serverLog keeps what matters of a server's log: why it gave up, and its first failure to write.
type serverLog struct{ fatal, failedWrite atomic.Pointer[string] }

func (l *serverLog) Fatalf(format string, args ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
}

// Errorf hears of a failed purge or sync too, which the server's health check shows only after the next write.
func (l *serverLog) Errorf(format string, args ...any) {
	if _, cause, found := strings.Cut(fmt.Sprintf(format, args...), "ritical write error: "); found {
		l.failedWrite.CompareAndSwap(nil, &cause)
	}
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Warnf(string, ...any)   {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}

// HostFault returns why the NATS server that Host started for a bus cannot write at present, or nil.
func HostFault(b *Bus) error {
	if b.hosted == nil {
		return nil
	}
	return b.hosted.fault()
}
