package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/schema/bus"
)

const (
	dialTimeout      = 2 * time.Second
	handshakeTimeout = 10 * time.Second
)

// dial connects once, trying the server that was left last. The connection closes
// with ctx, and never reconnects: NATS would not say why its own attempts fail,
// and failing open turns on that.
func (l *Link) dial(ctx context.Context, closed func(), left string) (*bus.Conn, error) {
	w := &witness{ctx: ctx}
	address, options := l.address(), []nats.Option{nats.SetCustomDialer(w)}
	if !address.Several() {
		options = append(options, nats.Timeout(handshakeTimeout))
	}
	options = append(options, l.options...)
	options = append(options, bus.LastResort(left), nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { closed() }))
	conn, err := bus.Dial(address, l.log, options...)
	switch {
	case err == nil:
		return conn, nil
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	case w.dialed.Load() && !w.present.Load():
		return nil, fmt.Errorf("%w: %w", ErrAbsent, err)
	default:
		return nil, err
	}
}

// witness is a dialer that notes whether anyone was there. The error of a
// dial does not tell: of several servers it speaks only for the last, and a
// proxy with nothing behind it accepts and then hangs up.
type witness struct {
	ctx     context.Context
	dialed  atomic.Bool
	present atomic.Bool // a peer spoke, or held the line in silence
}

func (w *witness) Dial(network, address string) (net.Conn, error) {
	w.dialed.Store(true)
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(w.ctx, network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(w.ctx, func() { _ = conn.Close() })
	return witnessed{conn, w}, nil
}

type witnessed struct {
	net.Conn
	by *witness
}

func (c witnessed) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		c.by.present.Store(true)
	}
	return n, err
}
