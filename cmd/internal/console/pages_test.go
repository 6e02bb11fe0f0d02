package console_test

import (
	"archive/zip"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

func numbers(records []*schema.Record) (all []string) {
	for _, r := range records {
		all = append(all, fmt.Sprint(r.Sequence))
	}
	return all
}

var nextPage = html.Attribute{Key: "rel", Val: "next"}

func TestPagingShowsEachRecordOnce(t *testing.T) {
	s := newScene(t)
	s.flood("long", 430)
	s.flood("other", 5)
	admin, want := s.signedIn(), numbers(s.Records("tool.before")[:430])

	var listed []string
	for p := admin.get("/?session=long"); ; p = admin.get(p.values("href", nextPage)[0]) {
		if listed = append(listed, p.values("data-record")...); p.values("hidden", nextPage) != nil {
			break
		}
	}
	slices.Reverse(listed)
	assert.Equal(t, want, listed)

	var told []string
	for next := []string{"/console/session?id=long"}; next != nil; {
		p := admin.get(next[0])
		for _, id := range p.values("id", html.Attribute{Key: "class", Val: "entry"}) {
			told = append(told, strings.TrimPrefix(id, "r"))
		}
		next = p.values("href", nextPage)
	}
	assert.Equal(t, want, told)
	assert.Contains(t, admin.get("/console/session?id=long&at="+want[300]).values("id", html.Attribute{Key: "open"}), "r"+want[300])
}

func TestABadFilterIsNamed(t *testing.T) {
	admin := newScene(t).signedIn()
	for query, want := range map[string]string{"since=soon": "since:", "event=tool.befor": "no event is called", "when=data.": "when:", "decision=maybe": "maybe"} {
		p := admin.get("/?" + query)
		assert.Equal(t, http.StatusBadRequest, p.status)
		assert.Contains(t, p.text(), want)
	}
}

func TestNewsIsBoundedHoweverMuchHappened(t *testing.T) {
	s := newScene(t)
	admin := s.signedIn()
	s.AwaitRecords(1, "config.changed")
	last := admin.get("/").values("data-last")[0]
	s.flood("", 3)
	news := admin.get("/console/live?after=" + last)
	assert.Len(t, news.values("data-record"), 3)
	assert.NotContains(t, news.text(), "passed over")

	s.flood("", 1050)
	news = admin.get("/console/live?after=" + news.values("data-last")[0])
	assert.Len(t, news.values("data-record"), 50)
	assert.Equal(t, news.values("data-last")[0], news.values("data-record")[0])
	assert.Contains(t, news.text(), "1,000 records passed over")
	assert.Empty(t, admin.get("/console/live?after="+news.values("data-last")[0]).values("data-record"))
}

func TestAClientThatStopsReadingHoldsNobodyUp(t *testing.T) {
	s := newScene(t)
	// More than the buffers of a socket take, so that the router's write blocks.
	large := toolCall("s-1", "refund", schema.JSON(`{"amount":950}`).With("text", schema.Text(strings.Repeat("a b ", 7<<18))))
	approval := s.Emit("shop", large).Approval.ID
	secret := s.IssueKey("slow", api.RoleAdmin).Secret
	for _, path := range []string{"/console/approvals/" + approval + "/arguments", fmt.Sprintf("/console/records/%d/json", s.Records("tool.before")[0].Sequence), "/console/live"} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.HTTPURL, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		require.NoError(t, conn.(*net.TCPConn).SetReadBuffer(4<<10))
		fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", path, secret)
		status := make([]byte, len("HTTP/1.1 200"))
		_, err = conn.Read(status)
		require.NoError(t, err)
		require.Equal(t, "HTTP/1.1 200", string(status))
	}

	s.flood("s-1", 500)
	assert.Equal(t, http.StatusSeeOther, s.signedIn().post("/console/approvals/"+approval, "answer", "approve").status)
}

func TestASessionTellsWhoDecidedAndExportsWithProof(t *testing.T) {
	s := newScene(t)
	s.converse("s-1", "Raise my limit.")
	s.converse("s-2", "Another matter.")
	auditor := s.bearer("ana", api.RoleAuditor)
	p := auditor.get("/console/session?id=s-1")
	assert.Contains(t, p.text(), "Decided by no-destroy. Destroying infrastructure needs a change ticket.")
	assert.Regexp(t, `<del>[^<]*9000</del><ins>[^<]*2000</ins>`, p.body)
	assert.Contains(t, p.values("class"), "step in-run in-sub")
	assert.NotContains(t, p.text(), "Another matter.")
	assert.NotContains(t, p.text(), "ACC-20417733")

	body := auditor.get("/console/export?session=s-1").body
	archive, err := zip.NewReader(strings.NewReader(body), int64(len(body)))
	require.NoError(t, err)
	report, err := proof.VerifyExport(t.Context(), archive, proof.Options{})
	require.NoError(t, err)
	assert.True(t, report.Sound, report.Problems)
	assert.Len(t, p.values("id", html.Attribute{Key: "class", Val: "entry"}), int(report.Records))
	assert.Contains(t, auditor.post("/console/audit").text(), "The log is sound.")
}

func TestLargeArgumentsMustBeOpenedToBeAnswered(t *testing.T) {
	s := newScene(t)
	approval, _ := s.ask("s-1", "refund", strings.Repeat("é ", 100_000)+"the end")
	approver := s.bearer("ana", api.RoleApprover)
	assert.Empty(t, approver.get("/console/approvals").field("answer"))
	first := approver.get("/console/approvals/" + approval)
	assert.Equal(t, "reject,approve", first.field("answer"))
	assert.Contains(t, first.text(), "part 1 of 2")
	assert.Contains(t, approver.get("/console/approvals/"+approval+"?part=2").text(), "the end")
}

func TestRetryingADeadLetter(t *testing.T) {
	s := newScene(t)
	handled, admin := s.failObserver("the ledger is closed"), s.signedIn()
	p := admin.get("/console/observers")
	assert.Contains(t, p.text(), "the ledger is closed")
	assert.Equal(t, http.StatusSeeOther, admin.post("/console/observers/billing/retry", "record", p.field("record"), "through", p.field("through")).status)
	receive(t, handled)
	assert.NotContains(t, admin.get("/console/observers").text(), "the ledger is closed")
}

func (c *client) publishDraft(shown page) page {
	return c.post("/console/draft/publish", "digest", shown.field("digest"), "base", strings.Split(shown.field("base"), ",")[0])
}

func TestDraftPreviewPublishAndRollBack(t *testing.T) {
	s := newScene(t)
	admin := s.signedIn()
	search := func() schema.Decision { return s.Emit("shop", toolCall("", "search", "{}")).Decision }
	hook := []string{"name", "no-search", "events", "tool.before", "action", "rule", "rule.decision", "deny", "when"}

	refused := admin.post("/console/draft/hook", append(hook, "tool.nam == 'search'")...)
	assert.Equal(t, http.StatusUnprocessableEntity, refused.status)
	assert.Equal(t, []string{"when"}, refused.values("name", html.Attribute{Key: "aria-invalid", Val: "true"}))

	unnamed := admin.post("/console/draft/hook", hook[2:8]...)
	assert.Equal(t, []string{"name"}, unnamed.values("name", html.Attribute{Key: "aria-invalid", Val: "true"}))

	require.Equal(t, http.StatusSeeOther, admin.post("/console/draft/hook", append(hook, "tool.name == 'search'")...).status)
	assert.Equal(t, schema.Allow, search())
	draft := admin.get("/console/draft")
	assert.Contains(t, draft.text(), "no-search: allow to deny, 1 event")
	require.Equal(t, http.StatusSeeOther, admin.publishDraft(draft).status)
	s.awaitRevision(2)
	assert.Equal(t, schema.Deny, search())
	assert.True(t, strings.HasPrefix(call(s, api.GetConfig, api.RevisionRef{}).Text, policy), "the rest of the text is untouched")

	assert.Equal(t, http.StatusConflict, admin.post("/console/revisions/1", "base", "1").status)
	require.Equal(t, http.StatusSeeOther, admin.post("/console/revisions/1", "base", admin.get("/console/revisions/1").field("base")).status)
	s.awaitRevision(3)
	assert.Equal(t, schema.Allow, search())
}

func TestOnlyASoundDraftIsPublishedAndOnlyAsShown(t *testing.T) {
	s := newScene(t)
	admin := s.signedIn()
	draft := func(text string) page {
		admin.post("/console/draft", "base", "1", "text", text)
		return admin.get("/console/draft")
	}
	for text, want := range map[string]string{
		"hooks:\n  - {name: a, events: [tool.befor], rule: {decision: deny}}\n": "Line 2:",
		"hooks: [": "Line 1:",
		"":         "Error:",
		"hooks: []\ntests:\n  - {event: tool.before, data: {toolName: ls}, expect: {decision: deny}}\n": "fails.",
	} {
		shown := draft(text)
		assert.Contains(t, shown.text(), want)
		assert.NotEmpty(t, shown.values("disabled", html.Attribute{Key: "id", Val: "publish"}))
		assert.Equal(t, http.StatusBadRequest, admin.publishDraft(shown).status, text)
	}

	shown := draft(policy + "# one\n")
	changed := draft("hooks: []\n")
	assert.Equal(t, http.StatusConflict, admin.publishDraft(shown).status, "the draft changed in another tab")
	s.publish(policy + "# two\n")
	assert.Equal(t, http.StatusConflict, admin.publishDraft(changed).status, "somebody else published")
	assert.Contains(t, admin.get("/console/draft").text(), "Revision 2 was published after you began.")
	assert.EqualValues(t, 2, call(s, api.GetConfig, api.RevisionRef{}).Number)
}

func TestAConfigFromAFileIsReadOnly(t *testing.T) {
	s := &scene{Router: nodetest.Start(t, policy), t: t}
	admin := s.signedIn()
	hooks := admin.get("/console/hooks")
	assert.Contains(t, hooks.text(), "Read-only. The config comes from "+s.Config)
	assert.NotContains(t, hooks.body, "/console/draft")
	assert.Equal(t, http.StatusConflict, admin.post("/console/draft", "text", "hooks: []").status)
}

func TestTheFirstHookOfANewRouter(t *testing.T) {
	s := &scene{Router: nodetest.Start(t, ""), t: t}
	admin := s.signedIn()
	for path, want := range map[string]string{
		"/": "No events from an agent", "/console/approvals": "Nothing waits", "/console/hooks": "No config is published", "/console/draft": "No hooks to list",
		"/console/observers": "No observers", "/console/session?id=none": "No records of this session", "/console/audit": "Latest checkpoint",
	} {
		assert.Contains(t, admin.get(path).text(), want)
	}
	admin.post("/console/draft/hook", "name", "none", "events", "tool.before", "action", "rule", "rule.decision", "deny")
	require.Equal(t, http.StatusSeeOther, admin.publishDraft(admin.get("/console/draft")).status)
	s.awaitRevision(1)
	assert.Equal(t, "none", s.Emit("shop", toolCall("", "ls", "{}")).Hook)
}
