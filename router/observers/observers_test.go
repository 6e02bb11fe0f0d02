package observers_test

import (
	"context"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/observers"
	"github.com/hookweir/hookweir/router/records"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// bed is a second registry on a real router's store, so that it can be called as any key.
type bed struct {
	*nodetest.Router
	verbs.Mux
	t  *testing.T
	js jetstream.JetStream
}

func newBed(t *testing.T) *bed {
	t.Parallel()
	b := &bed{Router: nodetest.Start(t, ""), t: t}
	var err error
	b.js, err = jetstream.New(b.Admin().Conn)
	require.NoError(t, err)
	registry, err := observers.Open(t.Context(), observers.Options{
		Store: &store.Store{JS: b.js, Replicas: 1}, Records: &records.Reader{Journal: b.Journal}, Record: b.Node.Router.Notice,
		Prefix: func(caller api.Caller) string { return "for." + caller.Key },
	})
	require.NoError(t, err)
	registry.Serve(&b.Mux)
	must(b, api.RegisterObserver, api.Registration{Name: "o", Interest: api.Interest{Events: []schema.Name{schema.EventToolBefore}}})
	return b
}

var admin = api.Caller{Key: "admin", Role: api.RoleAdmin}

func must[Request, Reply any](b *bed, verb api.Verb[Request, Reply], request Request) Reply {
	b.t.Helper()
	reply, err := verb.Call(b.t.Context(), b.As(admin), request)
	require.NoError(b.t, err)
	return reply
}

func refusal[Request, Reply any](b *bed, caller api.Caller, verb api.Verb[Request, Reply], request Request) api.Status {
	if _, err := verb.Call(context.Background(), b.As(caller), request); err != nil {
		return api.ErrorOf(err).Status
	}
	return 0
}

// call records a tool call, and returns its number.
func (b *bed) call(text string) uint64 {
	b.Emit("shop", nodetest.Event(schema.EventToolBefore, `{"toolName":"look","arguments":{"text":`+schema.Text(text)+"}}"))
	return b.Journal.Tip().Record - 1
}

func TestWhoMayDoWhat(t *testing.T) {
	b := newBed(t)
	own, auditor := api.Caller{Key: "mine", Role: api.RoleObserver}, api.Caller{Key: "o", Role: api.RoleAuditor}
	attachment, err := api.RegisterObserver.Call(t.Context(), b.As(own), api.Registration{Name: "mine"})
	require.NoError(t, err)
	assert.Equal(t, "for.mine", attachment.Prefix)
	assert.Equal(t, []api.Source{{Stream: "HOOKS", Consumer: "mine"}, {Stream: "HOOKS_REPLAY", Consumer: "mine"}}, attachment.Sources)

	record := b.call("")
	for _, caller := range []api.Caller{own, auditor} {
		assert.Equal(t, api.Forbidden, refusal(b, caller, api.RegisterObserver, api.Registration{Name: "o"}))
		assert.Equal(t, api.Forbidden, refusal(b, caller, api.CheckObserver, api.ObserverRef{Name: "o"}))
		assert.Equal(t, api.Forbidden, refusal(b, caller, api.FailRecord, schema.ObserverFailed{Observer: "o", Record: record}))
		assert.Equal(t, api.Forbidden, refusal(b, caller, api.RedriveObserver, api.Redrive{Observer: caller.Key}))
		assert.Equal(t, api.Forbidden, refusal(b, caller, api.RetryDeadLetter, api.DeadLetterRef{Observer: caller.Key}))
		assert.Equal(t, api.Forbidden, refusal(b, caller, api.RemoveObserver, api.ObserverRef{Name: caller.Key}))
	}
	assert.Zero(t, refusal(b, own, api.FailRecord, schema.ObserverFailed{Observer: "mine", Record: record}))
	assert.Equal(t, api.Forbidden, refusal(b, own, api.ListObservers, api.None{}))
	assert.Zero(t, refusal(b, auditor, api.ListObservers, api.None{}))
	assert.Zero(t, refusal(b, auditor, api.ListDeadLetters, api.DeadLetterQuery{Observer: "mine"}))
}

func TestBadRequests(t *testing.T) {
	b := newBed(t)
	assert.Equal(t, api.Invalid, refusal(b, admin, api.RegisterObserver, api.Registration{Name: "a.b"}))
	assert.Equal(t, api.Invalid, refusal(b, admin, api.RegisterObserver, api.Registration{Name: "o", Interest: api.Interest{Events: []schema.Name{">"}}}))
	assert.Equal(t, api.Invalid, refusal(b, admin, api.RemoveObserver, api.ObserverRef{Name: "*"}))
	assert.Equal(t, api.Invalid, refusal(b, admin, api.RedriveObserver, api.Redrive{Observer: "o", Query: api.Query{Backward: true}}))
	assert.Equal(t, api.NotFound, refusal(b, admin, api.RedriveObserver, api.Redrive{Observer: "nobody"}))
	assert.Equal(t, api.NotFound, refusal(b, admin, api.FailRecord, schema.ObserverFailed{Observer: "o", Record: 999}))
	assert.Equal(t, api.NotFound, refusal(b, admin, api.RetryDeadLetter, api.DeadLetterRef{Observer: "o", Record: 1}))

	places, err := b.js.KeyValue(t.Context(), "HOOKS_OBSERVERS")
	require.NoError(t, err)
	_, err = places.PutString(t.Context(), "later", `{"version":2}`)
	require.NoError(t, err)
	_, err = api.RegisterObserver.Call(t.Context(), b.As(admin), api.Registration{Name: "later"})
	assert.ErrorContains(t, err, "format version")
}

func TestDeadLettersArePagedAndGoWithTheirObserver(t *testing.T) {
	b := newBed(t)
	must(b, api.RegisterObserver, api.Registration{Name: "other"})
	first := b.call("")
	const count = 370 // a page, and more than a watcher buffers
	// Each failure's own record is the next to fail, and begets none.
	for i := range uint64(count) {
		if first+i >= b.Journal.Tip().Record {
			b.call("")
		}
		must(b, api.FailRecord, schema.ObserverFailed{Observer: "o", Record: first + i})
	}
	must(b, api.FailRecord, schema.ObserverFailed{Observer: "other", Record: first})
	next := first
	for query := (api.DeadLetterQuery{Observer: "o"}); ; {
		page := must(b, api.ListDeadLetters, query)
		if len(page) == 0 {
			break
		}
		for _, letter := range page {
			require.Equal(t, next, letter.Record)
			next, query.After = next+1, letter.Cursor
		}
	}
	assert.Equal(t, first+count, next)

	must(b, api.RetryDeadLetter, api.DeadLetterRef{Observer: "o", Record: first})
	must(b, api.RemoveObserver, api.ObserverRef{Name: "o"})
	require.Len(t, must(b, api.ListObservers, api.None{}), 1)
	must(b, api.RegisterObserver, api.Registration{Name: "o"})
	list := must(b, api.ListObservers, api.None{})
	assert.Zero(t, list[0].Failed+list[0].Replays)
	assert.EqualValues(t, 1, list[1].Failed)
}

func TestAFullQueueSaysWhereToGoOn(t *testing.T) {
	b := newBed(t)
	queue, err := b.js.Stream(t.Context(), observers.ReplayStream)
	require.NoError(t, err)
	small := queue.CachedInfo().Config
	small.MaxBytes = 25_000
	_, err = b.js.UpdateStream(t.Context(), small)
	require.NoError(t, err)
	text := strings.Repeat("x ", 5000)
	b.call(text)
	b.call(text)
	third := b.call(text)

	assert.Equal(t, api.Queued{Count: 2, Next: third, To: third, More: true, Full: true}, must(b, api.RedriveObserver, api.Redrive{Observer: "o"}))
	must(b, api.FailRecord, schema.ObserverFailed{Observer: "o", Record: third})
	assert.True(t, must(b, api.RetryDeadLetter, api.DeadLetterRef{Observer: "o", Record: third}).Full)
	assert.Len(t, must(b, api.ListDeadLetters, api.DeadLetterQuery{Observer: "o"}), 1, "what was not queued stays a dead letter")
}
