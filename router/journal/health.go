package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// failureLasts outlasts the pause before a router tries to record its refusals again.
	failureLasts = 2 * time.Second
	// silence is how long a replica may miss its heartbeats, which come every second.
	silence = 3 * time.Second
)

// Write is what became of one batch.
type Write struct {
	Records, Bytes int
	Began          time.Time
	Err            error
}

// Watch sets a function that is told of every later write.
func (j *Journal) Watch(written func(Write)) { j.watcher.Store(&written) }

type failure struct {
	err error
	at  time.Time
}

func (j *Journal) wrote(w Write) {
	if w.Err == nil {
		j.failure.Store(nil)
	} else {
		j.failure.Store(&failure{w.Err, time.Now()})
	}
	if written := j.watcher.Load(); written != nil {
		(*written)(w)
	}
}

// Writable fails unless a record could be stored now. It stores none.
func (j *Journal) Writable(ctx context.Context) error {
	if last := j.failure.Load(); last != nil && time.Since(last.at) < failureLasts {
		return last.err
	}
	// Only the stream's leader answers a write, and it refuses one that is meant for another stream.
	const wrongStream = 10060
	_, err := j.writer.js.Publish(ctx, subject, nil, jetstream.WithExpectStream("none"), jetstream.WithRetryAttempts(0))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); err != nil && (!ok || refusal.ErrorCode != wrongStream) {
		return fmt.Errorf("the journal has no leader that takes writes: %w", err)
	}
	info, err := j.info(ctx)
	if err != nil || info.Cluster == nil {
		return err
	}
	// A leader that has lost its followers takes a while to step down.
	up := 1
	for _, replica := range info.Cluster.Replicas {
		if !replica.Offline && replica.Active < silence {
			up++
		}
	}
	if all := info.Config.Replicas; up <= all/2 {
		return fmt.Errorf("only %d of the journal's %d replicas are up", up, all)
	}
	return nil
}
