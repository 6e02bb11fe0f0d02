// Package hookform edits one hook in the text of a config, through the fields
// of a form. It writes only the keys whose fields changed, and leaves the rest
// of the text as it is. Whether the result is a valid config is not its concern.
package hookform

import (
	"slices"
	"strings"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/mask"
)

// Kind is how a field is shown, and how its key is written.
type Kind string

// The kinds.
const (
	Text   Kind = "text"
	Code   Kind = "code"   // text that may have several lines
	Number Kind = "number" // a whole one
	Flag   Kind = "flag"
	Choice Kind = "choice" // one of the options
	Checks Kind = "checks" // a list of the options
	Words  Kind = "words"  // a list, with commas between
	Lines  Kind = "lines"  // a list, one to a line
	YAML   Kind = "yaml"   // any value
)

// Field is one key of a hook.
type Field struct {
	Key, Label, Hint string // the key has a dot if it is nested
	Kind             Kind
	Options          []Option
	Needs            string // what each of the hook's events must offer
	Actions          string // the actions that it is for; none means all

	Values   []string
	Problems []string
}

// Option is one of a field's choices.
type Option struct {
	Value, Note   string
	Needs, Offers string
}

// Value returns the field as one text.
func (f *Field) Value() string {
	if f.Kind == Words {
		return strings.Join(f.Values, ", ")
	}
	return strings.Join(f.Values, "\n")
}

// Has reports whether the option is chosen.
func (f *Field) Has(option string) bool { return slices.Contains(f.Values, option) }

// Group is a part of the form.
type Group struct {
	Title, Note string
	Fields      []*Field
}

// actionKey is the field that says which of the action keys the hook has.
const actionKey = "action"

var actions = []string{"rule", "redact", "service", "http", "command"}

func options[S ~string](values ...S) (all []Option) {
	for _, value := range values {
		all = append(all, Option{Value: string(value)})
	}
	return all
}

func eventOptions() (all []Option) {
	for _, spec := range schema.Catalog() {
		if spec.Notice {
			continue
		}
		var offers []string
		for _, ability := range spec.Allows {
			offers = append(offers, string(ability))
		}
		if spec.Target != "" {
			offers = append(offers, "target")
		}
		if _, has := spec.Field("toolName"); has {
			offers = append(offers, "tool")
		}
		all = append(all, Option{Value: string(spec.Name), Note: "deny: " + spec.Denial, Offers: strings.Join(offers, " ")})
	}
	return all
}

func blankGroups() []Group {
	const called = "service http command"
	kinds := options(actions...)
	for i, note := range []string{"a fixed verdict", "mask what is sensitive", "ask a hook service", "post to a webhook", "run a program"} {
		kinds[i].Note = note
	}
	kinds[1].Needs = "target"
	decisions := options(append([]schema.Decision{""}, schema.Decisions...)...)
	for i, d := range schema.Decisions {
		if d != schema.Allow && d != schema.Deny {
			decisions[i+1].Needs = string(d) // the ability has the decision's name
		}
	}
	return []Group{
		{"Match", "Which events the hook judges.", []*Field{
			{Key: "name", Label: "Name", Kind: Text, Hint: "It appears in outcomes and records."},
			{Key: "events", Label: "Events", Kind: Checks, Options: eventOptions()},
			{Key: "agents", Label: "Agents", Kind: Words, Hint: "Globs with commas between, such as bank-*. Empty means all."},
			{Key: "scope", Label: "Scope", Kind: Choice, Options: options("", "all", "top", "sub"), Hint: "Top-level agents, their sub-agents or, by default, all."},
			{Key: "subAgents", Label: "Sub-agents", Kind: Words, Hint: "Globs with commas between. Empty means all."},
			{Key: "tools", Label: "Tools", Kind: Words, Needs: "tool", Hint: "Globs with commas between. Empty means all."},
			{Key: "when", Label: "Condition", Kind: Code, Hint: `In CEL, such as shell.runs(tool.command, "terraform destroy"). Empty means always.`},
		}},
		{"Action", "What it does with them. Only what those events allow is offered.", []*Field{
			{Key: actionKey, Label: "Action", Kind: Choice, Options: kinds},
			{Key: "rule.decision", Label: "Decision", Kind: Choice, Options: decisions, Actions: "rule"},
			{Key: "rule.reason", Label: "Reason", Kind: Code, Actions: "rule", Hint: "Text for the model or the user."},
			{Key: "rule.patch", Label: "Patch", Kind: YAML, Needs: "target", Actions: "rule", Hint: "Merged into the event's target, such as {limit: 100}."},
			{Key: "rule.value", Label: "Replacement", Kind: YAML, Needs: "target", Actions: "rule", Hint: "The event's new target, whole, in place of a patch."},
			{Key: "rule.context", Label: "Context", Kind: Lines, Needs: string(schema.CanContext), Actions: "rule", Hint: "Texts for the model, one to a line."},
			{Key: "rule.recovery.action", Label: "Recovery", Kind: Choice, Options: options(append([]schema.RecoveryAction{""}, schema.RecoveryActions...)...), Needs: string(schema.CanRecover), Actions: "rule"},
			{Key: "rule.suppressOutput", Label: "Hide the output from the user", Kind: Flag, Needs: string(schema.CanSuppress), Actions: "rule"},
			{Key: "redact.detect", Label: "Detect", Kind: Checks, Options: options(mask.Detectors...), Actions: "redact"},
			{Key: "redact.patterns", Label: "Patterns", Kind: Lines, Actions: "redact", Hint: "Regular expressions, one to a line."},
			{Key: "service", Label: "Service", Kind: Text, Actions: "service", Hint: "It is asked on hooks.service.NAME."},
			{Key: "http.url", Label: "URL", Kind: Text, Actions: "http"},
			{Key: "http.secretEnv", Label: "Secret variable", Kind: Text, Actions: "http", Hint: "The variable, in the router's environment, that holds the signing secret."},
			{Key: "command.run", Label: "Program and arguments", Kind: Lines, Actions: "command", Hint: "One to a line. No shell is involved."},
			{Key: "rewrites", Label: "It may rewrite the event", Kind: Flag, Needs: "target", Actions: called},
		}},
		{"Safeguards", "Empty fields take their defaults.", []*Field{
			{Key: "mode", Label: "Mode", Kind: Choice, Options: options("", "enforce", "shadow"), Hint: "A shadow hook is recorded, and changes nothing."},
			{Key: "onFailure", Label: "On failure", Kind: Choice, Options: options("", "deny", "skip"), Actions: "rule " + called, Hint: "By default, a hook that fails denies."},
			{Key: "timeout", Label: "Timeout", Kind: Text, Actions: called, Hint: "Such as 500ms."},
			{Key: "approval.approvers", Label: "Approvers", Kind: Words, Needs: string(schema.CanAsk), Actions: "rule " + called, Hint: "Globs of the keys that may answer its ask. Empty means any approver."},
			{Key: "approval.expires", Label: "An ask expires after", Kind: Text, Needs: string(schema.CanAsk), Actions: "rule " + called, Hint: "Such as 4h."},
			{Key: "maxContinuations", Label: "Most continuations", Kind: Number, Needs: string(schema.CanContinue), Actions: "rule " + called},
			{Key: "inputs", Label: "Inputs", Kind: YAML, Hint: "What the agent must be given, such as {customerId: trusted}. Also required, or optional."},
		}},
	}
}
