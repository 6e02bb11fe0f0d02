package agentsdk

import (
	"errors"
	"fmt"

	"github.com/hookweir/hookweir/schema"
)

// DeniedError means that a hook, a person or a fault said no. A tool that was
// denied did not run. The text is for the model or the user.
type DeniedError struct {
	Event   schema.Name
	Outcome schema.Outcome
}

func (e *DeniedError) Error() string {
	if e.Event == schema.EventToolBefore {
		return "The tool call was cancelled: " + reasonOf(e.Outcome)
	}
	return reasonOf(e.Outcome)
}

// UnreachableError means that no router answered. No tool has run, so the call
// may be tried again.
type UnreachableError struct {
	Event   schema.Name
	Outcome schema.Outcome
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("%s could not be checked: %s", e.Event, e.Outcome.Reason)
}

// WithheldError means that a tool did run, but what came of it may not be shown,
// whether a hook said so or none could be asked. Do not repeat the call.
type WithheldError struct {
	Event   schema.Name
	Outcome schema.Outcome
}

func (e *WithheldError) Error() string {
	switch e.Event {
	case schema.EventToolAfter:
		return "The tool did run and must not be repeated. Its result is withheld: " + reasonOf(e.Outcome)
	case schema.EventToolError:
		return "The tool ran and failed. Its error is withheld: " + reasonOf(e.Outcome)
	default:
		return "Tools did run and must not be repeated. The answer is withheld: " + reasonOf(e.Outcome)
	}
}

// FailedError is a tool's or a run's own failure, as the hooks left it.
type FailedError struct {
	Message string // what the model or the user may be told
	Aborted bool   // a hook has ended the run
	Err     error  // the original, which may say more than they may know
}

func (e *FailedError) Error() string { return e.Message }

func (e *FailedError) Unwrap() error { return e.Err }

// HookError means that an agent's publication or deletion stands and is
// recorded, but a hook failed on it.
type HookError struct {
	Event   schema.Name
	Outcome schema.Outcome
}

func (e *HookError) Error() string {
	done := "published"
	if e.Event == schema.EventAgentDelete {
		done = "deleted"
	}
	if e.Outcome.Code != "" { // the reason names the hook already
		return fmt.Sprintf("%s, but %s", done, e.Outcome.Reason)
	}
	return fmt.Sprintf("%s, but hook %s failed: %s", done, e.Outcome.Hook, e.Outcome.Reason)
}

// interrupted is a refusal that also matches the error of its ended context.
type interrupted struct{ refusal, cause error }

func (e interrupted) Error() string { return e.refusal.Error() }

func (e interrupted) Unwrap() []error { return []error{e.refusal, e.cause} }

func reasonOf(o schema.Outcome) string {
	if o.Reason == "" {
		return fmt.Sprintf("Hook %s said %s.", o.Hook, o.Decision)
	}
	return o.Reason
}

// errorOf returns why an event may not go ahead, if it may not.
func errorOf(event schema.Name, o schema.Outcome) error {
	switch {
	case o.Decision.GoesAhead():
		return nil
	case event == schema.EventToolAfter, event == schema.EventToolError:
		return &WithheldError{event, o}
	case o.Code == schema.CodeRouterUnreachable:
		return &UnreachableError{event, o}
	default:
		return &DeniedError{event, o}
	}
}

// afterTools keeps a fault from inviting a retry of work in which a tool ran.
func (w *work) afterTools(err error) error {
	var withheld error
	if lost, ok := errors.AsType[*UnreachableError](err); ok {
		withheld = &WithheldError{lost.Event, lost.Outcome}
	} else if denied, ok := errors.AsType[*DeniedError](err); ok && denied.Outcome.Code != "" {
		withheld = &WithheldError{denied.Event, denied.Outcome}
	}
	if withheld == nil || !w.toolRan.Load() {
		return err
	}
	if ended, ok := errors.AsType[interrupted](err); ok {
		return interrupted{withheld, ended.cause}
	}
	return withheld
}
