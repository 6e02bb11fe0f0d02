package harness

import (
	"cmp"
	"time"

	"github.com/hookweir/hookweir/schema"
)

const geminiDeny form = `{"decision":"deny","reason":"$reason"}`

// Gemini is Gemini CLI.
var Gemini = &Harness{
	Name: "gemini", Title: "Gemini CLI", Timeout: time.Minute,
	Files: Files{
		HomeEnv: "GEMINI_CLI_HOME", User: ".gemini/settings.json", Project: ".gemini/settings.json",
		Managed: map[string]string{
			"linux":   "/etc/gemini-cli/settings.json",
			"darwin":  "/Library/Application Support/GeminiCli/settings.json",
			"windows": "C:/ProgramData/gemini-cli/settings.json",
		},
	},
	common: snakeCommon,
	silent: "{}",
	Points: []Point{
		{Name: "SessionStart", Event: schema.EventSessionStart, Install: true, fields: withSource, notice: tellUser, context: addContext},
		{Name: "SessionEnd", Event: schema.EventSessionEnd, Install: true, fields: withReason},
		{Name: "BeforeAgent", Event: schema.EventPromptSubmit, Install: true, fields: withPrompt, deny: geminiDeny, context: addContext},
		{
			Name: "BeforeTool", Event: schema.EventToolBefore, Install: true, fields: snakeCall, deny: geminiDeny,
			ask:     `{"decision":"ask","reason":"$reason","systemMessage":"$reason"}`,
			rewrite: `{"hookSpecificOutput":{"hookEventName":"$event","tool_input":"$value"}}`,
		},
		{
			// The reason of a denial takes the result's place, which also serves to rewrite it.
			Name: "AfterTool", Event: schema.EventToolAfter, Install: true, fields: snakeResult, deny: geminiDeny, context: addContext,
			rewrite: `{"decision":"deny","reason":"$value"}`, carry: geminiResult,
		},
		{
			Name: "AfterAgent", Event: schema.EventRunEnd, Install: true, resume: geminiDeny, notice: tellUser,
			fields: fields{{"prompt", "query"}, {"prompt_response", "output"}},
		},
		{
			Name: "BeforeModel", Event: schema.EventModelBefore, deny: geminiDeny,
			fields:  fields{{"llm_request.model", "model"}, {"llm_request.messages", "messages"}},
			rewrite: `{"hookSpecificOutput":{"hookEventName":"$event","llm_request":{"messages":"$value"}}}`,
		},
		{
			Name: "AfterModel", Event: schema.EventModelAfter, deny: geminiDeny,
			fields:  fields{{"llm_request.model", "model"}, {"llm_response", "response"}},
			rewrite: `{"hookSpecificOutput":{"hookEventName":"$event","llm_response":"$value"}}`,
		},
	},
}

// geminiResult corrects the "blocked" that Gemini CLI puts before the text.
func geminiResult(_ *schema.Event, value schema.JSON) (schema.JSON, bool) {
	return schema.Text("The tool did run. Its result, as changed by a hook:\n" + cmp.Or(value.Get("llmContent"), value).Text()), true
}
