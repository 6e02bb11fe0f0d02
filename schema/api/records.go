package api

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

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
	Next    uint64        `json:"next"`          // the next page's From, or its To when going backward
	Last    uint64        `json:"last"`          // the number of the journal's newest record
	More    bool          `json:"more,omitzero"` // the range is not yet exhausted
	Hole    *Hole         `json:"hole,omitempty"`
	Records []schema.JSON `json:"records"` // byte for byte as in the feed; last, so that the rest can be read first
}

var errMalformed = Errorf(Unavailable, "the journal was altered: it holds a record that is not JSON")

// Encode returns the page as JSON. The records are copied as the journal has them:
// an encoder would parse each, which whoever reads the page does anyway.
func (p Page) Encode() ([]byte, error) {
	records, size := p.Records, 0
	for _, record := range records {
		if size += len(record) + 1; !record.Balanced() { // it could pose as more than one record
			return nil, errMalformed
		}
	}
	p.Records = nil
	head, err := schema.ToJSON(p)
	text := append(make([]byte, 0, len(head)+size), strings.TrimSuffix(string(head), "]}")...)
	for i, record := range records {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, record...)
	}
	return append(text, "]}"...), err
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
// starts. With WaitMs it goes on for new records until the context ends. Without
// a Limit, the next page is on its way while one is decoded and worked on.
func Pages(ctx context.Context, router Transport, q Query) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var ahead sync.WaitGroup
		defer ahead.Wait()
		defer cancel()
		request := func(q Query) func() ([]byte, error) {
			return sync.OnceValues(func() ([]byte, error) { return ReadRecords.send(ctx, router, q) })
		}
		for q, reply := q, request(q); ; {
			answer, err := reply()
			head, _, _ := bytes.Cut(answer, []byte(`,"records":`))
			page, err := ReadRecords.decode(append(slices.Clip(head), '}'), err)
			more := err == nil && (page.More || q.WaitMs > 0)
			q = q.after(page)
			if reply = request(q); more && q.Limit == 0 {
				next := reply
				ahead.Go(func() { _, _ = next() }) // the next round reads what it returns
			}
			if err == nil && json.Unmarshal(answer, &page) != nil {
				page, err = Page{}, errMalformed
			}
			if !yield(page, err) || err != nil || !more {
				return
			}
		}
	}
}

// after returns the query for what follows a page.
func (q Query) after(page Page) Query {
	if q.Backward {
		q.To = page.Next
		return q
	}
	if q.From = page.Next; q.To == 0 && q.WaitMs <= 0 {
		q.To = page.Last
	}
	return q
}
