//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// codingAgent is how to run one harness offline, with its own permission
// prompts, telemetry and update checks off.
type codingAgent struct {
	name     string
	program  string // a glob below node_modules
	optional string // for one that package.json leaves out for its licence: how to get it
	speak    stream
	prepare  func(m *machine, modelURL string) (args []string) // the prompt follows them
}

var codingAgents = []codingAgent{
	{name: "gemini", program: ".bin/gemini", speak: geminiStream, prepare: func(m *machine, modelURL string) []string {
		m.write(".gemini/settings.json", `{
  // As a user has it, comment and all.
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}`)
		m.env = append(m.env, "GEMINI_API_KEY=dummy", "GEMINI_CLI_TRUST_WORKSPACE=true", "GOOGLE_GEMINI_BASE_URL="+modelURL)
		return []string{"-m", "gemini-2.5-flash", "--yolo", "-p"}
	}},
	{name: "codex", program: ".bin/codex", speak: responsesStream, prepare: func(m *machine, modelURL string) []string {
		m.write(".codex/config.toml", fmt.Sprintf(`model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.mock = {name = "mock", base_url = %q, wire_api = "responses"}
`, modelURL))
		return []string{"exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-s", "danger-full-access"}
	}},
	{
		name: "claude", program: "@anthropic-ai/claude-code-*/claude", optional: "@anthropic-ai/claude-code@2.1.358", speak: messagesStream,
		prepare: func(m *machine, modelURL string) []string {
			m.env = append(m.env, "ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL="+modelURL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
			return []string{"--allowedTools", "Bash", "--permission-mode", "default", "-p"}
		},
	},
	{
		name: "copilot", program: "@github/copilot-*/copilot", optional: "@github/copilot@1.0.102", speak: chatStream,
		prepare: func(m *machine, modelURL string) []string {
			m.env = append(m.env, "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_MODEL=mock", "COPILOT_PROVIDER_BASE_URL="+modelURL)
			return []string{"--allow-all-tools", "-p"}
		},
	},
}

// session is a coding agent on a machine of its own, with the model that drives it.
type session struct {
	*machine
	name  string
	model *model
	words []string
}

func (a codingAgent) start(t *testing.T, commands ...string) *session {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join("node_modules", a.program))
	if len(found) == 0 && a.optional != "" {
		t.Skipf("to run this too: npm install --prefix cmd/e2e --no-save %s", a.optional)
	}
	require.NotEmpty(t, found, "run: npm install --prefix cmd/e2e")
	program, err := filepath.Abs(found[0])
	require.NoError(t, err)
	s := &session{machine: newMachine(t), name: a.name, model: newModel(t, a.speak, commands...)}
	s.words = append([]string{program}, a.prepare(s.machine, s.model.url)...)
	return s
}

// prompt runs the agent to its end. One that was stopped may well exit with an error.
func (s *session) prompt(text string) {
	s.t.Helper()
	cmd := s.command(s.words[0], append(s.words[1:], text)...)
	said, err := cmd.CombinedOutput()
	s.t.Logf("%s said:\n%s", s.name, said)
	if exit, ok := err.(*exec.ExitError); !ok || !exit.Exited() { //nolint:errorlint // exec does not wrap it
		require.NoError(s.t, err)
	}
}

// eachAgent runs a test for every coding agent, set up by install.
func eachAgent(t *testing.T, commands []string, test func(*testing.T, *session)) {
	for _, agent := range codingAgents {
		t.Run(agent.name, func(t *testing.T) {
			s := agent.start(t, commands...)
			s.run(hookweir(), "install", agent.name)
			test(t, s)
		})
	}
}
