package schema

import (
	"fmt"
	"time"
)

// Payload is the typed data of one event. The catalog reads its fields, their
// descriptions and whether they are required from these structs.
type Payload interface{ EventName() Name }

// Common is what any event may carry.
type Common struct {
	Metadata      Metadata  `json:"metadata,omitempty" doc:"Strings about the conversation, the user and the agent"`
	Inputs        Inputs    `json:"inputs,omitempty" doc:"The agent's inputs; for a sub-agent, a model may have supplied them"`
	TrustedInputs Inputs    `json:"trustedInputs,omitempty" doc:"What the client gave the top-level agent"`
	SubAgent      string    `json:"subAgent,omitempty" doc:"The sub-agent's name; absent at top level"`
	Reported      *Reported `json:"reported,omitempty" doc:"What the agent's side decided by itself, stored as its claim"`
}

// Metadata holds strings about an event's surroundings. See [MetadataKeys].
type Metadata map[string]string

// MetadataKeys are the keys of [Metadata] that have an agreed meaning.
var MetadataKeys = []string{
	"conversationId", "userId", "userDirectoryId", "userDisplayName", "userEmail", "channel",
	"agentId", "agentName", "agentSchemaName", "agentVersion", "cwd",
}

// Inputs are named values that an agent is started with.
type Inputs map[string]JSON

// Reported is what the agent's side decided by itself. With a Decision the
// matter is settled: the router records the event and runs no hook.
type Reported struct {
	Decision Decision  `json:"decision,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Hook     string    `json:"hook,omitempty"`
	Code     Code      `json:"code,omitempty"`
	Steps    []Step    `json:"steps,omitempty"`
	At       time.Time `json:"at,omitzero"`
}

// Label is a code or a version, which agents send as a string or as a number.
type Label string

// UnmarshalJSON accepts a string or a number.
func (l *Label) UnmarshalJSON(text []byte) error {
	if kind := JSON(text).Kind(); kind != String && kind != Number && kind != Absent {
		return fmt.Errorf("want a string or a number, got %s", kind)
	}
	*l = Label(JSON(text).Text())
	return nil
}

// ServerStart is sent before an agent server starts.
type ServerStart struct{ Common }

// ServerStop is sent when an agent server stops.
type ServerStop struct{ Common }

// SessionStart is sent before a conversation begins.
type SessionStart struct {
	Source string `json:"source,omitempty" doc:"How the session began, such as startup or resume"`
	Common
}

// SessionEnd is sent when a conversation is over.
type SessionEnd struct {
	Reason string `json:"reason,omitempty" doc:"Why the session ended"`
	Common
}

// PromptSubmit is sent before the user's prompt reaches the model.
type PromptSubmit struct {
	Prompt string `json:"prompt" required:"" doc:"What the user typed"`
	Common
}

// Run is what the three events of a run share.
type Run struct {
	Query             string `json:"query,omitempty" doc:"What the run is asked to do"`
	IsValidation      bool   `json:"isValidation,omitzero" doc:"The run only checks the agent"`
	IsNewConversation bool   `json:"isNewConversation,omitzero" doc:"The run is the first of its conversation"`
	StartFromAsk      bool   `json:"startFromAsk,omitzero" doc:"The query answers a question of the agent"`
}

// RunStart is sent before a run begins.
type RunStart struct {
	Run
	Common
}

// RunEnd is sent before a run's output is shown.
type RunEnd struct {
	Run
	Output        string `json:"output" doc:"The run's answer"`
	ResultCode    Label  `json:"resultCode,omitempty" doc:"The agent's own code for the result"`
	EndWithAsk    bool   `json:"endWithAsk,omitzero" doc:"The output asks the user a question"`
	Continuations int    `json:"continuations,omitzero" doc:"How often hooks have sent this run back to work"`
	Common
}

// RunError is sent when a run fails.
type RunError struct {
	Run
	Error        string `json:"error,omitempty" doc:"The error as the agent saw it"`
	ErrorContext string `json:"errorContext,omitempty" doc:"What the agent was doing"`
	Recoverable  bool   `json:"recoverable,omitzero" doc:"Another try may succeed"`
	ResultCode   Label  `json:"resultCode,omitempty" doc:"The agent's own code for the failure"`
	Path         string `json:"path,omitempty" doc:"Where in the agent it failed"`
	Attempt      int    `json:"attempt,omitzero" doc:"Which try this was, from 1"`
	Message      string `json:"message" doc:"What the user would be told"`
	Common
}

// ModelBefore is sent before a model is called.
type ModelBefore struct {
	Model    string `json:"model,omitempty" doc:"The model's name"`
	Messages JSON   `json:"messages,omitzero" kind:"array" doc:"The messages, in the provider's own shape"`
	Common
}

// ModelAfter is sent before a model's response is used.
type ModelAfter struct {
	Model    string `json:"model,omitempty" doc:"The model's name"`
	Response JSON   `json:"response,omitzero" doc:"The response, in the provider's own shape"`
	Usage    JSON   `json:"usage,omitzero" kind:"object" doc:"Token counts"`
	Common
}

// ToolCall is what the three events of a tool call share.
type ToolCall struct {
	ToolName   string `json:"toolName" required:"" doc:"The tool's name"`
	ToolCallID string `json:"toolCallId,omitempty" doc:"Pairs a call with its result"`
	Arguments  JSON   `json:"arguments,omitzero" kind:"object" doc:"The call's arguments"`
	Iteration  int    `json:"iteration,omitzero" doc:"Which turn of the agent's loop made the call"`
}

// ToolBefore is sent before a tool is called.
type ToolBefore struct {
	ToolCall
	Common
}

// ToolAfter is sent before a tool's result reaches the model.
type ToolAfter struct {
	ToolCall
	Result     JSON    `json:"result,omitzero" doc:"What the tool returned"`
	DurationMs float64 `json:"durationMs,omitzero" doc:"How long the tool ran"`
	Common
}

// ToolError is sent when a tool fails.
type ToolError struct {
	ToolCall
	Error      string  `json:"error" doc:"The error that the model would be given"`
	DurationMs float64 `json:"durationMs,omitzero" doc:"How long the tool ran"`
	Attempt    int     `json:"attempt,omitzero" doc:"Which try this was, from 1"`
	Common
}

// AgentPublish is sent after a version of an agent is published.
type AgentPublish struct {
	AgentName       string `json:"agentName" required:"" doc:"The published agent"`
	AgentVersion    Label  `json:"agentVersion,omitempty" doc:"Its version"`
	AgentDefinition JSON   `json:"agentDefinition,omitzero" doc:"Its definition"`
	AgentTitle      string `json:"agentTitle,omitempty" doc:"Its title"`
	AgentTag        string `json:"agentTag,omitempty" doc:"Its tag"`
	Common
}

// AgentDelete is sent after an agent is deleted.
type AgentDelete struct {
	AgentName string `json:"agentName" required:"" doc:"The deleted agent"`
	Common
}

// Custom is the data of every custom.<name> event.
type Custom struct {
	Payload JSON `json:"payload,omitzero" doc:"Whatever the caller and its hooks agree on"`
	Common
}

// EventName implements [Payload].
func (ServerStart) EventName() Name { return EventServerStart }

// EventName implements [Payload].
func (ServerStop) EventName() Name { return EventServerStop }

// EventName implements [Payload].
func (SessionStart) EventName() Name { return EventSessionStart }

// EventName implements [Payload].
func (SessionEnd) EventName() Name { return EventSessionEnd }

// EventName implements [Payload].
func (PromptSubmit) EventName() Name { return EventPromptSubmit }

// EventName implements [Payload].
func (RunStart) EventName() Name { return EventRunStart }

// EventName implements [Payload].
func (RunEnd) EventName() Name { return EventRunEnd }

// EventName implements [Payload].
func (RunError) EventName() Name { return EventRunError }

// EventName implements [Payload].
func (ModelBefore) EventName() Name { return EventModelBefore }

// EventName implements [Payload].
func (ModelAfter) EventName() Name { return EventModelAfter }

// EventName implements [Payload].
func (ToolBefore) EventName() Name { return EventToolBefore }

// EventName implements [Payload].
func (ToolAfter) EventName() Name { return EventToolAfter }

// EventName implements [Payload].
func (ToolError) EventName() Name { return EventToolError }

// EventName implements [Payload].
func (AgentPublish) EventName() Name { return EventAgentPublish }

// EventName implements [Payload].
func (AgentDelete) EventName() Name { return EventAgentDelete }

// EventName implements [Payload]. It stands for every custom event.
func (Custom) EventName() Name { return AnyCustom }
