package agentsdk

import (
	"context"
	"fmt"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// Hook is an in-process hook. It may rewrite, has [schema.DefaultHookTimeout]
// to answer, and denies if it fails. What it decides is in the record.
type Hook struct {
	Name string
	On   schema.Hook // made with [schema.On] or [schema.OnCustom]
}

func checkHooks(hooks []Hook) error {
	for i, hook := range hooks {
		switch spec := hook.On.Event.Spec(); {
		case hook.Name == "":
			return fmt.Errorf("in-process hook %d has no name", i+1)
		case hook.On.Handle == nil || spec == nil || spec.Notice:
			return fmt.Errorf("in-process hook %s handles no event that an agent sends", hook.Name)
		}
	}
	return nil
}

// judgeHere runs the hooks that match a valid event, each on the last one's
// result, until one denies. It returns the event as rewritten.
func judgeHere(ctx context.Context, hooks []Hook, e *schema.Event) (*schema.Event, []schema.Outcome, []schema.Step) {
	var answers []schema.Outcome
	var steps []schema.Step
	for _, hook := range hooks {
		if !hook.On.Event.Covers(e.Name) {
			continue
		}
		answer, step := hook.judge(ctx, e)
		if answer.Value != "" {
			voidApprovals(answers)
			e = e.WithTarget(answer.Value)
		}
		answers, steps = append(answers, answer), append(steps, step)
		if answer.Decision == schema.Deny {
			break
		}
	}
	return e, answers, steps
}

// judge gives up at the deadline even on a handler that ignores it.
func (h Hook) judge(ctx context.Context, e *schema.Event) (schema.Outcome, schema.Step) {
	ctx, cancel := context.WithTimeout(ctx, schema.DefaultHookTimeout)
	defer cancel()
	terms := schema.Terms{Name: h.Name, Rewrites: true, MaxContinuations: schema.DefaultMaxContinuations}
	var answer schema.Outcome
	var step schema.Step
	start, done := time.Now(), make(chan struct{})
	go func() {
		answer, step = terms.Judge(ctx, h.On.Handle, e)
		close(done)
	}()
	select {
	case <-done:
		return answer, step
	case <-ctx.Done():
		return terms.Fail(ctx.Err(), start)
	}
}

// voidApprovals takes back what was approved, for it is not what will run.
func voidApprovals(answers []schema.Outcome) {
	for i := range answers {
		if answers[i].Decision == schema.Approve {
			answers[i].Decision = schema.Allow
		}
	}
}

// combine merges the in-process answers with the router's.
func combine(here []schema.Outcome, routed schema.Outcome) schema.Outcome {
	if routed.Value != "" || routed.Code != "" {
		voidApprovals(here)
	}
	merged := schema.Merge(append(here, routed)...)
	if merged.Decision == routed.Decision { // the router has weighed both sides, and holds the approval
		merged.Reason, merged.Hook, merged.Code, merged.Approval = routed.Reason, routed.Hook, routed.Code, routed.Approval
	}
	return merged
}
