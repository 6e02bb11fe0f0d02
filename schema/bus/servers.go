package bus

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/schema/api"
)

// probeTimeout bounds each question that [Conn.Stranded] asks.
const probeTimeout = time.Second

// Impatient is an option for a connection that has other servers to go to: it
// leaves a silent one within four seconds, and gives each two to let it in.
func Impatient(o *nats.Options) error {
	o.PingInterval, o.MaxPingsOut, o.Timeout = time.Second, 3, 2*time.Second
	return nil
}

// Several reports whether the address lists more than one server.
func (a Address) Several() bool {
	urls, _ := a.urls()
	return len(urls) > 1
}

// LastResort returns an option that tries the server with that URL after all others.
func LastResort(server string) nats.Option {
	return func(o *nats.Options) error {
		others := without(o.Servers, server)
		last := slices.DeleteFunc(slices.Clone(o.Servers), func(listed string) bool { return slices.Contains(others, listed) })
		if !o.NoRandomize {
			rand.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
		}
		o.Servers, o.NoRandomize = slices.Concat(others, last), true
		return nil
	}
}

func without(servers []string, server string) []string {
	return slices.DeleteFunc(slices.Clone(servers), func(listed string) bool { return hostOf(listed) == hostOf(server) })
}

func hostOf(server string) string {
	if !strings.Contains(server, "://") {
		server = "nats://" + server
	}
	parsed, err := url.Parse(server)
	if err != nil {
		return server
	}
	return net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "4222"))
}

// Stranded reports whether no router answers on this connection, though one does
// at another of its servers. A server that is cut off from its cluster keeps its
// clients, and they have no other way to tell.
func (c *Conn) Stranded(ctx context.Context) bool {
	deserted := func() bool { return errors.Is(c.probe(ctx), nats.ErrNoResponders) }
	if !c.address.Several() || !deserted() {
		return false
	}
	here := c.ConnectedUrl()
	other, err := Dial(c.address, nil, append(slices.Clip(c.options), func(o *nats.Options) error {
		o.Servers, o.AllowReconnect, o.RetryOnFailedConnect = without(o.Servers, here), false, false
		o.ConnectedCB, o.NoCallbacksAfterClientClose, o.ClosedCB = nil, true, nil
		return nil
	})...)
	if err != nil {
		return false
	}
	defer other.Close()
	return other.probe(ctx) == nil && deserted() // a router may have come back to both
}

func (c *Conn) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := api.WhoAmI.Call(ctx, c, api.None{})
	return err
}

// followRouters moves the connection to another server whenever it is stranded.
// It returns when the connection is closed.
func (c *Conn) followRouters() {
	for ; !c.IsClosed(); time.Sleep(probeTimeout / 2) {
		if c.Stranded(context.Background()) {
			_ = c.ForceReconnect() // it fails only on a closed connection
		}
	}
}
