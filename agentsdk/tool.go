package agentsdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
)

// retryPause comes before the first retry, twice that before the second, and so on.
const retryPause = 100 * time.Millisecond

// Tool guards a tool with tool.before, tool.after and tool.error. Its arguments
// must encode as a JSON object; [schema.JSON] passes them through as they are.
// The hooks apply to this tool alone, after the agent's own.
//
// The text of any error is fit for the model. After a [*DeniedError] or an
// [*UnreachableError] the tool has not run; after a [*WithheldError] or a
// [*FailedError] it has. It runs again only if it failed and a hook says retry.
func Tool[A, R any](a *Agent, name string, run func(context.Context, A) (R, error), hooks ...Hook) func(context.Context, A) (Result[R], error) {
	misuse := checkHooks(hooks)
	for _, hook := range hooks {
		if spec := hook.On.Event.Spec(); spec != nil {
			if _, ok := spec.Field("toolName"); !ok {
				misuse = fmt.Errorf("in-process hook %s handles %s, which the tool %s never sends", hook.Name, hook.On.Event, name)
			}
		}
	}
	return func(ctx context.Context, arguments A) (Result[R], error) {
		if misuse != nil {
			return Result[R]{}, errorOf(schema.EventToolBefore, schema.FaultOf(misuse).Outcome())
		}
		f := frameOf(ctx)
		call := toolCall[A, R]{agent: a, hooks: hooks, tool: run, ToolCall: schema.ToolCall{
			ToolName: name, ToolCallID: cmp.Or(f.ToolCallID, schema.NewID()), Iteration: f.Iteration,
		}}
		err := call.do(ctx, arguments)
		return call.result, err
	}
}

// toolCall is one guarded call of a tool.
type toolCall[A, R any] struct {
	schema.ToolCall
	agent  *Agent
	hooks  []Hook
	tool   func(context.Context, A) (R, error)
	result Result[R]
}

func (c *toolCall[A, R]) fire(ctx context.Context, payload schema.Payload) (schema.Outcome, error) {
	outcome, err := c.agent.fire(ctx, payload.EventName(), payload, c.hooks)
	c.result.heed(outcome)
	return outcome, err
}

func (c *toolCall[A, R]) do(ctx context.Context, arguments A) error {
	arguments, err := c.before(ctx, arguments)
	if err != nil {
		return err
	}
	outer := frameOf(ctx)
	inner := outer
	inner.ToolCallID, inner.Iteration, inner.work = "", 0, &work{parent: outer.work}
	for attempt := 1; ; attempt++ {
		outer.work.noteTool()
		start := time.Now()
		value, cause := c.tool(inner.into(ctx), arguments)
		took := float64(time.Since(start).Microseconds()) / 1000
		if cause == nil {
			return c.after(ctx, value, took)
		}
		outcome, err := c.fire(ctx, schema.ToolError{ToolCall: c.ToolCall, Error: cause.Error(), DurationMs: took, Attempt: attempt})
		action := recovery(ctx, outcome, attempt, inner.work)
		switch {
		case action == schema.Retry:
			continue
		case action == schema.Skip:
			c.result.Skipped = true
			return nil
		case err == nil:
			err = failure(ownFailure(cause), outcome)
		}
		if action == schema.Abort {
			outer.work.abortRun(&FailedError{Message: err.Error(), Aborted: true, Err: err})
		}
		return err
	}
}

// before returns the arguments that may run.
func (c *toolCall[A, R]) before(ctx context.Context, arguments A) (A, error) {
	var err error
	if c.Arguments, err = schema.ToJSON(arguments); err != nil {
		return arguments, errorOf(schema.EventToolBefore, unsendable(err))
	}
	if abort := abortOf(ctx); abort != nil {
		return arguments, errorOf(schema.EventToolBefore, schema.Outcome{Decision: schema.Deny, Reason: "A hook has ended the run."})
	}
	outcome, err := c.fire(ctx, schema.ToolBefore{ToolCall: c.ToolCall})
	if err != nil {
		return arguments, err
	}
	c.Arguments = cmp.Or(outcome.Value, c.Arguments)
	return rewritten(schema.EventToolBefore, arguments, outcome)
}

func (c *toolCall[A, R]) after(ctx context.Context, value R, took float64) error {
	text, err := schema.ToJSON(value)
	if err != nil {
		return errorOf(schema.EventToolAfter, unsendable(err))
	}
	outcome, err := c.fire(ctx, schema.ToolAfter{ToolCall: c.ToolCall, Result: text, DurationMs: took})
	if err == nil {
		c.result.Value, err = rewritten(schema.EventToolAfter, value, outcome)
	}
	return err
}

// ownFailure keeps a refusal from inside a tool from reading as the tool's own,
// which would say that it has not run.
func ownFailure(cause error) error {
	_, denied := errors.AsType[*DeniedError](cause)
	_, lost := errors.AsType[*UnreachableError](cause)
	if denied || lost {
		return errors.New(cause.Error())
	}
	return cause
}

// recovery returns what to do about failed work, after the pause that a retry
// needs. Nothing is retried if that would repeat a tool inside it.
func recovery(ctx context.Context, o schema.Outcome, attempt int, failed *work) schema.RecoveryAction {
	switch r := o.Recovery; {
	case r == nil:
		return ""
	case r.Action == schema.Abort:
		return schema.Abort
	case !o.Decision.GoesAhead():
		return ""
	case r.Action == schema.Skip:
		return schema.Skip
	case attempt <= r.Retries && !failed.toolRan.Load() && bus.Pause(ctx, time.Duration(attempt)*retryPause):
		return schema.Retry
	default:
		return ""
	}
}

// failure returns an error with the text that the hooks left.
func failure(cause error, o schema.Outcome) *FailedError {
	failed := &FailedError{Message: cause.Error(), Err: cause, Aborted: o.Recovery != nil && o.Recovery.Action == schema.Abort}
	if o.Value != "" {
		failed.Message = o.Value.Text()
	}
	return failed
}

// abortOf returns the failure with which a hook ended the context's run, if one did.
func abortOf(ctx context.Context) *FailedError {
	abort, _ := errors.AsType[*FailedError](context.Cause(ctx))
	return abort
}
