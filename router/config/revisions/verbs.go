package revisions

import (
	"context"
	"errors"

	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema/api"
)

const maxPage = 100

// Register has the mux answer the config's verbs.
func (k *Keeper) Register(mux *verbs.Mux) {
	verbs.Handle(mux, api.GetConfig, k.get)
	verbs.Handle(mux, api.ListConfigs, k.list)
	verbs.Handle(mux, api.CheckConfig, k.check)
	verbs.Handle(mux, api.PublishConfig, k.publishDraft)
	verbs.Handle(mux, api.RollBackConfig, k.rollBack)
}

func (k *Keeper) get(ctx context.Context, _ api.Caller, ref api.RevisionRef) (api.Revision, error) {
	if ref.Number == 0 {
		return k.history.current(ctx)
	}
	return k.history.get(ctx, ref.Number)
}

func (k *Keeper) list(ctx context.Context, _ api.Caller, q api.RevisionQuery) (api.RevisionList, error) {
	var list api.RevisionList
	number, err := k.history.newest(ctx)
	if err != nil {
		return list, err
	}
	if q.Before > 0 {
		number = min(number, q.Before-1)
	}
	if q.Limit <= 0 || q.Limit > maxPage {
		q.Limit = maxPage
	}
	for ; number > 0 && len(list.Revisions) < q.Limit; number-- {
		revision, err := k.history.get(ctx, number)
		if err != nil {
			return list, err
		}
		revision.Text = ""
		list.Revisions = append(list.Revisions, revision)
	}
	list.Following, err = k.following(ctx)
	return list, err
}

func (k *Keeper) check(ctx context.Context, _ api.Caller, draft api.Draft) (api.Findings, error) {
	ready, err := k.prepare(api.Revision{Number: 1, File: draft.File, Text: draft.Text}) // any number but the default's
	findings := api.Findings{Warnings: ready.warnings.Lines()}
	if problems, ok := errors.AsType[config.Problems](err); ok {
		findings.Errors = problems.Lines()
	} else if err != nil {
		findings.Errors = []string{err.Error()}
	}
	findings.Following, err = k.following(ctx)
	return findings, err
}

func (k *Keeper) publishDraft(ctx context.Context, caller api.Caller, p api.Publication) (api.Published, error) {
	return k.change(ctx, api.Revision{By: caller.Key, File: p.File, Text: p.Text}, p.Change)
}

func (k *Keeper) rollBack(ctx context.Context, caller api.Caller, r api.Rollback) (api.Published, error) {
	if r.To == 0 {
		return api.Published{}, api.Errorf(api.Invalid, "revisions are numbered from 1")
	}
	old, err := k.history.get(ctx, r.To)
	if err != nil {
		return api.Published{}, err
	}
	return k.change(ctx, api.Revision{By: caller.Key, File: old.File, Text: old.Text, Restores: old.Number}, r.Change)
}

func (k *Keeper) change(ctx context.Context, revision api.Revision, terms api.Change) (api.Published, error) {
	if !terms.TakeOver {
		following, err := k.following(ctx)
		if err != nil {
			return api.Published{}, err
		}
		if following.File != "" {
			return api.Published{}, api.Errorf(api.Conflict, "a router follows %s (serve --config); edit that file, or use --take-over", following.File)
		}
	}
	return k.publish(ctx, revision, terms.Base)
}
