package agentsdk

import (
	"context"

	"github.com/hookweir/hookweir/schema"
)

// Turn is one try at a run's answer.
type Turn struct {
	Query   string   // as the hooks left it
	Context []string // give these texts to the model
	Attempt int      // from 1; more if a hook said retry

	// When a hook sends an answer back, these hold that answer and what to do about it.
	Draft, Instruction string

	// The body may set these, for run.end and run.error.
	ResultCode         schema.Label
	EndWithAsk         bool
	ErrorContext, Path string
}

// Run guards a run with run.start, run.end and run.error. It calls the body
// again when a hook sends the answer back, or says retry before any tool has run.
// When a hook aborts on a tool's error, the body's context ends.
//
// The text of any error is fit for the user. Once a tool has run, an outage or
// any other fault is a [*WithheldError].
func (a *Agent) Run(ctx context.Context, run schema.Run, body func(context.Context, *Turn) (string, error)) (Result[string], error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	f := frameOf(ctx)
	if f.Run == "" || f.work != nil { // a sub-agent's run is not its parent's
		f.Run = schema.NewID()
	}
	f.work = &work{parent: f.work, abort: abort}
	ctx = f.into(ctx)

	outcome, err := a.Send(ctx, schema.RunStart{Run: run})
	start, err := resultOf(schema.EventRunStart, run.Query, outcome, err)
	if err != nil {
		return start, err
	}
	run.Query = start.Value
	next := Turn{Query: run.Query, Context: start.Context, Attempt: 1}
	for continuations := 0; ; {
		turn := next
		output, cause := body(ctx, &turn)
		if abort := abortOf(ctx); abort != nil {
			cause = abort
		}
		if cause != nil {
			result, retry, err := a.runFailed(ctx, run, turn, next.Attempt, cause)
			if !retry {
				return result, err
			}
			next.Attempt++
			continue
		}
		outcome, err := a.Send(ctx, schema.RunEnd{
			Run: run, Output: output, ResultCode: turn.ResultCode, EndWithAsk: turn.EndWithAsk, Continuations: continuations,
		})
		if outcome.Decision != schema.Continue {
			return resultOf(schema.EventRunEnd, output, outcome, f.work.afterTools(err))
		}
		next.Draft, next.Instruction = output, reasonOf(outcome)
		if outcome.Value != "" {
			next.Draft = outcome.Value.Text()
		}
		continuations++
	}
}

func (a *Agent) runFailed(ctx context.Context, run schema.Run, turn Turn, attempt int, cause error) (result Result[string], retry bool, err error) {
	w, aborted := frameOf(ctx).work, abortOf(ctx) != nil
	cause = w.afterTools(cause)
	outcome, _ := a.Send(ctx, schema.RunError{
		Run: run, Error: cause.Error(), Message: cause.Error(), ErrorContext: turn.ErrorContext, Path: turn.Path,
		ResultCode: turn.ResultCode, Attempt: attempt, Recoverable: !w.toolRan.Load() && ctx.Err() == nil,
	})
	result.heed(outcome)
	switch action := recovery(ctx, outcome, attempt, w); {
	case action == schema.Retry:
		return result, true, nil
	case action == schema.Skip && !aborted:
		result.Skipped = true
		return result, false, nil
	}
	failed := failure(cause, outcome)
	failed.Aborted = failed.Aborted || aborted
	if !outcome.Decision.GoesAhead() {
		failed.Message = reasonOf(outcome)
	}
	return result, false, failed
}
