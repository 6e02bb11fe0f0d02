package agentsdk_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
)

func TestTheSpoolReachesItsOwnRouterAlone(t *testing.T) {
	r := start(t, `hooks: [{name: never, events: [tool.before], rule: {decision: deny}}]`)
	dir, token := t.TempDir(), "ghp_"+strings.Repeat("aB3dE6", 6)
	r.setDown(true)
	first := connect(t, agentsdk.Options{URL: r.url, SpoolDir: dir, FailOpen: true})
	for _, tool := range []string{"one", "two", "three"} {
		require.Equal(t, schema.Allow, first.Emit(t.Context(), call(t, tool, `{"command":`+schema.Text("login "+token)+`}`)).Decision)
	}
	require.Error(t, first.Flush(t.Context()))
	first.Close()
	require.Len(t, spooled(t, dir), 3)
	entry, err := os.ReadFile(spooled(t, dir)[0])
	require.NoError(t, err)
	assert.NotContains(t, string(entry), token)

	r.setDown(false)
	for _, url := range []string{nodetest.Start(t, "hooks: []").AgentURL, r.AdminURL} {
		require.NoError(t, connect(t, agentsdk.Options{URL: url, SpoolDir: dir}).Flush(t.Context()))
		require.Len(t, spooled(t, dir), 3)
	}
	require.NoError(t, connect(t, agentsdk.Options{URL: r.url, SpoolDir: dir, Agent: "other"}).Flush(t.Context()))
	assert.Empty(t, spooled(t, dir))

	var got []string
	for _, record := range r.records() {
		got = append(got, record.Agent+" "+record.Tool()+" "+string(record.Decision))
	}
	assert.Equal(t, []string{"shop one allow", "shop two allow", "shop three allow"}, got)
}

func TestADamagedEntryHoldsUpNoOther(t *testing.T) {
	r := start(t, "hooks: []")
	options := agentsdk.Options{URL: r.url, SpoolDir: t.TempDir()}
	writer := connect(t, options)
	writer.Close()
	for _, code := range []schema.Code{"", schema.CodeOverloaded, schema.CodeForbidden, schema.CodeTooLarge} {
		require.NoError(t, writer.Spool(call(t, "ls", "{}"), schema.Outcome{Decision: schema.Deny, Code: code}))
	}
	require.NoError(t, os.Truncate(spooled(t, options.SpoolDir)[0], 20))

	require.ErrorContains(t, connect(t, options).Flush(t.Context()), "damaged")
	assert.Empty(t, spooled(t, options.SpoolDir))
	assert.Equal(t, []string{"tool.before deny", "tool.before deny", "tool.before deny"}, r.trail())
	aside, _ := filepath.Glob(filepath.Join(options.SpoolDir, "*", "*.refused"))
	assert.Len(t, aside, 1, "a code that the router only repeats is no refusal")
}

func TestEventsThatGateNothingAreStoredOrFail(t *testing.T) {
	r := start(t, `hooks: [{name: ci, events: [agent.publish, agent.delete, session.end], rule: {decision: deny, reason: Red build.}}]`)
	agent := r.agent()
	_, err := agent.Send(t.Context(), schema.AgentPublish{AgentName: "shop"})
	assert.EqualError(t, only[*agentsdk.HookError](t, err), "published, but hook ci failed: Red build.")
	_, err = agent.Send(t.Context(), schema.SessionEnd{})
	require.NoError(t, err)
	_, err = agent.Send(t.Context(), schema.AgentDelete{})
	require.ErrorContains(t, err, "agent.delete was not stored: data.agentName")

	r.setDown(true)
	_, err = agent.Send(t.Context(), schema.ServerStop{})
	require.NoError(t, err)
	notADir := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(notADir, nil, 0o600))
	_, err = connect(t, agentsdk.Options{URL: r.url, SpoolDir: notADir}).Send(t.Context(), schema.ServerStop{})
	require.ErrorContains(t, err, "server.stop was not stored")

	r.setDown(false)
	assert.Equal(t, schema.Allow, r.AwaitRecords(1, "server.stop")[0].Decision)
}

func TestAnAgentThatStartsBeforeItsRouterRecovers(t *testing.T) {
	r := start(t, "hooks: []")
	r.setDown(true)
	agent := r.agent()
	_, err := agent.Prompt(t.Context(), "hello")
	assert.Equal(t, schema.EventPromptSubmit, only[*agentsdk.UnreachableError](t, err).Event)

	r.setDown(false)
	require.Eventually(t, func() bool { _, err := agent.Prompt(t.Context(), "hello"); return err == nil }, patience, poll)
}

func TestAnAgentFollowsItsLocalRouterToAnotherPort(t *testing.T) {
	first := nodetest.Start(t, "hooks: []")
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, t.TempDir()) // where a login would be
	}
	t.Setenv("HOOKWEIR_URL", "")
	t.Setenv("HOOKWEIR_DATA", first.DataDir)
	agent := connect(t, agentsdk.Options{})
	first.Stop()
	_, err := agent.Send(t.Context(), schema.ServerStop{})
	require.NoError(t, err)

	second := nodetest.Start(t, "hooks: []", func(o *node.Options) { o.Data = first.DataDir })
	assert.Len(t, second.AwaitRecords(1, "server.stop"), 1)
}
