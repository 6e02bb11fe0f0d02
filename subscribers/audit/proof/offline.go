package proof

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/schema"
)

const (
	// maxLine is more than any record, and any config revision as JSON.
	maxLine = 8 * schema.MaxEventSize
	// maxSmallFile bounds the files that are read whole.
	maxSmallFile = 16 << 20
)

// VerifyExport checks an export, which may be a directory or a zip, with no
// router. An error means that the check could not be made; damage is in the report.
func VerifyExport(ctx context.Context, export fs.FS, o Options) (Report, error) {
	small := map[string]string{}
	for _, name := range []string{ManifestFile, SignatureFile, CheckpointFile} {
		err := withFile(export, name, func(file io.Reader) error {
			content, err := io.ReadAll(io.LimitReader(file, maxSmallFile))
			small[name] = string(content)
			return err
		})
		if err != nil {
			return Report{}, err
		}
	}
	if format := schema.JSON(small[ManifestFile]).Get("format"); format.Kind() == schema.Number && format != schema.JSON(fmt.Sprint(exportFormat)) {
		return Report{}, fmt.Errorf("the export has format %.20s, and this hookweir reads format %d: upgrade hookweir", format, exportFormat)
	}
	var m Manifest
	head, err := ParseCheckpoint(small[CheckpointFile])
	if err != nil {
		return changed(CheckpointFile, small[CheckpointFile]), nil //nolint:nilerr // damage belongs in the report
	}
	if schema.JSON(small[ManifestFile]).Decode(&m) != nil {
		return changed(ManifestFile, small[ManifestFile]), nil //nolint:nilerr // damage belongs in the report
	}
	v := &offline{check: newCheck(head, m.Keys, "export", o), export: export, manifest: m, options: o, changes: map[uint64]tlog.Hash{}}
	if v.Key == "" {
		return v.Report, nil
	}
	if !v.signed(small[ManifestFile], small[SignatureFile]) {
		v.problem("%s or %s was changed", ManifestFile, SignatureFile)
		return v.Report, nil
	}
	if intact, err := v.intact(); err != nil || !intact {
		return v.Report, err
	}
	if err := withFile(export, ConfigsFile, v.readConfigs); err != nil {
		return Report{}, err
	}
	err = withFile(export, ProofFile, func(proof io.Reader) error {
		return withFile(export, RecordsFile, func(records io.Reader) error { return v.walk(ctx, lines(proof), lines(records)) })
	})
	return v.Report, err
}

const rewritten = "its line endings or its encoding were changed, as an editor or git may do"

func changed(name, content string) (r Report) {
	if r.problem("%s was changed", name); strings.Contains(content, "\r") || strings.HasPrefix(content, byteOrderMark) {
		r.Problems[0] += ": " + rewritten
	}
	return r
}

const byteOrderMark = "\ufeff"

func withFile(export fs.FS, name string, read func(io.Reader) error) error {
	file, err := export.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("this is not a whole export: it has no %s", name)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

// lines scans lines with their line breaks, since every byte counts.
func lines(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 256<<10), maxLine)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n') + 1; end > 0 {
			return end, data[:end], nil
		} else if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return scanner
}

type offline struct {
	*check
	export   fs.FS
	manifest Manifest
	options  Options
	hasher   Hasher
	changes  map[uint64]tlog.Hash // the configs' records that the proof has yet to reach
}

func (v *offline) signed(manifest, signature string) bool {
	statement, _, ok := Open(signature, []string{v.Key})
	_, by, _ := strings.Cut(strings.TrimSuffix(statement, "\n"), "\nby ")
	alone := strings.Count(signature, "\n"+signatureMark) == 1
	return ok && alone && statement == ExportStatement(schema.Digest([]byte(manifest)), by)
}

// intact reports whether the files that the manifest fixes are as it says.
func (v *offline) intact() (bool, error) {
	intact := true
	for _, name := range []string{CheckpointFile, ConfigsFile, ProofFile} {
		digest := sha256.New()
		err := withFile(v.export, name, func(file io.Reader) error {
			_, err := io.Copy(digest, file)
			return err
		})
		if err != nil {
			return false, err
		}
		if digestOf(digest) != v.manifest.Digests[name] {
			intact = false
			v.problem("%s was changed", name)
		}
	}
	return intact, nil
}

func (v *offline) readConfigs(file io.Reader) error {
	configs := lines(file)
	for configs.Scan() {
		var c config
		var change schema.ConfigChanged
		switch err := schema.JSON(configs.Bytes()).Decode(&c); {
		case err != nil:
			v.problem("%s has a line that is no revision", ConfigsFile)
		case c.Record == "":
			v.unproved("that revision %d of the config is the one that was in force: the log no longer had its config.changed record", c.Number)
		case !noticeIn([]byte(c.Record), &change) || change.Revision != c.Number || change.By != c.By || change.Digest != schema.Digest([]byte(c.Text)):
			v.problem("revision %d of the config is not what the log recorded", c.Number)
		default:
			v.changes[numberOf(schema.JSON(c.Record))] = Leaf(&v.hasher, c.Record)
			v.Revisions++
		}
	}
	return configs.Err()
}

// walk rebuilds the tree from the proof, and holds the records to it as far as the first bad one.
func (v *offline) walk(ctx context.Context, proof, records *bufio.Scanner) error {
	m := v.manifest
	for proof.Scan() {
		s, ok := parseStep(proof.Bytes(), v.tree.Size)
		if !ok {
			v.problem("%s cannot be read after record %d", ProofFile, v.tree.Size)
			return nil
		}
		v.append(s.Level, s.hash)
		if h, cited := v.changes[s.Last]; cited && s.Level == 0 && h == s.hash {
			delete(v.changes, s.Last)
		}
		if s.kind == recordStep && v.FirstBad == 0 {
			v.compare(s, records)
		}
		if s.Last%1024 == 0 {
			if v.options.progress(v.Records, m.Records); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	if v.FirstBad == 0 && records.Scan() {
		line := records.Bytes()
		v.bad(numberOf(schema.JSON(line)), "line %d of %s was added, and holds %s", v.Records+1, RecordsFile, describe(line))
	}
	if err := errors.Join(proof.Err(), records.Err()); err != nil {
		return err
	}
	if !v.complete(&v.tree) || len(v.changes) > 0 {
		v.Records, v.Revisions = 0, 0
		v.problem("the proof does not add up to the signed root, so no record is proved")
	}
	for _, flaw := range m.Flaws() {
		v.problem("when the export was made, %s", flaw)
	}
	switch filter, _ := schema.ToJSON(m.Filter); { // it was decoded from JSON
	case filter != "{}":
		v.unproved("that the export is complete: it is filtered, and the log may hold other records that match %s", filter)
	case !v.Sound:
	case m.First == 0 || v.Records+m.First-1 != v.head.Size:
		v.problem("the export has no filter, but holds only %d of the log's %d records", v.Records, v.head.Size)
	default:
		v.beginsAt(m.First)
	}
	return nil
}

func (v *offline) compare(s step, records *bufio.Scanner) {
	if !records.Scan() {
		v.bad(s.Last, "record %d is missing: %s ends after line %d", s.Last, RecordsFile, v.Records)
		return
	}
	line, ended := bytes.CutSuffix(records.Bytes(), []byte("\n"))
	if Leaf(&v.hasher, line) == s.hash && ended {
		v.Records++
		v.pruned = max(v.pruned, prunedBy(line))
		return
	}
	where := fmt.Sprintf("line %d of %s", v.Records+1, RecordsFile)
	claimed, what := numberOf(schema.JSON(line)), describe(line)
	converted := bytes.HasSuffix(line, []byte("\r")) || bytes.HasPrefix(line, []byte(byteOrderMark)) || bytes.HasPrefix(line, []byte("\xff\xfe"))
	later := v.comesLater(s, records)
	switch {
	case converted:
		v.bad(s.Last, "record %d is not as signed, on %s: %s", s.Last, where, rewritten)
	case later && claimed > s.Last:
		v.bad(s.Last, "record %d is out of order: %s holds %s", s.Last, where, what)
	case later:
		v.bad(s.Last, "record %d is not in its place: %s was inserted or repeated, and holds %s", s.Last, where, what)
	case claimed > s.Last:
		v.bad(s.Last, "record %d is missing: %s holds %s", s.Last, where, what)
	default:
		v.bad(s.Last, "record %d was edited: %s is not as signed", s.Last, where)
	}
}

func (v *offline) comesLater(s step, records *bufio.Scanner) bool {
	for records.Scan() {
		if Leaf(&v.hasher, bytes.TrimSuffix(records.Bytes(), []byte("\n"))) == s.hash {
			return true
		}
	}
	return false
}

func describe(line []byte) string {
	if number := numberOf(schema.JSON(line)); number > 0 {
		return fmt.Sprintf("record %d", number)
	}
	return "no record"
}
