package schema

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

// Handler is a blocking hook. Hook services, in-process hooks and the built-in
// actions all have this type. The context ends at the hook's deadline. An
// error denies the event.
type Handler func(ctx context.Context, e *Event) (Verdict, error)

// Observer is told of a record after the fact. An error has it tried again.
type Observer func(ctx context.Context, r *Record) error

// Hook is a handler together with the event that it handles.
type Hook struct {
	Event  Name
	Handle Handler
}

// On makes a hook from a typed handler. The payload's type picks the event.
func On[P Payload](handle func(ctx context.Context, e *Event, data P) (Verdict, error)) Hook {
	var zero P
	return Hook{Event: zero.EventName(), Handle: func(ctx context.Context, e *Event) (Verdict, error) {
		var data P
		if err := e.Data.Decode(&data); err != nil {
			return Verdict{}, fmt.Errorf("reading %s: %w", e.Name, explainDecode(err))
		}
		return handle(ctx, e, data)
	}}
}

// OnCustom makes a hook for the event custom.<name>, with its payload as a T.
func OnCustom[T any](name string, handle func(ctx context.Context, e *Event, payload T) (Verdict, error)) Hook {
	hook := On(func(ctx context.Context, e *Event, data Custom) (Verdict, error) {
		var payload T
		if err := data.Payload.Decode(&payload); err != nil {
			return Verdict{}, fmt.Errorf("reading the payload: %w", explainDecode(err))
		}
		return handle(ctx, e, payload)
	})
	hook.Event = CustomEvent(name)
	return hook
}

// Call runs the handler and turns a panic into an error.
func (h Handler) Call(ctx context.Context, e *Event) (verdict Verdict, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			verdict, err = Verdict{}, fmt.Errorf("panic: %v", cause)
		}
	}()
	return h(ctx, e)
}

// Terms are what a chain holds one hook to.
type Terms struct {
	Name             string
	Rewrites         bool // it may change the target
	MaxContinuations int
}

// Judge runs a handler on a valid event and returns its answer, for [Merge],
// and its step, for the record. Whatever goes wrong is a deny with a code.
func (t Terms) Judge(ctx context.Context, h Handler, e *Event) (Outcome, Step) {
	start := time.Now()
	verdict, err := h.Call(ctx, e)
	if err == nil && verdict.Rewrites() && !t.Rewrites {
		err = Faultf(CodeInvalidVerdict, "it rewrote the event, but is not declared with rewrites: true")
	}
	if err == nil {
		verdict, err = verdict.Resolve(e)
	}
	if err != nil {
		return t.Fail(err, start)
	}
	if verdict.Decision == Continue {
		if count, _ := strconv.Atoi(e.Data.Get("continuations").Text()); count >= t.MaxContinuations {
			verdict.Decision = Deny
			verdict.Reason = fmt.Sprintf("Still not accepted after %d continuations: %s", count, verdict.Reason)
		}
	}
	answer := verdict.From(t.Name)
	return answer, stepOf(answer, start)
}

// Fail returns the answer and the step of a hook that failed with err.
func (t Terms) Fail(err error, start time.Time) (Outcome, Step) {
	fault := FaultOf(err)
	answer := Outcome{Decision: Deny, Hook: t.Name, Code: fault.Code, Reason: fmt.Sprintf("hook %s failed: %s", t.Name, fault.Reason)}
	return answer, stepOf(answer, start)
}

func stepOf(answer Outcome, start time.Time) Step {
	return Step{
		Hook: answer.Hook, Decision: answer.Decision, Reason: answer.Reason, Code: answer.Code, Rewrote: answer.Value != "",
		Start: start.UTC(), DurationMs: float64(time.Since(start).Microseconds()) / 1000,
	}
}
