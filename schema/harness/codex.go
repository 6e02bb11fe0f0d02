package harness

import (
	"time"

	"github.com/hookweir/hookweir/schema"
)

// Codex is OpenAI's Codex CLI. It takes a reply with one key too many for a
// failed hook and goes ahead, so its forms hold nothing that is merely helpful.
var Codex = &Harness{
	Name: "codex", Title: "Codex", Timeout: 10 * time.Minute,
	Files: Files{
		HomeEnv: "CODEX_HOME", Home: ".codex", User: "hooks.json", Project: ".codex/hooks.json",
		Managed: map[string]string{
			"linux":   "/etc/codex/hooks.json",
			"darwin":  "/etc/codex/hooks.json",
			"windows": "C:/ProgramData/OpenAI/Codex/hooks.json",
		},
	},
	common: snakeCommon.and(fields{{"turn_id", run}}),
	Points: []Point{
		{Name: "SessionStart", Event: schema.EventSessionStart, Install: true, fields: withSource, deny: halt, context: addContext},
		{Name: "SessionEnd", Event: schema.EventSessionEnd, Install: true, fields: withReason},
		{Name: "UserPromptSubmit", Event: schema.EventPromptSubmit, Install: true, fields: withPrompt, deny: block, context: addContext},
		{
			// "allow" is an error without a rewrite, and a rewrite an error without it.
			Name: "PreToolUse", Event: schema.EventToolBefore, Install: true, fields: snakeCall, deny: denyCall, context: addContext,
			rewrite: `{"hookSpecificOutput":{"hookEventName":"$event","permissionDecision":"allow","updatedInput":"$value"}}`,
		},
		{
			Name: "PostToolUse", Event: schema.EventToolAfter, Install: true, fields: snakeResult, deny: block, context: addContext,
			rewrite: `{"decision":"block","reason":"$value"}`, carry: asText,
		},
		{Name: "Stop", Event: schema.EventRunEnd, Install: true, fields: snakeStop, resume: block, notice: tellUser},
		{Name: "SubagentStart", Event: schema.EventRunStart, Install: true, notice: tellUser, context: addContext},
		{Name: "SubagentStop", Event: schema.EventRunEnd, Install: true, fields: snakeStop, resume: block, notice: tellUser},
		custom("PermissionRequest", denyRequest, ""),
		custom("PreCompact", halt, ""),
		custom("PostCompact", halt, ""),
	},
}
