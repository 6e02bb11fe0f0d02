package audit

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// Prune answers [api.PruneJournal]. Nothing is cut until the prune's own record is signed.
func (l *Log) Prune(ctx context.Context, caller api.Caller, q api.Prune) (api.Pruned, error) {
	const clockSlack = time.Minute
	if q.Before.IsZero() {
		return api.Pruned{}, api.Errorf(api.Invalid, "a prune needs the time before which records are to be removed")
	}
	if time.Until(q.Before) > clockSlack {
		return api.Pruned{}, api.Errorf(api.Invalid, "%s is in the future, so every record would be removed", q.Before.Format(time.RFC3339))
	}
	start, keep, err := l.older(ctx, q.Before)
	if err == nil && !q.DryRun {
		err = l.cut(ctx, start, keep, caller.Key)
	}
	return api.Pruned{Removed: keep.Record - start.Record, First: keep.Record}, err
}

// Expire is the scheduled prune of what is older than the retention.
func (l *Log) Expire(ctx context.Context, retention time.Duration) error {
	start, keep, err := l.older(ctx, time.Now().Add(-retention))
	if err != nil {
		return err
	}
	for batch, err := range l.Journal.Read(ctx, start, keep.Message) {
		if err != nil {
			return err
		}
		for _, record := range batch.Records() {
			// Earlier prunes alone are no reason, or a quiet router would prune for ever.
			if _, event, _ := schema.PeekRecord(record); event != schema.EventJournalPruned {
				return l.cut(ctx, start, keep, schema.RouterName)
			}
		}
	}
	return nil
}

// older returns the stretch of the journal that was stored before a time.
func (l *Log) older(ctx context.Context, t time.Time) (start, end journal.Position, err error) {
	if _, err = l.Journal.Refresh(ctx); err != nil {
		return start, end, err
	}
	if start, err = l.Journal.Start(ctx); err != nil {
		return start, end, err
	}
	if end, err = l.Journal.SeekTime(ctx, t); end.Record < start.Record {
		end = start
	}
	return start, end, err
}

func (l *Log) cut(ctx context.Context, start, keep journal.Position, by string) error {
	if keep.Record > start.Record {
		if err := l.allSigned(ctx); err != nil { // so as not to record a prune that cannot be done
			return err
		}
		if err := l.Record(ctx, schema.NewNotice(schema.JournalPruned{First: keep.Record, By: by})); err != nil {
			return err
		}
		if err := l.allSigned(ctx); err != nil {
			return err
		}
	}
	// With nothing new to cut, this finishes a prune that was interrupted.
	if err := l.Journal.Prune(ctx, keep); err != nil || keep.Record == 1 {
		return err
	}
	feed, err := l.JS.Stream(ctx, schema.FeedStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) { // it is being made anew, from the journal
		return nil
	} else if err != nil {
		return err
	}
	return feed.Purge(ctx, jetstream.WithPurgeSequence(keep.Record))
}

func (l *Log) allSigned(ctx context.Context) error {
	tip, err := l.Journal.Refresh(ctx)
	if err != nil {
		return err
	}
	newest, err := l.await(ctx, tip.Record-1)
	if err == nil && newest.size() < tip.Record-1 {
		err = api.Errorf(api.Unavailable, `nothing was pruned, because records %d to %d are not signed: "hookweir audit verify" says more`, newest.size()+1, tip.Record-1)
	}
	return err
}
