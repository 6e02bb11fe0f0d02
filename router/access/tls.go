package access

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"
)

// ListenAddress resolves an address to listen on, and refuses one beyond
// loopback that would carry secrets in the clear.
func ListenAddress(address string, secure *tls.Config) (*net.TCPAddr, error) {
	tcp, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the address to listen on must look like 127.0.0.1:4222: %w", err)
	}
	if !tcp.IP.IsLoopback() && secure == nil {
		return nil, fmt.Errorf("listening beyond loopback, on %q, requires TLS: give --tls-cert and --tls-key", address)
	}
	if tcp.IP == nil {
		tcp.IP = net.IPv4zero
	}
	return tcp, nil
}

// rereadAfter is how soon a renewed certificate is served.
const rereadAfter = time.Second

// Certificate is a listener's certificate, which follows its files.
type Certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	read    time.Time
}

// LoadCertificate reads a certificate chain and its private key from PEM files.
func LoadCertificate(certFile, keyFile string, log *slog.Logger) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile, log: log}
	if err := c.reread(); err != nil {
		return nil, err
	}
	if end := c.current.Leaf.NotAfter; ended(end) {
		log.Warn("the certificate has expired, and clients will refuse it", "file", certFile, "expired", end)
	}
	return c, nil
}

func (c *Certificate) reread() error {
	c.read = time.Now()
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fmt.Errorf("reading the certificate %s and its key %s: %w", c.certFile, c.keyFile, err)
	}
	c.current = &pair
	return nil
}

func (c *Certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) > rereadAfter {
		if err := c.reread(); err != nil {
			c.log.Warn("the last good certificate stays in use", "error", err)
		}
	}
	return c.current, nil
}

// Config returns the settings of a listener, or nil without a certificate.
func (c *Certificate) Config() *tls.Config {
	if c == nil {
		return nil
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.get}
}

// Address returns the host and port by which clients can reach, and verify, a
// listener: its own if the certificate covers it, else the certificate's first name.
func (c *Certificate) Address(listener string) string {
	host, port, err := net.SplitHostPort(listener)
	if c == nil || err != nil {
		return listener
	}
	cert, _ := c.get(nil)
	if cert.Leaf.VerifyHostname(host) == nil {
		return listener
	}
	for _, name := range cert.Leaf.DNSNames {
		if !strings.HasPrefix(name, "*") {
			return net.JoinHostPort(name, port)
		}
	}
	if ips := cert.Leaf.IPAddresses; len(ips) > 0 {
		return net.JoinHostPort(ips[0].String(), port)
	}
	return listener
}
