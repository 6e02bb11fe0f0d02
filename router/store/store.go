// Package store makes and opens the JetStream streams and buckets that hold
// all of a router's state.
package store

import (
	"context"
	"errors"
	"fmt"
	"maps"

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

// Store is the JetStream account that routers share.
type Store struct {
	JS       jetstream.JetStream
	Replicas int
}

// Stream opens a stream, and makes it from config if it does not exist.
func (s *Store) Stream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := s.JS.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		config.Replicas, config.Metadata = s.Replicas, versioned(config.Metadata)
		stream, err = s.JS.CreateStream(ctx, config)
	}
	if err != nil {
		return nil, fmt.Errorf("opening stream %s: %w", config.Name, err)
	}
	return stream, checkFormat(config.Name, stream.CachedInfo().Config.Metadata)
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

// Bucket opens a key-value bucket, and makes it from config if it does not exist.
func (s *Store) Bucket(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	bucket, err := s.JS.KeyValue(ctx, config.Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		config.Replicas, config.Metadata = s.Replicas, versioned(config.Metadata)
		bucket, err = s.JS.CreateKeyValue(ctx, config)
	}
	if err != nil {
		return nil, fmt.Errorf("opening bucket %s: %w", config.Bucket, err)
	}
	status, err := bucket.Status(ctx)
	if err != nil {
		return nil, fmt.Errorf("opening bucket %s: %w", config.Bucket, err)
	}
	return bucket, checkFormat(config.Bucket, status.Metadata())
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

func checkFormat(name string, metadata map[string]string) error {
	switch format := metadata[FormatKey]; format {
	case Format:
		return nil
	case "":
		return fmt.Errorf("%s exists, but hookweir did not make it: use another NATS account, or remove it", name)
	default:
		return fmt.Errorf("%s has format %s, and this hookweir reads format %s: upgrade hookweir", name, format, Format)
	}
}

// Conflict reports whether a write was refused because the sequence or the
// revision that it expected has been overtaken.
func Conflict(err error) bool {
	const stillInFlight = 10164 // a cluster has accepted another write, but not yet stored it
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == stillInFlight)
}
