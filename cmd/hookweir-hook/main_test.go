//go:build unix

package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// TestMain lets the tests start this binary as the hook.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_HOOK") != "" {
		main()
	}
	os.Exit(m.Run())
}

const policy = `
hooks:
  - {name: frozen, events: [tool.before], tools: [Deploy], rule: {decision: deny, reason: Frozen.}}
  - {name: check, events: [tool.before], tools: [Refund], rule: {decision: ask, reason: Check it., patch: {amount: 5}}}
  - {name: finance, events: [tool.before], tools: [Wire], rule: {decision: ask}, approval: {approvers: [admin]}}
  - {name: mask, events: [prompt.submit], redact: {patterns: ['ACC-\d+']}}
  - {name: again, events: [run.end], maxContinuations: 2, rule: {decision: continue, reason: Test it.}}
`

func toolCall(name string) string {
	return `{"session_id":"s","tool_name":"` + name + `","tool_input":{"amount":900}}`
}

// user has a router and a scratch home.
type user struct {
	*nodetest.Router
	t    *testing.T
	home string
}

func newUser(t *testing.T) user {
	t.Parallel()
	return user{nodetest.Start(t, policy), t, t.TempDir()}
}

// start starts the hook. Its answer must come with status 0 and nothing on
// standard error, which Gemini CLI would read.
func (u user) start(args string, stdin io.Reader) (process *os.Process, answer func() schema.JSON) {
	cmd := exec.Command(os.Args[0], strings.Fields(args)...)
	cmd.Env = []string{"RUN_AS_HOOK=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + u.home, "HOME=" + u.home, "HOOKWEIR_DATA=" + u.DataDir, "HOOKWEIR_MANAGED_ROOT=" + u.home}
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = u.home, stdin, &stdout, &stderr
	require.NoError(u.t, cmd.Start())
	return cmd.Process, func() schema.JSON {
		require.NoError(u.t, cmd.Wait())
		assert.Empty(u.t, stderr.String())
		return schema.JSON(strings.TrimSpace(stdout.String()))
	}
}

func (u user) hook(args, payload string) schema.JSON {
	_, answer := u.start(args, strings.NewReader(payload))
	return answer()
}

func (u user) pending() []api.PendingApproval {
	list, err := api.ListApprovals.Call(u.t.Context(), u.Admin(), api.None{})
	require.NoError(u.t, err)
	return list
}

func (u user) awaitApproval() api.PendingApproval {
	for deadline := time.Now().Add(nodetest.Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if list := u.pending(); len(list) > 0 {
			return list[0]
		}
	}
	require.FailNow(u.t, "no approval was opened")
	return api.PendingApproval{}
}

func permission(answer schema.JSON) string {
	return answer.Get("hookSpecificOutput").Get("permissionDecision").Text()
}

func TestVerdictsAreAnsweredAndRecorded(t *testing.T) {
	u := newUser(t)
	assert.Empty(t, u.hook("claude PreToolUse", toolCall("Read")))
	assert.EqualValues(t, `{"decision":"deny","reason":"Frozen."}`, u.hook("--agent ci gemini BeforeTool", toolCall("Deploy")))
	large := schema.JSON(toolCall("Deploy")).With("tool_input", `{"text":"`+schema.JSON(strings.Repeat("x", 4<<20))+`"}`)
	assert.Contains(t, u.hook("cursor preToolUse", "\ufeff\ufeff"+string(large)+"\r\n"), "Frozen.")

	var got []string
	for _, r := range u.Records("tool.before") {
		got = append(got, r.Agent+" "+r.Session+" "+string(r.Decision))
	}
	assert.Equal(t, []string{"claude s allow", "ci s deny", "cursor s deny"}, got)
}

func TestAskUsesTheHarnessesOwnPrompt(t *testing.T) {
	u := newUser(t)
	answer := u.hook("claude PreToolUse", toolCall("Refund"))
	assert.Equal(t, "ask", permission(answer))
	assert.Contains(t, answer, `"updatedInput":{"amount":5}`)
	assert.Empty(t, u.pending())
}

func TestAskWaitsForAnApprovalElsewhere(t *testing.T) {
	u := newUser(t)
	for _, c := range []struct {
		args, tool string
		approve    bool
		want       string
	}{
		{"codex PreToolUse", "Refund", true, `"permissionDecision":"allow","updatedInput":{"amount":5}`},
		{"cursor preToolUse --harness-timeout 10m", "Refund", false, `"permission":"deny"`},
		{"claude PreToolUse", "Wire", true, `"permissionDecision":"allow"`}, // the hook names its approvers
	} {
		_, answer := u.start(c.args, strings.NewReader(toolCall(c.tool)))
		_, err := api.AnswerApproval.Call(t.Context(), u.Admin(), api.ApprovalAnswer{ID: u.awaitApproval().ID, Approve: c.approve})
		require.NoError(t, err)
		assert.Contains(t, answer(), c.want)
	}
}

func TestAWaitThatEndsIsADenial(t *testing.T) {
	u := newUser(t)
	admin := u.Admin()
	waits, err := admin.SubscribeSync(schema.APISubject("*", api.WaitApproval.Name))
	require.NoError(t, err)
	require.NoError(t, admin.Flush())
	process, answer := u.start("codex PreToolUse", strings.NewReader(toolCall("Refund")))
	u.awaitApproval()
	_, err = waits.NextMsg(nodetest.Patience) // an approval is listed a moment before the hook hears of it
	require.NoError(t, err)
	require.NoError(t, process.Signal(syscall.SIGTERM))
	assert.Equal(t, "deny", permission(answer()))
	assert.Empty(t, u.pending(), "nobody would hear the answer")

	assert.Equal(t, "deny", permission(u.hook("codex PreToolUse --harness-timeout 1s", toolCall("Refund"))))
}

func TestAnOutageDeniesAndIsRecordedLater(t *testing.T) {
	u := newUser(t)
	u.Stop()
	token := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	assert.Contains(t, u.hook("gemini BeforeTool", `{"tool_name":"Bash","tool_input":{"command":"login `+token+`"}}`), `hookweir serve`)
	assert.Empty(t, u.hook("claude Stop", "{}").Get("decision"), "a fault sent the agent back to work")
	assert.Empty(t, u.hook("claude PreToolUse --fail-open", toolCall("Read")))
	spooled, err := filepath.Glob(filepath.Join(u.DataDir, "spool", "*", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, spooled)
	for _, path := range spooled {
		text, _ := os.ReadFile(path)
		assert.NotContains(t, string(text), token)
	}

	u.Restart()
	u.hook("codex SessionStart", "{}")
	var got []string
	for _, r := range u.Records("tool.*", "run.*", "session.*") {
		got = append(got, strings.TrimSpace(r.Agent+" "+string(r.Decision)+" "+r.Data.Get("outcome").Get("code").Text()))
	}
	assert.Equal(t, []string{"gemini deny router_unreachable", "claude deny router_unreachable", "claude allow router_unreachable", "codex allow"}, got)
}

func TestBadInputIsDeniedAndRecorded(t *testing.T) {
	u := newUser(t)
	huge := `{"tool_name":"Write","tool_input":{"text":"` + strings.Repeat("x", schema.MaxEventSize) + `"}}`
	for _, payload := range []string{"", `{"tool_name":`, huge} {
		assert.Equal(t, "deny", permission(u.hook("codex PreToolUse --fail-open", payload)))
	}
	assert.Len(t, u.Records("tool.before"), 3)

	never, open, err := os.Pipe()
	require.NoError(t, err)
	defer open.Close()
	defer never.Close()
	_, answer := u.start("codex PreToolUse --harness-timeout 1s", never)
	assert.Equal(t, "deny", permission(answer()))
}

func TestBadArgumentsNeverExitWithTwo(t *testing.T) {
	u := newUser(t)
	for _, args := range []string{"--nope", "--timeout soon", "--timeout", "extra", "---", "--agent a.b"} {
		assert.Equal(t, "deny", permission(u.hook("codex PreToolUse "+args, toolCall("Read"))), args)
		assert.Empty(t, u.hook("codex Stop "+args, "{}").Get("decision"), args)
	}
	for _, args := range [][]string{nil, {"vim", "Stop"}, {"--nope"}} {
		cmd := exec.Command(os.Args[0], args...)
		cmd.Env = []string{"RUN_AS_HOOK=1"}
		said, _ := cmd.CombinedOutput()
		assert.Equal(t, 1, cmd.ProcessState.ExitCode())
		assert.Contains(t, string(said), "Usage")
	}
}

func TestTheCapHoldsAcrossProcesses(t *testing.T) {
	u := newUser(t)
	var got []string
	for range 4 {
		got = append(got, u.hook("codex Stop", `{"session_id":"../s","stop_hook_active":false}`).Get("decision").Text())
	}
	assert.Equal(t, []string{"block", "block", "", "block"}, got)
}

func TestARewriteThatCannotBeMadeBlocks(t *testing.T) {
	u := newUser(t)
	answer := u.hook("claude UserPromptSubmit", `{"session_id":"s","prompt":"close ACC-1"}`)
	assert.Equal(t, "block", answer.Get("decision").Text())
	assert.NotContains(t, answer, "ACC-1")
	records := u.Records("prompt.submit", "custom.*")
	require.Len(t, records, 2)
	assert.Equal(t, []string{records[0].ID, "deny"}, []string{records[1].Cause, string(records[1].Decision)})
}

func TestABorrowedRegistrationJudgesOnlyIfAlone(t *testing.T) {
	u := newUser(t)
	payload := string(schema.JSON(toolCall("Deploy")).With("cursor_version", `"3.0.0"`))
	assert.Equal(t, "deny", u.hook("claude PreToolUse", payload).Get("permission").Text())

	require.NoError(t, os.Mkdir(filepath.Join(u.home, ".cursor"), 0o700))
	own := `{"version":1,"hooks":{"preToolUse":[{"command":"hookweir-hook cursor preToolUse"}]}}`
	require.NoError(t, os.WriteFile(filepath.Join(u.home, ".cursor/hooks.json"), []byte(own), 0o600))
	assert.EqualValues(t, "{}", u.hook("claude PreToolUse", payload))
	assert.Equal(t, "deny", u.hook("cursor preToolUse", payload).Get("permission").Text())

	records := u.Records("tool.before")
	require.Len(t, records, 2)
	assert.Equal(t, "cursor", records[0].Agent)
}

func TestTheSmallBinaryStaysSmall(t *testing.T) {
	t.Parallel()
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.NotRegexp(t, `nats-server|cel-go|cobra|hookweir/router`, string(deps))
}
