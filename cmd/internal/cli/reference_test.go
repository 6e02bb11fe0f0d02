package cli

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/kelseyhightower/envconfig"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var updateReference = flag.Bool("update", false, "rewrite docs/cli.md")

func flagsOf(cmd *cobra.Command) (flags []*pflag.Flag) {
	cmd.NonInheritedFlags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			flags = append(flags, f)
		}
	})
	return flags
}

func variableOf(f *pflag.Flag) string {
	return "HOOKWEIR_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
}

// listed returns a command and those under it, less any that only holds others.
func listed(cmd *cobra.Command) (all []*cobra.Command) {
	if cmd.Hidden {
		return nil
	}
	if !cmd.HasSubCommands() || cmd.HasAvailableLocalFlags() {
		all = append(all, cmd)
	}
	for _, sub := range cmd.Commands() {
		all = append(all, listed(sub)...)
	}
	return all
}

func TestReferencePageIsCurrent(t *testing.T) {
	type section struct {
		Title    string
		Commands []*cobra.Command
	}
	hookweir := root()
	hookweir.InitDefaultCompletionCmd()
	var sections []section
	for _, group := range append(hookweir.Groups(), &cobra.Group{Title: "Other"}) {
		s := section{Title: strings.TrimSuffix(group.Title, ":")}
		for _, cmd := range hookweir.Commands() {
			if cmd.GroupID == group.ID {
				s.Commands = append(s.Commands, listed(cmd)...)
			}
		}
		sections = append(sections, s)
	}
	layout, err := template.New("cli.md.tmpl").Funcs(template.FuncMap{
		"flags": flagsOf, "variable": variableOf, "cell": strings.NewReplacer("|", `\|`).Replace,
		"usage": func(cmd *cobra.Command) string {
			return strings.TrimPrefix(cmd.Parent().CommandPath()+" "+cmd.Use, "hookweir ")
		},
		"preset": func(f *pflag.Flag) string {
			if slices.Contains([]string{"0", "false", "[]"}, f.DefValue) {
				return ""
			}
			return f.DefValue
		},
	}).ParseFiles("testdata/cli.md.tmpl")
	require.NoError(t, err)
	var page strings.Builder
	require.NoError(t, layout.Execute(&page, map[string]any{"Groups": sections, "Serve": serveCommand()}))

	const file = "../../../docs/cli.md"
	if *updateReference {
		require.NoError(t, os.WriteFile(file, []byte(page.String()), 0o644))
	}
	saved, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, unixLines(page.String()), unixLines(string(saved)), "run: go test ./cmd/internal/cli -run Reference -update")
}

func TestReferenceNamesTheVariablesThatServeReads(t *testing.T) {
	var read strings.Builder
	require.NoError(t, envconfig.Usagef("hookweir", &serveOptions{}, &read, "{{range .}}{{usage_key .}} {{end}}"))
	named := []string{"HOOKWEIR_CALLOUT_SEED"}
	for _, f := range flagsOf(serveCommand()) {
		named = append(named, variableOf(f))
	}
	assert.ElementsMatch(t, named, strings.Fields(read.String()))
}
