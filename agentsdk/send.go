package agentsdk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// Send is the call for any event of the catalog; the payload's type picks it.
// It adds the context's [Scope], runs the in-process hooks, asks the router and
// waits out an approval. The error is nil only if the agent may go ahead, with
// the outcome's value if it has one.
//
// The events that gate nothing are sent even after ctx has ended, and spooled
// if no router takes them. They fail if they could not be stored, and a
// publication or deletion also with a [*HookError].
func (a *Agent) Send(ctx context.Context, payload schema.Payload) (schema.Outcome, error) {
	return a.fire(ctx, payload.EventName(), payload, nil)
}

// Prompt sends prompt.submit, and returns the prompt that the model may read.
func (a *Agent) Prompt(ctx context.Context, prompt string) (Result[string], error) {
	outcome, err := a.Send(ctx, schema.PromptSubmit{Prompt: prompt})
	return resultOf(schema.EventPromptSubmit, prompt, outcome, err)
}

// Custom sends the event custom.<name>, which is how a tool calls a hook service
// on demand, and returns the payload as the hooks left it.
func Custom[T any](ctx context.Context, a *Agent, name string, payload T) (Result[T], error) {
	event := schema.CustomEvent(name)
	text, err := schema.ToJSON(payload)
	if err != nil {
		return Result[T]{}, errorOf(event, unsendable(err))
	}
	outcome, err := a.fire(ctx, event, schema.Custom{Payload: text}, nil)
	return resultOf(event, payload, outcome, err)
}

// Needs returns the inputs that the router's hooks declare for this agent, or
// for the context's sub-agent.
func (a *Agent) Needs(ctx context.Context) (map[string]api.Need, error) {
	ctx, cancel := context.WithTimeout(ctx, a.options.Timeout)
	defer cancel()
	return api.AgentInputs.Call(ctx, a.link, api.AgentRef{Agent: a.options.Agent, SubAgent: frameOf(ctx).SubAgent})
}

// fire is Send with a name, and with hooks that follow the agent's own.
func (a *Agent) fire(ctx context.Context, name schema.Name, payload schema.Payload, more []Hook) (schema.Outcome, error) {
	if happened(name) {
		ctx = context.WithoutCancel(ctx)
	}
	var outcome schema.Outcome
	e, unstored := a.event(ctx, name, payload)
	if unstored == nil {
		outcome, unstored = a.judge(ctx, e, slices.Concat(a.options.Hooks, more))
	} else {
		outcome = unsendable(unstored)
	}
	switch {
	case !passive(name):
		outcome = a.Await(ctx, outcome)
		err := errorOf(name, outcome)
		if err != nil && ctx.Err() != nil {
			err = interrupted{err, ctx.Err()}
		}
		return outcome, err
	case unstored != nil:
		return outcome, fmt.Errorf("%s was not stored: %w", name, unstored)
	case outcome.Decision.GoesAhead():
		return outcome, nil
	case name == schema.EventAgentPublish, name == schema.EventAgentDelete:
		return outcome, &HookError{name, outcome}
	default:
		a.options.Logger.Warn("a hook denied an event that gates nothing", "event", name, "hook", outcome.Hook, "code", outcome.Code)
		return outcome, nil
	}
}

func (a *Agent) event(ctx context.Context, name schema.Name, payload schema.Payload) (*schema.Event, error) {
	e, err := schema.NewEvent(a.source(), payload)
	if err != nil {
		return nil, err
	}
	f := frameOf(ctx)
	e.Name, e.Agent, e.Session, e.Run, e.Traceparent = name, a.options.Agent, f.Session, f.Run, f.Traceparent
	if e.Traceparent == "" && a.options.Traceparent != nil {
		e.Traceparent = a.options.Traceparent(ctx)
	}
	e.Data, err = f.fill(e.Data)
	return e, err
}

// judge returns what the hooks here and at the router say. The error tells why
// an event that should be on record is neither in the journal nor in the spool.
func (a *Agent) judge(ctx context.Context, e *schema.Event, hooks []Hook) (schema.Outcome, error) {
	var here []schema.Outcome
	var report schema.Reported
	if len(hooks) > 0 {
		if err := e.Validate(); err != nil {
			return faultOf(err).Outcome(), err
		}
		e, here, report.Steps = judgeHere(ctx, hooks, e)
	}
	own := schema.Merge(here...)
	settled := own.Decision == schema.Deny
	if settled {
		report, ctx = settle(report, own), context.WithoutCancel(ctx)
	}
	if len(here) > 0 {
		e = withReport(e, report)
	}

	routed, unanswered := a.emit(ctx, e)
	spooled := unanswered != nil && routed.Decision.GoesAhead()
	missed := !spooled && (unanswered != nil || unrecorded(routed.Code))
	outcome := combine(here, routed)
	switch {
	case settled:
		outcome = own
	case missed && passive(e.Name) && !refused(routed.Code):
		outcome.Decision = schema.Allow // it stands, whatever the outage
	}
	switch {
	case refused(routed.Code):
		return outcome, errors.New(routed.Reason)
	case !missed || !settled && !happened(e.Name):
		return outcome, nil
	}
	err := a.Spool(e, outcome)
	if err != nil {
		a.options.Logger.Error("an event is on no record", "event", e.Name, "error", err)
	}
	return outcome, err
}

func passive(name schema.Name) bool {
	spec := name.Spec()
	return spec != nil && spec.Passive
}

// happened reports whether the event tells of what cannot be undone, and so
// belongs on record whatever becomes of the caller or the router.
func happened(name schema.Name) bool {
	return passive(name) || name == schema.EventToolAfter || name == schema.EventToolError || name == schema.EventRunError
}

func unsendable(err error) schema.Outcome {
	return schema.Faultf(schema.CodeInvalidEvent, "cannot be written as JSON: %v", err).Outcome()
}
