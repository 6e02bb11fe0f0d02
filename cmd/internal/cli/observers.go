package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func observerCommands() []*cobra.Command {
	return []*cobra.Command{group("observers", "See how observers are doing, and retry what they gave up on",
		listObserversCommand(), deadLettersCommand(), retryObserverCommand(), removeObserverCommand())}
}

func listObserversCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "list", Short: "List the observers, with their lag and failures", Args: cobra.NoArgs}
	jsonFlag(cmd, &asJSON)
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		observers, err := api.ListObservers.Call(cmd.Context(), router, api.None{})
		if err != nil {
			return err
		}
		if len(observers) == 0 {
			tell(cmd, "There are no observers.")
		}
		for _, o := range observers {
			if o.Missed > 0 {
				tell(cmd, "%s has fallen %d records behind the feed. They become a dead letter when it next connects.", o.Name, o.Missed)
			}
		}
		return term.List(cmd.OutOrStdout(), asJSON, observers, []string{"NAME", "ACTIVE", "LAG", "REPLAYS", "FAILED", "FILTER"}, func(o api.ObserverStatus) []term.Cell {
			active, failed := term.Cell{Text: "no", Colour: term.Yellow}, term.Cell{Text: fmt.Sprint(o.Failed)}
			if o.Active {
				active = term.Cell{Text: "yes", Colour: term.Green}
			}
			if o.Failed > 0 {
				failed.Colour = term.Red
			}
			return []term.Cell{{Text: o.Name}, active, {Text: fmt.Sprint(o.Lag)}, {Text: fmt.Sprint(o.Replays)}, failed, {Text: describeInterest(o.Interest)}}
		})
	})
	return cmd
}

func describeInterest(i api.Interest) string {
	var parts []string
	for _, event := range i.Events {
		parts = append(parts, string(event))
	}
	if len(i.Agents) > 0 {
		parts = append(parts, "agents "+strings.Join(i.Agents, " "))
	}
	if len(i.Tools) > 0 {
		parts = append(parts, "tools "+strings.Join(i.Tools, " "))
	}
	if i.Note != "" {
		parts = append(parts, term.Clip(i.Note, 60))
	}
	return cmp.Or(strings.Join(parts, ", "), "everything")
}

func deadLettersCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "failed [NAME]", Short: "List the records that observers gave up on, and why", Args: cobra.MaximumNArgs(1)}
	jsonFlag(cmd, &asJSON)
	cmd.RunE = connected(func(cmd *cobra.Command, names []string, router *bus.Conn) error {
		if len(names) == 0 {
			observers, err := api.ListObservers.Call(cmd.Context(), router, api.None{})
			if err != nil {
				return err
			}
			for _, o := range observers {
				names = append(names, o.Name)
			}
		}
		letters, err := deadLetters(cmd, router, names...)
		if err != nil {
			return err
		}
		headings := []string{"OBSERVER", "RECORD", "TIME", "AGENT", "EVENT", "ATTEMPTS", "ERROR"}
		return term.List(cmd.OutOrStdout(), asJSON, letters, headings, func(l api.DeadLetter) []term.Cell {
			records := fmt.Sprint(l.Record)
			if l.Through > l.Record {
				records += fmt.Sprint("-", l.Through)
			}
			return term.Cells(l.Observer, records, l.Time.Local().Format(time.DateTime), l.Agent, string(l.Event), strconv.Itoa(l.Attempts), l.Error)
		})
	})
	return cmd
}

// deadLetters returns all that the observers have, in the journal's order.
func deadLetters(cmd *cobra.Command, router api.Transport, observers ...string) ([]api.DeadLetter, error) {
	var letters []api.DeadLetter
	for _, name := range observers {
		own, err := api.DeadLetters(cmd.Context(), router, name)
		if err != nil {
			return nil, err
		}
		letters = append(letters, own...)
	}
	if len(letters) == 0 {
		tell(cmd, "There are no dead letters.")
	}
	slices.SortStableFunc(letters, func(a, b api.DeadLetter) int { return cmp.Compare(a.Record, b.Record) })
	return letters, nil
}

func retryObserverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "retry NAME [RECORD...]", Short: "Deliver an observer's dead letters again, all of them by default", Args: cobra.MinimumNArgs(1)}
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		letters, err := deadLetters(cmd, router, args[0])
		if err == nil && len(args) > 1 {
			letters, err = pickLetters(letters, args[1:])
		}
		if err != nil || len(letters) == 0 {
			return err
		}
		q := newQueuer(cmd, args[0])
		for _, letter := range letters {
			err = q.queue(func(last api.Queued) (api.Queued, error) {
				return api.RetryDeadLetter.Call(cmd.Context(), router, api.DeadLetterRef{Observer: q.observer, Record: letter.Record, Through: letter.Through, From: last.Next})
			})
			if err != nil {
				break
			}
		}
		return q.finish(err)
	})
	return cmd
}

func pickLetters(letters []api.DeadLetter, records []string) (picked []api.DeadLetter, err error) {
	for _, record := range records {
		first, _, _ := strings.Cut(record, "-") // a range, as "failed" prints it
		i := slices.IndexFunc(letters, func(l api.DeadLetter) bool { return fmt.Sprint(l.Record) == first })
		if i < 0 {
			return nil, fmt.Errorf("there is no dead letter for record %q: see \"hookweir observers failed\"", record)
		}
		if !slices.Contains(picked, letters[i]) {
			picked = append(picked, letters[i])
		}
	}
	return picked, nil
}

func removeObserverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Forget a stopped observer's place, queue and dead letters", Args: cobra.ExactArgs(1)}
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		if _, err := api.RemoveObserver.Call(cmd.Context(), router, api.ObserverRef{Name: args[0]}); err != nil {
			return err
		}
		tell(cmd, "Removed %s.", args[0])
		return nil
	})
	return cmd
}

// redrive is "replay --to".
func redrive(cmd *cobra.Command, router api.Transport, observer string, query api.Query) error {
	q := newQueuer(cmd, observer)
	return q.finish(q.queue(func(last api.Queued) (api.Queued, error) {
		query.From, query.To = cmp.Or(last.Next, query.From), cmp.Or(last.To, query.To)
		return api.RedriveObserver.Call(cmd.Context(), router, api.Redrive{Observer: observer, Query: query})
	}))
}

// queuer sees the requests through that queue records for an observer.
type queuer struct {
	cmd             *cobra.Command
	observer        string
	count           int
	damaged, waited bool
	progress        *term.Progress
}

func newQueuer(cmd *cobra.Command, observer string) *queuer {
	return &queuer{cmd: cmd, observer: observer, progress: term.NewProgress(cmd.ErrOrStderr(), "Queueing")}
}

func (q *queuer) queue(next func(last api.Queued) (api.Queued, error)) (err error) {
	for queued := (api.Queued{More: true}); queued.More; {
		if queued, err = next(queued); err != nil {
			return err
		}
		q.count += queued.Count
		if queued.Hole != nil || queued.Full {
			q.progress.Clear()
		}
		q.damaged = tellHole(q.cmd, queued.Hole) || q.damaged
		if queued.Full {
			if !q.waited {
				tell(q.cmd, "The queue is full: waiting for observers to take their replays.")
			}
			q.waited = true
			time.Sleep(200 * time.Millisecond)
		}
		q.progress.Update(min(queued.Next, queued.To), queued.To)
	}
	return nil
}

func (q *queuer) finish(err error) error {
	q.progress.Clear()
	if err == nil || q.count > 0 {
		tell(q.cmd, "Records queued for observer %s: %d.", q.observer, q.count)
	}
	if err == nil && q.damaged {
		return errReported
	}
	return err
}
