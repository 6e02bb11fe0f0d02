package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"
	"github.com/lmittmann/tint"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/cmd/node"
)

type serveOptions struct {
	node.Options
	LogLevel slog.Level `split_words:"true" desc:"debug, info, warn or error"`
}

func serveCommand() *cobra.Command {
	options := serveOptions{Options: node.DefaultOptions()}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a router",
		Long:  "Run a router. Every flag can also be set by a variable: --feed-retention is HOOKWEIR_FEED_RETENTION.",
		Args:  cobra.NoArgs,
	}
	addFlags(cmd.Flags(), reflect.ValueOf(&options).Elem())
	envErr := envconfig.Process("hookweir", &options) // after the defaults are noted for --help, and before the flags are read
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if bad, ok := errors.AsType[*envconfig.ParseError](envErr); ok {
			return fmt.Errorf("%s: %w", bad.KeyName, bad.Err)
		}
		options.Log = newLogger(cmd.ErrOrStderr(), options.LogLevel)
		n, err := node.Start(cmd.Context(), options.Options)
		if err != nil {
			return err
		}
		if link := n.ConsoleLink(); link != "" {
			fmt.Fprintln(cmd.OutOrStdout(), "Console:", link)
		}
		<-cmd.Context().Done()
		n.Log.Info("answering the events in flight, then stopping")
		n.Stop()
		return nil
	}
	return cmd
}

// addFlags makes a flag of each field that has a description, named like its variable.
func addFlags(flags *pflag.FlagSet, options reflect.Value) {
	wordStart := regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)
	for _, field := range reflect.VisibleFields(options.Type()) {
		usage, described := field.Tag.Lookup("desc")
		if !described {
			continue
		}
		name := strings.ToLower(wordStart.ReplaceAllString(field.Name, "$1$3-$2$4"))
		switch value := options.FieldByIndex(field.Index).Addr().Interface().(type) {
		case *string:
			flags.StringVar(value, name, *value, usage)
		case *[]string:
			flags.StringSliceVar(value, name, *value, usage)
		case *bool:
			flags.BoolVar(value, name, *value, usage)
		case *int:
			flags.IntVar(value, name, *value, usage)
		case *time.Duration:
			flags.DurationVar(value, name, *value, usage)
		case *slog.Level:
			flags.TextVar(value, name, *value, usage)
		default:
			panic("no flag for the type of " + field.Name)
		}
	}
}

// newLogger writes for a person on a terminal, and JSON anywhere else.
func newLogger(w io.Writer, level slog.Level) *slog.Logger {
	if term.Width(w) == 0 {
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(tint.NewTextHandler(w, &tint.Options{Level: level, TimeFormat: time.TimeOnly, NoColor: !bool(term.PainterFor(w))}))
}
