package verbs

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/router/internal/intake"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// Listen answers verbs on NATS. Stop ends the waits that are open, and returns
// when every request has its reply.
func (m *Mux) Listen(nc *nats.Conn, keys *access.Directory) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	budget := intake.Budget{Total: 128 << 20}
	var running sync.WaitGroup
	leave, err := intake.Listen(nc, schema.APIPrefix+"*.>", func(msg *nats.Msg) {
		key, verb, _ := strings.Cut(strings.TrimPrefix(msg.Subject, schema.APIPrefix), ".")
		caller, inbox := keys.Identify(key, msg.Reply)
		if inbox == "" { // it may be a reply that an observer has steered here, under another key's token
			return
		}
		if !budget.Take(key, len(msg.Data)) {
			respond(nc, inbox, nil, api.Errorf(api.Unavailable, "the router is overloaded"))
			return
		}
		running.Go(func() {
			defer budget.Release(key, len(msg.Data))
			reply, err := m.As(caller).Call(ctx, verb, msg.Data)
			respond(nc, inbox, reply, err)
		})
	})
	if err != nil {
		cancel()
		return nil, err
	}
	return func() {
		leave()
		cancel()
		running.Wait()
	}, nil
}

func respond(nc *nats.Conn, inbox string, reply []byte, err error) {
	if int64(len(reply)) > nc.MaxPayload() {
		err = api.Errorf(api.Invalid, "the reply of %d bytes is more than the NATS server's max_payload allows", len(reply))
	}
	msg := &nats.Msg{Subject: inbox, Data: reply}
	if err != nil {
		refusal := api.ErrorOf(err)
		body, _ := schema.ToJSON(refusal) // a number and a string always encode
		msg.Header = nats.Header{schema.ErrorHeader: {"refused"}, schema.ErrorHeader + "-Code": {strconv.Itoa(int(refusal.Status))}}
		msg.Data = []byte(body)
	}
	_ = nc.PublishMsg(msg) // with the connection down, the caller's own deadline tells it
}
