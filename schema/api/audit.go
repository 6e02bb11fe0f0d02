package api

import (
	"time"

	"github.com/hookweir/hookweir/schema"
)

// The verbs of the signed log. It is an RFC 6962 tree whose leaves are the
// records, byte for byte as in the feed.
var (
	// GetCheckpoint returns the newest checkpoint.
	GetCheckpoint = Verb[CheckpointQuery, LogState]{"audit.checkpoint", []Role{RoleAuditor}}
	// ReadLeaves returns a page of the hashes that records had when they were signed.
	ReadLeaves = Verb[LeafQuery, Leaves]{"audit.leaves", []Role{RoleAuditor}}
	// ReadSubtrees returns the hashes of up to [MaxSubtrees] subtrees. It is
	// quickest when they are in order.
	ReadSubtrees = Verb[SubtreeQuery, Subtrees]{"audit.subtrees", []Role{RoleAuditor}}
	// SignExport signs the digest of an export's manifest, with the caller's name.
	SignExport = Verb[ExportDigest, ExportSignature]{"audit.sign", []Role{RoleAuditor}}
	// RotateSigningKey replaces a key that the routers made with a new one.
	RotateSigningKey = Verb[None, SigningKey]{"audit.rotate", nil}
	// PruneJournal removes the oldest records, and records that it did.
	PruneJournal = Verb[Prune, Pruned]{"audit.prune", nil}
	// GetFeedPlan returns what a backup keeps in place of the feed.
	GetFeedPlan = Verb[None, schema.JSON]{"backup.plan", nil}
)

// CheckpointQuery asks for the newest checkpoint.
type CheckpointQuery struct {
	Wait bool `json:"wait,omitzero"` // a few seconds at most, for one that covers every record so far
}

// LogState is where the signed log stands. Only the checkpoint is signed.
type LogState struct {
	Checkpoint string   `json:"checkpoint"`        // a C2SP signed note; empty before the first
	Keys       []string `json:"keys"`              // every public key that the log has had, the current one last
	First      uint64   `json:"first"`             // the number of the oldest record that is kept
	Last       uint64   `json:"last"`              // the number of the newest record when the request came
	Trouble    string   `json:"trouble,omitempty"` // why this router cannot sign
}

// LeafQuery asks for the hashes of the records from a number on.
type LeafQuery struct {
	From uint64 `json:"from"`
}

// Leaves are the hashes of consecutive records.
type Leaves struct {
	From   uint64 `json:"from"`   // later than was asked if the hashes between are lost
	Hashes []byte `json:"hashes"` // 32 bytes each; none past the end
}

// MaxSubtrees is the most subtrees in one request.
const MaxSubtrees = 4096

// Subtree is 2^Level records, of which the last has the number Last.
type Subtree struct {
	Level int    `json:"level"`
	Last  uint64 `json:"last"`
}

// SubtreeQuery asks for the hashes of subtrees.
type SubtreeQuery struct {
	Subtrees []Subtree `json:"subtrees"`
}

// Subtrees is the answer to a [SubtreeQuery].
type Subtrees struct {
	Hashes []byte `json:"hashes"` // 32 bytes each, in the order asked
}

// ExportDigest is the [schema.Digest] of an export's manifest.
type ExportDigest struct {
	Digest string `json:"digest"`
}

// ExportSignature is a signed note that holds an [ExportDigest].
type ExportSignature struct {
	Note string `json:"note"`
}

// SigningKey is the public half of a signing key, as a note verifier key.
type SigningKey struct {
	Public string `json:"public"`
}

// Prune asks for the records stored before a time to be removed.
type Prune struct {
	Before time.Time `json:"before"`
	DryRun bool      `json:"dryRun,omitzero"`
}

// Pruned is what a prune did, or would do.
type Pruned struct {
	Removed uint64 `json:"removed"`
	First   uint64 `json:"first"` // the number of the oldest record that is kept
}
