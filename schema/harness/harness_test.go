package harness_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

const (
	claudeCall  = `{"session_id":"s","transcript_path":"/t.jsonl","cwd":"/shop","permission_mode":"default","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"make","n":12345678901234567890},"tool_use_id":"u"}`
	geminiCall  = `{"session_id":"s","transcript_path":"/t.json","cwd":"/shop","hook_event_name":"BeforeTool","timestamp":"2027-01-02T09:00:00.000Z","tool_name":"run_shell_command","tool_input":{"command":"make"}}`
	copilotCall = `{"sessionId":"s","timestamp":1798900000000,"cwd":"/shop","toolName":"bash","toolArgs":"{\"command\":\"make\"}"}`
	cursorCall  = `{"conversation_id":"s","generation_id":"g","hook_event_name":"preToolUse","cursor_version":"3.0.0","workspace_roots":["/shop"],"user_email":null,"tool_name":"Shell","tool_input":{"command":"make"},"cwd":""}`
	bashResult  = `{"session_id":"s","tool_name":"Bash","tool_input":{},"tool_response":{"type":"text","stdout":"hidden","lines":["hidden"],"interrupted":false}}`
	// anything fits every event of every harness.
	anything = `{"session_id":"s","tool_name":"T","tool_input":{},"prompt":"p","tool_response":"r"}`
)

func find(t *testing.T, name string) *harness.Harness {
	h, err := harness.Find(name)
	require.NoError(t, err)
	return h
}

func TestEveryDialectGivesTheSameEvent(t *testing.T) {
	for _, c := range [][3]string{
		{"claude", "PreToolUse", claudeCall}, {"codex", "PreToolUse", claudeCall}, {"gemini", "BeforeTool", geminiCall},
		{"copilot", "preToolUse", copilotCall}, {"cursor", "preToolUse", cursorCall},
		{"cursor", "beforeShellExecution", `{"conversation_id":"s","cwd":"/shop","command":"make"}`},
		{"claude", "", claudeCall}, {"claude", "PreToolUs", claudeCall},
	} {
		for _, payload := range []string{c[2], "\ufeff\ufeff" + strings.ReplaceAll(c[2], `,"c`, ",\r\n\"c") + "\r\n"} {
			call := find(t, c[0]).Read(c[1], []byte(payload))
			require.Nil(t, call.Fault, c)
			e := call.Event
			assert.Equal(t, []string{c[0], "tool.before", "s", "make", "/shop"}, []string{
				call.Harness.Name, string(e.Name), e.Session, e.Target().Get("command").Text(), e.Data.Get("metadata").Get("cwd").Text(),
			})
		}
	}
}

func TestTheTargetIsHeldOnce(t *testing.T) {
	for _, c := range [][3]string{
		{"claude", "PostToolUse", `{"tool_name":"T","tool_response":{"stdout":"hidden"}}`},
		{"claude", "Stop", `{"last_assistant_message":"hidden"}`},
		{"claude", "PreCompact", `{"custom_instructions":"hidden"}`},
		{"gemini", "BeforeModel", `{"llm_request":{"model":"m","messages":["hidden"]}}`},
		{"copilot", "postToolUse", `{"toolName":"T","toolResult":{"textResultForLlm":"hidden"}}`},
		{"cursor", "beforeReadFile", `{"file_path":"/a","content":"hidden"}`},
	} {
		call := find(t, c[0]).Read(c[1], []byte(c[2]))
		require.Nil(t, call.Fault, c)
		assert.Contains(t, call.Event.Target(), "hidden", c)
		assert.NotContains(t, call.Event.WithTarget("").Data, "hidden", c)
	}
}

func TestSubAgents(t *testing.T) {
	assert.Equal(t, "Explore", harness.Claude.Read("SubagentStop", []byte(`{"agent_id":"a1","agent_type":"Explore"}`)).Event.SubAgent())
	assert.Empty(t, harness.Claude.Read("Stop", []byte(`{"agent_type":"reviewer"}`)).Event.SubAgent())
}

func TestBorrowedRegistrationsAreAnsweredInTheCallersDialect(t *testing.T) {
	pascal := `{"hook_event_name":"PreToolUse","session_id":"s","timestamp":"2027-01-02T09:00:00Z","cwd":"/shop","tool_name":"Bash","tool_input":{}}`
	for payload, key := range map[string]string{cursorCall: "permission", pascal: "permissionDecision"} {
		reply := harness.Claude.Read("PreToolUse", []byte(payload)).Reply(schema.Outcome{Decision: schema.Deny})
		assert.Equal(t, "deny", reply.Body.Get(key).Text())
	}
	stamped := schema.JSON(claudeCall).With("timestamp", "1")
	assert.Same(t, harness.Claude, harness.Claude.Read("PreToolUse", []byte(stamped)).Harness)
}

func TestReplies(t *testing.T) {
	says := func(d schema.Decision) schema.Outcome { return schema.Outcome{Decision: d, Reason: "why"} }
	changes := func(value schema.JSON) schema.Outcome { return schema.Outcome{Decision: schema.Allow, Value: value} }
	specific := func(event, members string) string {
		return `{"hookSpecificOutput":{"hookEventName":"` + event + `",` + members + `}}`
	}
	const args = `{"command":"$reason","n":null}`
	for _, c := range []struct {
		harness, event, payload string
		outcome                 schema.Outcome
		want                    string
	}{
		{"claude", "PreToolUse", "", says(schema.Deny), specific("PreToolUse", `"permissionDecision":"deny","permissionDecisionReason":"why"`)},
		{"claude", "PreToolUse", "", says(schema.Approve), specific("PreToolUse", `"permissionDecision":"allow","permissionDecisionReason":"why"`)},
		{"claude", "PreToolUse", "", changes(args), specific("PreToolUse", `"updatedInput":`+args)},
		{
			"claude", "PreToolUse", "", schema.Outcome{Decision: schema.Ask, Reason: "why", Value: args, Context: []string{"a", "b"}},
			specific("PreToolUse", `"permissionDecision":"ask","permissionDecisionReason":"why","updatedInput":`+args+`,"additionalContext":"a\n\nb"`),
		},
		{"claude", "Stop", "", says(schema.Continue), `{"decision":"block","reason":"why"}`},
		{"claude", "Stop", "", says(schema.Deny), `{"systemMessage":"why"}`},
		{"claude", "UserPromptSubmit", "", says(schema.Deny), `{"decision":"block","reason":"why"}`},
		{"codex", "PreToolUse", "", says(schema.Approve), ""},
		{"codex", "PreToolUse", "", schema.Outcome{Decision: schema.Deny, Value: args}, specific("PreToolUse", `"permissionDecision":"deny","permissionDecisionReason":"Denied by hookweir."`)},
		{"codex", "PreToolUse", "", changes(args), specific("PreToolUse", `"permissionDecision":"allow","updatedInput":`+args)},
		{"codex", "PostToolUse", "", changes(`""`), `{"decision":"block","reason":"(empty)"}`},
		{"gemini", "BeforeTool", "", says(schema.Deny), `{"decision":"deny","reason":"why"}`},
		{"gemini", "BeforeTool", "", changes(args), specific("BeforeTool", `"tool_input":`+args)},
		{"gemini", "AfterAgent", "", says(schema.Continue), `{"decision":"deny","reason":"why"}`},
		{"copilot", "preToolUse", "", says(schema.Ask), `{"permissionDecision":"ask","permissionDecisionReason":"why"}`},
		{"copilot", "preToolUse", "", changes(args), `{"modifiedArgs":` + args + `}`},
		{"copilot", "preToolUse", `{"toolName":"apply_patch","toolArgs":"*** Begin"}`, changes(`{"input":"*** Other"}`), `{"modifiedArgs":"*** Other"}`},
		{"copilot", "postToolUse", "", changes(`{"textResultForLlm":"new"}`), `{"modifiedResult":{"resultType":"success","textResultForLlm":"new"}}`},
		{"cursor", "preToolUse", "", says(schema.Deny), `{"permission":"deny","user_message":"why","agent_message":"why"}`},
		{"cursor", "preToolUse", "", changes(args), `{"updated_input":` + args + `}`},
		{"cursor", "beforeSubmitPrompt", "", says(schema.Deny), `{"continue":false,"user_message":"why"}`},
		{"cursor", "postToolUse", `{"tool_name":"MCP:find","tool_output":"{}"}`, changes(`"{\"a\":1}"`), `{"updated_mcp_tool_output":{"a":1}}`},
		{"cursor", "stop", "", says(schema.Continue), `{"followup_message":"why"}`},
	} {
		reply := find(t, c.harness).Read(c.event, []byte(cmp.Or(c.payload, anything))).Reply(c.outcome)
		assert.Equal(t, c.want, string(reply.Body), "%s %s %s", c.harness, c.event, c.outcome.Decision)
		assert.Nil(t, reply.Shortfall)
	}
}

func TestRulesThatHoldForEveryPoint(t *testing.T) {
	down := schema.Faultf(schema.CodeRouterUnreachable, "down").Outcome()
	for _, h := range harness.All {
		for _, p := range h.Points {
			call, where := h.Read(p.Name, []byte(anything)), h.Name+" "+p.Name
			require.Nil(t, call.Fault, where)
			silent := call.Reply(schema.Outcome{Decision: schema.Allow}).Body
			assert.Contains(t, []schema.JSON{"", "{}"}, silent, "%s: allow is no opinion", where)

			switch p.Event {
			case schema.EventRunEnd:
				for _, o := range []schema.Outcome{down, {Decision: schema.Deny}, {Decision: schema.Allow, Value: `"x"`}} {
					body := call.Reply(o).Body
					assert.Empty(t, body.Get("decision")+body.Get("followup_message"), "%s went back to work", where)
				}
			case schema.EventToolBefore:
				assert.Contains(t, call.Reply(down).Body, `"deny"`, where)
				assert.Contains(t, call.Reply(down).Body, "hookweir serve", where)
				assert.Contains(t, call.Reply(schema.Outcome{Decision: schema.Ask, Approval: &schema.Approval{ID: "a"}}).Body, `"deny"`, where)
				assert.Equal(t, call.Event.OwnPrompt, strings.Contains(string(call.Reply(schema.Outcome{Decision: schema.Ask}).Body), `"ask"`), where)
			}
			if call.Event.Target() != "" {
				reply := call.Reply(schema.Outcome{Decision: schema.Allow, Value: `"changed"`})
				assert.True(t, reply.Shortfall != nil || strings.Contains(string(reply.Body), "changed"), "%s drops a rewrite silently", where)
				if reply.Shortfall != nil {
					assert.NoError(t, reply.Shortfall.Validate())
					assert.Equal(t, call.Event.ID, reply.Shortfall.Cause)
				}
			}
		}
	}
}

func TestClaudeIsGivenResultsInTheirOwnShape(t *testing.T) {
	call := harness.Claude.Read("PostToolUse", []byte(bashResult))
	output := func(o schema.Outcome) string {
		return string(call.Reply(o).Body.Get("hookSpecificOutput").Get("updatedToolOutput"))
	}
	masked := call.Event.Target().With("stdout", `"masked"`).With("lines", `["masked"]`)
	assert.Equal(t, string(masked), output(schema.Outcome{Decision: schema.Allow, Value: masked}))
	const blank = `{"type":"text","stdout":"","lines":[],"interrupted":false}`
	assert.Equal(t, blank, output(schema.Outcome{Decision: schema.Deny}))
	for _, unfit := range []schema.JSON{`"text"`, masked.With("stdout", ""), masked.With("type", `"other"`)} {
		assert.Equal(t, blank, output(schema.Outcome{Decision: schema.Allow, Value: unfit}), "Claude Code would use the original")
	}
	unread := harness.Claude.Read("PostToolUse", []byte("{")).Answer(nil, nil)
	assert.Equal(t, schema.JSON("false"), unread.Body.Get("continue"), "with no shape to go by, only a halt withholds it")
}

func TestBadInputIsDeniedUnjudged(t *testing.T) {
	for payload, cause := range map[string]string{
		"":                                     "cannot be read",
		"[]":                                   "must be a JSON object",
		claudeCall[:40]:                        "malformed JSON",
		`{"tool_input":{}}`:                    "toolName is required",
		`{"tool_name":"a","tool_name":"b"}`:    "duplicate key",
		`{"tool_name":"a","tool_input":"{\""}`: "arguments must be of type object",
		`{"tool_name":"a","tool_input":{"text":"` + strings.Repeat("x", schema.MaxEventSize) + `"}}`: "smaller pieces",
	} {
		call := harness.Gemini.Read("BeforeTool", []byte(payload))
		body := call.Answer(nil, nil).Body
		assert.Equal(t, "deny", body.Get("decision").Text())
		assert.Contains(t, body.Get("reason").Text(), cause)
		assert.NoError(t, call.BareEvent().Validate())
		assert.Less(t, len(call.BareEvent().Data), 200)
	}
}

type tally struct {
	counts map[string]int
	broken error
}

func (t tally) Get(key string) int { return t.counts[key] }

func (t tally) Set(key string, count int) error {
	t.counts[key] = count
	return t.broken
}

func TestContinuationsAreCountedForEachConversation(t *testing.T) {
	counts := tally{counts: map[string]int{}}
	var seen []string
	stop := func(payload string, decision schema.Decision) schema.JSON {
		return harness.Claude.Read("Stop", []byte(payload)).Answer(counts, func(e *schema.Event) schema.Outcome {
			seen = append(seen, e.Data.Get("continuations").Text())
			return schema.Outcome{Decision: decision}
		}).Body
	}
	stop(`{"session_id":"a"}`, schema.Continue)
	stop(`{"session_id":"b"}`, schema.Continue)
	stop(`{"session_id":"a","agent_id":"sub"}`, schema.Allow)
	stop(`{"session_id":"a"}`, schema.Continue)
	stop(`{"session_id":"a"}`, schema.Deny)
	assert.Equal(t, "block", stop(`{"session_id":"a"}`, schema.Continue).Get("decision").Text())
	assert.Equal(t, []string{"0", "0", "0", "1", "2", "0"}, seen)

	counts.broken = errors.New("disk full")
	assert.Empty(t, stop(`{"session_id":"c"}`, schema.Continue).Get("decision"), "what cannot be counted cannot be capped")
}

func TestADenialThatTheHarnessIgnoresTakesEffectLater(t *testing.T) {
	kept := tally{counts: map[string]int{}}
	answer := func(event, session string, o schema.Outcome) schema.JSON {
		payload := schema.JSON(anything).With("session_id", schema.Text(session))
		return harness.Claude.Read(event, []byte(payload)).Answer(kept, func(*schema.Event) schema.Outcome { return o }).Body
	}
	allow, deny := schema.Outcome{Decision: schema.Allow}, schema.Outcome{Decision: schema.Deny}

	answer("SessionStart", "a", deny)
	answer("SessionStart", "b", schema.Faultf(schema.CodeRouterUnreachable, "down").Outcome())
	assert.Contains(t, answer("UserPromptSubmit", "a", allow), "refused this session")
	assert.Empty(t, answer("UserPromptSubmit", "b", allow), "an outage at the start does not spoil a session")
	answer("SessionStart", "a", allow)
	assert.Empty(t, answer("UserPromptSubmit", "a", allow))

	answer("PostToolUseFailure", "a", schema.Outcome{Decision: schema.Allow, Value: `"masked"`})
	assert.Empty(t, answer("PostToolBatch", "b", deny))
	assert.Contains(t, answer("PostToolBatch", "a", allow), `"continue":false`)
	assert.Empty(t, answer("PostToolBatch", "a", allow))
}

func FuzzRead(f *testing.F) {
	for _, payload := range []string{claudeCall, geminiCall, copilotCall, cursorCall, bashResult, `{"llm_request":1,"error":[]}`} {
		f.Add(payload, uint8(3))
	}
	f.Fuzz(func(t *testing.T, payload string, pick uint8) {
		for _, h := range harness.All {
			call := h.Read(h.Points[int(pick)%len(h.Points)].Name, []byte(payload))
			texts := []schema.JSON{call.Event.Data, harness.ClaudePayload(call.Event)}
			for _, decision := range schema.Decisions {
				texts = append(texts, call.Reply(schema.Outcome{Decision: decision, Reason: payload, Value: call.Event.Target()}).Body)
			}
			for _, text := range texts {
				if _, err := schema.ParseJSON([]byte(cmp.Or(text, "{}"))); err != nil && !strings.Contains(err.Error(), "too deep") {
					t.Fatalf("%s: %v in %s", h.Name, err, text)
				}
			}
		}
	})
}
