package node_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// observedIn waits until a file observer has written the record with that id, and returns all that it wrote.
func observedIn(t *testing.T, r *nodetest.Router, file, id string) (records []*schema.Record) {
	t.Helper()
	var text []byte
	require.Eventually(t, func() bool {
		text, _ = os.ReadFile(filepath.Join(filepath.Dir(r.Config), file))
		return strings.Contains(string(text), id) && strings.HasSuffix(string(text), "\n")
	}, nodetest.Patience, 10*time.Millisecond, "%s in %s", id, file)
	for line := range strings.Lines(string(text)) {
		record, err := schema.ParseRecord([]byte(line))
		require.NoError(t, err)
		records = append(records, record)
	}
	return records
}

func TestConfigObserversFilterRetryAndOutliveARestart(t *testing.T) {
	t.Setenv("OBSERVER_SECRET", "whsec_"+strings.Repeat("c2Vj", 8))
	var posts atomic.Int32
	posted := make(chan []byte, 8)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if posts.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		posted <- body
	}))
	defer hook.Close()
	r := nodetest.Start(t, fmt.Sprintf(`
hooks:
  - {name: no-drop, events: [tool.before], tools: [drop], rule: {decision: deny}}
observers:
  - {name: denials, when: 'data.outcome.decision == "deny"', file: {path: denials.jsonl}}
  - {name: big, events: [tool.before], tools: [refund], when: data.arguments.amount > 500, file: {path: big.jsonl}}
  - {name: releases, events: [agent.publish], http: {url: %q, secretEnv: OBSERVER_SECRET}}
`, hook.URL))
	call := func(data schema.JSON) string {
		e := nodetest.Event(schema.EventToolBefore, data)
		r.Emit("shop", e)
		return e.ID
	}
	call(`{"toolName":"refund","arguments":{"amount":5}}`)
	call(`{"toolName":"refund","arguments":{}}`)
	assert.Len(t, observedIn(t, r, "big.jsonl", call(`{"toolName":"refund","arguments":{"amount":950}}`)), 1)
	letters, err := api.ListDeadLetters.Call(t.Context(), r.Admin(), api.DeadLetterQuery{Observer: "big"})
	require.NoError(t, err)
	require.Len(t, letters, 1)
	assert.Contains(t, letters[0].Error, "amount")

	r.Emit("shop", nodetest.Event(schema.EventAgentPublish, `{"agentName":"teller"}`))
	assert.Contains(t, string(<-posted), "teller")

	observedIn(t, r, "denials.jsonl", call(`{"toolName":"drop"}`))
	r.Restart()
	assert.Len(t, observedIn(t, r, "denials.jsonl", call(`{"toolName":"drop"}`)), 2)
	assert.Empty(t, posted)
}

func TestConfigObserversMissNothingOfARevision(t *testing.T) {
	const steady = "hooks: []\nobservers:\n  - {name: steady, events: [tool.before], file: {path: steady.jsonl}}\n"
	r := nodetest.Start(t, steady+`
  - {name: refiltered, events: [run.start], file: {path: refiltered.jsonl}}
  - {name: rewhened, events: [tool.before], when: tool.name == "none", file: {path: rewhened.jsonl}}`)
	agent := r.Agent()
	call := func() string {
		e := nodetest.Event(schema.EventToolBefore, `{"toolName":"look"}`)
		_, err := nodetest.Send(t.Context(), agent, "shop", e)
		assert.NoError(t, err)
		return e.ID
	}
	early := call()
	observedIn(t, r, "steady.jsonl", early)
	var enough atomic.Bool
	var load sync.WaitGroup
	load.Go(func() {
		for !enough.Load() {
			call()
		}
	})
	published, err := api.PublishConfig.Call(t.Context(), r.Admin(), api.Publication{Change: api.Change{TakeOver: true}, Draft: api.Draft{File: r.Config, Text: steady + `
  - {name: refiltered, events: [tool.before], file: {path: refiltered.jsonl}}
  - {name: rewhened, events: [tool.before], when: tool.name == "look", file: {path: rewhened.jsonl}}
  - {name: added, events: [tool.before], file: {path: added.jsonl}}`}})
	for range 20 {
		call()
	}
	enough.Store(true)
	load.Wait()
	require.NoError(t, err)
	last := call()

	all := r.Records("tool.before")
	assert.Equal(t, len(all), len(observedIn(t, r, "steady.jsonl", last)), "an unchanged observer repeats nothing")
	for _, file := range []string{"refiltered.jsonl", "rewhened.jsonl", "added.jsonl"} {
		written := observedIn(t, r, file, last)
		for _, record := range all {
			ruling, err := record.Ruling()
			require.NoError(t, err)
			if ruling.Revision == published.Number {
				assert.True(t, slices.ContainsFunc(written, func(w *schema.Record) bool { return w.ID == record.ID }), "%s lacks record %d", file, record.Sequence)
			}
		}
		if file == "added.jsonl" {
			assert.NotEqual(t, early, written[0].ID)
		}
	}
}
