package router

import (
	"context"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// Watcher measures a router. Its methods are on the event path, so they must be quick.
type Watcher interface {
	// Begin returns the context from which the hooks of an event descend. It must not end.
	Begin(req Request, e *schema.Event, received time.Time) context.Context
	// Answered is told of every answer, with Begin's context if the request could be read.
	Answered(context.Context, Answer)
	// Shadowed is told of a shadow hook that outlasted its event's answer.
	Shadowed(schema.Step)
}

// Answer is what a request came to.
type Answer struct {
	schema.Ruling
	Event    schema.Name // unchecked, and empty if it is not known
	Received time.Time   // zero for a request that its transport refused
}

type unwatched struct{}

func (unwatched) Begin(Request, *schema.Event, time.Time) context.Context {
	return context.Background()
}
func (unwatched) Answered(context.Context, Answer) {}
func (unwatched) Shadowed(schema.Step)             {}

// unread tells the watcher of the reply to a request that was never read.
func (r *Router) unread(req Request, reply Reply) Reply {
	r.Watcher.Answered(context.Background(), Answer{schema.Ruling{Outcome: reply.Outcome}, req.Event, req.received})
	return reply
}
