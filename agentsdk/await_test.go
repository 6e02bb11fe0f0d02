package agentsdk_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
)

const askRules = `
hooks:
  - {name: cap, events: [tool.before], tools: [refund], rule: {patch: {amount: 600}}}
  - {name: big, events: [tool.before], tools: [refund], rule: {decision: ask, reason: Large.}}
  - {name: brief, events: [tool.before], tools: [brief], rule: {decision: ask}, approval: {expires: 1s}}
`

// background starts a guarded call, and returns the function that waits for it.
func background(ctx context.Context, agent *agentsdk.Agent, tool string, hooks ...agentsdk.Hook) func() ([]order, error) {
	var l ledger
	done := make(chan error, 1)
	go func() {
		_, err := agentsdk.Tool(agent, tool, l.refund, hooks...)(ctx, order{ID: 7, Amount: 950})
		done <- err
	}()
	return func() ([]order, error) { err := <-done; return l.calls, err }
}

func TestExactlyWhatWasApprovedRunsThoughTheLineDrops(t *testing.T) {
	r := start(t, askRules)
	agent := r.agent()
	asked := agent.Emit(t.Context(), call(t, "refund", `{"id":7,"amount":950}`))
	require.Equal(t, schema.Ask, asked.Decision)
	done := make(chan schema.Outcome)
	go func() { done <- agent.Await(t.Context(), asked) }()

	pending := r.pending(1)[0]
	r.setDown(true)
	r.answer(pending.ID, true)
	assert.Equal(t, schema.CodeRouterUnreachable, agent.Emit(t.Context(), call(t, "other", "{}")).Code)
	r.setDown(false)

	outcome := <-done
	assert.Equal(t, schema.Approve, outcome.Decision)
	assert.JSONEq(t, `{"id":7,"amount":600}`, string(outcome.Value))
	assert.Equal(t, pending.Arguments, outcome.Value)
}

func TestIdenticalCallsAreAnsweredApart(t *testing.T) {
	r := start(t, askRules)
	agent := r.agent()
	first := background(t.Context(), agent, "refund")
	r.pending(1)
	second := background(t.Context(), agent, "refund")
	list := r.pending(2)

	r.answer(list[0].ID, true)
	calls, err := first()
	require.NoError(t, err)
	assert.Equal(t, []order{{ID: 7, Amount: 600}}, calls)

	r.answer(list[1].ID, false)
	calls, err = second()
	assert.Equal(t, "big", only[*agentsdk.DeniedError](t, err).Outcome.Hook)
	assert.Empty(t, calls)
}

func TestAnInProcessAskOpensAnApproval(t *testing.T) {
	r := start(t, "hooks: []")
	wait := background(t.Context(), r.agent(), "wire", says[schema.ToolBefore]("mine", schema.Verdict{Decision: schema.Ask, Patch: `{"amount":1}`}))
	pending := r.pending(1)[0]
	assert.Equal(t, "mine", pending.Hook)
	assert.JSONEq(t, `{"id":7,"amount":1}`, string(pending.Arguments))
	r.answer(pending.ID, true)
	calls, err := wait()
	require.NoError(t, err)
	assert.Equal(t, []order{{ID: 7, Amount: 1}}, calls)
}

func TestAnApprovalExpiresToDeny(t *testing.T) {
	calls, err := background(t.Context(), start(t, askRules).agent(), "brief")()
	assert.Equal(t, "brief", only[*agentsdk.DeniedError](t, err).Outcome.Hook)
	assert.Empty(t, calls)
}

func TestAnAbandonedApprovalIsWithdrawn(t *testing.T) {
	r := start(t, askRules)
	agent := r.agent()
	asked := agent.Emit(t.Context(), call(t, "refund", "{}"))
	r.pending(1)
	ctx, cancel := context.WithTimeout(t.Context(), poll)
	defer cancel()
	assert.Equal(t, schema.Deny, agent.Await(ctx, asked).Decision)
	r.pending(0)
}

func TestAWaitOutlivesARestart(t *testing.T) {
	r := start(t, askRules)
	wait := background(t.Context(), connect(t, agentsdk.Options{URL: r.AgentURL}), "refund")
	r.pending(1)
	r.Restart()
	r.admin = r.Admin()
	r.answer(r.pending(1)[0].ID, true)
	calls, err := wait()
	require.NoError(t, err)
	assert.Equal(t, []order{{ID: 7, Amount: 600}}, calls)
}
