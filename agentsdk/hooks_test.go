package agentsdk_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
)

func TestInProcessHooksRunFirstAndAreRecorded(t *testing.T) {
	r := start(t, `hooks: [{name: limit, events: [tool.before], when: "data.arguments.amount > 100", rule: {decision: deny}}]`)
	agent := r.agent(says[schema.ToolBefore]("cap", schema.Verdict{Patch: `{"amount":100}`}))
	var l ledger

	_, err := agentsdk.Tool(agent, "wire", l.refund, says[schema.ToolBefore]("no-wires", schema.Deny.Because("No wires.")))(t.Context(), order{Amount: 950})
	assert.Equal(t, "no-wires", only[*agentsdk.DeniedError](t, err).Outcome.Hook)
	_, err = agentsdk.Tool(agent, "refund", l.refund)(t.Context(), order{Amount: 950})
	require.NoError(t, err)
	assert.Equal(t, []order{{Amount: 100}}, l.calls)

	assert.Equal(t, []string{"tool.before deny", "tool.before allow", "tool.after allow"}, r.trail())
	var data schema.ToolBefore
	require.NoError(t, r.records()[0].Data.Decode(&data))
	assert.Equal(t, "No wires.", data.Reported.Reason)
	require.Len(t, data.Reported.Steps, 2)
	assert.True(t, data.Reported.Steps[0].Rewrote)
}

func TestAnInProcessHookThatFailsDenies(t *testing.T) {
	agent := start(t, "hooks: []").agent()
	on := func(handle func()) agentsdk.Hook {
		return agentsdk.Hook{Name: "h", On: schema.On(func(context.Context, *schema.Event, schema.ToolBefore) (schema.Verdict, error) {
			handle()
			return schema.Verdict{}, nil
		})}
	}
	for _, c := range []struct {
		hook agentsdk.Hook
		wait time.Duration
		code schema.Code
	}{
		{on(func() { panic("oops") }), patience, schema.CodeHookFailed},
		{on(func() { <-t.Context().Done() }), poll, schema.CodeHookTimeout},
		{says[schema.ToolBefore]("h", schema.Continue.Because("more")), patience, schema.CodeInvalidVerdict},
		{says[schema.RunEnd]("not-for-a-tool", schema.Verdict{}), patience, schema.CodeHookFailed},
	} {
		var l ledger
		ctx, cancel := context.WithTimeout(t.Context(), c.wait)
		_, err := agentsdk.Tool(agent, "refund", l.refund, c.hook)(ctx, order{})
		cancel()
		assert.Equal(t, c.code, only[*agentsdk.DeniedError](t, err).Outcome.Code)
		assert.Empty(t, l.calls)
	}
}

func TestAnInProcessApproveIsVoidOnceTheTargetChanges(t *testing.T) {
	r := start(t, `hooks: [{name: cap, events: [tool.before], tools: [capped], rule: {patch: {amount: 5}}}]`)
	approve := says[schema.ToolBefore]("approve", schema.Verdict{Decision: schema.Approve})
	rewrite := says[schema.ToolBefore]("rewrite", schema.Verdict{Patch: `{"id":1}`})
	decide := func(tool string, hooks ...agentsdk.Hook) schema.Decision {
		outcome, err := r.agent(hooks...).Send(t.Context(), schema.ToolBefore{ToolCall: schema.ToolCall{ToolName: tool, Arguments: "{}"}})
		require.NoError(t, err)
		return outcome.Decision
	}
	assert.Equal(t, schema.Approve, decide("plain", rewrite, approve))
	assert.Equal(t, schema.Allow, decide("plain", approve, rewrite))
	assert.Equal(t, schema.Allow, decide("capped", approve))
}

func TestInProcessHooksHoldWhileFailingOpen(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	agent := connect(t, agentsdk.Options{URL: nowhere, FailOpen: true, SpoolDir: dir})
	var l ledger
	for _, decision := range []schema.Decision{schema.Deny, schema.Ask} {
		_, err := agentsdk.Tool(agent, "refund", l.refund, says[schema.ToolBefore]("h", decision.Because("No.")))(t.Context(), order{})
		require.Error(t, err)
	}
	assert.Len(t, spooled(t, dir), 1, "the deny")

	_, err := agentsdk.Tool(agent, "refund", l.refund, says[schema.ToolBefore]("h", schema.Verdict{Patch: `{"amount":5}`}))(t.Context(), order{})
	require.NoError(t, err)
	assert.Equal(t, []order{{Amount: 5}}, l.calls)
	assert.Len(t, spooled(t, dir), 3)
}
