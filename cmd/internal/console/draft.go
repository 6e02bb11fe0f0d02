package console

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/hookweir/hookweir/cmd/internal/console/hookform"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// draft is the config that one key is working on.
type draft struct {
	api.Draft
	Base    uint64       // the revision that it began as
	current api.Revision // the one in force
}

// Digest ties a form to the text that it was drawn from.
func (d draft) Digest() string { return schema.Digest([]byte(d.Text)) }

func (c *Console) draftOf(v *visit) (draft, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	d, found := c.drafts[v.caller.Key]
	return d, found
}

func (c *Console) keep(v *visit, d draft) error {
	if d.current = (api.Revision{}); len(d.Text) > config.MaxSize {
		return api.Errorf(api.Invalid, "a config has at most %s", byteSize(config.MaxSize))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drafts[v.caller.Key] = d
	return v.redirect("/console/draft")
}

func (c *Console) forget(v *visit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.drafts, v.caller.Key)
}

// drafting calls serve with the caller's draft, which begins as the config in force.
func (c *Console) drafting(serve func(*visit, draft) error) func(*visit) error {
	return func(v *visit) error {
		current, following, err := v.inForce()
		switch {
		case err != nil:
			return err
		case following.File != "":
			return api.Errorf(api.Conflict, "the config comes from %s, so it is read-only here: edit that file", following.File)
		case !v.mayEdit(following):
			return api.Errorf(api.Forbidden, "key %s has the role %s, and only an admin may change the config", v.caller.Key, v.caller.Role)
		}
		d, found := c.draftOf(v)
		if !found {
			d = draft{Draft: api.Draft{Text: unixLines(current.Text), File: current.File}, Base: current.Number}
		}
		d.current = current
		return serve(v, d)
	}
}

// check returns what the router makes of a draft.
func (v *visit) check(d draft) (errors, warnings config.Problems, _ error) {
	findings, err := api.CheckConfig.Call(v.ctx, v.router, d.Draft)
	locate := func(lines []string) (problems config.Problems) {
		for _, text := range lines {
			text = strings.TrimPrefix(strings.TrimPrefix(text, d.File+":"), "line ")
			number, message, _ := strings.Cut(text, ": ")
			if line, err := strconv.Atoi(number); err == nil {
				problems = append(problems, config.Problem{Line: line, Message: message})
			} else {
				problems = append(problems, config.Problem{Message: strings.TrimSpace(text)})
			}
		}
		return problems
	}
	return locate(findings.Errors), locate(findings.Warnings), err
}

type draftPage struct {
	Draft            draft
	Current          uint64
	Hooks            []hookform.Summary
	Errors, Warnings config.Problems
	Diff             []diffLine
	Tests            *tests
	Preview          *preview
}

// Stale reports whether another config came into force after the draft began.
func (p draftPage) Stale() bool { return p.Draft.Base != p.Current }

// Publishable reports whether the draft changes something, and passes its checks.
func (p draftPage) Publishable() bool { return p.Tests != nil && len(p.Tests.Failed) == 0 }

// Excerpt returns a line of the draft.
func (p draftPage) Excerpt(line int) string {
	if lines := strings.Split(p.Draft.Text, "\n"); line > 0 && line <= len(lines) {
		return lines[line-1]
	}
	return ""
}

func (c *Console) showDraft(v *visit, d draft) (err error) {
	p := draftPage{Draft: d, Current: d.current.Number, Hooks: hookform.List(d.Text), Diff: diffOf(d.current.Text, d.Text, 3)}
	if d.Text == "" && p.Diff == nil { // nothing was ever published, or drafted
		return v.show("draft", "Draft", p)
	}
	if p.Errors, p.Warnings, err = v.check(d); err != nil {
		return err
	}
	if p.Errors == nil && p.Diff != nil {
		cfg, err := c.parse(d)
		if err != nil {
			return err
		}
		if p.Tests, err = c.test(v, cfg); err != nil {
			return err
		}
		if p.Preview, err = c.preview(v, cfg); err != nil {
			return err
		}
	}
	return v.show("draft", "Draft", p)
}

func (c *Console) saveText(v *visit, d draft) error {
	d.Text, d.Base = unixLines(v.PostForm.Get("text")), v.number("base")
	return c.keep(v, d)
}

type hookPage struct {
	*hookform.Form
	Hook string // its name in the draft, unless it is new
}

func showHookForm(v *visit, d draft) error {
	name := v.FormValue("hook")
	form, err := hookform.Open(d.Text, name)
	if err != nil {
		return api.Errorf(api.Conflict, "%v", err)
	}
	return v.show("hook", "Hook", hookPage{form, name})
}

// saveHook keeps a hook only if it has no error of its own.
func (c *Console) saveHook(v *visit, d draft) error {
	name := v.PostForm.Get("hook")
	form, err := hookform.Open(d.Text, name)
	if err == nil {
		d.Text, err = form.Submit(v.PostForm)
	}
	if err != nil {
		return api.Errorf(api.Conflict, "%v", err)
	}
	problems, _, err := v.check(d)
	if err != nil {
		return err
	}
	if form.Blame(d.Text, problems) {
		v.render(http.StatusUnprocessableEntity, "hook", "Hook", hookPage{form, name})
		return nil
	}
	return c.keep(v, d)
}

func (c *Console) removeHook(v *visit, d draft) (err error) {
	if d.Text, err = hookform.Remove(d.Text, v.PostForm.Get("hook")); err != nil {
		return api.Errorf(api.Conflict, "%v", err)
	}
	return c.keep(v, d)
}

func (c *Console) discardDraft(v *visit) error {
	c.forget(v)
	return v.redirect("/console/hooks?done=discarded")
}

// publishDraft publishes only the text that was shown, over the revision that was shown.
func (c *Console) publishDraft(v *visit, d draft) error {
	if v.PostForm.Get("digest") != d.Digest() {
		return api.Errorf(api.Conflict, "the draft has changed since that page was drawn, so nothing was published: look it over again")
	}
	cfg, err := c.parse(d)
	if err != nil {
		return err
	}
	results, err := c.test(v, cfg)
	if err != nil {
		return err
	}
	if len(results.Failed) > 0 {
		return api.Errorf(api.Invalid, "nothing was published, because of %s", counted(len(results.Failed), "failed test"))
	}
	published, err := api.PublishConfig.Call(v.ctx, v.router, api.Publication{Draft: d.Draft, Change: api.Change{Base: new(v.number("base"))}})
	if err != nil {
		return err
	}
	c.forget(v)
	return v.backToHooks(published, "published")
}
