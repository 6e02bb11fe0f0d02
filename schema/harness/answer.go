package harness

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/hookweir/hookweir/schema"
)

// Judge returns the outcome of an event, with any approval waited out. It
// gives a fault as that fault's outcome.
type Judge func(*schema.Event) schema.Outcome

// Tally counts how often in a row each conversation was sent back to work,
// which harnesses do not say. Setting zero forgets the key.
type Tally interface {
	Get(key string) int
	Set(key string, count int) error
}

// Reply is the answer to a call. It always goes with exit status 0, or HTTP 200.
type Reply struct {
	Body schema.JSON // empty if the harness wants to hear nothing
	// Shortfall is an event that is already settled and should be recorded, if
	// the harness could not do as the outcome says.
	Shortfall *schema.Event
}

// EventShortfall is the event of [Reply.Shortfall].
const EventShortfall schema.Name = "custom.hookweir.shortfall"

// Answer has the call judged and returns the reply. A call that has a Fault is
// denied without a judge.
func (c *Call) Answer(tally Tally, judge Judge) Reply {
	switch {
	case c.Fault != nil:
		return c.Reply(c.Fault.Outcome())
	case c.Event.Name != schema.EventRunEnd:
		return c.Reply(judge(c.Event))
	}
	key := strings.Join([]string{c.Harness.Name, c.Event.Session, c.Event.SubAgent(), valueAt(c.Event.Data, originKey+".fields.agent_id").Text()}, "\n")
	count, _ := strconv.Atoi(c.Event.Data.Get("continuations").Text())
	count = max(count, tally.Get(key))
	c.Event.Data = c.Event.Data.With("continuations", schema.JSON(strconv.Itoa(count)))
	outcome := judge(c.Event)
	if outcome.Decision != schema.Continue {
		_ = tally.Set(key, 0) // a count that stays only ends the next run sooner
	} else if err := tally.Set(key, count+1); err != nil {
		return c.fallShort(outcome, "the agent was not sent back to work, because the continuations cannot be counted: "+err.Error())
	}
	return c.Reply(outcome)
}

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
	denial := schema.Outcome{Decision: schema.Deny, Hook: o.Hook, Context: o.Context, Reason: "hookweir stopped this: " + why}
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
	if o.Code == "" && c.Event.Name != schema.EventRunEnd && !c.Event.Name.Spec().Passive || o.Value != "" {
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
	reported := schema.JSON("{}").With("decision", schema.Text(string(decision))).With("reason", schema.Text(reason))
	e.Data = schema.JSON("{}").With("payload", c.Event.Data.Get(originKey).With("fields", "")).With("reported", reported)
	return &e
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
