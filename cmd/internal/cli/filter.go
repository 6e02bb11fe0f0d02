package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/router/records"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// filterFlags are the flags that pick records, for every command that reads them.
type filterFlags struct {
	filter       api.Filter
	decisions    []string
	since, until string
}

func addFilterFlags(cmd *cobra.Command) *filterFlags {
	f, flags := new(filterFlags), cmd.Flags()
	flags.StringSliceVar((*[]string)(&f.filter.Agents), "agent", nil, "only these agents (globs)")
	flags.StringSliceVar((*[]string)(&f.filter.Callers), "caller", nil, "only these keys (globs)")
	flags.StringArrayVar(&f.filter.Sessions, "session", nil, "only this session; may be repeated")
	flags.StringSliceVar((*[]string)(&f.filter.Events), "event", nil, "only these events (globs, such as tool.*)")
	flags.StringArrayVar(&f.filter.Tools, "tool", nil, "only the tool with exactly this name; may be repeated")
	flags.StringSliceVar(&f.decisions, "decision", nil, "only these decisions")
	flags.StringVar(&f.since, "since", "", "from this time on: 2h, 2027-01-31 or 2027-01-31T09:00:00Z")
	flags.StringVar(&f.until, "until", "", "before this time; a date includes that day")
	flags.StringVar(&f.filter.When, "when", "", "only records for which this CEL condition holds")
	return f
}

func (f *filterFlags) query() (q api.Query, err error) {
	q.Filter = f.filter
	for _, decision := range f.decisions {
		q.Decisions = append(q.Decisions, schema.Decision(strings.TrimSpace(decision)))
	}
	now := time.Now()
	if q.Since, err = records.ParseSince(f.since, now); err != nil {
		return q, fmt.Errorf("--since: %w", err)
	}
	if q.Until, err = records.ParseUntil(f.until, now); err != nil {
		return q, fmt.Errorf("--until: %w", err)
	}
	return q, nil
}
