package audit_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// Nothing but the two standard packages is needed to check a checkpoint.
func TestACheckpointIsStandard(t *testing.T) {
	b := start(t, "")
	assert.Zero(t, b.sound().Size)
	const count = 9000 // more than one seal holds
	fill(t, b.Journal, count)
	first := b.seal()
	b.Stop()
	require.NoError(t, os.RemoveAll(b.streamDir(audit.Stream))) // so that the sealer has a backlog
	b.Restart()
	checkpoint := b.seal("last")

	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	n := int64(0)
	for page, err := range api.Pages(t.Context(), b.Admin(), api.Query{}) {
		require.NoError(t, err)
		for _, line := range page.Records {
			hashes, err := tlog.StoredHashes(n, []byte(line), reader)
			require.NoError(t, err)
			stored, n = append(stored, hashes...), n+1
		}
	}
	root, err := tlog.TreeHash(n, reader)
	require.NoError(t, err)
	report := b.sound(first)
	verifier, err := note.NewVerifier(report.Key)
	require.NoError(t, err)
	opened, err := note.Open([]byte(checkpoint.Note), note.VerifierList(verifier))
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%s\n%d\n%s\n", verifier.Name(), count+1, root), opened.Text)

	assert.EqualValues(t, count+1, report.Records)
	assert.EqualValues(t, count+1, b.export(api.Filter{}).Records)
	session := b.export(api.Filter{Sessions: []string{"s-7"}})
	assert.True(t, session.Sound, session.Problems)
	assert.EqualValues(t, count/500, session.Records)
}

func TestBadQuestions(t *testing.T) {
	b := start(t, "")
	b.seal("one", "two", "three")
	for _, s := range []api.Subtree{{}, {Level: -1, Last: 2}, {Level: 1, Last: 3}, {Level: 64, Last: 2}, {Last: 4}} {
		_, err := api.ReadSubtrees.Call(t.Context(), b.Admin(), api.SubtreeQuery{Subtrees: []api.Subtree{s}})
		assert.Contains(t, []api.Status{api.Invalid, api.NotFound}, api.ErrorOf(err).Status, s)
	}
	leaves, err := api.ReadLeaves.Call(t.Context(), b.Admin(), api.LeafQuery{From: 4})
	require.NoError(t, err)
	assert.Empty(t, leaves.Hashes)
	_, err = api.SignExport.Call(t.Context(), b.Admin(), api.ExportDigest{Digest: "\n9\n"})
	assert.Equal(t, api.Invalid, api.ErrorOf(err).Status)
}

func TestCheckpointsAreSent(t *testing.T) {
	var tries atomic.Int32
	received := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); tries.Add(1) > 2 {
			received <- string(body)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "checkpoints.jsonl")
	b := start(t, "", func(o *node.Options) { o.CheckpointURL, o.CheckpointFile = server.URL, file })
	b.emit("one", "two")
	for size := uint64(0); size < 2; {
		body := <-received
		assert.Contains(t, body, `"type":"hookweir.audit.checkpoint.v1"`)
		posted, err := proof.ReadCheckpoints(strings.NewReader(body))
		require.NoError(t, err)
		b.sound(posted...)
		size = posted[0].Size
	}

	b.emit("three")
	b.Stop()
	written := readCheckpoints(t, file)
	assert.EqualValues(t, 3, written[len(written)-1].Size, "a router that stops signs the rest")
	b.Restart()
	b.sound(written...)
}

func readCheckpoints(t *testing.T, path string) []proof.Checkpoint {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	checkpoints, err := proof.ReadCheckpoints(strings.NewReader(string(text)))
	require.NoError(t, err)
	return checkpoints
}

func TestSuppliedKeys(t *testing.T) {
	newKey := func() (path, public string) {
		private, err := audit.GenerateKey("")
		require.NoError(t, err)
		key, err := audit.ParseKey(private)
		require.NoError(t, err)
		path = filepath.Join(t.TempDir(), "key")
		require.NoError(t, os.WriteFile(path, []byte("\ufeff"+private+"\r\n"), 0o600))
		return path, key.Public
	}
	b := start(t, "")
	old := []proof.Checkpoint{b.seal("one")}
	signsWith := func(public string) {
		b.eventually("the key signs", func() bool { return b.verify().Key == public })
		b.sound(old...)
		old = append(old, b.seal("more"))
	}
	first, firstPublic := newKey()
	second, secondPublic := newKey()
	for _, key := range [][2]string{{first, firstPublic}, {first, firstPublic}, {second, secondPublic}} {
		b.SigningKey = key[0]
		b.Restart()
		signsWith(key[1])
	}
	changes := b.Records("key.changed")
	require.Len(t, changes, 2)
	assert.Equal(t, secondPublic, changes[1].Data.Get("public").Text())
	state, err := b.js().KeyValue(t.Context(), "HOOKS_STATE")
	require.NoError(t, err)
	ring, err := state.Get(t.Context(), "audit.keys")
	require.NoError(t, err)
	assert.NotContains(t, string(ring.Value()), "PRIVATE")

	// A replaced key does not come back, and nothing takes its place unasked.
	b.SigningKey = first
	b.Restart()
	b.emit("unsigned")
	assert.Contains(t, problems(b.verify()), "does not have the log's key")
	rotated, err := api.RotateSigningKey.Call(t.Context(), b.Admin(), api.None{})
	require.NoError(t, err)
	signsWith(rotated.Public)
}

func TestAPruneKeepsTheRestProvable(t *testing.T) {
	b := start(t, "hooks: []")
	early := b.seal("one", "two")
	b.emit("three")
	between := time.Now()
	b.emit("four", "five")
	assert.Equal(t, api.Pruned{Removed: 4, First: 5}, b.prune(between))
	assert.Equal(t, api.Pruned{First: 5}, b.prune(between))
	assert.Len(t, b.Records("journal.pruned"), 1)
	assert.EqualValues(t, 5, b.stream(schema.FeedStream).CachedInfo().State.FirstSeq)

	b.Restart()
	b.emit("six")
	for _, report := range []proof.Report{b.sound(early), b.export(api.Filter{})} {
		assert.True(t, report.Sound, report.Problems)
		assert.EqualValues(t, 4, report.Pruned)
		assert.EqualValues(t, 4, report.Records)
	}
	assert.True(t, b.export(api.Filter{Tools: []string{"five"}}).Sound)
}

func TestRetentionComesToRest(t *testing.T) {
	b := start(t, "hooks: []\nrecord: {retain: 1s}")
	b.emit("one")
	b.eventually("only prunes are left", func() bool { return len(b.Records()) == len(b.Records("journal.pruned")) })
	b.sound()
	assert.Equal(t, schema.RouterName, b.Records()[0].Data.Get("by").Text())

	records, seals := b.Journal.Tip(), b.stream(audit.Stream).CachedInfo().State.LastSeq
	assert.Never(t, func() bool { return b.Journal.Tip() != records }, 2500*time.Millisecond, 50*time.Millisecond)
	assert.Equal(t, seals, b.stream(audit.Stream).CachedInfo().State.LastSeq)
}
