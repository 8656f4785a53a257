package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"outcore/internal/cluster/kv"
)

// Connect connects to one of some NATS servers, and reconnects for as long as the process runs, even to a server that
// has stopped accepting its token.
func Connect(urls string, a Access, options ...nats.Option) (*Bus, error) {
	options = append(options, nats.Name("outcore"), nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond),
		nats.IgnoreAuthErrorAbort(), nats.PingInterval(2*Heartbeat), nats.MaxPingsOutstanding(3), nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if a.Credentials != "" {
		options = append(options, nats.UserCredentials(a.Credentials))
	} else if a.Token != "" && !strings.Contains(urls, "@") {
		options = append(options, nats.Token(a.Token))
	}
	if a.CA != "" {
		options = append(options, nats.RootCAs(a.CA))
	}
	conn, err := nats.Connect(urls, options...)
	if invalid, ok := errors.AsType[*url.Error](err); ok {
		err = invalid.Err // without the URL, which may hold a password
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", Redact(urls), Advise(err))
	}
	return NewBus(conn)
}

// Advise adds to an error of a connection what the user can do about it.
func Advise(err error) error {
	if errors.Is(err, nats.ErrAuthorization) {
		return fmt.Errorf("%w: the token or the credentials are missing or wrong", err)
	}
	return err
}

// ErrNoWorker says that NATS answers, and that no worker has set the cluster up or is running.
var ErrNoWorker = errors.New("no worker")

// NotUp reports whether an error says that a server or a cluster is not there yet, and not that a setting is wrong.
func NotUp(err error) bool {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		_, malformed := errors.AsType[*net.AddrError](err)
		refusedByTLS := network.Op == "remote error"
		return !malformed && !refusedByTLS
	}
	return errors.Is(err, ErrNoWorker) || errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) ||
		errors.Is(err, nats.ErrMaxConnectionsExceeded) || kv.Unavailable(err)
}

// Await repeats an attempt for as long as it fails with an error that is NotUp, and tells waiting of each such error.
// If the context ends first, it returns the last of those that the context did not cause.
func Await(ctx context.Context, attempt func() error, waiting func(error)) error {
	var last error
	for {
		err := attempt()
		if err != nil && last != nil && ctx.Err() != nil {
			return last
		} else if !NotUp(err) {
			return err
		}
		last = err
		if waiting(err); !Sleep(ctx, Heartbeat/5) {
			return err
		}
	}
}
