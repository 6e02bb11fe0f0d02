package node

import (
	"os"

	"github.com/hookweir/hookweir/router"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers/command"
	"github.com/hookweir/hookweir/subscribers/redact"
	"github.com/hookweir/hookweir/subscribers/rule"
	"github.com/hookweir/hookweir/subscribers/webhook"
)

func (n *Node) action(h *config.Hook) (schema.Handler, error) {
	switch {
	case h.Rule != nil:
		return rule.New(*h.Rule), nil
	case h.Redact != nil:
		return redact.New(*h.Redact)
	case h.HTTP != nil:
		return webhook.Hook(h.HTTP.URL, os.Getenv(h.HTTP.SecretEnv))
	case h.Command != nil:
		return command.Hook(command.Spec{Run: h.Command.Run, Dir: h.Command.Dir, Dialect: h.Command.Dialect})
	default:
		return router.Service(n.events, h.Service), nil
	}
}
