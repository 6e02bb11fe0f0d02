// Package journal is the synced, append-only log of records. Any number of
// routers write to it at once; records that are waiting share one message, and
// so one fsync.
package journal

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
)

const (
	subject = "hooks.journal"
	// The server announces each stored message's headers here, which tells every
	// router of the others' writes.
	storedSubject = "hooks.stored"
	// startKey is the stream metadata that says where a pruned journal begins.
	startKey = "hookweir.start"
	// DuplicateWindow is how long the server recognises a retried write.
	DuplicateWindow = time.Minute
)

// Journal reads and writes the log.
type Journal struct {
	js     jetstream.JetStream
	reads  jetstream.JetStream
	log    *slog.Logger
	writer *writer
	stop   func()
	behind chan struct{} // asks for a refresh
	marks  marks
	recent recent
	ahead  ahead
	guard  atomic.Pointer[func(record []byte) error]

	watcher atomic.Pointer[func(Write)]
	failure atomic.Pointer[failure] // of the last write

	mu       sync.Mutex
	tip      Position      // where the next message will be, as far as we know
	advanced chan struct{} // closed when the tip moves; nil while nobody waits
}

// Open opens the journal, and makes it if need be. Its writes and its fetches have
// connections of their own, so that a reader holds up neither writes nor the rest of the store.
func Open(ctx context.Context, s *store.Store, writes, reads *nats.Conn, log *slog.Logger) (*Journal, error) {
	_, err := s.Stream(ctx, jetstream.StreamConfig{
		Name:       schema.JournalStream,
		Subjects:   []string{subject},
		Discard:    jetstream.DiscardNew,
		DenyDelete: true,
		Duplicates: DuplicateWindow,
		RePublish:  &jetstream.RePublish{Source: subject, Destination: storedSubject, HeadersOnly: true},

		AllowDirect: true,
	})
	if err != nil {
		return nil, err
	}
	j := &Journal{js: s.JS, log: log, behind: make(chan struct{}, 1), ahead: ahead{fetches: map[uint64]*fetch{}}}
	if j.reads, err = jetstream.New(reads); err != nil {
		return nil, err
	}
	if err := j.findTip(ctx); err != nil {
		return nil, fmt.Errorf("finding the end of the journal: %w", err)
	}
	if j.writer, err = newWriter(j, writes); err != nil {
		return nil, err
	}
	var announcements *nats.Subscription
	if !s.Sole {
		if announcements, err = writes.Subscribe(storedSubject, j.announced); err != nil {
			return nil, err
		}
	}
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { j.writer.run(background) })
	running.Go(func() { j.keepUp(background) })
	j.stop = func() {
		_ = announcements.Unsubscribe() // fails only if there is nothing to end
		cancel()
		running.Wait()
	}
	return j, nil
}

// Close stops the journal. Appends that still wait fail.
func (j *Journal) Close() { j.stop() }

// Tip returns where the next message will be. It covers this router's own
// appends when it writes alone, and trails other routers' by a moment;
// [Journal.Refresh] is exact.
func (j *Journal) Tip() Position {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.tip
}

// Wait returns the tip as soon as the journal holds the record of that number.
func (j *Journal) Wait(ctx context.Context, record uint64) (Position, error) {
	for {
		j.mu.Lock()
		if j.advanced == nil {
			j.advanced = make(chan struct{})
		}
		tip, advanced := j.tip, j.advanced
		j.mu.Unlock()
		if tip.Record > record {
			return tip, nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return tip, ctx.Err()
		}
	}
}

// Refresh returns a tip that covers every append acknowledged before the call.
func (j *Journal) Refresh(ctx context.Context) (Position, error) {
	info, err := j.info(ctx)
	if err != nil {
		return Position{}, err
	}
	for batch, err := range j.Read(ctx, j.Tip(), info.State.LastSeq+1) {
		if err != nil {
			return Position{}, err
		}
		j.advance(batch.End)
	}
	return j.Tip(), nil
}

// Start returns where the journal begins, which only a prune changes.
func (j *Journal) Start(ctx context.Context) (Position, error) {
	info, err := j.info(ctx)
	if err != nil {
		return Position{}, err
	}
	return startOf(info), nil
}

func startOf(info *jetstream.StreamInfo) Position {
	if start, pruned := parsePosition(info.Config.Metadata[startKey]); pruned {
		return start
	}
	return origin
}

// Prune removes everything before start. The new start is stored first, so a
// crash leaves only messages that nobody reads, for the next prune to remove.
// Recording the prune is the caller's job.
func (j *Journal) Prune(ctx context.Context, start Position) error {
	info, err := j.info(ctx)
	if err != nil || start.Message < startOf(info).Message {
		return err
	}
	j.recent.clear()
	info.Config.Metadata[startKey] = start.String()
	stream, err := j.js.UpdateStream(ctx, info.Config)
	if err != nil || start == origin { // a purge up to sequence 1 would mean all
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSequence(start.Message))
}

func (j *Journal) info(ctx context.Context) (*jetstream.StreamInfo, error) {
	stream, err := j.js.Stream(ctx, schema.JournalStream)
	if err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	return stream.CachedInfo(), nil
}

// findTip counts from the last anchor, so it takes no longer as the log grows.
func (j *Journal) findTip(ctx context.Context) error {
	info, err := j.info(ctx)
	if err != nil {
		return err
	}
	j.tip = startOf(info)
	for back := uint64(1); back <= info.State.LastSeq+1-j.tip.Message; back *= 2 {
		anchor, err := j.anchorAt(ctx, info.State.LastSeq+1-back)
		if err != nil {
			return err
		}
		if anchor.Message > 0 {
			j.advance(anchor)
			break
		}
	}
	_, err = j.Refresh(ctx)
	return err
}

func (j *Journal) advance(to Position) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if to.Message <= j.tip.Message {
		return
	}
	j.tip = to
	if j.advanced != nil {
		close(j.advanced)
		j.advanced = nil
	}
}

// stored counts a message that the server has stored, and reports whether the
// tip now covers it.
func (j *Journal) stored(message, count uint64) bool {
	tip := j.Tip()
	if message == tip.Message {
		j.advance(Position{Message: message + 1, Record: tip.Record + count})
	}
	return message <= tip.Message
}

func (j *Journal) announced(msg *nats.Msg) {
	message, _ := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	if l, err := readLabel(message, msg.Header); err != nil || !j.stored(message, l.count) {
		select {
		case j.behind <- struct{}{}:
		default:
		}
	}
}

// keepUp makes up for announcements that were lost.
func (j *Journal) keepUp(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-j.behind:
		case <-time.After(time.Second):
		}
		if _, err := j.Refresh(ctx); err != nil && ctx.Err() == nil {
			j.log.Warn("cannot follow the journal", "error", err)
		}
	}
}
