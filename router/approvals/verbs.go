package approvals

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	defaultWait, maxWait = 5 * time.Second, 25 * time.Second
	// A list holds arguments up to this size each and in all; show has them whole.
	listedSize, listedTotal = 64 << 10, 512 << 10
	maxNote                 = 4 << 10
)

// Serve registers the verbs of approvals.
func (d *Desk) Serve(mux *verbs.Mux) {
	verbs.Handle(mux, api.ListApprovals, d.list)
	verbs.Handle(mux, api.ShowApproval, d.show)
	verbs.Handle(mux, api.AnswerApproval, d.answer)
	verbs.Handle(mux, api.WaitApproval, d.wait)
	verbs.Handle(mux, api.WithdrawApproval, d.withdraw)
}

func mayAnswer(caller api.Caller, q api.PendingApproval) bool {
	return caller.Role == api.RoleAdmin || q.Approvers.Match(caller.Key)
}

// WaitingFor returns how many approvals the caller could answer.
func (d *Desk) WaitingFor(caller api.Caller) int {
	if !caller.Has(api.ListApprovals.Roles...) {
		return 0
	}
	return len(d.open(func(q api.PendingApproval) bool { return mayAnswer(caller, q) }))
}

func (d *Desk) list(ctx context.Context, caller api.Caller, _ api.None) ([]api.PendingApproval, error) {
	open := d.open(func(q api.PendingApproval) bool { return mayAnswer(caller, q) })
	slices.SortFunc(open, func(a, b state) int { return a.Question.Opened.Compare(b.Question.Opened) })
	var list []api.PendingApproval
	room := listedTotal
	for _, s := range open {
		if q := s.Question; q.Size > min(listedSize, room) {
			list = append(list, q)
		} else if q, err := d.withArguments(ctx, q); err == nil {
			list, room = append(list, q), room-q.Size
		} else if api.ErrorOf(err).Status != api.NotFound {
			return nil, err
		}
	}
	return list, nil
}

func (d *Desk) withArguments(ctx context.Context, q api.PendingApproval) (api.PendingApproval, error) {
	_, msg, err := d.arguments.get(ctx, q.ID)
	if msg == nil {
		return q, cmp.Or[error](err, api.Errorf(api.NotFound, "approval %s no longer waits", q.ID))
	}
	q.Arguments = schema.JSON(msg.Data)
	return q, nil
}

func (d *Desk) loadToAnswer(ctx context.Context, caller api.Caller, id string) (state, error) {
	s, err := d.load(ctx, id)
	if err == nil && !mayAnswer(caller, s.Question) {
		err = api.Errorf(api.Forbidden, "only %v may answer approval %s", s.Question.Approvers, id)
	}
	return s, err
}

func (d *Desk) show(ctx context.Context, caller api.Caller, ref api.ApprovalRef) (api.PendingApproval, error) {
	s, err := d.loadToAnswer(ctx, caller, ref.ID)
	if err != nil {
		return api.PendingApproval{}, err
	}
	return d.withArguments(ctx, s.Question)
}

func (d *Desk) answer(ctx context.Context, caller api.Caller, a api.ApprovalAnswer) (api.None, error) {
	s, err := d.loadToAnswer(ctx, caller, a.ID)
	switch {
	case err != nil:
		return api.None{}, err
	case caller.Key == s.Question.Caller:
		return api.None{}, api.Errorf(api.Forbidden, "key %s asked for approval %s, so another key must answer it", caller.Key, a.ID)
	case len(a.Note) > maxNote || a.Via != "" && !schema.ValidToken(a.Via):
		return api.None{}, api.Errorf(api.Invalid, "a note has at most %d bytes, and via is %s", maxNote, schema.TokenRule)
	case s.Answer == nil && time.Now().After(s.Question.Expires):
		return api.None{}, api.Errorf(api.Conflict, "approval %s has expired", a.ID)
	}
	answer := api.Resolution{Decision: schema.Deny, Reason: "Rejected by " + caller.Key, By: caller.Key, Via: cmp.Or(a.Via, "api"), Note: a.Note}
	if a.Approve {
		answer.Decision, answer.Reason = schema.Approve, "Approved by "+caller.Key
	}
	if a.Note != "" {
		answer.Reason = fmt.Sprintf("%s: %s", answer.Reason, a.Note)
	}
	return api.None{}, d.settle(ctx, s, answer)
}

func (d *Desk) loadOwn(ctx context.Context, caller api.Caller, id string) (state, error) {
	s, err := d.load(ctx, id)
	if err == nil && s.Question.Caller != caller.Key {
		err = api.Errorf(api.Forbidden, "approval %s is not that of key %s", id, caller.Key)
	}
	return s, err
}

func (d *Desk) wait(ctx context.Context, caller api.Caller, w api.ApprovalWait) (api.Resolution, error) {
	s, err := d.loadOwn(ctx, caller, w.ID)
	if err != nil {
		return api.Resolution{}, err
	}
	select {
	case <-d.remember(s).recorded:
	case <-time.After(min(cmp.Or(time.Duration(w.WaitMs)*time.Millisecond, defaultWait), maxWait)):
	case <-ctx.Done():
	}
	if s = d.remember(s).state; s.Recorded {
		return *s.Answer, nil
	}
	return api.Resolution{Decision: schema.Ask}, nil
}

func (d *Desk) withdraw(ctx context.Context, caller api.Caller, ref api.ApprovalRef) (api.None, error) {
	s, err := d.loadOwn(ctx, caller, ref.ID)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, d.settle(ctx, s, api.Resolution{Decision: schema.Deny, Reason: "The agent stopped waiting for approval.", By: caller.Key, Via: "withdrawal"})
}
