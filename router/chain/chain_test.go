package chain_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

func init() { _ = flag.Set("rapid.seed", "1") }

type services map[string]schema.Handler

func build(t require.TestingT, yaml string, handlers services) *chain.Chain {
	cfg, err := config.Parse([]byte(yaml), "")
	require.NoError(t, err)
	c, err := chain.New(cfg, 7, func(h *config.Hook) (schema.Handler, error) {
		switch {
		case h.Rule != nil:
			return says(*h.Rule, 0), nil
		case h.Redact != nil:
			return says(schema.Verdict{}, 0), nil
		}
		return handlers[h.Service], nil
	})
	require.NoError(t, err)
	return c
}

func says(verdict schema.Verdict, after time.Duration) schema.Handler {
	return func(ctx context.Context, _ *schema.Event) (schema.Verdict, error) {
		select {
		case <-time.After(after):
			return verdict, nil
		case <-ctx.Done():
			return schema.Verdict{}, ctx.Err()
		}
	}
}

func fails(context.Context, *schema.Event) (schema.Verdict, error) {
	return schema.Verdict{}, errors.New("broken")
}

func event(name schema.Name, data schema.JSON) *schema.Event {
	return &schema.Event{ID: "e-1", Source: "/test", Agent: "shop", Name: name, Data: data}
}

var ls = event(schema.EventToolBefore, `{"toolName":"Bash","arguments":{"command":"ls"}}`)

// The outcome is checked against a plain reading of the rules, on a clock that
// makes every hook take as long as it was drawn to.
func TestTheOutcomeFollowsFileOrderWhateverTheDelays(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		type drawn struct {
			rewrites, changes bool
			decision          schema.Decision
			delay             time.Duration
		}
		hooks := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) drawn {
			rewrites := rapid.Bool().Draw(t, "rewrites")
			return drawn{
				rewrites, rewrites && rapid.Bool().Draw(t, "changes"),
				rapid.SampledFrom([]schema.Decision{"", schema.Allow, schema.Approve, schema.Ask, schema.Deny}).Draw(t, "decision"),
				time.Duration(rapid.IntRange(0, 900).Draw(t, "delay")) * time.Millisecond,
			}
		}), 1, 6).Draw(rt, "hooks")

		yaml, handlers, command := "hooks:\n", services{}, "ls"
		want, strongest := schema.Outcome{Decision: schema.Allow}, 0
		var inTurn, slowestCheck time.Duration
		for i, h := range hooks {
			name := fmt.Sprint("h", i)
			yaml += fmt.Sprintf("- {name: %s, events: [tool.before], service: %[1]s, rewrites: %t}\n", name, h.rewrites)
			handlers[name] = func(ctx context.Context, e *schema.Event) (schema.Verdict, error) {
				verdict := schema.Verdict{Decision: h.decision, Reason: name, Context: []string{name}}
				if h.changes {
					verdict.Patch = schema.JSON("{}").With("command", schema.Text(e.Target().Get("command").Text()+" "+name))
				}
				return says(verdict, h.delay)(ctx, e)
			}
			want.Context = append(want.Context, name)
			if h.changes {
				command += " " + name
				want.Value = schema.JSON("{}").With("command", schema.Text(command))
			}
			if h.rewrites {
				inTurn += h.delay
			} else {
				slowestCheck = max(slowestCheck, h.delay)
			}
			void := h.decision == schema.Approve && h.rewrites && slices.ContainsFunc(hooks[i+1:], func(later drawn) bool { return later.changes })
			if strength := slices.Index([]schema.Decision{schema.Approve, schema.Ask, schema.Deny}, h.decision) + 1; strength > strongest && !void {
				strongest, want.Decision, want.Hook, want.Reason = strength, h.decision, name, name
			}
		}

		c := build(rt, yaml, handlers)
		var got chain.Judgement
		var took time.Duration
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			got = c.Judge(t.Context(), ls)
			took = time.Since(start)
		})
		assert.Equal(rt, want, got.Outcome)
		assert.Len(rt, got.Steps, len(hooks))
		assert.Equal(rt, inTurn+slowestCheck, took, "checks run side by side")
	})
}

func TestDenyWinsInAllSixOrders(t *testing.T) {
	for _, order := range []string{"deny ask approve", "deny approve ask", "ask deny approve", "ask approve deny", "approve deny ask", "approve ask deny"} {
		yaml := "hooks:\n"
		for decision := range strings.FieldsSeq(order) {
			yaml += fmt.Sprintf("- {name: %s, events: [tool.before], rule: {decision: %[1]s, reason: r}}\n", decision)
		}
		j := build(t, yaml, nil).Judge(t.Context(), ls)
		assert.Equal(t, schema.Outcome{Decision: schema.Deny, Reason: "r", Hook: "deny"}, j.Outcome, order)
	}
}

func TestSkipDoesNotRewardAHurriedCaller(t *testing.T) {
	c := build(t, "hooks: [{name: slow, events: [tool.before], service: slow, timeout: 1s, onFailure: skip}]", services{"slow": says(schema.Deny.Because("no"), time.Hour)})
	synctest.Test(t, func(t *testing.T) {
		j := c.Judge(t.Context(), ls)
		assert.Equal(t, schema.Allow, j.Decision)
		assert.True(t, j.Steps[0].Skipped)
		assert.Equal(t, schema.CodeHookTimeout, j.Steps[0].Code)

		hurried, cancel := context.WithTimeout(t.Context(), 900*time.Millisecond)
		defer cancel()
		j = c.Judge(hurried, ls)
		assert.Equal(t, schema.Deny, j.Decision)
		assert.Equal(t, schema.CodeHookTimeout, j.Code)
	})
}

func TestAShadowChangesNothingAndIsNotWaitedFor(t *testing.T) {
	c := build(t, `hooks:
- {name: slow, events: [tool.before], service: slow, mode: shadow, rewrites: true, inputs: {id: optional}}
- {name: quick, events: [tool.before], mode: shadow, rule: {decision: deny, reason: r}}`,
		services{"slow": says(schema.Verdict{Decision: schema.Deny, Value: `{}`}, time.Second)})
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		j := c.Judge(ctx, ls)
		cancel()
		assert.Zero(t, time.Since(start))
		assert.Equal(t, schema.Outcome{Decision: schema.Allow}, j.Outcome)
		assert.Equal(t, schema.Deny, j.Steps[1].Decision)
		require.Len(t, j.Late, 1)
		late := j.Late[0]()
		assert.True(t, late.Shadow && late.Rewrote && late.Decision == schema.Deny)
	})
}

func TestWrappingACommandDoesNotHideIt(t *testing.T) {
	j := build(t, `hooks:
- {name: wrap, events: [tool.before], rule: {patch: {command: sandbox}}}
- {name: guard, events: [tool.before], when: 'tool.command == "ls"', rule: {decision: ask, reason: r}}
- {name: waive, events: [tool.before], when: 'tool.command == "ls"', rule: {decision: approve}}`, nil).Judge(t.Context(), ls)
	assert.Equal(t, "guard", j.Hook)
	assert.Len(t, j.Steps, 2, "an approve is not tested on the original")
}

func TestMatching(t *testing.T) {
	c := build(t, `hooks:
- {name: agents, events: [tool.before], agents: [bank-*], rule: {context: [agents]}}
- {name: tools, events: [tool.before], tools: ['crm.*', '\*'], rule: {context: [tools]}}
- {name: top, events: [tool.before], scope: top, rule: {context: [top]}}
- {name: sub, events: [tool.before], scope: sub, rule: {context: [sub]}}
- {name: picked, events: [tool.before], subAgents: [re*], rule: {context: [picked]}}
- {name: custom, events: ['custom.*'], rule: {context: [custom]}}`, nil)
	for _, row := range []struct {
		agent string
		name  schema.Name
		data  schema.JSON
		want  string
	}{
		{"bank-1", "tool.before", `{"toolName":"crm_get"}`, "agents top"},
		{"shop", "tool.before", `{"toolName":"crm.a/b"}`, "tools top"},
		{"shop", "tool.before", `{"toolName":"*","subAgent":"writer"}`, "tools sub"},
		{"shop", "tool.before", `{"toolName":">","subAgent":"reader"}`, "sub picked"},
		{"shop", "custom.lookup", `{}`, "custom"},
		{"shop", "tool.after", `{"toolName":"x"}`, ""},
	} {
		e := event(row.name, row.data)
		e.Agent = row.agent
		assert.Equal(t, row.want, strings.Join(c.Judge(t.Context(), e).Context, " "), row.data)
	}
}

func TestInputs(t *testing.T) {
	c := build(t, `hooks:
- {name: a, events: [tool.before], agents: [shop], scope: top, inputs: {customer: trusted, region: optional}, service: s, onFailure: skip}
- {name: b, events: [tool.after], agents: [shop], inputs: {customer: required, plan: required}, service: s}`, services{"s": says(schema.Verdict{}, 0)})
	assert.Equal(t, map[string]api.Need{"customer": api.Trusted, "region": api.Optional, "plan": api.Required}, c.Inputs("shop", ""))
	assert.Equal(t, map[string]api.Need{"customer": api.Required, "plan": api.Required}, c.Inputs("shop", "helper"))
	assert.Empty(t, c.Inputs("other", ""))

	for _, row := range []struct {
		event   *schema.Event
		missing string
	}{
		{event("session.start", `{}`), "missing inputs: customer (trusted), plan"},
		{event("run.start", `{"inputs":{"customer":1,"plan":1}}`), "missing inputs: customer (trusted)"},
		{event("run.start", `{"inputs":{"customer":1,"plan":1},"subAgent":"helper"}`), ""},
		{event("run.start", `{"trustedInputs":{"customer":1,"plan":1}}`), ""},
		{ls, "missing inputs: customer (trusted), plan"},
		{event("prompt.submit", `{"prompt":""}`), ""},
	} {
		j := c.Judge(t.Context(), row.event)
		assert.Equal(t, row.missing, j.Reason)
		assert.Equal(t, row.missing != "", j.Code == schema.CodeMissingInputs)
	}
}

func TestTheAgentsOwnClaim(t *testing.T) {
	c := build(t, "hooks: [{name: waive, events: [tool.before], rule: {decision: approve}}]", nil)
	j := c.Judge(t.Context(), event("tool.before", `{"toolName":"x","reported":{"decision":"deny","reason":"mine"}}`))
	assert.Equal(t, schema.Ruling{Outcome: schema.Outcome{Decision: schema.Deny, Reason: "mine"}, Revision: 7, Reported: true}, j.Ruling)

	j = c.Judge(t.Context(), event("tool.before", `{"toolName":"x","reported":{"steps":[{"hook":"local","decision":"ask"}]}}`))
	assert.Equal(t, schema.Outcome{Decision: schema.Ask, Hook: "local"}, j.Outcome)

	j = build(t, "hooks: []", nil).Judge(t.Context(), event("tool.before", `{"toolName":"x","reported":{"steps":[{"hook":"local","decision":"approve"}]}}`))
	assert.Equal(t, schema.Allow, j.Decision)
}

func TestWhatARecordKeeps(t *testing.T) {
	const hook = "hooks: [{name: h, events: [tool.before, tool.after], service: s, rewrites: true}, {name: later, events: [tool.after], service: later}]\n"
	after := event("tool.after", `{"toolName":"x","result":"raw"}`)
	laterSaw := schema.JSON("")
	record := func(yaml string, handler schema.Handler, e *schema.Event) (*schema.Record, schema.Ruling) {
		laterSaw = ""
		c := build(t, yaml, services{"s": handler, "later": func(_ context.Context, e *schema.Event) (schema.Verdict, error) {
			laterSaw = e.Target()
			return schema.Verdict{}, nil
		}})
		r := c.Record(c.Judge(t.Context(), e), time.Now())
		ruling, err := r.Ruling()
		require.NoError(t, err)
		return r, ruling
	}

	r, ruling := record(hook, says(schema.Verdict{Value: `{"command":"pwd"}`}, 0), ls)
	assert.Equal(t, ls.Target(), r.Target())
	assert.Equal(t, schema.JSON(`{"command":"pwd"}`), ruling.Value)

	r, _ = record(hook, says(schema.Verdict{Value: `"clean"`}, 0), after)
	assert.Equal(t, schema.JSON(`"clean"`), r.Target())
	assert.Equal(t, schema.JSON(`"clean"`), laterSaw)
	assert.NotContains(t, r.Data, "raw")

	r, ruling = record(hook, fails, after)
	assert.NotContains(t, r.Data, "raw")
	assert.Empty(t, laterSaw)
	assert.Equal(t, "unchecked", ruling.Omitted)

	r, _ = record(hook, nil, event("tool.after", `{"toolName":"x","result":"raw","reported":{"decision":"allow"}}`))
	assert.NotContains(t, r.Data, "raw")

	r, ruling = record(hook+"record: {omit: [tool.after]}", says(schema.Verdict{Value: `"clean"`}, 0), after)
	assert.NotContains(t, r.Data, "clean")
	assert.Equal(t, schema.Digest([]byte(`"clean"`)), ruling.Omitted)
}

func TestEveryStringOfARecordIsMasked(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3dE6", 6)
	c := build(t, `hooks:
- {name: years, events: [model.after], redact: {patterns: ['20\d\d']}}
- {name: echo, events: [tool.before], service: echo}`,
		services{"echo": says(schema.Verdict{Decision: schema.Deny, Reason: token, Context: []string{token}}, 0)})
	e := event("tool.before", schema.JSON(`{"toolName":"x","arguments":{"command":"rm -rf 2031 `+token+`","year":2031}}`))
	e.Session, e.Extensions = token, map[string]schema.JSON{"note": schema.Text(token)}

	j := c.Judge(t.Context(), e)
	r := c.Record(j, time.Now())
	assert.NotContains(t, string(r.Encode()), token)
	assert.NotContains(t, r.Target(), "2031")
	assert.Contains(t, r.Target(), "rm -rf ")
	assert.Equal(t, []string{token}, j.Context, "the agent's answer is not masked")
	_, err := r.Ruling()
	assert.NoError(t, err, "the steps' times are left alone")
}
