package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hookweir/hookweir/router/condition"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/mask"
)

var hookForm = section[Hook]{
	keyOf("name", "Names the hook in outcomes and records.", hookName, func(h *Hook, v string) { h.Name = v }).as(required),
	keyOf("events", "The events that it judges.", someOf(eventName(false), "name at least one event"), func(h *Hook, v []schema.Name) { h.Events = distinct(v) }).as(required),
	keyOf("agents", "Globs of agent names. Default: all.", agentGlobs, func(h *Hook, v []string) { h.Agents = v }),
	keyOf("tools", "Globs of tool names. Default: all.", globs, func(h *Hook, v []string) { h.Tools = v }),
	keyOf("scope", "The top-level agent, its sub-agents or both. Default: all, or sub with subAgents.", oneOf("scope", ScopeAll, ScopeTop, ScopeSub), func(h *Hook, v Scope) { h.Scope = v }),
	keyOf("subAgents", "Globs of sub-agent names. Default: all.", globs, func(h *Hook, v []string) { h.SubAgents = v }),
	when[Hook](),
	keyOf("inputs", "The agent inputs that it needs.", inputsForm, func(h *Hook, v map[string]api.Need) { h.Inputs = v }),

	keyOf("rule", "Answer with a fixed verdict.", ruleForm, func(h *Hook, v *schema.Verdict) { h.Rule = v }).as(action),
	keyOf("redact", "Mask what is sensitive in the event's target.", redactForm, func(h *Hook, v *mask.Spec) { h.Redact = v }).as(action),
	keyOf("service", "Ask the hook service of this name.", token, func(h *Hook, v string) { h.Service = v }).as(action),
	keyOf("http", "Ask a webhook.", httpForm, func(h *Hook, v *HTTP) { h.HTTP = v }).as(action),
	keyOf("command", "Ask a program on the router's host.", commandForm, func(h *Hook, v *Command) { h.Command = v }).as(action),

	keyOf("rewrites", "A service, webhook or command may change the target. Default: false.", boolean, func(h *Hook, v bool) { h.Rewrites = v }),
	keyOf("timeout", "How long it may take. Default: 5s.", duration, func(h *Hook, v time.Duration) { h.Timeout = v }),
	keyOf("onFailure", "Whether a failure denies, or is passed over. Default: deny.", oneOf("value", "deny", "skip"), func(h *Hook, v string) { h.SkipOnFailure = v == "skip" }),
	keyOf("mode", "A shadow hook is recorded and changes nothing. Default: enforce.", oneOf("mode", "enforce", "shadow"), func(h *Hook, v string) { h.Shadow = v == "shadow" }),
	keyOf("maxContinuations", "How often it may send one run back to work. Default: 3.", count, func(h *Hook, v int) { h.MaxContinuations = v }),
	keyOf("approval", "Who may answer its ask, and until when.", approvalForm, func(h *Hook, v *Approval) { h.Approval = *v }),
}.form(Hook{
	Scope: ScopeAll, Timeout: schema.DefaultHookTimeout, MaxContinuations: schema.DefaultMaxContinuations,
	Approval: Approval{Expires: schema.DefaultApprovalExpiry},
}, func(h *Hook, v value, has given) {
	h.Line = v.line
	if has.any("subAgents") && !has.any("scope") {
		h.Scope = ScopeSub
	}
	h.When = has.condition(condition.Options{Events: h.Events, Approves: h.Rule != nil && h.Rule.Decision == schema.Approve})
	checkAction(h, has)
	checkReach(h, has)
	checkInputs(h, has)
})

const maxHookName = 128

var hookName = checked("a name", &jsonschema.Schema{Types: text.shape.Types, MinLength: new(1), MaxLength: new(maxHookName)}, func(name string) (string, error) {
	switch {
	case name == SelfProtectionHook:
		return "", errors.New("this name is reserved for the built-in hook")
	case strings.TrimSpace(name) == "" || len([]rune(name)) > maxHookName || strings.ContainsFunc(name, unicode.IsControl):
		return "", fmt.Errorf("must be 1 to %d characters on one line", maxHookName)
	}
	return name, nil
})

var approvalForm = section[Approval]{
	keyOf("approvers", "Globs of the keys that may answer. Default: any approver.", agentGlobs, func(a *Approval, v []string) { a.Approvers = v }),
	keyOf("expires", "When an unanswered ask becomes a deny. Default: 5m.", duration, func(a *Approval, v time.Duration) { a.Expires = v }),
}.form(Approval{Expires: schema.DefaultApprovalExpiry}, nil)

var need = oneOf("need", api.Needs...)

var inputsForm = form[map[string]api.Need]{&jsonschema.Schema{Type: "object", AdditionalProperties: need.shape}, func(v value) map[string]api.Need {
	inputs := map[string]api.Need{}
	for _, m := range v.members() {
		inputs[m.name] = need.read(m.value)
	}
	return inputs
}}

// checkAction holds the hook's action to what its events allow.
func checkAction(h *Hook, has given) {
	implied := h.Redact != nil || h.Rule != nil && h.Rule.Rewrites()
	if implied && has.any("rewrites") && !h.Rewrites {
		has["rewrites"].errorf("cannot be false, since this %s rewrites", h.Action())
	}
	for _, name := range h.Events {
		switch spec := name.Spec(); {
		case h.Redact != nil && spec.Target == "":
			has["redact"].errorf("%s has nothing to rewrite", name)
		case h.Rewrites && spec.Target == "":
			has["rewrites"].errorf("%s has nothing to rewrite", name)
		case h.Rule != nil:
			if err := spec.Permits(*h.Rule); err != nil {
				has["rule"].errorf("%v", err)
			}
		}
	}
	h.Rewrites = h.Rewrites || implied
	if h.Redact != nil && h.SkipOnFailure {
		has["onFailure"].errorf("a redact hook cannot be skipped: what it should mask would get through")
	}
	mayAsk := slices.ContainsFunc(h.Events, func(name schema.Name) bool { return name.Spec().Can(schema.CanAsk) })
	if has.any("approval") && (!mayAsk || h.Redact != nil || h.Rule != nil && h.Rule.Decision != schema.Ask) {
		has["approval"].warnf("has no effect, since this hook never asks")
	}
}

// checkReach looks for filters that cannot mean what they say.
func checkReach(h *Hook, has given) {
	if h.Scope == ScopeTop && has.any("subAgents") {
		has["subAgents"].errorf("contradicts scope: top")
	}
	for _, name := range h.Events {
		if _, ok := name.Spec().Field("toolName"); !ok && has.any("tools") {
			has["tools"].warnf("%s names no tool, so the filter does not apply to it", name)
		}
	}
}

func checkInputs(h *Hook, has given) {
	if len(h.Inputs) == 0 {
		return
	}
	for _, m := range has["inputs"].members() {
		switch need := h.Inputs[m.name]; {
		case collides(m.name, h.Events):
			delete(h.Inputs, m.name)
			m.warnf("is ignored, since the event has a field of that name")
		case need != api.Optional && len(h.Agents) == 0 && !h.Shadow:
			m.warnf("is %s and the hook names no agents, so every agent without it is denied", need)
		}
	}
}

// collides reports whether the name is a field of one of the events, or of
// those at which inputs are checked.
func collides(input string, events []schema.Name) bool {
	return slices.ContainsFunc(append([]schema.Name{schema.EventRunStart}, events...), func(name schema.Name) bool {
		_, ok := name.Spec().Field(input)
		return ok
	})
}
