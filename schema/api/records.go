package api

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// ReadRecords returns one page of the journal.
var ReadRecords = Verb[Query, Page]{"records.read", []Role{RoleAuditor}}

// Filter picks records. All of its parts must hold; an empty part always does.
type Filter struct {
	Agents    schema.Globs      `json:"agents,omitempty"`
	Callers   schema.Globs      `json:"callers,omitempty"`
	Events    schema.Globs      `json:"events,omitempty"`
	Sessions  []string          `json:"sessions,omitempty"`
	Tools     []string          `json:"tools,omitempty"` // exact names: a tool may be called "*"
	Decisions []schema.Decision `json:"decisions,omitempty"`
	Since     time.Time         `json:"since,omitzero"` // received at or after
	Until     time.Time         `json:"until,omitzero"` // received before
	When      string            `json:"when,omitempty"` // CEL
}

// Query asks for the records that pass a filter, within a range of numbers.
type Query struct {
	Filter
	From     uint64 `json:"from,omitzero"`     // the first number to look at; unset, the oldest that is kept
	To       uint64 `json:"to,omitzero"`       // the last number to look at; unset, the newest
	Limit    int    `json:"limit,omitzero"`    // the most records in a page
	Backward bool   `json:"backward,omitzero"` // newest first
	WaitMs   int    `json:"waitMs,omitzero"`   // wait this long for a record at From that is yet to come
}

// Page is a part of the answer to a [Query]. It may be empty though more follows.
type Page struct {
	Records []schema.JSON `json:"records"`       // byte for byte as in the feed
	Next    uint64        `json:"next"`          // the next page's From, or its To when going backward
	Last    uint64        `json:"last"`          // the number of the journal's newest record
	More    bool          `json:"more,omitzero"` // the range is not yet exhausted
	Hole    *Hole         `json:"hole,omitempty"`
}

// Hole is a range of records that the journal should hold, but does not.
// It follows the records of its page.
type Hole struct {
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
}

func (h *Hole) Error() string {
	switch {
	case h.To < h.From:
		return fmt.Sprintf("the journal is damaged: before record %d it holds a message that no router wrote", h.From)
	case h.To == h.From:
		return fmt.Sprintf("the journal is damaged: record %d is missing", h.From)
	default:
		return fmt.Sprintf("the journal is damaged: records %d to %d are missing", h.From, h.To)
	}
}

// Pages yields the answer to a query, up to the record that is newest when it
// starts. With WaitMs it goes on for new records until the context ends.
func Pages(ctx context.Context, router Transport, q Query) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		live := q.WaitMs > 0
		for {
			page, err := ReadRecords.Call(ctx, router, q)
			if !yield(page, err) || err != nil || !page.More && !live {
				return
			}
			if q.Backward {
				q.To = page.Next
				continue
			}
			q.From = page.Next
			if q.To == 0 && !live {
				q.To = page.Last
			}
		}
	}
}
