// Package trial runs a config's own tests through the router's chain.
package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
)

// Status is how a test ended.
type Status string

// The ways in which a test ends.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped" // it expects the decision of a hook that was not called
)

// Result is what came of one test.
type Result struct {
	Name        string          `json:"name"`
	Line        int             `json:"line"`
	Status      Status          `json:"status"`
	Differences []string        `json:"differences,omitempty"`
	NotCalled   []string        `json:"notCalled,omitempty"` // hooks that matched, and were taken to have no objection
	Outcome     *schema.Outcome `json:"outcome,omitempty"`
}

// Run judges each test's event. Where actions gives a nil handler, the hook is
// not called and has no objection.
func Run(ctx context.Context, cfg *config.Config, actions chain.Actions) ([]Result, error) {
	notCalled := map[string]bool{}
	c, err := chain.New(cfg, 0, func(h *config.Hook) (schema.Handler, error) {
		handle, err := actions(h)
		if handle == nil {
			notCalled[h.Name] = true
			handle = func(context.Context, *schema.Event) (schema.Verdict, error) { return schema.Verdict{}, nil }
		}
		return handle, err
	})
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(cfg.Tests))
	for i, test := range cfg.Tests {
		results[i] = run(ctx, c, test, notCalled)
		results[i].Name = cmp.Or(test.Name, fmt.Sprintf("test %d (%s)", i+1, test.Event))
	}
	return results, ctx.Err()
}

func run(ctx context.Context, c *chain.Chain, test config.Test, notCalled map[string]bool) Result {
	result := Result{Line: test.Line, Status: Passed}
	e := &schema.Event{
		ID: schema.NewID(), Source: "/hookweir/check", Name: test.Event, Time: time.Now(), Agent: test.Agent, Caller: test.Agent, Data: test.Data,
	}
	var outcome schema.Outcome
	if err := e.Validate(); err != nil {
		outcome = schema.FaultOf(err).Outcome()
	} else {
		judgement := c.Judge(ctx, e)
		for _, wait := range judgement.Late {
			wait() // leave no program running
		}
		outcome = judgement.Outcome
		for _, step := range judgement.Steps {
			if notCalled[step.Hook] && !step.Shadow {
				result.NotCalled = append(result.NotCalled, step.Hook)
			}
		}
	}
	result.Outcome, result.Differences = &outcome, differences(test.Expect, outcome)
	switch {
	case len(result.Differences) == 0:
	case slices.Contains(result.NotCalled, test.Expect.Get("hook").Text()):
		result.Status, result.Differences = Skipped, nil
	default:
		result.Status = Failed
	}
	return result
}

func differences(expect schema.JSON, outcome schema.Outcome) []string {
	actual, _ := schema.ToJSON(outcome) // the chain has checked its JSON
	var found []string
	for key, want := range expect.Members() {
		// An outcome leaves out what is empty, but an empty value is a rewrite.
		got, empty := actual.Get(key), want == "null" || key != "value" && slices.Contains([]schema.JSON{`""`, "[]", "false"}, want)
		if got == "" && !empty || got != "" && !got.Equal(want) {
			found = append(found, fmt.Sprintf("%s is %s, expected %s", key, cmp.Or(got, "absent"), want))
		}
	}
	// Or a test of a deny would pass because of a mistake in the test or a broken hook.
	if outcome.Code != "" && expect.Get("code") == "" {
		found = append(found, fmt.Sprintf("the outcome is the fault %s; if that is meant, expect it with code", outcome.Code))
	}
	return found
}
