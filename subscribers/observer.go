package subscribers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// Observer is a named, durable reader of records. The router keeps its place,
// so it gets what happened while it was not running.
type Observer struct {
	// Name identifies the observer. Instances of one name share its records.
	Name string

	// Events, Agents and Tools pick the records; left empty, each picks all.
	// Without Handle, Events defaults to those of the cases. With Tools, a record
	// that names no tool passes only if its event is among the Events.
	Events []schema.Name
	Agents schema.Globs
	Tools  schema.Globs
	// Note describes any further filtering that the handlers do. Operators see
	// it, and a changed note counts as a changed filter.
	Note string

	// Handle gets every record for which there is no [Case]. It may get one
	// twice, which Record.Sequence tells, and must return when its context ends.
	Handle schema.Observer
	// Missed, if set, is told of records that left the feed before the observer
	// got to them. They are a dead letter too, which can be retried.
	Missed func(first, last uint64)

	// Since is where the observer starts if the router does not know it yet;
	// the default is ten minutes ago. If it is set and the filters have
	// changed, the observer also goes back to that time.
	Since time.Time
	// Concurrency is the most sessions handled at once; the default is 16.
	// With 1, all records are handled in the journal's order.
	Concurrency int
	// Timeout bounds one attempt; the default is 30 s.
	Timeout time.Duration
	// Attempts is how often a record is tried before it becomes a dead letter;
	// the default is 10.
	Attempts int
	// Backoff is the wait after the first failure, 250 ms by default. It
	// doubles with each further one, up to a minute.
	Backoff time.Duration
}

// Case is an observer's handler for one event.
type Case struct {
	Event  schema.Name
	Handle schema.Observer
}

// On makes a case from a typed handler. The payload's type picks the event.
func On[P schema.Payload](handle func(ctx context.Context, r *schema.Record, data P) error) Case {
	var zero P
	return Case{Event: zero.EventName(), Handle: func(ctx context.Context, r *schema.Record) error {
		return decoded(ctx, r, r.Data, handle)
	}}
}

// OnCustom makes a case for the event custom.<name>, with its payload as a T.
func OnCustom[T any](name string, handle func(ctx context.Context, r *schema.Record, payload T) error) Case {
	return Case{Event: schema.CustomEvent(name), Handle: func(ctx context.Context, r *schema.Record) error {
		return decoded(ctx, r, r.Data.Get("payload"), handle)
	}}
}

func decoded[T any](ctx context.Context, r *schema.Record, text schema.JSON, handle func(context.Context, *schema.Record, T) error) error {
	var value T
	if err := text.Decode(&value); err != nil {
		return Permanent(fmt.Errorf("reading %s: %w", r.Name, err))
	}
	return handle(ctx, r, value)
}

// Observe runs the observer until ctx ends. It then lets the handlers that are
// running finish, hands back the other records, and returns nil. It returns an
// error only if the observer is invalid, the key may not run it, or the client
// is closed; anything else it outlasts.
//
// Each record is handled at least once. While one instance is active, those of
// one agent session come in order, and different sessions run concurrently.
// After an error or a panic a record is tried again, ahead of the rest of its
// session, and at last becomes a dead letter: see [RetryAfter] and [Permanent].
func (c *Client) Observe(ctx context.Context, o Observer, cases ...Case) error {
	if err := checkName("the observer's", o.Name); err != nil {
		return err
	}
	w, err := newWatcher(c, o, cases)
	if err == nil {
		err = w.run(ctx)
	}
	if err != nil {
		return fmt.Errorf("observer %s: %w", o.Name, err)
	}
	return nil
}

// watcher is an observer that has been checked and given its defaults.
type watcher struct {
	*Client
	Observer
	interest api.Interest
	cases    map[schema.Name]schema.Observer
}

func newWatcher(c *Client, o Observer, cases []Case) (*watcher, error) {
	if o.Concurrency < 0 || o.Timeout < 0 || o.Attempts < 0 || o.Backoff < 0 {
		return nil, errors.New("its Concurrency, Timeout, Attempts and Backoff must not be negative")
	}
	o.Concurrency, o.Attempts = cmp.Or(o.Concurrency, 16), cmp.Or(o.Attempts, 10)
	o.Timeout, o.Backoff = cmp.Or(o.Timeout, 30*time.Second), cmp.Or(o.Backoff, 250*time.Millisecond)
	w := &watcher{
		Client: c, Observer: o, cases: map[schema.Name]schema.Observer{},
		interest: api.Interest{Events: slices.Clone(o.Events), Agents: o.Agents, Tools: o.Tools, Note: o.Note},
	}
	for _, one := range cases {
		switch {
		case one.Event.Spec() == nil || one.Handle == nil:
			return nil, fmt.Errorf("the case for %q needs a known event and a handler", one.Event)
		case w.cases[one.Event] != nil:
			return nil, fmt.Errorf("it has two cases for %s", one.Event)
		case len(o.Events) == 0 && o.Handle == nil:
			w.interest.Events = append(w.interest.Events, one.Event)
		case len(o.Events) > 0 && !slices.ContainsFunc(o.Events, func(n schema.Name) bool { return n.Covers(one.Event) || one.Event.Covers(n) }):
			return nil, fmt.Errorf("it has a case for %s, which its Events leave out", one.Event)
		}
		w.cases[one.Event] = one.Handle
	}
	if o.Handle == nil && len(cases) == 0 {
		return nil, errors.New("it has no handler")
	}
	for _, event := range o.Events {
		if w.handlerOf(event) == nil {
			return nil, fmt.Errorf("it has no handler for %s", event)
		}
	}
	return w, w.interest.Validate()
}

func (w *watcher) handlerOf(event schema.Name) schema.Observer {
	if handle := w.cases[event]; handle != nil {
		return handle
	}
	if schema.AnyCustom.Covers(event) && w.cases[schema.AnyCustom] != nil {
		return w.cases[schema.AnyCustom]
	}
	return w.Handle
}

// attempt runs the record's handler once, and turns a panic into an error.
func (w *watcher) attempt(base context.Context, r *schema.Record) (err error) {
	ctx, cancel := context.WithTimeout(base, w.Timeout)
	defer func() {
		cancel()
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return w.handlerOf(r.Name)(ctx, r)
}

// run attaches again and again. Starting and recovering are the same thing,
// whether the connection, the consumer or the whole feed went away.
func (w *watcher) run(ctx context.Context) error {
	const shortestPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	defer w.setReady(w.Name, false)
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := w.attach(ctx)
		switch status := api.ErrorOf(err).Status; {
		case ctx.Err() != nil:
			return nil
		case w.conn.IsClosed():
			return nats.ErrConnectionClosed
		case status == api.Invalid || status == api.Forbidden:
			return err
		case time.Since(began) > longestPause:
			pause = shortestPause
		}
		w.log.Warn("an observer was interrupted, and will resume", "observer", w.Name, "error", err)
		if !bus.Pause(ctx, pause) {
			return nil
		}
	}
}
