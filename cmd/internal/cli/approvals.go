package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func approvalsCommand() *cobra.Command {
	return group("approvals", "List and answer the calls that wait for a person",
		listApprovalsCommand(), showApprovalCommand(),
		answerCommand("approve", "Let a waiting call go ahead", "Approved"),
		answerCommand("reject", "Deny a waiting call", "Rejected"))
}

func listApprovalsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "list", Short: "List the calls that wait, with their final arguments", Args: cobra.NoArgs}
	jsonFlag(cmd, &asJSON)
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		waiting, err := api.ListApprovals.Call(cmd.Context(), router, api.None{})
		if err != nil {
			return err
		}
		if len(waiting) == 0 {
			tell(cmd, "Nothing waits for approval.")
		}
		return printApprovals(cmd, asJSON, waiting...)
	})
	return cmd
}

func showApprovalCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "show ID", Short: "Show one waiting call, however large its arguments", Args: cobra.ExactArgs(1)}
	jsonFlag(cmd, &asJSON)
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		approval, err := api.ShowApproval.Call(cmd.Context(), router, api.ApprovalRef{ID: args[0]})
		if err != nil {
			return err
		}
		return printApprovals(cmd, asJSON, approval)
	})
	return cmd
}

// printApprovals never shortens arguments: the part that was cut could be the one that matters.
func printApprovals(cmd *cobra.Command, asJSON bool, approvals ...api.PendingApproval) error {
	headings := []string{"ID", "LEFT", "AGENT", "CALLER", "TOOL", "HOOK", "REASON", "ARGUMENTS"}
	return term.List(cmd.OutOrStdout(), asJSON, approvals, headings, func(a api.PendingApproval) []term.Cell {
		arguments := string(a.Arguments)
		if len(arguments) < a.Size {
			arguments = fmt.Sprintf("(%d bytes: see hookweir approvals show %s)", a.Size, a.ID)
		}
		left := time.Until(a.Expires).Round(time.Second).String()
		return term.Cells(a.ID, left, a.Agent, a.Caller, cmp.Or(a.ToolName, string(a.Event)), a.Hook, term.Clip(a.Reason, 80), arguments)
	})
}

func answerCommand(verb, short, done string) *cobra.Command {
	answer := api.ApprovalAnswer{Approve: verb == "approve", Via: "cli"}
	cmd := &cobra.Command{Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1)}
	cmd.Flags().StringVar(&answer.Note, "note", "", "a note for the record and for the agent")
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		answer.ID = args[0]
		if _, err := api.AnswerApproval.Call(cmd.Context(), router, answer); err != nil {
			return err
		}
		tell(cmd, "%s %s.", done, answer.ID)
		return nil
	})
	return cmd
}
