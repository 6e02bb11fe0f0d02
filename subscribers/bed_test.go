package subscribers_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers"
)

// patience is shorter than the 30 s after which the server would make up for a
// forgotten record.
const patience, glance = 25 * time.Second, 10 * time.Millisecond

var toolCalls = []schema.Name{schema.EventToolBefore}

// bed is a real router, with its admin's connection.
type bed struct {
	*nodetest.Router
	t     testing.TB
	admin *bus.Conn
	js    jetstream.JetStream
}

func newBed(t testing.TB, config string) *bed {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	b := &bed{Router: nodetest.Start(t, config), t: t}
	b.admin = b.Admin()
	var err error
	b.js, err = jetstream.New(b.admin.Conn)
	require.NoError(t, err)
	return b
}

func (b *bed) connect(opts subscribers.Options) *subscribers.Client {
	opts.URL = cmp.Or(opts.URL, b.AdminURL)
	client, err := subscribers.Connect(opts)
	require.NoError(b.t, err)
	b.t.Cleanup(client.Close)
	return client
}

// start runs work until it is ready, and returns what stops it and waits for it.
func (b *bed) start(ready <-chan struct{}, work func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	select {
	case <-ready:
	case err := <-done:
		b.t.Fatalf("ended before it was ready: %v", err)
	case <-time.After(patience):
		b.t.Fatal("never became ready")
	}
	stop = sync.OnceValue(func() error { cancel(); return <-done })
	b.t.Cleanup(func() { _ = stop() })
	return stop
}

func (b *bed) observeOn(client *subscribers.Client, o subscribers.Observer, cases ...subscribers.Case) (stop func() error) {
	return b.start(client.Ready(o.Name), func(ctx context.Context) error { return client.Observe(ctx, o, cases...) })
}

func (b *bed) observe(o subscribers.Observer, cases ...subscribers.Case) (stop func() error) {
	return b.observeOn(b.connect(subscribers.Options{}), o, cases...)
}

func event(id, session string, name schema.Name, data schema.JSON) *schema.Event {
	return &schema.Event{ID: id, Source: "/test", Session: session, Name: name, Data: data, Timeout: patience}
}

func (b *bed) emit(agent string, e *schema.Event) schema.Outcome {
	outcome, err := nodetest.Send(b.t.Context(), b.admin, agent, e)
	require.NoError(b.t, err)
	return outcome
}

// call records a tool call for each id.
func (b *bed) call(session string, ids ...string) {
	for _, id := range ids {
		require.Equal(b.t, schema.Allow, b.emit("shop", event(id, session, schema.EventToolBefore, `{"toolName":"look"}`)).Decision)
	}
}

func numbered(prefix string, from, to int) (ids []string) {
	for i := from; i < to; i++ {
		ids = append(ids, fmt.Sprintf("%s%04d", prefix, i))
	}
	return ids
}

func ask[Request, Reply any](b *bed, verb api.Verb[Request, Reply], request Request) Reply {
	reply, err := verb.Call(b.t.Context(), b.admin, request)
	require.NoError(b.t, err)
	return reply
}

// awaitStatus waits until the router's view of an observer passes a test.
func (b *bed) awaitStatus(name string, passes func(api.ObserverStatus) bool) {
	b.t.Helper()
	require.Eventually(b.t, func() bool {
		list, _ := api.ListObservers.Call(b.t.Context(), b.admin, api.None{})
		return slices.ContainsFunc(list, func(s api.ObserverStatus) bool { return s.Name == name && passes(s) })
	}, patience, 5*glance)
}

// seen collects the records that an observer handled.
type seen struct {
	mu      sync.Mutex
	records []*schema.Record
}

func (s *seen) handle(_ context.Context, r *schema.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records = append(s.records, r)
	return nil
}

func (s *seen) all() []*schema.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.records)
}

func (s *seen) ids(session string) (ids []string) {
	for _, r := range s.all() {
		if r.Session == session {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// firsts is ids without the records that came a second time.
func (s *seen) firsts(session string) (ids []string) {
	for _, id := range s.ids(session) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (s *seen) await(t testing.TB, id string) {
	t.Helper()
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(s.all(), func(r *schema.Record) bool { return r.ID == id })
	}, patience, glance, "record %s", id)
}

func (s *seen) awaitCount(t testing.TB, count int) []*schema.Record {
	t.Helper()
	require.Eventually(t, func() bool { return len(s.all()) >= count }, patience, glance)
	return s.all()
}
