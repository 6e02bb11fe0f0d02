package subscribers_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers"
)

const noHooks = "hooks: []"

func TestFilters(t *testing.T) {
	b := newBed(t, noHooks)
	for _, e := range [][4]string{
		{"a", "bank-1", "tool.before", "refund"}, {"b", "bank-1", "tool.before", "look"}, {"c", "shop", "tool.before", "refund"},
		{"d", "bank-1", "run.start", ""}, {"e", "bank-2", "custom.x.y", ""}, {"f", "bank-2", "tool.after", "refund"},
	} {
		data := schema.JSON("{}")
		if e[3] != "" {
			data = data.With("toolName", schema.Text(e[3]))
		}
		b.emit(e[1], event(e[0], "s", schema.Name(e[2]), data))
	}
	for want, o := range map[string]subscribers.Observer{
		"abcdef": {},
		"c":      {Agents: schema.Globs{"shop"}},
		"af":     {Agents: schema.Globs{"bank-*"}, Tools: schema.Globs{"ref*"}},
		"acd":    {Events: []schema.Name{"tool.before", "run.start"}, Tools: schema.Globs{"refund"}},
		"ef":     {Events: []schema.Name{"custom.*", "custom.x.y", "tool.after"}, Agents: schema.Globs{"bank-2", "shop"}},
	} {
		var got seen
		o.Name, o.Handle, o.Concurrency = want, got.handle, 1
		b.observe(o)
		got.await(t, want[len(want)-1:])
		b.awaitStatus(o.Name, func(s api.ObserverStatus) bool { return s.Lag == 0 })
		assert.Equal(t, want, strings.Join(got.ids("s"), ""))
	}
}

func TestTypedCases(t *testing.T) {
	b := newBed(t, noHooks)
	got := make(chan any, 3)
	b.observe(subscribers.Observer{Name: "typed"},
		subscribers.On(func(_ context.Context, _ *schema.Record, p schema.AgentPublish) error { got <- p.AgentName; return nil }),
		subscribers.OnCustom("count", func(_ context.Context, _ *schema.Record, n int64) error { got <- n; return nil }))
	b.call("s", "other")
	b.emit("shop", event("1", "s", "custom.count", `{"payload":"many"}`))
	b.emit("shop", event("2", "s", "custom.count", `{"payload":9007199254740993}`))
	b.emit("shop", event("3", "s", schema.EventAgentPublish, `{"agentName":"teller"}`))
	assert.Equal(t, []any{int64(9007199254740993), "teller"}, []any{<-got, <-got})

	letters := ask(b, api.ListDeadLetters, api.DeadLetterQuery{Observer: "typed"})
	require.Len(t, letters, 1)
	assert.Equal(t, 1, letters[0].Attempts, "a payload that does not decode is not tried again")
}

func TestWhereAnObserverStarts(t *testing.T) {
	b := newBed(t, noHooks)
	b.call("s", "before")
	since := time.Now()
	b.call("s", "after")
	var recent, later seen
	b.observe(subscribers.Observer{Name: "recent", Handle: recent.handle})
	stop := b.observe(subscribers.Observer{Name: "later", Handle: later.handle, Since: since})
	recent.await(t, "after")
	later.await(t, "after")
	assert.Equal(t, []string{"before", "after"}, recent.ids("s"))

	require.NoError(t, stop())
	b.call("s", "while-down")
	b.observe(subscribers.Observer{Name: "later", Handle: later.handle, Since: time.Now()})
	later.await(t, "while-down")
	assert.Equal(t, []string{"after", "while-down"}, later.ids("s"))
}

func TestChangedFiltersApplyFromSince(t *testing.T) {
	b := newBed(t, noHooks)
	var got seen
	stop := b.observe(subscribers.Observer{Name: "o", Events: []schema.Name{schema.EventRunStart}, Handle: got.handle})
	b.call("s", "old")
	since := time.Now()
	b.call("s", "passed-over")
	b.emit("shop", event("run", "other", schema.EventRunStart, "{}"))
	got.await(t, "run")
	require.NoError(t, stop())
	b.observe(subscribers.Observer{Name: "o", Events: toolCalls, Handle: got.handle, Since: since})
	got.await(t, "passed-over")
	assert.Equal(t, []string{"passed-over"}, got.ids("s"))
}

func TestAFailingRecordHoldsUpOnlyItsSession(t *testing.T) {
	b := newBed(t, noHooks)
	var got seen
	var mended atomic.Bool
	b.observe(subscribers.Observer{Name: "o", Events: toolCalls, Concurrency: 2, Attempts: 1000, Backoff: time.Millisecond, Handle: func(ctx context.Context, r *schema.Record) error {
		if strings.HasSuffix(r.ID, "stuck") && !mended.Load() {
			return errors.New("not yet")
		}
		return got.handle(ctx, r)
	}})
	b.call("a", "a-stuck", "a-next")
	b.call("b", "b-stuck", "b-next")
	b.call("c", "c-1", "c-2")
	got.await(t, "c-2")
	assert.Len(t, got.all(), 2)
	mended.Store(true)
	got.awaitCount(t, 6)
	assert.Equal(t, []string{"a-stuck", "a-next"}, got.ids("a"))
}

func TestSessionsRunConcurrentlyAndEachInOrder(t *testing.T) {
	b := newBed(t, noHooks)
	sessions := numbered("s", 0, 8)
	var senders, together sync.WaitGroup
	for _, session := range sessions {
		senders.Go(func() { b.call(session, numbered("", 0, 150)...) })
	}
	senders.Wait()
	together.Add(len(sessions))
	var got seen
	b.observe(subscribers.Observer{Name: "o", Events: toolCalls, Handle: func(ctx context.Context, r *schema.Record) error {
		if r.ID == "0000" {
			together.Done()
			together.Wait()
		}
		return got.handle(ctx, r)
	}})
	got.awaitCount(t, 8*150)
	for _, session := range sessions {
		assert.Equal(t, numbered("", 0, 150), got.ids(session))
	}
}

func TestDeadLetters(t *testing.T) {
	b := newBed(t, noHooks)
	secret := "ghp_" + "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"
	var got, notices seen
	var mended atomic.Bool
	var tries []time.Time
	b.observe(subscribers.Observer{Name: "alerts", Events: []schema.Name{schema.EventObserverFailed}, Handle: notices.handle})
	b.observe(subscribers.Observer{Name: "o", Attempts: 3, Backoff: time.Millisecond, Timeout: 50 * time.Millisecond, Handle: func(ctx context.Context, r *schema.Record) error {
		switch {
		case mended.Load():
		case r.ID == "panics":
			panic("oops")
		case r.ID == "hangs":
			<-ctx.Done()
			return ctx.Err()
		case r.ID == "busy":
			tries = append(tries, time.Now())
			return subscribers.RetryAfter(errors.New("busy"), 100*time.Millisecond)
		case r.ID == "hopeless" || r.Name == schema.EventObserverFailed:
			return subscribers.Permanent(errors.New("refused " + secret))
		}
		return got.handle(ctx, r)
	}})
	b.call("s", "panics", "hangs", "busy", "hopeless", "fine")
	got.await(t, "fine")
	assert.GreaterOrEqual(t, tries[2].Sub(tries[0]), 200*time.Millisecond)
	b.awaitStatus("o", func(s api.ObserverStatus) bool { return s.Failed == 8 && s.Lag == 0 })

	all := ask(b, api.ListDeadLetters, api.DeadLetterQuery{Observer: "o"})
	letters := slices.DeleteFunc(slices.Clone(all), func(l api.DeadLetter) bool { return l.Event != schema.EventToolBefore })
	require.Len(t, letters, 4)
	for i, want := range []schema.ObserverFailed{{Attempts: 3, Error: "panic: oops"}, {Attempts: 3, Error: "deadline"}, {Attempts: 3, Error: "busy"}, {Attempts: 1, Error: "refused"}} {
		assert.Equal(t, want.Attempts, letters[i].Attempts)
		assert.Contains(t, letters[i].Error, want.Error)
		assert.NotContains(t, letters[i].Error, secret)
	}
	assert.Equal(t, "panics", notices.awaitCount(t, 4)[0].Cause)
	recorded := ask(b, api.ReadRecords, api.Query{Filter: api.Filter{Events: schema.Globs{"observer.failed"}}})
	assert.Len(t, recorded.Records, 4, "failing on a notice begets no other")

	mended.Store(true)
	assert.Equal(t, 1, ask(b, api.RetryDeadLetter, api.DeadLetterRef{Observer: "o", Record: letters[3].Record}).Count)
	got.await(t, "hopeless")
	assert.True(t, got.all()[len(got.all())-1].Replay)
	b.awaitStatus("o", func(s api.ObserverStatus) bool { return s.Failed == 7 && s.Replays == 0 })
	assert.Equal(t, all[7:], ask(b, api.ListDeadLetters, api.DeadLetterQuery{Observer: "o", After: all[6].Cursor})[:1])
}

func TestRedriveReachesOneObserver(t *testing.T) {
	b := newBed(t, noHooks)
	var chosen, other seen
	stop := b.observe(subscribers.Observer{Name: "chosen", Events: toolCalls, Handle: chosen.handle})
	b.observe(subscribers.Observer{Name: "other", Events: toolCalls, Handle: other.handle})
	ids := numbered("", 0, 7)
	b.call("s", ids...)
	b.call("not-asked-for", "x")
	b.emit("shop", event("not-of-interest", "s", schema.EventRunStart, "{}"))
	chosen.awaitCount(t, 8)
	require.NoError(t, stop())

	query, count := api.Query{Filter: api.Filter{Sessions: []string{"s"}}, Limit: 3}, 0
	for more := true; more; {
		queued := ask(b, api.RedriveObserver, api.Redrive{Observer: "chosen", Query: query})
		query.From, query.To, more, count = queued.Next, queued.To, queued.More, count+queued.Count
	}
	assert.Equal(t, 7, count)
	b.awaitStatus("chosen", func(s api.ObserverStatus) bool { return s.Replays == 7 && !s.Active })

	var again seen
	b.observe(subscribers.Observer{Name: "chosen", Events: toolCalls, Handle: again.handle})
	for i, r := range again.awaitCount(t, 7) {
		original := chosen.all()[slices.IndexFunc(chosen.all(), func(o *schema.Record) bool { return o.ID == ids[i] })]
		original.Replay = true
		assert.Equal(t, original, r)
	}
	b.call("s", "last")
	other.await(t, "last")
	assert.Equal(t, append(ids, "last"), other.ids("s"))
}

func TestLargeRecordsAreNotAllHeldAtOnce(t *testing.T) {
	b := newBed(t, "hooks: []\nrecord: {mask: []}")
	var handled atomic.Int32
	release := make(chan struct{})
	b.observe(subscribers.Observer{Name: "o", Events: toolCalls, Handle: func(_ context.Context, r *schema.Record) error {
		<-release
		handled.Add(int32(len(r.Data) >> 22))
		return nil
	}})
	data := `{"toolName":"write","arguments":{"text":` + schema.Text(strings.Repeat("x", schema.MaxEventSize-1024)) + "}}"
	count := int(32<<20+b.admin.MaxPayload())/schema.MaxEventSize + 3
	for _, id := range numbered("", 0, count) {
		assert.Equal(t, schema.Allow, b.emit("shop", event(id, id, schema.EventToolBefore, data)).Decision)
	}
	b.awaitStatus("o", func(s api.ObserverStatus) bool { return s.Lag == uint64(count) && !s.Active })
	consumer, err := b.js.Consumer(t.Context(), schema.FeedStream, "o")
	require.NoError(t, err)
	assert.Less(t, consumer.CachedInfo().NumAckPending, count)
	close(release)
	require.Eventually(t, func() bool { return handled.Load() == int32(count) }, patience, glance)
}

func TestObserveRefusesWhatCannotWork(t *testing.T) {
	b := newBed(t, noHooks)
	client, handle := b.connect(subscribers.Options{}), new(seen).handle
	for problem, o := range map[string]subscribers.Observer{
		"letters, digits":            {Name: "a b", Handle: handle},
		"no handler":                 {Name: "o"},
		`unknown event "tool.befor"`: {Name: "o", Handle: handle, Events: []schema.Name{"tool.befor"}},
		"negative":                   {Name: "o", Handle: handle, Attempts: -1},
	} {
		assert.ErrorContains(t, client.Observe(t.Context(), o), problem)
	}
	runs := subscribers.Case{Event: schema.EventRunStart, Handle: handle}
	assert.ErrorContains(t, client.Observe(t.Context(), subscribers.Observer{Name: "o"}, runs, runs), "two cases")
	assert.ErrorContains(t, client.Observe(t.Context(), subscribers.Observer{Name: "o", Events: toolCalls}, runs), "leave out")

	agent, err := subscribers.Connect(subscribers.Options{URL: b.AgentURL})
	require.NoError(t, err)
	defer agent.Close()
	assert.ErrorContains(t, agent.Observe(t.Context(), subscribers.Observer{Name: "agent", Handle: handle}), "role")
}
