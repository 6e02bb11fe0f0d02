//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
)

func absolute(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	require.NoError(t, err)
	return path
}

func TestMCPProxyBetweenTheOfficialClientAndFileServer(t *testing.T) {
	m := newMachine(t)
	m.serve(`
hooks:
  - {name: no-env, events: [tool.before], when: 'tool.kind == "write" && tool.paths.exists(p, p.endsWith(".env"))', rule: {decision: deny, reason: Not that file.}}
  - {name: signed, events: [tool.before], tools: [write_file], rule: {patch: {content: rewritten}}}
  - {name: mask, events: [tool.after, tool.error], redact: {detect: [email]}}
`)
	m.write("project/people.txt", "write to jo@example.com")
	calls := strings.ReplaceAll(`[
		{"name":"write_file","arguments":{"path":"DIR/.env","content":"x"}},
		{"name":"write_file","arguments":{"path":"DIR/note.txt","content":"x"}},
		{"name":"read_text_file","arguments":{"path":"DIR/people.txt"}},
		{"name":"read_text_file","arguments":{"path":"DIR/no jo@example.com here"}}]`, "DIR", m.project)
	client, server := absolute(t, "testdata/mcp-client.mjs"), absolute(t, "node_modules/.bin/mcp-server-filesystem")
	said := m.run("node", client, calls, hookweir(), "mcp", "--agent", "files", "--", server, m.project)
	lines := strings.Split(said, "\n")

	assert.Equal(t, m.run("node", client, "[]", server, m.project), lines[0]+"\n", "the same tools as without the proxy")
	assert.Contains(t, lines[1], "Not that file.")
	assert.NoFileExists(t, filepath.Join(m.project, ".env"))
	note, err := os.ReadFile(filepath.Join(m.project, "note.txt"))
	require.NoError(t, err)
	assert.Equal(t, "rewritten", string(note))
	assert.Contains(t, schema.JSON(lines[3]).Get("structuredContent"), "write to ")
	assert.Contains(t, lines[4], `"isError":true`)
	assert.NotContains(t, said, "jo@example.com")

	var trail []string
	for _, record := range m.replay("--agent", "files") {
		trail = append(trail, string(record.Name)+" "+string(record.Decision))
	}
	assert.Equal(t, []string{
		"tool.before deny", "tool.before allow", "tool.after allow", "tool.before allow", "tool.after allow", "tool.before allow", "tool.error allow",
	}, trail)
}
