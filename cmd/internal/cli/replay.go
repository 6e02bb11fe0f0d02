package cli

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func replayCommand() *cobra.Command {
	var asJSON bool
	var observer string
	cmd := &cobra.Command{Use: "replay", Short: "Print past records", Args: cobra.NoArgs}
	filters := addFilterFlags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&observer, "to", "", "deliver the records again to this observer")
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		q, err := filters.query()
		if err != nil {
			return err
		}
		if observer != "" {
			return redrive(cmd, router, observer, q)
		}
		write, count, damaged := recordWriter(cmd.OutOrStdout(), asJSON), 0, false
		for page, err := range api.Pages(cmd.Context(), router, q) {
			if err == nil {
				err = write(page.Records)
			}
			if err != nil {
				return err
			}
			count += len(page.Records)
			damaged = tellHole(cmd, page.Hole) || damaged
		}
		if damaged {
			return errReported
		}
		if count == 0 {
			tell(cmd, "No records match.")
		}
		return nil
	})
	return cmd
}

func tailCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "tail", Short: "Print records as they are written; with --since, the past ones first", Args: cobra.NoArgs}
	filters := addFilterFlags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		ctx := cmd.Context()
		q, err := filters.query()
		if err != nil {
			return err
		}
		end, err := api.ReadRecords.Call(ctx, router, api.Query{Filter: q.Filter, From: math.MaxInt64})
		if err != nil {
			return err
		}
		if q.WaitMs = 2000; q.Since.IsZero() {
			q.From = end.Last + 1
		}
		tell(cmd, "Following the journal after record %d.", end.Last)
		write := recordWriter(cmd.OutOrStdout(), asJSON)
		for connected := true; ctx.Err() == nil; {
			page, err := nextPage(ctx, router, q)
			if err != nil {
				if connected && ctx.Err() == nil {
					tell(cmd, "Lost the router, and trying again: %v", err)
				}
				connected = false
				time.Sleep(200 * time.Millisecond)
				continue
			}
			if err := write(page.Records); err != nil {
				return err
			}
			tellHole(cmd, page.Hole)
			if connected, q.From = true, page.Next; !q.Until.IsZero() && !page.More && time.Now().After(q.Until) {
				break
			}
		}
		return nil
	})
	return cmd
}

// nextPage gives up soon on a router that went away in the middle of a wait.
func nextPage(ctx context.Context, router api.Transport, q api.Query) (api.Page, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return api.ReadRecords.Call(ctx, router, q)
}

// recordWriter returns a function that prints records and flushes them.
func recordWriter(w io.Writer, asJSON bool) func([]schema.JSON) error {
	if asJSON {
		return func(lines []schema.JSON) error { return term.WriteJSON(w, lines...) }
	}
	table := term.NewRecordTable(w)
	return func(lines []schema.JSON) error {
		for _, line := range lines {
			record, err := schema.ParseRecord([]byte(line))
			if err != nil {
				return err
			}
			table.AddRecord(record)
		}
		return table.Flush()
	}
}

func tellHole(cmd *cobra.Command, hole *api.Hole) bool {
	if hole != nil {
		tell(cmd, "hookweir: %v", hole)
	}
	return hole != nil
}
