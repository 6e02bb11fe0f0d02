package router

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/schema"
)

const noticeTimeout = 10 * time.Second

// Notice records an event of the router's own, made by schema.NewNotice, and
// returns once it is synced. An outcome with no decision reads as allow.
func (r *Router) Notice(ctx context.Context, e *schema.Event, outcome schema.Outcome) error {
	c := r.Chain()
	if c == nil { // before the first config, the default masking still holds
		c = &chain.Chain{Config: config.Default()}
	}
	return r.notice(ctx, c, e, schema.Ruling{Outcome: outcome})
}

func (r *Router) notice(ctx context.Context, c *chain.Chain, e *schema.Event, ruling schema.Ruling) error {
	if ruling.Revision = c.Revision; ruling.Decision == "" {
		ruling.Decision = schema.Allow
	}
	ctx, cancel := context.WithTimeout(ctx, noticeTimeout)
	defer cancel()
	return r.journal.Append(ctx, c.Mask(e, ruling, time.Now()).Encode())
}

// refuse records and answers a request that cannot be judged. e is nil if it
// could not be read.
func (r *Router) refuse(req Request, e *schema.Event, fault *schema.Fault) Reply {
	refused := schema.EventRefused{Cause: fault.Code, Size: len(req.Body), Digest: schema.Digest(req.Body)}
	if req.Event.Spec() != nil {
		refused.Event = req.Event
	}
	notice := schema.NewNotice(refused)
	if schema.ValidToken(req.Caller.Key) {
		notice.Caller = req.Caller.Key
	}
	if schema.ValidToken(req.Agent) && req.Caller.MayPublishAs(req.Agent) {
		notice.Agent = req.Agent
	}
	if e != nil {
		notice.Cause, notice.Session, notice.Run = e.ID, e.Session, e.Run
	} else {
		notice.Cause = schema.PeekID(req.Header, req.Body)
	}
	if err := r.Notice(context.Background(), notice, fault.Outcome()); err != nil {
		return r.count(req, notice.Cause, unrecorded(err))
	}
	return newReply(fault.Outcome(), notice.Cause)
}

func (r *Router) recordShadow(c *chain.Chain, e *schema.Event, step schema.Step) {
	r.Watcher.Shadowed(step)
	notice := schema.NewNotice(schema.ShadowFinished{Hook: step.Hook, Event: e.Name, ToolName: e.Tool()})
	notice.Agent, notice.Caller, notice.Session, notice.Run, notice.Cause = e.Agent, e.Caller, e.Session, e.Run, e.ID
	ruling := schema.Ruling{Outcome: schema.Outcome{Decision: step.Decision, Reason: step.Reason, Hook: step.Hook, Code: step.Code}, Steps: []schema.Step{step}}
	if err := r.notice(context.Background(), c, notice, ruling); err != nil {
		r.log.Warn("a shadow hook's verdict was not recorded", "hook", step.Hook, "error", err)
	}
}

// unrecorded returns the answer to an event that could not be stored.
func unrecorded(err error) schema.Outcome {
	if fault, ok := errors.AsType[*schema.Fault](err); ok {
		return fault.Outcome()
	}
	return schema.Faultf(schema.CodeAuditUnavailable, "the decision could not be recorded: %v", err).Outcome()
}

// countEvery is the period of the answers that are only counted.
const countEvery = time.Second

// tally counts the answers that are not recorded one by one.
type tally struct {
	mu     sync.Mutex
	counts map[tallyKey]int // nil while no recording is due
}

type tallyKey struct {
	caller string
	code   schema.Code
}

func (r *Router) count(req Request, eventID string, outcome schema.Outcome) Reply {
	key := tallyKey{req.Caller.Key, outcome.Code}
	if !schema.ValidToken(key.caller) {
		key.caller = schema.RouterName
	}
	r.addCount(key, 1)
	return newReply(outcome, eventID)
}

func (r *Router) addCount(key tallyKey, n int) {
	r.tally.mu.Lock()
	defer r.tally.mu.Unlock()
	if r.tally.counts == nil {
		r.tally.counts = map[tallyKey]int{}
		time.AfterFunc(countEvery, r.recordCounts)
	}
	r.tally.counts[key] += n
}

func (r *Router) recordCounts() {
	r.tally.mu.Lock()
	counts := r.tally.counts
	r.tally.counts = nil
	r.tally.mu.Unlock()

	for key, n := range counts {
		notice := schema.NewNotice(schema.EventRefused{Cause: key.code, Count: n})
		notice.Caller = key.caller
		err := r.Notice(context.Background(), notice, schema.Faultf(key.code, "%d events were refused", n).Outcome())
		r.log.Warn("events were refused", "code", key.code, "caller", key.caller, "count", n, "recorded", err == nil)
		if err != nil && !errors.Is(err, journal.ErrClosed) {
			r.addCount(key, n)
		}
	}
}
