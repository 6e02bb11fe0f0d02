package records_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/records"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestPagesAddUpToTheQuery(t *testing.T) {
	r := nodetest.Start(t, "")
	conn := r.Admin()
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for n := range 40 {
				e := nodetest.Event("custom.note", `{}`)
				if e.Session = fmt.Sprint("s", n%3); n == 20 { // large enough to end a page early
					e.Data = e.Data.With("payload", schema.Text(strings.Repeat("x", 200<<10)))
				}
				_, err := nodetest.Send(t.Context(), conn, fmt.Sprint("a", caller%2), e)
				assert.NoError(t, err)
			}
		})
	}
	callers.Wait()
	all := r.Records()

	rapid.Check(t, func(rt *rapid.T) {
		q := api.Query{
			From: rapid.Uint64Range(0, 350).Draw(rt, "from"), To: rapid.Uint64Range(0, 350).Draw(rt, "to"),
			Limit: rapid.SampledFrom([]int{0, 17, 200}).Draw(rt, "limit"), Backward: rapid.Bool().Draw(rt, "backward"),
		}
		q.Sessions = rapid.SliceOfN(rapid.SampledFrom([]string{"s0", "s1", "none"}), 0, 2).Draw(rt, "sessions")
		q.Agents = rapid.SliceOfN(rapid.Just("a1"), 0, 1).Draw(rt, "agents")
		if rapid.Bool().Draw(rt, "timed") {
			q.Since, q.Until = all[100].Received, all[250].Received
		}
		var want, got []uint64
		for _, record := range all {
			if record.Sequence >= q.From && (q.To == 0 || record.Sequence <= q.To) && q.Agents.Match(record.Agent) &&
				(len(q.Sessions) == 0 || slices.Contains(q.Sessions, record.Session)) &&
				(q.Since.IsZero() || !record.Received.Before(q.Since) && record.Received.Before(q.Until)) {
				want = append(want, record.Sequence)
			}
		}
		if q.Backward {
			slices.Reverse(want)
		}
		for page, err := range api.Pages(t.Context(), conn, q) {
			require.NoError(rt, err)
			require.True(rt, q.Limit == 0 || len(page.Records) <= q.Limit)
			for _, line := range page.Records {
				record, err := schema.ParseRecord([]byte(line))
				require.NoError(rt, err)
				got = append(got, record.Sequence)
			}
		}
		require.Equal(rt, want, got)
	})
}

func TestASessionIsFoundWithAndWithoutTheIndex(t *testing.T) {
	r := nodetest.Start(t, "")
	var writers sync.WaitGroup
	for writer := range 50 {
		writers.Go(func() {
			for n := range 300 {
				e := schema.NewNotice(schema.RecordLost{})
				if e.Session = fmt.Sprint("s", writer); n%100 == 7 && writer < 4 {
					e.Session = `rare "one"`
				}
				assert.NoError(t, r.Router.Notice(t.Context(), e, schema.Outcome{}))
			}
		})
	}
	writers.Wait()
	all, conn := r.Records(), r.Admin()
	js, err := jetstream.New(conn.Conn)
	require.NoError(t, err)
	index, err := js.Stream(t.Context(), "HOOKS_SESSIONS")
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		info, err := index.Info(t.Context())
		return err == nil && info.State.Msgs == 3
	}, nodetest.Patience, 10*time.Millisecond)

	find := func() {
		for _, q := range []api.Query{{}, {Limit: 50, From: 2000}, {Limit: 50, Backward: true}} {
			for _, q.Sessions = range [][]string{{`rare "one"`}, {"s7", `rare "one"`}, {"none"}} {
				var want, got []string
				for _, record := range all {
					if slices.Contains(q.Sessions, record.Session) && record.Sequence >= q.From {
						want = append(want, record.ID)
					}
				}
				for page, err := range api.Pages(t.Context(), conn, q) {
					require.NoError(t, err)
					for _, line := range page.Records {
						got = append(got, line.Get("id").Text())
					}
				}
				if q.Backward {
					slices.Reverse(got)
				}
				require.Equal(t, want, got)
			}
		}
	}
	find()
	require.NoError(t, index.DeleteMsg(t.Context(), 2))
	find()
	r.Restart()
	conn = r.Admin()
	find()
}

func TestAQueryCanWaitForTheNextRecord(t *testing.T) {
	r := nodetest.Start(t, "")
	next, conn := r.Journal.Tip().Record, r.Admin()
	arrived := make(chan api.Page)
	go func() {
		page, _ := api.ReadRecords.Call(t.Context(), conn, api.Query{From: next, WaitMs: 25_000})
		arrived <- page
	}()
	r.Emit("shop", nodetest.Event(schema.EventServerStart, `{}`))
	page := <-arrived
	assert.Len(t, page.Records, 1)
	assert.Equal(t, next+1, page.Next)
}

func TestTimesAsPeopleGiveThem(t *testing.T) {
	zone := time.FixedZone("", 3600)
	now := time.Date(2027, 1, 31, 12, 0, 0, 0, zone)
	for text, want := range map[string]string{
		"2h": "2027-01-31T09:00:00Z", "1d": "2027-01-30T11:00:00Z", "2027-01-02": "2027-01-01T23:00:00Z",
		"2027-01-02 10:30:15": "2027-01-02T09:30:15Z", "2027-01-02T10:30:00-02:00": "2027-01-02T12:30:00Z",
	} {
		got, err := records.ParseSince(text, now)
		require.NoError(t, err)
		assert.Equal(t, want, got.UTC().Format(time.RFC3339), text)
	}
	end, err := records.ParseUntil("2027-01-02", now)
	require.NoError(t, err)
	assert.Equal(t, time.Date(2027, 1, 3, 0, 0, 0, 0, zone), end)
	_, err = records.ParseSince("01/02/2027", now)
	assert.ErrorContains(t, err, "2027-01-31")
}
