package webhook_test

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers"
	"github.com/hookweir/hookweir/subscribers/webhook"
)

const privatePath = "/private-path?k=private-query"

var (
	secret = "whsec" + "_" + base64.StdEncoding.EncodeToString([]byte("twenty-four bytes or so."))
	event  = &schema.Event{ID: "e.1", Source: "/shop", Name: schema.EventToolBefore, Agent: "shop", Data: `{"toolName":"refund"}`}
)

func record(sequence uint64) *schema.Record {
	return &schema.Record{Event: *event, Sequence: sequence, Decision: schema.Allow, Received: time.Unix(1_800_000_000, 0)}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + privatePath
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

type request struct {
	header http.Header
	body   []byte
}

func capture(t *testing.T) (url string, requests chan request) {
	requests = make(chan request, 8)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- request{r.Header, body}
		_, _ = io.WriteString(w, `{"decision":"deny","reason":"No."}`)
	}), requests
}

func call(ctx context.Context, t *testing.T, url, secret string) (schema.Verdict, error) {
	t.Helper()
	hook, err := webhook.Hook(url, secret)
	require.NoError(t, err)
	return hook(ctx, event)
}

func TestAHookPostsASignedCloudEvent(t *testing.T) {
	url, requests := capture(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	verdict, err := call(ctx, t, strings.Replace(url, "://", "://ann:pw@", 1), secret+"\n")
	require.NoError(t, err)
	assert.Equal(t, schema.Deny.Because("No."), verdict)

	got := <-requests
	receiver, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	require.NoError(t, receiver.Verify(got.body, got.header))
	require.Error(t, receiver.Verify(append(got.body, ' '), got.header))
	assert.NotContains(t, got.header.Get("webhook-id"), ".")
	assert.Equal(t, "Basic "+base64.StdEncoding.EncodeToString([]byte("ann:pw")), got.header.Get("Authorization"))

	var ce cloudevent.Event
	require.NoError(t, ce.UnmarshalJSON(got.body))
	require.NoError(t, ce.Validate())
	assert.Equal(t, "application/cloudevents+json", got.header.Get("Content-Type"))
	assert.Equal(t, "hookweir.tool.before.v1", ce.Type())
	assert.Equal(t, "shop", ce.Extensions()["agent"])
	assert.InDelta(t, 30_000, ce.Extensions()["timeoutms"], 30_000)
}

func TestPlainSecrets(t *testing.T) {
	url, requests := capture(t)
	for _, plain := range []string{"not base64!", "alsoValidBase64x"} {
		_, err := call(t.Context(), t, url, plain)
		require.NoError(t, err)
		got := <-requests
		raw, _ := standardwebhooks.NewWebhookRaw([]byte(plain))
		require.NoError(t, raw.Verify(got.body, got.header))
		if decoded, err := standardwebhooks.NewWebhook(plain); err == nil {
			require.NoError(t, decoded.Verify(got.body, got.header))
		}
	}
	_, err := call(t.Context(), t, url, "")
	require.NoError(t, err)
	assert.NotContains(t, (<-requests).header, "Webhook-Signature")
}

func TestBadSettingsAreRefusedWithoutRepeatingThem(t *testing.T) {
	for _, c := range [][2]string{
		{"localhost/private", ""}, {"ftp://localhost/private", ""}, {"http://localhost/private%zz", ""}, {"http:///private", ""},
		{"http://localhost", "whsec" + "_private!"}, {"http://localhost", " \n"},
	} {
		_, hookErr := webhook.Hook(c[0], c[1])
		_, observerErr := webhook.Observer(c[0], c[1])
		require.Error(t, hookErr, c)
		assert.Equal(t, hookErr, observerErr)
		assert.NotContains(t, hookErr.Error(), "private")
	}
}

func TestFaults(t *testing.T) {
	elsewhere, redirected := capture(t)
	raw := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
				_, _ = io.WriteString(conn, text)
				conn.Close()
			}
		}
	}
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat(" ", 1<<16))
		}
	}
	untrusted := httptest.NewTLSServer(answer(200, "{}"))
	defer untrusted.Close()
	for name, c := range map[string]struct {
		url  string
		want schema.Code
	}{
		"accepted":   {serve(t, answer(202, "{}")), schema.CodeHookFailed},
		"error":      {serve(t, answer(500, "private")), schema.CodeHookFailed},
		"redirect":   {serve(t, answer(307, "{}", "Location", elsewhere)), schema.CodeHookFailed},
		"empty":      {serve(t, answer(200, "")), schema.CodeInvalidVerdict},
		"no content": {serve(t, answer(204, "")), schema.CodeInvalidVerdict},
		"not JSON":   {serve(t, answer(200, "ok")), schema.CodeInvalidVerdict},
		"endless":    {serve(t, endless), schema.CodeInvalidVerdict},
		"cut short":  {serve(t, raw("HTTP/1.1 200 OK\r\nContent-Length: 40\r\n\r\n{}")), schema.CodeHookFailed},
		"echo":       {serve(t, raw("POST "+privatePath+" HTTP/1.1\r\n\r\n")), schema.CodeHookFailed},
		"untrusted":  {untrusted.URL + privatePath, schema.CodeHookUnavailable},
		"not TLS":    {strings.Replace(elsewhere, "http:", "https:", 1), schema.CodeHookUnavailable},
	} {
		_, err := call(t.Context(), t, c.url, secret)
		require.Error(t, err, name)
		assert.Equal(t, c.want, schema.FaultOf(err).Code, "%s: %v", name, err)
		assert.NotContains(t, err.Error(), "private", name)
	}
	assert.Empty(t, redirected)
}

func TestAStoppedEndpointIsUnavailable(t *testing.T) {
	server := httptest.NewServer(answer(200, "{}"))
	server.Close()
	_, err := call(t.Context(), t, server.URL+privatePath, "")
	require.Error(t, err)
	assert.Equal(t, schema.CodeHookUnavailable, schema.FaultOf(err).Code)
	assert.NotContains(t, err.Error(), "private")
}

func TestAStalledReplyTimesOut(t *testing.T) {
	for _, started := range []bool{false, true} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if started {
				_, _ = io.WriteString(w, "{}")
				_ = http.NewResponseController(w).Flush()
			}
			<-r.Context().Done()
		})
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := call(ctx, t, url, "")
		cancel()
		require.Error(t, err)
		assert.Equal(t, schema.CodeHookTimeout, schema.FaultOf(err).Code)
	}
}

func TestConnectionsAreKept(t *testing.T) {
	const callers, rounds = 32, 5
	var connections atomic.Int32
	var arrived sync.WaitGroup
	var release atomic.Pointer[chan struct{}]
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		<-*release.Load()
		_, _ = io.WriteString(w, "{}")
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	hook, err := webhook.Hook(server.URL, secret)
	require.NoError(t, err)
	for range rounds {
		gate := make(chan struct{})
		release.Store(&gate)
		arrived.Add(callers)
		var calls sync.WaitGroup
		for range callers {
			calls.Go(func() {
				_, err := hook(t.Context(), event)
				assert.NoError(t, err)
			})
		}
		arrived.Wait()
		close(gate)
		calls.Wait()
	}
	assert.Less(t, int(connections.Load()), 2*callers)
}

func TestAKeptConnectionThatWasClosedDeniesNothing(t *testing.T) {
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, "{}")
	})
	for range 2 {
		_, err := call(t.Context(), t, url, secret)
		require.NoError(t, err)
	}
	assert.EqualValues(t, 3, requests.Load())
}

func TestARecordKeepsItsMessageID(t *testing.T) {
	url, requests := capture(t)
	observe, err := webhook.Observer(url, secret)
	require.NoError(t, err)
	receiver, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	var ids []string
	for _, sequence := range []uint64{1, 1, 2} {
		require.NoError(t, observe(t.Context(), record(sequence)))
		got := <-requests
		require.NoError(t, receiver.Verify(got.body, got.header))
		assert.Equal(t, record(sequence).Encode(), got.body)
		ids = append(ids, got.header.Get("webhook-id"))
	}
	assert.Regexp(t, `^\w+$`, ids[0])
	assert.Equal(t, ids[0], ids[1])
	assert.NotEqual(t, ids[0], ids[2])
}

func TestObserversFollowTheEndpointsAdvice(t *testing.T) {
	inAnHour := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	for _, c := range []struct {
		status     int
		retryAfter string
		after      time.Duration
		never      bool
	}{
		{status: 202}, {status: 204}, {status: 301}, {status: 401}, {status: 500},
		{status: 429, retryAfter: "120", after: 2 * time.Minute},
		{status: 503, retryAfter: inAnHour, after: time.Hour},
		{status: 429, retryAfter: "soon", after: 5 * time.Second},
		{status: 410, never: true}, {status: 413, never: true},
	} {
		observe, err := webhook.Observer(serve(t, answer(c.status, "", "Retry-After", c.retryAfter)), "")
		require.NoError(t, err)
		err = observe(t.Context(), record(1))
		assert.Equal(t, c.status >= 300, err != nil, c)
		advice, ok := errors.AsType[*subscribers.RetryError](err)
		if !ok {
			advice = new(subscribers.RetryError)
		}
		assert.Equal(t, c.never, advice.Never, c)
		assert.InDelta(t, c.after, advice.After, float64(c.after/10), c)
	}
}
