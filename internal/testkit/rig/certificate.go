package rig

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// WriteCertificate writes the files "cert" and "key" of a certificate for some addresses, which signs itself.
func (r Rig) WriteCertificate(addresses ...net.IP) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: addresses}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, failed := x509.MarshalPKCS8PrivateKey(private)
	return errors.Join(err, failed,
		os.WriteFile(filepath.Join(r.Dir, "cert"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600),
		os.WriteFile(filepath.Join(r.Dir, "key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}
