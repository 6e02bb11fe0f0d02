package api

import (
	"slices"

	"github.com/hookweir/hookweir/schema"
)

// The verbs that describe the hooks in force.
var (
	// AgentInputs returns the inputs that an agent's hooks declare.
	AgentInputs = Verb[AgentRef, map[string]Need]{"inputs", []Role{RoleAgent, RoleAuditor}}
	// ListHooks returns the hooks in file order, and probes their services.
	ListHooks = Verb[None, HookList]{"hooks.list", []Role{RoleAuditor}}
	// WhoAmI returns the caller as the router sees it.
	WhoAmI = Verb[None, Caller]{"whoami", Roles}
)

// AgentRef names an agent, or one of its sub-agents.
type AgentRef struct {
	Agent    string `json:"agent"`
	SubAgent string `json:"subAgent,omitempty"`
}

// Need is how much a hook depends on an input.
type Need string

// The needs, weakest first.
const (
	Optional Need = "optional"
	Required Need = "required" // in inputs or trustedInputs
	Trusted  Need = "trusted"  // in trustedInputs
)

// Needs lists every need, weakest first.
var Needs = []Need{Optional, Required, Trusted}

// HookList is the config in force, as one router runs it.
type HookList struct {
	Revision uint64       `json:"revision"`
	Hooks    []HookStatus `json:"hooks"`
}

// Exceeds reports whether the need is the stronger one. Any exceeds none.
func (n Need) Exceeds(other Need) bool { return slices.Index(Needs, n) > slices.Index(Needs, other) }

// Inputs returns the strongest need for each input, by the glob of agents that have it.
func (l HookList) Inputs() map[string]map[string]Need {
	inputs := map[string]map[string]Need{}
	for _, h := range l.Hooks {
		if h.Shadow {
			continue
		}
		if len(h.Agents) == 0 {
			h.Agents = []string{"*"}
		}
		for _, agents := range h.Agents {
			if inputs[agents] == nil {
				inputs[agents] = map[string]Need{}
			}
			for name, need := range h.Inputs {
				if need.Exceeds(inputs[agents][name]) {
					inputs[agents][name] = need
				}
			}
		}
	}
	return inputs
}

// HookStatus is one hook and how it has fared under this revision.
type HookStatus struct {
	Name      string          `json:"name"`
	Action    string          `json:"action"` // service, rule, redact, http or command
	Service   string          `json:"service,omitempty"`
	Events    []schema.Name   `json:"events"`
	Agents    schema.Globs    `json:"agents,omitempty"`
	Tools     schema.Globs    `json:"tools,omitempty"`
	Inputs    map[string]Need `json:"inputs,omitempty"`
	Shadow    bool            `json:"shadow,omitzero"`
	Rewrites  bool            `json:"rewrites,omitzero"`
	Down      bool            `json:"down,omitzero"`       // its service did not answer the probe
	Unhandled []schema.Name   `json:"unhandled,omitempty"` // events for which its service has no handler
	Calls     uint64          `json:"calls"`
	Denials   uint64          `json:"denials"`
	Failures  uint64          `json:"failures"`
	MeanMs    float64         `json:"meanMs"`
}

// Probe is the event that a router sends a hook service to see whether it is
// up. Any reply will do, and a [ProbeReply] tells more.
const Probe schema.Name = "service.probe"

// ProbeReply lists the events that a hook service handles.
type ProbeReply struct {
	Events []schema.Name `json:"events"`
}
