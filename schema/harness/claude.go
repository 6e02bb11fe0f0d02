package harness

import (
	"strings"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// The forms of Claude Code, most of which Codex and Gemini CLI took over.
const (
	block         form = `{"decision":"block","reason":"$reason"}`
	halt          form = `{"continue":false,"stopReason":"$reason","systemMessage":"$reason"}`
	tellUser      form = `{"systemMessage":"$reason"}`
	addContext    form = `{"hookSpecificOutput":{"hookEventName":"$event","additionalContext":"$context"}}`
	denyCall      form = `{"hookSpecificOutput":{"hookEventName":"$event","permissionDecision":"deny","permissionDecisionReason":"$reason"}}`
	denyRequest   form = `{"hookSpecificOutput":{"hookEventName":"$event","decision":{"behavior":"deny","message":"$reason"}}}`
	declineDialog form = `{"hookSpecificOutput":{"hookEventName":"$event","action":"decline"}}`
)

var (
	snakeCommon = fields{{"session_id", session}, {"cwd", "metadata.cwd"}}
	snakeCall   = fields{{"tool_name", "toolName"}, {"tool_input", "arguments"}, {"tool_use_id", "toolCallId"}}
	snakeResult = snakeCall.and(fields{{"tool_response", "result"}, {"duration_ms", "durationMs"}})
	snakeStop   = fields{{"last_assistant_message", "output"}}
	withSource  = fields{{"source", "source"}}
	withReason  = fields{{"reason", "reason"}}
	withPrompt  = fields{{"prompt", "prompt"}}
)

// Claude is Claude Code.
var Claude = &Harness{
	Name: "claude", Title: "Claude Code", Timeout: 10 * time.Minute,
	Files: Files{
		HomeEnv: "CLAUDE_CONFIG_DIR", Home: ".claude", User: "settings.json", Project: ".claude/settings.json",
		Managed: map[string]string{
			"linux":   "/etc/claude-code/managed-settings.json",
			"darwin":  "/Library/Application Support/ClaudeCode/managed-settings.json",
			"windows": "C:/Program Files/ClaudeCode/managed-settings.json",
		},
	},
	common: snakeCommon.and(fields{{"prompt_id", run}}),
	Points: []Point{
		{Name: "SessionStart", Event: schema.EventSessionStart, Install: true, fields: withSource, notice: tellUser, context: addContext},
		{Name: "SessionEnd", Event: schema.EventSessionEnd, Install: true, fields: withReason},
		{Name: "UserPromptSubmit", Event: schema.EventPromptSubmit, Install: true, fields: withPrompt, deny: block, context: addContext},
		{
			Name: "PreToolUse", Event: schema.EventToolBefore, Install: true, fields: snakeCall, deny: denyCall, context: addContext,
			ask:     `{"hookSpecificOutput":{"hookEventName":"$event","permissionDecision":"ask","permissionDecisionReason":"$reason"}}`,
			approve: `{"hookSpecificOutput":{"hookEventName":"$event","permissionDecision":"allow","permissionDecisionReason":"$reason"}}`,
			rewrite: `{"hookSpecificOutput":{"hookEventName":"$event","updatedInput":"$value"}}`,
		},
		{
			// Here "block" only adds a remark, so a result is withheld by replacing it.
			Name: "PostToolUse", Event: schema.EventToolAfter, Install: true, fields: snakeResult, deny: halt, notice: block, context: addContext,
			rewrite: `{"hookSpecificOutput":{"hookEventName":"$event","updatedToolOutput":"$value"}}`, carry: claudeResult, blank: claudeBlank,
		},
		{
			// Nothing said here keeps the error from the model. A halt at the next event does.
			Name: "PostToolUseFailure", Event: schema.EventToolError, Install: true, notice: tellUser, context: addContext,
			fields: snakeCall.and(fields{{"error", "error"}, {"duration_ms", "durationMs"}}),
		},
		{Name: "PostToolBatch", Event: schema.CustomEvent("PostToolBatch"), Install: true, brake: true, deny: halt},
		{Name: "Stop", Event: schema.EventRunEnd, Install: true, fields: snakeStop, resume: block, notice: tellUser},
		{Name: "SubagentStart", Event: schema.EventRunStart, Install: true, notice: tellUser, context: addContext},
		{Name: "SubagentStop", Event: schema.EventRunEnd, Install: true, fields: snakeStop, resume: block, notice: tellUser},
		{Name: "StopFailure", Event: schema.EventRunError, Install: true, fields: fields{{"error", "error"}, {"last_assistant_message", "message"}}},
		custom("PermissionRequest", denyRequest, ""),
		custom("PreSkillShellCommand", denyCall, ""),
		custom("PreModelSwitch", denyCall, ""),
		custom("PostModelSwitch", "", addContext),
		custom("UserPromptExpansion", block, addContext),
		custom("PreCompact", block, ""),
		custom("TaskCreated", block, ""),
		custom("ConfigChange", block, ""),
		custom("Elicitation", declineDialog, ""),
		custom("ElicitationResult", declineDialog, ""),
		custom("Setup", "", addContext),
		custom("Notification", "", addContext),
	},
}

// claudeResult lets a new result through only if Claude Code will take it. One
// that does not fit a built-in tool's shape is dropped, and the old one used.
func claudeResult(e *schema.Event, value schema.JSON) (schema.JSON, bool) {
	return value, isMCP(e) || sameShape(e.Target(), value)
}

func claudeBlank(e *schema.Event, reason string) (schema.JSON, bool) {
	if result := e.Target(); result.Kind() == schema.Object && !isMCP(e) {
		return emptied(result), true
	}
	if e.Target().Kind() == schema.Array && !isMCP(e) {
		return "[]", true
	}
	return schema.Text(reason), e.Target() != ""
}

func isMCP(e *schema.Event) bool {
	return strings.HasPrefix(e.Tool(), "mcp__") || strings.HasPrefix(e.Tool(), "MCP:")
}

func sameShape(old, changed schema.JSON) bool {
	if old.Kind() != changed.Kind() {
		return false
	}
	members := map[string]schema.JSON{}
	for key, value := range changed.Members() {
		members[key] = value
	}
	for key, value := range old.Members() {
		if isTag(key, value) && members[key] != value || !sameShape(value, members[key]) {
			return false
		}
	}
	return true
}

// isTag reports whether a member picks a variant of a result, and so has to stay.
func isTag(key string, value schema.JSON) bool {
	return (key == "type" || key == "mode" || key == "status" || key == "operation") && value.Kind() == schema.String && len(value) < 40
}

// emptied returns a value of the same shape with no text in it.
func emptied(value schema.JSON) schema.JSON {
	switch value.Kind() {
	case schema.String:
		return `""`
	case schema.Array:
		return "[]"
	case schema.Object:
		var members []string
		for key, member := range value.Members() {
			if !isTag(key, member) {
				member = emptied(member)
			}
			members = append(members, string(schema.Text(key)+":"+member))
		}
		return schema.JSON("{" + strings.Join(members, ",") + "}")
	}
	return value
}
