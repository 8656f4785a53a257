package wire

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Access is the secrets and certificates with which a process takes part in a cluster.
type Access struct {
	Token       string // guards blocks, and NATS unless there are Credentials
	Credentials string // a NATS credentials file
	CA          string // a file of the certificates to trust, if not the system's
	Cert, Key   string // the files with which a worker serves TLS
}

// ClientTLS returns how to check servers.
func (a Access) ClientTLS() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if a.CA == "" {
		return config, nil
	}
	pem, err := os.ReadFile(a.CA)
	if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s holds no PEM certificate", a.CA)
	}
	return config, err
}

// ServerTLS returns how to serve TLS, or nil if there is no certificate.
func (a Access) ServerTLS() (*tls.Config, error) {
	if a.Cert == "" && a.Key == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(a.Cert, a.Key)
	if err != nil {
		return nil, fmt.Errorf("loading --tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}}, nil
}

// CheckListen refuses to listen beyond this machine without a token.
func (a Access) CheckListen(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%q is not HOST:PORT", address)
	}
	if ip := net.ParseIP(host); a.Token == "" && host != "localhost" && (ip == nil || !ip.IsLoopback()) {
		return fmt.Errorf("listening on %s would open the cluster to the network; set OUTCORE_TOKEN or --token-file", address)
	}
	return nil
}

// Redact takes the secrets out of a list of NATS URLs.
func Redact(urls string) string {
	parts := strings.Split(urls, ",")
	for i, part := range parts {
		parts[i] = part[strings.LastIndex(part, "@")+1:]
	}
	return strings.Join(parts, ",")
}

// Connect connects to one of some NATS servers, and reconnects for as long as the process runs.
func Connect(urls string, a Access, options ...nats.Option) (*Bus, error) {
	options = append(options, nats.Name("outcore"), nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond),
		nats.PingInterval(2*Beat), nats.MaxPingsOutstanding(3), nats.ReconnectBufSize(-1),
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
	} else if errors.Is(err, nats.ErrAuthorization) {
		err = fmt.Errorf("%w: the token or the credentials are missing or wrong", err)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", Redact(urls), err)
	}
	return NewBus(conn)
}

// Host starts a NATS server in this process, with its streams in a folder, and connects to it. With no address it
// opens no port.
func Host(folder, address string, a Access) (bus *Bus, stop func(), err error) {
	options := &server.Options{
		JetStream: true, StoreDir: folder, SyncAlways: true, JetStreamMaxMemory: 1 << 30, JetStreamMaxStore: 1 << 40,
		DontListen: address == "", NoSigs: true, NoSystemAccount: address == "", Authorization: a.Token,
	}
	if address != "" {
		var port string
		if options.Host, port, err = net.SplitHostPort(address); err == nil {
			options.Port, err = strconv.Atoi(port)
		}
		if err == nil {
			options.TLSConfig, err = a.ServerTLS()
		}
		if err = errors.Join(err, a.CheckListen(address)); err != nil {
			return nil, nil, err
		} else if options.Port == 0 {
			options.Port = server.RANDOM_PORT
		}
	}
	host, err := server.NewServer(options)
	if err != nil {
		return nil, nil, fmt.Errorf("starting NATS: %w", err)
	}
	fatal := make(fatalLog, 1)
	host.SetLogger(fatal, false, false)
	host.Start()
	for !host.ReadyForConnections(time.Millisecond) || len(fatal) > 0 {
		if len(fatal) > 0 {
			host.Shutdown()
			return nil, nil, fmt.Errorf("starting NATS: %s", <-fatal)
		}
	}
	if bus, err = Connect("", Access{Token: a.Token}, nats.InProcessServer(host)); err != nil {
		host.Shutdown()
		return nil, nil, err
	}
	if address != "" {
		bus.URL = host.ClientURL()
	}
	return bus, func() {
		bus.Conn.Close()
		host.Shutdown()
	}, nil
}

// fatalLog keeps the reason for which a NATS server gave up.
type fatalLog chan string

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Sprintf(format, args...):
	default:
	}
}

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
