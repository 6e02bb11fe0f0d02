package subscribers_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers"
)

const guarded = `
hooks:
  - {name: guard, events: [tool.before, tool.after, custom.price, custom.other], service: guard, rewrites: true, timeout: 20s}
  - {name: hasty, events: [prompt.submit], service: guard, timeout: 200ms}
`

func (b *bed) serve(opts subscribers.Options, hooks ...schema.Hook) (stop func() error) {
	client := b.connect(opts)
	return b.start(client.Ready("guard"), func(ctx context.Context) error { return client.Serve(ctx, "guard", hooks...) })
}

func onTool(handle func(name string) (schema.Verdict, error)) schema.Hook {
	return schema.On(func(_ context.Context, _ *schema.Event, call schema.ToolBefore) (schema.Verdict, error) {
		return handle(call.ToolName)
	})
}

func toolCall(name string) *schema.Event {
	return event(schema.NewID(), "s", schema.EventToolBefore, `{"toolName":`+schema.Text(name)+`,"arguments":{"id":9007199254740993}}`)
}

func TestServiceAnswersAndFailures(t *testing.T) {
	b := newBed(t, guarded)
	b.serve(subscribers.Options{},
		onTool(func(name string) (schema.Verdict, error) {
			switch name {
			case "deny":
				return schema.Deny.Because("no"), nil
			case "patch":
				return schema.Patch(map[string]bool{"dry": true})
			case "error":
				return schema.Verdict{}, errors.New("database\r\ndown")
			case "blank":
				return schema.Verdict{}, errors.New("")
			case "garbage":
				return schema.Verdict{Value: "{"}, nil
			case "panic":
				panic("oops")
			}
			return schema.Verdict{}, nil
		}),
		schema.OnCustom("price", func(_ context.Context, _ *schema.Event, n int) (schema.Verdict, error) { return schema.Rewrite(2 * n) }),
		schema.Hook{Event: schema.AnyCustom, Handle: func(context.Context, *schema.Event) (schema.Verdict, error) { return schema.Rewrite("any") }},
	)

	for tool, reason := range map[string]string{"error": "database  down", "blank": "no reason", "garbage": "", "panic": "panic: oops"} {
		outcome := b.emit("shop", toolCall(tool))
		assert.Equal(t, schema.CodeHookFailed, outcome.Code, tool)
		assert.Contains(t, outcome.Reason, reason)
	}
	assert.Equal(t, schema.Allow, b.emit("shop", toolCall("look")).Decision)
	assert.Equal(t, schema.Outcome{Decision: schema.Deny, Hook: "guard", Reason: "no"}, b.emit("shop", toolCall("deny")))
	assert.EqualValues(t, `{"id":9007199254740993,"dry":true}`, b.emit("shop", toolCall("patch")).Value)
	assert.EqualValues(t, "42", b.emit("shop", event("1", "s", "custom.price", `{"payload":21}`)).Value)
	assert.EqualValues(t, `"any"`, b.emit("shop", event("2", "s", "custom.other", `{}`)).Value)

	unhandled := b.emit("shop", event("3", "s", schema.EventToolAfter, `{"toolName":"look"}`))
	assert.Equal(t, schema.CodeHookFailed, unhandled.Code)
	assert.Contains(t, unhandled.Reason, "no handler for tool.after")
	assert.Equal(t, []schema.Name{schema.EventToolAfter}, ask(b, api.ListHooks, api.None{}).Hooks[0].Unhandled)
}

func TestHandlerContextEndsAtTheDeadline(t *testing.T) {
	b := newBed(t, guarded)
	left := make(chan time.Duration, 1)
	b.serve(subscribers.Options{}, schema.On(func(ctx context.Context, _ *schema.Event, _ schema.PromptSubmit) (schema.Verdict, error) {
		deadline, _ := ctx.Deadline()
		left <- time.Until(deadline)
		<-ctx.Done()
		return schema.Verdict{}, ctx.Err()
	}))
	assert.Equal(t, schema.CodeHookTimeout, b.emit("shop", event("1", "s", schema.EventPromptSubmit, `{"prompt":"hi"}`)).Code)
	assert.LessOrEqual(t, <-left, 200*time.Millisecond)
}

func TestServiceIsConcurrentUpToItsLimitAndDrains(t *testing.T) {
	b := newBed(t, guarded)
	var running, most atomic.Int32
	release := make(chan struct{})
	stop := b.serve(subscribers.Options{Concurrency: 10}, onTool(func(string) (schema.Verdict, error) {
		if now := running.Add(1); now >= 10 {
			most.Store(max(now, most.Load()))
		}
		defer running.Add(-1)
		<-release
		return schema.Deny.Because("judged"), nil
	}))
	// The tap shows when the server has sent all fifty to the service.
	tap, err := b.admin.SubscribeSync(schema.ServiceSubject("guard"))
	require.NoError(t, err)
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			outcome, err := nodetest.Send(t.Context(), b.admin, "shop", toolCall("slow"))
			assert.NoError(t, err)
			assert.Equal(t, "judged", outcome.Reason)
		})
	}
	require.Eventually(t, func() bool { sent, _, _ := tap.Pending(); return sent == 50 && running.Load() == 10 }, patience, glance)
	require.NoError(t, tap.Unsubscribe())

	callers.Go(func() { assert.NoError(t, stop()) })
	require.Eventually(t, func() bool { return ask(b, api.ListHooks, api.None{}).Hooks[0].Down }, patience, glance)
	close(release)
	callers.Wait()
	assert.EqualValues(t, 10, most.Load())
	assert.Equal(t, schema.CodeHookUnavailable, b.emit("shop", toolCall("late")).Code)
}

func TestServiceRepliesOnlyToAnInbox(t *testing.T) {
	b := newBed(t, guarded)
	var calls atomic.Int32
	stop := b.serve(subscribers.Options{}, onTool(func(string) (schema.Verdict, error) { calls.Add(1); return schema.Verdict{}, nil }))
	elsewhere, err := b.admin.SubscribeSync("elsewhere")
	require.NoError(t, err)
	require.NoError(t, b.admin.PublishRequest(schema.ServiceSubject("guard"), "elsewhere", toolCall("look").Encode()))
	assert.Equal(t, schema.Allow, b.emit("shop", toolCall("look")).Decision)
	require.NoError(t, stop())
	require.NoError(t, b.admin.Flush())
	replies, _, _ := elsewhere.Pending()
	assert.Zero(t, replies)
	assert.EqualValues(t, 1, calls.Load())
}

func TestServiceOutlivesTheRouter(t *testing.T) {
	b := newBed(t, guarded)
	stop := b.serve(subscribers.Options{}, onTool(func(string) (schema.Verdict, error) { return schema.Deny.Because("back"), nil }))
	b.Restart()
	require.Eventually(t, func() bool {
		outcome, _ := nodetest.Send(t.Context(), b.admin, "shop", toolCall("look"))
		return outcome.Reason == "back"
	}, patience, glance)
	b.Stop()
	assert.NoError(t, stop(), "it also stops while the router is away")
}

func TestServeRefusesWhatCannotWork(t *testing.T) {
	b := newBed(t, guarded)
	client, hook := b.connect(subscribers.Options{}), onTool(nil)
	assert.ErrorContains(t, client.Serve(t.Context(), "a.b", hook), "letters, digits")
	assert.ErrorContains(t, client.Serve(t.Context(), "guard"), "no hooks")
	assert.ErrorContains(t, client.Serve(t.Context(), "guard", hook, hook), "two hooks for tool.before")
	assert.ErrorContains(t, client.Serve(t.Context(), "guard", schema.Hook{Event: "tool.befor", Handle: hook.Handle}), `"tool.befor"`)

	agent, err := subscribers.Connect(subscribers.Options{URL: b.AgentURL})
	require.NoError(t, err)
	defer agent.Close()
	assert.ErrorContains(t, agent.Serve(t.Context(), "guard", hook), "key agent may not answer")

	done := make(chan error)
	go func() { done <- client.Serve(t.Context(), "guard", hook) }()
	<-client.Ready("guard")
	client.Close()
	assert.ErrorContains(t, <-done, "connection closed")
}
