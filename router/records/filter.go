package records

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hookweir/hookweir/router/condition"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// matcher is a compiled [api.Filter].
type matcher struct {
	api.Filter
	when     *condition.Condition
	sessions [][]byte // how a record spells each session
	all      bool
}

func compile(f api.Filter) (*matcher, error) {
	for _, decision := range f.Decisions {
		if !slices.Contains(schema.Decisions, decision) {
			return nil, api.Errorf(api.Invalid, "decision %.80q is not one of %v", decision, schema.Decisions)
		}
	}
	for _, event := range f.Events {
		known := func(spec *schema.Spec) bool { return schema.Globs{event}.Match(string(spec.Name)) }
		if !strings.HasPrefix(event, "custom.") && !strings.HasPrefix(event, "*") && !slices.ContainsFunc(schema.Catalog(), known) {
			return nil, api.Errorf(api.Invalid, "no event is called %.80q: names look like tool.before, and globs like tool.*", event)
		}
	}
	m := &matcher{Filter: f}
	for _, session := range f.Sessions {
		m.sessions = append(m.sessions, []byte(`"sessionid":`+schema.Text(session)))
	}
	m.all = len(f.Agents)+len(f.Callers)+len(f.Events)+len(f.Sessions)+len(f.Tools)+len(f.Decisions) == 0 &&
		f.Since.IsZero() && f.Until.IsZero() && f.When == ""
	if f.When != "" {
		var err error
		if m.when, err = condition.Compile(f.When, condition.Options{Records: true}); err != nil {
			return nil, api.Errorf(api.Invalid, "when: %v", err)
		}
	}
	return m, nil
}

func (m *matcher) match(line []byte) (bool, error) {
	if m.all {
		return true, nil
	}
	if len(m.sessions) > 0 && !slices.ContainsFunc(m.sessions, func(session []byte) bool { return bytes.Contains(line, session) }) {
		return false, nil
	}
	r, err := schema.ParseRecord(line)
	if err != nil {
		return false, err
	}
	if !m.Agents.Match(r.Agent) || !m.Callers.Match(r.Caller) || !m.Events.Match(string(r.Name)) ||
		!among(m.Sessions, r.Session) || !among(m.Decisions, r.Decision) || len(m.Tools) > 0 && !among(m.Tools, r.Tool()) ||
		r.Received.Before(m.Since) || !m.Until.IsZero() && !r.Received.Before(m.Until) {
		return false, nil
	}
	// Records differ in shape, so one that lacks a key of the condition is not a match.
	holds, _ := m.when.Match(condition.NewInput(&r.Event))
	return holds, nil
}

func among[T comparable](wanted []T, value T) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}
