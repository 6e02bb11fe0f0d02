package console

import (
	"fmt"

	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema/api"
)

const listedRevisions = 10

func (v *visit) mayEdit(following api.Following) bool {
	return following.File == "" && v.caller.Has(api.PublishConfig.Roles...)
}

func (c *Console) showHooks(v *visit) (err error) {
	p := struct {
		api.HookList
		History                      api.RevisionList
		BuiltIn                      string
		Older                        uint64
		MayEdit, HasDraft, HasInputs bool
	}{BuiltIn: config.SelfProtectionHook}
	if p.HookList, err = api.ListHooks.Call(v.ctx, v.router, api.None{}); err != nil {
		return err
	}
	if p.History, err = api.ListConfigs.Call(v.ctx, v.router, api.RevisionQuery{Before: v.number("before"), Limit: listedRevisions}); err != nil {
		return err
	}
	if listed := p.History.Revisions; len(listed) > 0 && listed[len(listed)-1].Number > 1 {
		p.Older = listed[len(listed)-1].Number
	}
	p.MayEdit = v.mayEdit(p.History.Following)
	for _, needs := range p.Inputs() {
		p.HasInputs = p.HasInputs || len(needs) > 0
	}
	_, p.HasDraft = c.draftOf(v)
	return v.show("hooks", "Hooks", p)
}

// inForce returns the newest revision, and the file that a router follows.
func (v *visit) inForce() (api.Revision, api.Following, error) {
	current, err := api.GetConfig.Call(v.ctx, v.router, api.RevisionRef{})
	if err != nil {
		return current, api.Following{}, err
	}
	list, err := api.ListConfigs.Call(v.ctx, v.router, api.RevisionQuery{Limit: 1})
	return current, list.Following, err
}

func showRevision(v *visit) error {
	revision, err := api.GetConfig.Call(v.ctx, v.router, api.RevisionRef{Number: v.number("number")})
	if err != nil {
		return err
	}
	current, following, err := v.inForce()
	if err != nil {
		return err
	}
	revision.Text = unixLines(revision.Text)
	return v.show("revision", fmt.Sprint("Revision ", revision.Number), struct {
		api.Revision
		Current uint64
		Diff    []diffLine
		MayEdit bool
	}{revision, current.Number, diffOf(current.Text, revision.Text, 3), v.mayEdit(following)})
}

func rollBack(v *visit) error {
	published, err := api.RollBackConfig.Call(v.ctx, v.router, api.Rollback{To: v.number("number"), Change: api.Change{Base: new(v.number("base"))}})
	if err != nil {
		return err
	}
	return v.backToHooks(published, "restored")
}

func (v *visit) backToHooks(published api.Published, done string) error {
	if published.Unchanged {
		done = "unchanged"
	}
	return v.redirect("/console/hooks?done=" + done)
}
