package router

import (
	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/router/internal/intake"
	"github.com/hookweir/hookweir/schema"
)

// Listen takes events from NATS. After stop, [Router.Drain] waits for their answers.
func (r *Router) Listen(nc *nats.Conn, keys *access.Directory) (stop func(), err error) {
	return intake.Listen(nc, schema.AgentPrefix+">", func(msg *nats.Msg) {
		key, agent, event := schema.SplitAgentSubject(msg.Subject)
		caller, inbox := keys.Identify(key, msg.Reply)
		if event == "" {
			event = "(none)"
		}
		r.Submit(Request{Caller: caller, Agent: agent, Event: event, Header: msg.Header, Body: msg.Data}, func(reply Reply) {
			if inbox != "" {
				_ = nc.PublishMsg(schema.NewMessage(inbox, reply.Body)) // with the connection down, the caller denies on its own deadline
			}
		})
	})
}
