package schema_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookweir/hookweir/schema"
)

var (
	toolCall = &schema.Event{Name: schema.EventToolBefore, Data: `{"toolName":"x","arguments":{"a":1,"b":2}}`}
	runEnd   = &schema.Event{Name: schema.EventRunEnd, Data: `{"output":"hi","continuations":2}`}
	failure  = &schema.Event{Name: schema.EventToolError, Data: `{"toolName":"x"}`}
)

func resolve(e *schema.Event, reply string) (schema.Verdict, error) {
	verdict, err := schema.ParseVerdict([]byte(reply))
	if err != nil {
		return verdict, err
	}
	return verdict.Resolve(e)
}

func TestVerdictsThatSayNothing(t *testing.T) {
	for _, reply := range []string{
		`{}`, `{"decision":"","patch":{}}`, `{"value":{"b":2,"a":1}}`, `{"patch":{"a":1}}`,
		`{"decision":null,"reason":null,"value":null,"patch":null,"context":null,"suppressOutput":null,"recovery":null}`,
	} {
		verdict, err := resolve(toolCall, reply)
		require.NoError(t, err, reply)
		assert.Equal(t, schema.Verdict{Decision: schema.Allow}, verdict, reply)
	}
	verdict, err := resolve(runEnd, `{"value":""}`)
	require.NoError(t, err)
	assert.Equal(t, schema.JSON(`""`), verdict.Value)

	verdict, err = resolve(failure, `{"recovery":{"action":"retry","retries":0}}`)
	require.NoError(t, err)
	assert.Nil(t, verdict.Recovery)
}

func TestInvalidVerdictsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		event        *schema.Event
		reply, cause string
	}{
		{toolCall, ``, "malformed JSON"},
		{toolCall, `null`, "must be a JSON object"},
		{toolCall, `{"Decision":"deny"}`, `unknown key "Decision"`},
		{toolCall, `{"decision":"deny","decision":"allow"}`, "duplicate key"},
		{toolCall, `{"decision":"block"}`, `"block"`},
		{toolCall, `{"context":"text"}`, `"context" has a value of the wrong type`},
		{toolCall, `{"value":"text"}`, "must be of type object"},
		{toolCall, `{"value":{},"patch":{"a":1}}`, "not both"},
		{toolCall, `{"decision":"continue"}`, "does not allow continue"},
		{toolCall, `{"reason":"` + strings.Repeat("x", schema.MaxReasonSize+1) + `"}`, "reason is longer"},
		{runEnd, `{"patch":{"a":1}}`, "must be of type string"},
		{runEnd, `{"context":["x"]}`, "does not allow context"},
		{failure, `{"recovery":{"action":"pray"}}`, "recovery.action"},
		{&schema.Event{Name: schema.EventServerStart}, `{"value":1}`, "nothing to rewrite"},
	} {
		_, err := resolve(c.event, c.reply)
		require.ErrorContains(t, err, c.cause)
		assert.Equal(t, schema.CodeInvalidVerdict, schema.FaultOf(err).Code)
	}
}

func TestContinueBecomesDenyAtTheCap(t *testing.T) {
	again := func(context.Context, *schema.Event) (schema.Verdict, error) {
		return schema.Continue.Because("Shorter."), nil
	}
	answer, _ := schema.Terms{MaxContinuations: 3}.Judge(t.Context(), again, runEnd)
	assert.Equal(t, schema.Continue, answer.Decision)
	answer, _ = schema.Terms{MaxContinuations: 2}.Judge(t.Context(), again, runEnd)
	assert.Equal(t, schema.Deny, answer.Decision)
}

func TestTheStrictestRecoveryHoldsInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		answers := []schema.Outcome{{}}
		want := schema.Recovery{Action: schema.Retry, Retries: schema.MaxRetries}
		for _, retries := range rapid.SliceOfN(rapid.IntRange(1, 20), 1, 4).Draw(t, "retries") {
			answers = append(answers, schema.Outcome{Recovery: &schema.Recovery{Action: schema.Retry, Retries: retries}})
			want.Retries = min(want.Retries, retries)
		}
		for _, action := range []schema.RecoveryAction{schema.Skip, schema.Abort} {
			if rapid.Bool().Draw(t, string(action)) {
				want = schema.Recovery{Action: action}
				answers = append(answers, schema.Outcome{Recovery: &schema.Recovery{Action: action}})
			}
		}
		assert.Equal(t, &want, schema.Merge(rapid.Permutation(answers).Draw(t, "order")...).Recovery)
	})
}

func FuzzVerdict(f *testing.F) {
	f.Add(`{"decision":"ask","reason":"r","patch":{"a":null,"c":{"d":[1]}},"context":["x"]}`)
	f.Fuzz(func(t *testing.T, reply string) {
		verdict, err := resolve(toolCall, reply)
		if err != nil {
			require.Equal(t, schema.CodeInvalidVerdict, schema.FaultOf(err).Code)
			return
		}
		outcome := schema.Merge(verdict.From("hook"))
		got, err := schema.ParseOutcome(outcome.Encode("id"), "id")
		require.NoError(t, err)
		require.Equal(t, outcome, got)
	})
}
