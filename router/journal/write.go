package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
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

// ErrClosed is the error of an append after [Journal.Close].
var ErrClosed = errors.New("the journal is closed")

var (
	errStuck = errors.New("too many records wait for the journal")
	errLate  = errors.New("the journal did not confirm the write in time")
)

// Append returns once the encoded record is synced. After an error the record
// may yet be stored, but at most once. The caller must not change it again.
func (j *Journal) Append(ctx context.Context, record []byte) error {
	if len(record) > j.MaxRecord() {
		return fmt.Errorf("a record of %d bytes does not fit the journal", len(record))
	}
	if check := j.guard.Load(); check != nil {
		if err := (*check)(record); err != nil {
			return err
		}
	}
	b, err := j.writer.enqueue(record)
	if err != nil {
		return err
	}
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		b.waiting.Add(-1)
		return errLate
	}
}

// Guard sets a check that every later append must pass.
func (j *Journal) Guard(check func(record []byte) error) { j.guard.Store(&check) }

// MaxRecord returns the size of the largest record that fits both the journal
// and the feed.
func (j *Journal) MaxRecord() int { return j.writer.maxRecord }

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

type pending struct {
	records [][]byte
	bytes   int
	waiting atomic.Int32 // appends that still care
	done    chan struct{}
	err     error
}

func newWriter(j *Journal, nc *nats.Conn) (*writer, error) {
	js, err := jetstream.New(nc)
	return &writer{
		journal: j, js: js, maxRecord: int(nc.MaxPayload()) - headroom,
		id: schema.NewID()[:12] + "-", wake: make(chan struct{}, 1),
	}, err
}

func (w *writer) enqueue(record []byte) (*pending, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return nil, ErrClosed
	case w.queued > queueBytes:
		return nil, errStuck
	}
	if n := len(w.queue); n == 0 || len(w.queue[n-1].records) == maxBatch || w.queue[n-1].bytes+len(record) > min(batchBytes, w.maxRecord) {
		w.queue = append(w.queue, &pending{done: make(chan struct{})})
	}
	b := w.queue[len(w.queue)-1]
	b.records, b.bytes = append(b.records, record), b.bytes+len(record)+1
	b.waiting.Add(1)
	w.queued += len(record) + 1
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return b, nil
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
			b.err = w.write(ctx, b)
			w.journal.wrote(Write{len(b.records), b.bytes, began, b.err})
			close(b.done)
			if len(b.records) > 1 {
				runtime.Gosched() // events that wait only for a processor can then share the next sync
			}
		}
	}
}

// write retries, with the same bytes and id, for as long as somebody waits and
// the server would recognise the id.
func (w *writer) write(ctx context.Context, b *pending) error {
	w.sent++
	batch := message{label: label{uint64(len(b.records)), w.journal.Tip()}, body: bytes.Join(append(b.records, nil), []byte("\n"))}
	msg := &nats.Msg{Subject: subject, Header: batch.header(), Data: batch.body}
	msg.Header.Set(jetstream.MsgIDHeader, w.id+strconv.FormatUint(w.sent, 36))

	err := errLate
	for start := time.Now(); ctx.Err() == nil && b.waiting.Load() > 0 && time.Since(start) < duplicateWindow/2; time.Sleep(retryPause) {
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
