package agentsdk_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
)

const toolRules = `
hooks:
  - {name: closed, events: [tool.before], tools: [denied], rule: {decision: deny, reason: Closed today., context: [Try Monday.]}}
  - {name: cap, events: [tool.before], tools: [capped], rule: {patch: {amount: 5}, context: [Capped.]}}
  - {name: dry, events: [tool.before], tools: [dry], rule: {patch: {dryRun: true}}}
  - {name: polish, events: [tool.after], tools: [capped], rule: {value: polished, context: [Polished.], suppressOutput: true}}
  - {name: misfit, events: [tool.after], tools: [misfit], rule: {value: {not: text}}}
  - {name: secret, events: [tool.after, tool.error], tools: [secret], rule: {decision: deny, reason: Classified.}}
  - {name: friendly, events: [tool.error], tools: [friendly], rule: {value: Try later.}}
  - {name: retry, events: [tool.error], tools: [retry, secret], rule: {recovery: {action: retry, retries: 2}}}
  - {name: skip, events: [tool.error], tools: [skip], rule: {recovery: {action: skip}}}
  - {name: abort, events: [tool.error], tools: [abort], rule: {recovery: {action: abort}}}
  - {name: rerun, events: [run.error], rule: {recovery: {action: retry, retries: 2}}}
`

var errBroken = errors.New("database at 10.0.0.7 is down")

func broken(context.Context) error { return errBroken }

func TestToolOutcomes(t *testing.T) {
	agent := start(t, toolRules).agent()
	sent := order{ID: 9007199254740993, Amount: 950}
	try := func(tool string, then func(context.Context) error) (agentsdk.Result[string], []order, error) {
		l := ledger{then: then}
		result, err := agentsdk.Tool(agent, tool, l.refund)(t.Context(), sent)
		return result, l.calls, err
	}

	t.Run("denied", func(t *testing.T) {
		result, calls, err := try("denied", nil)
		assert.Equal(t, "closed", only[*agentsdk.DeniedError](t, err).Outcome.Hook)
		assert.EqualError(t, err, "The tool call was cancelled: Closed today.")
		assert.Equal(t, []string{"Try Monday."}, result.Context)
		assert.Empty(t, calls)
	})
	t.Run("rewritten both ways", func(t *testing.T) {
		result, calls, err := try("capped", nil)
		require.NoError(t, err)
		assert.Equal(t, []order{{ID: sent.ID, Amount: 5}}, calls)
		assert.Equal(t, agentsdk.Result[string]{Value: "polished", Context: []string{"Capped.", "Polished."}, SuppressOutput: true}, result)
	})
	t.Run("a rewrite keeps the digits in a map", func(t *testing.T) {
		echo := func(_ context.Context, got map[string]any) (string, error) {
			assert.Equal(t, map[string]any{"id": sent.ID, "amount": 5.0, "deep": []any{schema.JSON("123456789012345678901234567890"), "x"}}, got)
			return "", nil
		}
		_, err := agentsdk.Tool(agent, "capped", echo)(t.Context(), map[string]any{"id": sent.ID, "deep": schema.JSON(`[123456789012345678901234567890,"x"]`)})
		assert.NoError(t, err)
	})
	t.Run("an argument that the tool would ignore", func(t *testing.T) {
		_, calls, err := try("dry", nil)
		assert.Equal(t, schema.CodeInvalidVerdict, only[*agentsdk.DeniedError](t, err).Outcome.Code)
		assert.ErrorContains(t, err, "dryRun")
		assert.Empty(t, calls)
	})
	t.Run("withheld", func(t *testing.T) {
		for _, tool := range []string{"secret", "misfit"} {
			result, calls, err := try(tool, nil)
			assert.ErrorContains(t, only[*agentsdk.WithheldError](t, err), "did run and must not be repeated")
			assert.Empty(t, result.Value)
			assert.Len(t, calls, 1)
		}
	})
	t.Run("a result that is not JSON", func(t *testing.T) {
		_, err := agentsdk.Tool(agent, "odd", func(context.Context, order) (chan int, error) { return nil, nil })(t.Context(), sent)
		assert.Equal(t, schema.CodeInvalidEvent, only[*agentsdk.WithheldError](t, err).Outcome.Code)
	})
	t.Run("a withheld error is not retried", func(t *testing.T) {
		_, calls, err := try("secret", broken)
		assert.NotContains(t, only[*agentsdk.WithheldError](t, err).Error(), "10.0.0.7")
		assert.NotErrorIs(t, err, errBroken)
		assert.Len(t, calls, 1)
	})
	t.Run("a friendly error", func(t *testing.T) {
		_, _, err := try("friendly", broken)
		assert.EqualError(t, only[*agentsdk.FailedError](t, err), "Try later.")
		assert.ErrorIs(t, err, errBroken)
	})
	t.Run("retry", func(t *testing.T) {
		_, calls, err := try("retry", broken)
		assert.ErrorIs(t, err, errBroken)
		assert.Len(t, calls, 3)
	})
	t.Run("no retry of a tool whose sub-agent ran one", func(t *testing.T) {
		var inner ledger
		_, calls, err := try("retry", func(ctx context.Context) error {
			_, err := agentsdk.Tool(agent, "inner", inner.refund)(ctx, sent)
			return errors.Join(err, errBroken)
		})
		assert.ErrorIs(t, err, errBroken)
		assert.Len(t, calls, 1)
		assert.Len(t, inner.calls, 1)
	})
	t.Run("a denial inside a tool does not say that it never ran", func(t *testing.T) {
		_, _, err := try("outer", func(ctx context.Context) error {
			_, err := agentsdk.Tool(agent, "denied", new(ledger).refund)(ctx, sent)
			return err
		})
		assert.NotErrorAs(t, only[*agentsdk.FailedError](t, err), new(*agentsdk.DeniedError))
	})
	t.Run("skip", func(t *testing.T) {
		result, _, err := try("skip", broken)
		require.NoError(t, err)
		assert.Equal(t, agentsdk.Result[string]{Skipped: true}, result)
	})
	t.Run("abort ends a run that would go on", func(t *testing.T) {
		l := ledger{then: broken}
		_, err := agent.Run(t.Context(), schema.Run{}, func(ctx context.Context, _ *agentsdk.Turn) (string, error) {
			_, _ = agentsdk.Tool(agent, "abort", l.refund)(ctx, sent)
			_, err := agentsdk.Tool(agent, "next", l.refund)(ctx, sent)
			assert.ErrorAs(t, err, new(*agentsdk.DeniedError))
			return "all is well", nil
		})
		assert.True(t, only[*agentsdk.FailedError](t, err).Aborted)
		assert.Len(t, l.calls, 1)
	})
	t.Run("a withheld result is not made good by retrying the run", func(t *testing.T) {
		var l ledger
		_, err := agent.Run(t.Context(), schema.Run{}, func(ctx context.Context, _ *agentsdk.Turn) (string, error) {
			result, err := agentsdk.Tool(agent, "secret", l.refund)(ctx, sent)
			return result.Value, err
		})
		assert.Equal(t, schema.EventToolAfter, only[*agentsdk.WithheldError](t, err).Event)
		assert.Len(t, l.calls, 1)
	})
}

func TestAnOutageAfterAToolRanNeverInvitesARetry(t *testing.T) {
	r := start(t, "hooks: []")
	agent := r.agent(says[schema.RunError]("again", schema.Verdict{Recovery: &schema.Recovery{Action: schema.Retry}}))
	l := ledger{then: func(context.Context) error { r.setDown(true); return nil }}
	refund := agentsdk.Tool(agent, "refund", l.refund)

	_, err := agent.Run(t.Context(), schema.Run{}, func(ctx context.Context, _ *agentsdk.Turn) (string, error) {
		_, err := refund(ctx, order{})
		assert.Equal(t, schema.CodeRouterUnreachable, only[*agentsdk.WithheldError](t, err).Outcome.Code)
		_, err = refund(ctx, order{})
		return "", only[*agentsdk.UnreachableError](t, err)
	})
	assert.Equal(t, schema.CodeRouterUnreachable, only[*agentsdk.WithheldError](t, err).Outcome.Code)
	assert.Len(t, l.calls, 1)

	r.setDown(false)
	assert.Len(t, r.AwaitRecords(2, "tool.after", "run.error"), 2, "what ran gets on record unprompted")
}

func TestAToolThatOutlivesItsContextIsStillJudged(t *testing.T) {
	r := start(t, "hooks: []")
	ctx, cancel := context.WithCancel(t.Context())
	l := ledger{then: func(context.Context) error { cancel(); return nil }}
	result, err := agentsdk.Tool(r.agent(), "refund", l.refund)(ctx, order{})
	require.NoError(t, err)
	assert.Equal(t, "done", result.Value)
	assert.Equal(t, []string{"tool.before allow", "tool.after allow"}, r.trail())
}
