package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func applyCommand() *cobra.Command {
	var live, dryRun bool
	var terms api.Change
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Test a config, show what changes, and publish it",
		Long:  "Test a config, show what changes, and publish it to every router.\n\n" + aboutTests,
		Args:  cobra.ExactArgs(1),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "do everything but publish")
	liveFlag(cmd, &live)
	takeOverFlag(cmd, &terms)
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		d, err := readDraft(cmd, args[0])
		if err != nil {
			return err
		}
		sent := api.Draft{Text: d.text}
		if d.File != "" {
			if sent.File, err = filepath.Abs(d.File); err != nil {
				return err
			}
		}
		findings, err := patiently(cmd, api.CheckConfig, router, sent)
		if err != nil {
			return err
		}
		if len(findings.Errors) > 0 {
			tell(cmd, "%s", strings.Join(findings.Errors, "\n"))
			return errors.New("the router cannot run this config")
		}
		// The router has what the config needs. What this machine lacks is not called.
		handlers, _ := node.Actions{Host: true, Offline: !live, Services: router.Conn}.Prepare(d.Config)
		if err := d.test(cmd, handlers, false); err != nil {
			tell(cmd, "Nothing is published.")
			return err
		}
		current, err := getRevision(cmd, router)
		if err != nil {
			return err
		}
		printDiff(cmd, current, args[0], d.text)
		if dryRun {
			tellFollowing(cmd, findings.Following)
			tell(cmd, "Dry run: nothing is published.")
			return nil
		}
		terms.Base = &current.Number
		published, err := patiently(cmd, api.PublishConfig, router, api.Publication{Draft: sent, Change: terms})
		if err != nil {
			return err
		}
		tellPublished(cmd, published)
		if findings.Following.File != "" {
			tell(cmd, "It holds until %s changes, or the router that follows it restarts.", findings.Following.File)
		}
		return nil
	})
	return cmd
}

// patiently gives a busy router the time to compile thousands of conditions.
func patiently[Request, Reply any](cmd *cobra.Command, verb api.Verb[Request, Reply], router *bus.Conn, request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Minute)
	defer cancel()
	return verb.Call(ctx, router, request)
}

func takeOverFlag(cmd *cobra.Command, terms *api.Change) {
	cmd.Flags().BoolVar(&terms.TakeOver, "take-over", false, "publish even though a router follows a file")
}

func tellPublished(cmd *cobra.Command, published api.Published) {
	if published.Unchanged {
		tell(cmd, "No change: revision %d is in force already.", published.Number)
	} else {
		tell(cmd, "Revision %d is in force.", published.Number)
	}
}

func printDiff(cmd *cobra.Command, old api.Revision, label, text string) {
	out := cmd.OutOrStdout()
	painter, colours := term.PainterFor(out), map[byte]term.Colour{'+': term.Green, '-': term.Red, '@': term.Cyan}
	for line := range strings.Lines(udiff.Unified(fmt.Sprint("revision ", old.Number), label, unixLines(old.Text), unixLines(text))) {
		fmt.Fprintln(out, painter.Paint(colours[line[0]], term.SafeLines(strings.TrimSuffix(line, "\n"))))
	}
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
