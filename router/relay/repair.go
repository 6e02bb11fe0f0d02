package relay

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
)

var errDamaged = errors.New("the feed is damaged")

// resume returns the number of the next record to feed, after any repair.
func (r *Relay) resume(ctx context.Context) (uint64, error) {
	feed, err := r.open(ctx)
	if err != nil {
		return 0, err
	}
	hole, err := r.findDamage(ctx, feed)
	if err == nil && hole > 0 {
		r.log.Warn("the feed is damaged, and is being rebuilt from the journal", "from", hole)
		if err = r.savePlan(ctx, hole); err == nil {
			feed, err = r.open(ctx)
		}
	}
	if err != nil {
		return 0, err
	}
	return feed.CachedInfo().State.LastSeq + 1, nil
}

// inspect fails if the feed no longer is what the relay left it as.
func (r *Relay) inspect(ctx context.Context) error {
	feed, err := r.store.JS.Stream(ctx, schema.FeedStream)
	if err != nil {
		return err
	}
	if state := feed.CachedInfo().State; state.NumDeleted > 0 || state.LastSeq+1 < r.next.Load() {
		return errDamaged
	}
	return nil
}

// findDamage returns the first number at which the feed cannot be trusted, or zero.
func (r *Relay) findDamage(ctx context.Context, feed jetstream.Stream) (uint64, error) {
	// The server notices a torn block only when it loads it. A power cut can tear
	// only what was written lately, so a bounded look at the end finds it.
	const recent, stride = 100_000, 256
	state := feed.CachedInfo().State
	for sequence := max(state.FirstSeq, 1, state.LastSeq-min(state.LastSeq, recent)); sequence <= state.LastSeq; sequence += stride {
		if _, err := feed.GetMsg(ctx, sequence); err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return 0, err
		}
	}
	info, err := feed.Info(ctx, jetstream.WithDeletedDetails(true))
	if err != nil {
		return 0, err
	}
	tip, err := r.journal.Refresh(ctx)
	if err != nil {
		return 0, err
	}
	start, err := r.journal.Start(ctx)
	if err != nil {
		return 0, err
	}
	due, err := r.journal.SeekTime(ctx, time.Now().Add(-r.retention/10*9))
	switch state = info.State; {
	case err != nil:
		return 0, err
	case state.FirstSeq > due.Record: // the head went before its time
		return due.Record, nil
	case len(state.Deleted) > 0:
		return state.Deleted[0], nil
	case state.LastSeq >= tip.Record: // the journal was put back to an earlier state
		return tip.Record, nil
	case state.LastSeq+1 < start.Record: // what comes next was pruned
		return start.Record, nil
	case state.Msgs == 0 || state.LastSeq < start.Record:
		return 0, nil
	}
	if same, err := r.matches(ctx, feed, state.LastSeq); err != nil || same {
		return 0, err
	}
	return state.FirstSeq, nil
}

// matches reports whether the feed's message is the journal's record of that number.
func (r *Relay) matches(ctx context.Context, feed jetstream.Stream, number uint64) (bool, error) {
	fed, err := feed.GetMsg(ctx, number)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	at, err := r.journal.Seek(ctx, number)
	if err != nil {
		return false, err
	}
	for batch, err := range r.journal.Read(ctx, at, r.journal.Tip().Message) {
		if err != nil {
			return false, err
		}
		for n, record := range batch.Records() {
			if n == number {
				return bytes.Equal(fed.Data, schema.AppendNumbered(nil, record, n)), nil
			}
		}
		if batch.End.Record > number {
			break
		}
	}
	return true, nil // the journal has lost it, so the feed's copy is the better one
}
