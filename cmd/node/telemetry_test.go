package node_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers"
)

func monitored(o *node.Options) { o.Monitor = "127.0.0.1:0" }

func fetch(t require.TestingT, url, secret string) (status int, body string) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

// scrape returns hookweir's own series, without their prefix.
func scrape(t require.TestingT, r *nodetest.Router) map[string]float64 {
	_, page := fetch(t, r.MonitorURL()+"/metrics", "")
	series := map[string]float64{}
	for _, line := range regexp.MustCompile(`(?m)^hookweir_(.*) (\S+)$`).FindAllStringSubmatch(page, -1) {
		series[line[1]] = sure(strconv.ParseFloat(line[2], 64))
	}
	return series
}

func awaitMetrics(t *testing.T, r *nodetest.Router, want map[string]float64) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		series := scrape(c, r)
		for name, value := range want {
			if got, exported := series[name]; !exported || got != value {
				c.Errorf("%s is %v (exported: %v), not %v", name, got, exported, value)
			}
		}
	}, nodetest.Patience, 50*time.Millisecond)
}

func awaitReadiness(t *testing.T, r *nodetest.Router, want int, text string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		status, body := fetch(c, r.MonitorURL()+"/readyz", "")
		assert.Equal(c, want, status)
		assert.Regexp(c, text, body)
	}, 2*nodetest.Patience, 50*time.Millisecond)
}

func callTool(r *nodetest.Router, tool string) schema.Outcome {
	return r.Emit("shop", nodetest.Event(schema.EventToolBefore, schema.JSON(`{"toolName":"`+tool+`"}`)))
}

// subscribe runs a service or an observer until stop is called or the test ends.
func subscribe(t *testing.T, r *nodetest.Router, name string, run func(context.Context, *subscribers.Client) error) (stop func()) {
	t.Helper()
	client, err := subscribers.Connect(subscribers.Options{URL: r.AdminURL})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, client) }()
	select {
	case <-client.Ready(name):
	case err := <-ended:
		require.FailNow(t, name+" ended", err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-ended)
		client.Close()
	})
	t.Cleanup(stop)
	return stop
}

func TestMetricsCountWhatHappened(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, `
hooks:
  - {name: no-drop, events: [tool.before], tools: [drop], rule: {decision: deny}}
  - {name: refunds, events: [tool.before], tools: [refund], rule: {decision: ask}}
  - {name: absent, events: [tool.before], tools: [look], service: nobody, onFailure: skip}`, monitored)
	callTool(r, "drop")
	callTool(r, "drop")
	callTool(r, "look")
	callTool(r, "")
	approval := callTool(r, "refund").Approval
	awaitMetrics(t, r, map[string]float64{
		`outcomes_total{code="",decision="deny",event="tool.before",reported="false"}`:              2,
		`outcomes_total{code="",decision="allow",event="tool.before",reported="false"}`:             1,
		`outcomes_total{code="invalid_event",decision="deny",event="tool.before",reported="false"}`: 1,

		`answer_duration_seconds_count{event="tool.before"}`:         5,
		`hook_duration_seconds_count{hook="no-drop"}`:                2,
		`hook_verdicts_total{decision="ask",hook="refunds"}`:         1,
		`hook_failures_total{code="hook_unavailable",hook="absent"}`: 1,

		"approvals_open": 1, "relay_lag_records": 0, "checkpoint_lag_records": 0, "journal_write_failures_total": 0, "config_revision": 1, "ready": 1,
	})
	series := scrape(t, r)
	assert.GreaterOrEqual(t, series["journal_records_total"], 5.0)
	for _, name := range []string{"journal_bytes_total", "journal_write_duration_seconds_sum", "disk_free_bytes", "stored_bytes"} {
		assert.Positive(t, series[name], name)
	}
	assert.Greater(t, series["disk_size_bytes"], series["disk_free_bytes"])

	_, err := api.AnswerApproval.Call(t.Context(), r.Admin(), api.ApprovalAnswer{ID: approval.ID, Approve: true})
	require.NoError(t, err)
	awaitMetrics(t, r, map[string]float64{"approvals_open": 0})

	require.NoError(t, os.WriteFile(r.Config, []byte("hooks: []"), 0o600))
	awaitMetrics(t, r, map[string]float64{"config_revision": 2, "config_file_refused": 0})
	assert.NotContains(t, fmt.Sprint(scrape(t, r)), `hook="no-drop"`, "a hook's series end with it")
	require.NoError(t, os.WriteFile(r.Config, []byte("hoks: []"), 0o600))
	awaitMetrics(t, r, map[string]float64{"config_revision": 2, "config_file_refused": 1})
}

func TestMetricsShowAnObserverFallBehindAndCatchUp(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "hooks: []", monitored)
	observe := func(ctx context.Context, c *subscribers.Client) error {
		return c.Observe(ctx, subscribers.Observer{Name: "siem", Events: []schema.Name{schema.EventToolBefore}, Handle: func(_ context.Context, r *schema.Record) error {
			if r.Tool() == "poison" {
				return subscribers.Permanent(assert.AnError)
			}
			return nil
		}})
	}
	subscribe(t, r, "siem", observe)()
	for _, tool := range []string{"look", "poison", "look"} {
		callTool(r, tool)
	}
	awaitMetrics(t, r, map[string]float64{`observer_lag_records{observer="siem"}`: 3})
	subscribe(t, r, "siem", observe)
	awaitMetrics(t, r, map[string]float64{
		`observer_lag_records{observer="siem"}`: 0, `observer_dead_letters{observer="siem"}`: 1, `observer_active{observer="siem"}`: 1,
	})
}

func TestMetricsShowTheRelayFallBehind(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "hooks: []", monitored)
	awaitMetrics(t, r, map[string]float64{"relay_lag_records": 0})
	js := sure(jetstream.New(r.Admin().Conn))
	settings := sure(js.Stream(t.Context(), schema.FeedStream)).CachedInfo().Config
	settings.MaxMsgSize = 1
	sure(js.UpdateStream(t.Context(), settings))
	callTool(r, "look")
	callTool(r, "look")
	awaitMetrics(t, r, map[string]float64{"relay_lag_records": 2, "ready": 1})
}

func TestMetricsTellAQuotaFromOverload(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "hooks: []", monitored, func(o *node.Options) { o.QuotaMebibytes = 1 })
	assert.Equal(t, schema.CodeOverloaded, callTool(r, strings.Repeat("x", 2<<20)).Code)
	awaitMetrics(t, r, map[string]float64{`quota_refusals_total{quota="bytes"}`: 1, `quota_refusals_total{quota="events"}`: 0})
}

func TestNoCallerCanAddSeries(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "hooks: [{name: all, events: [tool.before], rule: {}}]", monitored)
	round := func(word string) []string {
		conn := nodetest.Dial(t, r.Key(word, api.RoleAgent))
		for _, e := range []*schema.Event{
			nodetest.Event("custom."+schema.Name(word), `{}`),
			nodetest.Event("no."+schema.Name(word), `{}`),
			nodetest.Event(schema.EventToolBefore, schema.JSON(fmt.Sprintf(`{"toolName":%[1]q,"reported":{"steps":[{"hook":%[1]q,"decision":"allow"}]}}`, word))),
			nodetest.Event(schema.EventToolBefore, schema.JSON(fmt.Sprintf(
				`{"toolName":%[1]q,"reported":{"decision":"deny","hook":%[1]q,"code":%[1]q,"steps":[{"hook":%[1]q,"decision":"deny","code":%[1]q}]}}`, word))),
		} {
			e.Session = word
			sure(nodetest.Send(t.Context(), conn, word, e))
		}
		return slices.Sorted(maps.Keys(scrape(t, r)))
	}
	first := round("zebra")
	assert.Equal(t, first, round("yak"))
	assert.NotContains(t, strings.Join(first, "\n"), "zebra")
	assert.Contains(t, first, `outcomes_total{code="other",decision="deny",event="tool.before",reported="true"}`)
}

func TestEveryMetricIsWellNamedAndDocumented(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "hooks: [{name: all, events: [tool.before], rule: {}}]\nobservers: [{name: log, file: {path: log}}]",
		monitored, securedBy(nodetest.WriteCertificate(t, t.TempDir(), "127.0.0.1")))
	callTool(r, "look")
	awaitMetrics(t, r, map[string]float64{`observer_dead_letters{observer="log"}`: 0})
	_, page := fetch(t, r.MonitorURL()+"/metrics", "")
	assert.Empty(t, sure(promlint.New(strings.NewReader(page)).Lint()))
	names := func(pattern, text string) (all []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			all = append(all, match[1])
		}
		return all
	}
	manual := string(sure(os.ReadFile("../../docs/telemetry.md")))
	assert.ElementsMatch(t, names(`# TYPE (hookweir_\w+)`, page), names("(?m)^\\| `(hookweir_\\w+)`", manual))
}

func TestOnlyMetricsNeedAKeyOnTheMainListener(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "hooks: []")
	for _, c := range []struct {
		path, secret string
		want         int
	}{
		{"/healthz", "", http.StatusOK},
		{"/readyz", "", http.StatusOK},
		{"/metrics", "", http.StatusUnauthorized},
		{"/metrics", r.IssueKey("shop", api.RoleAgent).Secret, http.StatusForbidden},
		{"/metrics", r.IssueKey("prometheus", api.RoleAuditor).Secret, http.StatusOK},
	} {
		status, _ := fetch(t, r.HTTPURL+c.path, c.secret)
		assert.Equal(t, c.want, status, c.path)
	}
}

func TestNotReadyWhileTheJournalTakesNoWrites(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*jetstream.StreamConfig){
		"sealed":        func(c *jetstream.StreamConfig) { c.Sealed = true },
		"not listening": func(c *jetstream.StreamConfig) { c.Subjects = []string{"elsewhere"} },
	} {
		t.Run(name, func(t *testing.T) {
			r := nodetest.Start(t, "hooks: []", monitored)
			before := r.Journal.Tip()
			awaitReadiness(t, r, http.StatusOK, "^ready")
			assert.Equal(t, before, r.Journal.Tip(), "a probe records nothing")

			js := sure(jetstream.New(r.Admin().Conn))
			settings := sure(js.Stream(t.Context(), schema.JournalStream)).CachedInfo().Config
			spoil(&settings)
			sure(js.UpdateStream(t.Context(), settings))
			status, _ := fetch(t, r.MonitorURL()+"/readyz", "")
			assert.Equal(t, http.StatusServiceUnavailable, status, "before any event has failed")
			status, _ = fetch(t, r.MonitorURL()+"/healthz", "")
			assert.Equal(t, http.StatusOK, status)
		})
	}
}

func TestNotReadyWhileDraining(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "hooks: [{name: slow, events: [tool.before], service: slow, timeout: 25s}]", monitored)
	called, release := make(chan struct{}), make(chan struct{})
	subscribe(t, r, "slow", func(ctx context.Context, c *subscribers.Client) error {
		return c.Serve(ctx, "slow", schema.On(func(context.Context, *schema.Event, schema.ToolBefore) (schema.Verdict, error) {
			close(called)
			<-release
			return schema.Verdict{}, nil
		}))
	})
	var work sync.WaitGroup
	defer work.Wait()
	defer close(release)
	work.Go(func() { assert.Equal(t, schema.Allow, callTool(r, "look").Decision) })
	<-called
	work.Go(r.Stop)
	awaitReadiness(t, r, http.StatusServiceUnavailable, "draining")
}

func TestReadinessFollowsTheClustersQuorum(t *testing.T) {
	cluster := nodetest.StartCluster(t)
	r := nodetest.Start(t, "hooks: []", monitored, cluster.Join)
	awaitReadiness(t, r, http.StatusOK, "^ready")
	leader := cluster.Leader(schema.JournalStream)
	followers := slices.DeleteFunc(slices.Clone(cluster.Nodes), func(n *nodetest.NATS) bool { return n == leader })
	for _, n := range followers {
		n.Kill()
	}
	awaitReadiness(t, r, http.StatusServiceUnavailable, "replicas are up|no leader")
	for _, n := range followers {
		n.Start()
	}
	awaitReadiness(t, r, http.StatusOK, "^ready")
	assert.Equal(t, schema.Allow, callTool(r, "look").Decision)
}
