package cli

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/cmd/internal/whatif"
	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// replayAgainst is "replay --against".
func replayAgainst(cmd *cobra.Command, router *bus.Conn, q api.Query, file string, live []string, asJSON bool) error {
	d, err := readDraft(cmd, file)
	if err != nil {
		return err
	}
	// Self-protection guarded the router's own file, not the draft.
	revisions, err := api.ListConfigs.Call(cmd.Context(), router, api.RevisionQuery{Limit: 1})
	if err != nil {
		return err
	}
	dataDir, _ := bus.DataDir() // without a home directory, there is none to protect
	d.Hooks = slices.DeleteFunc(d.Hooks, func(h config.Hook) bool { return h.Name == config.SelfProtectionHook })
	if err := node.Protect(d.Config, dataDir, revisions.Following.File); err != nil {
		return err
	}

	out, progress := cmd.OutOrStdout(), term.NewProgress(cmd.ErrOrStderr(), "Trying the draft")
	table := term.NewTable(out, "SEQ", "TIME", "AGENT", "EVENT", "TOOL", "WAS", "NOW", "HOOK", "DETAIL")
	draft := whatif.Draft{Config: d.Config, Actions: node.Actions{Host: true, Services: router.Conn}.Hook, Live: live}
	summary, err := whatif.Run(cmd.Context(), router, q, draft, func(changes []whatif.Change, so whatif.Summary) error {
		defer progress.Update(so.Next, so.Last)
		progress.Clear()
		if asJSON {
			return term.List(out, true, changes, nil, nil)
		}
		for _, change := range changes {
			table.Add(changeRow(change)...)
		}
		return table.Flush()
	})
	progress.Clear()
	if err != nil {
		return err
	}

	tell(cmd, "Of %s, %d would change and %d cannot be judged.", countOf(summary.Events, "event"), summary.Changed, summary.NotJudged)
	err = term.List(cmd.ErrOrStderr(), false, summary.Counts, []string{"HOOK", "EFFECT", "EVENTS"}, func(c whatif.Count) []term.Cell {
		return term.Cells(c.Hook, c.Effect, strconv.Itoa(c.Events))
	})
	for _, hole := range summary.Holes {
		tellHole(cmd, hole)
		err = errReported
	}
	return err
}

func changeRow(c whatif.Change) []term.Cell {
	if c.Shadow {
		c.Hook += " (shadow)"
	}
	row := term.Cells(strconv.FormatUint(c.Sequence, 10), c.Time.Local().Format(time.DateTime), c.Agent, string(c.Event), term.Clip(c.Tool, 40),
		string(c.Was.Decision), string(c.Now.Decision), c.Hook, term.Clip(cmp.Or(c.Now.Reason, c.Now.Value.Text()), 80))
	row[5].Colour, row[6].Colour = term.ColourOf(c.Was.Decision), term.ColourOf(c.Now.Decision)
	return row
}
