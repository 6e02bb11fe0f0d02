package router_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers"
)

func call(tool string) *schema.Event {
	return nodetest.Event(schema.EventToolBefore, schema.JSON("{}").With("toolName", schema.Text(tool)))
}

// service answers with bare NATS, as one in any language would.
func service(t *testing.T, r *nodetest.Router, name string, answer func(*nats.Msg) string) {
	conn := r.Admin()
	_, err := conn.Subscribe(schema.ServiceSubject(name), func(msg *nats.Msg) {
		go func() { _ = msg.Respond([]byte(answer(msg))) }()
	})
	require.NoError(t, err)
	require.NoError(t, conn.Flush())
}

func raw(t *testing.T, conn *bus.Conn, subject, body string) schema.Outcome {
	t.Helper()
	reply, err := conn.Request(subject, []byte(body), nodetest.Patience)
	require.NoError(t, err)
	outcome, err := schema.ParseOutcome(reply.Data, schema.PeekID(nil, []byte(body)))
	require.NoError(t, err)
	return outcome
}

func hooksByTool(names ...string) string {
	yaml := "hooks:\n"
	for _, name := range names {
		yaml += fmt.Sprintf("- {name: %s, events: [tool.before], tools: [%[1]s], service: %[1]s, timeout: 25s}\n", name)
	}
	return yaml
}

func TestEachWayToFailDeniesWithItsOwnCode(t *testing.T) {
	r := nodetest.Start(t, hooksByTool("sleeps", "absent", "panics", "nonsense", "rewrites"))
	service(t, r, "sleeps", func(*nats.Msg) string { <-t.Context().Done(); return "{}" })
	service(t, r, "nonsense", func(*nats.Msg) string { return "ok" })
	service(t, r, "rewrites", func(*nats.Msg) string { return `{"value":{"a":1}}` })
	client, err := subscribers.Connect(subscribers.Options{URL: r.AdminURL})
	require.NoError(t, err)
	defer client.Close()
	go client.Serve(t.Context(), "panics", schema.On(func(context.Context, *schema.Event, schema.ToolBefore) (schema.Verdict, error) { panic("oops") })) //nolint:errcheck // the outcome shows whether it serves
	require.Eventually(t, func() bool { return r.Emit("shop", call("panics")).Code != schema.CodeHookUnavailable }, nodetest.Patience, 10*time.Millisecond)

	for tool, code := range map[string]schema.Code{
		"sleeps": schema.CodeHookTimeout, "absent": schema.CodeHookUnavailable, "panics": schema.CodeHookFailed,
		"nonsense": schema.CodeInvalidVerdict, "rewrites": schema.CodeInvalidVerdict,
	} {
		e := call(tool)
		e.Timeout = 2 * time.Second
		outcome := r.Emit("shop", e)
		assert.Equal(t, schema.Outcome{Decision: schema.Deny, Code: code, Hook: tool, Reason: outcome.Reason}, outcome)
	}

	list, err := api.ListHooks.Call(t.Context(), r.Admin(), api.None{})
	require.NoError(t, err)
	for _, hook := range list.Hooks {
		if hook.Name == "absent" || hook.Name == "panics" {
			assert.Equal(t, hook.Name == "absent", hook.Down)
			assert.NotZero(t, hook.Failures)
		}
	}
}

func TestFiftyCallsAtOnceAllGetTheRealAnswer(t *testing.T) {
	r := nodetest.Start(t, hooksByTool("slow"))
	var arrived sync.WaitGroup
	arrived.Add(50)
	service(t, r, "slow", func(msg *nats.Msg) string {
		arrived.Done()
		arrived.Wait() // only if all fifty are in the hook together
		time.Sleep(40 * time.Millisecond)
		return `{"context":["` + schema.PeekID(nil, msg.Data) + `"]}`
	})
	conn := r.Agent()
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			e := call("slow")
			outcome, err := nodetest.Send(t.Context(), conn, "shop", e)
			assert.NoError(t, err)
			assert.Equal(t, schema.Outcome{Decision: schema.Allow, Context: []string{e.ID}}, outcome)
		})
	}
	callers.Wait()
}

func TestAStuckHookHoldsUpOnlyItsOwnEvents(t *testing.T) {
	r := nodetest.Start(t, hooksByTool("stuck"))
	release := make(chan struct{})
	service(t, r, "stuck", func(*nats.Msg) string { <-release; return "{}" })
	conn := r.Agent()
	var callers sync.WaitGroup
	var refused atomic.Int32
	for range 4700 {
		callers.Go(func() {
			if outcome, _ := nodetest.Send(t.Context(), conn, "shop", call("stuck")); outcome.Code == schema.CodeOverloaded {
				refused.Add(1)
			}
		})
	}
	require.Eventually(t, func() bool { return refused.Load() == 4700-4608 }, nodetest.Patience, 10*time.Millisecond)
	assert.Equal(t, schema.Allow, r.Emit("shop", call("other")).Decision)
	close(release)
	callers.Wait()

	r.Restart()
	counted := 0
	for _, record := range r.Records("event.refused") {
		var notice schema.EventRefused
		require.NoError(t, record.Data.Decode(&notice))
		counted += notice.Count
	}
	assert.Equal(t, 4700-4608, counted)
}

func TestValuesSurviveToTheFeedAndReplay(t *testing.T) {
	r := nodetest.Start(t, "hooks: [{name: add, events: [tool.before], rule: {patch: {b: '<&>'}}}]")
	tools := []string{"crm.get", "crm_get", "a b", "*", ">"}
	for _, tool := range tools {
		e := call(tool)
		e.Data = e.Data.With("arguments", `{"n":9007199254740993}`)
		assert.Equal(t, schema.JSON(`{"n":9007199254740993,"b":"<&>"}`), r.Emit("shop", e).Value)
	}

	js, err := jetstream.New(r.Admin().Conn)
	require.NoError(t, err)
	feed, err := js.OrderedConsumer(t.Context(), schema.FeedStream, jetstream.OrderedConsumerConfig{FilterSubjects: []string{"hooks.feed.shop.tool.before"}})
	require.NoError(t, err)
	for _, tool := range tools {
		page, err := api.ReadRecords.Call(t.Context(), r.Admin(), api.Query{Filter: api.Filter{Tools: []string{tool}}})
		require.NoError(t, err)
		require.Len(t, page.Records, 1, tool)
		assert.Contains(t, page.Records[0], `"arguments":{"n":9007199254740993}`)
		assert.Contains(t, page.Records[0], `"value":{"n":9007199254740993,"b":"<&>"}`)

		msg, err := feed.Next(jetstream.FetchMaxWait(nodetest.Patience))
		require.NoError(t, err)
		assert.Equal(t, string(page.Records[0]), string(msg.Data()))
		ce, err := schema.Decode(&nats.Msg{Header: msg.Headers(), Data: msg.Data()})
		require.NoError(t, err)
		metadata, err := msg.Metadata()
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("%020d", metadata.Sequence.Stream), ce.Extensions()["sequence"])
	}
}

func TestBadInputIsDeniedAndRecordedWithoutItsContent(t *testing.T) {
	r := nodetest.Start(t, "")
	conn := r.Agent()
	event := func(data string) string {
		return `{"specversion":"1.0","id":"e-1","source":"/shop","type":"hookweir.tool.before.v1","data":{"toolName":"CONTENT"` + data + `}}`
	}
	cases := []struct {
		subject, body string
		code          schema.Code
		cause         string
	}{
		{"shop.tool.before", event(`,`), schema.CodeInvalidEvent, "malformed JSON"},
		{"shop.tool.before", "", schema.CodeInvalidEvent, "malformed JSON"},
		{"shop.tool.before", event(`,"toolName":"b"`), schema.CodeInvalidEvent, `duplicate key "toolName"`},
		{"shop.tool.after", event(``), schema.CodeInvalidEvent, "differs from the subject"},
		{"shop", event(``), schema.CodeInvalidEvent, "differs from the subject"},
		{"sh%p.tool.before", event(``), schema.CodeInvalidEvent, "agent's name"},
		{"hookweir.tool.before", event(``), schema.CodeForbidden, "may not publish"},
		{"shop.tool.before", event(`,"x":` + strings.Repeat("[", 200) + strings.Repeat("]", 200)), schema.CodeInvalidEvent, "too deep"},
		{"shop.tool.before", event(`,"x":"` + strings.Repeat("x", schema.MaxEventSize) + `"`), schema.CodeTooLarge, "too large"},
	}
	for _, c := range cases {
		outcome := raw(t, conn, "hooks.agent.agent."+c.subject, c.body)
		assert.Equal(t, schema.Deny, outcome.Decision)
		assert.Equal(t, c.code, outcome.Code)
		assert.Contains(t, outcome.Reason, c.cause)
	}
	assert.Equal(t, schema.Allow, raw(t, conn, "hooks.agent.agent.shop.tool.before", event(``)).Decision)

	refusals := r.Records("event.refused")
	require.Len(t, refusals, len(cases))
	for i, record := range refusals {
		assert.NotContains(t, string(record.Encode()), "CONTENT")
		assert.Equal(t, schema.Digest([]byte(cases[i].body)), record.Data.Get("digest").Text())
	}
}

func TestTheLargestEventAndItsRewriteReachTheFeed(t *testing.T) {
	r := nodetest.Start(t, "hooks: [{name: add, events: [tool.before], rule: {patch: {b: 1}}}]")
	e := call("write")
	e.Data = e.Data.With("arguments", `{"a":""}`)
	e.Data = e.Data.With("arguments", schema.JSON(`{"a":"`+strings.Repeat("<", schema.MaxEventSize-len(e.Encode()))+`"}`))
	require.Equal(t, schema.Allow, r.Emit("shop", e).Decision)
	record := r.Records("tool.before")[0]
	assert.True(t, record.Target() == e.Target())

	js, err := jetstream.New(r.Admin().Conn)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		feed, err := js.Stream(t.Context(), schema.FeedStream)
		return err == nil && feed.CachedInfo().State.LastSeq == record.Sequence
	}, nodetest.Patience, 10*time.Millisecond)
}

func TestAnAgentCannotWriteItsOwnRecord(t *testing.T) {
	r := nodetest.Start(t, "hooks: [{name: no, events: [server.start], rule: {decision: deny}}]")
	conn := r.Agent()
	forged := []byte(`{"specversion":"1.0","id":"e-1","source":"/s","type":"hookweir.server.start.v1","agent":"x","caller":"admin",
		"decision":"allow","sequence":"99","replay":true,"receivedtime":"2001-01-01T00:00:00Z","data":{"outcome":{"decision":"allow"}}}`)
	// Neither a missing reply subject nor one that points at a stream stops the record.
	require.NoError(t, conn.Publish("hooks.agent.agent.shop.server.start", forged))
	require.NoError(t, conn.PublishRequest("hooks.agent.agent.shop.server.start", "hooks.journal", forged))

	for _, record := range r.AwaitRecords(2, "server.start") {
		ruling, err := record.Ruling()
		require.NoError(t, err)
		assert.Equal(t, "shop agent deny deny false", fmt.Sprint(record.Agent, " ", record.Caller, " ", record.Decision, " ", ruling.Decision, " ", record.Replay))
		assert.WithinDuration(t, time.Now(), record.Received, time.Hour)
	}
	r.Restart()
	assert.Len(t, r.Records("server.start"), 2, "and the journal holds no stray reply")
}

func TestALateShadowVerdictIsARecordOfItsOwn(t *testing.T) {
	r := nodetest.Start(t, "hooks: [{name: trial, events: [tool.before], service: trial, mode: shadow, timeout: 25s}]")
	release := make(chan struct{})
	service(t, r, "trial", func(*nats.Msg) string { <-release; return `{"decision":"deny","reason":"would not"}` })
	e := call("x")
	assert.Equal(t, schema.Allow, r.Emit("shop", e).Decision)
	close(release)
	record := r.AwaitRecords(1, "shadow.finished")[0]
	assert.Equal(t, []string{e.ID, "shop", "deny"}, []string{record.Cause, record.Agent, string(record.Decision)})
}

func TestWithoutTheJournalNothingIsAllowed(t *testing.T) {
	r := nodetest.Start(t, "")
	js, err := jetstream.New(r.Admin().Conn)
	require.NoError(t, err)
	stream, err := js.Stream(t.Context(), schema.JournalStream)
	require.NoError(t, err)
	sound, full := stream.CachedInfo().Config, stream.CachedInfo().Config
	full.MaxMsgSize = 1
	_, err = js.UpdateStream(t.Context(), full)
	require.NoError(t, err)
	assert.Equal(t, schema.CodeAuditUnavailable, r.Emit("shop", call("x")).Code)

	_, err = js.UpdateStream(t.Context(), sound)
	require.NoError(t, err)
	assert.Equal(t, schema.Allow, r.Emit("shop", call("x")).Decision)
	assert.Equal(t, schema.JSON("1"), r.AwaitRecords(1, "event.refused")[0].Data.Get("count"))
}
