// Package chain decides an event under one revision of the config: which hooks
// match, in what order they run, and what the record keeps.
package chain

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/internal/intake"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/mask"
)

// hookBudget is the most bytes of events that may wait for one hook. It is a
// part of what the router admits, so a stuck hook leaves room for other events.
const hookBudget = 96 << 20

// leastCalls are let through to a hook however slow it is, and so show when it recovers.
const leastCalls = 16

// Actions returns the handler that carries out a hook's action. A handler
// returns when its context ends.
type Actions func(*config.Hook) (schema.Handler, error)

// Chain is a config that is ready to run. It is safe for concurrent use.
type Chain struct {
	Config   *config.Config
	Revision uint64

	hooks   []*hook
	plans   sync.Map // by agent
	planned atomic.Int32
}

type hook struct {
	*config.Hook
	terms  schema.Terms
	handle schema.Handler
	budget intake.Budget // by key

	calls, denials, failures, micros atomic.Uint64
}

// New makes the handlers of a config's hooks.
func New(cfg *config.Config, revision uint64, actions Actions) (*Chain, error) {
	c := &Chain{Config: cfg, Revision: revision}
	for i := range cfg.Hooks {
		h := &cfg.Hooks[i]
		handle, err := actions(h)
		if err == nil && h.Redact != nil {
			_, err = mask.New(*h.Redact)
		}
		if err != nil {
			return nil, fmt.Errorf("hook %s: %w", h.Name, err)
		}
		c.hooks = append(c.hooks, &hook{
			Hook: h, handle: handle, terms: schema.Terms{Name: h.Name, Rewrites: h.Rewrites, MaxContinuations: h.MaxContinuations},
			budget: intake.Budget{Total: hookBudget, Pace: paceOf(h)},
		})
	}
	return c, nil
}

// paceOf keeps a hook that has fallen behind from spending all its time on calls
// that time out. Overload denies, so a hook whose failures pass is not paced.
func paceOf(h *config.Hook) intake.Pace {
	if h.SkipOnFailure {
		return intake.Pace{}
	}
	return intake.Pace{Tolerated: h.Timeout / 100, Target: h.Timeout / 3 * 2, Least: leastCalls}
}

// call runs the hook until its timeout, or an earlier deadline.
func (h *hook) call(ctx context.Context, deadline time.Time, e *schema.Event) result {
	if h.Instant() {
		return h.result(h.terms.Judge(ctx, h.handle, e))
	}
	start := time.Now()
	if !h.budget.Take(e.Caller, len(e.Data)) {
		return h.fail(schema.Faultf(schema.CodeOverloaded, "too many events wait for it"))
	}

	if own := start.Add(h.Timeout); deadline.IsZero() || own.Before(deadline) {
		deadline = own
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	deadline, _ = ctx.Deadline()
	sent := *e
	sent.Timeout = deadline.Sub(start)
	r := h.result(h.terms.Judge(ctx, h.handle, &sent))
	now := time.Now()
	h.budget.Finish(e.Caller, len(e.Data), now, intake.Took{Waited: now.Sub(start), Lost: r.answer.Code == schema.CodeHookTimeout})
	// Otherwise a caller could get past a guard by being in a hurry.
	if sent.Timeout < h.Timeout && (r.answer.Code == schema.CodeHookTimeout || ctx.Err() != nil) {
		r.step.Skipped = false
	}
	return r
}

// result is what one hook came to. It is zero for a hook that did not match.
type result struct {
	answer schema.Outcome
	step   schema.Step
	late   <-chan result // of a shadow hook that is still running
}

func (r *result) counts() bool { return r.step.Hook != "" && !r.step.Shadow && !r.step.Skipped }

func (h *hook) fail(err error) result { return h.result(h.terms.Fail(err, time.Now())) }

func (h *hook) result(answer schema.Outcome, step schema.Step) result {
	h.calls.Add(1)
	h.micros.Add(uint64(step.DurationMs * 1000))
	switch code := answer.Code; {
	case code != "":
		h.failures.Add(1)
		step.Skipped = h.SkipOnFailure && h.Redact == nil && code != schema.CodeOverloaded && code != schema.CodeMissingInputs
	case answer.Decision == schema.Deny:
		h.denials.Add(1)
	}
	step.Shadow = h.Shadow
	return result{answer: answer, step: step}
}

// Status describes each hook, in file order.
func (c *Chain) Status() []api.HookStatus {
	list := make([]api.HookStatus, len(c.hooks))
	for i, h := range c.hooks {
		calls := h.calls.Load()
		list[i] = api.HookStatus{
			Name: h.Name, Action: h.Action(), Service: h.Service, Events: h.Events, Agents: h.Agents, Tools: h.Tools,
			Inputs: h.Inputs, Shadow: h.Shadow, Rewrites: h.Rewrites,
			Calls: calls, Denials: h.denials.Load(), Failures: h.failures.Load(),
			MeanMs: float64(h.micros.Load()) / 1000 / float64(max(calls, 1)),
		}
	}
	return list
}
