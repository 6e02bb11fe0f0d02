//go:build unix

package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk/hook"
	"github.com/hookweir/hookweir/cmd/internal/install"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

var usual = install.Options{Program: []string{"/opt/bin/hookweir-hook"}}

// scratchHome keeps a test away from the real settings, and returns the home.
func scratchHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("HOOKWEIR_MANAGED_ROOT", filepath.Join(home, "root"))
	for _, h := range harness.All {
		if h.Files.HomeEnv != "" {
			t.Setenv(h.Files.HomeEnv, "")
		}
	}
	t.Chdir(t.TempDir())
	return home
}

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// edit saves a change to the settings, and returns the file's text.
func edit(t *testing.T, h *harness.Harness, scope hook.Scope, options *install.Options) string {
	t.Helper()
	s, err := install.Open(h, scope)
	require.NoError(t, err)
	if options == nil {
		s.Uninstall()
	} else {
		require.NoError(t, s.Install(*options))
	}
	require.NoError(t, s.Save())
	text, _ := os.ReadFile(s.Path)
	return string(text)
}

func firstEntry(t *testing.T, text, event string) schema.JSON {
	settings, err := schema.ParseJSON([]byte(text))
	require.NoError(t, err)
	return slices.Collect(settings.Get("hooks").Get(event).Elements())[0]
}

func TestEachHarnessGetsItsOwnForm(t *testing.T) {
	for _, c := range []struct {
		h           *harness.Harness
		event, want string
	}{
		{harness.Claude, "PreToolUse", `{"hooks":[{"type":"command","command":"/opt/bin/hookweir-hook claude PreToolUse","timeout":600,"onFailure":"block"}]}`},
		{harness.Claude, "Stop", `{"hooks":[{"type":"command","command":"/opt/bin/hookweir-hook claude Stop","timeout":600}]}`},
		{harness.Codex, "SessionEnd", `{"hooks":[{"type":"command","command":"/opt/bin/hookweir-hook codex SessionEnd --harness-timeout 3s","timeout":3}]}`},
		{harness.Gemini, "AfterTool", `{"hooks":[{"type":"command","name":"hookweir","command":"/opt/bin/hookweir-hook gemini AfterTool","timeout":60000}]}`},
		{harness.Copilot, "agentStop", `{"type":"command","bash":"/opt/bin/hookweir-hook copilot agentStop","powershell":"& '/opt/bin/hookweir-hook' copilot agentStop","timeoutSec":30}`},
		{harness.Cursor, "preToolUse", `{"command":"/opt/bin/hookweir-hook cursor preToolUse --harness-timeout 600s","timeout":600,"failClosed":true}`},
	} {
		for _, scope := range hook.Scopes {
			scratchHome(t)
			text := edit(t, c.h, scope, &usual)
			assert.Equal(t, c.want, string(firstEntry(t, text, c.event)))
			assert.NotRegexp(t, "WorktreeCreate|AfterModel|MessageDisplay", text)
			assert.Equal(t, text, edit(t, c.h, scope, &usual), "a second install changes nothing")
			assert.NotContains(t, edit(t, c.h, scope, nil), "hook")
		}
	}
}

func TestUninstallGivesBackTheSameBytes(t *testing.T) {
	const others = "{\n\t\"z\": 1.50, \"a\": \"<\\u00e9>\",\n\t\"hooks\": {\n\t\t\"BeforeTool\": [\n\t\t\t{\"matcher\": \"x\", \"hooks\": [{\"command\": \"other hook gemini BeforeTool\"}]}\n\t\t]\n\t}\n}"
	for _, original := range []string{
		"{}\n", `{"a":1}`, others, strings.ReplaceAll(others, "\n", "\r\n"),
		"// mine\n{\n  \"a\": \"//\" // why\n  /* \"b\": 2 */\n}\n", "{\n  // nothing yet\n}\n",
	} {
		write(t, filepath.Join(scratchHome(t), ".gemini/settings.json"), original)
		installed := edit(t, harness.Gemini, hook.User, &usual)
		assert.Contains(t, installed, "gemini AfterAgent")
		if strings.Contains(original, "\r") {
			assert.NotRegexp(t, "[^\r]\n", installed)
		}
		moved := edit(t, harness.Gemini, hook.User, &install.Options{Program: []string{"/new/hookweir", "hook"}, Timeout: time.Minute})
		assert.NotContains(t, moved, "/opt/bin")
		assert.Contains(t, moved, "/new/hookweir hook gemini AfterAgent --harness-timeout 70s --timeout 1m0s")
		assert.Equal(t, original, edit(t, harness.Gemini, hook.User, nil))
	}
}

func TestAByteOrderMarkStaysOnlyWhereItIsUnderstood(t *testing.T) {
	home := scratchHome(t)
	write(t, filepath.Join(home, ".claude/settings.json"), "\ufeff{}")
	write(t, filepath.Join(home, ".codex/hooks.json"), "\ufeff{}")
	assert.Regexp(t, "^\ufeff{", edit(t, harness.Claude, hook.User, &usual))
	assert.Regexp(t, "^{", edit(t, harness.Codex, hook.User, &usual), "Codex would run no hook at all")
}

func TestASharedGroupLosesOnlyOurHandler(t *testing.T) {
	write(t, filepath.Join(scratchHome(t), ".claude/settings.json"), `{"hooks":{"Stop":[{"hooks":[{"command":"mine"},{"command":"hookweir hook claude Stop"}]}],"Setup":[]}}`)
	assert.Equal(t, `{"hooks":{"Stop":[{"hooks":[{"command":"mine"}]}],"Setup":[]}}`, edit(t, harness.Claude, hook.User, nil))
}

func TestUnfitFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": }":            "line 2",
		`{"a":1,}`:               "comma",
		"{} // why\n":            "comments",
		`[]`:                     "JSON object",
		`{"hooks":[]}`:           "must be an object",
		`{"hooks":{"Stop":{}}}`:  "hooks.Stop must be a list",
		`{"hooks":{},"hooks":1}`: "duplicate key",
		"\xff\xfe{\x00}\x00":     "save it as UTF-8",
	} {
		path := write(t, filepath.Join(scratchHome(t), ".claude/settings.json"), text)
		s, err := install.Open(harness.Claude, hook.User)
		if err == nil {
			err = s.Install(usual)
		}
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, path)
	}
}

func TestALinkStaysALinkAndAModeStays(t *testing.T) {
	home := scratchHome(t)
	target, link := write(t, filepath.Join(home, "dotfiles/claude.json"), "{}"), filepath.Join(home, "moved/settings.json")
	t.Setenv("CLAUDE_CONFIG_DIR", filepath.Dir(link))
	require.NoError(t, os.Mkdir(filepath.Dir(link), 0o700))
	require.NoError(t, os.Symlink(target, link))
	require.NoError(t, os.Chmod(target, 0o640))
	edit(t, harness.Claude, hook.User, &usual)
	_, err := os.Readlink(link)
	assert.NoError(t, err)
	info, err := os.Stat(target)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o640), info.Mode())
	assert.Greater(t, info.Size(), int64(2))
}

func TestAnotherProgramsChangeIsNotLost(t *testing.T) {
	path := write(t, filepath.Join(scratchHome(t), ".claude/settings.json"), "{}")
	s, err := install.Open(harness.Claude, hook.User)
	require.NoError(t, err)
	require.NoError(t, s.Install(usual))
	write(t, path, `{"model":"new"}`)
	assert.ErrorContains(t, s.Save(), "try again")
}

func TestAnOddPathStaysOneWord(t *testing.T) {
	dir := filepath.Join(scratchHome(t), `Jo's "tools" $HOME;é`)
	program := write(t, filepath.Join(dir, "hookweir-hook"), "#!/bin/sh\nprintf '[%s]' \"$@\"")
	require.NoError(t, os.Chmod(program, 0o700))
	entry := firstEntry(t, edit(t, harness.Cursor, hook.User, &install.Options{Program: []string{program}, DataDir: dir}), "stop")
	said, err := exec.Command("sh", "-c", entry.Get("command").Text()).Output()
	require.NoError(t, err)
	assert.Equal(t, "[cursor][stop][--data]["+dir+"]", string(said))
	assert.NotContains(t, edit(t, harness.Cursor, hook.User, nil), "hook")
}
