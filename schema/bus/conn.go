// Package bus finds a router and connects to it, for both SDKs and the CLI.
package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// callTimeout bounds a request whose context does not; it outlasts the
// longest wait that a router grants.
const callTimeout = 30 * time.Second

// Conn is a connection that speaks for one key. It reconnects for ever, and
// never holds a message back to send later: a late request is a wrong one.
type Conn struct {
	*nats.Conn
	Key string

	address Address
	options []nats.Option
	pending pending
}

// Dial connects. The options are applied after hookweir's own.
func Dial(address Address, log *slog.Logger, options ...nats.Option) (*Conn, error) {
	first, key, err := address.parse()
	if err != nil {
		return nil, err
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	own := append(Resilient(log), nats.CustomInboxPrefix(schema.InboxPrefix+key), credentialsOf(first.Query()).Apply)
	if address.CA != "" {
		own = append(own, nats.RootCAs(address.CA))
	}
	if address.Several() {
		own = append(own, Impatient)
	}
	c := &Conn{Key: key, address: address, options: options}
	c.Conn, err = nats.Connect(address.URL, append(append(own, options...), c.pending.watch)...)
	if err != nil {
		return nil, fmt.Errorf("connecting to the router at %s: %w", first.Host, err)
	}
	if address.Several() && c.Opts.AllowReconnect {
		go c.followRouters()
	}
	return c, nil
}

// Resilient returns the options with which every hookweir connection outlives
// restarts and notices a dead peer soon.
func Resilient(log *slog.Logger) []nats.Option {
	return []nats.Option{
		nats.MaxReconnects(-1),
		nats.ReconnectWait(200 * time.Millisecond),
		nats.ReconnectBufSize(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(5 * time.Second),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reported an error", "error", err) }),
	}
}

// Pause waits before another try, and reports whether ctx still allows one.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Call implements [api.Transport].
func (c *Conn) Call(ctx context.Context, verb string, request []byte) ([]byte, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	reply, err := c.Ask(ctx, &nats.Msg{Subject: schema.APISubject(c.Key, verb), Data: request})
	if errors.Is(err, nats.ErrPermissionViolation) {
		return nil, api.Errorf(api.Forbidden, "the key %s may not ask for %s", c.Key, verb)
	}
	if err != nil {
		return nil, fmt.Errorf("no router answered %s: %w", verb, err)
	}
	if reply.Header.Get(schema.ErrorHeader) == "" {
		return reply.Data, nil
	}
	refusal := new(api.Error)
	if err := schema.JSON(reply.Data).Decode(refusal); err != nil {
		return nil, fmt.Errorf("reading the refusal of %s: %w", verb, err)
	}
	return nil, refusal
}
