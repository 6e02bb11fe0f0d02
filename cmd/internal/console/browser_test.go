//go:build browser

package console_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

var screenshots = flag.String("screenshots", "", "save a picture of every page in this directory")

func TestBrowserApprovesOnAPhoneAndTheAgentGoesOn(t *testing.T) {
	s := newScene(t)
	b := s.newTab()
	b.do(chromedp.EmulateViewport(390, 800, chromedp.EmulateMobile))
	b.open("/")
	b.fill("[name=key]", s.IssueKey("ana", api.RoleApprover).Secret)
	b.follow(".primary")
	b.sees("Nothing waits for you")
	assert.NotContains(t, evaluate[string](b, "location.href"), "seal")

	approval, heard := s.ask("s-1", "refund", "late")
	b.sees(`"amount": 950`)
	b.sees("3 h 59 min left")
	b.fill("[name=note]", "receipt seen")

	other, _ := s.ask("s-2", "refund_all", "lost")
	b.sees("refund_all")
	call(s, api.AnswerApproval, api.ApprovalAnswer{ID: other})
	b.sees("no longer waits")

	b.follow("#a" + approval + " [value=approve]")
	b.sees("Approved.")
	outcome := receive(t, heard)
	assert.True(t, outcome.Decision.GoesAhead())
	assert.Equal(t, "Approved by ana: receipt seen", outcome.Reason)
}

func TestBrowserDraftsPreviewsAndPublishesARule(t *testing.T) {
	s := newScene(t)
	search := func() schema.Outcome { return s.Emit("shop", toolCall("s-1", "search", "{}")) }
	require.Equal(t, schema.Allow, search().Decision)
	b := s.adminTab()
	b.follow(`nav [href="/console/hooks"]`)
	b.follow(`[href="/console/draft/hook"]`)

	decisions := func() []string {
		return evaluate[[]string](b, `[...document.querySelectorAll('[name="rule.decision"] option:enabled')].map(o => o.value)`)
	}
	assert.ElementsMatch(t, []string{"", "allow", "approve", "ask", "deny"}, decisions())
	assert.False(t, b.visible(`[name="http.url"]`))
	b.click(`[value="session.end"]`)
	assert.ElementsMatch(t, []string{"", "allow", "deny"}, decisions())
	assert.False(t, b.visible(`[name="rule.patch"]`))
	b.click(`[value="session.end"]`)

	b.fill("[name=name]", "no-search")
	b.fill("[name=when]", `tool.name == "search`)
	b.fill(`[name="rule.reason"]`, "Searching is off.")
	b.follow("#save")
	assert.True(t, b.visible("[data-key=when] .problem"))
	b.do(chromedp.SetValue(chromedp.CSS("[name=when]"), `tool.name == "search"`))
	b.follow("#save")

	b.sees("no-search: allow to deny, 1 event")
	assert.Equal(t, schema.Allow, search().Decision)
	b.follow("#publish")
	b.sees("Published.")
	b.sees("Revision 2 is in force.")
	assert.Equal(t, schema.Outcome{Decision: schema.Deny, Hook: "no-search", Reason: "Searching is off."}, search())
}

func TestBrowserSavesAnUntouchedHookUnchanged(t *testing.T) {
	s := newScene(t)
	// Its approvers and tools apply to only one of its events.
	text := policy + "\n  - name: mixed\n    events: [tool.before, run.start]\n    tools: [pay]\n    service: fraud\n    approval:\n      approvers: [finance-*]\n"
	s.publish(text)
	b := s.adminTab()
	for _, name := range []string{"mixed", "big-refunds", "cap-limit", "fraud-check", "mask-accounts"} {
		b.open("/console/draft/hook?hook=" + name)
		b.follow("#save")
		assert.Equal(t, text, evaluate[string](b, `document.getElementById("yaml").value`), name)
	}
}

const newestRow = `document.querySelector("[data-record]")?.dataset.record`

func TestBrowserShowsLiveEventsAsText(t *testing.T) {
	s := newScene(t)
	b := s.adminTab()
	b.fill("[name=agent]", "shop")
	b.follow("[role=search] button")
	assert.Equal(t, "?agent=shop", evaluate[string](b, "location.search"))
	b.sees("No record matches")

	s.Emit("bank", toolCall("s-2", "elsewhere", "{}"))
	s.Emit("shop", toolCall("s-1", markup, "{}"))
	b.sees(markup)
	b.sees("of the last 1 event")
	assert.NotContains(t, evaluate[string](b, "document.body.innerText"), "elsewhere")
	assert.False(t, evaluate[bool](b, `!!document.getElementById("injected")`))

	b.do(chromedp.KeyEvent("j"))
	b.load(chromedp.KeyEvent("\r"))
	assert.Equal(t, markup, evaluate[string](b, `document.querySelector("details[open] b").textContent`))
	assert.False(t, evaluate[bool](b, `!!document.getElementById("injected")`))
}

func TestBrowserPausesAndKeepsUpWithAFlood(t *testing.T) {
	s := newScene(t)
	s.flood("s-1", 1)
	b := s.adminTab()
	b.click("#pause")
	b.sees("Paused")
	before := evaluate[string](b, newestRow)
	s.flood("s-1", 10_000)
	s.ask("s-2", "refund", "late")
	b.await(`document.querySelector("#waiting .badge")`) // the page has had time to ask
	assert.Equal(t, before, evaluate[string](b, newestRow))

	b.click("#pause")
	s.flood("s-1", 10_000)
	b.await(fmt.Sprintf("%s == %d", newestRow, s.Journal.Tip().Record-1))
	assert.Equal(t, 50, evaluate[int](b, `document.querySelectorAll("[data-record]").length`))
	b.follow("#older")
	assert.Equal(t, fmt.Sprint(s.Journal.Tip().Record-51), evaluate[string](b, newestRow))
}

func TestBrowserSaysWhenTheRouterIsGone(t *testing.T) {
	s := newScene(t)
	b := s.adminTab()
	assert.False(t, b.visible("#lost"))
	s.Stop()
	b.sees("The connection to the router is lost.")
	s.Restart()
	b.sees("You are signed out.")
	assert.False(t, b.visible("#lost"))
}

func TestBrowserShowsARoleOnlyItsPages(t *testing.T) {
	s := newScene(t)
	b := s.newTab()
	for role, menu := range map[api.Role][]string{
		api.RoleAuditor:  {"Activity", "Hooks", "Observers", "Audit"},
		api.RoleApprover: {"Approvals"},
	} {
		b.open("/console/draft")
		b.fill("[name=key]", s.IssueKey("a-"+string(role), role).URL)
		b.follow(".primary")
		b.sees("Not for this key")
		assert.Equal(t, menu, evaluate[[]string](b, `[...document.querySelectorAll(".side nav a")].map(a => a.textContent)`))
		b.follow(".who button")
	}
}

// flaws lists what a page must never have.
const flaws = `[
	document.documentElement.scrollWidth > document.documentElement.clientWidth && "scrolls sideways",
	document.querySelectorAll("h1").length != 1 && "has not one h1",
	...[...document.querySelectorAll(".card")].filter(e => e.scrollWidth > e.clientWidth).map(e => "cuts off " + e.innerText.slice(0, 40)),
	...[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].filter(e => !e.labels.length).map(e => "has no label for " + e.name),
].filter(Boolean)`

func TestBrowserFitsEveryPage(t *testing.T) {
	s := newScene(t)
	s.publish(strings.Replace(policy, "expires: 4h", "expires: 2h", 1))
	s.failObserver("posting to the ledger: 503 Service Unavailable")
	for i, query := range []string{"Please raise my card's limit to 9,000.", "What is my balance?", "Tidy up my test accounts."} {
		s.converse(fmt.Sprint("chat-", 4810+i), query)
	}
	approval, _ := s.ask("chat-4810", "refund", "The parcel never arrived.")
	s.ask("chat-4812", "refund_order", "Charged twice.")
	s.signedIn().post("/console/draft/hook", "name", "no-limits", "events", "tool.before", "tools", "set_card_limit", "action", "rule", "rule.decision", "ask")

	b := s.newTab()
	look := func(name string) {
		for _, width := range []int64{1360, 1000, 390} {
			for _, scheme := range []string{"light", "dark"} {
				b.do(chromedp.EmulateViewport(width, 800))
				_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
				require.NoError(t, err)
				assert.Empty(t, evaluate[[]string](b, flaws), "%s at %d", name, width)
				if *screenshots != "" {
					b.do(chromedp.EmulateViewport(width, min(evaluate[int64](b, "document.documentElement.scrollHeight"), 1800)))
					picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
					require.NoError(t, err)
					require.NoError(t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), picture, 0o644))
				}
			}
		}
	}
	b.open("/")
	look("signin")
	b.open(s.ConsoleLink())
	b.open("/console/nothing")
	look("refusal")
	for name, path := range s.pages("chat-4810", approval) {
		if b.open(path); name == "audit" {
			b.follow("#verify")
			b.sees("The log is sound.")
		}
		look(name)
	}
}
