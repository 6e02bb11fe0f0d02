package harness

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hookweir/hookweir/schema"
)

// Reply is the answer to a call. It always goes with exit status 0, or HTTP 200.
type Reply struct {
	Body schema.JSON // empty if the harness wants to hear nothing
	// Shortfall is an event that is already settled and should be recorded, if
	// the harness could not do as the outcome says.
	Shortfall *schema.Event

	deferred bool // the denial takes effect at a later call
}

// EventShortfall is the event of [Reply.Shortfall].
const EventShortfall schema.Name = "custom.hookweir.shortfall"

// Reply returns what to tell the harness of an outcome. Whatever the harness
// cannot carry out is denied instead.
func (c *Call) Reply(o schema.Outcome) Reply {
	p := c.Point
	var decision form
	switch o.Decision {
	case schema.Allow:
	case schema.Approve:
		decision = p.approve
	case schema.Ask:
		if decision = p.ask; decision == "" || o.Approval != nil {
			return c.fallShort(o, "it needs an approval that was not given. "+o.Reason)
		}
	case schema.Continue:
		if p.resume == "" {
			return c.fallShort(o, c.Harness.Title+" cannot be sent back to work here. "+o.Reason)
		}
		return Reply{Body: c.render(cmp.Or(o.Reason, "Keep working."), "", nil, p.resume)}
	default:
		return c.refuse(o)
	}
	if o.Value == "" {
		return Reply{Body: c.render(o.Reason, "", o.Context, decision)}
	}
	value, fits := o.Value, p.rewrite != ""
	if fits && p.carry != nil {
		value, fits = p.carry(c.Event, value)
	}
	if !fits {
		return c.fallShort(o, fmt.Sprintf("a hook changed the %s, and %s cannot use that change.", c.Event.Name.Spec().Target, c.Harness.Title))
	}
	return Reply{Body: c.render(o.Reason, value, o.Context, decision, p.rewrite)}
}

// fallShort denies in place of an outcome that the harness cannot carry out.
func (c *Call) fallShort(o schema.Outcome, why string) Reply {
	denial := schema.Outcome{Decision: schema.Deny, Hook: o.Hook, Context: o.Context, Reason: "Denied by hookweir: " + why}
	if o.Value != "" && c.Event.Name == schema.EventPromptSubmit {
		denial.Reason += fmt.Sprintf(" Send this instead:\n%.2000s", o.Value.Text())
	}
	reply := c.refuse(denial)
	if reply.Shortfall == nil {
		reply.Shortfall = c.shortfall(schema.Deny, "Denied instead: "+why)
	}
	return reply
}

func (c *Call) refuse(o schema.Outcome) Reply {
	p, reason := c.Point, explain(o)
	if c.Event.Name == schema.EventToolAfter {
		reason = "The tool did run and must not be repeated, but its result is withheld. " + reason
	}
	if p.blank != nil {
		if value, ok := p.blank(c.Event, reason); ok {
			return Reply{Body: c.render(reason, value, o.Context, p.rewrite, p.notice)}
		}
	}
	if p.deny != "" {
		return Reply{Body: c.render(reason, "", o.Context, p.deny)}
	}
	reply := Reply{Body: c.render(explain(o), "", nil, p.notice)}
	switch name := c.Event.Name; {
	case name == schema.EventSessionStart: // its prompts are denied, but not for a passing fault
		reply.deferred = o.Code == "" || o.Code == schema.CodeMissingInputs
	case name == schema.EventToolError && c.Harness == Claude:
		reply.deferred = true
	case o.Code == "" && name != schema.EventRunEnd && !name.Spec().Passive:
		reply.Shortfall = c.shortfall(schema.Allow, fmt.Sprintf("%s cannot stop or change %s, so it went ahead.", c.Harness.Title, p.Name))
	}
	return reply
}

// FaultPrefix begins the reason of a denial that is due to a fault.
const FaultPrefix = "hookweir could not check this"

// explain gives a denial the reason that harnesses insist on. For a fault, it
// says who is speaking and how to mend it.
func explain(o schema.Outcome) string {
	reason := cmp.Or(strings.TrimSpace(o.Reason), "Denied by hookweir.")
	remedy := `Run "hookweir doctor" to see what is wrong.`
	switch o.Code {
	case "":
		return reason
	case schema.CodeRouterUnreachable:
		remedy = `Ask the user to start the router with "hookweir serve", or to run "hookweir doctor".`
	case schema.CodeTooLarge:
		remedy = "Do it in smaller pieces."
	}
	return fmt.Sprintf("%s (%s): %s. %s", FaultPrefix, o.Code, strings.TrimSuffix(reason, "."), remedy)
}

func (c *Call) shortfall(decision schema.Decision, reason string) *schema.Event {
	e := *c.Event
	e.ID, e.Name, e.Cause, e.OwnPrompt = schema.NewID(), EventShortfall, c.Event.ID, false
	e.Data = schema.JSON("{}").With("payload", c.Event.Data.Get(originKey).With("fields", "")).With("reported", report(decision, reason))
	return &e
}

// report returns the claim that settles an event without any hook.
func report(decision schema.Decision, reason string) schema.JSON {
	return schema.JSON("{}").With("decision", schema.Text(string(decision))).With("reason", schema.Text(reason))
}

// form is a piece of a reply: JSON in which the strings "$event", "$reason",
// "$value" and "$context" stand for what is put there.
type form schema.JSON

// render merges the forms and fills them in, in one pass, so that nothing which
// is put in can be taken for a placeholder.
func (c *Call) render(reason string, value schema.JSON, context []string, forms ...form) schema.JSON {
	if len(context) > 0 {
		forms = append(forms, c.Point.context)
	}
	var merged schema.JSON
	for _, f := range forms {
		if f != "" {
			merged = merged.Patched(schema.JSON(f))
		}
	}
	return schema.JSON(strings.NewReplacer(
		`"$event"`, string(schema.Text(c.Point.Name)),
		`"$reason"`, string(schema.Text(reason)),
		`"$value"`, string(value),
		`"$context"`, string(schema.Text(strings.Join(context, "\n\n"))),
	).Replace(cmp.Or(string(merged), string(c.Harness.silent))))
}

// asText carries a target to a harness that takes only text, and takes blank
// text for no answer.
func asText(_ *schema.Event, value schema.JSON) (schema.JSON, bool) {
	text := value.Text()
	if strings.TrimSpace(text) == "" {
		text = "(empty)"
	}
	return schema.Text(text), true
}
