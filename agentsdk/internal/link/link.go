// Package link keeps an agent connected to its routers, and tells a request
// that provably reached none of them from one whose fate is unknown.
package link

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/schema/bus"
)

// The failures that callers tell apart. After any other, a request may or may
// not have been judged.
var (
	ErrAbsent  = errors.New("no router is running")
	ErrRefused = errors.New("the router refused the key")
	ErrClosed  = errors.New("the agent is closed")
)

const (
	// grace is how long into an outage requests wait for it to end, which
	// bridges a restart. Later ones fail at once.
	grace = 500 * time.Millisecond
	// retryPause separates the tries of a request within the grace.
	retryPause = 25 * time.Millisecond
	// redialPause separates attempts to connect that no request asks for.
	redialPause = time.Second
)

// Link is a connection that is dialled again whenever it is lost.
type Link struct {
	address   func() bus.Address
	options   []nats.Option
	log       *slog.Logger
	connected func()

	life   context.Context
	end    context.CancelFunc
	demand chan struct{}             // a request waits for an attempt
	astray chan struct{}             // a request found no router
	outage atomic.Pointer[time.Time] // when routers that had been there went away

	mu   sync.Mutex
	last *attempt // the newest that has finished
	next *attempt // the one after it
}

// attempt is one try to connect. Its result is set before done is closed.
type attempt struct {
	done chan struct{}
	conn *bus.Conn
	err  error
}

// Open starts to connect and does not wait. It asks for the address before
// each attempt, and calls connected after each that succeeds.
func Open(address func() bus.Address, options []nats.Option, log *slog.Logger, connected func()) *Link {
	l := &Link{
		address: address, options: options, log: log, connected: connected,
		demand: make(chan struct{}, 1), astray: make(chan struct{}),
		last: &attempt{}, next: &attempt{done: make(chan struct{})},
	}
	l.life, l.end = context.WithCancel(context.Background())
	go l.keep()
	return l
}

// Close ends the link and the requests in flight.
func (l *Link) Close() { l.end() }

func (l *Link) keep() {
	for left := ""; l.life.Err() == nil; {
		held, lost := context.WithCancel(l.life)
		conn, err := l.dial(held, lost, left)
		l.finish(conn, err)
		if err == nil {
			left = conn.ConnectedUrl()
			l.connected()
			l.hold(held, conn)
			conn.Close()
			l.outage.CompareAndSwap(nil, new(time.Now()))
		}
		lost()
		select {
		case <-l.demand:
		case <-time.After(redialPause):
		case <-l.life.Done():
		}
	}
}

// hold returns when the connection is lost, or the routers are at another server.
func (l *Link) hold(held context.Context, conn *bus.Conn) {
	for looked := (time.Time{}); ; {
		select {
		case <-held.Done():
			return
		case <-l.astray:
		}
		if time.Since(looked) < grace/2 {
			continue
		}
		if looked = time.Now(); conn.Stranded(held) {
			l.log.Warn("leaving a NATS server that has no routers", "server", conn.ConnectedServerName())
			return
		}
	}
}

func (l *Link) finish(conn *bus.Conn, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case err == nil:
		l.outage.Store(nil)
		l.log.Debug("connected to the router")
	case errors.Is(l.last.err, ErrRefused):
		err = l.last.err // a revoked key does not come back to life when its router stops
	case l.last.err == nil && l.life.Err() == nil:
		l.log.Warn("cannot reach the router", "error", err)
	}
	l.next.conn, l.next.err = conn, err
	close(l.next.done)
	l.last, l.next = l.next, &attempt{done: make(chan struct{})}
}

// current returns the connection, or else the result of a fresh attempt.
func (l *Link) current(ctx context.Context) (*bus.Conn, error) {
	if l.life.Err() != nil {
		return nil, ErrClosed
	}
	l.mu.Lock()
	last, next := l.last, l.next
	l.mu.Unlock()
	if last.conn != nil && last.conn.IsConnected() {
		return last.conn, nil
	}
	select {
	case l.demand <- struct{}{}:
	default:
	}
	var patience <-chan time.Time
	if last.err != nil { // a host that drops packets must not cost every request a dial's timeout
		patience = time.After(grace)
	}
	select {
	case <-next.done:
		return next.conn, next.err
	case <-patience:
		return nil, last.err
	case <-l.life.Done():
		return nil, ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Do runs a request on the connection. Early in an outage it tries again, but
// only a request that reached nobody.
func (l *Link) Do(ctx context.Context, request func(*bus.Conn) error) error {
	for {
		conn, err := l.current(ctx)
		if err == nil {
			if err = request(conn); !errors.Is(err, nats.ErrNoResponders) {
				if err == nil {
					l.outage.Store(nil)
				}
				return err
			}
			l.outage.CompareAndSwap(nil, new(time.Now()))
			select {
			case l.astray <- struct{}{}:
			default:
			}
			err = fmt.Errorf("%w: NATS is up, but nobody takes requests", ErrAbsent)
		}
		if errors.Is(err, ErrRefused) || errors.Is(err, ErrClosed) || !l.worthRetrying(ctx) {
			return err
		}
		time.Sleep(retryPause)
	}
}

func (l *Link) worthRetrying(ctx context.Context) bool {
	if deadline, ok := ctx.Deadline(); ctx.Err() != nil || ok && time.Until(deadline) < 4*retryPause {
		return false
	}
	began := l.outage.Load()
	return began != nil && time.Since(*began) < grace
}

// Call implements api.Transport.
func (l *Link) Call(ctx context.Context, verb string, request []byte) (reply []byte, err error) {
	err = l.Do(ctx, func(conn *bus.Conn) error {
		reply, err = conn.Call(ctx, verb, request)
		return err
	})
	return reply, err
}
