// Package config reads, checks and stores the YAML that says which hooks and
// observers a router runs.
package config

import (
	"time"

	"github.com/hookweir/hookweir/router/condition"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/mask"
)

// SelfProtectionHook is the name of the built-in hook, which no config may use.
const SelfProtectionHook = "self-protection"

// The values that hold when a config does not say.
const (
	DefaultObserverTimeout = 15 * time.Second
	DefaultTestAgent       = "test"
)

// Config is a checked config, with every default filled in.
type Config struct {
	Hooks          []Hook
	Observers      []Observer
	Record         Record
	Tests          []Test
	SelfProtection bool
	File           string   // as it was given to Parse
	Warnings       Problems // what is allowed, but probably not meant
}

// Default returns the config of a router to which none was ever published.
func Default() *Config {
	return &Config{SelfProtection: true, Record: Record{Mask: []mask.Detector{mask.Secrets}}}
}

// Hook binds one action to the events that it judges.
type Hook struct {
	Name      string
	Line      int
	Events    []schema.Name
	Agents    schema.Globs
	Tools     schema.Globs
	Scope     Scope
	SubAgents schema.Globs
	When      *condition.Condition // nil always holds
	Inputs    map[string]api.Need

	// Exactly one action is set.
	Service string
	Rule    *schema.Verdict
	Redact  *mask.Spec
	HTTP    *HTTP
	Command *Command

	Rewrites         bool // declared, or implied by the action
	Timeout          time.Duration
	SkipOnFailure    bool
	Shadow           bool
	MaxContinuations int
	Approval         Approval
}

// Action names the hook's action as the config does.
func (h *Hook) Action() string {
	switch {
	case h.Rule != nil:
		return "rule"
	case h.Redact != nil:
		return "redact"
	case h.HTTP != nil:
		return "http"
	case h.Command != nil:
		return "command"
	default:
		return "service"
	}
}

// Scope says whether a hook covers a top-level agent, its sub-agents or both.
type Scope string

// The scopes.
const (
	ScopeAll Scope = "all"
	ScopeTop Scope = "top"
	ScopeSub Scope = "sub"
)

// Approval says who may answer a hook's ask, and until when.
type Approval struct {
	Approvers schema.Globs
	Expires   time.Duration
}

// HTTP is a webhook.
type HTTP struct {
	URL       string
	SecretEnv string // the variable that holds the signing secret
}

// Command is a program on the router's host.
type Command struct {
	Run     []string // a relative program is already resolved
	Dir     string   // the config file's directory
	Dialect string   // empty, or "claude"
}

// File is a JSON Lines file on the router's host.
type File struct {
	Path string // already resolved
}

// Observer binds one action to the records that it is told of.
type Observer struct {
	Name    string
	Line    int
	Events  []schema.Name // none means all
	Agents  schema.Globs
	Tools   schema.Globs
	When    *condition.Condition
	Timeout time.Duration // for one delivery

	// Exactly one action is set.
	HTTP    *HTTP
	Command *Command
	File    *File
}

// Record says what the journal keeps.
type Record struct {
	Mask   []mask.Detector
	Omit   []schema.Name // keep only a digest of these events' targets
	Retain time.Duration // zero keeps for ever
}

// Test is an event and the outcome that the config's author expects for it.
type Test struct {
	Name   string
	Line   int
	Event  schema.Name
	Agent  string
	Data   schema.JSON
	Expect schema.JSON // the keys of the outcome that must match
}

// Instant reports whether the hook answers by itself, waiting for nothing outside.
func (h *Hook) Instant() bool { return h.Rule != nil || h.Redact != nil }
