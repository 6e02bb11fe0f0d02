// Package router answers agents' events: it admits an event, has the chain
// decide it within the caller's deadline, and replies once the record is synced.
package router

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookweir/hookweir/router/approvals"
	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/internal/intake"
	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/router/quota"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	// maxTimeout bounds how long one event can hold its place.
	maxTimeout = 30 * time.Minute
	// leastJournalWait keeps a caller in a hurry from being told that a sound journal failed.
	leastJournalWait = 500 * time.Millisecond
	noticeTimeout    = 10 * time.Second
)

// Router answers events. Set Approvals and call [Router.Use] before the first.
type Router struct {
	Approvals *approvals.Desk
	Quotas    quota.Keeper // may be set before the first event
	Watcher   Watcher      // may be replaced before the first event

	journal *journal.Journal
	log     *slog.Logger
	chain   atomic.Pointer[chain.Chain]
	budget  intake.Budget
	line    intake.Line
	running sync.WaitGroup // events in flight, and the shadow hooks that outlast them
	tally   tally
}

// New returns a router that records in j.
func New(j *journal.Journal, log *slog.Logger) *Router {
	return &Router{Watcher: unwatched{}, journal: j, log: log, budget: intake.Budget{Total: inFlight}}
}

// Use puts a chain in force. Events in flight finish under the one they began with.
func (r *Router) Use(c *chain.Chain) { r.chain.Store(c) }

// Chain returns the chain in force, or nil before the first.
func (r *Router) Chain() *chain.Chain { return r.chain.Load() }

// MaxEventSize returns the size of the largest event that the NATS server has
// room for, together with its rewrite and its steps.
func (r *Router) MaxEventSize() int { return min(schema.MaxEventSize, r.journal.MaxRecord()*2/5) }

// Request is one event as it arrives, over NATS or HTTP.
type Request struct {
	Caller api.Caller
	Agent  string
	Event  schema.Name // what the subject says; empty if there is no subject
	Header map[string][]string
	Body   []byte

	received time.Time
}

// Reply is the answer to a request.
type Reply struct {
	schema.Outcome
	Body []byte // the outcome as a structured CloudEvent
}

func newReply(outcome schema.Outcome, eventID string) Reply {
	return Reply{outcome, outcome.Encode(eventID)}
}

// Drain waits for the events in flight. Stop submitting first.
func (r *Router) Drain() {
	r.running.Wait()
	r.recordCounts()
}

func (r *Router) answer(req Request, inHooks *time.Duration) (reply Reply) {
	e, fault := r.read(req)
	if e == nil {
		return r.unread(req, r.refuse(req, nil, fault))
	}
	var j chain.Judgement
	watched := r.Watcher.Begin(req, e, req.received)
	defer func() { r.answered(watched, req, e, j.Ruling, reply) }()
	if fault != nil {
		return r.refuse(req, e, fault)
	}
	hooksEnd, journalEnd := deadlines(req.received, e)
	c := r.Chain()
	hooks, cancel := context.WithDeadline(watched, hooksEnd)
	began := time.Since(req.received)
	j = c.Judge(hooks, e)
	*inHooks = time.Since(req.received) - began
	cancel()
	if j.Code == schema.CodeOverloaded && !j.Reported {
		return r.count(req, e.ID, j.Outcome)
	}

	ctx, cancel := context.WithDeadline(context.Background(), journalEnd)
	defer cancel()
	abandon := func() {}
	if j.Decision == schema.Ask && !j.Reported && (!e.OwnPrompt || len(j.Asked.Approvers) > 0) {
		var err error
		if j.Approval, abandon, err = r.Approvals.Open(ctx, j.Final, j.Outcome, j.Asked); err != nil {
			return r.count(req, e.ID, unrecorded(err))
		}
	}
	record, reply := c.Record(j, req.received).Encode(), newReply(j.Outcome, e.ID)
	if size := max(len(record), len(reply.Body)); size > r.journal.MaxRecord() {
		abandon()
		return r.refuse(req, e, schema.Faultf(schema.CodeTooLarge, "the event and its hooks' answers come to %d bytes, and the limit is %d", size, r.journal.MaxRecord()))
	}
	if err := r.journal.Append(ctx, record); err != nil {
		abandon()
		return r.count(req, e.ID, unrecorded(err))
	}
	for _, wait := range j.Late {
		r.running.Go(func() { r.recordShadow(c, e, wait()) })
	}
	return reply
}

// read returns the request's event, as far as it can be read, and what is wrong with it.
func (r *Router) read(req Request) (*schema.Event, *schema.Fault) {
	switch limit := r.MaxEventSize(); {
	case !schema.ValidToken(req.Caller.Key):
		return nil, schema.Faultf(schema.CodeInvalidEvent, "the key's name must be %s", schema.TokenRule)
	case !schema.ValidToken(req.Agent):
		return nil, schema.Faultf(schema.CodeInvalidEvent, "the agent's name must be %s", schema.TokenRule)
	case !req.Caller.MayPublishAs(req.Agent):
		return nil, schema.Faultf(schema.CodeForbidden, "key %s may not publish as agent %s", req.Caller.Key, req.Agent)
	case len(req.Body) > limit:
		return nil, schema.Faultf(schema.CodeTooLarge, "the event is too large: %d bytes, and the limit is %d", len(req.Body), limit)
	}
	e, err := schema.ReadEvent(req.Header, req.Body)
	if err != nil {
		return nil, schema.FaultOf(err)
	}
	if req.Event != "" && req.Event != e.Name {
		return e, schema.Faultf(schema.CodeInvalidEvent, "the type %.200q differs from the subject's event %.200q", e.Name.Type(), req.Event)
	}
	if err := e.Validate(); err != nil {
		return e, schema.FaultOf(err)
	}
	// These parts of a record are the router's to say.
	e.Agent, e.Caller, e.Replay = req.Agent, req.Caller.Key, false
	if e.Data.Get("outcome") != "" {
		e.Data = e.Data.With("outcome", "")
	}
	if e.Time.IsZero() {
		e.Time = req.received
	}
	return e, nil
}

// deadlines splits the caller's time, so that hooks that use all of theirs
// leave enough to sync the record and to reply.
func deadlines(received time.Time, e *schema.Event) (hooks, journal time.Time) {
	timeout := min(cmp.Or(e.Timeout, schema.DefaultTimeout), maxTimeout)
	perMiB := time.Duration(len(e.Data)>>20) * 50 * time.Millisecond
	reserve := min(min(max(timeout/8, 30*time.Millisecond), 250*time.Millisecond)+perMiB, timeout/2)
	return received.Add(timeout - reserve), received.Add(max(timeout-reserve/5, leastJournalWait))
}

// Inputs answers [api.AgentInputs].
func (r *Router) Inputs(_ context.Context, caller api.Caller, ref api.AgentRef) (map[string]api.Need, error) {
	switch {
	case !schema.ValidToken(ref.Agent):
		return nil, api.Errorf(api.Invalid, "the agent's name must be %s", schema.TokenRule)
	case caller.Role == api.RoleAgent && !caller.MayPublishAs(ref.Agent):
		return nil, api.Errorf(api.Forbidden, "key %s may not speak for agent %s", caller.Key, ref.Agent)
	}
	return r.Chain().Inputs(ref.Agent, ref.SubAgent), nil
}
