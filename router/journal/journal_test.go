package journal_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/router/store"
)

func serve(t *testing.T, dir string) *server.Server {
	s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: dir})
	require.NoError(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	require.True(t, s.ReadyForConnections(30*time.Second))
	return s
}

func connect(t *testing.T, s *server.Server) jetstream.JetStream {
	nc, err := nats.Connect("", nats.InProcessServer(s))
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	return js
}

func open(t *testing.T, s *server.Server) *journal.Journal {
	js := connect(t, s)
	j, err := journal.Open(t.Context(), &store.Store{JS: js, Replicas: 1}, js.Conn(), js.Conn(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(j.Close)
	return j
}

// fill appends count records from each of eight callers of each journal.
func fill(t *testing.T, count int, journals ...*journal.Journal) {
	var callers sync.WaitGroup
	for i := range 8 * len(journals) {
		callers.Go(func() {
			for n := range count {
				assert.NoError(t, journals[i%len(journals)].Append(t.Context(), fmt.Appendf(nil, `{"caller":%d,"n":%d}`, i, n)))
			}
		})
	}
	callers.Wait()
}

// read returns the records by number, from a position on, and the damaged batches.
func read(t *testing.T, j *journal.Journal, from journal.Position) (records map[uint64]string, damaged []journal.Batch) {
	tip, err := j.Refresh(t.Context())
	require.NoError(t, err)
	records = map[uint64]string{}
	for batch, err := range j.Read(t.Context(), from, tip.Message) {
		require.NoError(t, err)
		for number, record := range batch.Records() {
			records[number] = string(record)
		}
		if batch.Damaged {
			damaged = append(damaged, batch)
		}
	}
	return records, damaged
}

var origin = journal.Position{Message: 1, Record: 1}

func TestSeveralWritersAgreeOnEveryNumber(t *testing.T) {
	s := serve(t, t.TempDir())
	a, b, c := open(t, s), open(t, s), open(t, s)
	fill(t, 100, a, b, c)

	all, damaged := read(t, a, origin)
	require.Empty(t, damaged)
	distinct := map[string]bool{}
	for _, record := range all {
		distinct[record] = true
	}
	assert.Len(t, distinct, 2400)
	assert.EqualValues(t, 2401, a.Tip().Record)
	assert.Less(t, a.Tip().Message, a.Tip().Record, "records share messages")

	late := open(t, s)
	assert.Equal(t, a.Tip(), late.Tip())
	for number := uint64(1); number <= 2400; number += 199 {
		at, err := late.Seek(t.Context(), number)
		require.NoError(t, err)
		some, _ := read(t, late, at)
		assert.Equal(t, all[number], some[number])
		assert.Less(t, number-at.Record, uint64(600))
	}
}

func TestAFlippedBitIsReportedAndLaterNumbersHold(t *testing.T) {
	dir := t.TempDir()
	s := serve(t, dir)
	a, b := open(t, s), open(t, s)
	fill(t, 30, a, b)
	before, _ := read(t, a, origin)
	s.Shutdown()
	s.WaitForShutdown()

	block := filepath.Join(dir, "jetstream", "$G", "streams", "HOOKS_JOURNAL", "msgs", "1.blk")
	content, err := os.ReadFile(block)
	require.NoError(t, err)
	content[bytes.Index(content, []byte(before[200]))+3] ^= 1
	require.NoError(t, os.WriteFile(block, content, 0o600))

	after, damaged := read(t, open(t, serve(t, dir)), origin)
	require.Len(t, damaged, 1)
	for number := damaged[0].Record; number < damaged[0].End.Record; number++ {
		delete(before, number)
	}
	assert.NotContains(t, before, uint64(200))
	assert.Equal(t, before, after)
}

func TestAForeignMessageTakesNoNumber(t *testing.T) {
	s := serve(t, t.TempDir())
	j := open(t, s)
	fill(t, 1, j)
	_, err := connect(t, s).Publish(t.Context(), "hooks.journal", []byte("{}\n"))
	require.NoError(t, err)
	assert.EqualValues(t, 9, open(t, s).Tip().Record)
	fill(t, 1, j)

	records, damaged := read(t, j, origin)
	assert.Len(t, records, 16)
	assert.Contains(t, records, uint64(16))
	assert.Len(t, damaged, 1)
}

func TestNumbersOutliveAPrune(t *testing.T) {
	s := serve(t, t.TempDir())
	j := open(t, s)
	fill(t, 5, j)
	cutAt := time.Now()
	fill(t, 5, j)
	cut, err := j.SeekTime(t.Context(), cutAt)
	require.NoError(t, err)
	assert.EqualValues(t, 41, cut.Record)
	before, _ := read(t, j, cut)
	require.NoError(t, j.Prune(t.Context(), cut))

	reopened := open(t, s)
	start, err := reopened.Seek(t.Context(), 1)
	require.NoError(t, err)
	after, damaged := read(t, reopened, start)
	assert.Equal(t, before, after)
	assert.Empty(t, damaged)

	require.NoError(t, j.Prune(t.Context(), j.Tip()))
	assert.EqualValues(t, 81, open(t, s).Tip().Record)
}

func TestFollowersReadWhatIsStored(t *testing.T) {
	s := serve(t, t.TempDir())
	ours, theirs := open(t, s), open(t, s)
	large := fmt.Appendf(nil, `{"text":"%s"}`, bytes.Repeat([]byte("x"), 900<<10))
	for range 20 { // more than is kept in memory
		require.NoError(t, ours.Append(t.Context(), large))
	}
	fill(t, 50, ours, theirs)
	start, err := ours.Start(t.Context())
	require.NoError(t, err)
	stored, _ := read(t, ours, start)
	require.Len(t, stored, 20+16*50)

	followed := map[uint64]string{}
	for batch, err := range ours.Follow(t.Context(), start, ours.Tip().Message) {
		require.NoError(t, err)
		for number, record := range batch.Records() {
			followed[number] = string(record)
		}
	}
	assert.True(t, maps.Equal(stored, followed))
}

func TestEachSubmissionIsToldOnce(t *testing.T) {
	s := serve(t, t.TempDir())
	j, told := open(t, s), make(chan error, 1000)
	synced := 0
	for i := range cap(told) { // deadlines before, about and after the write
		j.Submit(fmt.Appendf(nil, `{"n":%d}`, i), time.Now().Add(time.Duration(i*i*i)*time.Microsecond/10), func(err error) { told <- err })
	}
	for range cap(told) {
		if <-told == nil {
			synced++
		}
	}
	stored, _ := read(t, j, origin)
	assert.Positive(t, synced)
	assert.GreaterOrEqual(t, len(stored), synced)

	s.Shutdown()
	s.WaitForShutdown()
	j.Submit([]byte(`{}`), time.Now().Add(50*time.Millisecond), func(err error) { told <- err })
	require.Error(t, <-told)
	j.Close()
	j.Submit([]byte(`{}`), time.Now().Add(time.Hour), func(err error) { told <- err })
	require.ErrorIs(t, <-told, journal.ErrClosed)
	assert.Empty(t, told)
}

func TestAnExpectedReadIsFetchedOnce(t *testing.T) {
	s := serve(t, t.TempDir())
	j := open(t, s)
	fill(t, 5, j)
	want, _ := read(t, j, origin)
	nc := connect(t, s).Conn()
	fetches, err := nc.SubscribeSync("$JS.API.DIRECT.GET.>")
	require.NoError(t, err)
	require.NoError(t, nc.Flush())

	began := time.Now()
	j.Expect(origin.Message, j.Tip().Message)
	_, err = fetches.NextMsg(time.Minute)
	require.NoError(t, err)
	got, _ := read(t, j, origin)
	assert.Equal(t, want, got)
	require.NoError(t, nc.Flush())
	more, _, err := fetches.Pending()
	require.NoError(t, err)
	assert.True(t, more == 0 || time.Since(began) > time.Second, "a fetch waits a second for its reader")
}
