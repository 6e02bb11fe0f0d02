package mcpgate_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/agentsdk/mcpgate"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const patience = nodetest.Patience

const config = `
hooks:
  - {name: no-delete, events: [tool.before], tools: [delete, mcp__files__echo], rule: {decision: deny, reason: No deleting.}}
  - {name: dry, events: [tool.before], tools: [deploy], rule: {patch: {dryRun: true}}}
  - {name: refunds, events: [tool.before], tools: [refund], rule: {decision: ask}}
  - {name: private, events: [tool.after], tools: [private], rule: {decision: deny, reason: Private.}}
  - {name: note, events: [tool.before, tool.after], tools: [noted], rule: {context: [Mind this.], suppressOutput: true}}
  - {name: mask, events: [tool.after, tool.error], tools: [person, fail, crash, confirm], redact: {detect: [email]}}
  - {name: trim, events: [tool.after], tools: [trimmed], rule: {patch: {structuredContent: {email: none}}}}
  - {name: retry, events: [tool.error], tools: [flaky], rule: {recovery: {action: retry, retries: 2}}}
  - {name: reword, events: [tool.after], tools: [reword], rule: {value: Nothing to see.}}
  - {name: retext, events: [tool.after], tools: [retext], rule: {patch: {content: [{type: text, text: Nothing to see.}]}}}
`

func gateOf(t *testing.T, r *nodetest.Router) mcpgate.Gate {
	agent, err := agentsdk.Connect(agentsdk.Options{Agent: "mcp", URL: r.AgentURL, SpoolDir: t.TempDir(), Timeout: patience})
	require.NoError(t, err)
	t.Cleanup(agent.Close)
	return mcpgate.Gate{Agent: agent}
}

// placements are the three places for a gate. Each must behave like the others.
var placements = map[string]func(*testing.T, *nodetest.Router, *mcp.Client) mcp.Transport{
	"proxy": func(t *testing.T, r *nodetest.Router, _ *mcp.Client) mcp.Transport {
		proxy := exec.Command(os.Args[0], "proxy")
		proxy.Env, proxy.Stderr = append(os.Environ(), "HOOKWEIR_URL="+r.AgentURL, "HOOKWEIR_DATA="+t.TempDir()), os.Stderr
		return &mcp.CommandTransport{Command: proxy}
	},
	"client": func(t *testing.T, r *nodetest.Router, client *mcp.Client) mcp.Transport {
		client.AddSendingMiddleware(gateOf(t, r).Middleware)
		return &mcp.CommandTransport{Command: exec.Command(os.Args[0], "server")}
	},
	"server": func(t *testing.T, r *nodetest.Router, _ *mcp.Client) mcp.Transport {
		server := newServer()
		server.AddReceivingMiddleware(gateOf(t, r).Middleware)
		near, far := mcp.NewInMemoryTransports()
		_, err := server.Connect(t.Context(), far, nil)
		require.NoError(t, err)
		return near
	},
}

type session struct {
	*mcp.ClientSession
	t *testing.T
}

func everywhere(t *testing.T, test func(*testing.T, *nodetest.Router, session)) {
	for name, place := range placements {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := nodetest.Start(t, config)
			client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
			s, err := client.Connect(t.Context(), place(t, r, client), nil)
			require.NoError(t, err)
			defer s.Close()
			test(t, r, session{s, t})
		})
	}
}

func (s session) call(name, arguments string) *mcp.CallToolResult {
	s.t.Helper()
	result, err := s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	require.NoError(s.t, err)
	return result
}

// says returns the text of a result, marked if it is an error.
func (s session) says(name, arguments string) string {
	s.t.Helper()
	result := s.call(name, arguments)
	var texts []string
	if result.IsError {
		texts = append(texts, "error")
	}
	for _, block := range result.Content {
		texts = append(texts, block.(*mcp.TextContent).Text)
	}
	return strings.Join(texts, " | ")
}

func trail(r *nodetest.Router, tool string) (steps []string) {
	for _, record := range r.Records("tool.*") {
		if record.Tool() == tool {
			steps = append(steps, fmt.Sprint(record.Name, " ", record.Decision))
		}
	}
	return steps
}

func TestCallsAreGatedAndRewritten(t *testing.T) {
	everywhere(t, func(t *testing.T, r *nodetest.Router, s session) {
		const digits = `{"a":12345678901234567890123,"b":1.10}`
		assert.Equal(t, digits, s.says("echo", digits))
		assert.Equal(t, "error | The tool call was cancelled: No deleting.", s.says("delete", "{}"))
		assert.Equal(t, `{"build":9007199254740993,"dryRun":true}`, s.says("deploy", `{"build":9007199254740993}`))
		assert.Equal(t, "error | The tool did run and must not be repeated. Its result is withheld: Private.", s.says("private", `{"a":1}`))
		assert.Equal(t, "echo deploy private", s.says("log", "{}"))
		assert.Equal(t, []string{"tool.before allow", "tool.after allow"}, trail(r, "echo"))
		assert.Equal(t, []string{"tool.before deny"}, trail(r, "delete"))

		assert.Equal(t, "{} | Mind this. | Mind this.", s.says("noted", "{}"))
		assert.Equal(t, []mcp.Role{"assistant"}, s.call("noted", "{}").Content[0].(*mcp.TextContent).Annotations.Audience)
		assert.Equal(t, "true", s.says("confirm", "{}"), "a mask must not reach the server's own state")

		r.Stop()
		assert.Contains(t, s.says("echo", "{}"), "error | tool.before could not be checked")
	})
}

func TestNeitherCopyOfAResultEscapesARewrite(t *testing.T) {
	everywhere(t, func(t *testing.T, _ *nodetest.Router, s session) {
		for _, tool := range []string{"person", "trimmed"} {
			result := s.call(tool, "{}")
			structured, err := json.Marshal(result.StructuredContent)
			require.NoError(t, err)
			assert.JSONEq(t, string(structured), result.Content[0].(*mcp.TextContent).Text)
			assert.Contains(t, string(structured), `"card":7`)
			assert.NotContains(t, string(structured), address)
		}
	})
}

func TestFailuresAreToolErrors(t *testing.T) {
	everywhere(t, func(t *testing.T, r *nodetest.Router, s session) {
		assert.Equal(t, "error | no mailbox "+address, s.says("flaky", "{}"))
		assert.Equal(t, "flaky flaky flaky", s.says("log", "{}"))
		masked := s.says("fail", "{}")
		assert.Contains(t, masked, "error | no mailbox ")
		assert.NotContains(t, masked, address)
		assert.Equal(t, []string{"tool.before allow", "tool.error allow"}, trail(r, "fail"))

		_, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: "crash"})
		var failure *jsonrpc.Error
		require.ErrorAs(t, err, &failure)
		assert.EqualValues(t, 4711, failure.Code)
		assert.NotContains(t, failure.Message, address)
	})
}

func waitingApproval(t *testing.T, r *nodetest.Router) (id string) {
	admin := r.Admin()
	require.Eventually(t, func() bool {
		list, _ := api.ListApprovals.Call(t.Context(), admin, api.None{})
		for _, approval := range list {
			id = approval.ID
		}
		return id != ""
	}, patience, 10*time.Millisecond)
	return id
}

func TestAnApprovalHoldsUpNoOtherCall(t *testing.T) {
	everywhere(t, func(t *testing.T, r *nodetest.Router, s session) {
		refunded := make(chan string, 1)
		go func() { refunded <- s.says("refund", `{"amount":950}`) }()
		id := waitingApproval(t, r)
		var calls sync.WaitGroup
		for i := range 32 {
			arguments := fmt.Sprintf(`{"n":%d}`, i)
			calls.Go(func() { assert.Equal(t, arguments, s.says("echo", arguments)) })
		}
		calls.Wait()
		assert.NotContains(t, s.says("log", "{}"), "refund")
		_, err := api.AnswerApproval.Call(t.Context(), r.Admin(), api.ApprovalAnswer{ID: id, Approve: true})
		require.NoError(t, err)
		assert.Equal(t, `{"amount":950}`, <-refunded)
	})
}

func TestCancellation(t *testing.T) {
	everywhere(t, func(t *testing.T, r *nodetest.Router, s session) {
		var log string
		logged := func(word string) {
			require.Eventually(t, func() bool { log += s.says("log", "{}"); return strings.Contains(log, word) }, patience, 10*time.Millisecond)
		}
		cancelAfter := func(tool string, underWay func()) {
			ctx, cancel := context.WithCancel(t.Context())
			failed := make(chan error)
			go func() { _, err := s.CallTool(ctx, &mcp.CallToolParams{Name: tool}); failed <- err }()
			underWay()
			cancel()
			assert.ErrorIs(t, <-failed, context.Canceled)
		}
		cancelAfter("refund", func() { waitingApproval(t, r) })
		cancelAfter("hang", func() { logged("hang") })
		logged("cancelled")
		assert.Equal(t, "hang", r.AwaitRecords(1, "tool.error")[0].Tool())
		assert.NotContains(t, log, "refund")
	})
}

func TestLargeMessages(t *testing.T) {
	everywhere(t, func(t *testing.T, _ *nodetest.Router, s session) {
		sized := func(n int) string { return `{"text":"` + strings.Repeat("x ", n/2) + `"}` }
		assert.Len(t, s.says("echo", sized(1<<20)), len(sized(1<<20)))
		assert.Contains(t, s.says("echo", sized(schema.MaxEventSize)), "The tool call was cancelled: the event is too large")
		assert.Equal(t, "echo", s.says("log", "{}"))
	})
}
