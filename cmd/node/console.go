package node

import (
	"context"

	"github.com/hookweir/hookweir/cmd/internal/console"
	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema/api"
)

func (n *Node) startConsole(context.Context) error {
	c := console.New(console.Options{
		As: n.verbs.As, Authenticate: n.keys.Authenticate, Vouch: n.keys.Vouch,
		Waiting: n.Router.Approvals.WaitingFor,
		Actions: Actions{}.Hook,
		Protect: func(cfg *config.Config) error { return Protect(cfg, n.Data, n.Config) },
	})
	n.routes.Handle("/{$}", c)
	n.routes.Handle("/console/", c)
	verbs.Handle(&n.verbs, api.NewConsoleLink, func(_ context.Context, caller api.Caller, _ api.None) (api.ConsoleLink, error) {
		if !n.monitor.serving.Load() { // verbs are answered a moment before HTTP has its address
			return api.ConsoleLink{}, api.Errorf(api.Unavailable, "the router is starting")
		}
		return c.Link(n.HTTPURL, caller.Key)
	})
	return nil
}

// ConsoleLink returns a link that signs in to the console once, as the local admin.
func (n *Node) ConsoleLink() string {
	admin := n.verbs.As(api.Caller{Key: access.LocalAdmin, Role: api.RoleAdmin})
	link, _ := api.NewConsoleLink.Call(context.Background(), admin, api.None{}) // the local key cannot be revoked
	return link.URL
}
