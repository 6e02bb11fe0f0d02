package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/cmd/internal/trial"
	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
)

const aboutTests = `The tests go through the same chain that a router uses. Rule, redact and command
hooks really run. Services and webhooks are called only with --live; otherwise
they count as having no objection, and the report names them.`

func checkCommand() *cobra.Command {
	var live, asJSON bool
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Validate a config and run its tests; needs no router",
		Long:  "Validate a config and run its tests. No router is needed.\n\n" + aboutTests,
		Args:  cobra.ExactArgs(1),
	}
	liveFlag(cmd, &live)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		d, err := readDraft(cmd, args[0])
		if err != nil {
			return err
		}
		check := func(actions node.Actions) error {
			handlers, err := actions.Prepare(d.Config)
			if err != nil {
				return refuse(cmd, err)
			}
			return d.test(cmd, handlers, asJSON)
		}
		if !live || !slices.ContainsFunc(d.Hooks, func(h config.Hook) bool { return h.Service != "" }) {
			d.warnOfSecrets(cmd)
			return check(node.Actions{Host: true, Offline: !live})
		}
		return connected(func(_ *cobra.Command, _ []string, router *bus.Conn) error {
			return check(node.Actions{Host: true, Services: router.Conn})
		})(cmd, args)
	}
	return cmd
}

func liveFlag(cmd *cobra.Command, live *bool) {
	cmd.Flags().BoolVar(live, "live", false, "let the tests call services and webhooks")
}

// draft is a config file that has been read.
type draft struct {
	*config.Config
	text  string
	hooks int // not counting self-protection
}

// readDraft reads a config file, or standard input for "-", and reports its problems.
func readDraft(cmd *cobra.Command, file string) (d draft, err error) {
	var saved []byte
	if file == "-" {
		file = ""
		saved, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), config.MaxSize+1))
	} else {
		saved, err = os.ReadFile(file)
	}
	if err == nil {
		d.text, err = config.Text(saved, file)
	}
	if err == nil {
		d.Config, err = config.Parse([]byte(d.text), file)
	}
	if err != nil {
		return d, refuse(cmd, err)
	}
	for _, warning := range d.Warnings {
		tell(cmd, "warning: %s", warning)
	}
	d.hooks = len(d.Hooks)
	dataDir, _ := bus.DataDir() // without a home directory, there is none to protect
	return d, node.Protect(d.Config, dataDir, file)
}

// refuse prints a config's problems as a compiler would, one a line.
func refuse(cmd *cobra.Command, err error) error {
	problems, ok := errors.AsType[config.Problems](err)
	if !ok {
		return err
	}
	tell(cmd, "%s", problems)
	return fmt.Errorf("the config has %s", countOf(len(problems), "error"))
}

func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// warnOfSecrets does not refuse, since the router's environment is not this one.
func (d draft) warnOfSecrets(cmd *cobra.Command) {
	warned := map[string]bool{}
	warn := func(webhook *config.HTTP) {
		if webhook != nil && webhook.SecretEnv != "" && os.Getenv(webhook.SecretEnv) == "" && !warned[webhook.SecretEnv] {
			warned[webhook.SecretEnv] = true
			tell(cmd, "warning: %s is not set here; a router without it refuses this config", webhook.SecretEnv)
		}
	}
	for _, h := range d.Hooks {
		warn(h.HTTP)
	}
	for _, o := range d.Observers {
		warn(o.HTTP)
	}
}

// test runs the draft's tests and reports on them. It fails if one does.
func (d draft) test(cmd *cobra.Command, handlers chain.Actions, asJSON bool) error {
	results, err := trial.Run(cmd.Context(), d.Config, handlers)
	if err != nil {
		return err
	}
	tally := map[trial.Status]int{}
	for _, result := range results {
		if tally[result.Status]++; !asJSON {
			d.printResult(cmd.OutOrStdout(), result)
		}
	}
	if asJSON {
		if err := term.List(cmd.OutOrStdout(), true, results, nil, nil); err != nil {
			return err
		}
	}
	summary := "no tests"
	if len(results) > 0 {
		summary = countOf(tally[trial.Passed], "test") + " passed"
	}
	for _, status := range []trial.Status{trial.Skipped, trial.Failed} {
		if tally[status] > 0 {
			summary += fmt.Sprintf(", %d %s", tally[status], status)
		}
	}
	tell(cmd, "%s, %s; %s.", countOf(d.hooks, "hook"), countOf(len(d.Observers), "observer"), summary)
	if tally[trial.Failed] > 0 {
		return errReported
	}
	return nil
}

func (d draft) printResult(out io.Writer, result trial.Result) {
	label := map[trial.Status]term.Cell{
		trial.Passed: {Text: "ok  ", Colour: term.Green}, trial.Skipped: {Text: "skip", Colour: term.Yellow}, trial.Failed: {Text: "FAIL", Colour: term.Red},
	}[result.Status]
	fmt.Fprintln(out, term.PainterFor(out).Paint(label.Colour, label.Text), term.Safe(result.Name))
	var notes []string
	for _, difference := range result.Differences {
		notes = append(notes, config.Problem{File: d.File, Line: result.Line, Message: difference}.String())
	}
	if result.Status == trial.Failed {
		outcome, _ := schema.ToJSON(result.Outcome) // the chain has checked its JSON
		notes = append(notes, "the outcome was "+string(outcome))
	}
	if len(result.NotCalled) > 0 {
		notes = append(notes, "not called, and taken to have no objection: "+strings.Join(result.NotCalled, ", "))
	}
	for _, note := range notes {
		fmt.Fprintln(out, "    ", term.Safe(term.Clip(note, 1000)))
	}
}
