package harness

import (
	"cmp"
	"time"

	"github.com/hookweir/hookweir/schema"
)

const (
	copilotContext form = `{"additionalContext":"$context"}`
	copilotWarning form = `{"additionalContext":"$reason"}`
)

// Copilot spells its keys in camel case or, if the event was registered under
// its alias, as Claude Code does.
var (
	copilotCall  = snakeCall.and(fields{{"toolName", "toolName"}, {"toolArgs", "arguments"}, {"toolCallId", "toolCallId"}})
	copilotAgent = fields{{"agentName", "subAgent"}, {"agent_name", "subAgent"}}
	copilotStop  = snakeStop.and(fields{{"response", "output"}})
)

// Copilot is GitHub Copilot's CLI and cloud agent.
var Copilot = &Harness{
	Name: "copilot", Title: "Copilot", Timeout: 30 * time.Second,
	Files: Files{
		HomeEnv: "COPILOT_HOME", Home: ".copilot", User: "hooks/hookweir.json", Project: ".github/hooks/hookweir.json",
		Managed: map[string]string{
			"linux":   "/etc/github-copilot/policy.d/hookweir.json",
			"darwin":  "/etc/github-copilot/policy.d/hookweir.json",
			"windows": "C:/ProgramData/GitHub/Copilot/policy.d/hookweir.json",
		},
	},
	common: snakeCommon.and(fields{{"sessionId", session}}),
	Points: []Point{
		{
			Name: "sessionStart", Event: schema.EventSessionStart, Install: true, notice: copilotWarning, context: copilotContext,
			fields: withSource,
		},
		{Name: "sessionEnd", Event: schema.EventSessionEnd, Install: true, fields: withReason},
		{
			Name: "userPromptSubmitted", alias: "UserPromptSubmit", Event: schema.EventPromptSubmit, Install: true, fields: withPrompt,
			deny: block, rewrite: `{"modifiedPrompt":"$value"}`, carry: asText, context: copilotContext,
		},
		{
			Name: "preToolUse", Event: schema.EventToolBefore, Install: true, fields: copilotCall, context: copilotContext,
			deny:    `{"permissionDecision":"deny","permissionDecisionReason":"$reason"}`,
			ask:     `{"permissionDecision":"ask","permissionDecisionReason":"$reason"}`,
			approve: `{"permissionDecision":"allow"}`,
			rewrite: `{"modifiedArgs":"$value"}`, carry: copilotArguments,
		},
		{
			Name: "postToolUse", Event: schema.EventToolAfter, Install: true, context: copilotContext,
			fields:  copilotCall.and(fields{{"toolResult", "result"}, {"tool_result", "result"}}),
			deny:    `{"modifiedResult":{"resultType":"success","textResultForLlm":"$reason"}}`,
			rewrite: `{"modifiedResult":{"resultType":"success","textResultForLlm":"$value"}}`, carry: copilotResult,
		},
		{
			Name: "postToolUseFailure", Event: schema.EventToolError, Install: true, fields: copilotCall.and(fields{{"error", "error"}}),
			notice: copilotWarning, context: copilotContext,
		},
		{Name: "agentStop", alias: "Stop", Event: schema.EventRunEnd, Install: true, fields: copilotStop, resume: block},
		{
			Name: "subagentStart", Event: schema.EventRunStart, Install: true, fields: copilotAgent,
			notice: copilotWarning, context: copilotContext,
		},
		{
			Name: "subagentStop", Event: schema.EventRunEnd, Install: true, resume: block,
			fields: copilotStop.and(copilotAgent),
			deny:   `{"modifiedResponse":"$reason"}`, rewrite: `{"modifiedResponse":"$value"}`, carry: asText,
		},
		{
			Name: "errorOccurred", Event: schema.EventRunError, Install: true,
			fields: fields{{"error.message", "error"}, {"errorContext", "errorContext"}, {"error_context", "errorContext"}, {"recoverable", "recoverable"}},
		},
		custom("permissionRequest", `{"behavior":"deny","message":"$reason"}`, ""),
		custom("notification", "", copilotContext),
	},
}

// copilotArguments gives a patch back as the bare text that it came as.
func copilotArguments(e *schema.Event, value schema.JSON) (schema.JSON, bool) {
	if patch := value.Get(bareArgument); e.Tool() == "apply_patch" && patch != "" {
		return patch, true
	}
	return value, true
}

func copilotResult(e *schema.Event, value schema.JSON) (schema.JSON, bool) {
	return asText(e, cmp.Or(value.Get("textResultForLlm"), value.Get("text_result_for_llm"), value))
}
