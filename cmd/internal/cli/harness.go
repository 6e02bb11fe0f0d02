package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/agentsdk/hook"
	"github.com/hookweir/hookweir/cmd/internal/install"
	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

func harnessCommands() []*cobra.Command {
	return []*cobra.Command{installCommand(), uninstallCommand(), importCommand(), doctorCommand(), hookCommand()}
}

func hookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:                "hook HARNESS EVENT",
		Short:              "Answer one hook call of a coding agent",
		DisableFlagParsing: true, // even a wrong flag has to be answered in the harness's dialect
		RunE: func(cmd *cobra.Command, args []string) error {
			if hook.Main(cmd.Context(), args, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()) != 0 {
				return errReported
			}
			return nil
		},
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), hook.Usage) })
	return cmd
}

func installCommand() *cobra.Command {
	var options install.Options
	cmd := settingsCommand("install", "Put a coding agent behind the router", func(s *install.Settings) (advice []string, err error) {
		switch {
		case options.Agent != "" && (!schema.ValidToken(options.Agent) || options.Agent == schema.RouterName):
			return nil, fmt.Errorf("--agent must be %s, and not %q", schema.TokenRule, schema.RouterName)
		case options.Timeout < 0:
			return nil, errors.New("--timeout is negative")
		}
		if options.Program, err = install.Program(); err != nil {
			return nil, err
		}
		// A harness that is started from a desktop does not have this shell's variables.
		if dir := os.Getenv("HOOKWEIR_DATA"); dir != "" && s.Scope == hook.User {
			if options.DataDir, err = filepath.Abs(dir); err != nil {
				return nil, err
			}
		}
		if os.Getenv("HOOKWEIR_URL") != "" {
			advice = append(advice, `HOOKWEIR_URL holds a secret, so it is not written to the file, and the agent may not inherit it: save it with "hookweir login URL".`)
		}
		return append(advice, s.Advice()...), s.Install(options)
	})
	cmd.Flags().StringVar(&options.Agent, "agent", "", "publish as this agent (default: the harness's name)")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 0, "how long the router's hooks may take (default 10s)")
	cmd.Flags().BoolVar(&options.Unattended, "unattended", false, "nobody is at the harness, so an ask waits for a hookweir approval")
	cmd.Flags().BoolVar(&options.FailOpen, "fail-open", false, "go ahead when no router is there; still recorded")
	return cmd
}

func uninstallCommand() *cobra.Command {
	return settingsCommand("uninstall", "Take hookweir out of a coding agent's settings", func(s *install.Settings) ([]string, error) {
		s.Uninstall()
		return nil, nil
	})
}

// settingsCommand returns a command that edits one settings file of a harness.
func settingsCommand(verb, short string, edit func(*install.Settings) (advice []string, err error)) *cobra.Command {
	var project, managed, dryRun bool
	cmd := &cobra.Command{
		Use:       verb + " HARNESS",
		Short:     short,
		Long:      fmt.Sprintf("%s.\n\nHARNESS is one of %s. All else in its settings file is kept.", short, strings.Join(harness.Names(), ", ")),
		ValidArgs: harness.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one harness: %s", strings.Join(harness.Names(), ", "))
			}
			h, err := harness.Find(args[0])
			if err != nil {
				return err
			}
			scope := hook.User
			if project {
				scope = hook.Project
			} else if managed {
				scope = hook.Managed
			}
			s, err := install.Open(h, scope)
			if err != nil {
				return err
			}
			advice, err := edit(s)
			if err != nil {
				return err
			}
			return saveSettings(cmd, s, dryRun, advice)
		},
	}
	cmd.Flags().BoolVar(&project, "project", false, "use the settings of the project in this directory")
	cmd.Flags().BoolVar(&managed, "managed", false, "use the settings for all users of this machine")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the change and write nothing")
	cmd.MarkFlagsMutuallyExclusive("project", "managed")
	return cmd
}

func saveSettings(cmd *cobra.Command, s *install.Settings, dryRun bool, advice []string) error {
	switch {
	case !s.Changed():
		tell(cmd, "Nothing to change in %s.", s.Path)
	case dryRun:
		diff := udiff.Unified(s.Path, s.Path, string(s.Before), string(s.After()))
		fmt.Fprint(cmd.OutOrStdout(), term.SafeLines(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(diff)))
		tell(cmd, "Dry run: nothing was written.")
		return nil
	default:
		if err := s.Save(); errors.Is(err, fs.ErrPermission) && s.Scope == hook.Managed {
			return fmt.Errorf("%w: only an administrator can change managed settings", err)
		} else if err != nil {
			return err
		}
		tell(cmd, "Updated %s.", s.Path)
	}
	for _, line := range advice {
		tell(cmd, "%s", line)
	}
	return nil
}

func importCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "import FILE",
		Short:   "Print the hooks of a Claude Code settings file as config",
		Example: "  hookweir import ~/.claude/settings.json > imported.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			imported, err := install.Import(args[0])
			if err != nil {
				return err
			}
			if _, err := cmd.OutOrStdout().Write(imported.YAML); err != nil {
				return err
			}
			for _, left := range imported.Left {
				tell(cmd, "Not imported: %s.", left)
			}
			tell(cmd, "Hooks imported: %d. They will run on the router's host, as the router's user.", imported.Count)
			tell(cmd, "Once the config is in force, remove them from %s, or they run twice.", args[0])
			tell(cmd, "A hook without a timeout now has %s.", schema.DefaultHookTimeout)
			if imported.Longest >= schema.DefaultTimeout {
				tell(cmd, `To give the slowest its time, run "hookweir install claude --timeout %s".`, imported.Longest+schema.DefaultHookTimeout)
			}
			return nil
		},
	}
}

func doctorCommand() *cobra.Command {
	var asJSON bool
	colours := map[install.Status]term.Colour{install.OK: term.Green, install.Note: term.Yellow, install.Problem: term.Red}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the router, its services and each install, with a harmless probe",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			program, err := install.Program()
			if err != nil {
				return err
			}
			findings := install.Doctor(cmd.Context(), program)
			err = term.List(cmd.OutOrStdout(), asJSON, findings, []string{"STATUS", "CHECK", "DETAIL"}, func(f install.Finding) []term.Cell {
				return append([]term.Cell{{Text: string(f.Status), Colour: colours[f.Status]}}, term.Cells(f.Check, f.Message)...)
			})
			if err == nil && slices.ContainsFunc(findings, func(f install.Finding) bool { return f.Status == install.Problem }) {
				return errReported
			}
			return err
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
