// Package timeline tells a session's records as a story: each tool call with
// its approval and its result, and a warning where an agent did not do as it
// was told.
package timeline

import (
	"slices"

	"github.com/hookweir/hookweir/schema"
)

// Warning says what is wrong with a tool's result.
type Warning string

// The warnings.
const (
	Undecided  Warning = "this result had no decision before it"
	AfterDeny  Warning = "this result followed a deny"
	Unapproved Warning = "this result came before its approval was answered"
)

// Entry is one record, with those that belong to it.
type Entry struct {
	Record   *schema.Record
	Ruling   schema.Ruling // late shadow verdicts are filled in
	Approval *Entry        // the answer to its ask
	Results  []*Entry      // of a tool call: each tool.error, and the tool.after
	Warning  Warning
}

// Timeline is a session so far. Its zero value is empty.
type Timeline struct {
	Entries  []*Entry
	Warnings int

	byEvent map[string]*Entry
	byCall  map[string]*Entry   // by toolCallId
	byTool  map[string][]*Entry // calls without an id that have not returned
}

// Add takes the session's next record.
func (t *Timeline) Add(r *schema.Record) {
	if t.byEvent == nil {
		t.byEvent, t.byCall, t.byTool = map[string]*Entry{}, map[string]*Entry{}, map[string][]*Entry{}
	}
	e := &Entry{Record: r}
	e.Ruling, _ = r.Ruling() // without one, the record is still worth showing
	cause := t.byEvent[r.Agent+" "+r.Cause]
	t.byEvent[r.Agent+" "+r.ID] = e

	switch r.Name {
	case schema.EventToolBefore:
		if id := callOf(r); id != "" {
			t.byCall[id] = e
		} else {
			t.byTool[toolOf(r)] = append(t.byTool[toolOf(r)], e)
		}
	case schema.EventToolAfter, schema.EventToolError:
		call := t.callFor(r)
		if e.Warning = warningOf(call); e.Warning != "" {
			t.Warnings++
		}
		if call != nil {
			call.Results = append(call.Results, e)
			return
		}
	case schema.EventApprovalResolved:
		if cause != nil {
			cause.Approval = e
			return
		}
	case schema.EventShadowFinished:
		if cause != nil && cause.finish(e.Ruling.Steps) {
			return
		}
	}
	t.Entries = append(t.Entries, e)
}

func toolOf(r *schema.Record) string { return r.Agent + " " + r.Tool() }

func callOf(r *schema.Record) string {
	if id := r.Data.Get("toolCallId").Text(); id != "" {
		return toolOf(r) + " " + id
	}
	return ""
}

// callFor returns the call that a result belongs to. Some agents give their
// calls no id; then the same arguments count most, and next that it was allowed.
func (t *Timeline) callFor(result *schema.Record) *Entry {
	if call := t.byCall[callOf(result)]; call != nil {
		return call
	}
	open, arguments := t.byTool[toolOf(result)], result.Data.Get("arguments")
	same := func(call *Entry) bool {
		return arguments.Equal(call.Record.Rewritten()) || arguments.Equal(call.Record.Target())
	}
	waits := func(call *Entry) bool { return warningOf(call) == "" && len(call.Results) == 0 }
	for _, fits := range []func(*Entry) bool{
		func(call *Entry) bool { return same(call) && waits(call) },
		same,
		waits,
		func(*Entry) bool { return arguments == "" },
	} {
		if i := slices.IndexFunc(open, fits); i >= 0 {
			call := open[i]
			if result.Name == schema.EventToolAfter { // after an error it may be tried again
				t.byTool[toolOf(result)] = slices.Delete(open, i, i+1)
			}
			return call
		}
	}
	return nil
}

func warningOf(call *Entry) Warning {
	switch {
	case call == nil:
		return Undecided
	case call.Record.Decision == schema.Deny, call.Approval != nil && call.Approval.Record.Decision == schema.Deny:
		return AfterDeny
	case call.Ruling.Approval != nil && call.Approval == nil:
		return Unapproved
	default:
		return ""
	}
}

// finish fills in the step of a shadow hook that was still running.
func (e *Entry) finish(late []schema.Step) bool {
	for i, step := range e.Ruling.Steps {
		if len(late) == 1 && step.Hook == late[0].Hook {
			e.Ruling.Steps[i] = late[0]
			return true
		}
	}
	return false
}

// Steps returns what each hook did, those in the agent's own process first.
// Only the router's steps are more than the agent's claim.
func (e *Entry) Steps() (claimed, routed []schema.Step) {
	var reported schema.Reported
	_ = e.Record.Data.Get("reported").Decode(&reported) // masking may have left it unreadable
	return reported.Steps, e.Ruling.Steps
}
