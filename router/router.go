// Package router answers agents' events: it admits an event, has the chain
// decide it within the caller's deadline, and replies once the record is synced.
package router

import (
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
