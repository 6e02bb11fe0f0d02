package audit_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

func TestAFlippedBitInTheJournal(t *testing.T) {
	b := start(t, "")
	before := b.seal("one", "two", "three", "four")
	b.flip(schema.JournalStream, "three")
	between := time.Now()
	b.seal("five")

	report := b.verify(before)
	assert.Equal(t, []string{"record 3 is missing"}, report.Problems)
	assert.EqualValues(t, 3, report.FirstBad)
	assert.EqualValues(t, 4, report.Records)

	exported := b.export(api.Filter{})
	assert.Contains(t, problems(exported), "record 3 is missing")
	assert.EqualValues(t, 4, exported.Records, "the rest is still proved")

	b.prune(between)
	b.sound(before)
}

func TestAFlippedBitInTheLastRecord(t *testing.T) {
	b := start(t, "")
	before := b.seal("one", "two", "three")
	b.flip(schema.JournalStream, "three")
	b.awaitLog("the journal was rolled back or damaged")
	b.seal("four", "five")
	report := b.verify(before)
	assert.EqualValues(t, 3, report.FirstBad)
	assert.NotContains(t, problems(report), "rewritten", "the tree must still agree with what was signed")
}

func TestARecordLostBeforeItWasSigned(t *testing.T) {
	b := start(t, "")
	before := b.seal("one")
	putBack := b.keep(b.streamDir(audit.Stream))
	b.emit("two", "three")
	b.flip(schema.JournalStream, "two")
	b.Stop()
	require.NoError(t, os.Remove(filepath.Join(b.DataDir, "checkpoint.txt")))
	putBack()
	b.awaitLog("records were lost before they were signed")
	assert.Equal(t, []string{"record 2 is missing"}, b.verify(before).Problems)
}

func TestAFlippedBitInTheHashes(t *testing.T) {
	b := start(t, "")
	b.seal("one")
	b.seal("two")
	last := b.seal("three")
	b.flip(audit.Stream, `"after":1`)
	b.seal("four")
	report := b.verify(last)
	assert.Equal(t, []string{"record 2 is without a stored hash: the audit stream is damaged"}, report.Problems)
	assert.True(t, b.export(api.Filter{}).Sound, "a whole export needs no stored hash")

	b.flip(audit.Stream, `"after":3`)
	b.seal("five")
	assert.Equal(t, report.Problems, b.verify(last).Problems, "a lost last seal is made again")
}

// rewrite stores the journal anew, with valid checksums, as one who can write to the disk could.
func (b *bed) rewrite(change func(body []byte) []byte) {
	ctx, js, old := b.t.Context(), b.js(), b.stream(schema.JournalStream)
	var messages []*nats.Msg
	for sequence := range old.CachedInfo().State.LastSeq {
		msg, err := old.GetMsg(ctx, sequence+1)
		require.NoError(b.t, err)
		body := change(msg.Data)
		messages = append(messages, &nats.Msg{Subject: msg.Subject, Data: body, Header: nats.Header{
			"Hookweir-Format": {"1"}, "Hookweir-Anchor": msg.Header["Hookweir-Anchor"], "Hookweir-Count": {fmt.Sprint(bytes.Count(body, []byte("\n")))},
		}})
	}
	require.NoError(b.t, js.DeleteStream(ctx, schema.JournalStream))
	_, err := js.CreateStream(ctx, old.CachedInfo().Config)
	require.NoError(b.t, err)
	for _, msg := range messages {
		_, err := js.PublishMsg(ctx, msg)
		require.NoError(b.t, err)
	}
	b.Restart()
}

func TestARewrittenJournal(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(third []byte) []byte
		firstBad uint64
	}{
		"edited":                 {func(r []byte) []byte { return bytes.Replace(r, []byte("three"), []byte("tree"), 1) }, 3},
		"not JSON":               {func(r []byte) []byte { return bytes.Replace(r, []byte("three"), []byte(`"`), 1) }, 3},
		"balanced, but not JSON": {func(r []byte) []byte { return bytes.Replace(r, []byte(`"three"`), []byte(`three`), 1) }, 3},
		"spaced":                 {func(r []byte) []byte { return bytes.Replace(r, []byte(`"three"`), []byte(` "three"`), 1) }, 3},
		"with a stowaway":        {func(r []byte) []byte { return bytes.Replace(r, []byte("\n"), []byte(`],"x":[{}`+"\n"), 1) }, 3},
		"repeated":               {func(r []byte) []byte { return bytes.Repeat(r, 2) }, 4},
		"removed":                {func([]byte) []byte { return nil }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t, "")
			b.seal("one", "two", "three", "four", "five", "six")
			b.rewrite(func(body []byte) []byte {
				if bytes.Contains(body, []byte(`"three"`)) {
					return c.change(body)
				}
				return body
			})
			assert.Equal(t, c.firstBad, b.verify().FirstBad)
		})
	}
}

func TestAHeadRemovedWithoutAPrune(t *testing.T) {
	b := start(t, "")
	b.seal("one", "two", "three")
	require.NoError(t, b.stream(schema.JournalStream).Purge(t.Context(), jetstream.WithPurgeSequence(2)))
	assert.Equal(t, []string{"record 1 is missing"}, b.verify().Problems)

	// Nor does it help to move the journal's start, as a prune would.
	at := b.Journal.Tip()
	b.seal("four")
	require.NoError(t, b.Journal.Prune(t.Context(), at))
	for _, report := range []proof.Report{b.verify(), b.export(api.Filter{})} {
		assert.Equal(t, []string{"records 1 to 3 are missing, and no signed prune accounts for that"}, report.Problems)
	}
}

func TestARolledBackJournal(t *testing.T) {
	b := start(t, "")
	b.seal("one")
	putBack := b.keep(b.streamDir(schema.JournalStream))
	signed := b.seal("two", "three")
	putBack()
	b.awaitLog("the journal was rolled back or damaged")
	assert.Contains(t, problems(b.verify()), "the journal ends at record 1, but 3 were signed")
	assert.Contains(t, problems(b.export(api.Filter{})), "records 2 to 3 are missing")

	assert.EqualValues(t, 4, b.seal("deux", "trois", "quatre").Size)
	report := b.verify(signed)
	require.Len(t, report.Problems, 1, "the tree must still agree with what was signed")
	assert.Contains(t, report.Problems[0], "records 2 to 3 are not as signed")
	assert.True(t, b.export(api.Filter{Tools: []string{"quatre"}}).Sound)
}

func TestARolledBackStore(t *testing.T) {
	b := start(t, "")
	kept := b.seal("one")
	putBack := b.keep(filepath.Join(b.DataDir, "jetstream"))
	signed := b.seal("two")
	putBack()
	b.awaitLog("no checkpoints are being signed")
	b.emit("deux", "trois")

	report := b.verify(kept)
	assert.Contains(t, problems(report), "rolled back or rewritten")
	assert.EqualValues(t, 1, report.Size)
	assert.EqualValues(t, 2, report.Unsigned)
	_, err := api.PruneJournal.Call(t.Context(), b.Admin(), api.Prune{Before: time.Now()})
	assert.ErrorContains(t, err, "records 2 to 3 are not signed")
	assert.Len(t, b.Records(), 3)

	// The operator accepts the fork. Only an outside checkpoint shows it now.
	require.NoError(t, os.Remove(filepath.Join(b.DataDir, "checkpoint.txt")))
	b.eventually("signing goes on", func() bool { return b.verify(kept).Sound })
	assert.Contains(t, problems(b.verify(signed)), "history was rewritten")
}

func TestLostHashesOfAPrunedJournal(t *testing.T) {
	b := start(t, "")
	b.seal("one")
	b.prune(time.Now())
	b.Stop()
	require.NoError(t, os.RemoveAll(b.streamDir(audit.Stream)))
	b.Restart()
	b.emit("two")
	_, err := proof.Verify(t.Context(), b.Admin(), proof.Options{})
	assert.ErrorContains(t, err, "the journal begins at record 2, but HOOKS_AUDIT ends at record 0")
}
