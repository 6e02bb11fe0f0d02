package httpapi_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/httpapi"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const config = `
hooks:
  - {name: no-rm, events: [tool.before], when: 'shell.runs(tool.command, "rm")', rule: {decision: deny, reason: No removing.}}
  - {name: dry, events: [tool.before], tools: [deploy], rule: {patch: {dryRun: true}}}
  - {name: refunds, events: [tool.before], tools: [refund], rule: {decision: ask, reason: A refund.}, approval: {approvers: [boss]}}
  - {name: own-prompt, events: [tool.before], tools: [push], rule: {decision: ask, reason: A push.}}
  - {name: again, events: [run.end], rule: {decision: continue, reason: Run the tests.}, maxContinuations: 2}
  - {name: mask, events: [prompt.submit, tool.error], redact: {detect: [email]}}
  - {name: customer, events: [run.start], agents: [bank], scope: top, inputs: {customerId: trusted}, rule: {decision: allow}}
`

// client is one key's view of a router.
type client struct {
	t           *testing.T
	url, secret string
}

func start(t *testing.T) (*nodetest.Router, client) {
	t.Parallel()
	r := nodetest.Start(t, config)
	return r, as(t, r, "shop", api.RoleAgent, "shop", "bank")
}

func as(t *testing.T, r *nodetest.Router, name string, role api.Role, agents ...string) client {
	return client{t, r.HTTPURL, r.IssueKey(name, role, agents...).Secret}
}

func (c client) do(method, path string, body io.Reader, header ...string) (int, schema.JSON) {
	c.t.Helper()
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, body)
	require.NoError(c.t, err)
	if c.secret != "" {
		req.Header.Set("Authorization", "Bearer "+c.secret)
	}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(c.t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(c.t, err)
	assert.Equal(c.t, resp.StatusCode == http.StatusUnauthorized, resp.Header.Get("WWW-Authenticate") != "")
	return resp.StatusCode, schema.JSON(text)
}

func (c client) post(path, body string, header ...string) (int, schema.JSON) {
	c.t.Helper()
	return c.do(http.MethodPost, path, strings.NewReader(body), header...)
}

// outcome posts an event of the agent shop, which must be answered with 200.
func (c client) outcome(body string, header ...string) schema.JSON {
	c.t.Helper()
	status, reply := c.post("/v1/agents/shop/events", body, header...)
	require.Equal(c.t, http.StatusOK, status, reply)
	var ce cloudevents.Event
	require.NoError(c.t, ce.UnmarshalJSON([]byte(reply)))
	require.NoError(c.t, ce.Validate())
	return reply.Get("data")
}

func toolCall(name, arguments string) string {
	return string(nodetest.Event(schema.EventToolBefore, schema.JSON(`{"toolName":"`+name+`","arguments":`+arguments+`}`)).Encode())
}

func TestEventsInBothModesAreJudgedAndRecorded(t *testing.T) {
	r, shop := start(t)
	assert.JSONEq(t, `{"decision":"allow"}`, string(shop.outcome("\ufeff"+toolCall("Bash", `{"command":"ls"}`))))
	assert.JSONEq(t, `{"decision":"deny","hook":"no-rm","reason":"No removing."}`, string(shop.outcome(toolCall("Bash", `{"command":"rm x"}`))))
	binary := shop.outcome(`{"toolName":"deploy","arguments":{"build":12345678901234567890}}`, "Content-Type", "application/json",
		"ce-specversion", "1.0", "ce-id", "b-1", "ce-source", "/shop", "ce-type", "hookweir.tool.before.v1", "ce-sessionid", "s%201")
	assert.Equal(t, schema.JSON(`{"build":12345678901234567890,"dryRun":true}`), binary.Get("value"))

	records := r.Records("tool.before")
	require.Len(t, records, 3)
	assert.Equal(t, []string{"shop", "shop", "b-1", "s 1"}, []string{records[2].Caller, records[2].Agent, records[2].ID, records[2].Session})
}

func TestBadInputIsADenyOnRecord(t *testing.T) {
	r, shop := start(t)
	huge := toolCall("Write", `{"text":"`+strings.Repeat("x", 2*schema.MaxEventSize)+`"}`)
	bodies := map[string]schema.Code{"": schema.CodeInvalidEvent, "{": schema.CodeInvalidEvent, toolCall("", "{}"): schema.CodeInvalidEvent, huge: schema.CodeTooLarge}
	for body, code := range bodies {
		for _, reader := range []io.Reader{strings.NewReader(body), io.MultiReader(strings.NewReader(body))} { // with a length, and chunked
			status, reply := shop.do(http.MethodPost, "/v1/agents/shop/events", reader)
			assert.Equal(t, http.StatusOK, status)
			assert.Equal(t, []string{"deny", string(code)}, []string{reply.Get("data").Get("decision").Text(), reply.Get("data").Get("code").Text()})
		}
	}
	assert.Len(t, r.Records("event.refused"), 2*len(bodies))
}

func TestAnEventOfTheLargestSizeIsTaken(t *testing.T) {
	_, shop := start(t)
	event := toolCall("note", "{}")
	event += strings.Repeat(" ", schema.MaxEventSize-len(event))
	for range 17 { // more than a key's budget, which must come back each time
		_, reply := shop.do(http.MethodPost, "/v1/agents/shop/events", io.MultiReader(strings.NewReader(event[:64<<10])))
		require.Equal(t, "allow", reply.Get("data").Get("decision").Text())
	}
	assert.Equal(t, "allow", shop.outcome(event).Get("decision").Text())
	assert.Equal(t, "too_large", shop.outcome(event+" ").Get("code").Text())
}

func TestKeys(t *testing.T) {
	r, shop := start(t)
	revoked := as(t, r, "old", api.RoleAgent, "shop")
	_, err := api.RevokeKey.Call(t.Context(), r.Admin(), api.KeyRef{Name: "old"})
	require.NoError(t, err)
	for name, c := range map[string]struct {
		client
		agent  string
		status int
	}{
		"no key":        {client{t, r.HTTPURL, ""}, "shop", 401},
		"a wrong key":   {client{t, r.HTTPURL, "wrong"}, "shop", 401},
		"a revoked key": {revoked, "shop", 401},
		"another agent": {shop, "payroll", 403},
		"the router":    {as(t, r, "root", api.RoleAdmin), "hookweir", 403},
		"another role":  {as(t, r, "reader", api.RoleAuditor), "reader", 403},
	} {
		status, reply := c.post("/v1/agents/"+c.agent+"/events", toolCall("note", "{}"))
		assert.Equal(t, c.status, status, name)
		assert.Equal(t, "deny", reply.Get("data").Get("decision").Text(), name)
	}
	assert.Empty(t, r.Records("tool.before"))
}

func TestRolesMeanTheSameAsOnNATS(t *testing.T) {
	r, _ := start(t)
	for _, role := range api.Roles {
		key := r.IssueKey("a-"+string(role), role)
		conn := nodetest.Dial(t, key.URL)
		for _, verb := range []string{"whoami", "approvals.list", "config.get", "keys.list", "observers.list", "no.such.verb"} {
			status, reply := client{t, r.HTTPURL, key.Secret}.post("/v1/"+verb, "")
			want, err := conn.Call(t.Context(), verb, []byte("{}"))
			if err != nil {
				assert.Equal(t, int(api.ErrorOf(err).Status), status, "%s %s", role, verb)
				assert.Equal(t, err.Error(), reply.Get("error").Text())
			} else {
				assert.Equal(t, http.StatusOK, status, "%s %s", role, verb)
				assert.Equal(t, string(want), string(reply))
			}
		}
	}
	status, _ := client{t, r.HTTPURL, ""}.post("/v1/whoami", "")
	assert.Equal(t, http.StatusUnauthorized, status)
}

func TestInputs(t *testing.T) {
	_, shop := start(t)
	_, needs := shop.do(http.MethodGet, "/v1/agents/bank/inputs", nil)
	assert.JSONEq(t, `{"customerId":"trusted"}`, string(needs))
	_, needs = shop.do(http.MethodGet, "/v1/agents/bank/inputs?subAgent=helper", nil)
	assert.JSONEq(t, `{}`, string(needs))
	status, _ := shop.do(http.MethodGet, "/v1/agents/payroll/inputs", nil)
	assert.Equal(t, http.StatusForbidden, status)
}

func TestApprovals(t *testing.T) {
	r, shop := start(t)
	boss := as(t, r, "boss", api.RoleApprover)
	ask := func() string { return shop.outcome(toolCall("refund", "{}")).Get("approval").Get("id").Text() }
	state := func(id, wait string) string {
		_, reply := shop.do(http.MethodGet, "/v1/approvals/"+id+"?waitMs="+wait, nil)
		return reply.Get("decision").Text() + reply.Get("error").Text()
	}
	id := ask()
	assert.Equal(t, "ask", state(id, "1"))
	assert.Contains(t, state(id, "soon"), "waitMs must be")
	status, _ := as(t, r, "other", api.RoleAgent).do(http.MethodGet, "/v1/approvals/"+id, nil)
	assert.Equal(t, http.StatusForbidden, status)
	status, _ = boss.post("/v1/approvals.answer", `{"id":"`+id+`","approve":true}`)
	require.Equal(t, http.StatusOK, status)
	assert.Equal(t, "approve", state(id, "25000"))

	id = ask()
	status, _ = shop.do(http.MethodDelete, "/v1/approvals/"+id, nil)
	require.Equal(t, http.StatusOK, status)
	assert.Equal(t, "deny", state(id, "25000"))
}

// impatient serves the router to any secret, with little time for a body.
func impatient(t *testing.T, r *nodetest.Router, patience time.Duration) *httptest.Server {
	var own verbs.Mux
	verbs.Handle(&own, api.Verb[api.None, bool]{Name: "outlast", Roles: api.Roles}, func(ctx context.Context, _ api.Caller, _ api.None) (bool, error) {
		time.Sleep(2 * patience)
		return ctx.Err() == nil, nil
	})
	a := httpapi.New(r.Router, &own, func(secret string) (api.Caller, bool) {
		return api.Caller{Key: secret, Role: api.RoleAgent}, secret != ""
	})
	a.Patience = patience
	var mux http.ServeMux
	for pattern, handle := range a.Routes() {
		mux.Handle(pattern, handle)
	}
	server := httptest.NewServer(&mux)
	t.Cleanup(server.Close)
	return server
}

// stall sends the beginning of a body, and no more.
func stall(t *testing.T, server *httptest.Server, path, secret string, length int, begun string) net.Conn {
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(nodetest.Patience)))
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", path, secret, length, begun)
	require.NoError(t, err)
	return conn
}

func TestASlowSenderIsDenied(t *testing.T) {
	r, _ := start(t)
	server := impatient(t, r, 100*time.Millisecond)
	for _, c := range []struct{ path, secret, want string }{
		{"/v1/agents/shop/events", "shop", "did not arrive within"},
		{"/v1/agents/shop/events", "", "the key is missing"},
		{"/v1/agents/shop/claude", "shop", `"permissionDecision":"deny"`},
	} {
		resp, err := http.ReadResponse(bufio.NewReader(stall(t, server, c.path, c.secret, 100, "{")), nil)
		require.NoError(t, err)
		text, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		assert.Contains(t, string(text), c.want)
	}
}

func TestTheTimeForABodyDoesNotLimitAWait(t *testing.T) {
	r, _ := start(t)
	shop := client{t, impatient(t, r, 500*time.Millisecond).URL, "shop"}
	for _, body := range []io.Reader{nil, strings.NewReader("{}"), io.MultiReader(strings.NewReader("{}"))} {
		_, alive := shop.do(http.MethodPost, "/v1/outlast", body)
		assert.EqualValues(t, "true", alive)
	}
}

func TestOneKeyCannotHoldAllTheMemory(t *testing.T) {
	r, _ := start(t)
	server := impatient(t, r, nodetest.Patience)
	large := toolCall("note", `{"text":"`+strings.Repeat("x", 5<<20)+`"}`)
	hog := client{t, server.URL, "hog"}
	for range 16 {
		stall(t, server, "/v1/agents/shop/events", "hog", schema.MaxEventSize, large[:64<<10])
	}
	for deadline := time.Now().Add(nodetest.Patience); hog.outcome(large).Get("code").Text() != "overloaded"; {
		require.True(t, time.Now().Before(deadline), "the key was never refused")
		stall(t, server, "/v1/agents/shop/events", "hog", schema.MaxEventSize, large[:64<<10])
	}
	assert.Equal(t, "allow", client{t, server.URL, "other"}.outcome(large).Get("decision").Text())
}
