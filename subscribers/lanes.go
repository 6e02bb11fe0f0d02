package subscribers

import (
	"context"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// maxHeld is the weight of unfinished records at which an observer stops asking
// for more: 32 MiB, or 4,096 small ones. A pull under way may add to it.
const maxHeld = 32 << 20

// What JetStream can be told about a record.
var (
	acknowledged = []byte("+ACK")
	inProgress   = []byte("+WPI")
	handedBack   = []byte("-NAK")
)

// lanes holds the records that an observer has pulled and not finished, in a
// queue for each session. A goroutine works through each queue that has any.
type lanes struct {
	*watcher
	ctx   context.Context // ends with the attachment
	base  context.Context // for handlers, which may finish
	group *errgroup.Group
	slots chan struct{} // one for each handler that is running

	mu     sync.Mutex
	room   sync.Cond
	queues map[session]*queue
	held   int64
}

type session struct{ agent, id string }

type queue struct{ first, last *delivery }

type delivery struct {
	record     *schema.Record
	unreadable error
	ackSubject string
	weight     int64
	next       *delivery
}

func newLanes(ctx context.Context, w *watcher, group *errgroup.Group) *lanes {
	l := &lanes{
		watcher: w, ctx: ctx, base: context.WithoutCancel(ctx), group: group,
		slots: make(chan struct{}, w.Concurrency), queues: map[session]*queue{},
	}
	l.room.L = &l.mu
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.room.Broadcast()
	})
	return l
}

// awaitRoom reports, once there is room for more records, whether they are
// still wanted.
func (l *lanes) awaitRoom() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.held >= maxHeld && l.ctx.Err() == nil {
		l.room.Wait()
	}
	return l.ctx.Err() == nil
}

func (l *lanes) add(msg *nats.Msg) {
	d := &delivery{ackSubject: msg.Reply, weight: weightOf(msg)}
	if d.record, d.unreadable = schema.ParseRecord(msg.Data); d.unreadable != nil {
		d.record = new(schema.Record)
		if meta, err := msg.Metadata(); err == nil {
			d.record.Sequence = meta.Sequence.Stream
		}
	} else if !l.interest.Match(d.record) {
		l.tell(d, acknowledged)
		return
	}
	var key session
	if l.Concurrency > 1 {
		key = session{d.record.Agent, d.record.Session}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.held += d.weight
	if q := l.queues[key]; q != nil {
		q.last.next, q.last = d, d
		return
	}
	q := &queue{first: d, last: d}
	l.queues[key] = q
	l.group.Go(func() error {
		for next := d; next != nil; next = l.advance(key, q) {
			if err := l.settle(next); err != nil {
				return err
			}
			l.tell(next, acknowledged)
		}
		return nil
	})
}

// advance drops a queue's first record, and returns the next if there is one.
func (l *lanes) advance(key session, q *queue) *delivery {
	l.mu.Lock()
	defer l.mu.Unlock()
	done := q.first
	// Unlinked, or whoever still points at one record would keep all that follow.
	q.first, done.next, done.record = done.next, nil, nil
	if q.first == nil {
		delete(l.queues, key)
	}
	if l.held -= done.weight; l.held < maxHeld {
		l.room.Broadcast()
	}
	return q.first
}

// settle returns nil once the record is handled or is a dead letter.
func (l *lanes) settle(d *delivery) error {
	if d.unreadable != nil {
		return l.giveUp(d, 0, d.unreadable)
	}
	for attempt := 1; ; attempt++ {
		// No slot is held during a backoff, so failing sessions crowd out no others.
		l.slots <- struct{}{}
		if err := l.ctx.Err(); err != nil {
			<-l.slots
			return err
		}
		err := l.attempt(l.base, d.record)
		<-l.slots
		if err == nil {
			return nil
		}
		delay, again := retryDelay(err, attempt, l.Backoff)
		if !again || attempt >= l.Attempts {
			return l.giveUp(d, attempt, err)
		}
		// The error may quote the event, so only the dead letter holds it.
		l.log.Warn("an observer failed, and will try again", "observer", l.Name, "record", d.record.Sequence, "attempt", attempt, "in", delay)
		bus.Pause(l.ctx, delay)
	}
}

func (l *lanes) giveUp(d *delivery, attempts int, cause error) error {
	failure := schema.ObserverFailed{Observer: l.Name, Record: d.record.Sequence, Attempts: attempts, Error: fmt.Sprintf("%.*s", schema.MaxReasonSize, cause.Error())}
	if _, err := api.FailRecord.Call(l.ctx, l.router, failure); err != nil {
		return err
	}
	l.log.Error("an observer gave up on a record; \"hookweir observers failed\" says why", "observer", l.Name, "record", failure.Record)
	return nil
}

// tell needs no answer: if the word is lost, the record is delivered again.
func (l *lanes) tell(d *delivery, word []byte) { _ = l.conn.Publish(d.ackSubject, word) }

func (l *lanes) tellAll(word []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, q := range l.queues {
		for d := q.first; d != nil; d = d.next {
			l.tell(d, word)
		}
	}
}

// handBack lets another instance have the unfinished records at once.
func (l *lanes) handBack() { l.tellAll(handedBack) }
