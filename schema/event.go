package schema

import (
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"time"
)

// Event is a CloudEvent of the catalog. Hooks share one Event, so treat it as
// read-only and change a copy.
type Event struct {
	ID     string
	Source string // the sender's claim; Caller is the authenticated identity
	Name   Name
	Time   time.Time

	Session     string        // sessionid
	Run         string        // runid
	Traceparent string        // traceparent
	Cause       string        // causationid: the id of the event that led to this one
	Timeout     time.Duration // timeoutms: how long the sender will still wait
	// OwnPrompt (ownprompt) says that the sender puts an ask to its own user.
	// No approval is opened then, unless the hook names its approvers.
	OwnPrompt bool

	// The router sets these, whatever the sender claims.
	Agent  string
	Caller string // the key that sent the event
	Replay bool   // the event is from the past: act on it with care

	Extensions map[string]JSON // all other attributes
	Data       JSON            // an object
}

// NewEvent returns an event with a fresh id. For a [Custom] payload, set its
// Name afterwards.
func NewEvent(source string, payload Payload) (*Event, error) {
	data, err := ToJSON(payload)
	if err != nil {
		return nil, Faultf(CodeInvalidEvent, "%s: %v", payload.EventName(), err)
	}
	return &Event{ID: NewID(), Source: source, Name: payload.EventName(), Time: time.Now(), Data: data}, nil
}

// NewID returns an id that nobody can guess.
func NewID() string { return rand.Text() }

// Tool returns the tool's name, for events that have one.
func (e *Event) Tool() string { return e.Data.Get("toolName").Text() }

// SubAgent returns the sub-agent's name, or nothing at top level.
func (e *Event) SubAgent() string { return e.Data.Get("subAgent").Text() }

// Target returns the field that hooks may rewrite, if the event has it.
func (e *Event) Target() JSON {
	if spec := e.Name.Spec(); spec != nil && spec.Target != "" {
		return e.Data.Get(spec.Target)
	}
	return ""
}

// WithTarget returns a copy of the event with its target replaced, or removed
// if value is "". The event must be one that has a target.
func (e *Event) WithTarget(value JSON) *Event {
	changed := *e
	changed.Data = e.Data.With(e.Name.Spec().Target, value)
	return &changed
}

// Encode returns the event in structured mode, on one line.
func (e *Event) Encode() []byte {
	return e.attributes().add("data", e.Data).end()
}

func (e *Event) attributes() object {
	o := make(object, 0, len(e.Data)+512).
		add("specversion", `"1.0"`).
		text("id", e.ID).
		text("source", e.Source).
		text("type", e.Name.Type()).
		time("time", e.Time).
		text("agent", e.Agent).
		text("caller", e.Caller).
		text("sessionid", e.Session).
		text("runid", e.Run).
		text("traceparent", e.Traceparent).
		text("causationid", e.Cause)
	if e.Timeout > 0 {
		o = strconv.AppendInt(o.name("timeoutms"), min(max(e.Timeout.Milliseconds(), 1), maxTimeoutMs), 10)
	}
	if e.OwnPrompt {
		o = o.add("ownprompt", "true")
	}
	if e.Replay {
		o = o.add("replay", "true")
	}
	if len(e.Extensions) > 0 {
		for _, name := range slices.Sorted(maps.Keys(e.Extensions)) {
			o = o.add(name, e.Extensions[name])
		}
	}
	return o
}

func (o object) time(name string, t time.Time) object {
	if t.IsZero() {
		return o
	}
	return append(t.UTC().AppendFormat(append(o.name(name), '"'), time.RFC3339Nano), '"')
}
