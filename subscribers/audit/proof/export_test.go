package proof_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// busyRouter has a config.changed and 30 records of three sessions, and returns a checkpoint from half way.
func busyRouter(t *testing.T) (api.Transport, proof.Options) {
	r := nodetest.Start(t, "hooks: [{name: no, events: [tool.before], tools: [drop], rule: {decision: deny, reason: No.}}]")
	admin := r.Admin()
	var options proof.Options
	for i := range 30 {
		e := nodetest.Event(schema.EventToolBefore, schema.JSON(fmt.Sprintf(`{"toolName":"tool-%d"}`, i)))
		e.Session = fmt.Sprintf("s-%d", i/2%3)
		_, err := nodetest.Send(t.Context(), admin, "shop", e)
		require.NoError(t, err)
		if i == 13 {
			checkpoint, state, err := proof.Latest(t.Context(), admin)
			require.NoError(t, err)
			options = proof.Options{Keys: state.Keys, Checkpoints: []proof.Checkpoint{checkpoint}}
		}
	}
	return admin, options
}

func export(t *testing.T, router api.Transport, filter api.Filter, options proof.Options) fstest.MapFS {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	_, err := proof.Export(t.Context(), router, filter, archive, options)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	zipped, err := zip.NewReader(bytes.NewReader(buffer.Bytes()), int64(buffer.Len()))
	require.NoError(t, err)
	report, err := proof.VerifyExport(t.Context(), zipped, options)
	require.NoError(t, err)
	require.True(t, report.Sound, report.Problems)

	files := fstest.MapFS{}
	for _, file := range zipped.File {
		content, err := fs.ReadFile(zipped, file.Name)
		require.NoError(t, err)
		files[file.Name] = &fstest.MapFile{Data: content}
	}
	return files
}

func with(files fstest.MapFS, name string, content []byte) fstest.MapFS {
	files = maps.Clone(files)
	files[name] = &fstest.MapFile{Data: content}
	return files
}

var oneSession = api.Filter{Sessions: []string{"s-1"}}

func TestExports(t *testing.T) {
	router, options := busyRouter(t)
	whole, filtered := export(t, router, api.Filter{}, options), export(t, router, oneSession, options)
	exports := []fstest.MapFS{whole, filtered}
	found := func(files fstest.MapFS, options proof.Options) bool {
		report, err := proof.VerifyExport(t.Context(), files, options)
		return err != nil || !report.Sound
	}

	t.Run("a filtered one discloses nothing else", func(t *testing.T) {
		assert.Equal(t, 10, bytes.Count(filtered[proof.RecordsFile].Data, []byte("\n")))
		for name, file := range filtered {
			assert.NotRegexp(t, `"s-[02]"`, string(file.Data), name)
		}
		report, err := proof.VerifyExport(t.Context(), filtered, options)
		require.NoError(t, err)
		assert.Equal(t, 1, report.Revisions)
		require.Len(t, report.Unproved, 1)
		assert.Contains(t, report.Unproved[0], "complete")
	})

	t.Run("any single change is found", func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			for _, files := range exports {
				for _, name := range slices.Sorted(maps.Keys(files)) {
					content := slices.Clone(files[name].Data)
					at, b := rapid.IntRange(0, len(content)-1).Draw(t, "at"), rapid.ByteMin(1).Draw(t, "byte")
					if rapid.Bool().Draw(t, "from the end") {
						at = len(content) - 1 - at
					}
					switch rapid.IntRange(0, 5).Draw(t, "change") {
					case 0:
						content[at] ^= b
					case 1:
						content = slices.Delete(content, at, at+1)
					case 2:
						content = slices.Insert(content, at+1, b)
					case 3:
						content = content[:at]
					case 4:
						content = append(content, '\n')
					case 5:
						content = append(content, content[bytes.LastIndexByte(content[:at], '\n')+1:]...)
					}
					require.True(t, found(with(files, name, content), options), name)
					require.True(t, found(with(files, name, content), proof.Options{}), name)
				}
			}
		})
	})

	t.Run("every bit of the signed files counts", func(t *testing.T) {
		for _, name := range []string{proof.SignatureFile, proof.CheckpointFile} {
			for bit := range 8 * len(filtered[name].Data) {
				content := slices.Clone(filtered[name].Data)
				content[bit/8] ^= 1 << (bit % 8)
				require.True(t, found(with(filtered, name, content), proof.Options{}), "%s, bit %d", name, bit)
			}
		}
	})

	t.Run("a missing or swapped file is found", func(t *testing.T) {
		for name, file := range filtered {
			without := maps.Clone(whole)
			delete(without, name)
			assert.True(t, found(without, options), name)
			assert.Equal(t, !bytes.Equal(file.Data, whole[name].Data), found(with(whole, name, file.Data), options), name)
		}
	})

	t.Run("the first bad record is named", func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			files := rapid.SampledFrom(exports).Draw(t, "export")
			lines := slices.Collect(strings.Lines(string(files[proof.RecordsFile].Data)))
			at := rapid.IntRange(1, len(lines)-2).Draw(t, "at")
			record, err := schema.ParseRecord([]byte(lines[at]))
			require.NoError(t, err)
			change := rapid.SampledFrom([]string{"edited", "missing", "inserted", "repeated", "out of order", "line endings"}).Draw(t, "change")
			switch forged := strings.Replace(lines[at], `"allow"`, `"deny"`, 1); change {
			case "edited":
				lines[at] = forged
			case "missing":
				lines = slices.Delete(lines, at, at+1)
			case "inserted":
				lines = slices.Insert(lines, at, forged)
			case "repeated":
				lines = slices.Insert(lines, at, lines[at-1])
			case "out of order":
				lines[at], lines[at+1] = lines[at+1], lines[at]
			case "line endings":
				lines[at] = strings.Replace(lines[at], "\n", "\r\n", 1)
			}
			report, err := proof.VerifyExport(t.Context(), with(files, proof.RecordsFile, []byte(strings.Join(lines, ""))), options)
			require.NoError(t, err)
			require.Equal(t, record.Sequence, report.FirstBad)
			require.Contains(t, report.Problems[0], change)
		})
	})

	t.Run("an outside checkpoint that the proof skips is not passed over", func(t *testing.T) {
		report, err := proof.VerifyExport(t.Context(), export(t, router, api.Filter{Tools: []string{"tool-29"}}, proof.Options{}), options)
		require.NoError(t, err)
		assert.False(t, report.Sound)
		assert.Contains(t, report.Problems[0], "export again with --checkpoint")
	})

	t.Run("another log's export is not believed", func(t *testing.T) {
		other, _ := busyRouter(t)
		assert.True(t, found(export(t, other, oneSession, proof.Options{}), proof.Options{Keys: options.Keys}))
	})
}

// liar changes a router's replies.
type liar struct {
	api.Transport
	lies map[string]func(reply schema.JSON) schema.JSON
}

func (l liar) Call(ctx context.Context, verb string, request []byte) ([]byte, error) {
	reply, err := l.Transport.Call(ctx, verb, request)
	if lie := l.lies[verb]; lie != nil && err == nil {
		return []byte(lie(schema.JSON(reply))), nil
	}
	return reply, err
}

func lying[T any](t *testing.T, change func(*T)) func(schema.JSON) schema.JSON {
	return func(reply schema.JSON) schema.JSON {
		var value T
		assert.NoError(t, reply.Decode(&value))
		change(&value)
		reply, err := schema.ToJSON(value)
		assert.NoError(t, err)
		return reply
	}
}

func TestTheRouterIsNotBelieved(t *testing.T) {
	router, options := busyRouter(t)
	type lies = map[string]func(schema.JSON) schema.JSON
	var forged schema.JSON
	edit := lying(t, func(p *api.Page) {
		if len(p.Records) > 19 {
			forged = schema.JSON(strings.Replace(string(p.Records[19]), "tool-", "fool-", 1))
			p.Records[19] = forged
		}
	})
	for problem, told := range map[string]lies{
		"record 20 is not as signed":   {api.ReadRecords.Name: edit},
		"record 20 is missing":         {api.ReadRecords.Name: lying(t, func(p *api.Page) { p.Records = slices.Delete(p.Records, 19, 20) })},
		"records 20 to 31 are missing": {api.ReadRecords.Name: lying(t, func(p *api.Page) { p.Records = p.Records[:19] })},
		"no signed prune":              {api.GetCheckpoint.Name: lying(t, func(s *api.LogState) { s.First = 5 })},
		"the stored hash is not":       {api.ReadLeaves.Name: lying(t, func(l *api.Leaves) { l.Hashes[20*32] ^= 1 })},
		"no record is proved": {api.ReadRecords.Name: edit, api.ReadLeaves.Name: lying(t, func(l *api.Leaves) {
			h := proof.Leaf(new(proof.Hasher), forged)
			copy(l.Hashes[19*32:], h[:])
		})},
	} {
		report, err := proof.Verify(t.Context(), liar{router, told}, options)
		require.NoError(t, err)
		assert.False(t, report.Sound)
		assert.Contains(t, strings.Join(report.Problems, "\n"), problem)
	}

	_, err := proof.Export(t.Context(), liar{router, lies{api.ReadRecords.Name: edit}}, api.Filter{}, zip.NewWriter(new(bytes.Buffer)), options)
	assert.ErrorContains(t, err, "not those that were signed")
	otherRules := lies{api.GetConfig.Name: lying(t, func(r *api.Revision) { r.Text = "hooks: []" })}
	_, err = proof.Export(t.Context(), liar{router, otherRules}, oneSession, zip.NewWriter(new(bytes.Buffer)), options)
	assert.ErrorContains(t, err, "revision 1 of the config is not what record 1 says")
}

func TestEveryCitedRevisionIsTiedToTheLog(t *testing.T) {
	r := nodetest.Start(t, "hooks: []")
	admin := r.Admin()
	for i := range 6 {
		_, err := api.PublishConfig.Call(t.Context(), admin, api.Publication{Draft: api.Draft{Text: fmt.Sprint("hooks: [] # ", i)}, Change: api.Change{TakeOver: true}})
		require.NoError(t, err)
		e := nodetest.Event(schema.EventToolBefore, `{"toolName":"ls"}`)
		e.Session = fmt.Sprint("s-", min(i%3, 1))
		r.Emit("shop", e)
	}
	report, err := proof.VerifyExport(t.Context(), export(t, admin, oneSession, proof.Options{}), proof.Options{})
	require.NoError(t, err)
	assert.Equal(t, 4, report.Revisions)
	assert.NotContains(t, fmt.Sprint(report.Unproved), "revision")
}
