package proof

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Options say what a check may rely on, besides what it checks.
type Options struct {
	Keys        []string     // the public keys to trust; with none, the log's own are taken
	Checkpoints []Checkpoint // kept elsewhere; the log must still hold what they were made of
	Progress    func(done, total uint64)
}

func (o Options) progress(done, total uint64) {
	if o.Progress != nil {
		o.Progress(done, total)
	}
}

// Report is the result of a check.
type Report struct {
	Sound     bool     `json:"sound"`
	Origin    string   `json:"origin"`
	Key       string   `json:"key"`               // that signed the checkpoint
	Size      uint64   `json:"size"`              // of the checkpoint
	Records   uint64   `json:"records"`           // found to be as signed
	Pruned    uint64   `json:"pruned,omitzero"`   // the records up to this one are gone
	Unsigned  uint64   `json:"unsigned,omitzero"` // records after the checkpoint, which were not checked
	Revisions int      `json:"revisions,omitzero"`
	FirstBad  uint64   `json:"firstBad,omitzero"` // the number of the first record that is not as signed
	Problems  []string `json:"problems"`
	Unproved  []string `json:"unproved"` // what even a sound result does not show
}

// maxProblems keeps the report of a ruined log short.
const maxProblems = 20

func (r *Report) problem(format string, args ...any) {
	if r.Sound = false; len(r.Problems) < maxProblems {
		r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
	}
}

func (r *Report) unproved(format string, args ...any) {
	r.Unproved = append(r.Unproved, fmt.Sprintf(format, args...))
}

// span names the records from one number to another, with the verb that agrees.
func span(from, to uint64) string {
	if from == to {
		return fmt.Sprintf("record %d is", from)
	}
	return fmt.Sprintf("records %d to %d are", from, to)
}

// check is what verifying a router and verifying an export share: it rebuilds
// the tree from left to right, past the outside checkpoints, up to the log's own.
type check struct {
	Report
	head    Checkpoint
	trusted []string
	tree    Tree
	outside []Checkpoint // not yet reached, smallest first
	pruned  uint64       // the furthest that a recorded prune went
}

// newCheck checks the signatures. own are the keys that the log claims.
func newCheck(head Checkpoint, own []string, source string, o Options) *check {
	c := &check{Report: Report{Sound: true, Origin: head.Origin, Size: head.Size}, head: head, trusted: o.Keys}
	if len(o.Keys) == 0 {
		c.trusted = own
		c.unproved("that the key is the right one: it was taken from the %s itself (give --key)", source)
	}
	if len(o.Checkpoints) == 0 {
		c.unproved("that the log was not rolled back, or rewritten by a holder of the key: no outside checkpoint was given (give --checkpoint)")
	}
	var signed bool
	if _, c.Key, signed = Open(head.Note, c.trusted); !signed {
		if _, other, ok := Open(head.Note, own); ok {
			c.problem("the checkpoint is not signed by the given key, but by %s; if the key was rotated, give the new one", other)
		} else {
			c.problem("the checkpoint has no valid signature")
		}
	}
	// An outside checkpoint only adds a condition, so a former key will do for it.
	known := slices.Concat(own, o.Keys)
	for _, outside := range o.Checkpoints {
		switch _, _, signed := Open(outside.Note, known); {
		case outside.Origin != head.Origin:
			c.problem("the outside checkpoint is of the log %s, and this is %s", outside.Origin, head.Origin)
		case !signed:
			c.problem("the outside checkpoint of %d records is not signed by any key of this log", outside.Size)
		case outside.Size > head.Size:
			c.problem("the outside checkpoint covers %d records, and this %s only %d: the log was rolled back, or this is an older copy", outside.Size, source, head.Size)
		case outside.Size > 0:
			c.outside = append(c.outside, outside)
		}
	}
	slices.SortFunc(c.outside, func(a, b Checkpoint) int { return cmp.Compare(a.Size, b.Size) })
	return c
}

func (c *check) append(level int, h tlog.Hash) {
	c.tree.Append(level, h)
	for ; len(c.outside) > 0 && c.outside[0].Size <= c.tree.Size; c.outside = c.outside[1:] {
		if outside := c.outside[0]; outside.Size < c.tree.Size {
			c.problem("the export cannot be tied to the outside checkpoint of %d records: export again with --checkpoint", outside.Size)
		} else if outside.Root != c.tree.Root() {
			c.problem("the first %d records are not those of the outside checkpoint: history was rewritten", outside.Size)
		}
	}
}

// complete reports whether a tree is the one that was signed.
func (c *check) complete(t *Tree) bool { return t.Size == c.head.Size && t.Root() == c.head.Root }

func (c *check) bad(number uint64, format string, args ...any) {
	c.FirstBad = cmp.Or(c.FirstBad, number)
	c.problem(format, args...)
}

// beginsAt checks that a prune accounts for what is missing before a record.
func (c *check) beginsAt(first uint64) {
	if c.Pruned = first - 1; c.Pruned > c.pruned {
		c.FirstBad = c.pruned + 1
		c.problem("%s missing, and no signed prune accounts for that", span(c.pruned+1, c.Pruned))
	}
}
