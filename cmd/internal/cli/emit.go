package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	xterm "golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema"
)

func emitCommand() *cobra.Command {
	var options agentsdk.Options
	e := &schema.Event{Source: "/hookweir/emit"}
	cmd := &cobra.Command{
		Use:   "emit EVENT",
		Short: "Send one event, with its data on standard input, and print the outcome",
		Long: "Send one event, with its data on standard input, and print the outcome.\n" +
			"It waits out an approval. The exit status is 0 to go ahead, and 1 otherwise.",
		Example:   `  echo '{"toolName":"Bash","arguments":{"command":"ls"}}' | hookweir emit tool.before`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: agentEvents(),
		RunE: func(cmd *cobra.Command, args []string) error {
			e.ID, e.Name, e.Time = schema.NewID(), schema.Name(args[0]), time.Now()
			outcome, err := emit(cmd, options, e)
			if err != nil {
				outcome = schema.FaultOf(err).Outcome()
			}
			line, err := schema.ToJSON(outcome)
			if err == nil {
				err = term.WriteJSON(cmd.OutOrStdout(), line)
			}
			if err == nil && outcome.Code != "" {
				return fmt.Errorf("%s: %s", outcome.Code, outcome.Reason)
			} else if err == nil && !outcome.Decision.GoesAhead() {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().StringVar(&options.Agent, "agent", "cli", "the agent's name")
	cmd.Flags().StringVar(&e.Session, "session", "", "the session's id")
	cmd.Flags().StringVar(&e.Run, "run", "", "the run's id")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", schema.DefaultTimeout, "how long to wait for the outcome, not counting an approval")
	return cmd
}

func emit(cmd *cobra.Command, options agentsdk.Options, e *schema.Event) (_ schema.Outcome, err error) {
	if e.Name.Spec() == nil {
		return schema.Outcome{}, schema.Faultf(schema.CodeInvalidEvent, "unknown event %q: the events are %v", e.Name, agentEvents())
	}
	if !schema.ValidToken(options.Agent) {
		return schema.Outcome{}, schema.Faultf(schema.CodeInvalidEvent, "--agent must be %s", schema.TokenRule)
	}
	if e.Data, err = readData(cmd.InOrStdin()); err != nil {
		return schema.Outcome{}, err
	}
	agent, err := agentsdk.Connect(options)
	if err != nil {
		return schema.Outcome{}, schema.Faultf(schema.CodeRouterUnreachable, "%v", err)
	}
	defer agent.Close()
	outcome := agent.Emit(cmd.Context(), e)
	if outcome.Approval != nil {
		tell(cmd, "%s\nWaiting until %s for: hookweir approvals approve %s", outcome.Reason, outcome.Approval.Expires.Local().Format(time.DateTime), outcome.Approval.ID)
		outcome = agent.Await(cmd.Context(), outcome)
	}
	return outcome, nil
}

// readData reads an event's data as an editor or a shell may have saved it. No
// input at all, as on a terminal, is an event without data.
func readData(in io.Reader) (schema.JSON, error) {
	if file, ok := in.(*os.File); ok && xterm.IsTerminal(int(file.Fd())) {
		return "{}", nil
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), schema.MaxEventSize+1))
	switch {
	case err != nil:
		return "", schema.Faultf(schema.CodeInvalidEvent, "standard input: %v", err)
	case len(text) > schema.MaxEventSize:
		return "", schema.Faultf(schema.CodeTooLarge, "standard input is too large: the limit is %d bytes", schema.MaxEventSize)
	case len(bytes.TrimSpace(text)) == 0:
		return "{}", nil
	}
	data, err := schema.ParseJSON(text)
	if err != nil {
		return "", schema.Faultf(schema.CodeInvalidEvent, "standard input: %v", err)
	}
	return data, nil
}

func agentEvents() (names []string) {
	for _, spec := range schema.Catalog() {
		if !spec.Notice {
			names = append(names, string(spec.Name))
		}
	}
	return names
}
