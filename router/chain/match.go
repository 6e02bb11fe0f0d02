package chain

import (
	"slices"
	"strings"

	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/mask"
)

// maxPlans bounds the cache, since callers choose agents' names.
const maxPlans = 1 << 14

// plan is the part of the config that is bound to one agent. With it, an event
// costs the same however many hooks other agents have.
type plan struct {
	hooks     []*hook
	declaring []*hook // those with inputs
	masker    *mask.Masker
	redacts   bool // some hook does
}

func (c *Chain) plan(agent string) *plan {
	if p, ok := c.plans.Load(agent); ok {
		return p.(*plan)
	}
	p := new(plan)
	masks := []mask.Spec{{Detect: c.Config.Record.Mask}}
	for _, h := range c.hooks {
		if !h.Agents.Match(agent) {
			continue
		}
		p.hooks = append(p.hooks, h)
		if h.Shadow {
			continue
		}
		if len(h.Inputs) > 0 {
			p.declaring = append(p.declaring, h)
		}
		if h.Redact != nil {
			masks, p.redacts = append(masks, *h.Redact), true
		}
	}
	p.masker, _ = mask.New(masks...) // New has compiled each of them
	if c.planned.Add(1) > maxPlans {
		c.plans.Clear()
		c.planned.Store(0)
	}
	c.plans.Store(agent, p)
	return p
}

// bound returns the hooks that match an event but for their conditions, in file order.
func (p *plan) bound(event schema.Name, tool, subAgent string) []*hook {
	ofTool := strings.HasPrefix(string(event), "tool.")
	hooks := make([]*hook, 0, len(p.hooks))
	for _, h := range p.hooks {
		if h.handles(event) && h.covers(subAgent) && (!ofTool || h.Tools.Match(tool)) {
			hooks = append(hooks, h)
		}
	}
	return hooks
}

func (h *hook) handles(event schema.Name) bool {
	return slices.ContainsFunc(h.Events, func(name schema.Name) bool { return name.Covers(event) })
}

func (h *hook) covers(subAgent string) bool {
	if subAgent == "" {
		return h.Scope != config.ScopeSub
	}
	return h.Scope != config.ScopeTop && h.SubAgents.Match(subAgent)
}

// Inputs returns the inputs that an agent's hooks declare, each with its
// strongest need. subAgent is empty for the agent itself.
func (c *Chain) Inputs(agent, subAgent string) map[string]api.Need {
	needs := map[string]api.Need{}
	for _, h := range c.plan(agent).declaring {
		if !h.covers(subAgent) {
			continue
		}
		for name, need := range h.Inputs {
			if need.Exceeds(needs[name]) {
				needs[name] = need
			}
		}
	}
	return needs
}

// missingInputs returns the fault of an event that does not meet the needs, or nil.
func missingInputs(e *schema.Event, needs map[string]api.Need) *schema.Fault {
	if len(needs) == 0 {
		return nil
	}
	given, trusted := e.Data.Get("inputs"), e.Data.Get("trustedInputs")
	var names []string
	for name, need := range needs {
		switch {
		case need == api.Optional || trusted.Get(name).Kind() != schema.Absent:
		case need == api.Trusted:
			names = append(names, name+" (trusted)")
		case given.Get(name).Kind() == schema.Absent:
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return schema.Faultf(schema.CodeMissingInputs, "missing inputs: %s", strings.Join(names, ", "))
}
