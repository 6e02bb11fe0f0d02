package audit_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// bed is a router, and what it has logged.
type bed struct {
	*nodetest.Router
	t *testing.T

	mu     sync.Mutex
	logged bytes.Buffer
}

func start(t *testing.T, config string, adjust ...func(*node.Options)) *bed {
	t.Parallel()
	b := &bed{t: t}
	b.Router = nodetest.Start(t, config, append(adjust, func(o *node.Options) { o.Log = slog.New(slog.NewTextHandler(b, nil)) })...)
	return b
}

func (b *bed) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.logged.Write(p)
}

func (b *bed) eventually(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(nodetest.Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(b.t, time.Now().Before(deadline), "it never came about: %s", what)
	}
}

func (b *bed) awaitLog(text string) {
	b.t.Helper()
	b.eventually(text, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return strings.Contains(b.logged.String(), text)
	})
}

func call(tool string) *schema.Event {
	return nodetest.Event(schema.EventToolBefore, schema.JSON(fmt.Sprintf(`{"toolName":%q}`, tool)))
}

// emit has a call of each tool allowed.
func (b *bed) emit(tools ...string) {
	b.t.Helper()
	for _, tool := range tools {
		require.Equal(b.t, schema.Allow, b.Emit("shop", call(tool)).Decision)
	}
}

// seal emits, and returns a checkpoint that covers the records.
func (b *bed) seal(tools ...string) proof.Checkpoint {
	b.t.Helper()
	b.emit(tools...)
	checkpoint, state, err := proof.Latest(b.t.Context(), b.Admin())
	require.NoError(b.t, err)
	require.NoError(b.t, proof.Stalled(checkpoint, state))
	return checkpoint
}

func (b *bed) verify(outside ...proof.Checkpoint) proof.Report {
	b.t.Helper()
	report, err := proof.Verify(b.t.Context(), b.Admin(), proof.Options{Checkpoints: outside})
	require.NoError(b.t, err)
	return report
}

func (b *bed) sound(outside ...proof.Checkpoint) proof.Report {
	b.t.Helper()
	report := b.verify(outside...)
	require.True(b.t, report.Sound, report.Problems)
	return report
}

func problems(r proof.Report) string { return strings.Join(r.Problems, "\n") }

// export exports, and verifies what was written.
func (b *bed) export(filter api.Filter) proof.Report {
	b.t.Helper()
	path := b.t.TempDir()
	dir, err := proof.NewDirectory(path)
	require.NoError(b.t, err)
	_, err = proof.Export(b.t.Context(), b.Admin(), filter, dir, proof.Options{})
	require.NoError(b.t, err)
	require.NoError(b.t, dir.Close())
	report, err := proof.VerifyExport(b.t.Context(), os.DirFS(path), proof.Options{})
	require.NoError(b.t, err)
	return report
}

func (b *bed) prune(before time.Time) api.Pruned {
	b.t.Helper()
	pruned, err := api.PruneJournal.Call(b.t.Context(), b.Admin(), api.Prune{Before: before})
	require.NoError(b.t, err)
	return pruned
}

func (b *bed) js() jetstream.JetStream {
	js, err := jetstream.New(b.Admin().Conn)
	require.NoError(b.t, err)
	return js
}

func (b *bed) stream(name string) jetstream.Stream {
	stream, err := b.js().Stream(b.t.Context(), name)
	require.NoError(b.t, err)
	return stream
}

func (b *bed) streamDir(name string) string {
	found, err := filepath.Glob(filepath.Join(b.DataDir, "jetstream", "*", "streams", name))
	require.NoError(b.t, err)
	require.Len(b.t, found, 1)
	return found[0]
}

// flip flips a bit of some text in a stream's file, while the router is stopped.
func (b *bed) flip(stream, text string) {
	b.Stop()
	path := filepath.Join(b.streamDir(stream), "msgs", "1.blk")
	content, err := os.ReadFile(path)
	require.NoError(b.t, err)
	content[bytes.Index(content, []byte(text))] ^= 1
	require.NoError(b.t, os.WriteFile(path, content, 0o600))
	b.Restart()
}

// keep copies directories while the router is stopped, and returns a function that puts them back.
func (b *bed) keep(dirs ...string) (putBack func()) {
	b.Stop()
	copies := make([]string, len(dirs))
	for i, dir := range dirs {
		copies[i] = b.t.TempDir()
		require.NoError(b.t, os.CopyFS(copies[i], os.DirFS(dir)))
	}
	b.Restart()
	return func() {
		b.Stop()
		for i, dir := range dirs {
			require.NoError(b.t, os.RemoveAll(dir))
			require.NoError(b.t, os.CopyFS(dir, os.DirFS(copies[i])))
		}
		b.Restart()
	}
}
