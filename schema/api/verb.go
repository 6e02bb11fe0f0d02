// Package api describes what a client can ask a router besides an outcome.
// Each request is a [Verb], with JSON both ways and the same meaning over
// NATS, over HTTP and inside a router.
package api

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/hookweir/hookweir/schema"
)

// Role is what a key may do.
type Role string

// The roles.
const (
	RoleAgent    Role = "agent"
	RoleService  Role = "service"
	RoleObserver Role = "observer"
	RoleAuditor  Role = "auditor"
	RoleApprover Role = "approver"
	RoleAdmin    Role = "admin"
)

// Roles lists every role.
var Roles = []Role{RoleAgent, RoleService, RoleObserver, RoleAuditor, RoleApprover, RoleAdmin}

// Caller is an authenticated key.
type Caller struct {
	Key    string       `json:"key"`
	Role   Role         `json:"role"`
	Agents schema.Globs `json:"agents,omitempty"` // whom an agent key may publish as; none means any
}

// MayPublishAs reports whether the caller may send the events of that agent.
func (c Caller) MayPublishAs(agent string) bool {
	return agent != schema.RouterName && (c.Role == RoleAdmin || c.Role == RoleAgent && c.Agents.Match(agent))
}

// Has reports whether the caller has one of the roles. An admin has them all.
func (c Caller) Has(roles ...Role) bool { return c.Role == RoleAdmin || slices.Contains(roles, c.Role) }

// Transport carries a request to a router and returns the reply. A refusal is
// an [*Error].
type Transport interface {
	Call(ctx context.Context, verb string, request []byte) ([]byte, error)
}

// Verb is one kind of request, with its reply and the roles, besides admin,
// that may make it.
type Verb[Request, Reply any] struct {
	Name  string
	Roles []Role
}

// None is the request or the reply of a verb that needs none.
type None struct{}

// Call makes the request.
func (v Verb[Request, Reply]) Call(ctx context.Context, router Transport, request Request) (Reply, error) {
	return v.decode(v.send(ctx, router, request))
}

func (v Verb[Request, Reply]) send(ctx context.Context, router Transport, request Request) ([]byte, error) {
	body, err := schema.ToJSON(request)
	if err != nil {
		return nil, err
	}
	return router.Call(ctx, v.Name, []byte(body))
}

func (v Verb[Request, Reply]) decode(answer []byte, err error) (reply Reply, _ error) {
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(answer, &reply); err != nil {
		return reply, fmt.Errorf("reading the reply to %s: %w", v.Name, err)
	}
	return reply, nil
}

// Status classifies a refusal, with the numbers that HTTP uses.
type Status int

// The ways in which a request is refused.
const (
	Invalid     Status = 400
	Forbidden   Status = 403
	NotFound    Status = 404
	Conflict    Status = 409
	Unavailable Status = 503
)

// Error is a router's refusal of a request, and the body of that reply.
type Error struct {
	Status  Status `json:"status"`
	Message string `json:"error"`
}

// Errorf returns an [Error] with a formatted message.
func Errorf(status Status, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// ErrorOf returns the refusal in err. Any other error may pass, so it counts
// as [Unavailable].
func ErrorOf(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return &Error{Status: Unavailable, Message: err.Error()}
}
