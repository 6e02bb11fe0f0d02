package node_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers"
)

const agentsSpan = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

func traceparent(trace, span []byte) string { return fmt.Sprintf("00-%x-%x-01", trace, span) }

// collectSpans points routers at an OTLP receiver. Stop them before reading the spans.
func collectSpans(t *testing.T) (byName map[string]*otlp.Span) {
	var mu sync.Mutex
	byName = map[string]*otlp.Span{}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var export collector.ExportTraceServiceRequest
		assert.NoError(t, proto.Unmarshal(sure(io.ReadAll(r.Body)), &export))
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					byName[span.Name] = span
				}
			}
		}
	}))
	t.Cleanup(receiver.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", receiver.URL)
	return byName
}

// tracedCall sends one event past every kind of hook and observer, and returns the traceparent that each was given.
func tracedCall(t *testing.T, parent string) (seen map[string]string) {
	told := make(chan [2]string, 8)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		told <- [2]string{r.URL.Query().Get("as"), r.Header.Get("Traceparent")}
		fmt.Fprint(w, "{}")
	}))
	defer web.Close()
	r := nodetest.Start(t, fmt.Sprintf(`
hooks:
  - {name: rule, events: [tool.before], rule: {}}
  - {name: absent, events: [tool.before], service: nobody, onFailure: skip}
  - {name: service, events: [tool.before], service: guard, timeout: 20s}
  - {name: web, events: [tool.before], http: {url: "%[1]s?as=hook+web"}, timeout: 20s}
  - {name: script, events: [tool.before], command: {run: [sh, -c, 'printf %%s "$TRACEPARENT" >seen']}, timeout: 20s}
observers:
  - {name: web, events: [tool.before], http: {url: "%[1]s?as=observe+web"}}`, web.URL))
	stopService := subscribe(t, r, "guard", func(ctx context.Context, c *subscribers.Client) error {
		return c.Serve(ctx, "guard", schema.On(func(_ context.Context, e *schema.Event, _ schema.ToolBefore) (schema.Verdict, error) {
			told <- [2]string{"hook service", e.Traceparent}
			return schema.Verdict{Reason: "zebra"}, nil
		}))
	})
	stopObserver := subscribe(t, r, "own", func(ctx context.Context, c *subscribers.Client) error {
		return c.Observe(ctx, subscribers.Observer{Name: "own"}, subscribers.On(func(_ context.Context, r *schema.Record, _ schema.ToolBefore) error {
			told <- [2]string{"record", r.Traceparent}
			return nil
		}))
	})
	e := nodetest.Event(schema.EventToolBefore, `{"toolName":"zebra"}`)
	e.Traceparent = parent
	outcome := r.Emit("shop", e)
	require.Equal(t, schema.Allow, outcome.Decision, outcome.Reason)
	seen = map[string]string{"hook script": string(sure(os.ReadFile(filepath.Join(filepath.Dir(r.Config), "seen"))))}
	for len(seen) < 5 {
		select {
		case one := <-told:
			seen[one[0]] = one[1]
		case <-time.After(nodetest.Patience):
			require.FailNow(t, "not everyone was called", seen)
		}
	}
	stopService()
	stopObserver()
	r.Stop()
	return seen
}

func TestTracesContinueTheAgentsThroughHooksAndObservers(t *testing.T) {
	spans := collectSpans(t)
	seen := tracedCall(t, agentsSpan)
	answer := spans["answer tool.before"]
	require.NotNil(t, answer)
	for name, span := range spans {
		parent := traceparent(answer.TraceId, answer.SpanId)
		if span == answer || name == "observe web" {
			parent = agentsSpan
		}
		assert.Equal(t, parent, traceparent(span.TraceId, span.ParentSpanId), name)
		assert.NotContains(t, span.String(), "zebra", "spans hold no content")
	}
	for _, name := range []string{"hook service", "hook web", "hook script", "observe web"} {
		assert.Equal(t, traceparent(spans[name].GetTraceId(), spans[name].GetSpanId()), seen[name], name)
	}
	assert.Equal(t, agentsSpan, seen["record"])
	assert.Contains(t, spans, "hook rule")
	assert.Equal(t, "hook_unavailable", spans["hook absent"].GetStatus().GetMessage())
}

func TestATraceThatTheAgentDoesNotSampleSendsNoSpans(t *testing.T) {
	spans := collectSpans(t)
	seen := tracedCall(t, strings.TrimSuffix(agentsSpan, "1")+"0")
	assert.Empty(t, spans)
	assert.Regexp(t, "^"+agentsSpan[:36]+".*-00$", seen["hook web"])
}

func TestABadTraceparentStartsANewTrace(t *testing.T) {
	spans := collectSpans(t)
	tracedCall(t, "nonsense")
	require.Contains(t, spans, "answer tool.before")
	assert.Empty(t, spans["answer tool.before"].ParentSpanId)
}

func TestWithTracingOffHooksGetTheAgentsTraceparent(t *testing.T) {
	spans := collectSpans(t)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc")
	assert.Equal(t, agentsSpan, tracedCall(t, agentsSpan)["hook service"])
	assert.Empty(t, spans)
}
