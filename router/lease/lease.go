// Package lease picks the one router that does a job for all.
//
// A lease is a key in a bucket. Its holder rewrites it all the time, and the
// others take it when they have seen it stand still; no clocks need to agree.
// A holder that was paused may act once more before it notices its loss, so the
// job must also fence its own writes.
package lease

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
)

const (
	renewEvery = 500 * time.Millisecond
	// holdFor is how long a holder works on after it sent its last good renewal.
	holdFor = 2 * time.Second
	// takeAfter is how long a lease must stand still before it is taken.
	takeAfter = 2500 * time.Millisecond
	lookEvery = 100 * time.Millisecond
	// askFor bounds one request, which is lost if its server has died.
	askFor = time.Second
)

// ErrLost ends the job of a holder that could not renew its lease in time.
var ErrLost = errors.New("the lease could not be renewed")

var notInKeys = regexp.MustCompile(`\W+`)

// Lease is one router's claim to one job. It is for one goroutine.
type Lease struct {
	store    *store.Store
	name, id string

	bucket   jetstream.KeyValue
	revision uint64
}

// New returns a lease that is not yet held.
func New(s *store.Store, name string) *Lease {
	return &Lease{store: s, name: notInKeys.ReplaceAllString(name, "-"), id: schema.NewID()}
}

// Do waits for the lease, runs the job while it holds, and hands it on.
func (l *Lease) Do(ctx context.Context, job func(context.Context) error) (err error) {
	// In memory, renewals cost no fsync, and the lease of a router that embeds
	// its server dies with it.
	l.bucket, err = l.store.Bucket(ctx, jetstream.KeyValueConfig{
		Bucket: "HOOKS_LEASES", Storage: jetstream.MemoryStorage, Metadata: map[string]string{store.DerivedKey: "true"},
	})
	if err != nil {
		return err
	}
	since, err := l.await(ctx)
	if err != nil {
		return fmt.Errorf("waiting for the lease: %w", err)
	}

	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	lapse := time.AfterFunc(time.Until(since.Add(holdFor)), func() { lose(ErrLost) })
	defer lapse.Stop()
	done := make(chan error, 1)
	go func() { done <- job(held) }()
	for { // a job that is told to stop keeps the lease until it has
		select {
		case err := <-done:
			_ = l.write(ctx, "") // failing that, the others wait it out
			if cause := context.Cause(held); errors.Is(cause, ErrLost) {
				return cause
			}
			return err
		case <-time.After(renewEvery):
			if sent := time.Now(); l.renew(ctx) == nil {
				lapse.Reset(time.Until(sent.Add(holdFor)))
			}
		}
	}
}

// await returns when the write that won the lease was sent.
func (l *Lease) await(ctx context.Context) (time.Time, error) {
	for moved := time.Now(); ctx.Err() == nil; time.Sleep(lookEvery) {
		holder, revision, err := l.read(ctx)
		if err != nil {
			return time.Time{}, err
		}
		if revision != l.revision {
			l.revision, moved = revision, time.Now()
		}
		if holder != "" && holder != l.id && time.Since(moved) < takeAfter {
			continue
		}
		sent := time.Now()
		if err := l.write(ctx, l.id); !store.Conflict(err) {
			return sent, err
		}
	}
	return time.Time{}, ctx.Err()
}

func (l *Lease) renew(ctx context.Context) error {
	err := l.write(ctx, l.id)
	if store.Conflict(err) { // perhaps with a renewal whose acknowledgement was lost
		if holder, revision, _ := l.read(ctx); holder == l.id {
			l.revision = revision
			return l.write(ctx, l.id)
		}
	}
	return err
}

// read may be answered by a replica that lags, which write then finds out.
func (l *Lease) read(ctx context.Context) (holder string, revision uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	entry, err := l.bucket.Get(ctx, l.name)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return "", 0, nil
	} else if err != nil {
		return "", 0, err
	}
	return string(entry.Value()), entry.Revision(), nil
}

func (l *Lease) write(ctx context.Context, holder string) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askFor)
	defer cancel()
	var revision uint64
	if l.revision == 0 { // which also follows a lease that an admin has deleted
		revision, err = l.bucket.Create(ctx, l.name, []byte(holder))
	} else {
		revision, err = l.bucket.Update(ctx, l.name, []byte(holder), l.revision)
	}
	if err == nil {
		l.revision = revision
	}
	return err
}
