package console

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/cmd/internal/timeline"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	sessionRecords = 200
	// leadRecords come before the one at which a session is opened. As many are
	// read before a page, for the calls that its first results belong to.
	leadRecords = 50
	// The most bytes of one value in a timeline, and on the page of a record.
	briefValue, fullValue = 4 << 10, 256 << 10
	mostSteps             = 200
)

// event is an entry of a timeline, ready to be drawn.
type event struct {
	*timeline.Entry
	About    string
	Open     bool
	Lanes    []lane
	Diff     []diffLine
	Value    excerpt // a rewrite that is too large to compare
	Data     excerpt
	Children []event // its approval and its results
}

// lane is a step in a waterfall. X and Width are percentages.
type lane struct {
	schema.Step
	InAgent  bool
	X, Width float64
}

func eventOf(e *timeline.Entry, most int, open uint64) event {
	r := e.Record
	view := event{Entry: e, About: term.About(r), Open: r.Sequence == open, Data: excerptOf(r.Data.With("outcome", ""), most)}
	if r.Name == schema.EventApprovalResolved {
		view.About = e.Ruling.Reason
	}
	claimed, routed := e.Steps()
	claimed = claimed[:min(len(claimed), mostSteps)] // an agent may claim any number
	steps := slices.Concat(claimed, routed)
	starts, total := offsets(steps)
	for i, step := range steps {
		width := max(100*step.DurationMs/cmp.Or(total, 1), 1)
		view.Lanes = append(view.Lanes, lane{step, i < len(claimed) || e.Ruling.Reported, min(100*starts[i]/cmp.Or(total, 1), 100-width), width})
	}
	if before, after := r.Target(), e.Ruling.Value; after != "" && max(len(before), len(after)) <= most {
		view.Diff = diffOf(indented(before), indented(after), 8)
	} else if after != "" {
		view.Value = excerptOf(after, most)
	}
	for _, child := range children(e) {
		view.Children = append(view.Children, eventOf(child, most, open))
	}
	return view
}

// Rewritten reports whether a hook changed the event's target.
func (e event) Rewritten() bool {
	return slices.ContainsFunc(e.Ruling.Steps, func(s schema.Step) bool { return s.Rewrote && !s.Shadow })
}

// Place returns the classes that set an event into its run and its sub-agent.
func (e event) Place() string {
	kind, _, _ := strings.Cut(string(e.Record.Name), ".")
	place := "step"
	if kind == "run" || kind == "prompt" || kind == "session" {
		place = "turn"
	} else if e.Record.Run != "" {
		place += " in-run"
	}
	if e.Record.SubAgent() != "" {
		place += " in-sub"
	}
	return place
}

func children(e *timeline.Entry) []*timeline.Entry {
	if e.Approval == nil {
		return e.Results
	}
	return append([]*timeline.Entry{e.Approval}, e.Results...)
}

type sessionPage struct {
	ID                      string
	Agents                  []string
	Events                  []event
	Holes                   []*api.Hole
	First, Final            *schema.Record
	Records, Calls, Denials int
	Warnings                int
	Earlier, Later, End     uint64 // where the other pages are, if there are any
}

func showSession(v *visit) error {
	p := sessionPage{ID: v.FormValue("id")}
	filter := api.Filter{Sessions: []string{p.ID}}
	preceding := func(number uint64, limit int) (stretch, error) {
		if number < 2 {
			return stretch{}, nil
		}
		return v.read(api.Query{Filter: filter, Backward: true, To: number - 1, Limit: limit})
	}

	from, at := v.number("from"), v.number("at")
	if before := cmp.Or(at, v.number("before")); before > 0 {
		limit := sessionRecords
		if at > 0 {
			limit = leadRecords
		}
		s, err := preceding(before, limit)
		if err != nil {
			return err
		}
		if s.More {
			from = s.Next + 1
		}
	}
	lead, err := preceding(from, leadRecords)
	if err != nil {
		return err
	}
	s, err := v.read(api.Query{Filter: filter, From: from, Limit: sessionRecords})
	if err != nil {
		return err
	}
	if len(lead.Records) > 0 || lead.More {
		p.Earlier = from
	}
	if p.Holes, p.Records = s.Holes, len(s.Records); s.More {
		p.Later, p.End = s.Next, s.Last+1
	}

	var story timeline.Timeline
	for _, r := range slices.Backward(lead.Records) {
		story.Add(r)
	}
	for _, r := range s.Records {
		story.Add(r)
		p.tally(r)
	}
	for _, e := range story.Entries {
		family := append(children(e), e)
		if !slices.ContainsFunc(family, func(e *timeline.Entry) bool { return e.Record.Sequence >= from }) {
			continue
		}
		for _, member := range family {
			if member.Warning == timeline.Undecided && lead.More { // its call may be on an earlier page
				member.Warning = ""
			}
			if member.Warning != "" {
				p.Warnings++
			}
		}
		p.Events = append(p.Events, eventOf(e, briefValue, at))
	}
	return v.show("session", "Session", p)
}

func (p *sessionPage) tally(r *schema.Record) {
	p.First, p.Final = cmp.Or(p.First, r), r
	if !slices.Contains(p.Agents, r.Agent) {
		p.Agents = append(p.Agents, r.Agent)
	}
	if r.Name == schema.EventToolBefore {
		p.Calls++
	}
	if r.Decision == schema.Deny {
		p.Denials++
	}
}

// record returns the record that the path numbers, byte for byte.
func (v *visit) record() (schema.JSON, error) {
	number := v.number("number")
	page, err := api.ReadRecords.Call(v.ctx, v.router, api.Query{From: number, To: number, Limit: 1})
	switch {
	case err != nil:
		return "", err
	case page.Hole != nil:
		return "", page.Hole
	case number == 0 || len(page.Records) == 0:
		return "", api.Errorf(api.NotFound, "the journal does not hold record %.40q: it was pruned, or is yet to come", v.PathValue("number"))
	}
	return page.Records[0], nil
}

func showRecord(v *visit) error {
	line, err := v.record()
	if err != nil {
		return err
	}
	r, err := schema.ParseRecord([]byte(line))
	if err != nil {
		return err
	}
	ruling, _ := r.Ruling() // without one, the record is still worth showing
	return v.show("record", fmt.Sprint("Record ", r.Sequence), eventOf(&timeline.Entry{Record: r, Ruling: ruling}, fullValue, 0))
}

func downloadRecord(v *visit) error {
	line, err := v.record()
	if err == nil {
		_, _ = io.WriteString(v.attach(fmt.Sprintf("record-%d.json", v.number("number")), "application/json"), string(line))
	}
	return err
}
