// Package cli is the hookweir command, with a file for each group of commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/cmd/internal/version"
	"github.com/hookweir/hookweir/schema/bus"
)

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// Main runs the command that os.Args names, and returns the exit status.
func Main() int {
	steadyHeap()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	err := root().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "hookweir:", term.SafeLines(err.Error()))
	}
	return 1
}

func root() *cobra.Command {
	root := &cobra.Command{
		Use:           "hookweir",
		Short:         "Route the lifecycle events of AI agents to hooks, and keep a record that can be proved",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %q)", err, cmd.CommandPath()+" --help")
	})
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run:", append(demoCommands(), serveCommand(), consoleCommand(), emitCommand())},
		{"Policy:", append(configCommands(), approvalsCommand())},
		{"Agents:", slices.Concat(harnessCommands(), mcpCommands())},
		{"Records:", slices.Concat([]*cobra.Command{tailCommand(), replayCommand()}, observerCommands(), auditCommands())},
		{"Access:", keyCommands()},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(versionCommand())
	return root
}

// group returns a command that only holds others, and refuses an unknown one.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// connected returns a RunE that calls run with a connection to the router.
func connected(run func(cmd *cobra.Command, args []string, router *bus.Conn) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		address, err := bus.Locate(bus.AdminURLFile)
		if err != nil {
			return err
		}
		router, err := bus.Dial(address, nil)
		if err != nil {
			return err
		}
		defer router.Close()
		return run(cmd, args, router)
	}
}

// jsonFlag adds the flag with which a list prints JSON Lines.
func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON Lines")
}

// tell prints a summary or a hint, apart from the command's output.
func tell(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), term.SafeLines(fmt.Sprintf(format, args...)))
}
