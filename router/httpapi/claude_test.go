package httpapi_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const claudePath = "/v1/agents/shop/claude"

func payload(event, fields string) string {
	return `{"session_id":"s-1","transcript_path":"/t","cwd":"/p","permission_mode":"default","hook_event_name":"` + event + `",` + fields + `}`
}

func preToolUse(tool, input string) string {
	return payload("PreToolUse", `"tool_name":"`+tool+`","tool_use_id":"t-1","tool_input":`+input)
}

// claude posts a payload, which must be answered with 200 whatever is wrong.
func (c client) claude(path, body string, header ...string) schema.JSON {
	c.t.Helper()
	status, reply := c.post(path, body, header...)
	require.Equal(c.t, http.StatusOK, status)
	return reply
}

func permission(reply schema.JSON) string {
	return reply.Get("hookSpecificOutput").Get("permissionDecision").Text()
}

func TestClaudeIsAnsweredInItsDialect(t *testing.T) {
	r, shop := start(t)
	assert.Empty(t, shop.claude(claudePath, preToolUse("Bash", `{"command":"ls"}`), "Hookweir-Project-Dir", "/project"))
	assert.Equal(t, "deny", permission(shop.claude(claudePath, preToolUse("Bash", `{"command":"rm x"}`))))
	assert.Equal(t, "ask", permission(shop.claude(claudePath, preToolUse("push", "{}"))))
	assert.JSONEq(t, `{"hookSpecificOutput":{"hookEventName":"PreToolUse","updatedInput":{"to":"eu","dryRun":true}}}`,
		string(shop.claude(claudePath, preToolUse("deploy", `{"to":"eu"}`))))
	assert.Equal(t, "/project", r.Records("tool.before")[0].Data.Get("metadata").Get("projectDir").Text())

	// Claude cannot rewrite a prompt, so it is blocked, and that is recorded.
	assert.Equal(t, "block", shop.claude(claudePath, payload("UserPromptSubmit", `"prompt":"mail jo@example.com"`)).Get("decision").Text())
	assert.Len(t, r.Records("custom.hookweir.shortfall"), 1)
}

func TestEveryFaultDeniesClaude(t *testing.T) {
	r, shop := start(t)
	stranger, harmless := client{t, r.HTTPURL, "wrong"}, preToolUse("Bash", `{"command":"ls"}`)
	large := preToolUse("Write", `{"content":"`+strings.Repeat("x", schema.MaxEventSize)+`"}`)
	for name, reply := range map[string]schema.JSON{
		"no key":                client{t, r.HTTPURL, ""}.claude(claudePath, harmless),
		"a wrong key":           stranger.claude(claudePath, harmless),
		"a wrong key and large": stranger.claude(claudePath, large),
		"another role":          as(t, r, "reader", api.RoleAuditor).claude(claudePath, harmless),
		"another agent":         shop.claude("/v1/agents/payroll/claude", harmless),
		"no agent's name":       shop.claude("/v1/agents/a.b/claude", harmless),
		"a bad timeout":         shop.claude(claudePath+"?timeout=soon", harmless),
		"empty":                 shop.claude(claudePath, ""),
		"cut short":             shop.claude(claudePath, harmless[:len(harmless)-3]),
		"no event":              shop.claude(claudePath, "{}"),
		"too large":             shop.claude(claudePath, large),
	} {
		assert.Equal(t, "deny", permission(reply), name)
		assert.Contains(t, reply, "hookweir could not check this", name)
	}
	assert.Len(t, r.Records("event.refused"), 8, "all but those without a key")

	prompt := payload("UserPromptSubmit", `"prompt":"`+strings.Repeat("x", 1<<20)+`"`)
	assert.Equal(t, "block", stranger.claude(claudePath, prompt).Get("decision").Text())
	assert.Empty(t, stranger.claude(claudePath, payload("Stop", `"stop_hook_active":false`)).Get("decision"), "a fault sends nobody back to work")
}

func TestClaudeIsSentBackOnlySoOften(t *testing.T) {
	_, shop := start(t)
	var decisions []string
	for range 4 {
		decisions = append(decisions, shop.claude(claudePath, payload("Stop", `"last_assistant_message":"Done."`)).Get("decision").Text())
	}
	assert.Equal(t, []string{"block", "block", "", "block"}, decisions)
}

func TestAMaskedErrorHaltsClaudeAtTheNextEvent(t *testing.T) {
	r, shop := start(t)
	batch := payload("PostToolBatch", `"tool_calls":[]`)
	assert.Empty(t, shop.claude(claudePath, batch))
	shop.claude(claudePath, payload("PostToolUseFailure", `"tool_name":"Bash","error":"no jo@example.com"`))
	assert.Empty(t, as(t, r, "other", api.RoleAgent, "shop").claude(claudePath, batch), "another key, with the same session")
	assert.EqualValues(t, "false", shop.claude(claudePath, batch).Get("continue"))
	assert.EqualValues(t, "false", client{t, r.HTTPURL, "wrong"}.claude(claudePath, batch).Get("continue"))
}

func TestClaudeWaitsForNamedApprovers(t *testing.T) {
	r, shop := start(t)
	boss, refund := as(t, r, "boss", api.RoleApprover), preToolUse("refund", "{}")
	waiting := func() (id string) {
		require.Eventually(t, func() bool {
			_, list := boss.post("/v1/approvals.list", "")
			for approval := range list.Elements() {
				id = approval.Get("id").Text()
			}
			return id != ""
		}, nodetest.Patience, 10*time.Millisecond)
		return id
	}
	replied := make(chan schema.JSON, 1)
	go func() { replied <- shop.claude(claudePath, refund) }()
	boss.post("/v1/approvals.answer", `{"id":"`+waiting()+`","approve":true}`)
	assert.Equal(t, "allow", permission(<-replied))

	// When Claude hangs up, the question is withdrawn.
	ctx, hangUp := context.WithCancel(t.Context())
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.HTTPURL+claudePath, strings.NewReader(refund))
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer "+shop.secret)
	go http.DefaultClient.Do(req) //nolint:errcheck,bodyclose // it is cancelled
	waiting()
	hangUp()
	assert.Equal(t, "withdrawal", r.AwaitRecords(2, "approval.resolved")[1].Data.Get("via").Text())

	assert.Equal(t, "deny", permission(shop.claude(claudePath+"?timeout=1", refund)))
}
