package cli

import (
	"context"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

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
