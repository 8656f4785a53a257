package wire

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"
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
