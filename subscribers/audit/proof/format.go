package proof

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"strconv"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/schema/api"
)

// The files of an export.
const (
	RecordsFile    = "records.jsonl"
	ConfigsFile    = "configs.jsonl"
	ProofFile      = "proof.txt"
	CheckpointFile = "checkpoint.txt"
	ManifestFile   = "manifest.json"
	SignatureFile  = "manifest.sig"
)

const exportFormat = 1

// Manifest describes an export. The router signs its digest, which fixes the
// other files too: the records by way of the proof.
type Manifest struct {
	Format    int               `json:"format"`
	Exported  time.Time         `json:"exported"`
	Filter    api.Filter        `json:"filter,omitzero"`
	Records   uint64            `json:"records"`
	Revisions int               `json:"revisions"`
	First     uint64            `json:"first"`             // the oldest record that the log still kept
	Size      uint64            `json:"size"`              // of the checkpoint
	Unsigned  uint64            `json:"unsigned,omitzero"` // records that were left out because signing had stopped
	Holes     []api.Hole        `json:"holes,omitempty"`   // damage to the journal
	Keys      []string          `json:"keys"`
	Digests   map[string]string `json:"digests"`
}

// Flaws says what the export lacks because the log was not in order.
func (m Manifest) Flaws() (flaws []string) {
	for _, hole := range m.Holes {
		flaws = append(flaws, hole.Error())
	}
	if m.Unsigned > 0 {
		flaws = append(flaws, fmt.Sprintf("signing had stopped: %s unsigned, and left out", span(m.Size+1, m.Size+m.Unsigned)))
	}
	return flaws
}

// ExportStatement returns the text that a router signs for an export. Its
// second line is no number, so it can never pass for a checkpoint.
func ExportStatement(digest, by string) string {
	return "hookweir export\nmanifest " + digest + "\nby " + by + "\n"
}

// config is a line of [ConfigsFile].
type config struct {
	api.Revision
	Record string `json:"record,omitempty"` // its config.changed, byte for byte; none if that was pruned
}

// step is a line of [ProofFile]. The steps are the whole tree, from left to right.
type step struct {
	kind stepKind
	api.Subtree
	hash tlog.Hash
}

type stepKind byte

const (
	recordStep stepKind = 'r' // the next line of the records
	configStep stepKind = 'c' // a record that only the configs hold
	hiddenStep stepKind = 'h' // records that are not disclosed
)

func (s step) appendTo(line []byte) []byte {
	line = strconv.AppendUint(append(line, byte(s.kind), ' '), s.Last, 10)
	line = strconv.AppendInt(append(line, ' '), int64(s.Level), 10)
	return append(base64.StdEncoding.AppendEncode(append(line, ' '), s.hash[:]), '\n')
}

// parseStep reads the step that follows a tree of that size.
func parseStep(line []byte, size uint64) (s step, ok bool) {
	kind, line, _ := bytes.Cut(line, []byte(" "))
	last, line, _ := bytes.Cut(line, []byte(" "))
	level, hash, _ := bytes.Cut(line, []byte(" "))
	s.Last, _ = strconv.ParseUint(string(last), 10, 62) // zero follows no tree
	height, err := strconv.ParseUint(string(level), 10, 6)
	decoded, errHash := base64.StdEncoding.AppendDecode(s.hash[:0], hash)
	if len(kind) != 1 || err != nil || errHash != nil || len(decoded) != tlog.HashSize {
		return s, false
	}
	s.kind, s.Level, s.hash = stepKind(kind[0]), int(height), tlog.Hash(decoded)
	disclosed := (s.kind == recordStep || s.kind == configStep) && s.Level == 0
	return s, (disclosed || s.kind == hiddenStep) && size%(1<<height) == 0 && s.Last == size+1<<height
}

// Archive takes the files of an export, one after another. A *zip.Writer is
// one, and so is a [Directory].
type Archive interface {
	Create(name string) (io.Writer, error)
}
