package whatif

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// past is an agent's event with what was decided then.
type past struct {
	*schema.Record
	ruling schema.Ruling

	mu      sync.Mutex
	reused  []string // hooks that answered as they did then
	unknown []string // hooks that have no step to reuse
}

type pastKey struct{}

// readPast returns nil for a record that is not an agent's event.
func readPast(ctx context.Context, line schema.JSON, late *lateSteps) (*past, error) {
	r, err := schema.ParseRecord([]byte(line))
	if err != nil {
		return nil, err
	}
	if spec := r.Name.Spec(); spec == nil || spec.Notice {
		return nil, nil
	}
	p := &past{Record: r}
	if p.ruling, err = r.Ruling(); err != nil {
		return nil, fmt.Errorf("record %d: %w", r.Sequence, err)
	}
	for i, step := range p.ruling.Steps {
		if step.Shadow && step.Decision == "" && !step.Skipped {
			if p.ruling.Steps[i], err = late.find(ctx, r, step); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

func (d Draft) chain() (*chain.Chain, error) {
	for _, name := range d.Live {
		if !slices.ContainsFunc(d.Config.Hooks, func(h config.Hook) bool { return h.Name == name }) {
			return nil, fmt.Errorf("the draft has no hook %q to call live", name)
		}
	}
	return chain.New(d.Config, 0, func(h *config.Hook) (schema.Handler, error) {
		if h.Instant() || slices.Contains(d.Live, h.Name) {
			return d.Actions(h)
		}
		return func(ctx context.Context, e *schema.Event) (schema.Verdict, error) {
			return ctx.Value(pastKey{}).(*past).reuse(h.Name, e)
		}, nil
	})
}

// reuse answers as the hook did then. If it cannot, it notes that and has no objection.
func (p *past) reuse(hook string, e *schema.Event) (schema.Verdict, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.ruling.Steps, func(step schema.Step) bool { return step.Hook == hook && step.Decision != "" })
	if i < 0 || p.ruling.Steps[i].Rewrote && !p.rewriteIsKnown(p.ruling.Steps[i], e) {
		p.unknown = append(p.unknown, hook)
		return schema.Verdict{}, nil
	}
	step := p.ruling.Steps[i]
	p.reused = append(p.reused, hook)
	if step.Code != "" {
		return schema.Verdict{}, &schema.Fault{Code: step.Code, Reason: strings.TrimPrefix(step.Reason, "hook "+hook+" failed: ")}
	}
	verdict := step.Decision.Because(step.Reason)
	if step.Rewrote {
		verdict.Value = p.Rewritten()
	}
	return verdict, nil
}

// rewriteIsKnown reports whether the recorded result can stand for the hook's
// rewrite. A shadow's was not kept, and one hook's alone fits only what it saw.
func (p *past) rewriteIsKnown(step schema.Step, e *schema.Event) bool {
	shared := slices.ContainsFunc(p.ruling.Steps, func(other schema.Step) bool { return other.Rewrote && !other.Shadow && other.Hook != step.Hook })
	return !step.Shadow && (shared || e.Target().Equal(p.Target()))
}

// shadowLasts is how far ahead a late verdict is looked for.
const shadowLasts = 10 * time.Minute

// lateSteps reads ahead for the verdicts of shadow hooks that ended after the
// answer, and holds only those of events that are yet to be tried.
type lateSteps struct {
	router  api.Transport
	filter  api.Filter
	next    uint64
	reached time.Time
	ended   bool
	steps   map[string]lateStep
}

type lateStep struct {
	schema.Step
	sequence uint64
}

// find returns the finished step, or the pending one if there is none.
func (l *lateSteps) find(ctx context.Context, r *schema.Record, pending schema.Step) (schema.Step, error) {
	key := func(r *schema.Record, eventID, hook string) string { return r.Caller + " " + hook + " " + eventID }
	for {
		if step, found := l.steps[key(r, r.ID, pending.Hook)]; found {
			return step.Step, nil
		}
		if l.ended || l.reached.After(r.Received.Add(shadowLasts)) {
			return pending, nil
		}
		filter := api.Filter{Events: schema.Globs{string(schema.EventShadowFinished)}, Agents: l.filter.Agents, Sessions: l.filter.Sessions}
		page, err := api.ReadRecords.Call(ctx, l.router, api.Query{Filter: filter, From: max(l.next, r.Sequence)})
		if err != nil {
			return pending, err
		}
		if l.next, l.ended = page.Next, !page.More; l.steps == nil {
			l.steps = map[string]lateStep{}
		}
		maps.DeleteFunc(l.steps, func(_ string, step lateStep) bool { return step.sequence < r.Sequence })
		for _, line := range page.Records {
			finished, err := schema.ParseRecord([]byte(line))
			if err != nil {
				return pending, err
			}
			ruling, _ := finished.Ruling() // without one, the verdict stays unknown
			for _, step := range ruling.Steps {
				l.steps[key(finished, finished.Cause, step.Hook)], l.reached = lateStep{step, finished.Sequence}, finished.Received
			}
		}
	}
}
