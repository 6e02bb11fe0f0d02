package agentsdk

import (
	"context"
	"errors"

	"github.com/hookweir/hookweir/schema"
)

// Serve runs an agent server between server.start and server.stop. If the start
// is denied, the body never runs.
func (a *Agent) Serve(ctx context.Context, body func(context.Context) error) (err error) {
	if _, err := a.Send(ctx, schema.ServerStart{}); err != nil {
		return err
	}
	defer func() { err = a.leave(ctx, schema.ServerStop{}, err) }()
	return body(ctx)
}

// Session runs a conversation between session.start and session.end. If the
// start is denied, the body never runs. The notes are texts from hooks, for the
// model. An empty id is made up.
func (a *Agent) Session(ctx context.Context, id string, body func(ctx context.Context, notes []string) error) (err error) {
	if id == "" {
		id = schema.NewID()
	}
	ctx = With(ctx, Scope{Session: id})
	start, err := a.Send(ctx, schema.SessionStart{})
	if err != nil {
		return err
	}
	reason := "error" // also for a panic
	defer func() { err = a.leave(ctx, schema.SessionEnd{Reason: reason}, err) }()
	if err = body(ctx, start.Context); ctx.Err() != nil {
		reason = "cancelled"
	} else if err == nil {
		reason = "finished"
	}
	return err
}

// leave sends a closing event, and adds its failure to that of the body.
func (a *Agent) leave(ctx context.Context, closing schema.Payload, err error) error {
	if _, unstored := a.Send(ctx, closing); unstored != nil {
		return errors.Join(err, unstored)
	}
	return err
}
