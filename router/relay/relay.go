// Package relay copies the journal to the feed, one record to a message. A
// record's feed sequence is its number, so the feed is the relay's only cursor,
// and the server refuses any write that a second relay has already made.
package relay

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/router/store"
)

// DefaultRetention is how long the feed keeps a record.
const DefaultRetention = 7 * 24 * time.Hour

const (
	// linger lets records gather, so that the relay costs busy callers little.
	linger = 2 * time.Millisecond
	// inspectEvery is how soon damage is repaired once the server has noticed it.
	inspectEvery = 2 * time.Second
	// lastCall is how long a relay that is told to stop goes on, to catch up.
	lastCall = 2 * time.Second
)

// Relay keeps the feed equal to the journal.
type Relay struct {
	store     *store.Store
	state     jetstream.KeyValue
	journal   *journal.Journal
	retention time.Duration
	log       *slog.Logger
	next      atomic.Uint64 // the number of the next record to feed
}

// New makes the feed if it does not exist, so that observers can register.
func New(ctx context.Context, s *store.Store, j *journal.Journal, retention time.Duration, log *slog.Logger) (*Relay, error) {
	state, err := s.State(ctx)
	if err != nil {
		return nil, err
	}
	r := &Relay{store: s, state: state, journal: j, retention: retention, log: log}
	feed, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	if config := feed.CachedInfo().Config; config.MaxAge != retention {
		config.MaxAge, config.Duplicates = retention, min(retention, time.Second)
		_, err = s.JS.UpdateStream(ctx, config)
	}
	return r, err
}

// Run relays until ctx ends or something fails. Call it again to go on.
func (r *Relay) Run(ctx context.Context) error {
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastCall, cancel) })()

	next, err := r.resume(work)
	if err != nil {
		return err
	}
	r.next.Store(next)
	at, err := r.journal.Seek(work, next)
	for inspected := time.Now(); err == nil; time.Sleep(linger) {
		idle, wake := context.WithTimeout(ctx, inspectEvery)
		tip, _ := r.journal.Wait(idle, at.Record) // the inspection is due, or this is the last round
		wake()
		last := ctx.Err() != nil
		if last {
			tip = r.journal.Tip()
		}
		if at, err = r.copy(work, at, tip); err != nil || last {
			break
		}
		if time.Since(inspected) >= inspectEvery {
			inspected, err = time.Now(), r.inspect(work)
		}
	}
	return err
}

// copy feeds the records between two positions, and returns where it got to.
func (r *Relay) copy(ctx context.Context, from, to journal.Position) (journal.Position, error) {
	w := newWindow(r.store.JS)
	next := r.next.Load()
	for batch, err := range r.journal.Follow(ctx, from, to.Message) {
		if err != nil {
			return from, err
		}
		for number, record := range batch.Records() {
			if number == next {
				err, next = errors.Join(err, w.add(ctx, number, record)), next+1
			}
		}
		if batch.Damaged {
			r.log.Error("the journal is damaged", "from", batch.Record, "records", batch.End.Record-batch.Record)
		}
		for ; err == nil && next < batch.End.Record; next++ {
			err = w.add(ctx, next, nil)
		}
		if err != nil {
			return from, err
		}
		from = batch.End
	}
	r.next.Store(next)
	return from, w.flush(ctx)
}
