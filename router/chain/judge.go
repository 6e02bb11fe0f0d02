package chain

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hookweir/hookweir/router/condition"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
)

// Judgement is what the chain made of an event.
type Judgement struct {
	schema.Ruling
	Sent  *schema.Event   // the event as it came
	Final *schema.Event   // and with its last rewrite
	Asked config.Approval // the terms of the approval, with the decision ask
	// Late has a function for each shadow hook that was still running. It waits
	// for the hook, and returns its step.
	Late []func() schema.Step

	// unchecked says that the target may hold what a rewriting hook would have removed.
	unchecked bool
}

// AwaitLate waits for the shadow hooks that were still running, and fills in their steps.
func (j *Judgement) AwaitLate() {
	for _, wait := range j.Late {
		late := wait()
		j.Steps[slices.IndexFunc(j.Steps, func(step schema.Step) bool { return step.Hook == late.Hook })] = late
	}
	j.Late = nil
}

// Judge decides a valid event. Hooks have until ctx ends.
func (c *Chain) Judge(ctx context.Context, e *schema.Event) Judgement {
	return c.JudgeBy(ctx, time.Time{}, e)
}

// JudgeBy is [Chain.Judge] with a deadline for the hooks, unless it is zero.
// Unlike that of a context, it costs nothing while no hook is waited for.
func (c *Chain) JudgeBy(ctx context.Context, deadline time.Time, e *schema.Event) Judgement {
	input := condition.NewInput(e)
	var reported schema.Reported
	_ = input.Field("reported").Decode(&reported) // a valid event's does
	subAgent := input.Field("subAgent").Text()
	hooks := c.plan(e.Agent).bound(e.Name, input.Field("toolName").Text(), subAgent)
	r := &run{chain: c, deadline: deadline, hooks: hooks, subAgent: subAgent, sent: e, current: e, original: input, input: input}

	if reported.Decision != "" {
		j := r.withoutHooks(schema.Outcome{Decision: reported.Decision, Reason: reported.Reason, Hook: reported.Hook, Code: reported.Code})
		j.Reported = true
		return j
	}
	if e.Name == schema.EventSessionStart || e.Name == schema.EventRunStart {
		if fault := missingInputs(e, c.Inputs(e.Agent, subAgent)); fault != nil {
			return r.withoutHooks(fault.Outcome())
		}
	}
	r.rewrite(ctx)
	r.check(ctx)
	return r.conclude(reported)
}

// run is one event on its way through the chain.
type run struct {
	chain           *Chain
	deadline        time.Time
	hooks           []*hook
	subAgent        string
	sent, current   *schema.Event
	original, input *condition.Input // of sent and of current
	matched         []*match
	halted          bool // a rewriting hook failed
	unchecked       bool
}

// match is a hook that matched, with its place in the file.
type match struct {
	*hook
	result
	order int
}

// withoutHooks settles the event with no hook run. The record's own masking
// does all that a redact hook would have done.
func (r *run) withoutHooks(outcome schema.Outcome) Judgement {
	unchecked := slices.ContainsFunc(r.hooks, func(h *hook) bool { return h.Rewrites && !h.Shadow && h.Redact == nil })
	return Judgement{Ruling: schema.Ruling{Outcome: outcome, Revision: r.chain.Revision}, Sent: r.sent, Final: r.sent, unchecked: unchecked}
}

// rewrite runs the hooks that rewrite, one after another.
func (r *run) rewrite(ctx context.Context) {
	for order, h := range r.hooks {
		if !h.Rewrites {
			continue
		}
		m, due := r.begin(ctx, order, h)
		if due {
			m.result = h.call(ctx, r.deadline, r.current)
		}
		switch {
		case m == nil || h.Shadow:
		case m.answer.Code != "":
			// What it was to remove is still there, so no later hook may see the event.
			r.unchecked, r.halted = true, r.halted || m.counts()
		case m.answer.Value != "":
			r.current = r.current.WithTarget(m.answer.Value)
			r.input = condition.NewInput(r.current)
			for _, earlier := range r.matched[:len(r.matched)-1] {
				if earlier.answer.Decision == schema.Approve {
					earlier.answer.Decision = schema.Allow // it approved something else
				}
			}
		}
	}
}

// check runs all other hooks at once, on the final value.
func (r *run) check(ctx context.Context) {
	var waiting []*match
	for order, h := range r.hooks {
		if h.Rewrites {
			continue
		}
		if m, due := r.begin(ctx, order, h); due && h.Instant() {
			m.result = h.call(ctx, r.deadline, r.current)
		} else if due {
			waiting = append(waiting, m)
		}
	}
	if len(waiting) == 0 {
		return
	}
	var others sync.WaitGroup
	for _, m := range waiting[1:] {
		others.Go(func() { m.result = m.call(ctx, r.deadline, r.current) })
	}
	waiting[0].result = waiting[0].call(ctx, r.deadline, r.current)
	others.Wait()
}

// begin returns the hook's match, if it matches, and whether it is due to be
// called and waited for. If not, its result is already filled in.
func (r *run) begin(ctx context.Context, order int, h *hook) (m *match, due bool) {
	holds, err := h.When.Match(r.input)
	if err == nil && !holds && r.guardsOriginal(h) {
		holds, err = h.When.Match(r.original)
	}
	if err == nil && !holds {
		return nil, false
	}
	m = &match{hook: h, order: order}
	r.matched = append(r.matched, m)
	switch fault := missingInputs(r.sent, h.Inputs); {
	case r.halted:
		m.step = schema.Step{Hook: h.Name, Shadow: h.Shadow, Skipped: true}
	case fault != nil:
		if !h.Shadow {
			fault = missingInputs(r.sent, r.chain.Inputs(r.sent.Agent, r.subAgent)) // name them all at once
		}
		m.result = h.fail(fault)
		m.answer.Reason, m.step.Reason = fault.Reason, fault.Reason
	case err != nil:
		m.result = h.fail(fmt.Errorf("when: %w", err))
	case h.Shadow && !h.Instant():
		late, e := make(chan result, 1), r.current
		go func() { late <- h.call(context.WithoutCancel(ctx), time.Time{}, e) }()
		m.result = result{step: schema.Step{Hook: h.Name, Shadow: true}, late: late}
	default:
		return m, true
	}
	return m, false
}

// guardsOriginal reports whether the hook also sees the arguments as they were
// sent, so that wrapping a command does not hide it.
func (r *run) guardsOriginal(h *hook) bool {
	return r.current != r.sent && r.sent.Name == schema.EventToolBefore &&
		h.Rule != nil && (h.Rule.Decision == schema.Deny || h.Rule.Decision == schema.Ask)
}

// conclude merges the results in file order, whichever hook was faster.
func (r *run) conclude(reported schema.Reported) Judgement {
	j := Judgement{Sent: r.sent, Final: r.current, unchecked: r.unchecked, Asked: config.Approval{Expires: schema.DefaultApprovalExpiry}}
	var answers []schema.Outcome
	for _, step := range reported.Steps { // the agent's side may ask for more care, never for less
		if verdict := step.Decision.Because(step.Reason); (step.Decision == schema.Ask || step.Decision == schema.Continue) && r.sent.Name.Spec().Permits(verdict) == nil {
			answers = append(answers, verdict.From(step.Hook))
		}
	}
	slices.SortFunc(r.matched, func(a, b *match) int { return a.order - b.order })
	asked := false
	for _, m := range r.matched {
		if late := m.late; len(late) > 0 {
			m.result = <-late
		} else if late != nil {
			j.Late = append(j.Late, func() schema.Step { return (<-late).step })
		}
		j.Steps = append(j.Steps, m.step)
		if !m.counts() {
			continue
		}
		answers = append(answers, m.answer)
		// A hook of the config sets the terms, even if the agent's side asked first.
		if m.answer.Decision == schema.Ask && !asked {
			j.Asked, asked = m.Approval, true
		}
	}
	j.Outcome, j.Revision = schema.Merge(answers...), r.chain.Revision
	if j.Value != "" && (r.halted || j.Value.Equal(r.sent.Target())) {
		j.Value = ""
	}
	return j
}
