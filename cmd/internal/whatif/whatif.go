// Package whatif runs past events through the router's chain under a draft
// config, and says which outcomes would change. It records nothing.
package whatif

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// Draft is a config to try.
type Draft struct {
	Config *config.Config
	// Actions is asked only for rules, redactions and the hooks in Live.
	Actions chain.Actions
	// Live names the services, webhooks and commands that are really called.
	// Of the others, the recorded step is reused.
	Live []string
}

// Change is one outcome that would be different.
type Change struct {
	Sequence uint64         `json:"sequence"`
	ID       string         `json:"id"`
	Time     time.Time      `json:"time"`
	Agent    string         `json:"agent"`
	Session  string         `json:"session,omitempty"`
	Event    schema.Name    `json:"event"`
	Tool     string         `json:"tool,omitempty"`
	Hook     string         `json:"hook"`            // the hook that makes the difference
	Shadow   bool           `json:"shadow,omitzero"` // it would, if that hook were enforced
	Was      schema.Outcome `json:"was"`
	Now      schema.Outcome `json:"now"`
}

// Count is how often one hook makes one kind of difference.
type Count struct {
	Hook   string
	Effect string // such as "allow to deny", or [NotJudged]
	Events int
}

// NotJudged is the effect of a hook whose answer cannot be known from the record.
const NotJudged = "cannot be judged"

// Summary adds up a run.
type Summary struct {
	Events, Changed, NotJudged int
	Counts                     []Count // by hook
	Holes                      []*api.Hole
	Next, Last                 uint64 // how far through the journal it has come
}

func (s *Summary) count(hook, effect string) {
	i, found := slices.BinarySearchFunc(s.Counts, Count{Hook: hook, Effect: effect}, func(a, b Count) int {
		return cmp.Or(cmp.Compare(a.Hook, b.Hook), cmp.Compare(a.Effect, b.Effect))
	})
	if !found {
		s.Counts = slices.Insert(s.Counts, i, Count{Hook: hook, Effect: effect})
	}
	s.Counts[i].Events++
}

// Run tries the draft on the records of a forward query. After each page it
// calls report with that page's changes and the summary so far.
func Run(ctx context.Context, router api.Transport, q api.Query, draft Draft, report func([]Change, Summary) error) (summary Summary, err error) {
	c, err := draft.chain()
	if err != nil {
		return summary, err
	}
	late := &lateSteps{router: router, filter: q.Filter}
	for page, err := range api.Pages(ctx, router, q) {
		if err != nil {
			return summary, err
		}
		var changes []Change
		for _, line := range page.Records {
			past, err := readPast(ctx, line, late)
			if err != nil {
				return summary, err
			}
			if past != nil {
				changes = append(changes, past.retry(ctx, c, &summary)...)
			}
		}
		if summary.Next, summary.Last = page.Next, page.Last; page.Hole != nil {
			summary.Holes = append(summary.Holes, page.Hole)
		}
		if err := report(changes, summary); err != nil {
			return summary, err
		}
	}
	return summary, nil
}

// retry judges the event anew.
func (p *past) retry(ctx context.Context, c *chain.Chain, summary *Summary) (changes []Change) {
	summary.Events++
	if p.ruling.Reported { // settled before it reached any hook
		return nil
	}
	e := p.Event
	e.Data, e.Replay = e.Data.With("outcome", ""), true
	j := c.Judge(context.WithValue(ctx, pastKey{}, p), &e)
	j.AwaitLate()

	was, now := p.ruling.Outcome, j.Outcome
	was.Approval = nil
	sameTarget := c.Record(j, p.Received).Rewritten().Equal(p.Rewritten()) || j.Final.Target().Equal(p.Rewritten())
	if blamed := p.unknowable(j, sameTarget); blamed != "" {
		summary.NotJudged++
		summary.count(blamed, NotJudged)
		return nil
	}
	change := func(hook, effect string, shadow bool, now schema.Outcome) {
		summary.count(hook, effect)
		changes = append(changes, Change{p.Sequence, p.ID, p.Received, p.Agent, p.Session, p.Name, p.Tool(), hook, shadow, was, now})
	}
	switch dropped := p.droppedRewriter(j.Steps); {
	case was.Decision != now.Decision:
		hook := was.Hook // it no longer has its way, unless another is now stricter
		if schema.Merge(was, now).Decision == now.Decision {
			hook = now.Hook
		}
		change(hook, fmt.Sprintf("%s to %s", was.Decision, now.Decision), false, now)
	case now.Decision == schema.Deny: // nothing else about a deny matters
	case !sameTarget || dropped != "":
		change(cmp.Or(lastRewriter(j.Steps), dropped, lastRewriter(p.ruling.Steps)), "another rewrite", false, now)
	case len(p.reused) == 0 && (!slices.Equal(was.Context, now.Context) || was.SuppressOutput != now.SuppressOutput || !reflect.DeepEqual(was.Recovery, now.Recovery)):
		change(oddOneOut(p.ruling.Steps, j.Steps), "other context, suppression or recovery", false, now)
	}
	summary.Changed += len(changes)

	for _, step := range j.Steps {
		enforced := schema.Merge(now, schema.Outcome{Decision: step.Decision, Reason: step.Reason, Hook: step.Hook, Code: step.Code})
		switch {
		case !step.Shadow || step.Skipped:
		case slices.Contains(p.unknown, step.Hook):
			summary.count(step.Hook, "in shadow, "+NotJudged)
		case enforced.Decision != now.Decision:
			change(step.Hook, fmt.Sprintf("in shadow, %s to %s", now.Decision, enforced.Decision), true, enforced)
		case step.Rewrote:
			change(step.Hook, "in shadow, a rewrite", true, enforced)
		}
	}
	return changes
}

// unknowable names a hook without whose real answer the new outcome is a guess.
func (p *past) unknowable(j chain.Judgement, sameTarget bool) string {
	if p.ruling.Omitted != "" && len(j.Steps)+len(p.ruling.Steps) > 0 {
		return slices.Concat(j.Steps, p.ruling.Steps)[0].Hook
	}
	doubtful := p.unknown
	if !sameTarget { // their answers were about something else
		doubtful = slices.Concat(doubtful, p.reused)
	}
	if j.Decision == schema.Deny && !slices.Contains(doubtful, j.Hook) {
		return "" // no answer could undo it
	}
	for _, step := range j.Steps {
		if !step.Shadow && slices.Contains(doubtful, step.Hook) {
			return step.Hook
		}
	}
	return ""
}

// droppedRewriter names a hook that rewrote then, and would not run now. Most
// records keep only the final target, so nothing else would show that.
func (p *past) droppedRewriter(now []schema.Step) string {
	for _, step := range p.ruling.Steps {
		if step.Rewrote && !step.Shadow && !slices.ContainsFunc(now, func(s schema.Step) bool { return s.Hook == step.Hook && !s.Shadow }) {
			return step.Hook
		}
	}
	return ""
}

func lastRewriter(steps []schema.Step) string {
	for _, step := range slices.Backward(steps) {
		if step.Rewrote && !step.Shadow {
			return step.Hook
		}
	}
	return ""
}

// oddOneOut names a hook that matched only then or only now, or else the first.
func oddOneOut(then, now []schema.Step) string {
	both, times := slices.Concat(now, then), map[string]int{}
	for _, step := range both {
		times[step.Hook]++
	}
	return both[max(slices.IndexFunc(both, func(step schema.Step) bool { return times[step.Hook] == 1 }), 0)].Hook
}
