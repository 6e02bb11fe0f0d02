package harness

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// MaxPayloadSize is the most bytes worth reading from a harness. It is above
// the limit of an event because withholding a result takes its shape.
const MaxPayloadSize = 8 * schema.MaxEventSize

// originKey is the field of an event's data that holds the harness's name, its
// own name for the event and, under "fields", what the catalog has no place for.
const originKey = "harness"

// ProjectDirKey is the key of an event's metadata that holds the project's
// root, which a harness gives in the environment and not in the payload.
const ProjectDirKey = "projectDir"

// Call is one request of a harness to its hook.
type Call struct {
	Harness *Harness // who is really calling: Copilot and Cursor also run Claude's hooks
	Point   *Point
	Event   *schema.Event // never nil, but with a Fault it may be incomplete
	Fault   *schema.Fault // why the payload cannot be judged, if it cannot

	subAgentID string
}

// Read turns the payload of one of the harness's events into a call. An event
// that is unknown, or "", is taken from the payload.
func (h *Harness) Read(event string, payload []byte) *Call {
	body, fault := parsePayload(payload)
	if h == Claude {
		h = borrower(body)
	}
	c := &Call{Harness: h, Point: h.pointFor(event, body.Get("hook_event_name").Text()), Fault: fault}
	c.Event = &schema.Event{
		ID: schema.NewID(), Source: "/" + h.Name, Name: c.Point.Event, Time: time.Now(),
		OwnPrompt: c.Point.ask != "", Data: "{}",
	}
	c.fill(body)
	if c.Point.brake {
		c.Fault = nil
	} else if c.Fault == nil {
		c.Fault = check(c.Event)
	}
	return c
}

func parsePayload(payload []byte) (schema.JSON, *schema.Fault) {
	if len(payload) > MaxPayloadSize {
		return "{}", tooLarge()
	}
	body, err := schema.ParseJSON(bytes.TrimLeft(payload, "\ufeff"))
	switch {
	case err != nil:
		return "{}", schema.Faultf(schema.CodeInvalidEvent, "the hook's input cannot be read: %v", err)
	case body.Kind() != schema.Object:
		return "{}", schema.Faultf(schema.CodeInvalidEvent, "the hook's input must be a JSON object")
	}
	return body, nil
}

func check(e *schema.Event) *schema.Fault {
	if len(e.Data) > schema.MaxEventSize {
		return tooLarge()
	}
	if err := e.Validate(); err != nil {
		return schema.Faultf(schema.CodeInvalidEvent, "the hook's input does not fit: %v", err)
	}
	return nil
}

func tooLarge() *schema.Fault {
	return schema.Faultf(schema.CodeTooLarge, "the hook's input is larger than %d MiB", schema.MaxEventSize>>20)
}

// borrower tells by the payload who ran a hook that was registered for Claude Code.
func borrower(body schema.JSON) *Harness {
	has := map[string]bool{}
	for key := range body.Members() {
		has[key] = true
	}
	switch {
	case has["cursor_version"]:
		return Cursor
	case has["sessionId"], has["timestamp"] && !has["permission_mode"] && (!has["transcript_path"] || has["stop_reason"] || has["agent_name"]):
		return Copilot
	}
	return Claude
}

func (h *Harness) pointFor(given, named string) *Point {
	if p := cmp.Or(h.Point(given), h.Point(named)); p != nil {
		return p
	}
	name := cmp.Or(named, given)
	if !schema.ValidToken(name) {
		name = "unknown"
	}
	p := custom(name, "", "")
	return &p
}

// fill moves the payload's fields to their places, and keeps the rest. Moving,
// not copying, is what keeps a redacted target from living on elsewhere.
func (c *Call) fill(body schema.JSON) {
	e, spec := c.Event, c.Event.Name.Spec()
	rest := body.With("hook_event_name", "")
	for _, f := range c.Harness.common.and(c.Point.fields) {
		value := valueAt(rest, f.theirs)
		if value == "" {
			continue
		}
		rest = withAt(rest, f.theirs, "")
		switch {
		case value.Kind() == schema.Absent:
		case f.ours == session:
			e.Session = cmp.Or(e.Session, value.Text())
		case f.ours == run:
			e.Run = value.Text()
		case valueAt(e.Data, f.ours) == "":
			e.Data = withAt(e.Data, f.ours, conform(spec, f.ours, value))
		}
	}
	c.infer(body)
	origin := schema.JSON("{}").With("name", schema.Text(c.Harness.Name)).With("event", schema.Text(c.Point.Name))
	if spec.Name == schema.AnyCustom {
		e.Data = e.Data.With(spec.Target, rest)
	} else {
		origin = origin.With("fields", rest)
	}
	e.Data = e.Data.With(originKey, origin)
}

// infer adds what a payload implies without having a field for it.
func (c *Call) infer(body schema.JSON) {
	e := c.Event
	suggest := func(path, text string) {
		if text != "" && valueAt(e.Data, path).Text() == "" {
			e.Data = withAt(e.Data, path, schema.Text(text))
		}
	}
	suggest("metadata.conversationId", e.Session)
	for root := range body.Get("workspace_roots").Elements() {
		suggest("metadata.cwd", root.Text())
	}
	// Without an id, the type is that of a top-level agent.
	if c.subAgentID = cmp.Or(body.Get("agent_id"), body.Get("agentId")).Text(); c.subAgentID != "" {
		suggest("subAgent", cmp.Or(cmp.Or(body.Get("agent_type"), body.Get("agentType")).Text(), c.subAgentID))
	}
	if c.Harness == Cursor {
		suggest("toolName", cursorTools[c.Point.Name])
	}
}

// conform gives a value the type that the catalog has for its place.
func conform(spec *schema.Spec, path string, value schema.JSON) schema.JSON {
	field, _ := spec.Field(path)
	switch {
	case path == "arguments":
		return asArguments(value)
	case strings.HasPrefix(path, "metadata."), len(field.Kinds) == 1 && field.Kinds[0] == schema.String:
		return schema.Text(value.Text())
	}
	return value
}

// bareArgument is where arguments go that are not an object, such as the text of a patch.
const bareArgument = "input"

func asArguments(value schema.JSON) schema.JSON {
	if value.Kind() == schema.Object {
		return value
	}
	text := strings.TrimSpace(value.Text())
	if !strings.HasPrefix(text, "{") {
		return schema.JSON("{}").With(bareArgument, value)
	}
	if object, err := schema.ParseJSON([]byte(text)); err == nil {
		return object
	}
	return value // refused later: rules would not see what the harness may make of it
}

// SetProjectDir notes the project's root in the event.
func (c *Call) SetProjectDir(dir string) {
	if dir != "" {
		c.Event.Data = withAt(c.Event.Data, "metadata."+ProjectDirKey, schema.Text(dir))
	}
}

// BareEvent returns the call's event without its content, for recording a call
// that has a Fault.
func (c *Call) BareEvent() *schema.Event {
	bare := *c.Event
	bare.Session, bare.Run = clip(bare.Session), clip(bare.Run)
	bare.Data = schema.JSON("{}").With(originKey, c.Event.Data.Get(originKey).With("fields", ""))
	for _, field := range bare.Name.Spec().Fields {
		switch {
		case field.Name == "toolName":
			bare.Data = bare.Data.With(field.Name, schema.Text(cmp.Or(clip(c.Event.Tool()), "unknown")))
		case field.Required:
			bare.Data = bare.Data.With(field.Name, `""`)
		}
	}
	return &bare
}

func clip(text string) string { return text[:min(len(text), 256)] }
