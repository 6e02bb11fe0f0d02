package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/demo"
	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func demoCommands() []*cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted agent at work behind a real router",
		Long:  "Run a bank-support agent, its hook services and an observer on a real router. It uses free ports and a temporary directory, and leaves nothing behind.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), cmd.OutOrStdout(), once) },
	}
	cmd.Flags().BoolVar(&once, "once", false, "stop when the story is told")
	return []*cobra.Command{cmd}
}

func runDemo(ctx context.Context, out io.Writer, once bool) error {
	dir, err := os.MkdirTemp("", "hookweir-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	options := node.Scratch(filepath.Join(dir, "data"))
	options.Config = filepath.Join(dir, "hookweir.yaml")
	if err := os.WriteFile(options.Config, demo.Config, 0o600); err != nil {
		return err
	}
	n, err := node.Start(ctx, options)
	if err != nil {
		return err
	}
	defer n.Stop()

	fmt.Fprintln(out, "A bank's support agent runs behind a real router. Only its model and its people are scripted.")
	stage := demo.Stage{AgentURL: n.AgentURL, AdminURL: n.AdminURL, SpoolDir: filepath.Join(dir, "spool"), Out: out}
	return stage.Play(ctx, func(ctx context.Context) error {
		if err := replayDemo(ctx, out, n); err != nil || once {
			return err
		}
		invite(out, n)
		<-ctx.Done()
		return nil
	})
}

func replayDemo(ctx context.Context, out io.Writer, n *node.Node) error {
	router, err := bus.Dial(bus.Address{URL: n.AdminURL}, nil)
	if err != nil {
		return err
	}
	defer router.Close()
	fmt.Fprintf(out, "\n%s\n", term.PainterFor(out).Paint(term.Bold, "Each answer was on disk before the agent heard it. The replay, less the model calls"))
	events := schema.Globs{"agent.*", "session.*", "run.*", "tool.*", "approval.*"}
	write := recordWriter(out, false)
	for page, err := range api.Pages(ctx, router, api.Query{Filter: api.Filter{Events: events}}) {
		if err == nil {
			err = write(page.Records)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// invite says how to reach the demo's router.
func invite(out io.Writer, n *node.Node) {
	program := "hookweir"
	if strings.Contains(os.Args[0], "go-build") {
		program = "go run ./cmd/hookweir"
	}
	fmt.Fprintf(out, `
%s
  export HOOKWEIR_DATA=%s
  %[3]s replay --decision deny
  echo '{"toolName":"close_account"}' | %[3]s emit tool.before
  %[3]s tail

HOOKWEIR_URL or a saved login, if you have one, comes before HOOKWEIR_DATA.
Edit the hooks while it runs: %[4]s
`, term.PainterFor(out).Paint(term.Bold, "The router is still up. In another terminal, try"), n.Data, program, n.Config)
	if link := n.ConsoleLink(); link != "" {
		fmt.Fprintln(out, "Console:", link)
	}
	fmt.Fprintln(out, "Press Ctrl-C to stop.")
}
