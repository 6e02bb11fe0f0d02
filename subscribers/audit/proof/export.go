package proof

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// Export writes the records that pass a filter, the config revisions that they
// cite, and the proof that they are in the log. The proof can later be tied to
// any of the options' checkpoints. After an error, what was written is no export.
// A log that is not in order still gives one: see [Manifest.Flaws].
func Export(ctx context.Context, router api.Transport, filter api.Filter, to Archive, o Options) (Manifest, error) {
	head, state, err := Latest(ctx, router)
	if err != nil {
		return Manifest{}, err
	}
	// An archive takes one file at a time, so the records' hashes wait on disk for their turn.
	spool, err := os.CreateTemp("", "hookweir-export-")
	if err != nil {
		return Manifest{}, err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()

	e := &exporter{
		check: newCheck(head, state.Keys, "router", o), router: router, to: to, options: o, spool: spool,
		cited: map[uint64]uint64{}, changes: map[uint64]tlog.Hash{}, found: map[uint64]foundChange{},
		manifest: Manifest{
			Format: exportFormat, Exported: time.Now().UTC(), Filter: filter, First: state.First, Size: head.Size,
			Unsigned: state.Last - min(state.Last, head.Size), Keys: state.Keys, Digests: map[string]string{},
		},
	}
	if err := e.write(ctx, RecordsFile, e.writeRecords); err != nil {
		return Manifest{}, err
	}
	if err := unpruned(ctx, router, state.First); err != nil {
		return Manifest{}, err
	}
	for _, file := range []struct {
		name string
		fill filler
	}{{ConfigsFile, e.writeConfigs}, {ProofFile, e.writeProof}, {CheckpointFile, text(head.Note)}} {
		digest := sha256.New()
		err := e.write(ctx, file.name, file.fill, digest)
		if err != nil {
			return Manifest{}, err
		}
		e.manifest.Digests[file.name] = digestOf(digest)
	}
	return e.manifest, e.sign(ctx)
}

type exporter struct {
	*check
	router   api.Transport
	to       Archive
	options  Options
	manifest Manifest
	hasher   Hasher
	spool    *os.File             // a number and a hash for each record
	cited    map[uint64]uint64    // the first record to cite each revision
	changes  map[uint64]tlog.Hash // the config.changed records, by number

	found    map[uint64]foundChange // by revision
	searched uint64                 // where the search for them goes on
}

type foundChange struct {
	line   schema.JSON
	digest string
}

// filler writes a file. A bufio.Writer keeps its first error until it is flushed.
type filler func(context.Context, *bufio.Writer) error

func text(content string) filler {
	return func(_ context.Context, w *bufio.Writer) error {
		_, err := w.WriteString(content)
		return err
	}
}

func (e *exporter) write(ctx context.Context, name string, fill filler, also ...io.Writer) error {
	file, err := e.to.Create(name)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(io.MultiWriter(append(also, file)...), 256<<10)
	if err := fill(ctx, w); err != nil {
		return err
	}
	return w.Flush()
}

func (e *exporter) writeRecords(ctx context.Context, w *bufio.Writer) error {
	m := &e.manifest
	var hashes []byte
	previous := uint64(0)
	for page, err := range pages(ctx, e.router, api.Query{Filter: m.Filter, From: m.First, To: m.Size}) {
		if err != nil {
			return err
		}
		hashes = hashes[:0]
		for _, line := range page.Records {
			number, h := numberOf(line), Leaf(&e.hasher, line)
			if number <= previous || number > m.Size {
				return fmt.Errorf("the router sent record %d after record %d", number, previous)
			}
			previous, hashes = number, append(binary.BigEndian.AppendUint64(hashes, number), h[:]...)
			if _, err := w.Write(append(e.hasher.line(), '\n')); err != nil {
				return err
			}
			revision, _ := strconv.ParseUint(string(line.Get("data").Get("outcome").Get("revision")), 10, 64)
			if revision > 0 && e.cited[revision] == 0 {
				e.cited[revision] = number
			}
		}
		if _, err := e.spool.Write(hashes); err != nil {
			return err
		}
		if page.Hole != nil {
			m.Holes = append(m.Holes, *page.Hole)
		}
		if !page.More && page.Last < m.Size { // the journal was rolled back
			m.Holes = append(m.Holes, api.Hole{From: page.Last + 1, To: m.Size})
		}
		m.Records += uint64(len(page.Records))
		e.options.progress(max(page.Next, m.First)-m.First, m.Size+1-m.First)
	}
	return nil
}

func (e *exporter) writeConfigs(ctx context.Context, w *bufio.Writer) error {
	for _, number := range slices.Sorted(maps.Keys(e.cited)) {
		revision, err := api.GetConfig.Call(ctx, e.router, api.RevisionRef{Number: number})
		if err != nil {
			return fmt.Errorf("record %d cites revision %d of the config: %w", e.cited[number], number, err)
		}
		record, err := e.findChange(ctx, revision)
		if err != nil {
			return err
		}
		if record != "" {
			e.changes[numberOf(record)] = Leaf(&e.hasher, record)
		}
		line, err := schema.ToJSON(config{revision, string(record)})
		if err == nil {
			_, err = w.WriteString(string(line) + "\n")
		}
		if err != nil {
			return err
		}
		e.manifest.Revisions++
	}
	return nil
}

// findChange returns the record that ties a revision to the log. It lies
// between the revision's publication and its first use. Revisions are asked for
// in order, so each search goes on where the last one ended.
func (e *exporter) findChange(ctx context.Context, revision api.Revision) (schema.JSON, error) {
	const clockSlack = time.Minute
	filter := api.Filter{Events: schema.Globs{string(schema.EventConfigChanged)}, Since: revision.At.Add(-clockSlack)}
	for q := (api.Query{Filter: filter, From: e.searched, To: e.cited[revision.Number]}); e.found[revision.Number].line == "" && q.From <= q.To; q.From = e.searched {
		page, err := api.ReadRecords.Call(ctx, e.router, q)
		if err != nil {
			return "", err
		}
		for _, line := range page.Records {
			if change := new(schema.ConfigChanged); noticeIn([]byte(line), change) && e.found[change.Revision].line == "" {
				e.found[change.Revision] = foundChange{line, change.Digest}
			}
		}
		if e.searched = page.Next; !page.More {
			break
		}
	}
	change := e.found[revision.Number]
	if change.line != "" && change.digest != schema.Digest([]byte(revision.Text)) {
		return "", fmt.Errorf("revision %d of the config is not what record %d says it was", revision.Number, numberOf(change.line))
	}
	return change.line, nil
}

func (e *exporter) writeProof(ctx context.Context, w *bufio.Writer) error {
	p := &prover{exporter: e, out: w, stops: sizes(e.outside), configs: slices.Sorted(maps.Keys(e.changes))}
	hashes := bufio.NewReader(io.NewSectionReader(e.spool, 0, math.MaxInt64))
	var entry [8 + tlog.HashSize]byte
	for range e.manifest.Records {
		if _, err := io.ReadFull(hashes, entry[:]); err != nil {
			return err
		}
		if err := p.record(ctx, binary.BigEndian.Uint64(entry[:]), tlog.Hash(entry[8:])); err != nil {
			return err
		}
	}
	if err := p.finish(ctx); err != nil {
		return err
	}
	if !e.complete(&e.tree) {
		return errors.New(`the records are not those that were signed: "hookweir audit verify" names the first bad one`)
	}
	if !e.Sound {
		return errors.New(e.Problems[0])
	}
	return nil
}

func (e *exporter) sign(ctx context.Context) error {
	manifest, err := schema.ToJSON(e.manifest)
	if err != nil {
		return err
	}
	manifest += "\n"
	signature, err := api.SignExport.Call(ctx, e.router, api.ExportDigest{Digest: schema.Digest([]byte(manifest))})
	if err != nil {
		return err
	}
	if _, _, ok := Open(signature.Note, []string{e.Key}); !ok {
		return errors.New("the signing key changed during the export: try again")
	}
	if err := e.write(ctx, ManifestFile, text(string(manifest))); err != nil {
		return err
	}
	return e.write(ctx, SignatureFile, text(signature.Note))
}

// digestOf spells a hash as [schema.Digest] does.
func digestOf(h hash.Hash) string { return fmt.Sprintf("sha256:%x", h.Sum(nil)) }
