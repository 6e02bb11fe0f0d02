package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/router/records"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers/audit"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

func auditCommands() []*cobra.Command {
	return []*cobra.Command{
		group("audit", "Prove what the records say, export them, and prune them",
			auditKeyCommand(), checkpointCommand(), exportCommand(), verifyCommand(), pruneCommand()),
		backupCommand(), restoreCommand(),
	}
}

func auditKeyCommand() *cobra.Command {
	var all, rotate bool
	var newFile string
	cmd := &cobra.Command{Use: "key", Short: "Print the public key that signs checkpoints", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&all, "all", false, "print every key that the log has had, oldest first")
	cmd.Flags().BoolVar(&rotate, "rotate", false, "replace the key with a new one, and print that")
	cmd.Flags().StringVar(&newFile, "new", "", "write a private key for serve --signing-key to this `file`; needs no router")
	cmd.MarkFlagsMutuallyExclusive("all", "rotate", "new")
	ask := connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		if rotate {
			if _, err := api.RotateSigningKey.Call(cmd.Context(), router, api.None{}); err != nil {
				return err
			}
		}
		state, err := api.GetCheckpoint.Call(cmd.Context(), router, api.CheckpointQuery{})
		for i, key := range state.Keys {
			if all || i == len(state.Keys)-1 {
				fmt.Fprintln(cmd.OutOrStdout(), term.Safe(key))
			}
		}
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if newFile == "" {
			return ask(cmd, args)
		}
		return writeSigningKey(cmd, newFile)
	}
	return cmd
}

func writeSigningKey(cmd *cobra.Command, path string) error {
	private, err := audit.GenerateKey("")
	if err != nil {
		return err
	}
	key, err := audit.ParseKey(private)
	if err != nil {
		return err
	}
	err = writeNew(path, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, private)
		return err
	})
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), key.Public)
	}
	return err
}

func checkpointCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "checkpoint",
		Short: "Print a signed checkpoint of every record so far",
		Long:  "Print a signed checkpoint of every record so far. Keep it out of the router's reach: with it, verify --checkpoint finds a rollback or a rewritten history.",
		Args:  cobra.NoArgs,
		RunE: connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
			checkpoint, state, err := proof.Latest(cmd.Context(), router)
			if err != nil {
				return err
			}
			fmt.Fprint(cmd.OutOrStdout(), term.SafeLines(checkpoint.Note))
			return proof.Stalled(checkpoint, state)
		}),
	}
}

func pruneCommand() *cobra.Command {
	var before string
	var prune api.Prune
	cmd := &cobra.Command{Use: "prune --before TIME", Short: "Remove the oldest records for good, and record that", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&before, "before", "", "remove what was stored before this time: 400d, 2027-01-31 or 2027-01-31T09:00:00Z")
	cmd.Flags().BoolVar(&prune.DryRun, "dry-run", false, "only say how many records would go")
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) (err error) {
		if prune.Before, err = records.ParseSince(before, time.Now()); err != nil {
			return fmt.Errorf("--before: %w", err)
		}
		if prune.Before.IsZero() {
			return errors.New("say what to remove with --before, such as --before 400d")
		}
		pruned, err := api.PruneJournal.Call(cmd.Context(), router, prune)
		switch {
		case err != nil:
			return err
		case pruned.Removed == 0:
			tell(cmd, "No record is older than %s.", prune.Before.Format(time.RFC3339))
		case prune.DryRun:
			tell(cmd, "This would remove %s, and keep those from record %d on.", countOf(int(pruned.Removed), "record"), pruned.First)
		default:
			tell(cmd, "Removed %s. The journal now begins with record %d.", countOf(int(pruned.Removed), "record"), pruned.First)
		}
		return nil
	})
	return cmd
}

// writeNew writes a private file, which appears only when it is whole and on disk.
func writeNew(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists: choose a new file", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil { // or the error would name the draft
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".part-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return atomic.ReplaceFile(draft.Name(), path)
}
