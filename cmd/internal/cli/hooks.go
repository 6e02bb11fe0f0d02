package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func hooksCommand() *cobra.Command {
	var asJSON bool
	var only api.AgentRef
	cmd := &cobra.Command{Use: "hooks", Short: "List the hooks in force, the state of their services, and agents' inputs", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&only.Agent, "agent", "", "only this agent's hooks, and the inputs that it needs")
	cmd.Flags().StringVar(&only.SubAgent, "sub-agent", "", "with --agent, the inputs of this sub-agent")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		list, err := api.ListHooks.Call(cmd.Context(), router, api.None{})
		if err != nil {
			return err
		}
		newest, err := api.ListConfigs.Call(cmd.Context(), router, api.RevisionQuery{Limit: 1})
		if err != nil {
			return err
		}
		defer tellRevision(cmd, list.Revision, newest)
		if only.Agent != "" {
			list.Hooks = slices.DeleteFunc(list.Hooks, func(h api.HookStatus) bool { return !h.Agents.Match(only.Agent) })
		}
		headings := []string{"HOOK", "ACTION", "EVENTS", "AGENTS", "TOOLS", "CALLS", "DENIED", "FAILED", "STATE"}
		if err := term.List(cmd.OutOrStdout(), asJSON, list.Hooks, headings, hookRow); err != nil || asJSON {
			return err
		}
		inputs := list.Inputs()
		if only.Agent != "" {
			needs, err := api.AgentInputs.Call(cmd.Context(), router, only)
			if err != nil {
				return err
			}
			inputs = map[string]map[string]api.Need{only.Agent: needs}
		}
		return printInputs(cmd, inputs)
	})
	return cmd
}

func tellRevision(cmd *cobra.Command, running uint64, newest api.RevisionList) {
	switch {
	case len(newest.Revisions) == 0:
		tell(cmd, nothingPublished)
	case newest.Revisions[0].Number > running:
		tell(cmd, "This router still runs revision %d, and the newest is %d. If that lasts, its log says why.", running, newest.Revisions[0].Number)
	default:
		tell(cmd, "Revision %d is in force.", running)
	}
	tellFollowing(cmd, newest.Following)
}

func hookRow(h api.HookStatus) []term.Cell {
	action := strings.TrimSpace(h.Action + " " + h.Service)
	if h.Shadow {
		action += " (shadow)"
	}
	var state term.Cell
	switch {
	case h.Down:
		state = term.Cell{Text: "down", Colour: term.Red}
	case len(h.Unhandled) > 0:
		state = term.Cell{Text: "up, but no handler for " + commas(h.Unhandled), Colour: term.Yellow}
	case h.Service != "":
		state = term.Cell{Text: "up", Colour: term.Green}
	}
	return append(term.Cells(
		h.Name, action, commas(h.Events), cmp.Or(commas(h.Agents), "*"), cmp.Or(commas(h.Tools), "*"),
		fmt.Sprint(h.Calls), fmt.Sprint(h.Denials), fmt.Sprint(h.Failures),
	), state)
}

func commas[S ~string](items []S) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, ",")
}

func printInputs(cmd *cobra.Command, inputs map[string]map[string]api.Need) error {
	table, separator := term.NewTable(cmd.OutOrStdout(), "AGENTS", "INPUT", "NEED"), ""
	for _, agents := range slices.Sorted(maps.Keys(inputs)) {
		for _, name := range slices.Sorted(maps.Keys(inputs[agents])) {
			table.Add(term.Cells(agents, name, string(inputs[agents][name]))...)
			separator = "\n"
		}
	}
	fmt.Fprint(cmd.OutOrStdout(), separator)
	return table.Flush()
}
