package node

import (
	"context"

	"github.com/hookweir/hookweir/router"
	"github.com/hookweir/hookweir/router/approvals"
	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/router/records"
	"github.com/hookweir/hookweir/router/relay"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

func (n *Node) startJournal(ctx context.Context) error {
	writes, err := n.dial("journal")
	if err != nil {
		return err
	}
	reads, err := n.dial("reads")
	if err != nil {
		return err
	}
	if n.Journal, err = journal.Open(ctx, n.store, writes, reads, n.Log); err != nil {
		return err
	}
	n.onStop(n.Journal.Close)
	if n.relay, err = relay.New(ctx, n.store, n.Journal, n.FeedRetention, n.Log); err != nil {
		return err
	}
	n.alone("relay", n.relay.Run)
	if n.records, err = records.Open(ctx, n.store, n.Journal); err != nil {
		return err
	}
	n.alone("index", n.records.Index)
	verbs.Handle(&n.verbs, api.ReadRecords, n.records.Read)
	return nil
}

func (n *Node) startRouter(ctx context.Context) (err error) {
	if n.events, err = n.dial("events"); err != nil {
		return err
	}
	n.Router = router.New(n.Journal, n.Log)
	if limit := n.Router.MaxEventSize(); limit < schema.MaxEventSize {
		n.Log.Warn("the NATS server's max_payload lowers the limit on an event's size; 24MB allows the full 8 MiB", "bytes", limit)
	}
	if n.Router.Approvals, err = approvals.New(ctx, n.store, n.Router.Notice, n.Log); err != nil {
		return err
	}
	n.run("approvals", n.Router.Approvals.Run)
	n.Router.Approvals.Serve(&n.verbs)

	verbs.Handle(&n.verbs, api.WhoAmI, func(_ context.Context, caller api.Caller, _ api.None) (api.Caller, error) {
		return caller, nil
	})
	verbs.Handle(&n.verbs, api.ListHooks, func(ctx context.Context, _ api.Caller, _ api.None) (api.HookList, error) {
		return n.Router.Hooks(ctx, n.events), nil
	})
	verbs.Handle(&n.verbs, api.AgentInputs, n.Router.Inputs)
	return nil
}

// listen opens the router to NATS clients. Events are the first to stop.
func (n *Node) listen(context.Context) error {
	stopVerbs, err := n.verbs.Listen(n.bulk, n.keys)
	if err != nil {
		return err
	}
	n.onStop(stopVerbs)
	n.onStop(n.Router.Drain)
	stopEvents, err := n.Router.Listen(n.events, n.keys)
	if err != nil {
		return err
	}
	n.onStop(stopEvents)
	return nil
}
