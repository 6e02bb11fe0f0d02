package agentsdk

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/agentsdk/internal/link"
	"github.com/hookweir/hookweir/agentsdk/internal/spool"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
)

// Options configure an [Agent]. Only Agent is required.
type Options struct {
	// Agent is the name that hooks are bound to.
	Agent string
	// URL is nats://KEY:SECRET@host:port, or several with commas between.
	// Without it, [bus.Locate] finds the router.
	URL string
	// CA is a PEM file of certificate authorities to trust.
	CA string
	// Key names the key if the URL does not, as with a creds file.
	Key string
	// Timeout is the longest wait for one outcome, not counting an approval.
	// The default is [schema.DefaultTimeout].
	Timeout time.Duration
	// FailOpen lets an event go ahead, and spools it, if it provably reached no
	// router. A timeout, a refused key, a bad event or a lost wait still denies.
	FailOpen bool
	// SpoolDir holds events until a router takes them. The default is "spool"
	// in [bus.DataDir].
	SpoolDir string
	// Hooks run in this process, in order, ahead of the router's.
	Hooks []Hook
	// Traceparent returns the W3C traceparent of a context's span, for a
	// [Scope] that has none.
	Traceparent func(context.Context) string
	// Logger is told of outages, and never of an event's content.
	Logger *slog.Logger
	// NATS holds further options for the connection, such as credentials.
	NATS []nats.Option
}

// Agent is one agent's connection to its routers. It is safe for concurrent use.
type Agent struct {
	options Options
	link    *link.Link

	spool    spool.Spool
	spoolErr error         // why there is no spool
	spooled  chan struct{} // the spool may hold something

	stop    context.CancelFunc
	stopped chan struct{} // the courier has ended
}

// Connect returns an agent at once and connects in the background, for as long
// as it takes. It fails only if the options are wrong or name no router: while
// the router is down, or refuses the key, each event is denied with the cause.
func Connect(options Options) (*Agent, error) {
	if !schema.ValidToken(options.Agent) || options.Agent == schema.RouterName {
		return nil, fmt.Errorf("the agent's name %q must be %s, and not %q", options.Agent, schema.TokenRule, schema.RouterName)
	}
	if options.Timeout < 0 {
		return nil, fmt.Errorf("the timeout %s is negative", options.Timeout)
	}
	if err := checkHooks(options.Hooks); err != nil {
		return nil, err
	}
	options.Hooks = slices.Clone(options.Hooks)
	options.Timeout = cmp.Or(options.Timeout, schema.DefaultTimeout)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	address, identity, err := options.locate()
	if err != nil {
		return nil, err
	}

	a := &Agent{options: options, spooled: make(chan struct{}, 1), stopped: make(chan struct{})}
	a.spool, a.spoolErr = spoolFor(options.SpoolDir, identity)
	// A local router may come back on another port. Any other router is not ours.
	follow := func() bus.Address {
		if moved, same, err := options.locate(); err == nil && same == identity {
			return moved
		}
		return address
	}
	a.link = link.Open(follow, options.NATS, options.Logger, a.wakeCourier)
	life, stop := context.WithCancel(context.Background())
	a.stop = stop
	go a.flushUntil(life)
	return a, nil
}

func (o Options) locate() (address bus.Address, identity string, err error) {
	if address.URL = o.URL; o.URL == "" {
		if address, err = bus.Locate(bus.AgentURLFile); err != nil {
			return address, "", err
		}
	}
	address.CA, address.Key = cmp.Or(o.CA, address.CA), o.Key
	identity, err = address.Identity()
	return address, identity, err
}

// Close ends the connection. Calls in flight, and later ones, are denied. What
// is in the spool stays there for the next process.
func (a *Agent) Close() {
	a.stop()
	select {
	case <-a.stopped:
	case <-time.After(closeGrace):
	}
	a.link.Close()
	<-a.stopped
}
