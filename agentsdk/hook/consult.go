package hook

import (
	"cmp"
	"context"
	"time"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

// catchUp is the most time that one call spends on delivering the spool.
const catchUp = 2 * time.Second

// consult has the router judge the call, and sees to it that the journal learns
// of whatever the router could not be asked.
func (o options) consult(ctx context.Context, call *harness.Call) harness.Reply {
	agent, err := agentsdk.Connect(agentsdk.Options{Agent: cmp.Or(o.agent, call.Harness.Name), Timeout: o.timeout, FailOpen: o.failOpen})
	if err != nil { // with no router known there is no spool either, so this never fails open
		return call.Answer(fileTally{}, func(*schema.Event) schema.Outcome {
			return schema.Faultf(schema.CodeRouterUnreachable, "%v", err).Outcome()
		})
	}
	defer agent.Close()

	// From here on, an event that cannot be spooled is denied all the same.
	if call.Fault != nil {
		_ = agent.Spool(call.BareEvent(), call.Fault.Outcome())
	}
	flush(ctx, agent) // first, so that the journal has a session's events in order
	reply := call.Answer(fileTally{}, func(e *schema.Event) schema.Outcome {
		outcome := agent.Emit(ctx, e)
		switch {
		case outcome.Decision != schema.Deny:
		case outcome.Code == schema.CodeRouterUnreachable, outcome.Code == schema.CodeOverloaded, outcome.Code == schema.CodeAuditUnavailable:
			_ = agent.Spool(e, outcome)
		case outcome.Code == schema.CodeTooLarge:
			_ = agent.Spool(call.BareEvent(), outcome)
		}
		return agent.Await(ctx, outcome)
	})
	if reply.Shortfall != nil {
		agent.Emit(ctx, reply.Shortfall)
	}
	return reply
}

func flush(ctx context.Context, agent *agentsdk.Agent) {
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, min(catchUp, time.Until(deadline)/3))
	defer cancel()
	_ = agent.Flush(ctx) // what is left goes with the next call
}
