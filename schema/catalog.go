package schema

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Name is an event's name, such as "tool.before".
type Name string

// The events that agents publish.
const (
	EventServerStart  Name = "server.start"
	EventServerStop   Name = "server.stop"
	EventSessionStart Name = "session.start"
	EventSessionEnd   Name = "session.end"
	EventPromptSubmit Name = "prompt.submit"
	EventRunStart     Name = "run.start"
	EventRunEnd       Name = "run.end"
	EventRunError     Name = "run.error"
	EventModelBefore  Name = "model.before"
	EventModelAfter   Name = "model.after"
	EventToolBefore   Name = "tool.before"
	EventToolAfter    Name = "tool.after"
	EventToolError    Name = "tool.error"
	EventAgentPublish Name = "agent.publish"
	EventAgentDelete  Name = "agent.delete"
	// AnyCustom stands for every name that [CustomEvent] makes.
	AnyCustom Name = "custom.*"
)

// The records that only routers write.
const (
	EventApprovalResolved Name = "approval.resolved"
	EventShadowFinished   Name = "shadow.finished"
	EventConfigChanged    Name = "config.changed"
	EventKeyChanged       Name = "key.changed"
	EventObserverFailed   Name = "observer.failed"
	EventEventRefused     Name = "event.refused"
	EventJournalPruned    Name = "journal.pruned"
	EventRecordLost       Name = "record.lost"
)

// CustomEvent returns the name of the user's own event, custom.<name>.
func CustomEvent(name string) Name { return Name("custom." + name) }

// Ability is something that a verdict may do besides allow, deny and rewrite.
type Ability string

// The abilities that an event may grant.
const (
	CanAsk      Ability = "ask"
	CanApprove  Ability = "approve"
	CanContinue Ability = "continue"
	CanContext  Ability = "context"
	CanSuppress Ability = "suppressOutput"
	CanRecover  Ability = "recovery"
)

// Spec is one row of the catalog.
type Spec struct {
	Name    Name
	Payload Payload   // the zero value of the event's typed data
	Target  string    // the one field that a hook may rewrite, if any
	Denial  string    // what a deny means
	Allows  []Ability // what else a verdict may do
	Passive bool      // the event gates nothing: it has happened already
	Notice  bool      // only routers write it, and no hook judges it
	Fields  []Field   // the event's own fields, then those of Common
}

var table = []Spec{
	{Payload: ServerStart{}, Denial: "the agent server does not start"},
	{Payload: ServerStop{}, Denial: "logged only", Passive: true},
	{Payload: SessionStart{}, Denial: "the conversation is refused", Allows: []Ability{CanContext}},
	{Payload: SessionEnd{}, Denial: "logged only", Passive: true},
	{Payload: PromptSubmit{}, Target: "prompt", Denial: "the prompt is dropped; the user sees why", Allows: []Ability{CanContext, CanSuppress}},
	{Payload: RunStart{}, Target: "query", Denial: "the run stops; the user sees why", Allows: []Ability{CanContext}},
	{Payload: RunEnd{}, Target: "output", Denial: "the run fails", Allows: []Ability{CanContinue, CanSuppress}},
	{Payload: RunError{}, Target: "message", Denial: "the reason is reported in place of the error", Allows: []Ability{CanRecover, CanSuppress}},
	{Payload: ModelBefore{}, Target: "messages", Denial: "the turn fails", Allows: []Ability{CanContext}},
	{Payload: ModelAfter{}, Target: "response", Denial: "the turn fails"},
	{Payload: ToolBefore{}, Target: "arguments", Denial: "the tool is not called; the model gets a cancellation with the reason", Allows: []Ability{CanAsk, CanApprove, CanContext, CanSuppress}},
	{Payload: ToolAfter{}, Target: "result", Denial: "the result is withheld; the model is told that the tool did run and must not be repeated", Allows: []Ability{CanContext, CanSuppress}},
	{Payload: ToolError{}, Target: "error", Denial: "the error text is withheld", Allows: []Ability{CanContext, CanRecover}},
	{Payload: AgentPublish{}, Denial: "the publish stands; the caller is told which hook failed", Passive: true},
	{Payload: AgentDelete{}, Denial: "the deletion stands; the caller is told which hook failed", Passive: true},
	{Payload: Custom{}, Target: "payload", Denial: "up to the caller", Allows: []Ability{CanAsk, CanContext}},

	{Payload: ApprovalResolved{}, Notice: true},
	{Payload: ShadowFinished{}, Notice: true},
	{Payload: ConfigChanged{}, Notice: true},
	{Payload: KeyChanged{}, Notice: true},
	{Payload: ObserverFailed{}, Notice: true},
	{Payload: EventRefused{}, Notice: true},
	{Payload: JournalPruned{}, Notice: true},
	{Payload: RecordLost{}, Notice: true},
}

// row is a Spec whose fields are worked out when it is first asked for: a hook
// process needs one event's, and all of them would take a twentieth of its time.
type row struct {
	name Name
	spec func() *Spec
}

var rows = func() (rows []row) {
	for i := range table {
		spec := &table[i]
		spec.Name = spec.Payload.EventName()
		rows = append(rows, row{spec.Name, sync.OnceValue(func() *Spec {
			spec.Fields = fieldsOf(reflect.TypeOf(spec.Payload))
			return spec
		})})
	}
	return rows
}()

// Catalog returns every event, those of agents first. Callers must not change them.
func Catalog() []*Spec {
	specs := make([]*Spec, len(rows))
	for i, row := range rows {
		specs[i] = row.spec()
	}
	return specs
}

// Spec returns the name's row in the catalog, or nil if it has none.
func (n Name) Spec() *Spec {
	if own, ok := strings.CutPrefix(string(n), "custom."); ok && len(own) <= 128 && validWords(own) {
		n = AnyCustom
	}
	for _, row := range rows {
		if row.name == n {
			return row.spec()
		}
	}
	return nil
}

func validWords(name string) bool {
	for part := range strings.SplitSeq(name, ".") {
		if !ValidToken(part) {
			return false
		}
	}
	return true
}

// Covers reports whether n is the other name, or is [AnyCustom] and the other
// is a custom event.
func (n Name) Covers(other Name) bool {
	return n == other || n == AnyCustom && strings.HasPrefix(string(other), "custom.")
}

// Type returns the CloudEvents type of the event.
func (n Name) Type() string { return "hookweir." + string(n) + ".v1" }

func nameOfType(cloudType string) (Name, bool) {
	name, ours := strings.CutPrefix(cloudType, "hookweir.")
	name, current := strings.CutSuffix(name, ".v1")
	return Name(name), ours && current && name != ""
}

// Can reports whether a verdict on the event may use the ability.
func (s *Spec) Can(a Ability) bool { return slices.Contains(s.Allows, a) }

// Field returns the event's field of that name.
func (s *Spec) Field(name string) (Field, bool) {
	for _, field := range s.Fields {
		if field.Name == name {
			return field, true
		}
	}
	return Field{}, false
}
