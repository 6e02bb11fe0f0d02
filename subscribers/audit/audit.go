// Package audit keeps a Merkle tree over the journal's records and signs
// checkpoints of it. Package proof checks them.
//
// The tree only grows, by one write that holds the new hashes together with
// their checkpoint and names the write before it. A checkpoint leaves the router
// only once that write is stored. So no crash and no second router can bring
// about two checkpoints that disagree.
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// Store makes and opens what routers share.
type Store interface {
	Stream(context.Context, jetstream.StreamConfig) (jetstream.Stream, error)
	State(context.Context) (jetstream.KeyValue, error)
}

// Options are what a [Log] works with.
type Options struct {
	JS      jetstream.JetStream
	Store   Store
	Journal *journal.Journal
	// Record writes one of the router's own events to the journal.
	Record func(context.Context, *schema.Event) error
	// Key is the operator's own. Without one, the routers make one and share it.
	Key *Key
	// Witness is a file outside the store that keeps a recent checkpoint, so that
	// a store that was put back to an earlier state is noticed. It may be empty.
	Witness string
	// Sinks are each told of the newest checkpoint, in an event named [EventCheckpoint].
	Sinks  map[string]schema.Observer
	Logger *slog.Logger
}

// Log is the signed log.
type Log struct {
	Options
	seals   seals
	state   jetstream.KeyValue
	trouble atomic.Pointer[string]
}

// Open opens the log, and makes it and its key if need be. [Log.Seal] does the signing.
func Open(ctx context.Context, o Options) (_ *Log, err error) {
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	l := &Log{Options: o}
	if l.seals, err = openSeals(ctx, o.JS, o.Store); err != nil {
		return nil, err
	}
	if l.state, err = o.Store.State(ctx); err != nil {
		return nil, err
	}
	if err := l.openKeys(ctx); err != nil {
		return nil, fmt.Errorf("the signing key: %w", err)
	}
	return l, nil
}

// Trouble returns why this router has stopped signing, or nil.
func (l *Log) Trouble() error {
	if text := l.trouble.Load(); text != nil {
		return errors.New(*text)
	}
	return nil
}

// Checkpoint answers [api.GetCheckpoint].
func (l *Log) Checkpoint(ctx context.Context, _ api.Caller, q api.CheckpointQuery) (api.LogState, error) {
	start, err := l.Journal.Start(ctx) // before the tip, so that the prune's own record is covered
	if err != nil {
		return api.LogState{}, err
	}
	tip, err := l.Journal.Refresh(ctx)
	if err != nil {
		return api.LogState{}, err
	}
	state := api.LogState{First: start.Record, Last: tip.Record - 1}
	var newest *seal
	if q.Wait {
		newest, err = l.await(ctx, state.Last)
	} else {
		newest, err = l.seals.last(ctx)
	}
	if err != nil {
		return api.LogState{}, err
	}
	ring, err := l.keys(ctx)
	state.Checkpoint, state.Keys = newest.Checkpoint, ring.Public
	if trouble := l.Trouble(); trouble != nil {
		state.Trouble = trouble.Error()
	}
	return state, err
}

// await returns the newest seal once it covers a record, or when that is not to be expected.
func (l *Log) await(ctx context.Context, record uint64) (*seal, error) {
	return l.awaitSeal(ctx, func(s *seal) bool { return s.Checkpoint != "" && s.size() >= record || l.Trouble() != nil })
}

// awaitSeal returns the newest seal once it will do, or after a while. It polls,
// because the signer may be another router.
func (l *Log) awaitSeal(ctx context.Context, willDo func(*seal) bool) (*seal, error) {
	const patience, pause = 10 * time.Second, 20 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(pause) {
		newest, err := l.seals.last(ctx)
		if err != nil || willDo(newest) || time.Now().After(deadline) {
			return newest, err
		}
	}
}
