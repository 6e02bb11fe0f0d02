package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/reference"
	"github.com/hookweir/hookweir/cmd/internal/starter"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a starter config that guards a coding agent",
		Long:  `Write a starter config that guards a coding agent, to hookweir.yaml or to FILE ("-" prints it). An existing file is never overwritten.`,
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := append(args, "hookweir.yaml")[0]
			if name == "-" {
				_, err := io.WriteString(cmd.OutOrStdout(), starter.Config)
				return err
			}
			file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists already, and is left as it is; name another file", name)
			}
			if err != nil {
				return err
			}
			_, err = file.WriteString(starter.Config)
			if err = errors.Join(err, file.Close()); err == nil {
				tell(cmd, "Wrote %s. Next:\n  hookweir check %[1]s\n  hookweir serve --config %[1]s", name)
			}
			return err
		},
	}
}

func newCommand() *cobra.Command {
	var service string
	cmd := &cobra.Command{
		Use:     "new EVENT",
		Short:   "Print a starter hook service in Go",
		Example: "  hookweir new tool.before > main.go\n  go mod init my-hook && go mod tidy && go run .",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&service, "service", "my-hook", "the name by which a config binds the service")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		event, err := config.ParseEventName(args[0])
		if err != nil {
			return err
		}
		if !schema.ValidToken(service) {
			return fmt.Errorf("--service must be %s", schema.TokenRule)
		}
		source, err := starter.Service(event, service)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(source)
		}
		return err
	}
	return cmd
}

func schemaCommand() *cobra.Command {
	names := slices.Sorted(maps.Keys(reference.Schemas))
	return &cobra.Command{
		Use:       "schema [" + strings.Join(names, "|") + "]",
		Short:     "Print a JSON Schema; by default, the config's",
		ValidArgs: names,
		Args:      cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			shape, known := reference.Schemas[append(args, "config")[0]]
			if !known {
				return fmt.Errorf("unknown schema %q; expected one of: %s", args[0], strings.Join(names, ", "))
			}
			text, err := reference.Text(shape())
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
}
