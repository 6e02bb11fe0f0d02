// Package console is the router's web interface. Each page is a view of the
// verbs that the command line uses, called with the rights of whoever signed in.
package console

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema/api"
)

// Options connect a console to its router.
type Options struct {
	As           func(api.Caller) api.Transport
	Authenticate func(secret string) (api.Caller, bool)
	// Vouch returns a function that gives the named key for as long as it lasts.
	Vouch func(name string) func() (api.Caller, bool)
	// Waiting counts the approvals that a caller may answer, without reading them.
	Waiting func(api.Caller) int
	// Actions makes the rules and redactions with which a draft is tried.
	Actions chain.Actions
	// Protect adds to a draft what the router adds to every config.
	Protect func(*config.Config) error
}

// Console serves / and everything under /console/.
type Console struct {
	Options
	handler         http.Handler
	links, sessions grants

	mu     sync.Mutex
	drafts map[string]draft // by key
}

// section is an entry of the menu. It admits the roles of the verb that it shows.
type section struct {
	Title, Path string
	roles       []api.Role
}

var (
	activitySection  = &section{"Activity", "/", api.ReadRecords.Roles}
	approvalsSection = &section{"Approvals", "/console/approvals", api.ListApprovals.Roles}
	hooksSection     = &section{"Hooks", "/console/hooks", api.ListHooks.Roles}
	observersSection = &section{"Observers", "/console/observers", api.ListObservers.Roles}
	auditSection     = &section{"Audit", "/console/audit", api.GetCheckpoint.Roles}
	sections         = []*section{activitySection, approvalsSection, hooksSection, observersSection, auditSection}
)

// New returns a console. Its templates are parsed when a page is first asked for.
func New(options Options) *Console {
	c := &Console{Options: options, drafts: map[string]draft{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /console/static/{file}", serveStatic)
	mux.HandleFunc("GET /console/signin", c.followLink)
	mux.HandleFunc("POST /console/signin", c.signInWithKey)
	mux.HandleFunc("POST /console/signout", c.signOut)
	for pattern, to := range map[string]struct {
		section *section
		serve   func(*visit) error
	}{
		"GET /{$}":                              {activitySection, showActivity},
		"GET /console/live":                     {activitySection, showNews},
		"GET /console/session":                  {activitySection, showSession},
		"GET /console/records/{number}":         {activitySection, showRecord},
		"GET /console/records/{number}/json":    {activitySection, downloadRecord},
		"GET /console/approvals":                {approvalsSection, showApprovals},
		"GET /console/approvals/{id}":           {approvalsSection, showApproval},
		"GET /console/approvals/{id}/arguments": {approvalsSection, downloadArguments},
		"POST /console/approvals/{id}":          {approvalsSection, answerApproval},
		"GET /console/hooks":                    {hooksSection, c.showHooks},
		"GET /console/revisions/{number}":       {hooksSection, showRevision},
		"POST /console/revisions/{number}":      {hooksSection, rollBack},
		"GET /console/draft":                    {hooksSection, c.drafting(c.showDraft)},
		"POST /console/draft":                   {hooksSection, c.drafting(c.saveText)},
		"GET /console/draft/hook":               {hooksSection, c.drafting(showHookForm)},
		"POST /console/draft/hook":              {hooksSection, c.drafting(c.saveHook)},
		"POST /console/draft/remove":            {hooksSection, c.drafting(c.removeHook)},
		"POST /console/draft/discard":           {hooksSection, c.discardDraft},
		"POST /console/draft/publish":           {hooksSection, c.drafting(c.publishDraft)},
		"GET /console/observers":                {observersSection, showObservers},
		"POST /console/observers/{name}/retry":  {observersSection, retryDeadLetters},
		"GET /console/audit":                    {auditSection, showAudit},
		"POST /console/audit":                   {auditSection, showAudit},
		"GET /console/export":                   {auditSection, export},
		"GET /console/pulse":                    {nil, pulse},
		"GET /console/{$}":                      {nil, func(v *visit) error { return v.redirect("/") }},
		"GET /console/":                         {nil, func(*visit) error { return api.Errorf(api.NotFound, "there is no such page") }},
	} {
		mux.Handle(pattern, c.page(to.section, to.serve))
	}
	c.handler = http.NewCrossOriginProtection().Handler(mux)
	return c
}

const (
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// patience is how long a browser may take over a request or a write.
	patience = time.Minute
	// maxForm leaves room for the largest config, percent-encoded.
	maxForm, maxSignInForm = 3*config.MaxSize + 1<<10, 4 << 10
)

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": policy, "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		"Referrer-Policy": "same-origin", "Cache-Control": "no-store",
	} {
		w.Header().Set(name, value)
	}
	c.handler.ServeHTTP(w, r)
}

// visit is one request, with who made it.
type visit struct {
	*http.Request
	ctx     context.Context
	w       http.ResponseWriter
	section *section
	caller  api.Caller
	router  api.Transport
	waiting int    // approvals that the caller may answer
	tag     string // names the browser's session, and is no secret
}

// page admits those whom the section does. The verbs check the role once more.
func (c *Console) page(s *section, serve func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, ctx: r.Context(), w: w, section: s}
		if !c.admit(v) {
			return
		}
		var err error
		switch menu := menuOf(v.caller); {
		case s == nil || slices.Contains(menu, s):
			err = serve(v)
		case r.URL.Path == "/" && len(menu) > 0:
			err = v.redirect(menu[0].Path)
		default:
			err = api.Errorf(api.Forbidden, "key %s has the role %s, which may not see %s", v.caller.Key, v.caller.Role, s.Title)
		}
		if err != nil {
			refusal := api.ErrorOf(err)
			v.render(int(refusal.Status), "refusal", http.StatusText(int(refusal.Status)), refusal)
		}
	}
}

func menuOf(caller api.Caller) []*section {
	return slices.DeleteFunc(slices.Clone(sections), func(s *section) bool { return !caller.Has(s.roles...) })
}

func (v *visit) readForm(most int64) error {
	deadlines := http.NewResponseController(v.w)
	_ = deadlines.SetReadDeadline(time.Now().Add(patience))
	defer deadlines.SetReadDeadline(time.Time{}) //nolint:errcheck // or it would end a long verification
	v.Body = http.MaxBytesReader(v.w, v.Body, most)
	if err := v.ParseForm(); err != nil {
		return api.Errorf(api.Invalid, "reading the form: %v", err)
	}
	return nil
}

// pulse tells a page that the router is there, and how many approvals wait.
func pulse(v *visit) error {
	return v.fragment("waiting", v.waiting)
}
