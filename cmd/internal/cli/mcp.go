package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/agentsdk/mcpgate"
	"github.com/hookweir/hookweir/schema"
)

func mcpCommands() []*cobra.Command {
	var options agentsdk.Options
	var server, session string
	var inputs []string
	cmd := &cobra.Command{
		Use:   "mcp [flags] -- COMMAND [ARG...]",
		Short: "Run an MCP server with its tools behind the router",
		Long: "Run an MCP server on standard input and output, with its tools behind the router.\n" +
			"All other messages, its standard error and its exit status pass through.",
		Example: "  hookweir mcp --agent files -- npx @modelcontextprotocol/server-filesystem ~/notes",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name the server's command, as in:\n%s", cmd.Example)
			}
			if server != "" && (!schema.ValidToken(server) || strings.Contains(server, "__")) {
				return fmt.Errorf(`--server must be %s, without "__"`, schema.TokenRule)
			}
			cwd, _ := os.Getwd() // without one, paths stay relative
			scope := agentsdk.Scope{Session: cmp.Or(session, schema.NewID()), Metadata: schema.Metadata{"cwd": cwd}, TrustedInputs: schema.Inputs{}}
			for _, input := range inputs {
				name, value, ok := strings.Cut(input, "=")
				if !ok {
					return fmt.Errorf("--input %q must be NAME=VALUE", input)
				}
				scope.TrustedInputs[name] = schema.Text(value)
			}
			options.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			agent, err := agentsdk.Connect(options)
			if err != nil {
				return err
			}
			status, err := proxyMCP(agentsdk.With(cmd.Context(), scope), mcpgate.Gate{Agent: agent, Server: server}, args)
			agent.Close()
			if err == nil && status != 0 {
				os.Exit(status)
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false) // the flags after COMMAND are its own
	cmd.Flags().StringVar(&options.Agent, "agent", "mcp", "the agent's name")
	cmd.Flags().StringVar(&server, "server", "", "show hooks each tool as mcp__SERVER__TOOL, as coding agents do")
	cmd.Flags().StringVar(&session, "session", "", "the session's id (default: a new one)")
	cmd.Flags().StringArrayVar(&inputs, "input", nil, "a trusted input, as NAME=VALUE; may be repeated")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", schema.DefaultTimeout, "how long to wait for each outcome, not counting an approval")
	cmd.Flags().BoolVar(&options.FailOpen, "fail-open", false, "go ahead when no router is there; still recorded")
	return []*cobra.Command{cmd}
}

// proxyMCP runs the server until it ends, and returns its exit status.
func proxyMCP(ctx context.Context, gate mcpgate.Gate, command []string) (status int, err error) {
	// Dying of a client that left would keep the calls in flight off the record.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(strings.ToUpper(v), "HOOKWEIR_") })
	child.Stderr, child.WaitDelay = os.Stderr, 3*time.Second
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) } // and a kill after the delay
	var server mcpgate.Peer
	if server.To, err = child.StdinPipe(); err != nil {
		return 0, err
	}
	if server.From, err = child.StdoutPipe(); err != nil {
		return 0, err
	}
	if err := child.Start(); err != nil {
		return 0, fmt.Errorf("starting the server: %w", err)
	}
	if err = gate.Proxy(ctx, mcpgate.Peer{From: os.Stdin, To: os.Stdout}, server); err != nil {
		stop()
	}
	_ = server.To.Close()
	if failed := child.Wait(); child.ProcessState == nil {
		return 0, failed
	}
	if end, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && end.Signaled() {
		return 128 + int(end.Signal()), err
	}
	return child.ProcessState.ExitCode(), err
}
