package api

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// The verbs of a running observer. An observer's key may use them only for the
// observer of its own name.
var (
	// RegisterObserver makes the observer if it is new, sets its filter, and
	// says where to pull its records. Call it again after any interruption.
	RegisterObserver = Verb[Registration, Attachment]{"observers.register", []Role{RoleObserver}}
	// CheckObserver returns the records that left the feed before the observer
	// got to them, once. Call it after registering, and then every minute.
	CheckObserver = Verb[ObserverRef, *DeadLetter]{"observers.check", []Role{RoleObserver}}
	// FailRecord stores a dead letter. Acknowledge the record only afterwards.
	FailRecord = Verb[schema.ObserverFailed, None]{"observers.fail", []Role{RoleObserver}}
)

// The verbs that look after observers.
var (
	// ListObservers returns every observer, by name.
	ListObservers = Verb[None, []ObserverStatus]{"observers.list", []Role{RoleAuditor}}
	// ListDeadLetters returns a page of an observer's dead letters, oldest first.
	ListDeadLetters = Verb[DeadLetterQuery, []DeadLetter]{"observers.failed", []Role{RoleAuditor}}
	// RetryDeadLetter queues a dead letter's records, and removes it once all
	// are queued. Call it again for as long as the reply says More.
	RetryDeadLetter = Verb[DeadLetterRef, Queued]{"observers.retry", nil}
	// RedriveObserver queues one page of the journal for one observer, leaving
	// out what the observer's own filter does.
	RedriveObserver = Verb[Redrive, Queued]{"observers.redrive", nil}
	// RemoveObserver forgets an observer's place, queue and dead letters. One
	// that is running is a [Conflict].
	RemoveObserver = Verb[ObserverRef, None]{"observers.remove", nil}
)

// DefaultLookback is how long before its first registration an observer starts.
const DefaultLookback = 10 * time.Minute

// ObserverRef names an observer.
type ObserverRef struct {
	Name string `json:"name"`
}

// Interest picks an observer's records. All of its parts must hold; an empty
// part always does.
type Interest struct {
	Events []schema.Name `json:"events,omitempty"`
	Agents schema.Globs  `json:"agents,omitempty"`
	Tools  schema.Globs  `json:"tools,omitempty"` // a record without a tool passes only if Events names its event
	Note   string        `json:"note,omitempty"`  // describes what else the observer itself leaves out
}

// Validate refuses an event that no record can have.
func (i Interest) Validate() error {
	for _, event := range i.Events {
		if event.Spec() == nil {
			return fmt.Errorf("unknown event %.80q", event)
		}
	}
	return nil
}

// Match reports whether the record is of interest.
func (i Interest) Match(r *schema.Record) bool {
	if len(i.Events) > 0 && !slices.ContainsFunc(i.Events, func(n schema.Name) bool { return n.Covers(r.Name) }) {
		return false
	}
	if len(i.Tools) > 0 {
		if tool := r.Tool(); tool == "" && len(i.Events) == 0 || tool != "" && !i.Tools.Match(tool) {
			return false
		}
	}
	return i.Agents.Match(r.Agent)
}

// Registration announces an observer.
type Registration struct {
	Name string `json:"name"`
	Interest
	// Since is where a new observer starts, and from where a changed interest
	// applies. Unset, the one starts [DefaultLookback] ago and the other
	// applies from the observer's place.
	Since time.Time `json:"since,omitzero"`
}

// Attachment says where an observer pulls its records.
type Attachment struct {
	Prefix    string   `json:"prefix,omitempty"` // of the JetStream API; unset, $JS.API
	Sources   []Source `json:"sources"`
	AckWaitMs int      `json:"ackWaitMs"` // a record is sent again if nothing is heard of it for so long
}

// Source is a durable pull consumer whose messages are records, each to be
// acknowledged. It may pass records that are not of interest.
type Source struct {
	Stream   string `json:"stream"`
	Consumer string `json:"consumer"`
}

// ObserverStatus is how far an observer has come.
type ObserverStatus struct {
	Name string `json:"name"`
	Interest
	Active   bool   `json:"active"`          // an instance is asking for records
	Position uint64 `json:"position"`        // it is done with every record up to this one
	Lag      uint64 `json:"lag"`             // records in the feed that it has yet to acknowledge
	Replays  uint64 `json:"replays"`         // records that are queued to be delivered again
	Failed   uint64 `json:"failed"`          // dead letters
	Missed   uint64 `json:"missed,omitzero"` // records that left the feed unseen, and are not yet a dead letter
}

// DeadLetter points at the journal records that an observer did not handle.
type DeadLetter struct {
	schema.ObserverFailed
	Event  schema.Name `json:"event,omitempty"` // of a single record
	Agent  string      `json:"agent,omitempty"` // likewise
	Time   time.Time   `json:"time"`
	Cursor uint64      `json:"cursor,omitzero"` // its place in a list
}

// DeadLetterQuery asks for a page of dead letters. An empty page is the last.
type DeadLetterQuery struct {
	Observer string `json:"observer"`
	After    uint64 `json:"after,omitzero"` // the last Cursor of the page before
}

// DeadLetters returns every page of an observer's dead letters.
func DeadLetters(ctx context.Context, router Transport, observer string) (letters []DeadLetter, _ error) {
	for query := (DeadLetterQuery{Observer: observer}); ; query.After = letters[len(letters)-1].Cursor {
		page, err := ListDeadLetters.Call(ctx, router, query)
		if err != nil || len(page) == 0 {
			return letters, err
		}
		letters = append(letters, page...)
	}
}

// DeadLetterRef names a dead letter.
type DeadLetterRef struct {
	Observer string `json:"observer"`
	Record   uint64 `json:"record"`
	Through  uint64 `json:"through,omitzero"`
	From     uint64 `json:"from,omitzero"` // Next, of the reply before
}

// Redrive asks for past records to be delivered again to one observer.
type Redrive struct {
	Observer string `json:"observer"`
	Query    Query  `json:"query"`
}

// Queued is the progress of a redrive or a retry.
type Queued struct {
	Count int    `json:"count"`         // records queued by this request
	Next  uint64 `json:"next"`          // the next request's From
	To    uint64 `json:"to"`            // the next request's To, lest the range grow with the journal
	More  bool   `json:"more,omitzero"` // the range is not yet exhausted
	Full  bool   `json:"full,omitzero"` // the queue is full: wait before the next request
	Hole  *Hole  `json:"hole,omitempty"`
}
