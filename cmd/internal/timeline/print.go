package timeline

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema"
)

// Print writes the timeline for a person to read.
func (t *Timeline) Print(w io.Writer) error {
	p := printer{out: bufio.NewWriter(w), painter: term.PainterFor(w), room: max(cmp.Or(term.Width(w), 200)-50, 40)}
	day := ""
	for _, e := range t.Entries {
		if date := e.Record.Received.Local().Format(time.DateOnly); date != day {
			day = date
			fmt.Fprintln(p.out, p.painter.Paint(term.Bold, date))
		}
		p.entry(e, "")
	}
	return p.out.Flush()
}

type printer struct {
	out     *bufio.Writer
	painter term.Painter
	room    int // for outside text on one line
}

func (p printer) text(colour term.Colour, text string) string {
	return p.painter.Paint(colour, term.Safe(term.Clip(text, p.room)))
}

func (p printer) line(lead, indent string, parts ...string) {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	fmt.Fprintln(p.out, p.painter.Paint(term.Dim, fmt.Sprintf("%-20s", lead))+indent+strings.Join(parts, "  "))
}

func (p printer) entry(e *Entry, indent string) {
	r := e.Record
	sub := r.SubAgent()
	if sub != "" {
		sub = "[" + sub + "]"
	}
	p.line(fmt.Sprintf("%s #%d", r.Received.Local().Format("15:04:05.000"), r.Sequence), indent,
		p.text(term.Dim, sub), p.text(term.Cyan, string(r.Name)), p.text(term.Bold, r.Tool()),
		p.text(term.ColourOf(r.Decision), string(r.Decision)), p.text(term.Plain, term.About(r)))

	indent += "    "
	if e.Warning != "" {
		p.line("", indent, p.painter.Paint(term.Red, "WARNING: "+string(e.Warning)))
	}
	claimed, routed := e.Steps()
	for _, step := range claimed {
		p.step(step, indent, "in the agent")
	}
	for _, step := range routed {
		p.step(step, indent, "")
	}
	if len(claimed)+len(routed) == 0 && e.Ruling.Reason != "" {
		p.line("", indent, p.text(term.Dim, string(e.Ruling.Code)), p.text(term.Plain, e.Ruling.Reason))
	}
	if r.Name == schema.EventToolBefore && e.Ruling.Value != "" {
		p.line("", indent, p.text(term.Dim, "rewritten to"), p.text(term.Plain, string(e.Ruling.Value)))
	}
	if answer := e.Approval; answer != nil {
		p.line(fmt.Sprintf("%s #%d", answer.Record.Received.Local().Format("15:04:05.000"), answer.Record.Sequence), indent,
			p.text(term.ColourOf(answer.Record.Decision), answer.Ruling.Reason), p.text(term.Dim, "via "+answer.Record.Data.Get("via").Text()))
	}
	for _, result := range e.Results {
		p.entry(result, indent[2:])
	}
}

func (p printer) step(step schema.Step, indent, where string) {
	notes := []string{fmt.Sprintf("%.1f ms", step.DurationMs)}
	for note, holds := range map[string]bool{"shadow": step.Shadow, "skipped": step.Skipped, "rewrote": step.Rewrote, where: where != ""} {
		if holds {
			notes = append(notes, note)
		}
	}
	slices.Sort(notes)
	p.line("", indent, p.text(term.Plain, "· "+step.Hook), p.text(term.ColourOf(step.Decision), string(cmp.Or(step.Decision, "no answer"))),
		p.text(term.Red, string(step.Code)), p.text(term.Plain, step.Reason), p.text(term.Dim, "("+strings.Join(notes, ", ")+")"))
}
