package chaos

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// The claims that the checker proves.
const (
	nothingLost  = "no answered event is missing from the journal or an observer"
	guardsHold   = "no call that a guard denies was allowed"
	approvedOnce = "no approval was used twice"
	logVerifies  = "the log verifies"
)

// evidence is what agents, approvers, observers and the log each say happened.
type evidence struct {
	calls    []call
	accepted map[string][]string
	journal  []*schema.Record
	observed map[string]map[uint64]string // by observer and number, the record's id
	report   proof.Report
}

// gather reads the log through router, and each observer's file of records. The
// log must still hold the checkpoints that were signed along the way.
func (l *load) gather(ctx context.Context, router api.Transport, signed []proof.Checkpoint, observers ...string) (*evidence, error) {
	e := &evidence{calls: l.done, accepted: map[string][]string{}, observed: map[string]map[uint64]string{}}
	l.mu.Lock()
	for id, by := range l.accepted {
		e.accepted[id] = by[:len(by):len(by)]
	}
	l.mu.Unlock()
	for page, err := range api.Pages(ctx, router, api.Query{}) {
		if err != nil {
			return nil, err
		}
		for _, line := range page.Records {
			record, err := schema.ParseRecord([]byte(line))
			if err != nil {
				return nil, err
			}
			e.journal = append(e.journal, record)
		}
	}
	var err error
	if e.report, err = proof.Verify(ctx, router, proof.Options{Checkpoints: signed}); err != nil {
		return nil, err
	}
	for _, file := range observers {
		e.observed[file] = readObserved(file)
	}
	return e, nil
}

// readObserved passes over what it cannot read, which then counts as missing.
func readObserved(file string) map[uint64]string {
	seen := map[uint64]string{}
	text, _ := os.ReadFile(file)
	for line := range bytes.Lines(text) {
		if record, err := schema.ParseRecord(line); err == nil {
			seen[record.Sequence] = record.ID
		}
	}
	return seen
}

// breaches are the counter-examples to each claim.
type breaches map[string][]string

func (b breaches) add(claim, format string, args ...any) {
	b[claim] = append(b[claim], fmt.Sprintf(format, args...))
}

func (e *evidence) check() breaches {
	b := breaches{}
	e.checkRecords(b)
	e.checkGuards(b)
	e.checkApprovals(b)
	if r := e.report; !r.Sound || r.Records < uint64(len(e.journal)) {
		b.add(logVerifies, "%d of %d records are as signed: %v", r.Records, len(e.journal), r.Problems)
	}
	return b
}

func (e *evidence) checkRecords(b breaches) {
	type answer struct {
		id       string
		decision schema.Decision
	}
	kept := map[answer]bool{}
	for i, r := range e.journal {
		kept[answer{r.ID, r.Decision}] = true
		if i > 0 && r.Sequence != e.journal[i-1].Sequence+1 {
			b.add(nothingLost, "record %d follows record %d", r.Sequence, e.journal[i-1].Sequence)
		}
		for observer, seen := range e.observed {
			if r.Name == schema.EventToolBefore && seen[r.Sequence] != r.ID {
				b.add(nothingLost, "%s lacks record %d", observer, r.Sequence)
			}
		}
	}
	for _, c := range e.calls {
		if c.recorded() && !kept[answer{c.id, c.outcome.Decision}] {
			b.add(nothingLost, "call %s was answered %s, and the journal does not say so", c.id, c.outcome.Decision)
		}
	}
}

func (e *evidence) checkGuards(b breaches) {
	for _, c := range e.calls {
		if c.denied && c.final.Decision != schema.Deny || c.asks && c.outcome.Decision.GoesAhead() {
			b.add(guardsHold, "call %s, %s %s, was answered %s", c.id, c.tool, c.arguments, c.final.Decision)
		}
	}
}

func (e *evidence) checkApprovals(b breaches) {
	// A router that dies while it records an answer leaves it to be recorded again, the same.
	resolved := map[string]*schema.Record{}
	for _, r := range e.journal {
		if r.Name != schema.EventApprovalResolved {
			continue
		}
		id, by := r.Data.Get("approvalId").Text(), r.Data.Get("by").Text()
		if first := resolved[id]; first != nil && (first.Decision != r.Decision || first.Cause != r.Cause) {
			b.add(approvedOnce, "records %d and %d settle approval %s differently", first.Sequence, r.Sequence, id)
		}
		if told := e.accepted[id]; len(told) > 1 || len(told) == 1 && told[0] != by {
			b.add(approvedOnce, "approval %s was settled by %q, and %v were told that their answer stood", id, by, told)
		}
		resolved[id] = r
	}
	for _, c := range e.calls {
		if c.outcome.Approval == nil || !c.final.Decision.GoesAhead() {
			continue
		}
		if r := resolved[c.outcome.Approval.ID]; r == nil || r.Decision != schema.Approve || r.Cause != c.id {
			b.add(approvedOnce, "call %s went ahead on approval %s, which the journal does not grant to it", c.id, c.outcome.Approval.ID)
		}
	}
}
