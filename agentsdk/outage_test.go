package agentsdk_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// patience bounds a wait for what is sure to happen.
const patience, poll = 30 * time.Second, 10 * time.Millisecond

// nowhere is a router that is down: port 0 can have no listener.
const nowhere = "nats://agent:pw@127.0.0.1:0"

func connect(t *testing.T, options agentsdk.Options) *agentsdk.Agent {
	t.Helper()
	if options.Agent == "" {
		options.Agent = "shop"
	}
	if options.SpoolDir == "" {
		options.SpoolDir = t.TempDir()
	}
	agent, err := agentsdk.Connect(options)
	require.NoError(t, err)
	t.Cleanup(agent.Close)
	return agent
}

func event(t *testing.T, payload schema.Payload) *schema.Event {
	t.Helper()
	e, err := schema.NewEvent("/test", payload)
	require.NoError(t, err)
	return e
}

func call(t *testing.T, tool string, arguments schema.JSON) *schema.Event {
	t.Helper()
	return event(t, schema.ToolBefore{ToolCall: schema.ToolCall{ToolName: tool, Arguments: arguments}})
}

func spooled(t *testing.T, dir string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*", "*.v1"))
	require.NoError(t, err)
	return files
}

// bareNATS is a NATS server with no router on it, whose key "agent" may publish
// as "shop" alone.
type bareNATS struct {
	*server.Server
	options server.Options
}

func startNATS(t *testing.T) *bareNATS {
	t.Helper()
	b := &bareNATS{options: server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true, NoLog: true, Users: []*server.User{
		{Username: "admin", Password: "pw"},
		{Username: "agent", Password: "pw", Permissions: &server.Permissions{
			Publish: &server.SubjectPermission{Allow: []string{"hooks.agent.agent.shop.>"}},
		}},
	}}}
	var err error
	b.Server, err = server.NewServer(b.options.Clone())
	require.NoError(t, err)
	b.Start()
	t.Cleanup(b.Shutdown)
	require.True(t, b.ReadyForConnections(patience))
	return b
}

func (b *bareNATS) url(login string) string { return fmt.Sprintf("nats://%s@%s", login, b.Addr()) }

// listen puts something other than a router on the agents' subjects.
func (b *bareNATS) listen(t *testing.T, handle nats.MsgHandler) {
	t.Helper()
	nc, err := nats.Connect(b.url("admin:pw"))
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	_, err = nc.Subscribe(schema.AgentPrefix+">", handle)
	require.NoError(t, err)
	require.NoError(t, nc.Flush())
}

// peer listens on a free port and hands over each connection.
func peer(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go handle(conn)
		}
	}()
	return listener.Addr().String()
}

func TestConnectNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for want, options := range map[string]agentsdk.Options{
		"agent's name":    {Agent: "a.b", URL: nowhere},
		"must look like":  {Agent: "shop", URL: "nats://agent:hunter%zz@host"},
		"must name a key": {Agent: "shop", URL: "nats://127.0.0.1:0"},
		"negative":        {Agent: "shop", URL: nowhere, Timeout: -1},
		"has no name":     {Agent: "shop", URL: nowhere, Hooks: []agentsdk.Hook{{}}},
		"handles no":      {Agent: "shop", URL: nowhere, Hooks: []agentsdk.Hook{{Name: "empty"}}},
	} {
		_, err := agentsdk.Connect(options)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter")
	}
}

func TestFailsOpenWhenNoRouterWasReached(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]string{
		"nothing listens":         nowhere,
		"NATS without a router":   startNATS(t).url("agent:pw"),
		"a proxy with no backend": "nats://agent:pw@" + peer(t, func(c net.Conn) { c.Close() }),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			closed := connect(t, agentsdk.Options{URL: url, SpoolDir: dir}).Emit(t.Context(), call(t, "ls", "{}"))
			assert.Equal(t, schema.Deny, closed.Decision)
			assert.Equal(t, schema.CodeRouterUnreachable, closed.Code)
			assert.NotContains(t, closed.Reason, "pw")
			assert.Empty(t, spooled(t, dir))

			open := connect(t, agentsdk.Options{URL: url, SpoolDir: dir, FailOpen: true}).Emit(t.Context(), call(t, "ls", "{}"))
			assert.Equal(t, schema.Allow, open.Decision, open.Reason)
			assert.Equal(t, schema.CodeRouterUnreachable, open.Code)
			assert.Len(t, spooled(t, dir), 1)
		})
	}
}

func TestNeverFailsOpenOtherwise(t *testing.T) {
	t.Parallel()
	bare, silent, babbling, dying := startNATS(t), startNATS(t), startNATS(t), startNATS(t)
	silent.listen(t, func(*nats.Msg) {})
	babbling.listen(t, func(m *nats.Msg) { _ = m.Respond(schema.Outcome{Decision: schema.Allow}.Encode("another")) })
	dying.listen(t, func(*nats.Msg) { dying.Shutdown() })
	mute := "nats://agent:pw@" + peer(t, func(c net.Conn) { <-t.Context().Done(); c.Close() })
	notADir := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(notADir, nil, 0o600))
	sized := func(n int) *schema.Event { return event(t, schema.PromptSubmit{Prompt: strings.Repeat("a", n)}) }
	asked := event(t, schema.ToolBefore{ToolCall: schema.ToolCall{ToolName: "ls"}, Common: schema.Common{
		Reported: &schema.Reported{Steps: []schema.Step{{Hook: "mine", Decision: schema.Ask}}},
	}})
	const brief = 300 * time.Millisecond

	for name, c := range map[string]struct {
		options agentsdk.Options
		event   *schema.Event
		code    schema.Code
	}{
		"a timeout":                   {agentsdk.Options{URL: silent.url("agent:pw"), Timeout: brief}, nil, schema.CodeRouterUnreachable},
		"a stalled handshake":         {agentsdk.Options{URL: mute, Timeout: brief}, nil, schema.CodeRouterUnreachable},
		"an answer to another event":  {agentsdk.Options{URL: babbling.url("agent:pw")}, nil, schema.CodeRouterUnreachable},
		"a connection lost in flight": {agentsdk.Options{URL: dying.url("agent:pw")}, nil, schema.CodeRouterUnreachable},
		"a wrong secret":              {agentsdk.Options{URL: bare.url("agent:wrong")}, nil, schema.CodeForbidden},
		"a forbidden subject":         {agentsdk.Options{URL: bare.url("agent:pw"), Agent: "bank"}, nil, schema.CodeForbidden},
		"a refusal, then a dead host": {agentsdk.Options{URL: bare.url("agent:wrong") + "," + nowhere, NATS: []nats.Option{nats.DontRandomize()}}, nil, schema.CodeRouterUnreachable},
		"a missing CA file":           {agentsdk.Options{URL: nowhere, CA: notADir + ".pem"}, nil, schema.CodeRouterUnreachable},
		"past the server's payload":   {agentsdk.Options{URL: bare.url("agent:pw")}, sized(2 << 20), schema.CodeTooLarge},
		"an oversized event":          {agentsdk.Options{URL: nowhere}, sized(schema.MaxEventSize), schema.CodeTooLarge},
		"an invalid event":            {agentsdk.Options{URL: nowhere}, call(t, "", "{}"), schema.CodeInvalidEvent},
		"a name that is no subject":   {agentsdk.Options{URL: nowhere}, &schema.Event{Name: "custom.a b"}, schema.CodeInvalidEvent},
		"the agent's own ask":         {agentsdk.Options{URL: nowhere}, asked, schema.CodeRouterUnreachable},
		"no place for the record":     {agentsdk.Options{URL: nowhere, SpoolDir: notADir}, nil, schema.CodeRouterUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			if c.options.FailOpen = true; c.event == nil {
				c.event = call(t, "ls", "{}")
			}
			outcome := connect(t, c.options).Emit(t.Context(), c.event)
			assert.Equal(t, schema.Deny, outcome.Decision)
			assert.Equal(t, c.code, outcome.Code, outcome.Reason)
		})
	}
}

func TestARevokedKeyStaysRefused(t *testing.T) {
	t.Parallel()
	bare := startNATS(t)
	bare.listen(t, func(*nats.Msg) {})
	agent := connect(t, agentsdk.Options{URL: bare.url("agent:pw"), FailOpen: true, Timeout: time.Second})
	require.Eventually(t, func() bool { return bare.NumClients() == 2 }, patience, poll)

	revoked := bare.options.Clone()
	revoked.Users = revoked.Users[:1]
	require.NoError(t, bare.ReloadOptions(revoked))
	for outcome := (schema.Outcome{}); outcome.Code != schema.CodeForbidden; {
		outcome = agent.Emit(t.Context(), call(t, "ls", "{}"))
		require.Equal(t, schema.Deny, outcome.Decision)
	}
	bare.Shutdown()
	assert.Equal(t, schema.CodeForbidden, agent.Emit(t.Context(), call(t, "ls", "{}")).Code)
}

func TestAForbiddenVerbIsRefusedNotLeftToTimeOut(t *testing.T) {
	t.Parallel()
	_, err := connect(t, agentsdk.Options{URL: startNATS(t).url("agent:pw")}).Needs(t.Context())
	assert.Equal(t, api.Forbidden, api.ErrorOf(err).Status)
}

func TestAClosedAgentAndAnEndedContextDeny(t *testing.T) {
	t.Parallel()
	agent := connect(t, agentsdk.Options{URL: startNATS(t).url("agent:pw"), FailOpen: true})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := agent.Prompt(ended, "hello")
	require.ErrorIs(t, err, context.Canceled)

	agent.Close()
	assert.Equal(t, schema.Deny, agent.Emit(t.Context(), call(t, "ls", "{}")).Decision)
}

func TestALostWaitDeniesWhenTheApprovalExpires(t *testing.T) {
	t.Parallel()
	expires := time.Now().Add(300 * time.Millisecond)
	outcome := connect(t, agentsdk.Options{URL: nowhere, FailOpen: true}).
		Await(t.Context(), schema.Outcome{Decision: schema.Ask, Approval: &schema.Approval{ID: "a", Expires: expires}})
	assert.Equal(t, schema.Deny, outcome.Decision)
	assert.Equal(t, schema.CodeRouterUnreachable, outcome.Code)
	assert.True(t, time.Now().After(expires))
}

func TestCloseDoesNotWaitForAHungRouter(t *testing.T) {
	t.Parallel()
	bare, heard, dir := startNATS(t), make(chan struct{}), t.TempDir()
	bare.listen(t, func(*nats.Msg) { close(heard) })
	agent := connect(t, agentsdk.Options{URL: bare.url("agent:pw"), SpoolDir: dir, Timeout: time.Hour})
	require.NoError(t, agent.Spool(call(t, "ls", "{}"), schema.Outcome{Decision: schema.Deny}))
	<-heard
	agent.Close()
	assert.Len(t, spooled(t, dir), 1, "what was not answered stays")
}
