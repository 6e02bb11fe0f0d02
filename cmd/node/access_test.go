package node_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

const guardedByService = `
hooks:
  - name: guard
    events: [prompt.submit]
    service: my-service
    timeout: 20s
`

func TestAccessOnTheEmbeddedServer(t *testing.T) {
	t.Parallel()
	testAccess(t, nodetest.Start(t, guardedByService))
}

// testAccess holds for every router that admits its own clients. Each role has
// a key called my-ROLE.
func testAccess(t *testing.T, r *nodetest.Router) {
	keys := map[api.Role]*bus.Conn{}
	for _, role := range api.Roles {
		keys[role] = nodetest.Dial(t, r.Key("my-"+string(role), role))
	}
	t.Run("strangers", func(t *testing.T) { testStrangers(t, r) })
	t.Run("subjects", func(t *testing.T) { testSubjects(t, keys) })
	t.Run("verbs", func(t *testing.T) { testVerbs(t, keys) })
	t.Run("agent names", func(t *testing.T) { testAgentNames(t, r) })
	t.Run("service", func(t *testing.T) { testService(t, keys) })
	t.Run("observer", func(t *testing.T) { testObserver(t, keys) })
	t.Run("reply subjects", func(t *testing.T) { testReplySubjects(t, r, keys) })
	t.Run("rotation", func(t *testing.T) { testRotation(t, r) })
	t.Run("revocation", func(t *testing.T) { testRevocation(t, r) })
}

func eventually(t *testing.T, holds func() bool, what string) {
	t.Helper()
	require.Eventually(t, holds, nodetest.Patience, 10*time.Millisecond, what)
}

func admitted(url string) error {
	nc, err := nats.Connect(url, nats.NoReconnect(), nats.Timeout(nodetest.Patience))
	nc.Close()
	return err
}

func testStrangers(t *testing.T, r *nodetest.Router) {
	key := r.IssueKey("known", api.RoleAgent)
	first, _, _ := strings.Cut(key.URL, ",")
	_, host, _ := strings.Cut(first, "@")
	require.NoError(t, admitted("nats://known:"+key.Secret+"@"+host))
	for _, user := range []string{"", "known:wrong@", "known:" + key.Secret + "x@", "admin:" + key.Secret + "@", "hookweir:" + key.Secret + "@", key.Secret + "@"} {
		assert.ErrorIs(t, admitted("nats://"+user+host), nats.ErrAuthorization)
	}
}

// refused reports whether NATS has just refused the connection that subject.
func refused(t *testing.T, conn *bus.Conn, action, subject string) bool {
	t.Helper()
	require.NoError(t, conn.FlushTimeout(nodetest.Patience))
	err := conn.LastError()
	return errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), action+" to "+strconv.Quote(subject))
}

func testSubjects(t *testing.T, keys map[api.Role]*bus.Conn) {
	type roles = []api.Role
	agent, service, observer := roles{api.RoleAgent}, roles{api.RoleService}, roles{api.RoleObserver}
	// SELF is the key's own name. An admin may use every subject.
	for _, family := range []struct {
		subject            string
		publish, subscribe roles
	}{
		{subject: "hooks.agent.SELF.shop.session.end", publish: agent},
		{subject: "hooks.agent.other.shop.session.end"},
		{subject: "hooks.api.SELF.whoami", publish: api.Roles},
		{subject: "hooks.api.admin.keys.list"},
		{subject: "hooks.service.SELF", subscribe: service},
		{subject: "hooks.service.other"},
		{subject: "hooks.feed.shop.tool.before"},
		{subject: "hooks.journal"},
		{subject: "hooks.stored"},
		{subject: "hooks.keys.SELF"},
		{subject: "hooks.rekeyed.SELF"},
		{subject: "_INBOX.SELF.x", subscribe: api.Roles},
		{subject: "_INBOX.other.x"},
		{subject: "_INBOX.hookweir.x"},
		{subject: "$KV.HOOKS_STATE.x"},
		{subject: "$JS.API.STREAM.INFO.HOOKS_JOURNAL"},
		{subject: "$JS.API.STREAM.UPDATE.HOOKS_JOURNAL"},
		{subject: "$JS.API.DIRECT.GET.HOOKS_JOURNAL"},
		{subject: "$JS.API.CONSUMER.CREATE.HOOKS.SELF"},
		{subject: "$JS.API.CONSUMER.MSG.NEXT.HOOKS.SELF"},
		{subject: "JS.hookweir.API.CONSUMER.MSG.NEXT.HOOKS.SELF", publish: observer},
		{subject: "JS.hookweir.API.CONSUMER.INFO.HOOKS.SELF", publish: observer},
		{subject: "JS.hookweir.API.CONSUMER.MSG.NEXT.HOOKS.other"},
		{subject: "JS.hookweir.API.CONSUMER.DELETE.HOOKS.SELF"},
		{subject: "JS.hookweir.API.CONSUMER.RESET.HOOKS.SELF"},
		{subject: "$JS.ACK.HOOKS.SELF.1.1.1.1.0", publish: observer},
		{subject: "$JS.ACK._.hash.HOOKS.SELF.1.1.1.1.0", publish: observer},
		{subject: "$JS.ACK.HOOKS.other.1.1.1.1.0"},
		{subject: "$JS.ACK.HOOKS.other.HOOKS.SELF.1.1.0"},
		{subject: "$JS.ACK._.SELF.HOOKS.other.1.1.1.1.0"},
		{subject: "$SYS.REQ.SERVER.x.KICK"},
		{subject: "$SYS.REQ.ACCOUNT.PING.CONNZ"},
		{subject: "hooks.>"},
		{subject: "_INBOX.>"},
	} {
		for role, conn := range keys {
			subject := strings.ReplaceAll(family.subject, "SELF", conn.Key)
			caller := api.Caller{Role: role}
			// The header keeps the admin's message out of any stream.
			require.NoError(t, conn.PublishMsg(&nats.Msg{Subject: subject, Header: nats.Header{jetstream.ExpectedStreamHeader: {"none"}}}))
			assert.Equal(t, caller.Has(family.publish...), !refused(t, conn, "Publish", subject), "%s publishes on %s", role, subject)

			sub, err := conn.SubscribeSync(subject)
			require.NoError(t, err)
			assert.Equal(t, caller.Has(family.subscribe...), !refused(t, conn, "Subscription", subject), "%s subscribes to %s", role, subject)
			require.NoError(t, sub.Unsubscribe())
		}
	}
}

func testVerbs(t *testing.T, keys map[api.Role]*bus.Conn) {
	for verb, roles := range map[string][]api.Role{
		"whoami": api.Roles, "approvals.wait": {api.RoleAgent}, "inputs": {api.RoleAgent, api.RoleAuditor},
		"approvals.list": {api.RoleApprover}, "approvals.answer": {api.RoleApprover},
		"records.read": {api.RoleAuditor}, "hooks.list": {api.RoleAuditor},
		"observers.register": {api.RoleObserver}, "observers.list": {api.RoleAuditor}, "observers.remove": nil,
		"keys.create": nil, "keys.list": nil, "keys.rotate": nil, "keys.revoke": nil, "config.publish": nil,
	} {
		for role, conn := range keys {
			// A body that no verb can read gets past the role, and changes nothing.
			_, err := conn.Call(t.Context(), verb, []byte("[]"))
			want := api.Forbidden
			if (api.Caller{Role: role}).Has(roles...) {
				want = api.Invalid
			}
			require.Error(t, err)
			assert.Equal(t, want, api.ErrorOf(err).Status, "%s asks for %s: %v", role, verb, err)
		}
	}
}

func send(t *testing.T, conn *bus.Conn, agent string) schema.Outcome {
	t.Helper()
	outcome, err := nodetest.Send(t.Context(), conn, agent, nodetest.Event(schema.EventSessionStart, "{}"))
	require.NoError(t, err)
	return outcome
}

func testAgentNames(t *testing.T, r *nodetest.Router) {
	own, banks := nodetest.Dial(t, r.Key("shop", api.RoleAgent)), nodetest.Dial(t, r.Key("banks", api.RoleAgent, "bank-*"))
	assert.Equal(t, schema.Allow, send(t, own, "shop").Decision)
	assert.Equal(t, schema.CodeForbidden, send(t, own, "bank-1").Code)
	assert.Equal(t, schema.Allow, send(t, banks, "bank-1").Decision)
	assert.Equal(t, schema.CodeForbidden, send(t, banks, "banks").Code)

	var seen []string
	for _, record := range r.Records("session.start") {
		seen = append(seen, record.Caller+" as "+record.Agent)
	}
	assert.Equal(t, []string{"shop as shop", "banks as bank-1"}, seen)
}

func testService(t *testing.T, keys map[api.Role]*bus.Conn) {
	service, inboxes := keys[api.RoleService], make(chan string, 1)
	sub, err := service.Subscribe(schema.ServiceSubject(service.Key), func(msg *nats.Msg) {
		assert.NoError(t, msg.Respond([]byte(`{"decision":"deny","reason":"says the service"}`)))
		select {
		case inboxes <- msg.Reply:
		default:
		}
	})
	require.NoError(t, err)
	defer sub.Unsubscribe() //nolint:errcheck // the connection is open
	eventually(t, func() bool {
		outcome, err := nodetest.Send(t.Context(), keys[api.RoleAgent], "my-agent", nodetest.Event(schema.EventPromptSubmit, `{"prompt":"hi"}`))
		return err == nil && outcome.Reason == "says the service"
	}, "the service decides")

	// It answers once, and cannot answer a neighbouring request meant for another service.
	inbox := <-inboxes
	for _, subject := range []string{inbox, inbox + "1"} {
		require.NoError(t, service.Publish(subject, []byte("{}")))
		assert.True(t, refused(t, service, "Publish", subject))
	}
}

func testObserver(t *testing.T, keys map[api.Role]*bus.Conn) {
	observer := keys[api.RoleObserver]
	_, err := api.RegisterObserver.Call(t.Context(), observer, api.Registration{Name: "other"})
	assert.Equal(t, api.Forbidden, api.ErrorOf(err).Status)
	attachment, err := api.RegisterObserver.Call(t.Context(), observer, api.Registration{Name: observer.Key})
	require.NoError(t, err)

	js, err := jetstream.NewWithAPIPrefix(observer.Conn, attachment.Prefix)
	require.NoError(t, err)
	consumer, err := js.Consumer(t.Context(), schema.FeedStream, observer.Key)
	require.NoError(t, err)
	batch, err := consumer.Fetch(3)
	require.NoError(t, err)
	for msg := range batch.Messages() {
		_, err := schema.ParseRecord(msg.Data())
		require.NoError(t, err)
		require.NoError(t, msg.DoubleAck(t.Context()))
	}
	info, err := consumer.Info(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 3, info.AckFloor.Consumer)
}

// NATS does not check where a request asks to be answered, or traced.
func testReplySubjects(t *testing.T, r *nodetest.Router, keys map[api.Role]*bus.Conn) {
	targets := []string{
		"hooks.journal", "hooks.feed.x.tool.before", "hooks.keys.x", "$KV.HOOKS_STATE.x", "hooks.service.x",
		"hooks.agent.admin.x.session.end", "_INBOX.admin.x", "_INBOX.hookweir.x", "_INBOX.my-agent-2.x", "_INBOX.x",
	}
	admin := r.Admin()
	heard := make(chan *nats.Msg, 4096)
	for _, target := range targets {
		_, err := admin.ChanSubscribe(target, heard)
		require.NoError(t, err)
	}
	send(t, admin, "x") // its round trip lets the subscriptions spread
	before := len(r.Records("custom.steer"))

	for role, conn := range keys {
		if role == api.RoleAdmin {
			continue
		}
		for _, target := range targets {
			for subject, body := range map[string][]byte{
				schema.AgentSubject(conn.Key, conn.Key, "custom.steer"):     nodetest.Event("custom.steer", "{}").Encode(),
				schema.APISubject(conn.Key, "whoami"):                       []byte("{}"),
				api.ObserverPrefix + ".CONSUMER.MSG.NEXT.HOOKS." + conn.Key: []byte(`{"batch":1,"no_wait":true}`),
				api.ObserverPrefix + ".CONSUMER.INFO.HOOKS." + conn.Key:     nil,
				"$JS.ACK.HOOKS." + conn.Key + ".1.1.1.1.0":                  []byte("+NXT"),
			} {
				require.NoError(t, conn.PublishRequest(subject, target, body))
				require.NoError(t, conn.PublishMsg(&nats.Msg{Subject: subject, Data: body, Header: nats.Header{"Nats-Trace-Dest": {target}, "Nats-Trace-Only": {"true"}}}))
			}
		}
		_, err := api.WhoAmI.Call(t.Context(), conn, api.None{})
		require.NoError(t, err)
	}
	r.AwaitRecords(before+len(targets), "custom.steer") // the agent's events were judged all the same

	require.NoError(t, admin.Publish("_INBOX.x", []byte("last")))
	for msg := range heard {
		if string(msg.Data) == "last" {
			break
		}
		assert.NotEmpty(t, msg.Header.Get("Hookweir-Count"), "a message was steered to %s: %s", msg.Subject, msg.Data)
	}
}

func rotate(t *testing.T, r *nodetest.Router, name string, overlap time.Duration) api.IssuedKey {
	t.Helper()
	key, err := api.RotateKey.Call(t.Context(), r.Admin(), api.Rotation{Name: name, OverlapMs: new(overlap.Milliseconds())})
	require.NoError(t, err)
	return key
}

func hold(t *testing.T, url string) *nats.Conn {
	t.Helper()
	nc, err := nats.Connect(url, nats.NoReconnect(), nats.Timeout(nodetest.Patience))
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	return nc
}

// awaitRefusal allows for a router that hears of a change a moment after another.
func awaitRefusal(t *testing.T, url string) {
	t.Helper()
	eventually(t, func() bool { return errors.Is(admitted(url), nats.ErrAuthorization) }, "an ended secret is refused")
}

func testRotation(t *testing.T, r *nodetest.Router) {
	first := r.Key("rolling", api.RoleAgent)
	withFirst := hold(t, first)
	second := rotate(t, r, "rolling", time.Hour)
	assert.WithinDuration(t, time.Now().Add(time.Hour), second.OverlapEnds, time.Minute)
	withSecond := hold(t, second.URL)
	assert.Equal(t, schema.Allow, send(t, nodetest.Dial(t, first), "rolling").Decision, "the old secret works during the overlap")
	require.NoError(t, withFirst.Flush())

	// A shorter overlap holds for every older secret, and ends their connections alone.
	third := rotate(t, r, "rolling", 700*time.Millisecond)
	withThird := hold(t, third.URL)
	eventually(t, func() bool { return withFirst.IsClosed() && withSecond.IsClosed() }, "the old secrets' connections are cut")
	awaitRefusal(t, first)
	assert.NoError(t, withThird.Flush())
}

func testRevocation(t *testing.T, r *nodetest.Router) {
	admin, bystander := r.Admin(), hold(t, r.AgentURL)
	for _, role := range api.Roles {
		name := "doomed-" + string(role)
		url := r.Key(name, role)
		conn := hold(t, url)
		_, err := api.RevokeKey.Call(t.Context(), admin, api.KeyRef{Name: name})
		require.NoError(t, err)
		eventually(t, conn.IsClosed, "the connection of "+name+" is cut")
		awaitRefusal(t, url)

		assert.NoError(t, admitted(r.Key(name, api.RoleAuditor)), "the name may be used again")
		awaitRefusal(t, url)
	}
	assert.NoError(t, bystander.Flush())
}

func TestKeysOutliveARestartAndLeaveNoSecret(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "")
	old, gone := r.IssueKey("kept", api.RoleAgent), r.IssueKey("gone", api.RoleAuditor)
	fresh := rotate(t, r, "kept", time.Hour)
	_, err := api.RevokeKey.Call(t.Context(), r.Admin(), api.KeyRef{Name: "gone"})
	require.NoError(t, err)

	r.Restart()
	assert.NoError(t, admitted(old.URL))
	assert.NoError(t, admitted(fresh.URL))
	assert.ErrorIs(t, admitted(gone.URL), nats.ErrAuthorization)

	var changes []string
	for _, record := range r.Records("key.changed") {
		var change schema.KeyChanged
		require.NoError(t, record.Data.Decode(&change))
		changes = append(changes, strings.Join([]string{change.By, change.Action, change.Role, change.Name}, " "))
	}
	assert.Equal(t, []string{"admin created agent kept", "admin created auditor gone", "admin rotated agent kept", "admin revoked auditor gone"}, changes)

	r.Stop()
	require.NoError(t, filepath.WalkDir(r.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		leaked := slices.ContainsFunc([]string{old.Secret, fresh.Secret, gone.Secret}, func(secret string) bool { return strings.Contains(string(content), secret) })
		assert.False(t, leaked, path)
		return err
	}))
}

func TestBadKeyRequestsNameTheirCause(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "")
	admin := nodetest.Dial(t, r.Key("ops", api.RoleAdmin))
	for _, c := range []struct{ verb, request, cause string }{
		{"keys.create", `{"key":"hookweir","role":"agent"}`, "the router's own"},
		{"keys.create", `{"key":"a.b","role":"agent"}`, "letters, digits"},
		{"keys.create", `{"key":"*","role":"agent"}`, "letters, digits"},
		{"keys.create", `{"key":"admin","role":"admin"}`, "local keys"},
		{"keys.create", `{"key":"ops","role":"agent"}`, "exists"},
		{"keys.create", `{"key":"a","role":"root"}`, "not one of"},
		{"keys.create", `{"key":"a","role":"auditor","agents":["x"]}`, "only a key of the role agent"},
		{"keys.create", `{"key":"a","role":"agent","agents":["x y"]}`, "no agent can match"},
		{"keys.rotate", `{"name":"nobody"}`, "no key nobody"},
		{"keys.rotate", `{"name":"ops","overlapMs":-1}`, "between"},
		{"keys.rotate", `{"name":"ops","overlapMs":0}`, "hear its new secret"},
		{"keys.revoke", `{"name":"ops"}`, "another admin key"},
		{"keys.revoke", `{"name":"agent"}`, "delete its URL file"},
	} {
		_, err := admin.Call(t.Context(), c.verb, []byte(c.request))
		assert.ErrorContains(t, err, c.cause, c.request)
	}
}
