package agentsdk_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const runRules = `
hooks:
  - {name: shut, events: [run.start], when: 'data.query == "shut"', rule: {decision: deny, reason: We are shut.}}
  - {name: brief, events: [run.start], when: 'data.query == "raw"', rule: {value: clean, context: [Gold customer.]}}
  - {name: polite, events: [run.end], when: 'data.output == "no"', rule: {decision: continue, reason: Be polite.}}
  - {name: quiet, events: [run.end], when: 'data.output == "sorry"', rule: {value: Sorry., suppressOutput: true}}
  - {name: friendly, events: [run.error], when: 'data.query == "friendly"', rule: {value: Try later.}}
  - {name: instead, events: [run.error], when: 'data.query == "instead"', rule: {decision: deny, reason: Call us.}}
  - {name: retry, events: [run.error], when: 'data.query == "retry"', rule: {recovery: {action: retry, retries: 2}}}
  - {name: skip, events: [run.error], when: 'data.query == "skip"', rule: {recovery: {action: skip}}}
`

func TestRunOutcomes(t *testing.T) {
	agent := start(t, runRules).agent()
	// try gives the outputs in turn, the last for good; with none it fails.
	try := func(query string, outputs ...string) (result agentsdk.Result[string], turns []agentsdk.Turn, err error) {
		result, err = agent.Run(t.Context(), schema.Run{Query: query}, func(_ context.Context, turn *agentsdk.Turn) (string, error) {
			if turns = append(turns, *turn); len(outputs) == 0 {
				return "", errBroken
			}
			return outputs[min(len(turns), len(outputs))-1], nil
		})
		return result, turns, err
	}

	_, turns, err := try("shut", "hello")
	assert.EqualError(t, only[*agentsdk.DeniedError](t, err), "We are shut.")
	assert.Empty(t, turns)

	result, turns, err := try("raw", "no", "sorry")
	require.NoError(t, err)
	assert.Equal(t, agentsdk.Result[string]{Value: "Sorry.", SuppressOutput: true}, result)
	assert.Equal(t, []agentsdk.Turn{
		{Query: "clean", Context: []string{"Gold customer."}, Attempt: 1},
		{Query: "clean", Context: []string{"Gold customer."}, Attempt: 1, Draft: "no", Instruction: "Be polite."},
	}, turns)

	result, turns, err = try("stubborn", "no")
	assert.Equal(t, "polite", only[*agentsdk.DeniedError](t, err).Outcome.Hook)
	assert.Empty(t, result.Value)
	assert.Len(t, turns, schema.DefaultMaxContinuations+1)

	for query, told := range map[string]string{"friendly": "Try later.", "instead": "Call us.", "plain": errBroken.Error()} {
		_, turns, err = try(query)
		assert.EqualError(t, only[*agentsdk.FailedError](t, err), told)
		assert.ErrorIs(t, err, errBroken)
		assert.Len(t, turns, 1)
	}

	_, turns, err = try("retry")
	require.ErrorIs(t, err, errBroken)
	require.Len(t, turns, 3)
	assert.Equal(t, 3, turns[2].Attempt)

	result, _, err = try("skip")
	require.NoError(t, err)
	assert.True(t, result.Skipped)
}

func TestAnInProcessHookSendsAnAnswerBackOnlySoOften(t *testing.T) {
	agent := start(t, "hooks: []").agent(says[schema.RunEnd]("never", schema.Continue.Because("Again.")))
	var instructions []string
	_, err := agent.Run(t.Context(), schema.Run{}, func(_ context.Context, turn *agentsdk.Turn) (string, error) {
		instructions = append(instructions, turn.Instruction)
		return "draft", nil
	})
	assert.Equal(t, "never", only[*agentsdk.DeniedError](t, err).Outcome.Hook)
	assert.Equal(t, []string{"", "Again.", "Again.", "Again."}, instructions)
}

func TestAWholeConversation(t *testing.T) {
	r := start(t, `
hooks:
  - {name: greet, events: [session.start, model.before], rule: {context: [Be brief.]}}
  - {name: mask, events: [prompt.submit, model.before, model.after], redact: {patterns: ['ACC-\d+']}}
  - {name: rates, events: [custom.rate], rule: {patch: {amount: 3}}}
`)
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	agent := connect(t, agentsdk.Options{URL: r.url, Traceparent: func(context.Context) string { return trace }})
	model := agentsdk.Model(agent, "m", func(_ context.Context, messages, notes []string) (map[string]any, error) {
		assert.NotContains(t, messages[1], "ACC-2")
		assert.Equal(t, []string{"Be brief."}, notes)
		return map[string]any{"text": "ACC-3", "usage": map[string]int{"tokens": 9}}, nil
	})

	require.NoError(t, agent.Serve(t.Context(), func(ctx context.Context) error {
		return agent.Session(ctx, "s-1", func(ctx context.Context, notes []string) error {
			assert.Equal(t, []string{"Be brief."}, notes)
			prompt, err := agent.Prompt(ctx, "about ACC-1")
			require.NoError(t, err)
			assert.NotContains(t, prompt.Value, "ACC-1")
			_, err = agent.Run(ctx, schema.Run{Query: prompt.Value}, func(ctx context.Context, turn *agentsdk.Turn) (string, error) {
				response, err := model(ctx, []string{turn.Query, "ACC-2"})
				require.NoError(t, err)
				assert.NotContains(t, response["text"], "ACC-3")
				rate, err := agentsdk.Custom(ctx, agent, "rate", order{ID: 1})
				assert.Equal(t, order{ID: 1, Amount: 3}, rate.Value)
				return "bye", err
			})
			return err
		})
	}))

	var names []schema.Name
	records := r.records()
	for i, record := range records {
		names = append(names, record.Name)
		assert.Equal(t, trace, record.Traceparent)
		assert.Equal(t, i >= 1 && i <= 8, record.Session == "s-1", record.Name)
		assert.Equal(t, i >= 3 && i <= 7, record.Run != "" && record.Run == records[3].Run, record.Name)
	}
	require.Equal(t, []schema.Name{
		"server.start", "session.start", "prompt.submit", "run.start", "model.before", "model.after", "custom.rate", "run.end", "session.end", "server.stop",
	}, names)
	assert.EqualValues(t, `{"tokens":9}`, records[5].Data.Get("usage"))
}

func TestADeniedStartRunsNoBody(t *testing.T) {
	r := start(t, `hooks: [{name: shut, events: [server.start, session.start, prompt.submit, model.before], rule: {decision: deny}}]`)
	agent, ran := r.agent(), false
	prompt, promptErr := agent.Prompt(t.Context(), "hello")
	_, modelErr := agentsdk.Model(agent, "m", func(context.Context, []string, []string) (string, error) { ran = true; return "", nil })(t.Context(), nil)
	for _, err := range []error{
		promptErr, modelErr,
		agent.Serve(t.Context(), func(context.Context) error { ran = true; return nil }),
		agent.Session(t.Context(), "", func(context.Context, []string) error { ran = true; return nil }),
	} {
		assert.Equal(t, "shut", only[*agentsdk.DeniedError](t, err).Outcome.Hook)
	}
	assert.False(t, ran)
	assert.Empty(t, prompt.Value)
	assert.Len(t, r.trail(), 4)
}

func TestInputsReachHooksToolsAndSubAgents(t *testing.T) {
	r := start(t, `
hooks:
  - {name: top, events: [run.start], agents: [shop], scope: top, inputs: {customer: trusted}, service: spy}
  - {name: sub, events: [run.start], agents: [shop], subAgents: [helper], inputs: {topic: required}, service: spy}
`)
	seen := make(chan schema.Common, 2)
	r.serve("spy", schema.On(func(_ context.Context, _ *schema.Event, data schema.RunStart) (schema.Verdict, error) {
		seen <- data.Common
		return schema.Verdict{}, nil
	}))
	agent := r.agent()
	needs, err := agent.Needs(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]api.Need{"customer": api.Trusted}, needs)

	trusted, forged := schema.Inputs{"customer": "9007199254740993"}, schema.Inputs{"customer": "1", "admin": "true"}
	delegate := agentsdk.Tool(agent, "delegate", func(ctx context.Context, _ struct{}) (string, error) {
		agentsdk.From(ctx).TrustedInputs["customer"] = "2"
		ctx = agentsdk.With(ctx, agentsdk.Scope{SubAgent: "helper", Inputs: schema.Inputs{"topic": `"fees"`}, TrustedInputs: forged})
		assert.Equal(t, trusted, agentsdk.From(ctx).TrustedInputs)
		needs, err := agent.Needs(ctx)
		require.NoError(t, err)
		assert.Equal(t, map[string]api.Need{"topic": api.Required}, needs)
		_, err = agent.Send(ctx, schema.RunStart{Common: schema.Common{TrustedInputs: forged, Reported: &schema.Reported{Decision: schema.Allow}}})
		return "", err
	})
	run := func(scope agentsdk.Scope) error {
		_, err := agent.Run(agentsdk.With(t.Context(), scope), schema.Run{}, func(ctx context.Context, _ *agentsdk.Turn) (string, error) {
			_, err := delegate(ctx, struct{}{})
			return "", err
		})
		return err
	}

	assert.Equal(t, schema.CodeMissingInputs, only[*agentsdk.DeniedError](t, run(agentsdk.Scope{Inputs: trusted})).Outcome.Code)
	require.NoError(t, run(agentsdk.Scope{TrustedInputs: trusted, Inputs: schema.Inputs{"lang": `"de"`}}))
	require.Len(t, seen, 2)
	assert.Equal(t, schema.Common{TrustedInputs: trusted, Inputs: schema.Inputs{"lang": `"de"`}}, <-seen)
	assert.Equal(t, schema.Common{TrustedInputs: trusted, Inputs: schema.Inputs{"lang": `"de"`, "topic": `"fees"`}, SubAgent: "helper"}, <-seen)
}

func TestAFaultAtTheEndOfARunSaysWhetherToolsRan(t *testing.T) {
	agent := start(t, `hooks: [{name: absent, events: [run.end], service: absent}]`).agent()
	_, err := agent.Run(t.Context(), schema.Run{}, func(context.Context, *agentsdk.Turn) (string, error) { return "", nil })
	assert.Equal(t, schema.CodeHookUnavailable, only[*agentsdk.DeniedError](t, err).Outcome.Code)

	_, err = agent.Run(t.Context(), schema.Run{}, func(ctx context.Context, _ *agentsdk.Turn) (string, error) {
		result, err := agentsdk.Tool(agent, "refund", new(ledger).refund)(ctx, order{})
		return result.Value, err
	})
	assert.Equal(t, schema.CodeHookUnavailable, only[*agentsdk.WithheldError](t, err).Outcome.Code)
}
