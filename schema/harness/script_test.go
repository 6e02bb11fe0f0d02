package harness_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

func TestAScriptGetsThePayloadThatClaudeCodeSent(t *testing.T) {
	for _, payload := range []string{
		claudeCall,
		`{"session_id":"s","hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{},"tool_response":{"stdout":"a"},"duration_ms":4,"agent_id":"a","agent_type":"Explore"}`,
		`{"session_id":"s","hook_event_name":"UserPromptSubmit","prompt":"hi","prompt_id":"p"}`,
		`{"session_id":"s","hook_event_name":"Stop","stop_hook_active":true,"last_assistant_message":"done"}`,
		`{"session_id":"s","hook_event_name":"SubagentStop","stop_hook_active":false,"agent_id":"a","agent_type":"Explore"}`,
		`{"session_id":"s","hook_event_name":"PreCompact","cwd":"/shop","trigger":"auto","custom_instructions":null}`,
	} {
		assert.JSONEq(t, payload, string(harness.ClaudePayload(harness.Claude.Read("", []byte(payload)).Event)))
	}
}

func TestAScriptSeesOtherHarnessesAsClaudeCode(t *testing.T) {
	e := harness.Gemini.Read("BeforeTool", []byte(geminiCall)).Event.WithTarget(`{"command":"new"}`)
	body := harness.ClaudePayload(e)
	assert.Equal(t, schema.JSON(`"PreToolUse""Bash"{"command":"new"}`), body.Get("hook_event_name")+body.Get("tool_name")+body.Get("tool_input"))
}

func TestClaudeVerdicts(t *testing.T) {
	specific := func(members string) string { return `{"hookSpecificOutput":{` + members + `}}` }
	deny := specific(`"permissionDecision":"deny","permissionDecisionReason":"why"`)
	for _, c := range []struct {
		event   schema.Name
		stdout  string
		blocked bool
		want    schema.Verdict
	}{
		{schema.EventToolBefore, "", false, schema.Verdict{}},
		{schema.EventToolBefore, "all {fine}", false, schema.Verdict{}},
		{schema.EventToolBefore, deny, false, schema.Deny.Because("why")},
		{schema.EventToolBefore, "\ufeffWelcome {you}\r\n" + deny + "\r\nbye", false, schema.Deny.Because("why")},
		{schema.EventToolBefore, `{"debug":{"a":1},"decision":"block","reason":"why"}`, false, schema.Deny.Because("why")},
		{schema.EventToolBefore, deny, true, schema.Deny.Because("why")},
		{schema.EventToolBefore, specific(`"permissionDecision":"allow"`), true, schema.Deny.Because("stderr")},
		{schema.EventToolBefore, `{"decision":`, true, schema.Deny.Because("stderr")},
		{schema.EventToolBefore, specific(`"permissionDecision":"allow","updatedInput":{"a":1}`), false, schema.Verdict{Decision: schema.Approve, Value: `{"a":1}`}},
		{schema.EventToolBefore, specific(`"permissionDecision":"ask"`), false, schema.Ask.Because("")},
		{schema.EventToolBefore, `{"decision":"approve","continue":false,"stopReason":"why"}`, false, schema.Deny.Because("why")},
		{schema.EventToolAfter, "", true, schema.AddContext("stderr")},
		{schema.EventToolAfter, specific(`"updatedToolOutput":"x"`), true, schema.Verdict{Value: `"x"`, Context: []string{"stderr"}}},
		{schema.EventPromptSubmit, "func() {}\n", false, schema.AddContext("func() {}")},
		{schema.EventPromptSubmit, "{}", false, schema.Verdict{}},
		{schema.EventPromptSubmit, "", true, schema.Deny.Because("stderr")},
		{schema.EventSessionStart, "", true, schema.Verdict{}},
		{schema.EventRunEnd, "", true, schema.Continue.Because("stderr")},
		{schema.EventRunEnd, `{"decision":"block","reason":"why"}`, false, schema.Continue.Because("why")},
		{schema.EventRunEnd, `{"decision":"block","continue":false}`, false, schema.Verdict{}},
	} {
		got, err := harness.ClaudeVerdict(&schema.Event{Name: c.event}, []byte(c.stdout), []byte("stderr\n"), c.blocked)
		require.NoError(t, err, c.stdout)
		assert.Equal(t, c.want, got, "%s %s", c.event, c.stdout)
		assert.NoError(t, c.event.Spec().Permits(got))
	}
}

func TestABrokenAnswerIsNoConsent(t *testing.T) {
	for _, stdout := range []string{
		`{"decision":"block","reason":"a "quote""}`, `{"decision":"block"`, `{"decision":"nope"}`, `{"decision":"block"}` + "\n{}",
		`{'decision': 'block'}`, `{"permissionDecision":"deny"}`,
	} {
		_, err := harness.ClaudeVerdict(&schema.Event{Name: schema.EventToolBefore}, []byte(stdout), nil, false)
		require.Error(t, err, stdout)
		assert.Equal(t, schema.CodeInvalidVerdict, schema.FaultOf(err).Code)
	}
}
