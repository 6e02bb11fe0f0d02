package backup_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/backup"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

const rules = `
hooks:
  - {name: no-drop, events: [tool.before], tools: [drop], rule: {decision: deny}}
  - {name: refunds, events: [tool.before], tools: [refund], rule: {decision: ask}}`

func call(tool string) *schema.Event {
	return nodetest.Event(schema.EventToolBefore, schema.JSON(fmt.Sprintf(`{"toolName":%q}`, tool)))
}

func save(t *testing.T, r *nodetest.Router) string {
	var file bytes.Buffer
	_, err := backup.Write(t.Context(), &file, r.Admin(), nil)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "backup.zip")
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

func restore(t *testing.T, path string, options node.Options) error {
	saved, err := backup.Open(path)
	require.NoError(t, err)
	defer saved.Close()
	return node.Restore(t.Context(), options, saved, nil)
}

func restored(t *testing.T, path string, adjust ...func(*node.Options)) *nodetest.Router {
	return nodetest.Start(t, "", append(adjust, func(o *node.Options) { require.NoError(t, restore(t, path, *o)) })...)
}

// trust returns the router's key and a checkpoint of all that it holds.
func trust(t *testing.T, r *nodetest.Router) proof.Options {
	checkpoint, state, err := proof.Latest(t.Context(), r.Admin())
	require.NoError(t, err)
	return proof.Options{Keys: state.Keys, Checkpoints: []proof.Checkpoint{checkpoint}}
}

func sound(t *testing.T, r *nodetest.Router, options proof.Options) proof.Report {
	report, err := proof.Verify(t.Context(), r.Admin(), options)
	require.NoError(t, err)
	require.True(t, report.Sound, report.Problems)
	return report
}

// observe runs an observer until it has handled the call of a tool, and returns the tools that it saw.
func observe(t *testing.T, r *nodetest.Router, last string) (tools []string) {
	client, err := subscribers.Connect(subscribers.Options{URL: r.AdminURL})
	require.NoError(t, err)
	defer client.Close()
	ctx, stop := context.WithTimeout(t.Context(), nodetest.Patience)
	defer stop()
	var emitter sync.WaitGroup
	defer emitter.Wait()
	emitter.Go(func() {
		select {
		case <-client.Ready("watcher"):
			_, err := nodetest.Send(t.Context(), r.Agent(), "shop", call(last))
			assert.NoError(t, err)
		case <-ctx.Done():
		}
	})
	require.NoError(t, client.Observe(ctx, subscribers.Observer{Name: "watcher"}, subscribers.On(func(_ context.Context, _ *schema.Record, data schema.ToolBefore) error {
		if tools = append(tools, data.ToolName); data.ToolName == last {
			stop()
		}
		return nil
	})))
	return tools
}

func TestARestoredRouterGoesOn(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, rules)
	r.Emit("shop", call("pruned"))
	_, err := api.PruneJournal.Call(t.Context(), r.Admin(), api.Prune{Before: time.Now()})
	require.NoError(t, err)
	require.Equal(t, []string{"seen"}, observe(t, r, "seen"))
	between := time.Now()
	refund := call("refund")
	require.Equal(t, schema.Ask, r.Emit("shop", refund).Decision)
	r.Emit("shop", call("unseen"))
	key := r.IssueKey("eve", api.RoleAuditor)
	options, records := trust(t, r), r.Records()
	path := save(t, r)

	check := func(t *testing.T, again *nodetest.Router) {
		assert.EqualValues(t, 2, sound(t, again, options).Pruned)
		assert.Equal(t, records, again.Records())
		at, err := again.Journal.SeekTime(t.Context(), between)
		require.NoError(t, err)
		assert.EqualValues(t, 5, at.Record, "the times of storing are kept")
		assert.Equal(t, []string{"refund", "unseen", "new"}, observe(t, again, "new"))
		assert.Equal(t, schema.Deny, again.Emit("shop", call("drop")).Decision)

		address, err := url.Parse(strings.Split(again.AdminURL, ",")[0])
		require.NoError(t, err)
		address.User = url.UserPassword("eve", key.Secret)
		caller, err := api.WhoAmI.Call(t.Context(), nodetest.Dial(t, address.String()), api.None{})
		require.NoError(t, err)
		assert.Equal(t, api.RoleAuditor, caller.Role)

		waiting, err := api.ListApprovals.Call(t.Context(), again.Admin(), api.None{})
		require.NoError(t, err)
		assert.Empty(t, waiting)
		assert.Equal(t, schema.Ask, again.Emit("shop", refund).Decision, "a retry asks afresh")
		sound(t, again, options)
	}
	t.Run("in a data directory", func(t *testing.T) {
		again := restored(t, path)
		check(t, again)
		assert.ErrorContains(t, restore(t, path, again.Options), "not empty")
	})
	t.Run("on a cluster", func(t *testing.T) {
		cluster := nodetest.StartCluster(t)
		again := restored(t, path, cluster.Join)
		check(t, again)
		js, err := jetstream.New(again.Admin().Conn)
		require.NoError(t, err)
		journal, err := js.Stream(t.Context(), schema.JournalStream)
		require.NoError(t, err)
		assert.Equal(t, 3, journal.CachedInfo().Config.Replicas)
		assert.ErrorContains(t, restore(t, path, again.Options), "already has a journal")

		sound(t, nodetest.Start(t, "", cluster.Join), options)
		sound(t, restored(t, save(t, again)), options)
	})
}

func TestABackupUnderLoad(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, rules)
	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	for range 4 {
		conn := r.Agent()
		load.Go(func() {
			for ctx.Err() == nil {
				_, _ = nodetest.Send(ctx, conn, "shop", call(schema.NewID()))
			}
		})
	}
	_, err := r.Journal.Wait(t.Context(), 1500) // more than one chunk
	require.NoError(t, err)
	options, path := trust(t, r), save(t, r)
	stop()
	load.Wait()

	again := restored(t, path)
	sound(t, again, options)
	sound(t, r, trust(t, again)) // what the copy signs is a state that the original was in
}

func TestTheFile(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, rules)
	r.Emit("shop", call("refund"))
	path := save(t, r)
	saved, err := backup.Open(path)
	require.NoError(t, err)
	require.NoError(t, saved.Close())
	var names []string
	for _, s := range saved.Streams {
		names = append(names, s.Name)
	}
	for _, name := range []string{"HOOKS", "HOOKS_ARGUMENTS", "KV_HOOKS_APPROVALS", "KV_HOOKS_LEASES"} {
		assert.NotContains(t, names, name)
	}
	assert.Equal(t, "HOOKS_AUDIT", names[0])
	assert.Equal(t, []string{"HOOKS_JOURNAL", "HOOKS_CONFIG"}, names[len(names)-2:])

	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	open := func(content []byte) error {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		saved, err := backup.Open(path)
		if err == nil {
			saved.Close()
		}
		return err
	}
	assert.ErrorContains(t, open(whole[:len(whole)-1]), "cut short")
	archive, err := zip.NewReader(bytes.NewReader(whole), int64(len(whole)))
	require.NoError(t, err)
	for _, file := range archive.File {
		at, err := file.DataOffset()
		require.NoError(t, err)
		flipped := slices.Clone(whole)
		flipped[at+int64(file.CompressedSize64/2)] ^= 1
		assert.ErrorContains(t, open(flipped), "damaged", file.Name)
	}

	var later bytes.Buffer
	w := zip.NewWriter(&later)
	manifest, err := w.Create("hookweir-backup.json")
	require.NoError(t, err)
	_, err = io.WriteString(manifest, `{"format":2}`)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	assert.ErrorContains(t, open(later.Bytes()), "upgrade hookweir")
}
