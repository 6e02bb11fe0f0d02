package schema

import (
	"context"
	"errors"
	"fmt"
)

// Code names the fault behind a deny that no hook chose.
type Code string

// The faults.
const (
	CodeHookTimeout       Code = "hook_timeout"
	CodeHookUnavailable   Code = "hook_unavailable"
	CodeHookFailed        Code = "hook_failed"
	CodeInvalidVerdict    Code = "invalid_verdict"
	CodeInvalidEvent      Code = "invalid_event"
	CodeTooLarge          Code = "too_large"
	CodeMissingInputs     Code = "missing_inputs"
	CodeForbidden         Code = "forbidden"
	CodeOverloaded        Code = "overloaded"
	CodeAuditUnavailable  Code = "audit_unavailable"
	CodeRouterUnreachable Code = "router_unreachable"
)

// Codes lists every fault.
var Codes = []Code{
	CodeHookTimeout, CodeHookUnavailable, CodeHookFailed, CodeInvalidVerdict, CodeInvalidEvent, CodeTooLarge,
	CodeMissingInputs, CodeForbidden, CodeOverloaded, CodeAuditUnavailable, CodeRouterUnreachable,
}

// Fault is an error with its code. A handler returns one to fail with a code
// other than [CodeHookFailed].
type Fault struct {
	Code   Code
	Reason string
}

// Faultf returns a [Fault] with a formatted reason.
func Faultf(code Code, format string, args ...any) *Fault {
	return &Fault{Code: code, Reason: fmt.Sprintf(format, args...)}
}

func (f *Fault) Error() string { return f.Reason }

// Outcome returns the deny that the fault leads to.
func (f *Fault) Outcome() Outcome { return Outcome{Decision: Deny, Code: f.Code, Reason: f.Reason} }

// FaultOf returns the fault in err. Any other error is a hook's failure.
func FaultOf(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Faultf(CodeHookTimeout, "no answer in time")
	}
	return Faultf(CodeHookFailed, "%.2000s", err)
}
