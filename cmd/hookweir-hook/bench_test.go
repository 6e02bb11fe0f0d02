//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
)

// bashGuard is the hook that people write by hand: one jq, one test, one line of log.
const bashGuard = `payload=$(cat)
command=$(jq -r .tool_input.command <<<"$payload")
echo "$payload" >>"$HOME/log"
[[ $command != *"terraform destroy"* ]] || exit 2`

// BenchmarkWholeProcess times a hook call from start to exit. Only hookweir's
// record is synced to disk within that time.
func BenchmarkWholeProcess(b *testing.B) {
	dir := b.TempDir()
	build := exec.Command("go", "build", "-o", dir+"/", ".", "../hookweir")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	require.NoError(b, build.Run())
	router := nodetest.Start(b, `hooks: [{name: guard, events: [tool.before], when: 'shell.runs(tool.command, "terraform destroy")', rule: {decision: deny}}]`)
	for _, c := range [][]string{
		{"hookweir-hook", filepath.Join(dir, "hookweir-hook"), "claude", "PreToolUse"},
		{"hookweir", filepath.Join(dir, "hookweir"), "hook", "claude", "PreToolUse"},
		{"bash-and-jq", "bash", "-ec", bashGuard},
	} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				cmd := exec.Command(c[1], c[2:]...)
				cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "HOOKWEIR_DATA=" + router.DataDir}
				cmd.Stdin = strings.NewReader(`{"session_id":"s","cwd":"/shop","tool_name":"Bash","tool_input":{"command":"go test ./..."}}`)
				said, err := cmd.Output()
				require.NoError(b, err)
				require.Empty(b, said)
			}
		})
	}
}
