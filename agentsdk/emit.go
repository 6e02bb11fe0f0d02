package agentsdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/agentsdk/internal/link"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
)

// Emit sends one event as it is, and always returns an outcome: a fault is a
// deny with a code. It runs no in-process hook and waits for no approval.
//
// With [Options.FailOpen], an event that reached no router is spooled and
// allowed, with the code router_unreachable.
func (a *Agent) Emit(ctx context.Context, e *schema.Event) schema.Outcome {
	outcome, _ := a.emit(ctx, e)
	return outcome
}

// emit also returns why no router answered, if none did.
func (a *Agent) emit(ctx context.Context, e *schema.Event) (schema.Outcome, error) {
	e = a.complete(e)
	outcome, err := a.send(ctx, a.options.Agent, e)
	if err == nil {
		return outcome, nil
	}
	denied := faultOf(err).Outcome()
	if !errors.Is(err, link.ErrAbsent) {
		return denied, err
	}
	if _, bad := acceptable(e); bad != nil {
		return faultOf(bad).Outcome(), bad
	}
	if !a.options.FailOpen || objects(reportOf(e)) {
		return denied, err
	}
	open := schema.Outcome{Decision: schema.Allow, Code: denied.Code, Reason: "went ahead unjudged: " + denied.Reason}
	if failed := a.Spool(e, open); failed != nil {
		denied.Reason += fmt.Sprintf("; not failing open, as that would leave no record: %v", failed)
		return denied, err
	}
	return open, err
}

// complete returns a copy of the event with the attributes that it must have.
func (a *Agent) complete(e *schema.Event) *schema.Event {
	c := *e
	if c.ID == "" {
		c.ID = schema.NewID()
	}
	if c.Source == "" {
		c.Source = a.source()
	}
	return &c
}

func (a *Agent) source() string { return "/" + a.options.Agent }

// send makes one request. An error means that there is no router's answer.
func (a *Agent) send(ctx context.Context, agent string, e *schema.Event) (outcome schema.Outcome, err error) {
	if e.Name.Spec() == nil || e.Name == schema.AnyCustom { // such a name may not even be a subject
		return outcome, e.Validate()
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(e.Timeout, a.options.Timeout))
	defer cancel()
	deadline, _ := ctx.Deadline()
	err = a.link.Do(ctx, func(conn *bus.Conn) error {
		timed := *e
		timed.Timeout = max(time.Until(deadline), time.Millisecond)
		reply, err := conn.Ask(ctx, schema.NewMessage(schema.AgentSubject(conn.Key, agent, e.Name), timed.Encode()))
		switch {
		case errors.Is(err, nats.ErrPermissionViolation):
			return schema.Faultf(schema.CodeForbidden, "the key %s may not publish as the agent %s", conn.Key, agent)
		case errors.Is(err, nats.ErrMaxPayload):
			return tooLarge(min(conn.MaxPayload(), schema.MaxEventSize))
		case err != nil:
			return err
		}
		outcome, err = schema.ParseOutcome(reply.Data, e.ID)
		return err
	})
	return outcome, err
}

// acceptable returns the event as a router would read it, or why it would refuse to.
func acceptable(e *schema.Event) (*schema.Event, error) {
	encoded := e.Encode()
	if len(encoded) > schema.MaxEventSize {
		return nil, tooLarge(schema.MaxEventSize)
	}
	parsed, err := schema.ParseEvent(encoded)
	if err != nil {
		return nil, err
	}
	return parsed, parsed.Validate()
}

func tooLarge(limit int64) error {
	return schema.Faultf(schema.CodeTooLarge, "the event is larger than %d bytes", limit)
}

// faultOf gives a failed request its code.
func faultOf(err error) *schema.Fault {
	if fault, ok := errors.AsType[*schema.Fault](err); ok {
		return fault
	}
	switch {
	case errors.Is(err, link.ErrRefused):
		return schema.Faultf(schema.CodeForbidden, "%v", err)
	case errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, link.ErrAbsent):
		return schema.Faultf(schema.CodeRouterUnreachable, "no router answered in time")
	case errors.Is(err, context.Canceled):
		return schema.Faultf(schema.CodeRouterUnreachable, "the call was cancelled before a router answered")
	case errors.Is(err, nats.ErrConnectionClosed):
		return schema.Faultf(schema.CodeRouterUnreachable, "the connection was lost before a router answered")
	default:
		return schema.Faultf(schema.CodeRouterUnreachable, "%v", err)
	}
}

// reportOf returns what the agent's side has decided about a valid event.
func reportOf(e *schema.Event) schema.Reported {
	var report schema.Reported
	_ = e.Data.Get("reported").Decode(&report) // Validate has read it
	return report
}

// objects reports whether the agent's side has itself held the event back.
func objects(report schema.Reported) bool {
	holds := func(d schema.Decision) bool { return d != "" && !d.GoesAhead() }
	return holds(report.Decision) || slices.ContainsFunc(report.Steps, func(s schema.Step) bool {
		return holds(s.Decision) && !s.Skipped && !s.Shadow
	})
}

// withReport returns a copy of the event that carries the report.
func withReport(e *schema.Event, report schema.Reported) *schema.Event {
	text, _ := schema.ToJSON(report) // strings, finite numbers and times of ours, or that were JSON before
	c := *e
	c.Data = e.Data.With("reported", text)
	return &c
}

// settle returns the report with the outcome as its decision.
func settle(report schema.Reported, told schema.Outcome) schema.Reported {
	report.Decision, report.Reason, report.Hook, report.Code = cmp.Or(told.Decision, schema.Deny), told.Reason, told.Hook, told.Code
	report.At = time.Now().UTC()
	return report
}

// unrecorded reports whether a router answers with this code without keeping
// the event, though it may keep it later.
func unrecorded(code schema.Code) bool {
	return code == schema.CodeOverloaded || code == schema.CodeAuditUnavailable
}

// refused reports whether this code means that no router will ever keep the event.
func refused(code schema.Code) bool {
	return code == schema.CodeInvalidEvent || code == schema.CodeTooLarge || code == schema.CodeForbidden
}
