package console

import (
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema"
)

// formats are the functions of the templates. Outside text goes through text
// or lines, so that it can neither hide characters nor flood a page.
func formats() template.FuncMap {
	return template.FuncMap{
		"text":    func(most int, text any) string { return term.Safe(term.Clip(fmt.Sprint(text), most)) },
		"lines":   func(most int, text string) string { return term.SafeLines(term.Clip(text, most)) },
		"num":     grouped,
		"count":   counted,
		"size":    byteSize,
		"ms":      milliseconds,
		"date":    func(t time.Time) string { return t.Local().Format(time.DateTime) },
		"recent":  recent,
		"left":    func(t time.Time) time.Duration { return max(time.Until(t), 0).Round(time.Second) },
		"session": sessionURL,
		"tone":    tone,
		"iso":     func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	}
}

// tone is the class that colours a decision. An agent's own steps may claim any text as one.
func tone(d schema.Decision) string {
	switch d {
	case schema.Allow, schema.Approve:
		return "good"
	case schema.Ask, schema.Continue:
		return "held"
	case schema.Deny:
		return "bad"
	default:
		return "idle"
	}
}

func grouped(number any) string {
	digits := fmt.Sprint(number)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func counted(number any, noun string) string {
	if digits := grouped(number); digits != "1" {
		return digits + " " + noun + "s"
	}
	return "1 " + noun
}

func byteSize(n int) string {
	switch {
	case n < 1<<10:
		return counted(n, "byte")
	case n < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(n)/(1<<10))
	default:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	}
}

func milliseconds(ms float64) string {
	switch {
	case ms < 0.001:
		return "<1 µs"
	case ms < 1:
		return fmt.Sprintf("%.0f µs", ms*1000)
	case ms < 1000:
		return fmt.Sprintf("%.1f ms", ms)
	default:
		return fmt.Sprintf("%.1f s", ms/1000)
	}
}

// recent leaves out the date if it is today's.
func recent(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Jan 2 15:04")
}

// sessionURL opens a session, at one of its records unless that is zero.
func sessionURL(id string, at uint64) string {
	link := "/console/session?id=" + url.QueryEscape(id)
	if at > 0 {
		number := strconv.FormatUint(at, 10)
		link += "&at=" + number + "#r" + number
	}
	return link
}

// indented returns the same value, with every invisible character escaped, and
// over several lines unless deep nesting would make that huge.
func indented(value schema.JSON) string {
	safe := term.SafeJSON(value)
	spread := jsontext.Value(safe)
	if len(safe) > 64<<10 || spread.Indent(jsontext.WithIndent("  ")) != nil || len(spread) > 8*len(safe) {
		return safe
	}
	return string(spread)
}

// excerpt is a value, or the start of one.
type excerpt struct {
	Text string
	Size int // of the whole, if Text is not all of it
}

func excerptOf(value schema.JSON, most int) excerpt {
	if len(value) <= most {
		return excerpt{Text: indented(value)}
	}
	return excerpt{term.SafeJSON(schema.JSON(strings.ToValidUTF8(string(value[:most]), ""))) + "…", len(value)}
}

// diffLine is a line that is the same, added or removed, or a gap between such.
type diffLine struct{ Kind, Text string }

func diffOf(before, after string, context int) (lines []diffLine) {
	tidy := func(text string) string {
		if text = strings.TrimSuffix(unixLines(text), "\n"); text != "" {
			text += "\n"
		}
		return text
	}
	before, after = tidy(before), tidy(after)
	diff, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), context) // the edits are its own
	kinds := map[udiff.OpKind]string{udiff.Equal: "same", udiff.Insert: "added", udiff.Delete: "removed"}
	for _, hunk := range diff.Hunks {
		if hunk.FromLine > 1 {
			lines = append(lines, diffLine{"gap", fmt.Sprint("line ", hunk.FromLine)})
		}
		for _, line := range hunk.Lines {
			lines = append(lines, diffLine{kinds[line.Kind], term.SafeLines(strings.TrimSuffix(line.Content, "\n"))})
		}
	}
	return lines
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
