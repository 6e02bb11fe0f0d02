// Package observers is the router's side of durable observers. It alone makes
// their consumers, and it keeps their places and dead letters.
//
// An observer has a consumer of its own name on two streams: the feed, and a
// work queue of records that are to be delivered again. Its place is also kept
// outside the feed, as a record number, because the feed can be lost and expires.
package observers

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/records"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	placeBucket  = "HOOKS_OBSERVERS"
	letterBucket = "HOOKS_DEAD_LETTERS"
	// formatVersion is that of the values in both buckets.
	formatVersion schema.JSON = "1"
)

// Options say what a [Registry] stands on.
type Options struct {
	Store   *store.Store
	Records *records.Reader
	// Record journals a notice.
	Record func(context.Context, *schema.Event, schema.Outcome) error
	// Prefix returns the JetStream API prefix that a caller must use. Nil
	// means the default for all.
	Prefix func(api.Caller) string
}

// Registry answers the verbs of observers. Any number may share one store.
type Registry struct {
	opts    Options
	js      jetstream.JetStream
	places  jetstream.KeyValue
	letters jetstream.KeyValue
	// placing spares one router conflicts with itself; revisions settle the rest.
	placing sync.Mutex
}

// Open makes the registry's stream and buckets if need be. Call [Registry.Run]
// to keep the observers' places.
func Open(ctx context.Context, opts Options) (*Registry, error) {
	r := &Registry{opts: opts, js: opts.Store.JS}
	var err error
	if r.places, err = opts.Store.Bucket(ctx, jetstream.KeyValueConfig{Bucket: placeBucket}); err != nil {
		return nil, err
	}
	if r.letters, err = opts.Store.Bucket(ctx, jetstream.KeyValueConfig{Bucket: letterBucket}); err != nil {
		return nil, err
	}
	_, err = opts.Store.Stream(ctx, jetstream.StreamConfig{
		Name: ReplayStream, Subjects: []string{replaySubject("*")},
		Retention: jetstream.WorkQueuePolicy, MaxBytes: maxReplayBytes, Discard: jetstream.DiscardNew,
	})
	return r, err
}

// Serve puts the verbs of observers on the mux.
func (r *Registry) Serve(mux *verbs.Mux) {
	verbs.Handle(mux, api.RegisterObserver, r.register)
	verbs.Handle(mux, api.CheckObserver, r.check)
	verbs.Handle(mux, api.FailRecord, r.fail)
	verbs.Handle(mux, api.ListObservers, r.list)
	verbs.Handle(mux, api.ListDeadLetters, r.deadLetters)
	verbs.Handle(mux, api.RetryDeadLetter, r.retry)
	verbs.Handle(mux, api.RedriveObserver, r.redrive)
	verbs.Handle(mux, api.RemoveObserver, r.remove)
}

func (r *Registry) read(ctx context.Context, query api.Query) (api.Page, error) {
	return r.opts.Records.Read(ctx, api.Caller{}, query)
}

// mayRun holds an observer's key to the observer of its own name.
func mayRun(caller api.Caller, name string) error {
	if caller.Role != api.RoleAdmin && caller.Key != name {
		return api.Errorf(api.Forbidden, "key %s may run only the observer %s", caller.Key, caller.Key)
	}
	return checkName(name)
}

func checkName(name string) error {
	if !schema.ValidToken(name) {
		return api.Errorf(api.Invalid, "an observer's name must be %s", schema.TokenRule)
	}
	return nil
}

func decode(entry jetstream.KeyValueEntry, value any) error {
	text := schema.JSON(entry.Value())
	if version := text.Get("version"); version != formatVersion {
		return fmt.Errorf("%s in %s has format version %q, which this release cannot read", entry.Key(), entry.Bucket(), version)
	}
	return text.Decode(value)
}

func encode(value any) ([]byte, error) {
	text, err := schema.ToJSON(value)
	return []byte(text.With("version", formatVersion)), err
}

func keysOf(ctx context.Context, bucket jetstream.KeyValue, filter string) ([]string, error) {
	lister, err := bucket.ListKeysFiltered(ctx, filter)
	if err != nil {
		return nil, err
	}
	var keys []string
	for key := range lister.Keys() {
		keys = append(keys, key)
	}
	return keys, ctx.Err()
}

// list returns every observer, by name.
func (r *Registry) list(ctx context.Context, _ api.Caller, _ api.None) ([]api.ObserverStatus, error) {
	var list []api.ObserverStatus
	err := r.eachPlace(ctx, func(p *place) error {
		letters, err := keysOf(ctx, r.letters, p.name+".*")
		if err != nil {
			return err
		}
		status := api.ObserverStatus{Name: p.name, Interest: p.Interest, Position: p.Position, Failed: uint64(len(letters)), Missed: p.missed, Active: p.active()}
		if p.consumer != nil {
			status.Lag = unfinished(p.consumer)
		}
		replays, err := r.consumer(ctx, ReplayStream, p.name)
		if replays != nil {
			status.Replays = unfinished(replays)
		}
		list = append(list, status)
		return err
	})
	return list, err
}

// remove forgets an observer. Its place goes last, so that a removal that was
// cut short can be repeated.
func (r *Registry) remove(ctx context.Context, _ api.Caller, ref api.ObserverRef) (api.None, error) {
	r.placing.Lock()
	defer r.placing.Unlock()
	p, err := r.survey(ctx, ref.Name)
	if err != nil {
		return api.None{}, err
	}
	if p.active() {
		return api.None{}, api.Errorf(api.Conflict, "observer %s is running, and would register anew: stop it, or take it out of the config, first", p.name)
	}
	for _, stream := range []string{schema.FeedStream, ReplayStream} {
		if err := r.js.DeleteConsumer(ctx, stream, ref.Name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return api.None{}, err
		}
	}
	// A bucket is a stream, in which one purge does for any number of keys.
	for name, subject := range map[string]string{ReplayStream: replaySubject(ref.Name), "KV_" + letterBucket: "$KV." + letterBucket + "." + ref.Name + ".*"} {
		stream, err := r.js.Stream(ctx, name)
		if err == nil {
			err = stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
		}
		if err != nil {
			return api.None{}, err
		}
	}
	return api.None{}, r.places.Delete(ctx, ref.Name)
}
