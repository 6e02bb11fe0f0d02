package cli

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

func exportCommand() *cobra.Command {
	var out string
	var checkpoints []string
	cmd := &cobra.Command{
		Use:   "export --out DIR",
		Short: "Write records with the proof that they are in the log",
		Long:  "Write records with the config revisions that they cite and the proof that they are in the log. With filters, the proof discloses no other record.",
		Args:  cobra.NoArgs,
	}
	filters := addFilterFlags(cmd)
	cmd.Flags().StringVar(&out, "out", "", "a new or empty `directory`, or a file that ends in .zip")
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil, "let the proof be checked against the checkpoints in this `file`; may be repeated")
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		if out == "" {
			return errors.New("say where to write with --out DIR")
		}
		q, err := filters.query()
		if err != nil {
			return err
		}
		progress := term.NewProgress(cmd.ErrOrStderr(), "Exporting")
		options := proof.Options{Progress: progress.Update}
		if options.Checkpoints, err = readCheckpoints(checkpoints); err != nil {
			return err
		}
		var manifest proof.Manifest
		err = writeArchive(out, func(to proof.Archive) (err error) {
			manifest, err = proof.Export(cmd.Context(), router, q.Filter, to, options)
			return err
		})
		if progress.Clear(); err != nil {
			return err
		}
		tell(cmd, "Exported %s and %s to %s.", countOf(int(manifest.Records), "record"), countOf(manifest.Revisions, "config revision"), out)
		if flaws := manifest.Flaws(); len(flaws) > 0 {
			return fmt.Errorf("the export is not whole: %s", strings.Join(flaws, "; "))
		}
		return nil
	})
	return cmd
}

func writeArchive(path string, write func(proof.Archive) error) error {
	if strings.HasSuffix(path, ".zip") {
		return writeNew(path, func(w io.Writer) error {
			archive := zip.NewWriter(w)
			return cmp.Or(write(archive), archive.Close())
		})
	}
	dir, err := proof.NewDirectory(path)
	if err != nil {
		return err
	}
	if err = write(dir); err == nil {
		err = dir.Close()
	}
	if err != nil {
		dir.Discard()
	}
	return err
}

func verifyCommand() *cobra.Command {
	var from string
	var keys, checkpoints []string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that no record was changed",
		Long:  "Check that no record was changed, in the router's log or in an export. The exit status is 0 only when all is sound.",
		Args:  cobra.NoArgs,
	}
	cmd.Flags().StringVar(&from, "from", "", "check this export, a `directory` or a zip, with no router")
	cmd.Flags().StringArrayVar(&keys, "key", nil, "trust only this public `key`, or those in this file; may be repeated")
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil, "also check against the checkpoints in this `file`; may be repeated")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		progress := term.NewProgress(cmd.ErrOrStderr(), "Verifying")
		options := proof.Options{Progress: progress.Update}
		if options.Keys, err = readPublicKeys(keys); err != nil {
			return fmt.Errorf("--key: %w", err)
		}
		if options.Checkpoints, err = readCheckpoints(checkpoints); err != nil {
			return err
		}
		var report proof.Report
		if cmd.Flags().Changed("from") {
			report, err = verifyExport(cmd.Context(), from, options)
		} else {
			err = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) (err error) {
				report, err = proof.Verify(cmd.Context(), router, options)
				return err
			})(cmd, args)
		}
		if progress.Clear(); err != nil {
			return err
		}
		if err := printReport(cmd.OutOrStdout(), report, asJSON); err != nil || report.Sound {
			return err
		}
		return errReported
	}
	return cmd
}

func verifyExport(ctx context.Context, path string, options proof.Options) (proof.Report, error) {
	if info, err := os.Stat(path); err != nil {
		return proof.Report{}, fmt.Errorf("--from: %w", err)
	} else if info.IsDir() {
		return proof.VerifyExport(ctx, os.DirFS(path), options)
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return proof.Report{}, fmt.Errorf("--from: %s is neither an export's directory nor its zip: %w", path, err)
	}
	defer archive.Close()
	return proof.VerifyExport(ctx, archive, options)
}

func printReport(w io.Writer, r proof.Report, asJSON bool) error {
	if asJSON {
		line, err := schema.ToJSON(r)
		return cmp.Or(err, term.WriteJSON(w, line))
	}
	var out strings.Builder
	line := func(colour term.Colour, label, format string, args ...any) {
		fmt.Fprintln(&out, term.PainterFor(w).Paint(colour, label), term.Safe(fmt.Sprintf(format, args...)))
	}
	for _, problem := range r.Problems {
		line(term.Red, "FAILED:", "%s", problem)
	}
	if r.FirstBad > 0 {
		line(term.Red, "First bad record:", "%d", r.FirstBad)
	}
	if r.Sound {
		checked := countOf(int(r.Records), "record")
		if r.Revisions > 0 {
			checked += " and " + countOf(r.Revisions, "config revision")
		}
		line(term.Green, "OK:", "%s verified, in a log of %d", checked, r.Size)
		line(term.Dim, "Signed by:", "%s", r.Key)
		if r.Pruned > 0 {
			line(term.Dim, "Pruned:", "up to record %d, as the log records", r.Pruned)
		}
	}
	if r.Unsigned > 0 {
		line(term.Yellow, "Unsigned tail:", "%s after record %d, not checked", countOf(int(r.Unsigned), "record"), r.Size)
	}
	for _, unproved := range r.Unproved {
		line(term.Yellow, "Not proved:", "%s", unproved)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// readText reads a file however an editor or a shell encoded it.
func readText(path string) (string, error) {
	saved, err := os.ReadFile(path)
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(saved)) // what does not decode does not parse
	return text, err
}

func readPublicKeys(given []string) (keys []string, _ error) {
	for _, text := range given {
		if saved, err := readText(text); err == nil {
			text = saved
		} else if !strings.Contains(text, "+") {
			return nil, fmt.Errorf("neither a public key nor a file: %w", err)
		}
		for key := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
			key = strings.TrimSpace(key)
			if err := proof.CheckKey(key); err != nil {
				return nil, err
			}
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func readCheckpoints(paths []string) (all []proof.Checkpoint, _ error) {
	for _, path := range paths {
		text, err := readText(path)
		if err != nil {
			return nil, fmt.Errorf("--checkpoint: %w", err)
		}
		checkpoints, err := proof.ReadCheckpoints(strings.NewReader(text))
		if err != nil {
			return nil, fmt.Errorf("--checkpoint: %s: %w", path, err)
		}
		all = append(all, checkpoints...)
	}
	return all, nil
}
