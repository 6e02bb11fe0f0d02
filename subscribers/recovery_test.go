package subscribers_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers"
)

// midBatch is an observer that has pulled the records 0 to 39 of session s, and
// is in the handler of the tenth. It has also finished a later one of another session.
type midBatch struct {
	seen
	observer subscribers.Observer
	client   *subscribers.Client
	stop     func() error
	release  func()
}

func (b *bed) stallInMidBatch() *midBatch { return b.stallInMidBatchAs(subscribers.Options{}) }

func (b *bed) stallInMidBatchAs(opts subscribers.Options) *midBatch {
	b.call("s", numbered("", 0, 40)...)
	b.call("other", "finished")
	released := make(chan struct{})
	m := &midBatch{client: b.connect(opts), release: sync.OnceFunc(func() { close(released) })}
	m.observer = subscribers.Observer{Name: "o", Events: toolCalls, Handle: func(ctx context.Context, r *schema.Record) error {
		err := m.handle(ctx, r)
		if r.ID == "0009" {
			<-released
		}
		return err
	}}
	m.stop = b.observeOn(m.client, m.observer)
	b.t.Cleanup(m.release)
	m.await(b.t, "0009")
	m.await(b.t, "finished")
	b.awaitStatus("o", func(s api.ObserverStatus) bool { return s.Lag == 31 })
	return m
}

func TestACleanStopInMidBatchRepeatsNothing(t *testing.T) {
	b := newBed(t, noHooks)
	m := b.stallInMidBatch()
	go m.stop() //nolint:errcheck // checked below
	b.awaitStatus("o", func(s api.ObserverStatus) bool { return !s.Active })
	m.release()
	require.NoError(t, m.stop())
	assert.Len(t, m.ids("s"), 10, "only the running handler finishes")

	b.call("s", "0040")
	b.observe(m.observer)
	m.awaitCount(t, 42)
	assert.Equal(t, numbered("", 0, 41), m.ids("s"))
	assert.Len(t, m.ids("other"), 1)
}

func TestACrashInMidBatchKeepsTheOrder(t *testing.T) {
	b := newBed(t, noHooks)
	m := b.stallInMidBatch()
	m.client.Close()
	b.awaitStatus("o", func(s api.ObserverStatus) bool { return !s.Active })
	b.call("s", "0040")

	var next seen
	b.observe(subscribers.Observer{Name: "o", Events: toolCalls, Handle: next.handle})
	next.awaitCount(t, 32)
	assert.Equal(t, numbered("", 9, 41), next.ids("s"))
	assert.Empty(t, next.ids("other"))
	m.release()
}

func TestTheRouterRestartsInMidBatch(t *testing.T) {
	b := newBed(t, noHooks)
	m := b.stallInMidBatch()
	b.Restart()
	require.Eventually(t, func() bool { return b.admin.FlushTimeout(time.Second) == nil }, patience, glance)
	b.call("s", "0040")
	m.release()
	m.await(t, "0040")
	assert.Equal(t, numbered("", 0, 41), m.firsts("s"))
}

func TestTheConsumerOrTheFeedVanishes(t *testing.T) {
	for name, destroy := range map[string]func(*bed) error{
		"consumer": func(b *bed) error { return b.js.DeleteConsumer(b.t.Context(), schema.FeedStream, "o") },
		"feed":     func(b *bed) error { return b.js.DeleteStream(b.t.Context(), schema.FeedStream) },
		"a record": func(b *bed) error {
			feed, err := b.js.Stream(b.t.Context(), schema.FeedStream)
			if err != nil {
				return err
			}
			return feed.DeleteMsg(b.t.Context(), feed.CachedInfo().State.LastSeq-5)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, noHooks)
			m := b.stallInMidBatch()
			require.NoError(t, destroy(b))
			b.call("s", "0040")
			m.release()
			m.await(t, "0040")
			b.call("s", "0041")
			m.await(t, "0041")
			assert.Equal(t, numbered("", 0, 42), m.firsts("s"))
		})
	}
}

func TestALostConsumerResumesFromTheSavedPlace(t *testing.T) {
	b := newBed(t, noHooks)
	var got seen
	o := subscribers.Observer{Name: "o", Events: toolCalls, Handle: got.handle}
	stop := b.observe(o)
	b.call("s", "handled")
	got.await(t, "handled")
	require.NoError(t, stop())
	b.awaitSaved("o")

	require.NoError(t, b.js.DeleteConsumer(t.Context(), schema.FeedStream, "o"))
	b.call("s", "while-lost")
	o.Since = time.Now()
	b.observe(o)
	got.await(t, "while-lost")
	assert.Equal(t, []string{"handled", "while-lost"}, got.ids("s"))
}

// awaitSaved waits until the router has saved that an observer is done with the whole journal.
func (b *bed) awaitSaved(name string) (position uint64) {
	position = ask(b, api.ReadRecords, api.Query{Limit: 1}).Last
	places, err := b.js.KeyValue(b.t.Context(), "HOOKS_OBSERVERS")
	require.NoError(b.t, err)
	require.Eventually(b.t, func() bool {
		var place struct {
			Position uint64 `json:"position"`
		}
		entry, err := places.Get(b.t.Context(), name)
		return err == nil && schema.JSON(entry.Value()).Decode(&place) == nil && place.Position == position
	}, patience, 5*glance)
	return position
}

func TestFallingBehindTheFeed(t *testing.T) {
	b := newBed(t, noHooks)
	var got, notices seen
	missed := make(chan [2]uint64, 2)
	tell := func(first, last uint64) { missed <- [2]uint64{first, last} }
	behind := subscribers.Observer{Name: "behind", Events: toolCalls, Handle: got.handle, Missed: tell}
	rare := subscribers.Observer{Name: "rare", Events: []schema.Name{schema.EventObserverFailed}, Handle: notices.handle, Missed: tell}
	require.NoError(t, errors.Join(b.observe(behind)(), b.observe(rare)()))
	position := b.awaitSaved("behind")
	b.call("s", "gone-1", "gone-2", "gone-3", "kept")
	b.awaitSaved("rare")

	feed, err := b.js.Stream(t.Context(), schema.FeedStream)
	require.NoError(t, err)
	require.NoError(t, feed.Purge(t.Context(), jetstream.WithPurgeSequence(position+4)))
	b.awaitStatus("behind", func(s api.ObserverStatus) bool { return s.Missed == 3 })

	b.observe(rare)
	require.Empty(t, missed, "nothing that left was of interest")
	b.observe(behind)
	assert.Equal(t, [2]uint64{position + 1, position + 3}, <-missed)
	var notice schema.ObserverFailed
	require.NoError(t, notices.awaitCount(t, 1)[0].Data.Decode(&notice))
	assert.Equal(t, position+3, notice.Through)
	got.await(t, "kept")

	ask(b, api.RetryDeadLetter, api.DeadLetterRef{Observer: "behind", Record: notice.Record, Through: notice.Through})
	got.await(t, "gone-3")
	assert.Equal(t, []string{"kept", "gone-1", "gone-2", "gone-3"}, got.ids("s"))
	b.awaitStatus("behind", func(s api.ObserverStatus) bool { return s.Missed == 0 && s.Failed == 0 })
}
