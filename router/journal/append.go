package journal

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// ErrClosed is the error of an append after [Journal.Close].
var ErrClosed = errors.New("the journal is closed")

var (
	errStuck = errors.New("too many records wait for the journal")
	errLate  = errors.New("the journal did not confirm the write in time")
)

// Append returns once the encoded record is synced. After an error the record
// may yet be stored, but at most once. The journal keeps the slice.
func (j *Journal) Append(ctx context.Context, record []byte) error {
	result := make(chan error, 1)
	a := &appending{record: record, done: func(err error) { result <- err }}
	a.disarm = context.AfterFunc(ctx, a.giveUp)
	j.submit(a)
	return <-result
}

// Submit is [Journal.Append] for a caller that does not wait: it calls done once,
// by the deadline. The records of one write are told in a row, so that their
// answers leave together, and done must not hold up the rest.
func (j *Journal) Submit(record []byte, deadline time.Time, done func(error)) {
	a := &appending{record: record, done: done}
	a.disarm = time.AfterFunc(time.Until(deadline), a.giveUp).Stop
	j.submit(a)
}

func (j *Journal) submit(a *appending) {
	err := j.admit(a.record)
	if err == nil {
		err = j.writer.enqueue(a)
	}
	if err != nil {
		a.tell(err)
	}
}

func (j *Journal) admit(record []byte) error {
	if len(record) > j.MaxRecord() {
		return fmt.Errorf("a record of %d bytes does not fit the journal", len(record))
	}
	if check := j.guard.Load(); check != nil {
		return (*check)(record)
	}
	return nil
}

// Guard sets a check that every later append must pass.
func (j *Journal) Guard(check func(record []byte) error) { j.guard.Store(&check) }

// MaxRecord returns the size of the largest record that fits both the journal
// and the feed.
func (j *Journal) MaxRecord() int { return j.writer.maxRecord }

// appending is a record whose caller has yet to hear of it.
type appending struct {
	record []byte
	done   func(error)
	disarm func() (inTime bool) // keeps giveUp from being called
	late   atomic.Bool
}

func (a *appending) giveUp() {
	a.late.Store(true)
	a.done(errLate)
}

func (a *appending) tell(err error) {
	if a.disarm() {
		a.done(err)
		a.record, a.done = nil, nil // a stopped timer may hold on to them until its time
	}
}
