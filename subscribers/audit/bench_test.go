package audit_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

var benchRecords = flag.Int("records", 100_000, "the size of the benchmarks' log")

// fill writes records of about 1 KB, in 500 sessions, straight to the journal and many at a time.
func fill(t testing.TB, j *journal.Journal, count int) {
	const writers = 200
	data := schema.JSON(fmt.Sprintf(`{"toolName":"fill","arguments":{"text":%q}}`, strings.Repeat("a word ", 90)))
	var running sync.WaitGroup
	for w := range writers {
		running.Go(func() {
			for i := w; i < count; i += writers {
				e := nodetest.Event(schema.EventToolBefore, data)
				e.Agent, e.Session = "shop", fmt.Sprint("s-", i%500)
				record := schema.NewRecord(e, schema.Ruling{Outcome: schema.Outcome{Decision: schema.Allow}}, time.Now())
				assert.NoError(t, j.Append(t.Context(), record.Encode()))
			}
		})
	}
	running.Wait()
}

func BenchmarkLog(b *testing.B) {
	r := nodetest.Start(b, "")
	fill(b, r.Journal, *benchRecords)
	ctx, admin, path := b.Context(), r.Admin(), filepath.Join(b.TempDir(), "export")
	_, _, err := proof.Latest(ctx, admin)
	require.NoError(b, err)
	export := func(filter api.Filter) func() error {
		return func() error {
			require.NoError(b, os.RemoveAll(path))
			dir, err := proof.NewDirectory(path)
			require.NoError(b, err)
			defer dir.Close()
			_, err = proof.Export(ctx, admin, filter, dir, proof.Options{})
			return err
		}
	}
	sound := func(report proof.Report, err error) error {
		require.True(b, report.Sound, report.Problems)
		return err
	}
	for _, work := range []struct {
		name string
		do   func() error
	}{
		{"verify", func() error { return sound(proof.Verify(ctx, admin, proof.Options{})) }},
		{"export a session", export(api.Filter{Sessions: []string{"s-7"}})},
		{"export", export(api.Filter{})},
		{"verify the export", func() error { return sound(proof.VerifyExport(ctx, os.DirFS(path), proof.Options{})) }},
		{"restart", func() error {
			r.Restart()
			r.Emit("shop", call("after"))
			_, _, err := proof.Latest(ctx, r.Admin())
			return err
		}},
	} {
		b.Run(work.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, work.do())
			}
		})
	}
}
