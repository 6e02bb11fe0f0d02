// Package broker runs the NATS server that a router embeds.
package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/schema"
)

// maxPayload has room for a record with the largest event, its rewrite and its steps.
const maxPayload = 3 * schema.MaxEventSize

// Options say where the server keeps its data and listens.
type Options struct {
	DataDir string
	Listen  string // host:port; port 0 picks a free one
	Keys    *access.Directory
	Log     *slog.Logger
}

// Broker is a running server.
type Broker struct {
	server *server.Server
	auth   *authenticator
}

// Start starts a server that syncs every write and admits only known keys.
func Start(o Options) (*Broker, error) {
	host, port, err := loopback(o.Listen)
	if err != nil {
		return nil, err
	}
	auth := &authenticator{keys: o.Keys, routerSecret: schema.NewID()}
	s, err := server.NewServer(&server.Options{
		Host: host, Port: port, NoSigs: true,
		JetStream: true, StoreDir: o.DataDir, SyncAlways: true, DisableJetStreamBanner: true,
		MaxPayload: maxPayload, MaxPending: 8 * maxPayload,
		CustomClientAuthentication: auth,
	})
	if err != nil {
		return nil, err
	}
	log := &logger{log: o.Log, fatal: make(chan string, 1)}
	s.SetLogger(log, false, false)
	s.Start()
	for !s.ReadyForConnections(50*time.Millisecond) || len(log.fatal) > 0 {
		select {
		case cause := <-log.fatal:
			s.Shutdown()
			return nil, fmt.Errorf("starting NATS on %s: %s", o.Listen, cause)
		default:
		}
	}
	return &Broker{server: s, auth: auth}, nil
}

func loopback(address string) (host string, port int, err error) {
	tcp, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return "", 0, fmt.Errorf("the address to listen on must look like 127.0.0.1:4222: %w", err)
	}
	if !tcp.IP.IsLoopback() {
		return "", 0, errors.New("listening beyond loopback, on " + strconv.Quote(address) + ", requires TLS")
	}
	if tcp.Port == 0 {
		tcp.Port = server.RANDOM_PORT
	}
	return tcp.IP.String(), tcp.Port, nil
}

// Address returns the host and port on which the server listens.
func (b *Broker) Address() string { return b.server.Addr().String() }

// Connect opens a connection with the router's own rights.
func (b *Broker) Connect(options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append(options, nats.InProcessServer(b.server), nats.UserInfo(schema.RouterName, b.auth.routerSecret))...)
}

// Stop shuts the server down and waits for it.
func (b *Broker) Stop() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}
