package cli

import (
	"cmp"
	"errors"
	"io"
	"reflect"
	"time"

	"github.com/kelseyhightower/envconfig"
	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/router/backup"
	"github.com/hookweir/hookweir/schema/bus"
)

func backupCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a running router's records, keys and config to a file",
		Long:  "Copy a running router's records, keys and config to a new file. It holds secrets, and is private to its owner.",
		Args:  cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&out, "out", "", "the same as FILE")
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		path, err := oneFile(args, out)
		if err != nil {
			return err
		}
		progress := term.NewProgress(cmd.ErrOrStderr(), "MiB written")
		err = writeNew(path, func(w io.Writer) error {
			_, err := backup.Write(cmd.Context(), w, router, progress.Update)
			return err
		})
		if progress.Clear(); err == nil {
			tell(cmd, "Wrote %s. It holds secrets: keep it private.", path)
		}
		return err
	})
	return cmd
}

func restoreCommand() *cobra.Command {
	var from string
	options := node.DefaultOptions()
	cmd := &cobra.Command{Use: "restore FILE", Short: "Fill an empty data directory, or an empty NATS account, from a backup", Args: cobra.MaximumNArgs(1)}
	cmd.Flags().StringVar(&from, "from", "", "the same as FILE")
	cmd.Flags().StringVar(&options.Data, "data", "", "the data directory (default: hookweir in the user's data directory)")
	addFlags(cmd.Flags(), reflect.ValueOf(&options.ClusterOptions).Elem())
	envErr := envconfig.Process("hookweir", &options)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path, err := oneFile(args, from)
		if err := cmp.Or(envErr, err); err != nil {
			return err
		}
		if cmd.Flags().Changed("data") && options.NATS != "" {
			return errors.New("a backup is restored either into --data or into --nats (HOOKWEIR_NATS), not both")
		}
		saved, err := backup.Open(path)
		if err != nil {
			return err
		}
		defer saved.Close()
		progress := term.NewProgress(cmd.ErrOrStderr(), "MiB restored")
		err = node.Restore(cmd.Context(), options, saved, progress.Update)
		if progress.Clear(); err == nil {
			tell(cmd, `Restored the backup of %s. Start "hookweir serve" on it, and run "hookweir audit verify".`, saved.Made.Local().Format(time.DateTime))
		}
		return err
	}
	return cmd
}

func oneFile(args []string, flag string) (string, error) {
	if flag != "" {
		args = append(args, flag)
	}
	if len(args) != 1 {
		return "", errors.New("name one backup file")
	}
	return args[0], nil
}
