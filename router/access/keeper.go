package access

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
)

const (
	// The keys are a stream and not a bucket, because any replica may answer for
	// a bucket, and one that lags would still hold a revoked key.
	streamName    = "HOOKS_KEYS"
	subjectPrefix = "hooks.keys."
	// The server announces each change here. Routers also ask, every pollEvery.
	changedPrefix = "hooks.rekeyed."
	pollEvery     = time.Second
	// recordGrace is how long a change is left to the router that made it.
	recordGrace = 5 * time.Second
)

// Options say what a [Keeper] stands on.
type Options struct {
	Store *store.Store
	// Address is the list of [scheme://]host:port that goes into new keys' URLs.
	Address string
	// Record journals a notice.
	Record func(context.Context, *schema.Event) error
	Log    *slog.Logger
}

// Keeper stores keys. Any number may share one store.
type Keeper struct {
	Options
	keys   *Directory
	stream jetstream.Stream

	turn  chan struct{} // held during a refresh, and guards what follows
	next  uint64        // the first sequence that has not been read
	fresh time.Time     // when the last refresh that succeeded began
}

// Keep loads the stored keys into the directory. [Keeper.Follow] keeps it current.
func (d *Directory) Keep(ctx context.Context, o Options) (*Keeper, error) {
	stream, err := o.Store.Stream(ctx, jetstream.StreamConfig{
		Name: streamName, Subjects: []string{subjectPrefix + "*"}, MaxMsgsPerSubject: 1,
		RePublish: &jetstream.RePublish{Source: subjectPrefix + "*", Destination: changedPrefix + "{{wildcard(1)}}", HeadersOnly: true},
	})
	if err != nil {
		return nil, err
	}
	k := &Keeper{Options: o, keys: d, stream: stream, turn: make(chan struct{}, 1), next: 1}
	if err := k.refresh(ctx); err != nil {
		return nil, err
	}
	d.keeper = k
	close(d.loaded)
	return k, nil
}

// Follow applies the changes that other routers make, until ctx ends or the
// store fails.
func (k *Keeper) Follow(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	sub, err := k.Store.JS.Conn().Subscribe(changedPrefix+"*", func(*nats.Msg) {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	for {
		if err := k.refresh(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-time.After(pollEvery):
		}
	}
}

// refresh reads every change that was stored before the call. Calls that wait
// together share one read, so a flood of wrong secrets costs the store little.
func (k *Keeper) refresh(ctx context.Context) error {
	asked := time.Now()
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return fmt.Errorf("reading the keys: %w", ctx.Err())
	}
	if k.fresh.After(asked) {
		return nil
	}
	began := time.Now()
	changed, err := k.read(ctx)
	if len(changed) > 0 {
		entries := maps.Clone(k.keys.table.Load().entries)
		maps.Copy(entries, changed)
		k.keys.use(entries)
	}
	if err != nil {
		return fmt.Errorf("reading the keys: %w", err)
	}
	k.fresh = began
	return nil
}

func (k *Keeper) read(ctx context.Context) (map[string]entry, error) {
	changed := map[string]entry{}
	var unreadable error
	for {
		attempt, cancel := context.WithTimeout(ctx, 2*askWait)
		msg, err := k.stream.GetMsg(attempt, k.next, jetstream.WithGetMsgSubject(subjectPrefix+"*"))
		cancel()
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return changed, unreadable
		} else if err != nil {
			return changed, err
		}
		e, err := parseEntry(msg.Sequence, msg.Data)
		if err != nil { // it replaced whatever the key was, and must not hold up later revocations
			unreadable, e.sequence, e.Name = err, msg.Sequence, msg.Subject[len(subjectPrefix):]
		}
		changed[e.Name], k.next = e, msg.Sequence+1
	}
}

// update stores what edit makes of a key, which is zero if there is none.
func (k *Keeper) update(ctx context.Context, name string, edit func(*entry) error) (entry, error) {
	const attempts = 20
	for attempt := 1; ; attempt++ {
		if err := k.refresh(ctx); err != nil {
			return entry{}, err
		}
		e := k.keys.table.Load().entries[name]
		if err := edit(&e); err != nil {
			return entry{}, err
		}
		e.Format = entryFormat
		text, err := schema.ToJSON(e)
		if err != nil {
			return entry{}, err
		}
		_, err = k.Store.JS.Publish(ctx, subjectPrefix+name, []byte(text), jetstream.WithExpectLastSequencePerSubject(e.sequence))
		if store.Conflict(err) && attempt < attempts {
			time.Sleep(time.Duration(attempt) * 5 * time.Millisecond) // the other write may still be in flight
			continue
		} else if err != nil {
			return entry{}, fmt.Errorf("storing key %s (see with \"hookweir keys list\" whether it changed): %w", name, err)
		}
		_ = k.refresh(ctx) // the change is stored, and Follow will find it in any case
		return e, nil
	}
}

// record journals a key's changes, and then notes that it has. A crash in
// between repeats a record, with the same id.
func (k *Keeper) record(ctx context.Context, e entry) error {
	done := map[string]bool{}
	for _, c := range e.Unrecorded {
		notice := schema.NewNotice(c.KeyChanged)
		notice.ID, notice.Time, done[c.ID] = c.ID, c.Time, true
		if err := k.Record(ctx, notice); err != nil {
			return fmt.Errorf("recording that key %s was %s: %w", c.Name, c.Action, err)
		}
	}
	_, err := k.update(ctx, e.Name, func(e *entry) error {
		for len(e.Unrecorded) > 0 && done[e.Unrecorded[0].ID] {
			e.Unrecorded = e.Unrecorded[1:]
		}
		return nil
	})
	return err
}

// RecordLeftovers journals the changes that a crash or an outage left
// unrecorded, until ctx ends or the journal fails.
func (k *Keeper) RecordLeftovers(ctx context.Context) error {
	for {
		for _, e := range k.keys.table.Load().entries {
			if len(e.Unrecorded) > 0 && time.Since(e.Unrecorded[0].Time) > recordGrace {
				if err := k.record(ctx, e); err != nil {
					return err
				}
			}
		}
		if !bus.Pause(ctx, pollEvery) {
			return ctx.Err()
		}
	}
}
