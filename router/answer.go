package router

import (
	"cmp"
	"context"
	"time"

	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/internal/intake"
	"github.com/hookweir/hookweir/schema"
)

const (
	// maxTimeout bounds how long one event can hold its place.
	maxTimeout = 30 * time.Minute
	// leastJournalWait keeps a caller in a hurry from being told that a sound journal failed.
	leastJournalWait = 500 * time.Millisecond
)

// exchange is an admitted request on its way to the answer. No goroutine waits
// for its sync: the journal calls back, and every path ends in finish.
type exchange struct {
	*Router
	req   Request
	reply func(Reply)

	watched   context.Context
	event     schema.Name
	judgement chain.Judgement
	took      intake.Took
}

func (x *exchange) run() {
	if target := x.budget.Pace.Target; target > 0 && time.Since(x.req.received) > staleAfter*target {
		x.took.Lost = true
		x.finish(x.shed(x.req, errOverloaded))
		return
	}
	e, fault := x.read(x.req)
	if e != nil {
		x.watched, x.event = x.Watcher.Begin(x.req, e, x.req.received), e.Name
	}
	if fault != nil {
		x.finish(x.refuse(x.req, e, fault))
		return
	}
	hooksEnd, journalEnd := deadlines(x.req.received, e)
	c, began := x.Chain(), time.Since(x.req.received)
	x.judgement = c.JudgeBy(x.watched, hooksEnd, e)
	x.took.Away = time.Since(x.req.received) - began
	if j := &x.judgement; j.Code == schema.CodeOverloaded && !j.Reported {
		x.finish(x.count(x.req, e.ID, j.Outcome))
		return
	}
	x.record(c, e, journalEnd)
}

// record opens the approval that the judgement asks for, and answers once the record is synced.
func (x *exchange) record(c *chain.Chain, e *schema.Event, deadline time.Time) {
	j, abandon := &x.judgement, func() {}
	if j.Decision == schema.Ask && !j.Reported && (!e.OwnPrompt || len(j.Asked.Approvers) > 0) {
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		var err error
		if j.Approval, abandon, err = x.Approvals.Open(ctx, j.Final, j.Outcome, j.Asked); err != nil {
			x.finish(x.count(x.req, e.ID, unrecorded(err)))
			return
		}
	}
	record, reply := c.Record(*j, x.req.received).Encode(), newReply(j.Outcome, e.ID)
	if size, limit := max(len(record), len(reply.Body)), x.journal.MaxRecord(); size > limit {
		abandon()
		x.finish(x.refuse(x.req, e, schema.Faultf(schema.CodeTooLarge, "the event and its hooks' answers come to %d bytes, and the limit is %d", size, limit)))
		return
	}
	x.journal.Submit(record, deadline, func(err error) {
		if err != nil {
			abandon()
			x.finish(x.count(x.req, e.ID, unrecorded(err)))
			return
		}
		for _, wait := range j.Late {
			x.running.Go(func() { x.recordShadow(c, e, wait()) })
		}
		x.finish(reply)
	})
}

// finish gives back the request's place, and replies. The reply may differ from
// the ruling, if that could not be recorded.
func (x *exchange) finish(reply Reply) {
	defer x.running.Done()
	ruling := x.judgement.Ruling
	ruling.Outcome, ruling.Reported = reply.Outcome, ruling.Reported && reply.Code == ruling.Code
	x.Watcher.Answered(x.watched, Answer{ruling, x.event, x.req.received})
	now := time.Now()
	x.took.Waited = now.Sub(x.req.received) - x.took.Away
	x.budget.Finish(x.req.Caller.Key, len(x.req.Body), now, x.took)
	x.reply(reply)
}

// deadlines splits the caller's time, so that hooks that use all of theirs
// leave enough to sync the record and to reply.
func deadlines(received time.Time, e *schema.Event) (hooks, journal time.Time) {
	timeout := min(cmp.Or(e.Timeout, schema.DefaultTimeout), maxTimeout)
	perMiB := time.Duration(len(e.Data)>>20) * 50 * time.Millisecond
	reserve := min(min(max(timeout/8, 30*time.Millisecond), 250*time.Millisecond)+perMiB, timeout/2)
	return received.Add(timeout - reserve), received.Add(max(timeout-reserve/5, leastJournalWait))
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
	e.Data = e.Data.With("outcome", "")
	if e.Time.IsZero() {
		e.Time = req.received
	}
	return e, nil
}
