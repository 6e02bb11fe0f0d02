//go:build unix

package install_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/internal/install"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
)

func TestImport(t *testing.T) {
	file := write(t, filepath.Join(scratchHome(t), ".claude/settings.json"), `{"hooks":{
	"PreToolUse":[
		{"matcher":"Edit|Write","hooks":[{"type":"command","command":"echo 'a: #b'\nexit 2","timeout":30,"onFailure":"block"}]},
		{"matcher":"mcp__.*\\d","hooks":[{"type":"command","command":"${CLAUDE_PROJECT_DIR}/guard","args":["it's"]}]},
		{"matcher":"^(?!Read)","hooks":[{"type":"command","command":"x"}]},
		{"hooks":[{"type":"command","command":"/bin/hookweir-hook claude PreToolUse"},{"type":"prompt","prompt":"Safe?"}]}],
	"SessionStart":[{"matcher":"startup","hooks":[{"type":"command","command":"date"}]}],
	"Stop":[{"matcher":"ignored","hooks":[{"type":"command","command":"make test"}]}],
	"WorktreeCreate":[{"hooks":[{"type":"command","command":"x"}]}]}}`)
	imported, err := install.Import(file)
	require.NoError(t, err)
	cfg, err := config.Parse(imported.YAML, "")
	require.NoError(t, err, "%s", imported.YAML)
	require.Len(t, cfg.Hooks, 4)

	edits, mcp, start, stop := cfg.Hooks[0], cfg.Hooks[1], cfg.Hooks[2], cfg.Hooks[3]
	assert.Equal(t, []any{"pre-tool-use-1", schema.Globs{"Edit", "Write"}, "30s", false}, []any{edits.Name, edits.Tools, edits.Timeout.String(), edits.SkipOnFailure})
	assert.Equal(t, []string{"sh", "-c", "echo 'a: #b'\nexit 2"}, edits.Command.Run)
	assert.Equal(t, `data.toolName.matches("mcp__.*\\d")`, mcp.When.String())
	assert.Equal(t, `exec ''"$CLAUDE_PROJECT_DIR"'/guard' 'it'\''s'`, mcp.Command.Run[2])
	assert.Equal(t, `data.source in ["startup"]`, start.When.String())
	assert.Equal(t, []any{config.ScopeTop, true, true}, []any{stop.Scope, stop.When == nil, stop.SkipOnFailure})
	require.Len(t, imported.Left, 3)
	assert.Contains(t, imported.Left[0], "PreToolUse hook 3: its matcher")
}

func TestNothingToImportIsNoEmptyConfig(t *testing.T) {
	_, err := install.Import(write(t, filepath.Join(scratchHome(t), "settings.json"), `{"model":"x"}`))
	assert.ErrorContains(t, err, "no hooks")
}
