package demo

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookweir/hookweir/schema"
)

// message is one entry of the conversation: text, or the model's call of a tool.
type message struct {
	Role      string      `json:"role"`
	Text      string      `json:"text,omitempty"`
	Tool      string      `json:"tool,omitempty"`
	Arguments schema.JSON `json:"arguments,omitzero"`
}

// scene is a customer's request, and what the model does about it.
type scene struct {
	title, query string
	tool         string
	arguments    schema.JSON
	answers      []func(result schema.JSON) string // one for each time that it is asked
}

var script = []scene{
	{
		title: "The customer is loaded, and an account number is removed from a result", query: "What is my balance?",
		tool: "get_account", arguments: `{}`,
		answers: says("Your balance is %s euros.", "balance"),
	},
	{
		title: "A rule denies a tool call", query: "Close my savings account.",
		tool: "close_account", arguments: `{"kind":"savings"}`,
		answers: says("I cannot do that here, but any branch can."),
	},
	{
		title: "A call is rewritten, and an answer is sent back", query: "Raise my card limit to 9000.",
		tool: "set_card_limit", arguments: `{"limit":9000}`,
		answers: slices.Concat(
			says("It is %s now, and I guarantee you more next month.", "limit"),
			says("Your limit is now %s euros.", "limit"),
		),
	},
	{
		title: "A person approves a risky call", query: "I was charged 950 twice.",
		tool: "refund", arguments: `{"amount":950}`,
		answers: says("I have refunded %s euros.", "refunded"),
	},
	{
		title: "A failure becomes a friendly error", query: "Send me my statement.",
		tool: "send_statement", arguments: `{}`,
		answers: says("It is on its way."),
	},
}

// says returns an answer that quotes fields of the tool's result.
func says(format string, fields ...string) []func(schema.JSON) string {
	return []func(schema.JSON) string{func(result schema.JSON) string {
		var values []any
		for _, field := range fields {
			values = append(values, result.Get(field).Text())
		}
		return fmt.Sprintf(format, values...)
	}}
}

// reply stands in for a language model: it calls the scene's tool, and then
// gives the next of its answers.
func (s scene) reply(_ context.Context, messages []message, _ []string) (message, error) {
	at := slices.IndexFunc(messages, func(m message) bool { return m.Role == "tool" })
	if at < 0 {
		return message{Role: "assistant", Tool: s.tool, Arguments: s.arguments}, nil
	}
	drafts := (len(messages) - at - 1) / 2                   // each is followed by an instruction
	result, _ := schema.ParseJSON([]byte(messages[at].Text)) // a cancellation is plain text, and has no fields
	return message{Role: "assistant", Text: s.answers[min(drafts, len(s.answers)-1)](result)}, nil
}
