package router

import (
	"context"
	"time"

	"github.com/hookweir/hookweir/router/internal/intake"
	"github.com/hookweir/hookweir/schema"
)

const (
	// DefaultMaxQueueDelay is for [Router.LimitDelay].
	DefaultMaxQueueDelay = time.Second
	// inFlight bounds the bytes of the events that are being answered.
	inFlight = 128 << 20
	// leastInFlight events are let in however slow the disk is, since they share their syncs.
	leastInFlight = 128
	// A flood gets in before its queue shows. What has then waited this many times
	// the delay for a processor is refused after all, ahead of its deadline.
	staleAfter = 3
)

var errOverloaded = schema.Faultf(schema.CodeOverloaded, "the router is overloaded")

// LimitDelay has the router shed load while events wait longer than that for
// anything but their hooks. Call it before the first event.
func (r *Router) LimitDelay(d time.Duration) {
	r.budget.Pace = intake.Pace{Tolerated: d, Target: d, Least: leastInFlight}
}

// Submit answers a request by calling reply once, now or from another goroutine.
// Other answers wait for reply to return.
func (r *Router) Submit(req Request, reply func(Reply)) {
	if fault := r.admit(&req); fault != nil {
		reply(r.unread(req, r.shed(req, fault)))
		return
	}
	r.running.Add(1)
	x := &exchange{Router: r, req: req, reply: reply, watched: context.Background(), event: req.Event}
	r.line.Go(req.Caller.Key, x.run)
}

// Answer is [Router.Submit] for a caller that waits.
func (r *Router) Answer(req Request) Reply {
	answered := make(chan Reply, 1)
	r.Submit(req, func(reply Reply) { answered <- reply })
	return <-answered
}

// admit gives a request a place, which its exchange gives back.
func (r *Router) admit(req *Request) *schema.Fault {
	req.received = time.Now()
	if !r.budget.Take(req.Caller.Key, len(req.Body)) {
		return errOverloaded
	}
	fault := r.Quotas.Charge(req.Caller.Key, len(req.Body), req.received)
	if fault != nil {
		r.budget.Release(req.Caller.Key, len(req.Body))
	}
	return fault
}

// shed answers a request without reading it, and only counts it.
func (r *Router) shed(req Request, fault *schema.Fault) Reply {
	return r.count(req, schema.PeekID(req.Header, req.Body), fault.Outcome())
}

// Refuse records and answers a request that its transport could not deliver as
// an event. The request's body is as much as was kept of it.
func (r *Router) Refuse(req Request, fault *schema.Fault) Reply {
	if fault.Code == schema.CodeOverloaded {
		return r.unread(req, r.shed(req, fault))
	}
	if over := r.Quotas.Charge(req.Caller.Key, 0, time.Now()); over != nil {
		return r.unread(req, r.shed(req, over))
	}
	return r.unread(req, r.refuse(req, nil, fault))
}
