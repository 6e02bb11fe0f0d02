package console_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers"
)

const policy = `# The shop's policy.
hooks:
  - name: no-destroy
    events: [tool.before]
    when: shell.runs(tool.command, "terraform destroy")
    rule: {decision: deny, reason: Destroying infrastructure needs a change ticket.}

  - name: cap-limit
    events: [tool.before]
    tools: [set_card_limit]
    rule: {patch: {limit: 2000}}

  - name: big-refunds
    events: [tool.before]
    tools: [refund*]
    when: data.arguments.amount > 500
    rule: {decision: ask, reason: Refund above 500.}
    approval: {expires: 4h}

  - name: fraud-check
    events: [tool.before]
    agents: [bank-*]
    inputs: {customerId: optional}
    service: fraud

  - name: mask-accounts
    events: [tool.after, model.after]
    redact: {patterns: ['ACC-\d{8}']}
`

// markup would make an element, or end an attribute, wherever it was not escaped.
const markup = `"'></pre></textarea><img id=injected src=x onerror=alert(1)>`

// scene is a real router with a published config, and those who work around it.
type scene struct {
	*nodetest.Router
	t      *testing.T
	client *subscribers.Client
}

func newScene(t *testing.T) *scene {
	s := &scene{Router: nodetest.Start(t, ""), t: t}
	var err error
	s.client, err = subscribers.Connect(subscribers.Options{URL: s.AdminURL})
	require.NoError(t, err)
	t.Cleanup(s.client.Close)
	s.publish(policy)
	s.keepRunning("fraud", func(ctx context.Context) error {
		return s.client.Serve(ctx, "fraud", schema.On(func(context.Context, *schema.Event, schema.ToolBefore) (schema.Verdict, error) {
			return schema.Verdict{}, nil
		}))
	})
	return s
}

func (s *scene) keepRunning(name string, run func(context.Context) error) {
	var running sync.WaitGroup
	running.Go(func() { _ = run(s.t.Context()) })
	s.t.Cleanup(running.Wait)
	receive(s.t, s.client.Ready(name))
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(nodetest.Patience):
		require.FailNow(t, "nothing came")
	}
	return value
}

func call[Request, Reply any](s *scene, verb api.Verb[Request, Reply], request Request) Reply {
	s.t.Helper()
	admin := s.Admin()
	defer admin.Close()
	reply, err := verb.Call(s.t.Context(), admin, request)
	require.NoError(s.t, err)
	return reply
}

func (s *scene) eventually(what string, holds func() bool) {
	s.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		require.Less(s.t, time.Since(began), nodetest.Patience, "waiting for %s", what)
	}
}

func (s *scene) publish(text string) {
	s.awaitRevision(call(s, api.PublishConfig, api.Publication{Draft: api.Draft{Text: text}}).Number)
}

func (s *scene) awaitRevision(number uint64) {
	s.eventually("the revision", func() bool { return call(s, api.ListHooks, api.None{}).Revision == number })
}

func (s *scene) agent(name string) *agentsdk.Agent {
	agent, err := agentsdk.Connect(agentsdk.Options{Agent: name, URL: s.AgentURL, SpoolDir: s.t.TempDir(), Timeout: nodetest.Patience})
	require.NoError(s.t, err)
	s.t.Cleanup(agent.Close)
	return agent
}

func toolCall(session, tool string, arguments schema.JSON) *schema.Event {
	e := nodetest.Event(schema.EventToolBefore, schema.JSON("{}").With("toolName", schema.Text(tool)).With("arguments", arguments))
	e.Session = session
	return e
}

// ask opens an approval, and returns its id and what the agent will hear.
func (s *scene) ask(session, tool, reason string) (string, <-chan schema.Outcome) {
	agent := s.agent("bank-support")
	asked := agent.Emit(s.t.Context(), toolCall(session, tool, schema.JSON(`{"order":7,"amount":950}`).With("reason", schema.Text(reason))))
	require.Equal(s.t, schema.Ask, asked.Decision, asked.Reason)
	heard := make(chan schema.Outcome, 1)
	go func() { heard <- agent.Await(s.t.Context(), asked) }()
	return asked.Approval.ID, heard
}

// converse plays a session with a sub-agent, a mask, a rewrite and a denial.
func (s *scene) converse(session, query string) {
	agent := s.agent("bank-support")
	use := func(ctx context.Context, tool string, arguments, result schema.JSON) {
		_, _ = agentsdk.Tool(agent, tool, func(context.Context, schema.JSON) (schema.JSON, error) { return result, nil })(ctx, arguments)
	}
	require.NoError(s.t, agent.Session(s.t.Context(), session, func(ctx context.Context, _ []string) error {
		_, err := agent.Run(ctx, schema.Run{Query: query}, func(ctx context.Context, _ *agentsdk.Turn) (string, error) {
			use(ctx, "get_account", `{"customer":"c-1042"}`, `{"account":"ACC-20417733","balance":1280}`)
			use(ctx, "set_card_limit", `{"card":"visa-4417","limit":9000}`, `{"limit":2000}`)
			_, err := agent.Run(agentsdk.With(ctx, agentsdk.Scope{SubAgent: "cleanup"}), schema.Run{Query: "Remove the test accounts."}, func(ctx context.Context, _ *agentsdk.Turn) (string, error) {
				use(ctx, "Bash", `{"command":"cd infra && terraform destroy"}`, `""`)
				return "That needs a change ticket.", nil
			})
			return "Your card's limit is now 2,000.", err
		})
		return err
	}))
}

// failObserver leaves the observer "billing" with one dead letter. It handles
// that record when it is sent again, and then says so.
func (s *scene) failObserver(cause string) <-chan struct{} {
	var failed atomic.Bool
	handled := make(chan struct{}, 1)
	s.keepRunning("billing", func(ctx context.Context) error {
		return s.client.Observe(ctx, subscribers.Observer{Name: "billing", Events: []schema.Name{schema.EventAgentPublish}, Attempts: 1, Handle: func(context.Context, *schema.Record) error {
			if !failed.Swap(true) {
				return errors.New(cause)
			}
			handled <- struct{}{}
			return nil
		}})
	})
	s.Emit("bank-support", nodetest.Event(schema.EventAgentPublish, `{"agentName":"bank-support"}`))
	s.eventually("the dead letter", func() bool { return call(s, api.ListObservers, api.None{})[0].Failed == 1 })
	return handled
}

// pages returns the path of every page by its name, once each has something to show.
func (s *scene) pages(session, approval string) map[string]string {
	rewritten := s.Records("tool.before")[1].Sequence
	return map[string]string{
		"activity":  "/",
		"filtered":  "/?decision=deny&session=" + url.QueryEscape(session),
		"session":   fmt.Sprintf("/console/session?id=%s&at=%d", url.QueryEscape(session), rewritten),
		"record":    fmt.Sprint("/console/records/", rewritten),
		"approvals": "/console/approvals",
		"approval":  "/console/approvals/" + approval,
		"hooks":     "/console/hooks",
		"revision":  "/console/revisions/1",
		"draft":     "/console/draft",
		"hook":      "/console/draft/hook?hook=big-refunds",
		"observers": "/console/observers",
		"audit":     "/console/audit",
	}
}

// flood sends tool calls from many callers at once, and requires each to be allowed.
func (s *scene) flood(session string, count int) {
	conn := s.Agent()
	var callers sync.WaitGroup
	var left, allowed atomic.Int64
	left.Store(int64(count))
	for range 32 {
		callers.Go(func() {
			for left.Add(-1) >= 0 {
				if outcome, err := nodetest.Send(s.t.Context(), conn, "shop", toolCall(session, "search", `{"text":"boots"}`)); err == nil && outcome.Decision == schema.Allow {
					allowed.Add(1)
				}
			}
		})
	}
	callers.Wait()
	require.EqualValues(s.t, count, allowed.Load())
}
