package proof

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/schema/api"
)

// Verify reads every record of a router's log and checks it against the newest
// checkpoint. An error means that the check could not be made; damage is in the report.
func Verify(ctx context.Context, router api.Transport, o Options) (Report, error) {
	head, state, err := Latest(ctx, router)
	if err != nil {
		return Report{}, err
	}
	v := &verifier{check: newCheck(head, state.Keys, "router", o), router: router}
	first := min(max(state.First, 1), head.Size+1)
	err = subtrees(ctx, router, coverWithStops(nil, 0, first-1, sizes(v.outside)), func(s api.Subtree, h tlog.Hash) { v.append(s.Level, h) })
	if err != nil {
		return Report{}, err
	}
	v.last, v.progress = state.Last, func() { o.progress(v.tree.Size+1-first, head.Size+1-first) }
	unreadable, err := v.readAll(ctx)
	if err != nil {
		return Report{}, err
	}
	if v.conclude(unreadable); unreadable == nil {
		v.beginsAt(first)
	}
	if v.last < head.Size {
		v.problem("the journal ends at record %d, but %d were signed: it was rolled back or cut short", v.last, head.Size)
	}
	v.Unsigned = v.last - min(v.last, head.Size)
	if err := Stalled(head, state); err != nil {
		v.problem("%v", err)
	}
	if !v.Sound {
		err = unpruned(ctx, router, state.First)
	}
	return v.Report, err
}

// verifier compares records with the hashes that were stored when they were
// signed. Those only serve to name a record: the signed root says who is right.
type verifier struct {
	*check   // its tree is of the stored hashes
	router   api.Transport
	progress func()
	last     uint64 // the journal's newest record
	hasher   Hasher
	stored   api.Leaves
	actual   *Tree     // of the records as they are, once that differs
	faults   []stretch // where it does
}

// stretch is consecutive records with the same fault.
type stretch struct {
	from, to uint64
	fault    fault
}

type fault string

const (
	missing  fault = "missing"
	altered  fault = "not as signed: edited, inserted, repeated or moved"
	hashLost fault = "without a stored hash: the audit stream is damaged"
)

// readAll reads up to the checkpoint. A journal that was tampered with can
// make the router refuse a whole page; then ever shorter ranges find the record.
func (v *verifier) readAll(ctx context.Context) (unreadable *api.Error, _ error) {
	for count := v.head.Size; count > 0 && v.tree.Size < v.head.Size; {
		to := min(v.tree.Size+count, v.head.Size)
		err := v.readThrough(ctx, to)
		refusal, refused := errors.AsType[*api.Error](err)
		if unreadable = refusal; refused {
			count = (to - v.tree.Size) / 2
		} else if err != nil {
			return nil, err
		}
	}
	return unreadable, nil
}

func (v *verifier) readThrough(ctx context.Context, last uint64) error {
	for page, err := range pages(ctx, v.router, api.Query{From: v.tree.Size + 1, To: last}) {
		if err == nil {
			err = v.read(ctx, page)
		}
		if err != nil {
			return err
		}
		v.last = page.Last
		v.progress()
	}
	return v.missingThrough(ctx, last)
}

func (v *verifier) read(ctx context.Context, page api.Page) error {
	for _, line := range page.Records {
		number := numberOf(line)
		if number <= v.tree.Size || number > v.head.Size {
			return fmt.Errorf("the router sent record %d after record %d", number, v.tree.Size)
		}
		if err := v.missingThrough(ctx, number-1); err != nil {
			return err
		}
		h := Leaf(&v.hasher, line)
		stored, found, err := v.storedHash(ctx, number)
		switch {
		case err != nil:
			return err
		case !found:
			stored = h
			v.note(number, hashLost)
		case stored != h:
			v.note(number, altered)
		default:
			v.Records++
		}
		v.add(stored, h)
		v.pruned = max(v.pruned, prunedBy(v.hasher.line()))
	}
	if hole := page.Hole; hole != nil && hole.To < hole.From {
		v.problem("%v", hole)
	}
	return nil
}

func (v *verifier) missingThrough(ctx context.Context, last uint64) error {
	for number := v.tree.Size + 1; number <= last; number++ {
		stored, _, err := v.storedHash(ctx, number)
		if err != nil {
			return err
		}
		v.note(number, missing)
		v.add(stored, stored)
	}
	return ctx.Err()
}

func (v *verifier) add(stored, actual tlog.Hash) {
	if v.actual == nil && stored != actual {
		v.actual = v.tree.Clone()
	}
	if v.actual != nil {
		v.actual.Append(0, actual)
	}
	v.append(0, stored)
}

func (v *verifier) note(number uint64, f fault) {
	if n := len(v.faults); n > 0 && v.faults[n-1].to+1 == number && v.faults[n-1].fault == f {
		v.faults[n-1].to = number
	} else if n < maxProblems {
		v.faults = append(v.faults, stretch{number, number, f})
	}
}

func (v *verifier) storedHash(ctx context.Context, number uint64) (h tlog.Hash, found bool, err error) {
	end := func() uint64 { return v.stored.From + uint64(len(v.stored.Hashes)/tlog.HashSize) }
	if number >= end() {
		if v.stored, err = api.ReadLeaves.Call(ctx, v.router, api.LeafQuery{From: number}); err != nil {
			return h, false, err
		}
		if number >= end() { // there are no more
			v.stored = api.Leaves{From: v.head.Size + 1}
		}
	}
	if number < v.stored.From {
		return h, false, nil
	}
	return tlog.Hash(v.stored.Hashes[(number-v.stored.From)*tlog.HashSize:]), true, nil
}

func (v *verifier) conclude(unreadable *api.Error) {
	hashesWrong := v.actual != nil && v.complete(v.actual)
	for _, s := range v.faults {
		switch {
		case s.fault == altered && hashesWrong:
			v.problem("%s as signed, but the stored hash is not: the audit stream was altered", span(s.from, s.to))
		case s.fault == hashLost:
			v.problem("%s %s", span(s.from, s.to), s.fault)
		default:
			v.bad(s.from, "%s %s", span(s.from, s.to), s.fault)
		}
	}
	if unreadable != nil {
		v.Records = 0
		v.bad(v.tree.Size+1, "record %d cannot be read, so the check ends there: %v", v.tree.Size+1, unreadable)
	} else if !hashesWrong && !v.complete(&v.tree) {
		v.Records = 0
		v.problem("neither the records nor their stored hashes add up to the signed root, so no record is proved")
	}
}
