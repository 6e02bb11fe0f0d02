package console

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/router/records"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	pageRows, chartRecords = 50, 1000
	// No further page of the journal is asked for after readTime or readBytes.
	readTime, readBytes = 200 * time.Millisecond, 16 << 20
)

// stretch is as much of a query's answer as a page has the time and room for.
type stretch struct {
	Records    []*schema.Record
	Holes      []*api.Hole
	Next, Last uint64
	More       bool
}

func (v *visit) read(q api.Query) (s stretch, _ error) {
	began, size := time.Now(), 0
	for page, err := range api.Pages(v.ctx, v.router, q) {
		if err != nil {
			return s, err
		}
		if s.Next, s.More = page.Next, page.More; s.Last == 0 {
			s.Last = page.Last
		}
		for _, line := range page.Records {
			r, err := schema.ParseRecord([]byte(line))
			if err != nil {
				return s, err
			}
			if s.Last = max(s.Last, r.Sequence); len(s.Records) == q.Limit {
				s.Next, s.More = r.Sequence, true
				return s, nil
			}
			s.Records, size = append(s.Records, r), size+len(line)
		}
		if page.Hole != nil {
			s.Holes = append(s.Holes, page.Hole)
		}
		if len(s.Records) == q.Limit || time.Since(began) > readTime || size > readBytes {
			break
		}
	}
	return s, nil
}

// filterFields are named as the flags of replay are.
var filterFields = []string{"agent", "event", "tool", "decision", "session", "caller", "since", "until", "when"}

// filter returns the URL's filter, and the fields that make it up.
func (v *visit) filter() (f api.Filter, fields url.Values, err error) {
	fields = url.Values{}
	for _, name := range filterFields {
		for _, value := range v.Form[name] {
			if value != "" {
				fields.Add(name, value)
			}
		}
	}
	list := func(name string) []string {
		return strings.FieldsFunc(strings.Join(fields[name], ","), func(r rune) bool { return r == ',' || r == ' ' })
	}
	f = api.Filter{Agents: list("agent"), Callers: list("caller"), Events: list("event"), Sessions: fields["session"], Tools: fields["tool"], When: fields.Get("when")}
	for _, decision := range list("decision") {
		f.Decisions = append(f.Decisions, schema.Decision(decision))
	}
	if f.Since, err = records.ParseSince(fields.Get("since"), time.Now()); err != nil {
		return f, fields, api.Errorf(api.Invalid, "since: %v", err)
	}
	if f.Until, err = records.ParseUntil(fields.Get("until"), time.Now()); err != nil {
		return f, fields, api.Errorf(api.Invalid, "until: %v", err)
	}
	return f, fields, nil
}

// row is a record in a list.
type row struct {
	*schema.Record
	Detail string
	TookMs float64
}

func rowsOf(records []*schema.Record) []row {
	rows := make([]row, len(records))
	for i, r := range records {
		rows[i] = row{r, term.Detail(r), hookTime(r)}
	}
	return rows
}

// activity is the page of that name, or what is new on it.
type activity struct {
	Fields     url.Values
	Problem    string
	Rows       []row
	Holes      []*api.Hole
	Charts     *charts
	Charted    bool // the charts were asked for, though there may be none
	Live       bool
	Last       uint64 // the newest record that it accounts for
	Older      uint64 // the records before this one are not shown, if there are any
	PassedOver uint64
}

// URL returns a path with the page's filter, and one field more if given.
func (a activity) URL(path string, field ...any) string {
	query := maps.Clone(a.Fields)
	if len(field) == 2 {
		query.Set(fmt.Sprint(field[0]), fmt.Sprint(field[1]))
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// Field returns what was given for a part of the filter.
func (a activity) Field(name string) string { return strings.Join(a.Fields[name], ",") }

// Advanced reports whether a filter is set that is folded away by default.
func (a activity) Advanced() bool { return slices.ContainsFunc(filterFields[4:], a.Fields.Has) }

func (activity) Decisions() []schema.Decision { return schema.Decisions }
func (activity) Catalog() []*schema.Spec      { return schema.Catalog() }

func showActivity(v *visit) error {
	filter, fields, err := v.filter()
	before := v.number("before")
	a := activity{Fields: fields}
	var s stretch
	if err == nil && before != 1 {
		s, err = v.read(api.Query{Filter: filter, Backward: true, To: max(before, 1) - 1, Limit: chartRecords})
	}
	if err != nil {
		refusal := api.ErrorOf(err)
		a.Problem = refusal.Message
		v.render(int(refusal.Status), "activity", "Activity", a)
		return nil
	}
	a.Live, a.Last, a.Holes, a.Charts = before == 0, s.Last, s.Holes, chartsOf(s.Records)
	if a.Rows = rowsOf(s.Records[:min(len(s.Records), pageRows)]); len(s.Records) > pageRows {
		a.Older = a.Rows[pageRows-1].Sequence
	} else if s.More {
		a.Older = s.Next + 1
	}
	return v.show("activity", "Activity", a)
}

// showNews sends the newest rows after a record. The browser asks when it is
// ready, so nothing is ever queued for it, however fast events come.
func showNews(v *visit) error {
	filter, fields, err := v.filter()
	if err != nil {
		return err
	}
	after := v.number("after")
	s, err := v.read(api.Query{Filter: filter, Backward: true, From: after + 1, Limit: pageRows})
	if err != nil {
		return err
	}
	a := activity{Fields: fields, Rows: rowsOf(s.Records), Holes: s.Holes, Last: s.Last}
	if s.More {
		a.Older, a.PassedOver = s.Next+1, s.Next-after
	}
	if a.Charted = v.Form.Has("charts"); a.Charted {
		if s, err = v.read(api.Query{Filter: filter, Backward: true, Limit: chartRecords}); err != nil {
			return err
		}
		a.Charts = chartsOf(s.Records)
	}
	return v.fragment("news", a)
}
