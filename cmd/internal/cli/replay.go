package cli

import (
	"errors"
	"io"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/cmd/internal/timeline"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func replayCommand() *cobra.Command {
	var asJSON, asCSV bool
	var observer, draft string
	var live []string
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Print past records, deliver them again, or try a draft config on them",
		Long:  "Print past records. With --session alone, they read as a timeline.",
		Args:  cobra.NoArgs,
	}
	filters := addFilterFlags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV that is safe to open in a spreadsheet")
	cmd.Flags().StringVar(&observer, "to", "", "deliver the records again to this observer")
	cmd.Flags().StringVar(&draft, "against", "", "list the outcomes that this draft config would change")
	cmd.Flags().StringSliceVar(&live, "live", nil, "with --against, really call these services, webhooks or commands (hooks' names)")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	cmd.MarkFlagsMutuallyExclusive("csv", "to", "against")
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		q, err := filters.query()
		out := cmd.OutOrStdout()
		switch {
		case err != nil:
			return err
		case draft != "":
			return replayAgainst(cmd, router, q, draft, live, asJSON)
		case len(live) > 0:
			return errors.New("--live needs --against")
		case observer != "":
			return redrive(cmd, router, observer, q)
		case asCSV:
			return replay(cmd, router, q, rowWriter(term.NewRecordCSV(out)))
		// With any other filter, a result's decision might only seem to be missing.
		case !asJSON && len(q.Sessions) == 1 && reflect.DeepEqual(q.Filter, api.Filter{Sessions: q.Sessions, Agents: q.Agents}):
			return replaySession(cmd, router, q)
		default:
			return replay(cmd, router, q, recordWriter(out, asJSON))
		}
	})
	return cmd
}

// replay writes all that can be read, and then fails if the journal has a hole.
func replay(cmd *cobra.Command, router api.Transport, q api.Query, write func([]schema.JSON) error) (damage error) {
	progress, count := term.NewProgress(cmd.ErrOrStderr(), "Reading the journal"), 0
	defer progress.Clear()
	for page, err := range api.Pages(cmd.Context(), router, q) {
		if err != nil {
			return err
		}
		if count += len(page.Records); page.Hole != nil || len(page.Records) > 0 && term.Width(cmd.OutOrStdout()) > 0 {
			progress.Clear()
		}
		if err := write(page.Records); err != nil {
			return err
		}
		if tellHole(cmd, page.Hole) {
			damage = errReported
		}
		progress.Update(page.Next-1, page.Last)
	}
	if progress.Clear(); count == 0 {
		tell(cmd, "No records match.")
	}
	return damage
}

func replaySession(cmd *cobra.Command, router api.Transport, q api.Query) error {
	var story timeline.Timeline
	err := replay(cmd, router, q, func(lines []schema.JSON) error { return eachRecord(lines, story.Add) })
	if err := story.Print(cmd.OutOrStdout()); err != nil {
		return err
	}
	if story.Warnings > 0 {
		tell(cmd, "%s: the agent may have acted without leave.", countOf(story.Warnings, "warning"))
	}
	return err
}

// recordWriter returns a function that prints records and flushes them.
func recordWriter(w io.Writer, asJSON bool) func([]schema.JSON) error {
	if asJSON {
		return func(lines []schema.JSON) error { return term.WriteJSON(w, lines...) }
	}
	return rowWriter(term.NewRecordTable(w))
}

func rowWriter(rows interface {
	AddRecord(*schema.Record)
	Flush() error
}) func([]schema.JSON) error {
	return func(lines []schema.JSON) error { return errors.Join(eachRecord(lines, rows.AddRecord), rows.Flush()) }
}

func eachRecord(lines []schema.JSON, add func(*schema.Record)) error {
	for _, line := range lines {
		record, err := schema.ParseRecord([]byte(line))
		if err != nil {
			return err
		}
		add(record)
	}
	return nil
}

func tellHole(cmd *cobra.Command, hole *api.Hole) bool {
	if hole != nil {
		tell(cmd, "hookweir: %v", hole)
	}
	return hole != nil
}
