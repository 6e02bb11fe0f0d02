package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers"
)

const guards = `
hooks:
  - name: no-destroy
    events: [tool.before]
    when: shell.runs(tool.command, "terraform destroy")
    rule: {decision: deny, reason: Not without a ticket.}
  - name: limit
    events: [tool.before]
    tools: [pay]
    service: limit
  - name: refunds
    events: [tool.before]
    tools: [refund]
    rule: {decision: ask, reason: Refunds need a second look.}
    approval: {expires: 10m}
`

// kind is a sort of tool call, with what the guards must make of it.
type kind struct {
	tool, arguments string
	denied, asks    bool
	weight          int
}

var kinds = []kind{
	{tool: "Bash", arguments: `{"command":"ls -l && git status"}`, weight: 16},
	{tool: "Bash", arguments: `{"command":"cd infra && terraform destroy"}`, denied: true, weight: 6},
	{tool: "pay", arguments: `{"amount":20}`, weight: 11},
	{tool: "pay", arguments: `{"amount":950}`, denied: true, weight: 6},
	// All refunds are alike, so that any approval would fit any of them.
	{tool: "refund", arguments: `{"order":7}`, asks: true, weight: 1},
}

// call is one tool call, as its agent saw it.
type call struct {
	kind
	id      string
	sent    time.Time
	took    time.Duration
	outcome schema.Outcome // the router's answer
	final   schema.Outcome // after any approval
}

// refused reports whether a fault, and not a guard or a person, decided the call.
func (c call) refused() bool { return c.final.Code != "" }

// recorded reports whether the answer is one that promises a record.
func (c call) recorded() bool {
	code := c.outcome.Code
	return code != schema.CodeRouterUnreachable && code != schema.CodeOverloaded && code != schema.CodeAuditUnavailable
}

// load is agents, a hook service and two approvers who contradict each other.
type load struct {
	t      *testing.T
	admin  *bus.Conn
	agents []*agentsdk.Agent

	mu       sync.Mutex
	done     []call
	accepted map[string][]string // by approval, the approvers who were told that their answer stood
}

func issue(t *testing.T, admin *bus.Conn, name string, role api.Role) api.IssuedKey {
	key, err := api.CreateKey.Call(t.Context(), admin, api.Caller{Key: name, Role: role})
	require.NoError(t, err)
	return key
}

// startingAt reorders a list of servers, so that clients can be spread over them.
func startingAt(i int, url string) (string, []nats.Option) {
	servers := strings.Split(url, ",")
	i %= len(servers)
	return strings.Join(append(servers[i:], servers[:i]...), ","), []nats.Option{nats.DontRandomize()}
}

func newLoad(t *testing.T, adminURL string) *load {
	l := &load{t: t, admin: nodetest.Dial(t, adminURL), accepted: map[string][]string{}}
	service := issue(t, l.admin, "limit", api.RoleService)
	for i := range 3 {
		name := fmt.Sprint("agent-", i)
		url, options := startingAt(i, issue(t, l.admin, name, api.RoleAgent).URL)
		agent, err := agentsdk.Connect(agentsdk.Options{Agent: name, URL: url, NATS: options, SpoolDir: t.TempDir()})
		require.NoError(t, err)
		t.Cleanup(agent.Close)
		l.agents = append(l.agents, agent)
	}
	for i := range 2 {
		l.serve(startingAt(i, service.URL))
		name := fmt.Sprint("approver-", i)
		conn := nodetest.Dial(t, issue(t, l.admin, name, api.RoleApprover).URL)
		background(t, func(ctx context.Context) { l.answer(ctx, conn, i == 0) })
	}
	return l
}

// background runs work until the test ends.
func background(t *testing.T, work func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { work(t.Context()) })
	t.Cleanup(running.Wait)
}

func (l *load) serve(url string, options []nats.Option) {
	client, err := subscribers.Connect(subscribers.Options{URL: url, NATS: options})
	require.NoError(l.t, err)
	l.t.Cleanup(client.Close)
	background(l.t, func(ctx context.Context) {
		_ = client.Serve(ctx, "limit", schema.On(func(_ context.Context, _ *schema.Event, call schema.ToolBefore) (schema.Verdict, error) {
			var amount int
			if err := call.Arguments.Get("amount").Decode(&amount); err != nil || amount > 500 {
				return schema.Deny.Because("Above the limit."), err
			}
			return schema.Verdict{}, nil
		})) // if it fails, no call to pay succeeds
	})
	<-client.Ready("limit")
}

// answer wakes at the same moments as the other approver, so that the two race.
func (l *load) answer(ctx context.Context, conn *bus.Conn, approve bool) {
	const every = 500 * time.Millisecond
	for ; ctx.Err() == nil; time.Sleep(time.Until(time.Now().Truncate(every).Add(every))) {
		round, cancel := context.WithTimeout(ctx, 3*time.Second)
		waiting, _ := api.ListApprovals.Call(round, conn, api.None{}) // the next round tries again
		for _, q := range waiting {
			if _, err := api.AnswerApproval.Call(round, conn, api.ApprovalAnswer{ID: q.ID, Approve: approve}); err == nil {
				l.mu.Lock()
				l.accepted[q.ID] = append(l.accepted[q.ID], conn.Key)
				l.mu.Unlock()
			}
		}
		cancel()
	}
}

// run sends calls at a steady rate, whatever becomes of them. Stop waits for their answers.
func (l *load) run(seed uint64, perSecond int) (stop func()) {
	var deck []kind
	for _, k := range kinds {
		for range k.weight {
			deck = append(deck, k)
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	return l.every(time.Second/time.Duration(perSecond), func(i int) func() {
		k := deck[random.IntN(len(deck))]
		return func() { l.send(l.agents[i%len(l.agents)], k) }
	})
}

// every starts the work that next returns, on a schedule that makes up for
// lateness. Stop, which the end of the test also calls, waits for all of it.
func (l *load) every(period time.Duration, next func(i int) (work func())) (stop func()) {
	ctx, cancel := context.WithCancel(l.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for i, began := 0, time.Now(); ctx.Err() == nil; i++ {
			time.Sleep(time.Until(began.Add(time.Duration(i) * period)))
			running.Go(next(i))
		}
	})
	l.t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func (l *load) send(agent *agentsdk.Agent, k kind) call {
	c := call{kind: k, id: schema.NewID(), sent: time.Now()}
	data := fmt.Sprintf(`{"toolName":%q,"arguments":%s}`, k.tool, k.arguments)
	session := fmt.Sprint(c.sent.Unix()/5, "-", c.id[len(c.id)-1:]) // a few at a time, and ever new ones
	c.outcome = agent.Emit(l.t.Context(), &schema.Event{ID: c.id, Session: session, Name: schema.EventToolBefore, Data: schema.JSON(data)})
	c.took = time.Since(c.sent)
	waiting, cancel := context.WithTimeout(l.t.Context(), time.Minute)
	defer cancel()
	if c.final = agent.Await(waiting, c.outcome); waiting.Err() != nil {
		c.final.Code = schema.CodeRouterUnreachable // or neither approver could reach one
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done = append(l.done, c)
	return c
}

// finished returns the calls that have their answers.
func (l *load) finished() []call {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.done)
}

// round sends every kind of call from every agent.
func (l *load) round() []call {
	results := make([]call, len(l.agents)*len(kinds))
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() { results[i] = l.send(l.agents[i/len(kinds)], kinds[i%len(kinds)]) })
	}
	all.Wait()
	return results
}
