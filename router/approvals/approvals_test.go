package approvals_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const policy = `hooks:
- {name: brief, events: [tool.before], tools: [brief], rule: {decision: ask, reason: Sure}, approval: {expires: 200ms}}
- {name: finance, events: [tool.before], tools: [refund], rule: {decision: ask, reason: Sure}, approval: {approvers: [finance-*]}}
- {name: anyone, events: [tool.before], rule: {decision: ask, reason: Sure}}
`

func call(tool string, arguments schema.JSON) *schema.Event {
	return nodetest.Event(schema.EventToolBefore, schema.JSON("{}").With("toolName", schema.Text(tool)).With("arguments", arguments))
}

func wait(t *testing.T, r *nodetest.Router, id string) api.Resolution {
	t.Helper()
	resolution, err := api.WaitApproval.Call(t.Context(), r.Agent(), api.ApprovalWait{ID: id, WaitMs: 25_000})
	require.NoError(t, err)
	return resolution
}

func TestAnApprovalIsBoundToItsEvent(t *testing.T) {
	r := nodetest.Start(t, policy)
	e := call("x", `{"n":1}`)
	first := r.Emit("shop", e).Approval
	assert.Equal(t, first, r.Emit("shop", e).Approval, "a retry")

	changed := *e
	changed.Data = e.Data.With("arguments", `{"n":2}`)
	assert.NotEqual(t, first.ID, r.Emit("shop", &changed).Approval.ID, "the same id with other arguments")
	assert.NotEqual(t, first.ID, r.Emit("shop", call("x", `{"n":1}`)).Approval.ID, "an identical call")

	_, err := api.WaitApproval.Call(t.Context(), r.Admin(), api.ApprovalWait{ID: first.ID})
	assert.ErrorContains(t, err, "is not that of key admin")
}

func TestTheFirstAnswerWinsAndOutlivesARestart(t *testing.T) {
	r := nodetest.Start(t, policy)
	e := call("x", `{}`)
	e.Session = "s-1"
	id := r.Emit("shop", e).Approval.ID
	r.Restart()

	admin := r.Admin()
	var won atomic.Int32
	var approvers sync.WaitGroup
	for i := range 8 {
		approvers.Go(func() {
			if _, err := api.AnswerApproval.Call(t.Context(), admin, api.ApprovalAnswer{ID: id, Approve: i%2 == 0}); err == nil {
				won.Add(1)
			} else {
				assert.Equal(t, api.Conflict, api.ErrorOf(err).Status)
			}
		})
	}
	approvers.Wait()
	assert.EqualValues(t, 1, won.Load())

	r.Restart()
	resolved := r.Records("approval.resolved")
	require.Len(t, resolved, 1)
	assert.Equal(t, wait(t, r, id).Decision, resolved[0].Decision)
	assert.Equal(t, []string{"shop", "s-1", e.ID, id}, []string{resolved[0].Agent, resolved[0].Session, resolved[0].Cause, resolved[0].Data.Get("approvalId").Text()})
}

func TestTheAskingKeyCannotAnswer(t *testing.T) {
	r := nodetest.Start(t, policy)
	admin := r.Admin()
	outcome, err := nodetest.Send(t.Context(), admin, "shop", call("x", `{}`))
	require.NoError(t, err)
	for _, conn := range []api.Transport{admin, r.Agent()} {
		_, err = api.AnswerApproval.Call(t.Context(), conn, api.ApprovalAnswer{ID: outcome.Approval.ID, Approve: true})
		require.Error(t, err)
		assert.Equal(t, api.Forbidden, api.ErrorOf(err).Status)
	}
}

func TestExpiryDenies(t *testing.T) {
	r := nodetest.Start(t, policy)
	id := r.Emit("shop", call("brief", `{}`)).Approval.ID
	resolution := wait(t, r, id)
	assert.Equal(t, "deny expiry", string(resolution.Decision)+" "+resolution.Via)
	_, err := api.AnswerApproval.Call(t.Context(), r.Admin(), api.ApprovalAnswer{ID: id, Approve: true})
	assert.ErrorContains(t, err, "expired")
}

func TestAnAgentsOwnPromptDoesNotStandInForNamedApprovers(t *testing.T) {
	r := nodetest.Start(t, policy)
	for tool, opens := range map[string]bool{"x": false, "refund": true} {
		e := call(tool, `{}`)
		e.OwnPrompt = true
		outcome := r.Emit("shop", e)
		assert.Equal(t, schema.Ask, outcome.Decision)
		assert.Equal(t, opens, outcome.Approval != nil)
	}
}

func TestAnAnswerLeftUnrecordedIsFinished(t *testing.T) {
	r := nodetest.Start(t, policy)
	id := r.Emit("shop", call("x", `{}`)).Approval.ID

	// What a router leaves if it dies just after storing an answer.
	js, err := jetstream.New(r.Admin().Conn)
	require.NoError(t, err)
	bucket, err := js.KeyValue(t.Context(), "HOOKS_APPROVALS")
	require.NoError(t, err)
	stored, err := bucket.Get(t.Context(), id)
	require.NoError(t, err)
	_, err = bucket.Put(t.Context(), id, []byte(schema.JSON(stored.Value()).With("answer", `{"decision":"approve","by":"finance-1"}`)))
	require.NoError(t, err)

	assert.Equal(t, "finance-1", wait(t, r, id).By)
	assert.Len(t, r.Records("approval.resolved"), 1)
}

func TestTheExactArgumentsAreKeptOnlyUntilTheAnswer(t *testing.T) {
	r := nodetest.Start(t, policy)
	token := "ghp_" + strings.Repeat("aB3dE6", 6)
	onDisk := func() (found bool) {
		require.NoError(t, filepath.WalkDir(r.DataDir, func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path)
			found = found || strings.Contains(string(content), token)
			return nil
		}))
		return found
	}
	arguments := schema.JSON(`{"command":"deploy ` + token + `"}`)
	id := r.Emit("shop", call("x", arguments)).Approval.ID
	r.Emit("shop", call("x", `{"another":"waits"}`))

	list, err := api.ListApprovals.Call(t.Context(), r.Admin(), api.None{})
	require.NoError(t, err)
	require.Len(t, list, 2)
	assert.Equal(t, arguments, list[0].Arguments)
	assert.True(t, onDisk())

	_, err = api.WithdrawApproval.Call(t.Context(), r.Agent(), api.ApprovalRef{ID: id})
	require.NoError(t, err)
	assert.Equal(t, schema.Deny, wait(t, r, id).Decision)
	assert.False(t, onDisk())
}
