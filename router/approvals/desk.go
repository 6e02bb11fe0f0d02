// Package approvals keeps the questions that wait for a person.
//
// An approval is open, then answered, then recorded, and each move is a
// compare-and-set in a bucket that all routers watch. So the first answer wins,
// an agent hears only what is in the journal, and any router can finish what
// another began.
package approvals

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	bucket = "HOOKS_APPROVALS"
	format = 1
	// maxOpen bounds the approvals that one key can have waiting.
	maxOpen = 1000

	tryFor, tryPause = time.Second, 25 * time.Millisecond
)

// Notice records one of the router's own events.
type Notice func(context.Context, *schema.Event, schema.Outcome) error

// Desk opens, lists and settles approvals.
type Desk struct {
	js        jetstream.JetStream
	states    jetstream.KeyValue
	arguments arguments
	notice    Notice
	log       *slog.Logger

	mu    sync.Mutex
	known map[string]*entry
}

// state is an approval as it is stored. Its arguments are kept apart.
type state struct {
	Format   int                 `json:"format"`
	Question api.PendingApproval `json:"question"`
	Answer   *api.Resolution     `json:"answer,omitempty"`
	Claimed  time.Time           `json:"claimed,omitzero"` // when a router last set out to record the answer
	Recorded bool                `json:"recorded,omitzero"`

	revision uint64
}

// entry is the latest state that this router has seen.
type entry struct {
	state
	recorded chan struct{} // closed once it is
}

// New opens the desk. [Desk.Run] keeps it up to date.
func New(ctx context.Context, s *store.Store, notice Notice, log *slog.Logger) (*Desk, error) {
	states, err := s.Bucket(ctx, jetstream.KeyValueConfig{Bucket: bucket})
	if err != nil {
		return nil, err
	}
	d := &Desk{js: s.JS, states: states, arguments: arguments{s.JS}, notice: notice, log: log, known: map[string]*entry{}}
	if _, err := s.Stream(ctx, argumentsConfig); err != nil {
		return nil, err
	}
	return d, d.catchUp(ctx)
}

// Open returns the approval of an event with its final target, opening it unless
// an earlier try of the same event did. Abandon undoes the opening.
func (d *Desk) Open(ctx context.Context, e *schema.Event, ask schema.Outcome, terms config.Approval) (_ *schema.Approval, abandon func(), _ error) {
	target, now := e.Target(), time.Now().UTC()
	s := state{Format: format, Question: api.PendingApproval{
		Agent: e.Agent, Caller: e.Caller, Session: e.Session, Run: e.Run, Event: e.Name, EventID: e.ID,
		ToolName: e.Tool(), ToolCallID: e.Data.Get("toolCallId").Text(), Size: len(target),
		Hook: ask.Hook, Reason: ask.Reason, Approvers: terms.Approvers, Opened: now, Expires: now.Add(terms.Expires),
	}}
	binding := fmt.Appendf(nil, "%q %q %q %q %q %q %q %s", e.Caller, e.Agent, e.Source, e.ID, e.Name, s.Question.ToolName, terms.Approvers, target)
	s.Question.ID = fmt.Sprintf("%.12x", sha256.Sum256(binding))

	// A request to a server that has died is never answered, so each try is short.
	for limit := tryFor + time.Duration(len(target)>>20)*tryFor/4; ; limit += limit / 8 {
		try, cancel := context.WithTimeout(ctx, limit)
		approval, abandon, err := d.create(try, s, target)
		cancel()
		if err == nil || ctx.Err() != nil || !store.Passing(err) {
			return approval, abandon, err
		}
		time.Sleep(tryPause)
	}
}

func (d *Desk) create(ctx context.Context, s state, target schema.JSON) (_ *schema.Approval, abandon func(), _ error) {
	id, caller := s.Question.ID, s.Question.Caller
	for range 2 { // once more if another router is opening the same one
		if earlier, err := d.load(ctx, id); err == nil {
			return &schema.Approval{ID: id, Expires: earlier.Question.Expires}, func() {}, nil
		} else if api.ErrorOf(err).Status != api.NotFound {
			return nil, nil, err
		}
		if len(d.open(func(q api.PendingApproval) bool { return q.Caller == caller })) >= maxOpen {
			return nil, nil, schema.Faultf(schema.CodeOverloaded, "key %s already has %d approvals waiting", caller, maxOpen)
		}
		if err := d.arguments.put(ctx, id, target); err != nil {
			return nil, nil, err
		}
		if err := d.save(ctx, &s); !errors.Is(err, errChanged) {
			return &schema.Approval{ID: id, Expires: s.Question.Expires}, func() { go d.abandon(s) }, err
		}
	}
	return nil, nil, errChanged
}

func (d *Desk) abandon(s state) {
	if err := d.forget(context.Background(), s); err != nil {
		d.log.Warn("an approval that nobody waits for stays until it expires", "approval", s.Question.ID, "error", err)
	}
}

var errChanged = errors.New("the approval changed meanwhile")

// save stores the next state, or fails with errChanged if it is not the next.
func (d *Desk) save(ctx context.Context, s *state) error {
	text, err := schema.ToJSON(s)
	if err != nil {
		return err
	}
	revision, err := d.states.Update(ctx, s.Question.ID, []byte(text), s.revision)
	if store.Conflict(err) {
		return errChanged
	} else if err != nil {
		return fmt.Errorf("storing the approval: %w", err)
	}
	s.revision = revision
	d.remember(*s)
	return nil
}

func (d *Desk) load(ctx context.Context, id string) (state, error) {
	stored, err := d.states.Get(ctx, id)
	if errors.Is(err, jetstream.ErrKeyNotFound) || errors.Is(err, jetstream.ErrInvalidKey) {
		return state{}, api.Errorf(api.NotFound, "no approval %.80q is waiting", id)
	} else if err != nil {
		return state{}, err
	}
	s, err := decode(stored)
	if err != nil {
		return state{}, err
	}
	return d.remember(s).state, nil // a replica may have answered with an older one
}

func decode(stored jetstream.KeyValueEntry) (state, error) {
	s := state{revision: stored.Revision()}
	if err := schema.JSON(stored.Value()).Decode(&s); err != nil || s.Format != format {
		return s, fmt.Errorf("approval %s is not of format %d: upgrade hookweir", stored.Key(), format)
	}
	return s, nil
}

// remember returns a copy of the entry, after bringing it up to s.
func (d *Desk) remember(s state) entry {
	d.mu.Lock()
	defer d.mu.Unlock()
	e := d.known[s.Question.ID]
	if e == nil || e.Recorded && s.revision > e.revision { // the same event was asked about anew
		e = &entry{recorded: make(chan struct{})}
		d.known[s.Question.ID] = e
	}
	if s.revision > e.revision {
		if e.state = s; s.Recorded {
			close(e.recorded)
		}
	}
	return *e
}

// where returns the known approvals that pass a test.
func (d *Desk) where(test func(*state) bool) []state {
	d.mu.Lock()
	defer d.mu.Unlock()
	var found []state
	for _, e := range d.known {
		if test(&e.state) {
			found = append(found, e.state)
		}
	}
	return found
}

func (d *Desk) open(test func(api.PendingApproval) bool) []state {
	now := time.Now()
	return d.where(func(s *state) bool { return s.Answer == nil && now.Before(s.Question.Expires) && test(s.Question) })
}

// Waiting returns how many approvals are open.
func (d *Desk) Waiting() int { return len(d.open(func(api.PendingApproval) bool { return true })) }
