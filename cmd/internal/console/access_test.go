package console_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

func TestLinkSignsInOnce(t *testing.T) {
	s := newScene(t)
	link, first, second := s.ConsoleLink(), s.stranger(), s.stranger()
	assert.Empty(t, second.do(http.MethodHead, link, nil).header.Get("Set-Cookie"))

	cookie, err := http.ParseSetCookie(first.get(link).header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	home := first.get("/")
	assert.Equal(t, http.StatusOK, home.status)
	assert.NotContains(t, home.body, first.seal)

	assert.Contains(t, second.get(link).text(), "used already")
	assert.Equal(t, http.StatusUnauthorized, second.get("/").status)

	second.header.Set("Cookie", cookie.Name+"="+cookie.Value)
	require.Equal(t, http.StatusOK, second.get("/").status)
	first.post("/console/signout")
	assert.Equal(t, http.StatusUnauthorized, second.get("/").status, "signing out ends the session, not only the cookie")
}

func TestUnderTLSTheCookieIsBoundToItsHost(t *testing.T) {
	certificate := nodetest.WriteCertificate(t, t.TempDir(), "127.0.0.1")
	s := &scene{t: t, Router: nodetest.Start(t, "", func(o *node.Options) { o.TLSCert, o.TLSKey = certificate.Cert, certificate.Key })}
	pem, err := os.ReadFile(certificate.Cert)
	require.NoError(t, err)
	c, roots := s.stranger(), x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	c.http.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	defer c.http.CloseIdleConnections()

	assert.Regexp(t, `^__Host-.*; Secure`, c.get(s.ConsoleLink()).header.Get("Set-Cookie"))
	assert.Contains(t, c.post("/console/audit").text(), "The log is sound.")
}

func TestSigningInWithAKey(t *testing.T) {
	s := newScene(t)
	auditor := s.IssueKey("auditor", api.RoleAuditor)
	for _, key := range []string{"", "wrong", s.IssueKey("robot", api.RoleAgent).Secret} {
		refused := s.stranger().post("/console/signin", "key", key)
		assert.Equal(t, http.StatusUnauthorized, refused.status)
		assert.Empty(t, refused.header.Get("Set-Cookie"))
	}
	for next, want := range map[string]string{
		"/console/audit": "/console/audit", "/?tool=ls": "/?tool=ls",
		"https://example.com/": "/", "//example.com/": "/", `/console/\example.com`: "/",
	} {
		c := s.stranger()
		assert.Equal(t, want+"#seal=", strings.TrimRight(c.post("/console/signin", "key", auditor.URL, "next", next).header.Get("Location"), c.seal))
	}
}

func TestSessionsAndLinksEndWithTheirKey(t *testing.T) {
	s := newScene(t)
	for name, end := range map[string]func(name string){
		"rotated": func(name string) { call(s, api.RotateKey, api.Rotation{Name: name, OverlapMs: new(int64)}) },
		"replaced": func(name string) {
			call(s, api.RevokeKey, api.KeyRef{Name: name})
			s.IssueKey(name, api.RoleAdmin)
		},
	} {
		key := s.IssueKey(name, api.RoleAuditor)
		link := func() string {
			conn := nodetest.Dial(t, key.URL)
			defer conn.Close()
			link, err := api.NewConsoleLink.Call(t.Context(), conn, api.None{})
			require.NoError(t, err)
			return link.URL
		}
		byKey, byLink, unused := s.stranger(), s.stranger(), link()
		byKey.post("/console/signin", "key", key.Secret)
		byLink.get(link())
		for _, c := range []*client{byKey, byLink} {
			require.Equal(t, http.StatusOK, c.get("/").status)
			require.Equal(t, http.StatusForbidden, c.get("/console/approvals").status, "it has the key's role")
		}

		end(name)
		assert.Equal(t, http.StatusUnauthorized, byKey.get("/").status, name)
		assert.Equal(t, http.StatusUnauthorized, byLink.get("/").status, name)
		assert.Equal(t, http.StatusUnauthorized, s.stranger().get(unused).status, name)
	}
}

func TestARoleReachesOnlyItsPages(t *testing.T) {
	s := newScene(t)
	s.converse("s-1", "Raise my limit.")
	approval, _ := s.ask("s-1", "refund", "late")
	s.failObserver("down")
	pages := s.pages("s-1", approval)
	pages["live"], pages["export"], pages["json"], pages["arguments"] = "/console/live", "/console/export", pages["record"]+"/json", pages["approval"]+"/arguments"

	for role, allowed := range map[api.Role][]string{
		api.RoleAuditor:  {"activity", "filtered", "live", "session", "record", "json", "hooks", "revision", "observers", "audit", "export"},
		api.RoleApprover: {"approvals", "approval", "arguments"},
		api.RoleAgent:    nil, api.RoleService: nil, api.RoleObserver: nil,
	} {
		c := s.bearer("a-"+string(role), role)
		for name, path := range pages {
			want := http.StatusForbidden
			if slices.Contains(allowed, name) {
				want = http.StatusOK
			} else if role == api.RoleApprover && !strings.HasPrefix(path, "/console/") {
				want = http.StatusSeeOther
			}
			assert.Equal(t, want, c.get(path).status, "%s as %s", name, role)
		}
		changes := []string{"/console/draft", "/console/draft/hook", "/console/draft/remove", "/console/draft/publish", "/console/revisions/1", "/console/observers/billing/retry"}
		if role == api.RoleApprover {
			assert.NotContains(t, c.get(pages["approval"]).text(), "get_account", "an approver may not read the session")
		} else {
			changes = append(changes, pages["approval"])
		}
		for _, path := range changes {
			assert.Equal(t, http.StatusForbidden, c.post(path, "answer", "approve", "base", "1").status, "posting to %s as %s", path, role)
		}
	}
	admin := s.bearer("root", api.RoleAdmin)
	for name, path := range pages {
		assert.Equal(t, http.StatusOK, admin.get(path).status, name)
		assert.Equal(t, http.StatusUnauthorized, s.stranger().get(path).status, name)
	}
}

func TestAChangeMustComeFromTheConsoleItself(t *testing.T) {
	s := newScene(t)
	approval, heard := s.ask("s-1", "refund", "late")
	c, path := s.signedIn(), "/console/approvals/"+approval
	for _, from := range []http.Header{
		{"Sec-Fetch-Site": {"cross-site"}},
		{"Sec-Fetch-Site": {"same-site"}}, // another port of this host
		{"Origin": {"https://example.com"}},
	} {
		c.header = from
		assert.Equal(t, http.StatusForbidden, c.post(path, "answer", "approve").status, from)
	}
	c.header = http.Header{"Sec-Fetch-Site": {"same-origin"}}
	for _, seal := range []string{"", s.signedIn().seal} {
		assert.Equal(t, http.StatusUnauthorized, c.do(http.MethodPost, path, url.Values{"answer": {"approve"}, "seal": {seal}}).status)
	}
	c.get(path + "?answer=approve&seal=" + c.seal)

	assert.Equal(t, http.StatusSeeOther, c.post(path, "answer", "reject", "note", "no receipt").status)
	outcome := receive(t, heard)
	assert.Equal(t, schema.Deny, outcome.Decision)
	assert.Contains(t, outcome.Reason, "no receipt")
	assert.Equal(t, "console", s.AwaitRecords(1, "approval.resolved")[0].Data.Get("via").Text())
	assert.Contains(t, c.get("/console/session?id=s-1").text(), "Rejected by admin: no receipt")
}

func TestEveryReplyCarriesThePolicy(t *testing.T) {
	s := newScene(t)
	admin := s.signedIn()
	for _, p := range []page{s.stranger().get("/"), admin.get("/"), admin.get("/console/nothing"), admin.get("/console/static/console.js"), admin.get("/console/records/1/json")} {
		policy := p.header.Get("Content-Security-Policy")
		for _, rule := range []string{"default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "form-action 'self'", "base-uri 'none'"} {
			assert.Contains(t, policy, rule)
		}
		assert.NotContains(t, policy, "unsafe")
		assert.Equal(t, "nosniff", p.header.Get("X-Content-Type-Options"))
	}
	assert.Equal(t, "no-store", admin.get("/").header.Get("Cache-Control"))
}

func TestOutsideTextStaysText(t *testing.T) {
	s := newScene(t)
	s.converse(markup, markup)
	approval, _ := s.ask(markup, "refund"+markup, markup+"\u202e")
	s.failObserver(markup)
	claimed := toolCall(markup, markup, schema.JSON("{}").With(markup, schema.Text(markup)))
	step := schema.JSON(`{"decision":"deny","durationMs":1}`).With("hook", schema.Text(markup)).With("reason", schema.Text(markup))
	claimed.Data = claimed.Data.With("subAgent", schema.Text(markup)).With("reported", schema.JSON(`{"decision":"deny"}`).With("reason", schema.Text(markup)).With("steps", "["+step+"]"))
	require.Empty(t, s.Emit("shop", claimed).Code)

	admin := s.signedIn()
	admin.post("/console/draft", "base", "1", "text", strings.Replace(policy, "Refund above 500.", string(schema.Text(markup)), 1))
	pages := s.pages(markup, approval)
	pages["live"], pages["refusal"], pages["problem"] = "/console/live", "/console/records/"+url.PathEscape(markup[:30]), "/?since="+url.QueryEscape(markup)
	for name, path := range pages {
		p := admin.get(path)
		assert.NotContains(t, p.values("id"), "injected", name)
		assert.Empty(t, p.values("onerror"), name)
		assert.Empty(t, p.values("style"), "%s: the policy would block it", name)
		assert.NotContains(t, p.body, "\u202e", name)
		assert.NotContains(t, p.body, "ZgotmplZ", name)
		if !slices.Contains([]string{"record", "hooks", "revision", "audit"}, name) {
			assert.Contains(t, p.text(), "</textarea><img id", name)
		}
	}
	assert.Contains(t, admin.get(pages["approval"]).text(), `\u202e`, "an approver sees invisible characters")
}
