package demo

import (
	"context"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers"
)

// backOffice is the bank's observer. It announces releases, and stands in for
// the person who answers approvals.
type backOffice struct {
	*narrator
	approver  api.Transport
	announced chan struct{} // gets a value for each announcement
}

func (b backOffice) observe(ctx context.Context, client *subscribers.Client) error {
	return client.Observe(ctx, subscribers.Observer{Name: observerName, Agents: schema.Globs{agentName}},
		subscribers.On(func(_ context.Context, _ *schema.Record, published schema.AgentPublish) error {
			b.announce("%s version %s is live.", published.AgentName, published.AgentVersion)
			return nil
		}),
		subscribers.On(func(_ context.Context, _ *schema.Record, deleted schema.AgentDelete) error {
			b.announce("%s has been deleted.", deleted.AgentName)
			return nil
		}),
		subscribers.Case{Event: schema.EventToolBefore, Handle: b.approve},
	)
}

func (b backOffice) announce(format string, args ...any) {
	b.say("observer", format, args...)
	select {
	case b.announced <- struct{}{}:
	default:
	}
}

func (b backOffice) approve(ctx context.Context, r *schema.Record) error {
	ruling, err := r.Ruling()
	if err != nil || ruling.Approval == nil {
		return err
	}
	pending, err := api.ShowApproval.Call(ctx, b.approver, api.ApprovalRef{ID: ruling.Approval.ID})
	if err != nil {
		return err
	}
	b.hook(schema.Ask, "%s", pending.Reason)
	b.say("manager", "I approve %s %s.", pending.ToolName, pending.Arguments)
	_, err = api.AnswerApproval.Call(ctx, b.approver, api.ApprovalAnswer{ID: pending.ID, Approve: true, Via: "demo"})
	return err
}
