package subscribers_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers"
)

func TestAServicesOwnKey(t *testing.T) {
	b := newBed(t, guarded)
	opts, hook := subscribers.Options{URL: b.Key("guard", api.RoleService)}, onTool(func(string) (schema.Verdict, error) { return schema.Deny.Because("mine"), nil })
	b.serve(opts, hook)
	assert.Equal(t, "mine", b.emit("shop", toolCall("look")).Reason)
	assert.ErrorContains(t, b.connect(opts).Serve(t.Context(), "other", hook), "key guard may not answer")
}

// An observer's key lives in a NATS account of its own, which the stream's
// messages and statuses have to cross.
func TestAnObserversOwnKey(t *testing.T) {
	b := newBed(t, noHooks)
	opts := subscribers.Options{URL: b.Key("o", api.RoleObserver)}
	m := b.stallInMidBatchAs(opts)
	m.client.Close()
	b.awaitStatus("o", func(s api.ObserverStatus) bool { return !s.Active })
	b.call("s", "0040")

	var next seen
	client := b.connect(opts)
	b.observeOn(client, subscribers.Observer{Name: "o", Events: toolCalls, Handle: func(ctx context.Context, r *schema.Record) error {
		if r.ID == "bad" && !r.Replay {
			return subscribers.Permanent(errors.New("no"))
		}
		return next.handle(ctx, r)
	}})
	next.awaitCount(t, 32)
	assert.Equal(t, numbered("", 9, 41), next.ids("s"))

	require.NoError(t, b.js.DeleteConsumer(t.Context(), schema.FeedStream, "o"))
	b.emit("shop", event("large", "s", schema.EventToolBefore, `{"toolName":"write","arguments":{"text":`+schema.Text(strings.Repeat("x ", 1<<20))+"}}"))
	b.call("s", "bad")
	next.await(t, "large")
	b.awaitStatus("o", func(s api.ObserverStatus) bool { return s.Failed == 1 && s.Lag == 0 })
	ask(b, api.RetryDeadLetter, api.DeadLetterRef{Observer: "o", Record: ask(b, api.ListDeadLetters, api.DeadLetterQuery{Observer: "o"})[0].Record})
	next.await(t, "bad")
	b.awaitStatus("o", func(s api.ObserverStatus) bool { return s.Failed == 0 && s.Replays == 0 })

	assert.ErrorContains(t, client.Observe(t.Context(), subscribers.Observer{Name: "other", Handle: next.handle}), "may run only the observer o")
}
