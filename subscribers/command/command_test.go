//go:build unix

package command_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers/command"
)

const sayDeny = `echo '{"decision":"deny","reason":"no"}'`

func call(arguments schema.JSON) *schema.Event {
	return &schema.Event{ID: "e", Source: "/test", Name: schema.EventToolBefore, Session: "s", Data: `{"toolName":"Bash","arguments":` + arguments + `}`}
}

func script(t *testing.T, dialect, text string) command.Spec {
	return command.Spec{Run: []string{"sh", "-c", text}, Dir: t.TempDir(), Dialect: dialect}
}

func judge(ctx context.Context, t *testing.T, spec command.Spec, e *schema.Event) (schema.Verdict, error) {
	handle, err := command.Hook(spec)
	require.NoError(t, err)
	return handle(ctx, e)
}

func read(t *testing.T, dir, name string) string {
	text, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return strings.TrimSpace(string(text))
}

func TestCarelessScriptsKeepTheirDeny(t *testing.T) {
	large := call(`{"text":"` + schema.JSON(strings.Repeat("x", 1<<20)) + `"}`)
	for name, text := range map[string]string{
		"reads nothing":   sayDeny,
		"banner":          "echo Now using node v20; " + sayDeny + "; echo bye",
		"byte-order mark": `printf '\357\273\277'; ` + sayDeny,
		"child holds on":  "sleep 600 & " + sayDeny,
		"bad exit":        sayDeny + "; exit 1",
		"noisy":           "head -c 1000000 /dev/zero >&2; " + sayDeny,
	} {
		verdict, err := judge(t.Context(), t, script(t, "", text), large)
		assert.NoError(t, err, name)
		assert.Equal(t, schema.Deny.Because("no"), verdict, name)
	}
}

func TestFailures(t *testing.T) {
	for text, want := range map[string]schema.Fault{
		"echo {}; echo oops >&2; exit 3": {Code: schema.CodeHookFailed, Reason: "exit status 3: oops"},
		"kill -9 $$":                     {Code: schema.CodeHookFailed, Reason: "signal"},
		"sleep 600 &":                    {Code: schema.CodeHookFailed, Reason: "holding its output"},
		"echo deny":                      {Code: schema.CodeInvalidVerdict, Reason: "malformed"},
		sayDeny + "; echo {}":            {Code: schema.CodeInvalidVerdict, Reason: "malformed"},
		`echo '{"verdict":"deny"}'`:      {Code: schema.CodeInvalidVerdict, Reason: "unknown key"},
		"yes":                            {Code: schema.CodeInvalidVerdict, Reason: "more than"},
	} {
		_, err := judge(t.Context(), t, script(t, "", text), call("{}"))
		require.ErrorContains(t, err, want.Reason, text)
		assert.Equal(t, want.Code, schema.FaultOf(err).Code, text)
	}
}

func TestTheProcessGroupIsEnded(t *testing.T) {
	for _, ending := range []string{"echo {}", "wait"} {
		spec := script(t, "", "sleep 600 >/dev/null 2>&1 & echo $! >tmp; mv tmp pid; "+ending)
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan struct{})
		go func() {
			defer close(done)
			_, _ = judge(ctx, t, spec, call("{}"))
		}()
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.FileExists(c, filepath.Join(spec.Dir, "pid")) }, time.Minute, 5*time.Millisecond)
		if ending == "wait" {
			cancel()
		}
		<-done
		cancel()
		pid := read(t, spec.Dir, "pid")
		assert.Eventually(t, func() bool {
			state, _ := exec.Command("sh", "-c", `kill -0 "$0" && { cut -d' ' -f3 "/proc/$0/stat" || echo alive; }`, pid).Output()
			return len(state) == 0 || state[0] == 'Z'
		}, time.Minute, 5*time.Millisecond)
	}
}

func TestATimeoutIsATimeout(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := judge(ctx, t, script(t, "", "sleep 600"), call("{}"))
	assert.Equal(t, schema.CodeHookTimeout, schema.FaultOf(err).Code)
}

func TestTheEventIsOnlyInput(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink("/bin/sh", filepath.Join(dir, "my shell")))
	e := call(`{"command":"$(touch injected)"}`)
	verdict, err := judge(t.Context(), t, command.Spec{Run: []string{"./my shell", "-c", `cat >input; echo "$0" >argument`, "$HOME; *"}, Dir: dir}, e)
	require.NoError(t, err)
	assert.Zero(t, verdict)
	assert.Equal(t, string(e.Encode()), read(t, dir, "input"))
	assert.Equal(t, "$HOME; *", read(t, dir, "argument"))
}

func TestSpecsAreCheckedAtLoad(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "plain.sh"), nil, 0o644))
	for want, spec := range map[string]command.Spec{
		"name a program":    {},
		"no such file":      {Run: []string{"./missing.sh"}, Dir: dir},
		"permission denied": {Run: []string{"./plain.sh"}, Dir: dir},
		"with no shell":     {Run: []string{"echo hello"}},
		"dialect":           {Run: []string{"sh"}, Dialect: "gemini"},
	} {
		_, err := command.Hook(spec)
		assert.ErrorContains(t, err, want)
		_, err = command.Observer(spec)
		assert.ErrorContains(t, err, want)
	}
}

func TestAClaudeScriptRunsUnchanged(t *testing.T) {
	cwd, project := t.TempDir(), t.TempDir()
	e := call(`{"command":"rm"}`)
	e.Data = e.Data.With("metadata", schema.JSON("{}").With("cwd", schema.Text(cwd)).With("projectDir", schema.Text(project)))
	spec := script(t, "claude", `cat >input; echo "$CLAUDE_PROJECT_DIR" >&2; exit 2`)
	verdict, err := judge(t.Context(), t, spec, e)
	require.NoError(t, err)
	assert.Equal(t, schema.Deny.Because(project), verdict)
	assert.JSONEq(t, `{"session_id":"s","cwd":"`+cwd+`","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"rm"}}`, read(t, cwd, "input"))

	e.Data = e.Data.With("metadata", `{"cwd":"/on/another/host"}`)
	verdict, err = judge(t.Context(), t, spec, e)
	require.NoError(t, err)
	assert.Equal(t, schema.Deny.Because(spec.Dir), verdict)

	_, err = judge(t.Context(), t, script(t, "claude", "exit 1"), e)
	assert.ErrorContains(t, err, "exit status 1")
}

func TestObserver(t *testing.T) {
	record := schema.NewRecord(call("{}"), schema.Ruling{Outcome: schema.Outcome{Decision: schema.Allow}}, time.Now())
	spec := script(t, "", "test -e ready || { touch ready; echo later >&2; exit 1; }; cat >input")
	observe, err := command.Observer(spec)
	require.NoError(t, err)
	assert.EqualError(t, observe(t.Context(), record), "exit status 1: later")
	require.NoError(t, observe(t.Context(), record))
	assert.Equal(t, string(record.Encode()), read(t, spec.Dir, "input"))
}
