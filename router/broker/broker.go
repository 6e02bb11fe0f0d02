// Package broker runs the NATS server that a router embeds.
package broker

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/schema"
)

// maxPayload has room for a record with the largest event, its rewrite and its steps.
const maxPayload = 3 * schema.MaxEventSize

// maxPending is what may wait to be sent to one connection before the server drops
// it. That goes for the router's own too, which a flood of large events must not cut.
const maxPending = 1 << 30

// handshakeSeconds is how long a client has for TLS, and again for its key.
const handshakeSeconds = 5

// Options say where the server keeps its data and listens.
type Options struct {
	DataDir string
	Listen  string      // host:port; port 0 picks a free one
	TLS     *tls.Config // required beyond loopback
	Keys    *access.Directory
	Log     *slog.Logger
}

// Broker is a running server.
type Broker struct {
	server       *server.Server
	jetStream    server.JetStreamConfig
	hooks        *server.Account
	keys         *access.Directory
	routerSecret string
	log          *slog.Logger
	door         net.Listener
	accounting   sync.Mutex // held while an account is made
}

// Start starts a server that syncs every write and admits only known keys.
func Start(o Options) (*Broker, error) {
	address, err := access.ListenAddress(o.Listen, o.TLS)
	if err != nil {
		return nil, err
	}
	b := &Broker{keys: o.Keys, routerSecret: schema.NewID(), log: o.Log}
	options := &server.Options{
		Host: address.IP.String(), Port: cmp.Or(address.Port, server.RANDOM_PORT), NoSigs: true,
		JetStream: true, StoreDir: o.DataDir, SyncAlways: true, DisableJetStreamBanner: true,
		JetStreamMaxStore: 1 << 60, // the router guards the disk itself, and keeps room for a prune's record
		MaxPayload:        maxPayload, MaxPending: maxPending,
		TLSConfig: o.TLS, TLSTimeout: handshakeSeconds, AuthTimeout: handshakeSeconds,
		CustomClientAuthentication: b,
	}
	if err := options.ProcessConfigString(accounts); err != nil {
		return nil, err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	b.server = s
	if b.hooks, err = s.LookupAccount(access.HooksAccount); err != nil {
		return nil, err
	}
	log := &logger{log: o.Log, fatal: make(chan string, 1), clients: rate.NewLimiter(1, 10)}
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
	b.jetStream = *s.JetStreamConfig()
	b.jetStream.StoreDir = o.DataDir // the server reports a directory inside it
	return b, nil
}

// Address returns the host and port on which the server listens.
func (b *Broker) Address() string { return b.server.Addr().String() }

// Connect opens a connection with the router's own rights. It has no peer that
// could vanish, so its writes need no timer.
func (b *Broker) Connect(options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append(options, nats.InProcessServer(b.server), nats.FlusherTimeout(0), nats.UserInfo(schema.RouterName, b.routerSecret))...)
}

// Stop shuts the server down and waits for it.
func (b *Broker) Stop() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
	if b.door != nil {
		b.door.Close()
	}
}
