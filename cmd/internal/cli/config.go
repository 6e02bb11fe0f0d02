package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func configCommands() []*cobra.Command {
	return []*cobra.Command{
		initCommand(), checkCommand(), applyCommand(), hooksCommand(), newCommand(), schemaCommand(),
		group("config", "List, show and roll back the config's revisions", listRevisionsCommand(), showRevisionCommand(), rollbackCommand()),
	}
}

const nothingPublished = "No config has been published. Start with: hookweir init"

func listRevisionsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "list", Short: "List every revision, newest first", Args: cobra.NoArgs}
	jsonFlag(cmd, &asJSON)
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		var all []api.Revision
		for query := (api.RevisionQuery{}); query.Before != 1; query.Before = all[len(all)-1].Number {
			page, err := api.ListConfigs.Call(cmd.Context(), router, query)
			if err != nil {
				return err
			}
			if len(page.Revisions) == 0 {
				tell(cmd, nothingPublished)
				return nil
			}
			if all == nil {
				defer tellFollowing(cmd, page.Following)
			}
			all = append(all, page.Revisions...)
		}
		return term.List(cmd.OutOrStdout(), asJSON, all, []string{"REVISION", "PUBLISHED", "BY", "HOW", "FILE"}, func(r api.Revision) []term.Cell {
			how := "applied"
			if r.Followed {
				how = "followed"
			} else if r.Restores > 0 {
				how = fmt.Sprint("rolled back to ", r.Restores)
			}
			return term.Cells(fmt.Sprint(r.Number), r.At.Local().Format(time.DateTime), r.By, how, r.File)
		})
	})
	return cmd
}

func tellFollowing(cmd *cobra.Command, following api.Following) {
	if following.Refused != "" {
		tell(cmd, "A router follows %s, but has refused it as it stands:\n%s", following.File, following.Refused)
	} else if following.File != "" {
		tell(cmd, "A router follows %s.", following.File)
	}
}

func showRevisionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show [REVISION]", Short: "Print a revision's text; by default, the one in force", Args: cobra.MaximumNArgs(1)}
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		revision, err := getRevision(cmd, router, args...)
		if err != nil {
			return err
		}
		if revision.Number == 0 {
			return errors.New("no config has been published")
		}
		if term.Width(cmd.OutOrStdout()) > 0 {
			revision.Text = term.SafeLines(unixLines(revision.Text))
		}
		_, err = io.WriteString(cmd.OutOrStdout(), revision.Text)
		return err
	})
	return cmd
}

// getRevision returns the revision that the argument numbers, or else the one in force.
func getRevision(cmd *cobra.Command, router *bus.Conn, args ...string) (api.Revision, error) {
	var ref api.RevisionRef
	if len(args) > 0 {
		if ref.Number, _ = strconv.ParseUint(args[0], 10, 64); ref.Number == 0 {
			return api.Revision{}, fmt.Errorf("%q is not the number of a revision (see \"hookweir config list\")", args[0])
		}
	}
	return api.GetConfig.Call(cmd.Context(), router, ref)
}

func rollbackCommand() *cobra.Command {
	var terms api.Change
	cmd := &cobra.Command{
		Use: "rollback [REVISION]", Short: "Publish an earlier revision again; by default, the one before the newest", Args: cobra.MaximumNArgs(1),
	}
	takeOverFlag(cmd, &terms)
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		current, err := getRevision(cmd, router)
		if err != nil {
			return err
		}
		if len(args) == 0 && current.Number < 2 {
			return errors.New("there is no earlier revision")
		}
		old, err := getRevision(cmd, router, cmp.Or(append(args, fmt.Sprint(current.Number-1))...))
		if err != nil {
			return err
		}
		terms.Base = &current.Number
		published, err := patiently(cmd, api.RollBackConfig, router, api.Rollback{To: old.Number, Change: terms})
		if err != nil {
			return err
		}
		printDiff(cmd, current, fmt.Sprint("revision ", old.Number), old.Text)
		tellPublished(cmd, published)
		return nil
	})
	return cmd
}
