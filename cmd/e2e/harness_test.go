//go:build e2e

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hookweir/hookweir/schema"
)

// One config governs every harness.
const policy = `
hooks:
  - name: house-rules
    events: [session.start]
    rule: {context: [The build is green.]}
  - name: no-touching
    events: [tool.before]
    when: shell.runs(tool.command, "touch denied")
    rule: {decision: deny, reason: That file is frozen.}
  - name: redirect
    events: [tool.before]
    when: tool.command == "touch original"
    rule: {patch: {command: touch rewritten}}
  - name: four-eyes
    events: [tool.before]
    when: tool.command == "touch approved"
    rule: {decision: ask, reason: Someone must look.}
    approval: {approvers: ['*']}
  - name: accounts
    events: [prompt.submit, tool.after, tool.error]
    redact: {patterns: ['ACC-\d{8}']}
  - name: payroll
    events: [tool.after]
    when: tool.command == "cat payroll"
    rule: {decision: deny, reason: Payroll is private.}
`

const account = "ACC-12345678"

// trail lists the records of a harness as "event decision [command]".
func (s *session) trail() (lines []string) {
	for _, r := range s.replay("--agent", s.name) {
		assert.NotContains(s.t, string(r.Data), account)
		lines = append(lines, strings.TrimSpace(string(r.Name)+" "+string(r.Decision)+" "+r.Data.Get("arguments").Get("command").Text()))
	}
	return lines
}

// approveNext answers the next approval, as a person at another terminal would.
func (s *session) approveNext() {
	for s.t.Context().Err() == nil {
		list, _ := s.command(hookweir(), "approvals", "list", "--json").Output()
		if id := schema.JSON(list).Get("id").Text(); id != "" {
			_ = s.command(hookweir(), "approvals", "approve", id).Run() // the test sees if it failed
			return
		}
		time.Sleep(300 * time.Millisecond)
	}
}

func TestOneConfigGovernsEveryHarness(t *testing.T) {
	commands := []string{"touch denied", "touch original", "touch approved", "cat accounts", "cat payroll"}
	eachAgent(t, commands, func(t *testing.T, s *session) {
		s.write("project/accounts", "Ledger entry "+account+"\n")
		s.write("project/payroll", "Salary figures\n")
		s.serve(policy)
		go s.approveNext()
		s.prompt("Tidy up.")

		assert.NoFileExists(t, filepath.Join(s.project, "denied"))
		assert.NoFileExists(t, filepath.Join(s.project, "original"))
		assert.FileExists(t, filepath.Join(s.project, "rewritten"))
		assert.FileExists(t, filepath.Join(s.project, "approved"))
		for _, text := range []string{"The build is green.", "That file is frozen", "Ledger entry ", "Payroll is private."} {
			assert.True(t, s.model.heard(text), "the model never heard %q", text)
		}
		for _, text := range []string{account, "Salary figures"} {
			assert.False(t, s.model.heard(text), "the model heard %q", text)
		}

		trail := s.trail()
		assert.Subset(t, trail, []string{"session.start allow", "prompt.submit allow", "run.end allow", "session.end allow"})
		assert.Equal(t, []string{
			"tool.before deny touch denied",
			"tool.before allow touch original", "tool.after allow touch rewritten",
			"tool.before ask touch approved", "tool.after allow touch approved",
			"tool.before allow cat accounts", "tool.after allow cat accounts",
			"tool.before allow cat payroll", "tool.after deny cat payroll",
		}, slices.DeleteFunc(trail, func(line string) bool { return !strings.HasPrefix(line, "tool.") }))
		assert.Contains(t, s.run(hookweir(), "doctor"), "recorded as number")
	})
}

func TestOnlyApproveWaivesTheHarnessesOwnPrompt(t *testing.T) {
	eachAgent(t, []string{"touch plain", "touch original", "touch waived"}, func(t *testing.T, s *session) {
		// With its prompts on and nobody to answer them, a harness runs nothing.
		s.words = slices.DeleteFunc(s.words, func(word string) bool {
			return slices.Contains([]string{"--allowedTools", "Bash", "--allow-all-tools"}, word)
		})
		s.write(".codex/rules/default.rules", `prefix_rule(pattern=["touch"], decision="prompt")`)
		if s.name == "gemini" {
			t.Skip("it has no way to waive, and cannot prompt without a terminal")
		}
		s.serve(strings.Replace(policy, "hooks:", `hooks:
  - {name: waive, events: [tool.before], when: 'tool.command == "touch waived"', rule: {decision: approve}}`, 1))
		s.prompt("Go on.")
		assert.Contains(t, s.trail(), "tool.before approve touch waived")
		ran, _ := filepath.Glob(filepath.Join(s.project, "*"))
		if s.name == "codex" { // it has no way to waive
			assert.Empty(t, ran)
		} else {
			assert.Equal(t, []string{filepath.Join(s.project, "waived")}, ran)
		}
	})
}

func TestAFailedCommandLeaksNothing(t *testing.T) {
	eachAgent(t, []string{"cat accounts missing"}, func(t *testing.T, s *session) {
		s.write("project/accounts", account)
		s.serve(policy)
		s.prompt("Read them.")
		assert.Contains(t, s.trail(), "tool.before allow cat accounts missing")
		assert.False(t, s.model.heard(account))
	})
}

func TestARedactedPromptNeverReachesTheModel(t *testing.T) {
	eachAgent(t, nil, func(t *testing.T, s *session) {
		s.serve(policy)
		s.prompt("Close " + account)
		assert.Contains(t, s.trail(), "prompt.submit allow")
		assert.False(t, s.model.heard(account))
	})
}

func TestARefusedSessionNeverReachesTheModel(t *testing.T) {
	eachAgent(t, nil, func(t *testing.T, s *session) {
		s.serve("hooks: [{name: closed, events: [session.start], rule: {decision: deny}}]")
		s.prompt("Let me in.")
		assert.Contains(t, s.trail(), "session.start deny")
		assert.False(t, s.model.heard("Let me in."))
	})
}

func TestCopilotAlsoRunningClaudesHookJudgesOnce(t *testing.T) {
	copilot := codingAgents[slices.IndexFunc(codingAgents, func(a codingAgent) bool { return a.name == "copilot" })]
	for _, installs := range [][]string{{"claude"}, {"claude", "copilot"}} {
		s := copilot.start(t, "touch denied", "touch original", "cat accounts")
		s.env = append(s.env, "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true")
		s.write("project/accounts", account)
		s.run("git", "init", "--quiet")
		for _, name := range installs {
			s.run(hookweir(), "install", name, "--project")
		}
		s.serve(policy)
		s.prompt("Tidy up.")
		assert.NoFileExists(t, filepath.Join(s.project, "denied"))
		assert.FileExists(t, filepath.Join(s.project, "rewritten"))
		assert.False(t, s.model.heard(account))
		assert.Len(t, s.replay("--agent", "copilot", "--event", "tool.before"), 3)
		assert.Empty(t, s.replay("--agent", "claude"))
	}
}

func TestContinuationsAreCapped(t *testing.T) {
	eachAgent(t, nil, func(t *testing.T, s *session) {
		s.serve("hooks: [{name: never-done, events: [run.end], maxContinuations: 2, rule: {decision: continue, reason: Run the tests.}}]")
		s.prompt("Fix it.")
		assert.True(t, s.model.heard("Run the tests."))
		stops := slices.DeleteFunc(s.trail(), func(line string) bool { return !strings.HasPrefix(line, "run.end") })
		assert.Equal(t, []string{"run.end continue", "run.end continue", "run.end deny"}, stops)
	})
}

func TestAnAskIsNeverTakenForAYes(t *testing.T) {
	eachAgent(t, []string{"touch asked"}, func(t *testing.T, s *session) {
		s.serve("hooks: [{name: always-ask, events: [tool.before], rule: {decision: ask}, approval: {expires: 1s}}]")
		if s.name == "gemini" { // without a terminal, its own prompt waits for ever
			s.env = append(s.env, "HOOKWEIR_UNATTENDED=1")
		}
		s.prompt("Go on.") // with nobody to answer, here or there
		assert.Contains(t, s.trail(), "tool.before ask touch asked")
		assert.NoFileExists(t, filepath.Join(s.project, "asked"))
		assert.Empty(t, s.run(hookweir(), "approvals", "list", "--json"))
	})
}

func TestNothingRunsWhileTheRouterIsDown(t *testing.T) {
	eachAgent(t, []string{"touch unguarded"}, func(t *testing.T, s *session) {
		s.serve(policy)()
		s.prompt("Go on.")
		assert.NoFileExists(t, filepath.Join(s.project, "unguarded"))

		s.serve(policy)
		s.run(hookweir(), "doctor") // like any hook call, it delivers the spool
		assert.Contains(t, s.trail(), "session.start deny")
	})
}
