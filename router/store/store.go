// Package store makes and opens the JetStream streams and buckets that hold
// all of a router's state.
package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The metadata that marks a stream as hookweir's.
const (
	// FormatKey holds the version of the stream's layout.
	FormatKey = "hookweir.format"
	// DerivedKey marks a stream that is rebuilt from the journal, and so needs no backup.
	DerivedKey = "hookweir.derived"
)

// Format is the version of every stream's layout.
const Format = "1"

// Copies of each record are stored: one in the journal, and one in the feed.
const Copies = 2

const (
	// patience outlasts the election of a cluster that has just started.
	patience       = 30 * time.Second
	attemptTimeout = 3 * time.Second
	retryPause     = 100 * time.Millisecond
)

// The server's errors that the client library does not name.
const (
	noSuitablePeers jetstream.ErrorCode = 10005
	notAvailable    jetstream.ErrorCode = 10008
	offline         jetstream.ErrorCode = 10118
	stillInFlight   jetstream.ErrorCode = 10164 // a cluster has accepted another write, but not yet stored it
)

var errLeaderless = errors.New("it has no leader: most of its servers must be up")

// Store is the JetStream account that routers share.
type Store struct {
	JS       jetstream.JetStream
	Replicas int
	Sole     bool // no other router uses it
}

// Stream opens a stream, and makes it from config if it does not exist. It
// refuses one whose settings are weaker than config's.
func (s *Store) Stream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Replicas, config.Metadata = s.Replicas, versioned(config.Metadata)
	return s.open(ctx, config, func(ctx context.Context) error {
		_, err := s.JS.CreateStream(ctx, config)
		return err
	})
}

// open waits out an election, and other routers that make the same stream.
func (s *Store) open(ctx context.Context, want jetstream.StreamConfig, create func(context.Context) error) (jetstream.Stream, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(retryPause) {
		stream, err := s.attempt(ctx, want.Name, create)
		if err == nil {
			return stream, check(want, stream.CachedInfo().Config)
		}
		if Passing(err) && ctx.Err() == nil && time.Now().Before(deadline) {
			continue
		}
		if refused(err, noSuitablePeers) {
			err = fmt.Errorf("%w: %d replicas need as many servers with JetStream, or else a lower --replicas", err, want.Replicas)
		}
		return nil, fmt.Errorf("opening stream %s: %w", want.Name, err)
	}
}

func (s *Store) attempt(ctx context.Context, name string, create func(context.Context) error) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	stream, err := s.JS.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if err := create(ctx); err != nil {
			return nil, err
		}
		stream, err = s.JS.Stream(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	if group := stream.CachedInfo().Cluster; group != nil && group.RaftGroup != "" && group.Leader == "" {
		return nil, errLeaderless
	}
	return stream, nil
}

// Passing reports whether a cluster may soon do what it has just failed to.
func Passing(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errLeaderless) || errors.Is(err, nats.ErrReconnectBufExceeded) ||
		errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse) ||
		refused(err, noSuitablePeers, notAvailable, offline, jetstream.JSErrCodeStreamNotFound, jetstream.JSErrCodeStreamNameInUse)
}

func refused(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

// Derived is [Store.Stream] for a stream that can be rebuilt from the journal.
// Where the server allows it, writes to it are not synced.
func (s *Store) Derived(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Metadata = versioned(config.Metadata)
	config.Metadata[DerivedKey] = "true"
	if s.Replicas <= 1 {
		config.PersistMode = jetstream.AsyncPersistMode
	}
	return s.Stream(ctx, config)
}

// Bucket is [Store.Stream] for a key-value bucket.
func (s *Store) Bucket(ctx context.Context, config jetstream.KeyValueConfig) (bucket jetstream.KeyValue, err error) {
	config.Replicas, config.Metadata = s.Replicas, versioned(config.Metadata)
	_, err = s.open(ctx, streamOf(config), func(ctx context.Context) error {
		_, err := s.JS.CreateKeyValue(ctx, config)
		return err
	})
	if err != nil {
		return nil, err
	}
	if bucket, err = s.JS.KeyValue(ctx, config.Bucket); err != nil {
		return nil, fmt.Errorf("opening bucket %s: %w", config.Bucket, err)
	}
	return bucket, nil
}

// State opens the bucket for small facts that belong in no stream. Each package
// prefixes its keys with its own name.
func (s *Store) State(ctx context.Context) (jetstream.KeyValue, error) {
	return s.Bucket(ctx, jetstream.KeyValueConfig{Bucket: "HOOKS_STATE"})
}

func versioned(metadata map[string]string) map[string]string {
	out := map[string]string{FormatKey: Format}
	maps.Copy(out, metadata)
	return out
}

// Conflict reports whether a write was refused because the sequence or the
// revision that it expected has been overtaken.
func Conflict(err error) bool {
	return refused(err, jetstream.JSErrCodeStreamWrongLastSequence, stillInFlight)
}
