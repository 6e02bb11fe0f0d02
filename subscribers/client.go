// Package subscribers is what a service calls to take part in hookweir.
//
// A hook service ([Client.Serve]) decides events while the agent waits. An
// observer ([Client.Observe]) is told of their records afterwards, at least
// once. Both outlive restarts of the router, and finish their work in hand
// when their context ends.
package subscribers

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

const defaultServiceConcurrency = 256

// Options configure a [Client]. The zero value finds the local router.
type Options struct {
	// URL is nats://KEY:SECRET@host:port. If it is empty, [bus.Locate] finds
	// the router, and a local one is used with its admin key.
	URL string
	// CA is a PEM file of certificate authorities to trust.
	CA string
	// Key is needed only if the URL has no user name, as with a creds file.
	Key string
	// Concurrency is the most events that one hook service handles at once.
	// More wait their turn until their deadline. The default is 256.
	Concurrency int
	// Logger is told of failures, never of an event's content.
	Logger *slog.Logger
	// NATS options are applied after hookweir's own.
	NATS []nats.Option
}

// Client is a connection on which any number of hook services and observers run.
type Client struct {
	conn        *bus.Conn
	router      api.Transport
	log         *slog.Logger
	concurrency int

	mu    sync.Mutex
	ready map[string]chan struct{}
}

// Connect connects to the router, which must be up. From then on the client
// reconnects for ever.
func Connect(opts Options) (*Client, error) {
	if opts.Concurrency < 0 {
		return nil, fmt.Errorf("the concurrency must not be negative, but is %d", opts.Concurrency)
	}
	address := bus.Address{URL: opts.URL}
	if opts.URL == "" {
		var err error
		if address, err = bus.Locate(bus.AdminURLFile); err != nil {
			return nil, err
		}
	}
	address.CA, address.Key = cmp.Or(opts.CA, address.CA), opts.Key
	conn, err := bus.Dial(address, opts.Logger, opts.NATS...)
	if err != nil {
		return nil, err
	}
	client := Over(conn, conn, opts.Logger)
	client.concurrency = cmp.Or(opts.Concurrency, client.concurrency)
	return client, nil
}

// Over returns a client on a connection that is open already, and that makes its
// requests through router. It is how a router runs observers of its own.
func Over(conn *bus.Conn, router api.Transport, log *slog.Logger) *Client {
	return &Client{
		conn: conn, router: router, log: cmp.Or(log, slog.New(slog.DiscardHandler)),
		concurrency: defaultServiceConcurrency, ready: map[string]chan struct{}{},
	}
}

// Close drops the connection, which ends Serve and Observe with an error. To
// let them finish their work, end their contexts and wait for them first.
func (c *Client) Close() { c.conn.Close() }

// Ready returns a channel that is closed once the hook service or observer of
// that name is live on this client. It may be called before either starts.
func (c *Client) Ready(name string) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.readiness(name)
}

func (c *Client) readiness(name string) chan struct{} {
	if c.ready[name] == nil {
		c.ready[name] = make(chan struct{})
	}
	return c.ready[name]
}

func (c *Client) setReady(name string, ready bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.readiness(name):
		if !ready {
			delete(c.ready, name)
		}
	default:
		if ready {
			close(c.ready[name])
		}
	}
}

func checkName(kind, name string) error {
	if !schema.ValidToken(name) {
		return fmt.Errorf("%s name %q must be %s", kind, name, schema.TokenRule)
	}
	return nil
}

// flush waits, briefly, until the server has what was sent.
func (c *Client) flush() {
	if c.conn.IsConnected() {
		_ = c.conn.FlushTimeout(flushTimeout) // what is lost is denied, or delivered again
	}
}
