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
	found, err := r.findDamage(ctx, feed)
	if err == nil && found.from > 0 {
		r.log.Warn("rebuilding the feed from the journal", "cause", found.cause, "from", found.from)
		if err = r.savePlan(ctx, found.from); err == nil {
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

// damage is the first number at which the feed cannot be trusted, and why.
type damage struct {
	from  uint64
	cause string
}

// findDamage returns zero for a sound feed.
func (r *Relay) findDamage(ctx context.Context, feed jetstream.Stream) (damage, error) {
	// The server notices a torn block only when it loads it. A power cut can tear
	// only what was written lately, so a bounded look at the end finds it.
	const recent, stride = 100_000, 256
	state := feed.CachedInfo().State
	for sequence := max(state.FirstSeq, 1, state.LastSeq-min(state.LastSeq, recent)); sequence <= state.LastSeq; sequence += stride {
		if _, err := feed.GetMsg(ctx, sequence); err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return damage{}, err
		}
	}
	info, err := feed.Info(ctx, jetstream.WithDeletedDetails(true))
	if err != nil {
		return damage{}, err
	}
	tip, err := r.journal.Refresh(ctx)
	if err != nil {
		return damage{}, err
	}
	start, err := r.journal.Start(ctx)
	if err != nil {
		return damage{}, err
	}
	due, err := r.journal.SeekTime(ctx, time.Now().Add(-r.retention/10*9))
	switch state = info.State; {
	case err != nil:
		return damage{}, err
	case state.FirstSeq > due.Record:
		return damage{due.Record, "its oldest records went before their time"}, nil
	case len(state.Deleted) > 0:
		return damage{state.Deleted[0], "records are missing from it"}, nil
	case state.LastSeq >= tip.Record:
		return damage{tip.Record, "it is ahead of the journal"}, nil
	case state.LastSeq+1 < start.Record:
		return damage{start.Record, "its next record was pruned"}, nil
	case state.Msgs == 0 || state.LastSeq < start.Record:
		return damage{}, nil
	}
	if same, err := r.matches(ctx, feed, state.LastSeq); err != nil || same {
		return damage{}, err
	}
	return damage{state.FirstSeq, "its last record differs from the journal's"}, nil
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
