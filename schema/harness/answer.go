package harness

import (
	"strconv"
	"strings"

	"github.com/hookweir/hookweir/schema"
)

// Judge returns the outcome of an event, with any approval waited out. It
// gives a fault as that fault's outcome.
type Judge func(*schema.Event) schema.Outcome

// Tally keeps what a harness does not from one call to the next: how often in a
// row a conversation was sent back to work, and denials that have yet to take
// effect. Setting zero forgets the key.
type Tally interface {
	Get(key string) int
	Set(key string, count int) error
}

const (
	refusedSession = "A hook refused this session when it started."
	withheldError  = "hookweir halted the agent: a hook held back a tool's error, and Claude Code cannot remove it. " +
		"It is still in the conversation, so use /rewind or /clear before you go on."
)

// Answer has the call judged and returns the reply. A call that has a Fault is
// denied without a judge.
func (c *Call) Answer(tally Tally, judge Judge) Reply {
	e := c.Event
	switch {
	case c.Point.brake:
		return c.brake(tally)
	case c.Fault != nil:
		judge = func(*schema.Event) schema.Outcome { return c.Fault.Outcome() }
	case e.Name == schema.EventRunEnd:
		return c.answerStop(tally, judge)
	case e.Name == schema.EventSessionStart, e.Name == schema.EventSessionEnd:
		_ = tally.Set(c.key(schema.EventSessionStart), 0) // a refusal that stays errs on the safe side
	case e.Name == schema.EventPromptSubmit && tally.Get(c.key(schema.EventSessionStart)) > 0:
		e.Data = e.Data.With("reported", report(schema.Deny, refusedSession))
		judge(e) // only to record it
		return c.Reply(schema.Outcome{Decision: schema.Deny, Reason: refusedSession})
	}
	reply := c.Reply(judge(e))
	if reply.deferred {
		if err := tally.Set(c.key(e.Name), 1); err != nil {
			reply.Shortfall = c.shortfall(schema.Allow, "It went ahead, because the denial cannot be kept: "+err.Error())
		}
	}
	return reply
}

// key names what is kept about one kind of event in the call's conversation.
func (c *Call) key(about schema.Name) string {
	parts := []string{string(about), c.Harness.Name, c.Event.Session}
	if about != schema.EventSessionStart {
		parts = append(parts, c.Event.SubAgent(), c.subAgentID)
	}
	return strings.Join(parts, "\n")
}

func (c *Call) answerStop(tally Tally, judge Judge) Reply {
	e, key := c.Event, c.key(schema.EventRunEnd)
	count, _ := strconv.Atoi(e.Data.Get("continuations").Text())
	count = max(count, tally.Get(key))
	e.Data = e.Data.With("continuations", schema.JSON(strconv.Itoa(count)))
	outcome := judge(e)
	if outcome.Decision != schema.Continue {
		_ = tally.Set(key, 0) // a count that stays only ends the next run sooner
	} else if err := tally.Set(key, count+1); err != nil {
		return c.fallShort(outcome, "the continuations cannot be counted, so the agent is not sent back to work: "+err.Error())
	}
	return c.Reply(outcome)
}

// brake halts the agent before its model reads a tool's error that was denied.
func (c *Call) brake(tally Tally) Reply {
	key := c.key(schema.EventToolError)
	if tally.Get(key) == 0 {
		return c.Reply(schema.Outcome{Decision: schema.Allow})
	}
	_ = tally.Set(key, 0) // at worst it halts again
	return c.Reply(schema.Outcome{Decision: schema.Deny, Reason: withheldError})
}
