package journal

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
)

const (
	// batchBytes ends a batch; a single record may be larger.
	batchBytes = 512 << 10
	// queueBytes bounds what waits while the journal is stuck.
	queueBytes = 256 << 20
	// headroom is left in a message for headers, a record's number and a page around it.
	headroom = 4 << 10

	attemptTimeout = time.Second
	retryPause     = 25 * time.Millisecond
)

// writer sends one batch at a time. Whatever arrives meanwhile forms the next,
// so a lone record waits for nobody.
type writer struct {
	journal   *Journal
	js        jetstream.JetStream
	maxRecord int
	id        string
	sent      uint64
	wake      chan struct{}

	mu     sync.Mutex
	queue  []*pending
	queued int // bytes
	closed bool
}

// pending is a batch that has yet to be written.
type pending struct {
	appends []*appending
	bytes   int
}

func (b *pending) body() []byte {
	body := slices.Grow(b.appends[0].record, b.bytes-len(b.appends[0].record)) // a lone record is seldom copied
	for _, a := range b.appends[1:] {
		body = append(append(body, '\n'), a.record...)
	}
	return append(body, '\n')
}

func (b *pending) awaited() bool {
	return slices.ContainsFunc(b.appends, func(a *appending) bool { return !a.late.Load() })
}

func (b *pending) tell(err error) {
	for _, a := range b.appends {
		a.tell(err)
	}
}

func newWriter(j *Journal, nc *nats.Conn) (*writer, error) {
	js, err := jetstream.New(nc)
	return &writer{
		journal: j, js: js, maxRecord: int(nc.MaxPayload()) - headroom,
		id: schema.NewID()[:12] + "-", wake: make(chan struct{}, 1),
	}, err
}

func (w *writer) enqueue(a *appending) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return ErrClosed
	case w.queued > queueBytes:
		return errStuck
	}
	if n := len(w.queue); n == 0 || len(w.queue[n-1].appends) == maxBatch || w.queue[n-1].bytes+len(a.record) > min(batchBytes, w.maxRecord) {
		w.queue = append(w.queue, new(pending))
	}
	b := w.queue[len(w.queue)-1]
	b.appends, b.bytes = append(b.appends, a), b.bytes+len(a.record)+1
	w.queued += len(a.record) + 1
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return nil
}

func (w *writer) next(closing bool) *pending {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = closing
	if len(w.queue) == 0 {
		return nil
	}
	b := w.queue[0]
	w.queue[0], w.queue = nil, w.queue[1:]
	w.queued -= b.bytes
	return b
}

func (w *writer) run(ctx context.Context) {
	for closing := false; !closing; {
		select {
		case <-w.wake:
		case <-ctx.Done():
			closing = true
		}
		for b := w.next(closing); b != nil; b = w.next(closing) {
			began := time.Now()
			err := w.write(ctx, b)
			w.journal.wrote(Write{len(b.appends), b.bytes, began, err})
			go b.tell(err)
			if len(b.appends) > 1 {
				runtime.Gosched() // events that wait only for a processor can then share the next sync
			}
		}
	}
}

// write retries, with the same bytes and id, for as long as somebody waits and
// the server would recognise the id.
func (w *writer) write(ctx context.Context, b *pending) error {
	w.sent++
	batch := message{label: label{uint64(len(b.appends)), w.journal.Tip()}, body: b.body()}
	msg := &nats.Msg{Subject: subject, Header: batch.header(), Data: batch.body}
	msg.Header.Set(jetstream.MsgIDHeader, w.id+strconv.FormatUint(w.sent, 36))

	err := errLate
	for start := time.Now(); ctx.Err() == nil && b.awaited() && time.Since(start) < DuplicateWindow/2; time.Sleep(retryPause) {
		var ack *jetstream.PubAck
		if ack, err = w.attempt(ctx, msg); err == nil {
			batch.sequence = ack.Sequence
			w.journal.recent.add(batch)
			w.journal.stored(ack.Sequence, batch.count)
			return nil
		}
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && !passing(refusal) {
			break
		}
	}
	return fmt.Errorf("writing the journal: %w", err)
}

func (w *writer) attempt(ctx context.Context, msg *nats.Msg) (*jetstream.PubAck, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout+time.Duration(len(msg.Data)>>20)*attemptTimeout/4)
	defer cancel()
	return w.js.PublishMsg(ctx, msg, jetstream.WithRetryAttempts(0))
}

// passing reports whether the server may soon accept what it has just refused.
func passing(refusal *jetstream.APIError) bool {
	const leaderless, tooManyRequests, firstTryInFlight = 10008, 10167, 10158
	return refusal.ErrorCode == leaderless || refusal.ErrorCode == tooManyRequests || refusal.ErrorCode == firstTryInFlight
}
