package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/router"
	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/condition"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers/command"
	"github.com/hookweir/hookweir/subscribers/file"
	"github.com/hookweir/hookweir/subscribers/redact"
	"github.com/hookweir/hookweir/subscribers/rule"
	"github.com/hookweir/hookweir/subscribers/webhook"
)

var errHostAction = errors.New("command and file actions need a router started with --config or --allow-commands")

// Actions turns the actions of a config into handlers on this host.
type Actions struct {
	Services *nats.Conn // reaches hook services
	Host     bool       // command and file actions are allowed
	Offline  bool       // services and webhooks get no handler
}

func (n *Node) actions() Actions {
	return Actions{Services: n.events, Host: n.Config != "" || n.AllowCommands}
}

// Prepare makes the handler of every hook, and checks that every observer can
// run. The error is [config.Problems].
func (a Actions) Prepare(cfg *config.Config) (chain.Actions, error) {
	var problems config.Problems
	report := func(line int, kind, name string, err error) {
		if err != nil {
			problems = append(problems, config.Problem{File: cfg.File, Line: line, Message: fmt.Sprintf("%s %q: %v", kind, name, err)})
		}
	}
	handlers := map[string]schema.Handler{}
	for _, h := range cfg.Hooks {
		handle, err := a.Hook(&h)
		report(h.Line, "hook", h.Name, err)
		handlers[h.Name] = handle
	}
	for _, o := range cfg.Observers {
		_, err := a.observer(&o)
		report(o.Line, "observer", o.Name, err)
	}
	// A hook that is at fault has no handler; the rest are of use all the same.
	actions := func(h *config.Hook) (schema.Handler, error) { return handlers[h.Name], nil }
	if problems != nil {
		return actions, problems
	}
	return actions, nil
}

// Hook makes one hook's handler. It is a [chain.Actions].
func (a Actions) Hook(h *config.Hook) (schema.Handler, error) {
	switch {
	case h.Rule != nil:
		return rule.New(*h.Rule), nil
	case h.Redact != nil:
		return redact.New(*h.Redact)
	case h.Command != nil && !a.Host:
		return nil, errHostAction
	case h.Command != nil:
		return command.Hook(commandSpec(h.Command))
	case a.Offline:
		return nil, nil
	case h.HTTP != nil:
		return signed(h.HTTP, webhook.Hook)
	default:
		return router.Service(a.Services, h.Service), nil
	}
}

func (a Actions) observer(o *config.Observer) (schema.Observer, error) {
	switch {
	case o.HTTP != nil && a.Offline:
		return nil, nil
	case o.HTTP != nil:
		return signed(o.HTTP, webhook.Observer)
	case !a.Host:
		return nil, errHostAction
	case o.Command != nil:
		return command.Observer(commandSpec(o.Command))
	default:
		return file.Observer(o.File.Path)
	}
}

// signed never falls back to sending unsigned what should be signed.
func signed[T any](h *config.HTTP, build func(url, secret string) (T, error)) (none T, err error) {
	secret := os.Getenv(h.SecretEnv)
	if h.SecretEnv != "" && secret == "" {
		return none, fmt.Errorf("secretEnv: the variable %s is not set", h.SecretEnv)
	}
	return build(h.URL, secret)
}

func commandSpec(c *config.Command) command.Spec {
	spec := command.Spec{Run: c.Run, Dir: c.Dir, Dialect: c.Dialect}
	if _, err := os.Stat(c.Dir); errors.Is(err, fs.ErrNotExist) {
		spec.Dir = "" // the config was applied from another machine
	}
	return spec
}

// Protect adds the self-protection hook, unless the config turns it off.
func Protect(cfg *config.Config, dataDir, configFile string) error {
	if !cfg.SelfProtection {
		return nil
	}
	when, err := condition.SelfProtection(dataDir, configFile)
	if err != nil {
		return err
	}
	cfg.Hooks = append(cfg.Hooks, config.Hook{
		Name: config.SelfProtectionHook, Events: []schema.Name{schema.EventToolBefore}, Scope: config.ScopeAll, When: when, Timeout: schema.DefaultHookTimeout,
		Rule: new(schema.Deny.Because("An agent may not administer hookweir, or touch its data or its config. Ask the user to do it.")),
	})
	return nil
}
