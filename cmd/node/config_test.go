package node_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

func TestEveryRecordCitesARevisionThatTheJournalHasAnnounced(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "")
	admin, agent, done := r.Admin(), r.Agent(), make(chan struct{})
	var load sync.WaitGroup
	for range 4 {
		load.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					_, err := nodetest.Send(t.Context(), agent, "shop", nodetest.Event(schema.EventRunStart, "{}"))
					assert.NoError(t, err)
				}
			}
		})
	}
	const revisions = 10
	for i := 1; i <= revisions; i++ {
		text := fmt.Sprintf("hooks: [{name: h, events: run.start, rule: {decision: deny, reason: %d}}]", i)
		_, err := api.PublishConfig.Call(t.Context(), admin, api.Publication{Draft: api.Draft{Text: text}})
		assert.NoError(t, err)
	}
	close(done)
	load.Wait()
	r.Restart()
	assert.Equal(t, fmt.Sprint(revisions), r.Emit("shop", nodetest.Event(schema.EventRunStart, "{}")).Reason)

	var announced uint64
	for _, record := range r.Records("config.changed", "run.start") {
		if record.Name == schema.EventConfigChanged {
			announced++
			require.Equal(t, fmt.Sprint(announced), record.Data.Get("revision").Text())
			continue
		}
		ruling, err := record.Ruling()
		require.NoError(t, err)
		require.LessOrEqual(t, ruling.Revision, announced)
		if ruling.Revision > 0 {
			require.Equal(t, fmt.Sprint(ruling.Revision), ruling.Reason)
		}
	}
	assert.EqualValues(t, revisions, announced)
}

func TestSelfProtectionIsOnUnlessTurnedOff(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"hooks: []": config.SelfProtectionHook, "selfProtection: false": ""} {
		r := nodetest.Start(t, text)
		for _, path := range []string{r.Config, filepath.Join(r.DataDir, "admin.url")} {
			data := `{"toolName":"Write","arguments":{"file_path":` + schema.Text(path) + `}}`
			assert.Equal(t, want, r.Emit("claude", nodetest.Event(schema.EventToolBefore, data)).Hook, path)
		}
	}
}

func TestAStoredCommandNeedsTheFlagAtEveryStart(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "", func(o *node.Options) { o.AllowCommands = true })
	program, err := os.Executable()
	require.NoError(t, err)
	text := "hooks: [{name: h, events: run.start, command: {run: [" + string(schema.Text(program)) + "]}}]"
	_, err = api.PublishConfig.Call(t.Context(), r.Admin(), api.Publication{Draft: api.Draft{Text: text}})
	require.NoError(t, err)
	r.Stop()

	options := r.Options
	options.AllowCommands = false
	_, err = node.Start(t.Context(), options)
	assert.ErrorContains(t, err, "--allow-commands")
}
