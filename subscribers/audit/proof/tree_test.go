package proof

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestTreeAgreesWithTlog(t *testing.T) {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	const most = 600
	var hasher Hasher
	for n := range int64(most) {
		record := fmt.Append(nil, n)
		require.Equal(t, tlog.RecordHash(record), Leaf(&hasher, record))
		hashes, err := tlog.StoredHashes(n, record, reader)
		require.NoError(t, err)
		stored = append(stored, hashes...)
	}
	rapid.Check(t, func(t *rapid.T) {
		stops := rapid.SliceOfN(rapid.Uint64Range(0, most), 1, 8).Draw(t, "stops")
		slices.Sort(stops)
		var tree Tree
		reached := []uint64{0}
		for _, s := range coverWithStops(nil, 0, stops[len(stops)-1], stops) {
			tree.Append(s.Level, stored[tlog.StoredHashIndex(s.Level, int64(s.Last>>s.Level)-1)])
			root, err := tlog.TreeHash(int64(s.Last), reader)
			require.NoError(t, err)
			require.Equal(t, root, tree.Root())
			reached = append(reached, tree.Size)
		}
		require.Subset(t, reached, stops)
	})
}

func TestCheckpointsAsPeopleSaveThem(t *testing.T) {
	signed := Checkpoint{Origin: "log", Size: 7}.Text() + "\n— log AAAA\n"
	for _, saved := range []string{
		strings.ReplaceAll(signed, "\n", "\r\n"), strings.TrimSpace(signed), "\n" + signed + "— witness BBBB\n\n", strings.Replace(signed, "—", "ΓÇö", 1),
	} {
		read, err := ReadCheckpoints(strings.NewReader(saved))
		require.NoError(t, err)
		require.Equal(t, []Checkpoint{{Origin: "log", Size: 7, Note: signed}}, read)
	}
	_, err := ReadCheckpoints(strings.NewReader(signed + "log\n8\n"))
	require.ErrorContains(t, err, "without a whole checkpoint")
}

func FuzzReadCheckpoints(f *testing.F) {
	signed := Checkpoint{Origin: "log", Size: 7}.Text() + "\n— log AAAA\n"
	f.Add(signed + "— witness BBBB\r\n\n" + signed)
	f.Add(fmt.Sprintf(`{"data":{"checkpoint":%q}}`, signed))
	f.Fuzz(func(t *testing.T, text string) {
		checkpoints, err := ReadCheckpoints(strings.NewReader(text))
		require.True(t, err != nil || len(checkpoints) > 0)
		for _, c := range checkpoints {
			require.True(t, strings.HasPrefix(c.Note, c.Text()))
		}
	})
}

func FuzzParseStep(f *testing.F) {
	f.Add(step{kind: hiddenStep, Subtree: slices.Collect(cover(8, 12))[0]}.appendTo(nil), uint64(8))
	f.Fuzz(func(t *testing.T, line []byte, size uint64) {
		s, ok := parseStep(line, size)
		if !ok {
			return
		}
		again, ok := parseStep(s.appendTo(nil), size)
		require.True(t, ok)
		require.Equal(t, s, again)
		require.Greater(t, s.Last, size)
	})
}
