package agentsdk_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers"
)

// rig is a real router, which agents reach over a line that a test can cut.
type rig struct {
	*nodetest.Router
	t     *testing.T
	url   string // through the line
	admin *bus.Conn

	mu   sync.Mutex
	down bool
	open []net.Conn
}

func start(t *testing.T, config string) *rig {
	t.Helper()
	t.Parallel()
	router := nodetest.Start(t, config)
	r := &rig{Router: router, t: t, admin: router.Admin()}

	u, err := url.Parse(router.AgentURL)
	require.NoError(t, err)
	target := u.Host
	u.Host = peer(t, func(near net.Conn) { r.carry(near, target) })
	r.url = u.String()
	return r
}

func (r *rig) carry(near net.Conn, target string) {
	defer near.Close()
	r.mu.Lock()
	down := r.down
	r.open = append(r.open, near)
	r.mu.Unlock()
	if down {
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	go func() { _, _ = io.Copy(near, far); near.Close() }()
	_, _ = io.Copy(far, near)
}

func (r *rig) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
	for _, conn := range r.open {
		conn.Close()
	}
	r.open = nil
}

func (r *rig) agent(hooks ...agentsdk.Hook) *agentsdk.Agent {
	return connect(r.t, agentsdk.Options{URL: r.url, Hooks: hooks})
}

// serve runs a hook service until the test ends.
func (r *rig) serve(name string, hooks ...schema.Hook) {
	client, err := subscribers.Connect(subscribers.Options{URL: r.AdminURL})
	require.NoError(r.t, err)
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(r.t, client.Serve(r.t.Context(), name, hooks...)) })
	r.t.Cleanup(func() { serving.Wait(); client.Close() })
	<-client.Ready(name)
}

// records returns the journal's records of agents.
func (r *rig) records() []*schema.Record {
	return slices.DeleteFunc(r.Records(), func(record *schema.Record) bool { return record.Agent == schema.RouterName })
}

// trail returns "event decision" for each record.
func (r *rig) trail() (trail []string) {
	for _, record := range r.records() {
		trail = append(trail, string(record.Name)+" "+string(record.Decision))
	}
	return trail
}

// pending waits until exactly n approvals wait.
func (r *rig) pending(n int) (list []api.PendingApproval) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		var err error
		list, err = api.ListApprovals.Call(r.t.Context(), r.admin, api.None{})
		return err == nil && len(list) == n
	}, patience, poll)
	return list
}

func (r *rig) answer(id string, approve bool) {
	_, err := api.AnswerApproval.Call(r.t.Context(), r.admin, api.ApprovalAnswer{ID: id, Approve: approve})
	require.NoError(r.t, err)
}

// says returns an in-process hook with a fixed verdict.
func says[P schema.Payload](name string, verdict schema.Verdict) agentsdk.Hook {
	return agentsdk.Hook{Name: name, On: schema.On(func(context.Context, *schema.Event, P) (schema.Verdict, error) { return verdict, nil })}
}

type order struct {
	ID     int64 `json:"id"`
	Amount int   `json:"amount"`
}

// ledger is a tool that remembers its calls.
type ledger struct {
	calls []order
	then  func(ctx context.Context) error
}

func (l *ledger) refund(ctx context.Context, o order) (string, error) {
	l.calls = append(l.calls, o)
	if l.then != nil {
		return "done", l.then(ctx)
	}
	return "done", nil
}

// only asserts that err is an E, and none of the other two errors that say
// whether a tool ran.
func only[E error](t *testing.T, err error) E {
	t.Helper()
	var want E
	require.ErrorAs(t, err, &want)
	matches := 0
	for _, target := range []any{new(*agentsdk.DeniedError), new(*agentsdk.WithheldError), new(*agentsdk.UnreachableError)} {
		if errors.As(err, target) {
			matches++
		}
	}
	assert.LessOrEqual(t, matches, 1, err)
	return want
}
