// Package harness translates between hookweir and the hooks of coding agents:
// Claude Code, Codex, Gemini CLI, Copilot and Cursor. Each dialect is a table
// of [Point] rows, and one path serves them all:
//
//	call := harness.Claude.Read("PreToolUse", payload)
//	reply := call.Answer(tally, judge)
//
// For scripts written for Claude Code, [ClaudePayload] and [ClaudeVerdict] read
// that table backwards. The package does no I/O.
package harness

import (
	"fmt"
	"strings"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// Harness is the dialect of one coding agent.
type Harness struct {
	Name    string // as on the command line; also the default agent name
	Title   string
	Timeout time.Duration // how long it waits for a hook unless told otherwise
	Files   Files
	Points  []Point

	common fields // of every payload
	silent form   // no opinion
}

// Files says where a harness reads its hooks, with forward slashes.
type Files struct {
	HomeEnv string            // the variable that moves the user's directory
	Home    string            // that directory otherwise, below the user's home
	User    string            // below that directory
	Project string            // below the project's root
	Managed map[string]string // by GOOS
}

// Point is one of a harness's own events, and the answers that it honours there.
type Point struct {
	Name    string
	Event   schema.Name
	Install bool // hookweir registers for it

	alias  string // another spelling of the name
	fields fields
	brake  bool // it is never judged: it only carries out a denial of tool.error

	// An empty form is an answer that the harness would ignore.
	deny    form
	notice  form // tells of a denial where nothing can be stopped
	ask     form
	approve form
	resume  form // keep working
	rewrite form
	context form

	// carry fits a new target to the rewrite form, or says that it cannot.
	// Without it, the target goes back as it is.
	carry func(e *schema.Event, value schema.JSON) (schema.JSON, bool)
	// blank gives the target that stands in for one that is withheld, where the
	// rewrite form is the only way to do that.
	blank func(e *schema.Event, reason string) (schema.JSON, bool)
}

// All lists the harnesses.
var All = []*Harness{Claude, Codex, Gemini, Copilot, Cursor}

// Names lists the names of the harnesses.
func Names() []string {
	names := make([]string, len(All))
	for i, h := range All {
		names[i] = h.Name
	}
	return names
}

// Find returns the harness of that name.
func Find(name string) (*Harness, error) {
	for _, h := range All {
		if strings.EqualFold(h.Name, name) {
			return h, nil
		}
	}
	return nil, fmt.Errorf("unknown harness %.40q: use one of %s", name, strings.Join(Names(), ", "))
}

// Point returns the row of the harness's own event, or nil if it has none.
func (h *Harness) Point(name string) *Point {
	for i := range h.Points {
		if p := &h.Points[i]; name != "" && (strings.EqualFold(p.Name, name) || strings.EqualFold(p.alias, name)) {
			return p
		}
	}
	return nil
}

// custom returns the row of an event that the catalog has no counterpart for.
func custom(name string, deny, context form) Point {
	return Point{Name: name, Event: schema.CustomEvent(name), deny: deny, context: context}
}

// fields says where the keys of a payload belong in an event's data. On both
// sides a dot goes one level down. Of two that fill one place, the first holds.
type fields []struct{ theirs, ours string }

// The two places that are attributes of the event rather than part of its data.
const (
	session = "@session"
	run     = "@run"
)

func (f fields) and(more fields) fields { return append(f[:len(f):len(f)], more...) }

func valueAt(j schema.JSON, path string) schema.JSON {
	for key := range strings.SplitSeq(path, ".") {
		j = j.Get(key)
	}
	return j
}

// withAt returns j with the value at path set, or removed if value is "".
func withAt(j schema.JSON, path string, value schema.JSON) schema.JSON {
	key, below, nested := strings.Cut(path, ".")
	if nested {
		value = withAt(j.Get(key), below, value)
	}
	return j.With(key, value)
}
