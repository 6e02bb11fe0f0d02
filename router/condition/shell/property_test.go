package shell_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// disguised draws a script in which "probe launch" is either run or only
// mentioned, spelt in some way and buried under several constructs.
func disguised(t *rapid.T) string {
	spell := func(word string) string {
		cut := rapid.IntRange(0, len(word)-1).Draw(t, "cut")
		head, tail := word[:cut], word[cut:]
		return rapid.SampledFrom([]string{word, head + `\` + tail, head + quote(tail), `"` + head + `"` + tail}).Draw(t, "spelling")
	}
	script := rapid.SampledFrom([]string{"", "", "env A=1 ", "A=1 ", "command ", "nice -n 1 ", "echo ", "true "}).Draw(t, "prefix") + spell("probe") + " " + spell("launch")
	for i := range rapid.IntRange(0, 4).Draw(t, "layers") {
		script = rapid.SampledFrom([]string{
			"true && " + script, "( " + script + "\n)", "{ " + script + "\n} | cat", `: "$( ` + script + "\n)\"",
			"if true; then " + script + "\nfi", fmt.Sprintf("f%d() { %s\n}; f%[1]d", i, script),
			"sh -ec " + quote(script), "eval " + quote(script), "printf '%s\\n' " + quote(script) + " | sh",
			fmt.Sprintf("sh <<'E%d'\n%s\nE%[1]d\ntrue", i, script), "echo x | xargs sh -c " + quote(script),
			"true " + quote(script), fmt.Sprintf("cat <<'E%d'\n%s\nE%[1]d\ntrue", i, script),
		}).Draw(t, "layer")
	}
	return script
}

func TestRunsAgreesWithARealShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no sh")
	}
	dir := t.TempDir()
	mark := filepath.Join(dir, "ran")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "probe"), []byte("#!/bin/sh\n: > "+quote(mark)+"\n"), 0o700))
	rapid.Check(t, func(t *rapid.T) {
		script := disguised(t)
		require.NoError(t, os.RemoveAll(mark))
		sh := exec.Command("sh", "-c", script)
		sh.Env = []string{"PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")}
		output, err := sh.CombinedOutput()
		require.NoError(t, err, "%s\n%s", script, output)
		_, missing := os.Stat(mark)
		require.Equal(t, missing == nil, runs(t, script, "probe launch"), script)
		require.False(t, missing == nil && only(t, script, "true", "cat", "echo", "printf", "sh", "env", "xargs", "eval", ":"), script)
	})
}
