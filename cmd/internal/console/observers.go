package console

import "github.com/hookweir/hookweir/schema/api"

const listedLetters = 25

type observer struct {
	api.ObserverStatus
	Letters []api.DeadLetter
	After   uint64 // where its next dead letters begin, if it has more
}

func showObservers(v *visit) error {
	all, err := api.ListObservers.Call(v.ctx, v.router, api.None{})
	if err != nil {
		return err
	}
	p := struct {
		Observers []observer
		MayRetry  bool
	}{MayRetry: v.caller.Has(api.RetryDeadLetter.Roles...)}
	for _, status := range all {
		o, query := observer{ObserverStatus: status}, api.DeadLetterQuery{Observer: status.Name}
		if v.FormValue("observer") == o.Name {
			query.After = v.number("after")
		}
		if o.Failed > 0 {
			if o.Letters, err = api.ListDeadLetters.Call(v.ctx, v.router, query); err != nil {
				return err
			}
		}
		if len(o.Letters) > listedLetters {
			o.Letters, o.After = o.Letters[:listedLetters], o.Letters[listedLetters-1].Cursor
		}
		p.Observers = append(p.Observers, o)
	}
	return v.show("observers", "Observers", p)
}

// retryDeadLetters retries the one that the form names, or else all.
func retryDeadLetters(v *visit) error {
	name := v.PathValue("name")
	refs := []api.DeadLetterRef{{Observer: name, Record: v.number("record"), Through: v.number("through")}}
	if !v.PostForm.Has("record") {
		letters, err := api.DeadLetters(v.ctx, v.router, name)
		if err != nil {
			return err
		}
		refs = nil
		for _, letter := range letters {
			refs = append(refs, api.DeadLetterRef{Observer: name, Record: letter.Record, Through: letter.Through})
		}
	}
	for _, ref := range refs {
		for more := true; more; {
			queued, err := api.RetryDeadLetter.Call(v.ctx, v.router, ref)
			switch {
			case err != nil:
				return err
			case queued.Hole != nil:
				return queued.Hole
			case queued.Full && queued.More:
				return api.Errorf(api.Unavailable, "the queue of replays is full, so some dead letters remain: retry them once the observer has caught up")
			}
			ref.From, more = queued.Next, queued.More
		}
	}
	return v.redirect("/console/observers?done=queued")
}
