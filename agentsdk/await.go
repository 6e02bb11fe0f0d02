package agentsdk

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hookweir/hookweir/agentsdk/internal/link"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

const (
	// waitSlice is how long one request waits. A router that dies behind a live
	// NATS server says nothing, and is noticed only when the slice is over.
	waitSlice = 5 * time.Second
	// waitMargin is the time that a router has to answer beyond what it waits.
	waitMargin = 3 * time.Second
	waitPause  = 100 * time.Millisecond
)

// Await waits for a person to answer the outcome's approval, through any number
// of restarts, and returns approve or deny. The outcome keeps its value, which
// is what the approver saw: run exactly that. If ctx ends first, the approval is
// withdrawn. An outcome without an approval is returned as it is.
func (a *Agent) Await(ctx context.Context, asked schema.Outcome) schema.Outcome {
	if asked.Decision != schema.Ask || asked.Approval == nil {
		return asked
	}
	end := func(decision schema.Decision, code schema.Code, reason string) schema.Outcome {
		asked.Decision, asked.Code, asked.Reason = decision, code, reason
		return asked
	}
	for {
		answer, err := a.waitOnce(ctx, asked.Approval.ID)
		switch {
		case ctx.Err() != nil:
			a.withdraw(ctx, asked.Approval.ID)
			return end(schema.Deny, "", "The agent stopped waiting for approval.")
		case err == nil && answer.Decision.GoesAhead():
			return end(schema.Approve, "", answer.Reason)
		case err == nil && answer.Decision != schema.Ask:
			return end(schema.Deny, "", cmp.Or(answer.Reason, "The approval was rejected."))
		case err == nil: // while a router answers, its clock says when the time is up
		case errors.Is(err, link.ErrRefused), api.ErrorOf(err).Status == api.Forbidden:
			return end(schema.Deny, schema.CodeForbidden, err.Error())
		case api.ErrorOf(err).Status != api.Unavailable:
			return end(schema.Deny, "", "The approval is gone: "+err.Error())
		case errors.Is(err, link.ErrClosed), time.Now().After(asked.Approval.Expires):
			return end(schema.Deny, schema.CodeRouterUnreachable, "the wait for approval ended without an answer: "+faultOf(err).Reason)
		}
		bus.Pause(ctx, waitPause)
	}
}

func (a *Agent) waitOnce(ctx context.Context, id string) (api.Resolution, error) {
	ctx, cancel := context.WithTimeout(ctx, waitSlice+waitMargin)
	defer cancel()
	return api.WaitApproval.Call(ctx, a.link, api.ApprovalWait{ID: id, WaitMs: int(waitSlice.Milliseconds())})
}

// withdraw spares a person a question whose answer nobody would hear. If it
// fails, the approval expires.
func (a *Agent) withdraw(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), waitMargin)
	defer cancel()
	if _, err := api.WithdrawApproval.Call(ctx, a.link, api.ApprovalRef{ID: id}); err != nil {
		a.options.Logger.Warn("could not withdraw an approval", "approval", id, "error", err)
	}
}
