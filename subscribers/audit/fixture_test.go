package audit_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/backup"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// Each fixture is a data directory, a backup and an export as a release wrote
// them, with the public key and the checkpoints that they must verify against.
// Once released, a fixture is never made again. For a new format, add one:
//
//	go test ./subscribers/audit -run TestMakeFixture -fixture format-2
var fixtureName = flag.String("fixture", "", "write testdata/NAME.zip")

const fixtureRules = `hooks:
  - {name: no-drop, events: [tool.before], tools: [drop], rule: {decision: deny, reason: No dropping.}}
  - {name: refunds, events: [tool.before], tools: [refund], rule: {decision: ask, reason: A refund.}}
`

func TestMakeFixture(t *testing.T) {
	if *fixtureName == "" {
		t.Skip("it runs only with -fixture NAME")
	}
	dir, ctx := t.TempDir(), t.Context()
	b := start(t, "", func(o *node.Options) { o.Data = filepath.Join(dir, "data") })
	admin := b.Admin()
	write := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	checkpoints := b.seal("pruned").Note
	b.prune(time.Now())
	_, err := api.PublishConfig.Call(ctx, admin, api.Publication{Draft: api.Draft{Text: fixtureRules}})
	require.NoError(t, err)
	b.Key("auditor", api.RoleAuditor)
	fill(t, b.Journal, 20)
	checkpoints += b.seal().Note
	key, err := api.RotateSigningKey.Call(ctx, admin, api.None{})
	require.NoError(t, err)
	for _, tool := range []string{"ls", "drop", "refund"} {
		e := call(tool)
		e.Session = "fixture"
		if outcome := b.Emit("shop", e); outcome.Decision == schema.Ask {
			_, err := api.AnswerApproval.Call(ctx, admin, api.ApprovalAnswer{ID: outcome.Approval.ID, Approve: true})
			require.NoError(t, err)
		}
	}
	write("checkpoints.txt", checkpoints+b.seal().Note)
	write("key.txt", key.Public)

	export, err := proof.NewDirectory(filepath.Join(dir, "export"))
	require.NoError(t, err)
	_, err = proof.Export(ctx, admin, api.Filter{Sessions: []string{"fixture"}}, export, fixtureTrust(t, dir))
	require.NoError(t, err)
	require.NoError(t, export.Close())
	var saved, zipped bytes.Buffer
	_, err = backup.Write(ctx, &saved, admin, nil)
	require.NoError(t, err)
	write("backup.zip", saved.String())

	b.Stop()
	for _, local := range []string{"admin.url", "agent.url", "lock", "reserve"} {
		require.NoError(t, os.Remove(filepath.Join(b.DataDir, local)))
	}
	archive := zip.NewWriter(&zipped)
	require.NoError(t, archive.AddFS(os.DirFS(dir)))
	require.NoError(t, archive.Close())
	require.NoError(t, os.MkdirAll("testdata", 0o755))
	require.NoError(t, os.WriteFile(filepath.Join("testdata", *fixtureName+".zip"), zipped.Bytes(), 0o644))
}

func fixtureTrust(t *testing.T, dir string) proof.Options {
	key, err := os.ReadFile(filepath.Join(dir, "key.txt"))
	require.NoError(t, err)
	return proof.Options{Keys: []string{string(key)}, Checkpoints: readCheckpoints(t, filepath.Join(dir, "checkpoints.txt"))}
}

func TestEarlierFormats(t *testing.T) {
	t.Parallel()
	fixtures, err := fs.Glob(os.DirFS("testdata"), "*.zip")
	require.NoError(t, err)
	require.NotEmpty(t, fixtures)
	for _, name := range fixtures {
		t.Run(strings.TrimSuffix(name, ".zip"), func(t *testing.T) { openFixture(t, filepath.Join("testdata", name)) })
	}
}

func openFixture(t *testing.T, path string) {
	dir, ctx := t.TempDir(), t.Context()
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	require.NoError(t, os.CopyFS(dir, archive))
	trust := fixtureTrust(t, dir)

	report, err := proof.VerifyExport(ctx, os.DirFS(filepath.Join(dir, "export")), trust)
	require.NoError(t, err)
	assert.True(t, report.Sound, report.Problems)
	assert.EqualValues(t, 4, report.Records)
	assert.Equal(t, 1, report.Revisions)

	saved, err := backup.Open(filepath.Join(dir, "backup.zip"))
	require.NoError(t, err)
	defer saved.Close()
	require.NoError(t, node.Restore(ctx, node.Scratch(filepath.Join(dir, "restored")), saved, nil))

	for _, data := range []string{"data", "restored"} {
		r := nodetest.Start(t, "", func(o *node.Options) { o.Data = filepath.Join(dir, data) })
		assert.Equal(t, "no-drop", r.Emit("shop", call("drop")).Hook, data)
		assert.Len(t, r.Records("approval.resolved"), 1, data)
		_, err := api.CreateKey.Call(ctx, r.Admin(), api.Caller{Key: "auditor", Role: api.RoleAuditor})
		assert.Equal(t, api.Conflict, api.ErrorOf(err).Status, "the key is still there")
		report, err := proof.Verify(ctx, r.Admin(), trust)
		require.NoError(t, err)
		assert.True(t, report.Sound, report.Problems)
		assert.EqualValues(t, 1, report.Pruned, data)
		r.Stop()
	}
}
