//go:build e2e

package e2e

import (
	"bufio"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
)

func readDoc(t *testing.T, name string) string {
	text, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	return string(text)
}

// serveHTTP is serve for a test that needs the HTTP address.
func (m *machine) serveHTTP(config string) (address string, stop func()) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(m.t, err)
	require.NoError(m.t, free.Close())
	return free.Addr().String(), m.serve(config, "--http", free.Addr().String())
}

func (m *machine) createKey(name, role string) (natsURL, secret string) {
	natsURL = strings.TrimSpace(m.run(hookweir(), "keys", "create", name, "--role", role))
	parsed, err := url.Parse(natsURL)
	require.NoError(m.t, err)
	secret, _ = parsed.User.Password()
	return natsURL, secret
}

func TestExamples(t *testing.T) {
	m := newMachine(t)
	require.NoError(t, os.CopyFS(m.project, os.DirFS("../../docs/examples")))
	require.NoError(t, os.RemoveAll(filepath.Join(m.project, "node_modules")))
	require.NoError(t, os.Symlink(absolute(t, "node_modules"), filepath.Join(m.project, "node_modules")))
	address, stop := m.serveHTTP(readDoc(t, "examples/hookweir.yaml"))
	shop, secret := m.createKey("shop", "agent")
	printer, _ := m.createKey("printer", "observer")

	// start returns how to read a program's next line.
	start := func(program, file, key string) (next func() string) {
		cmd := m.command(program, file)
		cmd.Env = append(slices.Clone(m.env), "HOOKWEIR_URL="+key, "HOOKWEIR_SECRET="+secret, "HOOKWEIR_HTTP_URL=http://"+address, "PYTHONUNBUFFERED=1")
		cmd.Stderr = t.Output()
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		lines := bufio.NewScanner(stdout)
		return func() string {
			require.True(t, lines.Scan(), "%s ended early", file)
			return lines.Text()
		}
	}
	observed := start("node", "observer.mjs", printer)
	for _, c := range []struct{ program, file, answer, want string }{
		{"node", "agent.mjs", "approve", "refunded 950"},
		{"node", "agent.mjs", "reject", "cancelled: Rejected by admin"},
		{"python3", "agent.py", "approve", "refunded 950"},
		{"python3", "agent.py", "reject", "cancelled: Rejected by admin"},
	} {
		said := start(c.program, c.file, shop)
		assert.Regexp(t, `^10 orders of [^@]+$`, said())
		assert.Equal(t, "cancelled: Orders are never deleted.", said())
		for _, want := range []string{"search allow", "delete_order deny", "refund ask"} {
			assert.Regexp(t, `^\d+ shop `+want+"$", observed())
		}
		id := schema.JSON(m.run(hookweir(), "approvals", "list", "--json")).Get("id").Text()
		m.run(hookweir(), "approvals", c.answer, id)
		assert.Equal(t, c.want, said())
	}
	m.run(hookweir(), "replay", "--to", "printer", "--tool", "delete_order", "--session", "python-1")
	assert.Contains(t, observed(), "delete_order deny")

	stop()
	assert.Contains(t, start("python3", "agent.py", shop)(), "cancelled: ", "no router, no tool")
}

func TestAPIDocumentsAreValid(t *testing.T) {
	m := newMachine(t)
	validate := absolute(t, "testdata/validate.mjs")
	require.NoError(t, os.CopyFS(filepath.Join(m.home, "schemas"), os.DirFS("../../docs/schemas")))
	for _, name := range []string{"openapi.yaml", "asyncapi.yaml"} {
		text := readDoc(t, name)
		m.run("node", validate, m.write(name, text))
		for good, bad := range map[string]string{"  title:": "  titel:", "$defs/refusal": "$defs/nothing"} {
			assert.Error(t, m.command("node", validate, m.write(name, strings.Replace(text, good, bad, 1))).Run(), "%s with %s", name, bad)
		}
	}
}

// Claude Code runs with the settings that docs/http.md gives.
func TestClaudeThroughItsHTTPHook(t *testing.T) {
	claude := codingAgents[slices.IndexFunc(codingAgents, func(a codingAgent) bool { return a.name == "claude" })]
	settings := regexp.MustCompile("(?s)```json\n(\\{\\s*\"hooks\".*?)```").FindStringSubmatch(readDoc(t, "http.md"))
	require.NotNil(t, settings)
	for _, name := range []string{"good key", "bad key", "no router"} {
		t.Run(name, func(t *testing.T) {
			s := claude.start(t, "touch denied", "touch asked", "echo jo@example''.com")
			address, stop := s.serveHTTP(`
hooks:
  - {name: deny, events: [tool.before], when: 'tool.command == "touch denied"', rule: {decision: deny, reason: Not that one.}}
  - {name: rewrite, events: [tool.before], when: 'tool.command == "touch asked"', rule: {patch: {command: touch rewritten}}}
  - {name: mask, events: [tool.after], redact: {detect: [email]}}
`)
			_, secret := s.createKey("claude", "agent")
			switch name {
			case "bad key":
				secret = "wrong"
			case "no router":
				stop()
			}
			s.write(".claude/settings.json", strings.ReplaceAll(settings[1], "127.0.0.1:8470", address))
			s.env = append(s.env, "HOOKWEIR_SECRET="+secret)
			s.prompt("Go.")
			assert.NoFileExists(t, filepath.Join(s.project, "denied"))
			assert.NoFileExists(t, filepath.Join(s.project, "asked"))
			assert.False(t, s.model.heard("jo@example.com"))
			switch name {
			case "good key":
				assert.FileExists(t, filepath.Join(s.project, "rewritten"))
				assert.True(t, s.model.heard("Not that one."))
				assert.Len(t, s.replay("--event", "tool.*"), 5)
			case "bad key":
				assert.True(t, s.model.heard("the key is missing, unknown or revoked"))
			}
		})
	}
}
