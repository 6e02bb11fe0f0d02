package harness

import (
	"time"

	"github.com/hookweir/hookweir/schema"
)

const (
	cursorDeny    form = `{"permission":"deny","user_message":"$reason","agent_message":"$reason"}`
	cursorAsk     form = `{"permission":"ask","user_message":"$reason","agent_message":"$reason"}`
	cursorRefuse  form = `{"permission":"deny","user_message":"$reason"}`
	cursorApprove form = `{"permission":"allow"}`
	cursorResume  form = `{"followup_message":"$reason"}`
	cursorContext form = `{"additional_context":"$context"}`
	cursorWarning form = `{"additional_context":"$reason"}`
)

var (
	cursorDone  = snakeCall.and(fields{{"duration", "durationMs"}})
	cursorShell = fields{{"command", "arguments.command"}}
	cursorStop  = fields{{"status", "resultCode"}, {"loop_count", "continuations"}}

	// cursorTools names the tool of the events that are about only one.
	cursorTools = map[string]string{"beforeShellExecution": "Shell", "afterShellExecution": "Shell", "beforeReadFile": "Read"}
)

// Cursor is the Cursor editor and its CLI.
var Cursor = &Harness{
	Name: "cursor", Title: "Cursor", Timeout: 30 * time.Second, // it publishes no figure
	Files: Files{
		Home: ".cursor", User: "hooks.json", Project: ".cursor/hooks.json",
		Managed: map[string]string{
			"linux":   "/etc/cursor/hooks.json",
			"darwin":  "/Library/Application Support/Cursor/hooks.json",
			"windows": "C:/ProgramData/Cursor/hooks.json",
		},
	},
	common: fields{{"conversation_id", session}, {"generation_id", run}, {"user_email", "metadata.userEmail"}}.and(snakeCommon),
	silent: "{}",
	Points: []Point{
		{Name: "sessionStart", Event: schema.EventSessionStart, Install: true, notice: cursorWarning, context: cursorContext},
		{Name: "sessionEnd", Event: schema.EventSessionEnd, Install: true, fields: withReason},
		{
			Name: "beforeSubmitPrompt", alias: "UserPromptSubmit", Event: schema.EventPromptSubmit, Install: true, fields: withPrompt,
			deny: `{"continue":false,"user_message":"$reason"}`,
		},
		{
			Name: "preToolUse", Event: schema.EventToolBefore, Install: true, fields: snakeCall,
			deny: cursorDeny, approve: cursorApprove, rewrite: `{"updated_input":"$value"}`,
		},
		{
			Name: "postToolUse", Event: schema.EventToolAfter, Install: true, fields: cursorDone.and(fields{{"tool_output", "result"}}),
			notice: cursorWarning, context: cursorContext,
			rewrite: `{"updated_mcp_tool_output":"$value"}`, carry: cursorResult, blank: cursorBlank,
		},
		{Name: "postToolUseFailure", Event: schema.EventToolError, Install: true, fields: cursorDone.and(fields{{"error_message", "error"}})},
		{
			// The one chance to keep what a built-in tool found from the model.
			Name: "beforeReadFile", Event: schema.EventToolAfter, Install: true, deny: cursorRefuse,
			fields: fields{{"file_path", "arguments.file_path"}, {"content", "result"}},
		},
		{Name: "stop", Event: schema.EventRunEnd, Install: true, fields: cursorStop, resume: cursorResume},
		{Name: "subagentStart", Event: schema.EventRunStart, Install: true, fields: fields{{"subagent_type", "subAgent"}, {"task", "query"}}, deny: cursorRefuse},
		{
			Name: "subagentStop", Event: schema.EventRunEnd, Install: true, resume: cursorResume,
			fields: cursorStop.and(fields{{"subagent_type", "subAgent"}, {"task", "query"}, {"summary", "output"}}),
		},
		// These repeat preToolUse and postToolUse, so they are not installed.
		{Name: "beforeShellExecution", Event: schema.EventToolBefore, fields: cursorShell, deny: cursorDeny, ask: cursorAsk, approve: cursorApprove},
		{Name: "beforeMCPExecution", Event: schema.EventToolBefore, fields: snakeCall, deny: cursorDeny, ask: cursorAsk, approve: cursorApprove},
		{Name: "afterShellExecution", Event: schema.EventToolAfter, fields: cursorDone.and(cursorShell).and(fields{{"output", "result"}})},
		{Name: "afterMCPExecution", Event: schema.EventToolAfter, fields: cursorDone.and(fields{{"result_json", "result"}})},
		custom("beforeTabFileRead", `{"permission":"deny"}`, ""),
	},
}

// cursorResult carries the result of an MCP tool, the only kind that Cursor
// replaces. It sends JSON in a string, and wants an object back.
func cursorResult(e *schema.Event, value schema.JSON) (schema.JSON, bool) {
	if object, err := schema.ParseJSON([]byte(value.Text())); err == nil && object.Kind() == schema.Object {
		return object, isMCP(e)
	}
	return cursorBlank(e, value.Text())
}

func cursorBlank(e *schema.Event, text string) (schema.JSON, bool) {
	return `{"content":[{"type":"text","text":` + schema.Text(text) + `}]}`, isMCP(e)
}
